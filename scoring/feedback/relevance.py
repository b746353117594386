"""The relevance critic: sentences unrelated to the sources and to the rest of the essay."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.lsa.space import normalize_vectors
from scoring.feedback.config import Genre
from scoring.feedback.ideas import IdeasReview
from scoring.feedback.results import Finding
from scoring.feedback.sentences import Matrix, SentenceVectors, rescale_clipped
from scoring.feedback.source_material import SourceMaterial
from scoring.text.words import TokenFlag

# By (has_sources, is_encoded): the weights of the columns of `_compute_features`, and the score
# below which a sentence is off topic.
RELEVANCE_MODELS = {
    (True, True): ((10.6, 6.5, 4.5, 6.5, -1.8), 4.9),
    (True, False): ((3.7, 7.7, 4.4, 7.6, -1.3), 1.1),
    (False, True): ((1.9, 13.0, 9.0, 4.4, -1.5), 3.9),
    (False, False): ((0.0, 7.8, 1.9, 9.1, -1.9), -2.3),
}
# Added to the score in genres whose examples and events range widely.
GENRE_MARGINS: dict[Genre | None, float] = {
    "argument": 1.2,
    "narrative": 2.0,
    "source-analysis": 1.2,
}
FIRST_PERSON_MARGIN = 1.5
# A long text has more chances of a false alarm, so log(sentence count / this) is added above it.
REFERENCE_SENTENCE_COUNT = 10
# Added for a pronoun near the sentence start, which may refer to the topic.
PRONOUN_BONUS = 0.7
# By `is_encoded`: the source similarities at which a sentence's weight as on-topic context is 0 and
# 1.
CONTEXT_WEIGHT_RANGE = {True: (0.15, 0.35), False: (0.05, 0.2)}
# With no source, this many sentences are needed to infer the essay's topic.
MIN_SENTENCES = 4
# Each threshold is just below the minimum observed for an on-topic essay.
MIN_TERM_COVERAGE, MIN_SOURCE_SIMILARITY, MIN_PROMPT_SIMILARITY = 0.12, 0.54, 0.18
# A prompt with fewer terms, such as "Write a story", specifies no topic.
MIN_PROMPT_TERMS = 8
MAX_OFF_TOPIC_FRACTION = 0.7


def detect_off_topic_sentences(review: IdeasReview) -> NDArray[np.bool_]:
    """Return a mask of shape (sentence_count,) of the sentences with a low relevance score."""
    discourse, structure = review.discourse, review.structure
    essay, material = discourse.essay, discourse.material
    if not material.has_sources and essay.has_enough_terms.sum() < MIN_SENTENCES:
        return np.zeros(len(essay), dtype=bool)
    is_exempt = discourse.is_frame | discourse.cues.match_any("greeting", "closing")
    is_exempt |= structure.is_conclusion | structure.is_counterclaim
    is_exempt[1:] |= structure.is_counterclaim[:-1]
    if structure.thesis is not None:
        is_exempt[structure.thesis] = True
    if review.genre in ("argument", "narrative"):
        is_exempt |= _detect_experience(review)
        # An introduction may approach its subject from a distance.
        is_exempt |= discourse.is_first_paragraph & discourse.has_paragraphs
    elif review.genre == "source-analysis":
        is_exempt |= discourse.cues.match_any("source_reference")
    margins = _compute_margins(essay, material) + GENRE_MARGINS.get(review.genre, 0)
    if review.genre == "argument":
        is_exempt |= discourse.is_appeal
        margins += FIRST_PERSON_MARGIN * discourse.is_first_person
    margins += np.log(max(len(essay) / REFERENCE_SENTENCE_COUNT, 1))
    return np.asarray(essay.has_enough_terms & ~is_exempt & (margins < 0))


def _compute_margins(essay: SentenceVectors, material: SourceMaterial) -> Matrix:
    """Return each sentence's linear relevance score minus the threshold, shape (len(essay),)."""
    weights, threshold = RELEVANCE_MODELS[material.has_sources, essay.is_encoded]
    scores = _compute_features(essay, material) @ np.array(weights)
    scores += PRONOUN_BONUS * essay.contains_tokens(
        essay.analysis.has_flags(TokenFlag.ANAPHOR), within=6
    )
    return np.asarray(scores - threshold)


