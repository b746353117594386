"""The repetition critic: sentences that restate an earlier one."""

from collections.abc import Iterator

import numpy as np

from scoring.feedback.config import Genre
from scoring.feedback.ideas import IdeasReview
from scoring.feedback.results import Finding, truncate_quote
from scoring.feedback.sentences import Matrix, SentenceVectors
from scoring.text.words import TokenFlag

# By `is_encoded`: the weight of the term cosine, the weight of the subtracted baseline similarity,
# and the threshold.
RESTATEMENT_PARAMETERS = {True: (0.15, 0.65, 0.465), False: (0.0, 0.8, 0.31)}
# A sentence's baseline is its mean similarity to this many nearest neighbours.
NEIGHBOUR_COUNT = 3
# The similarity that replaces missing neighbours in a very short text.
PRIOR_SIMILARITY = {True: 0.45, False: 0.15}
# Additive markers. A sentence with one is exempt while its term cosine is below
# MAX_ADDITIVE_COSINE.
ADDITIVE_MARKERS = ("also", "another", "aussi", "auch", "también", "anche", "também")
MAX_ADDITIVE_COSINE = 0.5
# Above this term cosine, a sentence is a repetition regardless of the baseline.
DUPLICATE_COSINE = 0.75
# The excess similarity that is allowed in genres that return to a point to develop it.
GENRE_MARGINS: dict[Genre | None, float] = {"argument": 0.06, "source-analysis": 0.06}


def generate_findings(review: IdeasReview) -> Iterator[Finding]:
    discourse, structure, essay = review.discourse, review.structure, review.discourse.essay
    if len(essay) < 2:
        return
    cosines = essay.compute_term_cosines(essay)
    is_candidate = np.tril(np.outer(essay.has_enough_terms, essay.term_counts > 1), -1)
    excess = np.where(
        is_candidate,
        np.where(cosines > DUPLICATE_COSINE, cosines, _compute_excess_similarity(essay, cosines)),
        -1,
    )
    # A conclusion is expected to restate, though not verbatim.
    is_conclusion = essay.contains_tokens(essay.analysis.has_flags(TokenFlag.CONCLUSION), within=4)
    is_conclusion |= structure.is_conclusion
    # So is a claim that the introduction previews, and a sentence that closes a claim's support.
    is_conclusion |= structure.is_claim | np.append(structure.is_claim[1:], False)
    # In a story, later events involve the same people and things.
    is_conclusion |= review.genre == "narrative"
    is_evidence = structure.is_evidence | discourse.has_quotation
    is_additive = essay.contains_tokens(np.isin(essay.analysis.tokens, ADDITIVE_MARKERS))
    last_paragraph = essay.paragraph_indices[-1]
    numbers: list[set[str]] = [set() for _ in range(len(essay))]
    for token in np.flatnonzero(essay.analysis.has_flags(TokenFlag.NUMBER)):
        numbers[essay.analysis.sentence_indices[token]].add(essay.analysis.tokens[token])
    for later, earlier in enumerate(excess.argmax(axis=1).tolist()):
        restates_introduction = (
            last_paragraph >= 3
            and (essay.paragraph_indices[[earlier, later]] == (0, last_paragraph)).all()
        )
        is_exempt = (is_conclusion[later] or restates_introduction) and cosines[
            later, earlier
        ] <= DUPLICATE_COSINE
        is_exempt |= is_additive[later] and cosines[later, earlier] < MAX_ADDITIVE_COSINE
        is_exempt |= structure.is_conclusion[later] and not structure.is_conclusion[earlier]
        is_exempt |= structure.is_claim[later] and not structure.is_claim[earlier]
        is_exempt |= later == structure.thesis
        # Evidence shares the topic of its claim, and an explanation that of its quotation.
        is_exempt |= (is_evidence[later] or discourse.has_quotation[earlier]) and cosines[
            later, earlier
        ] < MAX_ADDITIVE_COSINE
        # "Repair costs $3 million. Removal costs $2 million." is a comparison.
        is_comparison = numbers[earlier] and not numbers[later] <= numbers[earlier]
        if (
            excess[later, earlier] > GENRE_MARGINS.get(review.genre, 0)
            and not is_exempt
            and not is_comparison
        ):
            quotation = truncate_quote(essay.get_text(earlier))
            yield Finding(
                "restated",
                4.4 if review.findings else 6,
                f"This says much the same as an earlier sentence (“{quotation}”). "
                "Keep the better one, or use this one to add something new.",
                *essay.spans[later],
            )


def _compute_excess_similarity(essay: SentenceVectors, cosines: Matrix) -> Matrix:
    """Return shape (len(essay), len(essay)); a positive entry indicates a restatement.

    The heuristic is similarity + a * `cosines` - b * the pair's mean baseline - threshold, with
    (a, b, threshold) from `RESTATEMENT_PARAMETERS`.
    """
    cosine_weight, discount, threshold = RESTATEMENT_PARAMETERS[essay.is_encoded]
    similarity = (
        essay.pairwise_similarity if essay.is_encoded else cosines - np.diag(cosines.diagonal())
    )
    padded = np.pad(
        similarity,
        ((0, 0), (0, max(NEIGHBOUR_COUNT + 2 - len(essay), 0))),
        constant_values=PRIOR_SIMILARITY[essay.is_encoded],
    )
    # The nearest neighbour is excluded, because for a restated sentence it is the restatement.
    baseline = np.sort(padded, axis=1)[:, -NEIGHBOUR_COUNT - 1 : -1].mean(axis=1)
    excess = (
        similarity
        + cosine_weight * cosines
        - discount * (baseline[:, None] + baseline) / 2
        - threshold
    )
    return np.asarray(excess, dtype=np.float32)
