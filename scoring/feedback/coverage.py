"""An essay's coverage of each section and notion.

Summary Street uses one cosine per section, which discriminates poorly within a single source.
This project's heuristic credits a section with the weight of its terms that the essay uses, plus
the weight of the essay's sentences that are most similar to it. Repetition adds no credit, and
copied text and word lists are discounted.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scoring.feedback.results import SectionCoverage, get_coverage_level
from scoring.feedback.sentences import Matrix, SentenceVectors, rescale_clipped
from scoring.feedback.source_material import SourceMaterial
from scoring.text.languages import UNDETERMINED_LANGUAGE
from scoring.text.words import TokenFlag

COPIED_CREDIT = 0.45
WORD_LIST_CREDIT = 0.15
# Prose has about half function words. A sentence of this length with a lower fraction than this is
# a word list.
MIN_LIST_WORDS, MAX_LIST_FUNCTION_FRACTION = 10, 0.1
# By `is_encoded`: the similarities at which a sentence's relevance to a passage is 0 and 1.
RELEVANCE_RANGE = {True: (0.25, 0.6), False: (0.08, 0.4)}
# A notion is a single idea, so it requires this much more similarity than a section.
NOTION_MARGIN = 0.1
# The temperature of the softmax that distributes a sentence's credit over the sections.
SOFTMAX_TEMPERATURE = 0.05
# A section with term weight w has a coverage of 63% at a credit of this times sqrt(w).
SATURATION_SCALE = 3.6
KEY_SENTENCE_WEIGHT = 0.35


def compute_section_coverage(
    essay: SentenceVectors, material: SourceMaterial
) -> tuple[SectionCoverage, ...]:
    """Return the coverage of each of `material.sections`, with the source passage to reread."""
    values = _compute_coverage(essay, material).tolist()
    return tuple(
        SectionCoverage(
            section.title,
            round(value, 3),
            get_coverage_level(value),
            section.kind,
            section.topic,
            *_locate_passage(index, material),
        )
        for index, (section, value) in enumerate(zip(material.sections, values, strict=True))
    )


def compute_section_similarity(similarity: Matrix, material: SourceMaterial) -> Matrix:
    """Reduce `similarity` to its maximum within each section.

    The shape goes from (row_count, len(material.sentences)) to (row_count, section_count).
    """
    maxima = np.zeros((len(similarity), len(material.sections)), dtype=np.float32)
    for section in range(len(material.sections)):
        maxima[:, section] = similarity[:, material.section_indices == section].max(
            axis=1, initial=0
        )
    return maxima


def detect_word_lists(essay: SentenceVectors) -> NDArray[np.bool_]:
    """Return a mask of the sentences that are word lists and not prose."""
    analysis = essay.analysis
    function_word_counts = np.bincount(
        analysis.sentence_indices[analysis.has_flags(TokenFlag.FUNCTION)], minlength=len(essay)
    )
    is_list = (essay.word_counts >= MIN_LIST_WORDS) & (
        function_word_counts < MAX_LIST_FUNCTION_FRACTION * essay.word_counts
    )
    return np.asarray(is_list & (analysis.language != UNDETERMINED_LANGUAGE))


def _locate_passage(section_index: int, material: SourceMaterial) -> tuple[int | None, int, int]:
    """Return (source index, start, end). A notion with no source uses the most similar section."""
    section, source = material.sections[section_index], material.sentences
    in_sources = [
        index for index, other in enumerate(material.sections) if other.source is not None
    ]
    if section.source is None and in_sources:
        is_section_term = source.incidence.T @ (material.section_indices == section_index) > 0
        shared_weights = source.incidence @ (is_section_term * source.weights)
        best = max(
            in_sources,
            key=lambda index: shared_weights[material.section_indices == index].max(initial=0),
        )
        section = (
            material.sections[best]
            if shared_weights[material.section_indices == best].any()
            else section
        )
    if section.source is None:
        return None, 0, 0
    return section.source, section.start, section.start + len(section.text)


def _compute_coverage(essay: SentenceVectors, material: SourceMaterial) -> Matrix:
    """Return 1 - exp(-credit / (SATURATION_SCALE * sqrt(term weight))), shape (section_count,)."""
    coverage = np.zeros(len(material.sections), dtype=np.float32)
    if not (len(essay.terms) and len(coverage)):
        return coverage
    analysis, source = essay.analysis, material.sentences
    credit = np.where(material.find_copied_tokens(analysis), COPIED_CREDIT, 1.0)
    credit[detect_word_lists(essay)[analysis.sentence_indices]] = WORD_LIST_CREDIT
    tokens = np.flatnonzero(analysis.has_flags(TokenFlag.CONTENT | TokenFlag.NUMBER))
    term_indices = essay.terms.searchsorted(analysis.token_attributes["stem"][tokens])
    term_credit = np.zeros(len(essay.terms))
    np.maximum.at(term_credit, term_indices, credit[tokens])
    # A term's weight is divided among its occurrences, so that repetition adds no credit.
    token_weights = (essay.weights * term_credit / np.bincount(term_indices))[term_indices]
    sentence_weights = np.bincount(analysis.sentence_indices[tokens], token_weights, len(essay))
    source_term_credit = np.zeros(len(source.terms))
    _, source_indices, essay_indices = np.intersect1d(
        source.terms, essay.terms, True, return_indices=True
    )
    source_term_credit[source_indices] = term_credit[essay_indices]

    similarity = compute_section_similarity(essay.compute_similarity(source), material)
    is_notion = np.array([section.kind == "notion" for section in material.sections])
    relevance = rescale_clipped(
        similarity - NOTION_MARGIN * is_notion, *RELEVANCE_RANGE[essay.is_encoded]
    )
    # Notions overlap the sections that they come from, so each kind is normalised separately.
    for section_indices in filter(len, (np.flatnonzero(is_notion), np.flatnonzero(~is_notion))):
        counts = (
            csr_array(material.section_indices == section_indices[:, None]) @ source.incidence
        ).toarray()
        section_weights = counts / np.maximum(counts.sum(axis=0), 1) * source.weights
        probabilities = np.exp(similarity[:, section_indices] / SOFTMAX_TEMPERATURE)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        # The term credit is halved for a section to which no sentence is relevant.
        term_score = (
            section_weights
            @ source_term_credit
            * (0.5 + 0.5 * relevance[:, section_indices].max(axis=0))
        )
        total_credit = term_score + sentence_weights @ (
            probabilities * relevance[:, section_indices]
        )
        coverage[section_indices] = 1 - np.exp(
            -total_credit / SATURATION_SCALE / np.sqrt(np.maximum(section_weights.sum(axis=1), 1))
        )
    return _blend_key_sentences(coverage, essay, material)


def _blend_key_sentences(
    coverage: Matrix, essay: SentenceVectors, material: SourceMaterial
) -> Matrix:
    """Return `coverage` blended with the mean coverage of each section's key sentences."""
    if not len(material.key_sentences):
        return coverage
    low, high = RELEVANCE_RANGE[essay.is_encoded]
    similarity = essay.compute_similarity(material.key_sentences).max(axis=0)
    key_coverage = rescale_clipped(similarity, low + NOTION_MARGIN, high + NOTION_MARGIN)
    section_similarity = compute_section_similarity(
        material.key_sentences.compute_similarity(material.sentences), material
    )
    is_in_section = (
        section_similarity >= section_similarity.max(axis=1, keepdims=True) - SOFTMAX_TEMPERATURE
    ) & (section_similarity > high)
    key_counts = is_in_section.sum(axis=0)
    weight = KEY_SENTENCE_WEIGHT * (key_counts > 0)
    blended = (1 - weight) * coverage + weight * (key_coverage @ is_in_section) / np.maximum(
        key_counts, 1
    )
    return np.asarray(blended, dtype=np.float32)