def _detect_experience(review: IdeasReview) -> NDArray[np.bool_]:
    """Return a mask of the sentences of anecdotes and announced examples, and of dialogue."""
    discourse = review.discourse
    is_opening = discourse.is_personal | discourse.cues.match_any(
        "example", "hypothetical", "citation"
    )
    continues = np.append(False, is_opening[:-1]) & ~discourse.starts_paragraph
    continues &= discourse.essay.contains_tokens(
        discourse.essay.analysis.has_flags(TokenFlag.ANAPHOR | TokenFlag.FIRST_PERSON)
    )
    return np.asarray(is_opening | continues | discourse.has_quotation)


def generate_findings(review: IdeasReview, is_off_topic: NDArray[np.bool_]) -> Iterator[Finding]:
    essay, material = review.discourse.essay, review.discourse.material
    sentence_count = int(essay.has_enough_terms.sum())
    # A story can show its theme without resembling the prompt.
    is_story = review.genre == "narrative" and review.discourse.is_past.sum() > len(essay) / 2
    if sentence_count >= MIN_SENTENCES and (
        is_off_topic.sum() > MAX_OFF_TOPIC_FRACTION * sentence_count
        or (not is_story and _is_essay_off_topic(essay, material))
    ):
        yield Finding(
            "another-topic",
            10,
            "Most of this seems to be about something other than the task. "
            "Read the task again, and check that you are answering it.",
        )
        return
    for sentence in np.flatnonzero(is_off_topic):
        yield Finding(
            "off-topic",
            5 if review.findings else 7,
            "This sentence may not belong to your topic. "
            "Show how it connects to your main idea, or take it out.",
            *essay.spans[sentence],
        )


def _compute_features(essay: SentenceVectors, material: SourceMaterial) -> Matrix:
    """Return features of shape (len(essay), 5).

    The columns are the maximum similarity to the material, the maximum and mean similarity to the
    other sentences, the fraction of term weight that occurs elsewhere, and the log term count.
    """
    topic_similarity = essay.compute_similarity(material.sentences).max(axis=1, initial=0)
    # With sources, off-topic sentences get a low weight so that they do not support each other.
    context_weights = np.ones(len(essay), dtype=np.float32)
    if material.has_sources:
        context_weights = rescale_clipped(topic_similarity, *CONTEXT_WEIGHT_RANGE[essay.is_encoded])
    weighted_similarity = essay.pairwise_similarity * context_weights
    entries = essay.incidence.tocoo()
    context_support = np.minimum(
        (context_weights @ essay.incidence)[entries.col] - context_weights[entries.row], 1
    )
    term_support = np.maximum(
        np.isin(essay.terms, material.sentences.terms)[entries.col], context_support
    )
    return np.column_stack(
        (
            topic_similarity,
            weighted_similarity.max(axis=1, initial=0),
            weighted_similarity.sum(axis=1)
            / np.maximum(context_weights.sum() - context_weights, 1),
            np.bincount(entries.row, term_support * essay.weights[entries.col], len(essay))
            / essay.total_weights,
            # A longer sentence is more likely to be similar to another by chance.
            np.log(np.minimum(essay.term_counts, 15) + 1),
        )
    )


def _is_essay_off_topic(essay: SentenceVectors, material: SourceMaterial) -> bool:
    """Return True if the whole essay is off topic, regardless of its internal coherence."""
    topic = material.sentences
    term_coverage = float(
        np.average(essay.compute_term_coverage(topic.terms), weights=essay.total_weights)
    )
    # With no source, term overlap is uninformative: a narrative need not name its theme.
    if not essay.is_encoded:
        return material.has_sources and term_coverage < MIN_TERM_COVERAGE
    similarity = float(
        (topic.vectors @ normalize_vectors(essay.total_weights @ essay.vectors)).max(initial=0)
    )
    if material.has_sources:
        return similarity + term_coverage < MIN_SOURCE_SIMILARITY
    return len(material.prompt.terms) >= MIN_PROMPT_TERMS and similarity < MIN_PROMPT_SIMILARITY
