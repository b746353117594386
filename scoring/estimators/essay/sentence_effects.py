"""The effect of each sentence on an essay's scores, by scoring the essay without it.

This is occlusion, as in Revision Assistant (Woods et al. 2017). It treats the model as a function,
so it covers every part of it. The encoder's sentence vectors are averaged again, not recomputed.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.lsa.space import Space
from scoring.embeddings.transformer.vectors import TextVectors
from scoring.features.inputs import PreprocessedEssay
from scoring.integrity.wellbeing_classifier import screen_text
from scoring.numerics.arrays import Float64Array
from scoring.results import SentenceEffect, SentenceEffectKind
from scoring.task import Trait
from scoring.text.analysis import Analysis
from scoring.text.token_batch import Mask

# The cost is the number of passages times the essay's length. Past either limit, a passage is
# several consecutive sentences.
MAX_PASSAGES, MAX_SCORED_TOKENS = 48, 100_000
MIN_PASSAGES = 2
# A shorter passage, such as a greeting, is not reported.
MIN_PASSAGE_WORDS = 4
MAX_SENTENCES_PER_KIND = 2
MAX_PRAISED_SENTENCE_WORDS = 40
ERROR_TRAIT_KINDS = frozenset({"language", "mechanics"})
# The minimum absolute effect, as a fraction of the scale's range.
MIN_RELATIVE_EFFECT = 0.002

# Returns raw scores of shape (n_essays, n_traits).
type RawScorer = Callable[[Sequence[PreprocessedEssay], Space], Float64Array]


def compute_sentence_effects(
    essay: PreprocessedEssay,
    text_vectors: TextVectors | None,
    space: Space,
    compute_raw_scores: RawScorer,
    traits: Sequence[Trait],
) -> list[tuple[SentenceEffect, ...]]:
    """Return, for each trait, the sentences that raised and lowered its raw score most."""
    analysis = essay.analysis
    passages = _split_passages(analysis)
    if len(passages) < MIN_PASSAGES:
        return [()] * len(traits)
    variants = [_remove_tokens(essay, *passage, text_vectors, space) for passage in passages]
    raw_scores = compute_raw_scores([essay, *variants], space)
    word_counts = np.array([analysis.is_word[start:stop].sum() for start, stop in passages])
    is_reportable = (word_counts >= MIN_PASSAGE_WORDS) & ~_find_disclosures(analysis, passages)
    has_run_on, has_error = _find_faults(analysis, passages)
    sentence_effects = []
    for trait, effects in zip(traits, (raw_scores[0] - raw_scores[1:]).T, strict=True):
        # A faulty passage can raise a score by its length alone, which is no reason to praise it.
        is_faulty = has_run_on | (has_error & (trait.kind in ERROR_TRAIT_KINDS))
        min_effect = MIN_RELATIVE_EFFECT * (trait.scale.maximum - trait.scale.minimum)
        sentence_effects.append(
            tuple(
                SentenceEffect(
                    *analysis.get_span(*passages[index]), round(float(effects[index]), 4), kind
                )
                for index, kind in _select_passages(
                    effects, word_counts, is_reportable, ~is_faulty, min_effect
                )
            )
        )
    return sentence_effects


def _find_disclosures(analysis: Analysis, passages: Sequence[tuple[int, int]]) -> Mask:
    """Return a mask of the `passages` with a wellbeing concern, which no reason may point to."""
    is_disclosure = np.zeros(len(analysis.tokens), dtype=bool)
    for concern in screen_text(analysis.text, analysis.language):
        for start, end in concern.spans:
            is_disclosure |= (analysis.ends > start) & (analysis.starts < end)
    return np.logical_or.reduceat(is_disclosure, [start for start, _ in passages])


def _find_faults(analysis: Analysis, passages: Sequence[tuple[int, int]]) -> tuple[Mask, Mask]:
    """Return masks of the `passages` that have a run-on sentence, and a spelling or case error."""
    sentence_lengths = np.bincount(analysis.sentence_indices, analysis.is_word)
    is_run_on = sentence_lengths[analysis.sentence_indices] > MAX_PRAISED_SENTENCE_WORDS
    is_error = analysis.get_misspelling_mask() | (
        analysis.is_sentence_start & np.array([token[:1].islower() for token in analysis.tokens])
    )
    if analysis.language == "en":
        is_error |= np.array([token.partition("'")[0] == "i" for token in analysis.tokens])
    starts = [start for start, _ in passages]
    return np.logical_or.reduceat(is_run_on, starts), np.logical_or.reduceat(is_error, starts)


def _split_passages(analysis: Analysis) -> list[tuple[int, int]]:
    """Return the token range of each sentence, or of each group of sentences in a long essay."""
    bounds = analysis.sentence_bounds
    passage_count = min(
        len(bounds) - 1, MAX_PASSAGES, MAX_SCORED_TOKENS // max(len(analysis.tokens), 1)
    )
    indices = np.linspace(0, len(bounds) - 1, passage_count + 1).round().astype(int)
    return list(pairwise(bounds[indices].tolist()))


def _remove_tokens(
    essay: PreprocessedEssay, start: int, stop: int, text_vectors: TextVectors | None, space: Space
) -> PreprocessedEssay:
    is_kept = np.ones(len(essay.analysis.tokens), dtype=bool)
    is_kept[start:stop] = False
    analysis = essay.analysis.select_tokens(is_kept)
    return replace(
        essay,
        analysis=analysis,
        vector=space.fold_text(analysis),
        embedding=text_vectors.compute_mean(analysis) if text_vectors else essay.embedding,
    )


def _select_passages(
    effects: Float64Array,
    word_counts: NDArray[np.integer],
    is_reportable: Mask,
    is_praisable: Mask,
    min_effect: float,
) -> list[tuple[int, SentenceEffectKind]]:
    """Return the index and kind of each passage to report. Arrays have shape (n_passages,).

    Length itself raises most scores, so passages are ranked by their effect beyond that of the
    essay's average passage of the same length.
    """
    length_effects = word_counts * max(effects.sum(), 0) / max(word_counts.sum(), 1)
    excess_effects = effects - length_effects
    conditions: tuple[tuple[SentenceEffectKind, Mask, Float64Array], ...] = (
        ("raised", is_praisable & (effects >= min_effect) & (excess_effects > 0), -excess_effects),
        ("lowered", effects <= -min_effect, effects),
        (
            "added_least",
            excess_effects <= -np.maximum(min_effect, length_effects / 2),
            excess_effects,
        ),
    )
    raised, lowered, added_least = (
        [
            (index, kind)
            for index in np.argsort(sort_keys, kind="stable").tolist()
            if mask[index] and is_reportable[index]
        ][:MAX_SENTENCES_PER_KIND]
        for kind, mask, sort_keys in conditions
    )
    return raised + (lowered or added_least[:1])
