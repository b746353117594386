"""The flow critic and the coherence score.

Foltz measured coherence as the similarity of adjacent sentences. That is uninformative for a short
essay on a single topic, so discourse markers are also used.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from scoring.feedback.coverage import RELEVANCE_RANGE, compute_section_similarity
from scoring.feedback.ideas import IdeasReview
from scoring.feedback.results import Finding
from scoring.feedback.sentences import Matrix, SentenceVectors
from scoring.feedback.source_material import SourceMaterial
from scoring.text.words import TAG, TokenFlag

# Ordinal discourse markers for the first, a later and the last item of a series.
_ORDINAL_MARKERS = {
    "en": ("first firstly", "second secondly another", "third thirdly finally lastly final"),
    "fr": ("abord premièrement", "deuxièmement ensuite", "troisièmement enfin finalement"),
    "de": ("erstens zuerst zunächst", "zweitens außerdem", "drittens schließlich zuletzt"),
    "es": ("primero primer", "segundo además", "tercero finalmente último"),
    "it": ("innanzitutto primo", "inoltre", "terzo infine"),
    "pt": ("primeiro primeiramente", "ademais", "terceiro finalmente"),
}
ORDINAL_RANKS = {
    language: {word: rank for rank, words in enumerate(places, 1) for word in words.split()}
    for language, places in _ORDINAL_MARKERS.items()
}
CONCLUSION_RANK = 4
# A discourse marker counts only within this many words of the sentence start.
OPENING_WORDS = 3
# The weight of each feature of `compute_coherence`, fitted to shuffled essays and rounded.
COHERENCE_WEIGHTS = np.array([2.0, 0.4, -2.0, -1.0, 3.0, 0.8, 1.5, 1.2])
# By `is_encoded`: a lower similarity between consecutive sentences is an abrupt transition.
MIN_TRANSITION_SIMILARITY = {True: 0.13, False: 0.01}
# Without the encoder, low similarity is weak evidence, so both sides need this many terms.
MIN_TERMS_WITHOUT_ENCODER = 6
# The number of preceding sentences that a sentence is compared with.
CONTEXT_SENTENCES = 2
MAX_PARAGRAPH_WORDS, MAX_SINGLE_PARAGRAPH_WORDS = 300, 220


def compute_coherence(essay: SentenceVectors, material: SourceMaterial) -> float | None:
    """Return features @ COHERENCE_WEIGHTS / sqrt(sentence count), or None below two sentences.

    This is a heuristic of this project. It compares orderings of one text, and higher is better.
    """
    count = len(essay)
    if count < 2:
        return None
    mean_similarity = essay.pairwise_similarity.sum(axis=1) / (count - 1)
    centered_similarity = (
        essay.pairwise_similarity - (mean_similarity[:, None] + mean_similarity) / 2
    )
    topic = material.prompt
    if len(topic):
        on_topic = essay.compute_similarity(topic).max(axis=1) + essay.compute_term_coverage(
            topic.terms
        )
    else:
        on_topic = mean_similarity
    ranks = _compute_ordinal_ranks(essay)
    series = ranks[ranks > 0]
    features = (
        centered_similarity.diagonal(1).sum(),
        centered_similarity.diagonal(2).sum(),
        # Penalise a first sentence that starts with a connective or an anaphor.
        _find_connective_openings(essay)[0],
        essay.contains_tokens(essay.analysis.has_flags(TokenFlag.ANAPHOR), within=5)[0],
        on_topic[0],
        on_topic[-1],
        np.triu(np.sign(series - series[:, None])).sum() / max(len(series) - 1, 1),
        np.linspace(-1, 1, count) @ (ranks == CONCLUSION_RANK),
    )
    return round(float(np.array(features) @ COHERENCE_WEIGHTS / np.sqrt(count)), 4)


def generate_findings(review: IdeasReview, is_off_topic: NDArray[np.bool_]) -> Iterator[Finding]:
    discourse, structure, essay = review.discourse, review.structure, review.discourse.essay
    if not len(essay):
        return
    # A story moves by time, and an example or a conclusion brings its own words.
    if review.genre != "narrative":
        is_exempt = is_off_topic | discourse.is_frame | structure.is_conclusion
        if review.genre == "argument":
            is_exempt |= structure.is_evidence | structure.is_counterclaim | structure.is_claim
        yield from _check_transitions(essay, discourse.material, is_exempt)
    yield from _check_early_conclusion(essay)
    yield from _check_paragraph_lengths(review)


def _check_paragraph_lengths(review: IdeasReview) -> Iterator[Finding]:
    discourse, structure = review.discourse, review.structure
    starts = np.flatnonzero(discourse.starts_paragraph).tolist()
    for first, stop in pairwise([*starts, len(discourse)]):
        is_whole_text = first <= discourse.body[:1].sum() and stop > discourse.body[-1:].sum()
        max_words = MAX_SINGLE_PARAGRAPH_WORDS if is_whole_text else MAX_PARAGRAPH_WORDS
        if discourse.essay.word_counts[first:stop].sum() <= max_words or stop - first <= 5:
            continue
        subject = (
            "Your text is one long paragraph" if is_whole_text else "This paragraph is very long"
        )
        later_claims = first + 2 + np.flatnonzero(structure.is_claim[first + 2 : stop])
        if len(later_claims):
            message = f"{subject}. A new point begins here, so start a new paragraph with it."
        else:
            message = f"{subject}. Start a new paragraph each time you move on to a new idea."
        yield discourse.create_finding("long-paragraph", 4.5, message, [*later_claims, first][0])


def _check_transitions(
    essay: SentenceVectors, material: SourceMaterial, is_exempt: NDArray[np.bool_]
) -> Iterator[Finding]:
    """Yield abrupt transitions, except to or from a sentence of `is_exempt`."""
    # A pronoun near the start refers to the preceding text, so the sentence is a continuation.
    continues = _find_connective_openings(essay) | (_compute_ordinal_ranks(essay) > 0)
    continues |= essay.contains_tokens(essay.analysis.has_flags(TokenFlag.ANAPHOR), OPENING_WORDS)
    continues[1:] |= _follows_source_order(essay, material)
    has_enough_terms = essay.term_counts >= (4 if essay.is_encoded else MIN_TERMS_WITHOUT_ENCODER)
    similarity: Matrix = np.maximum(essay.pairwise_similarity, essay.compute_term_cosines(essay))
    paragraphs = _get_paragraph_ranges(essay)
    for paragraph_index, (first, stop) in enumerate(paragraphs):
        for sentence in range(max(first, 1), stop):
            if continues[sentence] or is_exempt[sentence - 1 : sentence + 1].any():
                continue
            if sentence == first:
                before, after = slice(*paragraphs[paragraph_index - 1]), slice(first, stop)
                rule, unit_name, previous = "paragraph-jump", "paragraph", "the one before"
            else:
                before = slice(max(sentence - CONTEXT_SENTENCES, 0), sentence)
                after = slice(sentence, sentence + (1 if essay.is_encoded else 2))
                rule, unit_name, previous = "jump", "sentence", "what you just said"
            is_dissimilar = (
                similarity[before, after].max() < MIN_TRANSITION_SIMILARITY[essay.is_encoded]
            )
            if (
                is_dissimilar
                and has_enough_terms[sentence]
                and has_enough_terms[before].any()
                and essay.has_enough_terms[sentence - 1]
            ):
                message = (
                    f"This {unit_name} jumps to a new idea. Add a few words that link it to "
                    f"{previous}, or move it to where it fits."
                )
                yield Finding(rule, 4.2, message, *essay.spans[sentence])


def _follows_source_order(essay: SentenceVectors, material: SourceMaterial) -> NDArray[np.bool_]:
    """Return a mask of shape (len(essay) - 1,): transitions to the same or the next section."""
    if not material.sections:
        return np.zeros(len(essay) - 1, dtype=bool)
    similarity = compute_section_similarity(essay.compute_similarity(material.sentences), material)
    is_assigned = similarity.max(axis=1) > np.mean(RELEVANCE_RANGE[essay.is_encoded])
    return np.asarray(
        np.isin(np.diff(similarity.argmax(axis=1)), (0, 1)) & is_assigned[1:] & is_assigned[:-1]
    )


def _check_early_conclusion(essay: SentenceVectors) -> Iterator[Finding]:
    ranks = _compute_ordinal_ranks(essay)
    for sentence in np.flatnonzero(ranks == CONCLUSION_RANK):
        is_early = (
            sentence < len(essay) / 2
            and essay.paragraph_indices[sentence] < essay.paragraph_indices[-1]
        )
        if is_early and (ranks[sentence:] == 1).any():
            message = (
                "This sounds like an ending, but your first point comes after it. "
                "Check that your ideas are in the order you want."
            )
            yield Finding("early-ending", 4, message, *essay.spans[sentence])


def _find_connective_openings(essay: SentenceVectors) -> NDArray[np.bool_]:
    analysis = essay.analysis
    is_connective = analysis.has_flags(
        TokenFlag.CONNECTIVE | TokenFlag.CONTRAST | TokenFlag.SEQUENCE
    )
    is_initial_coordinator = analysis.is_sentence_start & (
        analysis.token_attributes["tag"] == TAG["coordinator"]
    )
    return essay.contains_tokens(is_connective | is_initial_coordinator, OPENING_WORDS) | (
        _compute_ordinal_ranks(essay) > 1
    )


def _compute_ordinal_ranks(essay: SentenceVectors) -> NDArray[np.intp]:
    """Return the rank of each sentence's ordinal marker, or 0 if it has none."""
    analysis = essay.analysis
    rank_by_word = ORDINAL_RANKS.get(analysis.language, {})
    token_ranks = np.array([rank_by_word.get(token.lower(), 0) for token in analysis.tokens])
    token_ranks[analysis.has_flags(TokenFlag.CONCLUSION)] = CONCLUSION_RANK
    ranks = np.zeros(len(essay), dtype=np.intp)
    for rank in range(1, CONCLUSION_RANK + 1):
        ranks[essay.contains_tokens(token_ranks == rank, OPENING_WORDS)] = rank
    return ranks


def _get_paragraph_ranges(essay: SentenceVectors) -> list[tuple[int, int]]:
    starts = np.flatnonzero(np.diff(essay.paragraph_indices, prepend=-1)).tolist()
    return list(pairwise([*starts, len(essay)]))
