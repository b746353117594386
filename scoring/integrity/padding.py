"""Detection of the passage in each essay that is most likely to be unrelated padding.

An illustrative story also leaves the topic. Padding additionally shares no words with the rest
of the essay and differs in style. A linear model scores every contiguous range of blocks, with
weights fitted by `python -m benchmarks padding`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from scoring.integrity.corpus_statistics import WordStatistics
from scoring.integrity.word_batch import WordBatch
from scoring.integrity.word_sequence import Indices, Mask, Values
from scoring.text.words import TAG, TokenFlag

# A block is a sentence, or this many words of a longer one. A long essay has longer blocks.
MAX_BLOCK_WORDS = 15
MAX_BLOCKS = 36
MIN_WORDS = 20
MIN_PASSAGE_FRACTION, MAX_PASSAGE_FRACTION = 0.05, 0.45
# A passage below both limits, such as a closing courtesy, adds too little to be padding.
MIN_PASSAGE_WORDS, MAX_NEGLIGIBLE_FRACTION = 10, 0.12

# The log-odds coefficient of each feature.
WEIGHTS = {
    "topicality of its content words": -0.05,
    "the same, where negative": -0.09,
    "topicality of its function words": -0.19,
    "its key words": -0.33,
    "pairs of words shared with the rest": -0.09,
    "root of its length": 0.53,
    "root of its topicality": 0.19,
    "root of its key words": -0.55,
    "root of the rarity of words shared with the rest": -0.54,
    "root of the rest's key words, for its length": 1.34,
    "ends that are ends of sentences": 1.98,
    "closes the essay": 0.8,
    "more misspellings": -0.57,
    "longer words": 0.68,
    "change in misspellings": 0.81,
    "change in word length": 0.35,
    "change in first person": 0.11,
    "change in third person": -0.09,
    "change in capitals": 0.68,
    "change in punctuation": 0.22,
    "change in pairs that the class uses": 0.35,
    "change in topicality": -0.39,
    "change in abstract words": 0.25,
    "more topicality": -1.84,
    "root of the rarity of other words shared with the rest": -0.92,
    "root of its specific words": -0.67,
    "root of its words that the class lacks": 0.66,
    "the rest's topicality, for its length": -1.11,
    "logarithm of the essay's length": -0.53,
}
# A word is missing from the class if at most this fraction of the essays has it.
MAX_MISSING_DOCUMENT_FRACTION = 0.03
# A keyword has a high document frequency in the class, and at least this topicality.
MIN_KEYWORD_TOPICALITY = 1.5
# The essay length at which its feature is 0.
REFERENCE_WORD_COUNT = 200
# Added to each variance, so that a nearly constant style feature does not get large z scores.
VARIANCE_SMOOTHING = 0.01


@dataclass(frozen=True, eq=False)
class CandidatePassages:
    """Contiguous ranges of blocks, ordered by essay."""

    # Shape (block_count + 1,): the first word index of each block, then the batch length.
    bounds: Indices
    is_sentence_start: Mask
    # Shape (essay_count + 1,): the first block index of each essay, then the block count.
    essay_bounds: Indices
    # Shape (passage_count,): each passage's essay index and its block range [first, stop).
    essay_indices: Indices
    first: Indices
    stop: Indices

    @classmethod
    def from_batch(cls, batch: WordBatch) -> CandidatePassages:
        word_indices = np.arange(len(batch) + 1)
        is_sentence_start = np.append(np.diff(batch.sentence_indices, prepend=-1) != 0, True)
        is_sentence_start[batch.starts] = True
        sentence_offsets = (word_indices - np.maximum.accumulate(word_indices * is_sentence_start))[
            :-1
        ]
        max_lengths = np.clip(batch.sizes // 4, 1, MAX_BLOCK_WORDS).repeat(batch.sizes)
        bounds = (sentence_offsets % max_lengths == 0).nonzero()[0]
        # An essay with more than MAX_BLOCKS blocks keeps evenly spaced boundaries.
        essay_indices = batch.essay_indices.take(bounds)
        counts = np.bincount(essay_indices)
        block_offsets = np.arange(len(bounds)) - (counts.cumsum() - counts)[essay_indices]
        bounds = np.append(
            bounds[block_offsets * MAX_BLOCKS % counts[essay_indices] < MAX_BLOCKS], len(batch)
        )
        essay_bounds = bounds.searchsorted(np.append(batch.starts, len(batch)))

        block_counts = np.diff(essay_bounds)
        first, stop = np.triu_indices(block_counts.max() + 1, 1)
        essay_indices, range_indices = (
            (stop <= block_counts[:, None]) & (batch.sizes >= MIN_WORDS)[:, None]
        ).nonzero()
        first, stop = (
            essay_bounds[essay_indices] + first[range_indices],
            essay_bounds[essay_indices] + stop[range_indices],
        )
        sizes = bounds[stop] - bounds[first]
        fractions = sizes / batch.sizes[essay_indices]
        indices = (
            (fractions >= MIN_PASSAGE_FRACTION)
            & (fractions <= MAX_PASSAGE_FRACTION)
            & ((sizes >= MIN_PASSAGE_WORDS) | (fractions > MAX_NEGLIGIBLE_FRACTION))
        ).nonzero()[0]
        return cls(
            bounds,
            is_sentence_start[bounds],
            essay_bounds,
            essay_indices[indices],
            first[indices],
            stop[indices],
        )

    def sum_blocks(self, block_values: Values) -> Values:
        """Sum shape (row_count, block_count) into shape (row_count, passage_count)."""
        cumulative = np.zeros((len(block_values), len(self.bounds)))
        block_values.cumsum(axis=1, out=cumulative[:, 1:])
        return cumulative.take(self.stop, axis=1) - cumulative.take(self.first, axis=1)


def find_padding(
    word_statistics: WordStatistics, weights: Mapping[str, float]
) -> tuple[Values, Mask]:
    """Return each essay's maximum passage score, and a word mask of those passages.

    The scores have shape (essay_count,), with NaN for an essay that has no candidate passage. A
    feature that `weights` omits has the weight 0.
    """
    batch = word_statistics.batch
    passages = CandidatePassages.from_batch(batch)
    weight_vector = np.array([weights.get(name, 0.0) for name in WEIGHTS])
    # Rounding removes the floating-point error that depends on the other essays of the batch.
    scores = (weight_vector @ compute_passage_features(word_statistics, passages)).round(3)
    max_scores = np.full(len(batch.sizes), np.nan)
    word_mask = np.zeros(len(batch), dtype=bool)
    limits = passages.essay_indices.searchsorted(np.arange(len(max_scores) + 1)).tolist()
    for essay, (start, stop) in enumerate(pairwise(limits)):
        if stop > start:
            best = start + scores[start:stop].argmax()
            max_scores[essay] = scores[best]
            word_mask[
                passages.bounds[passages.first[best]] : passages.bounds[passages.stop[best]]
            ] = 1
    return max_scores, word_mask


def compute_passage_features(
    word_statistics: WordStatistics, passages: CandidatePassages
) -> Values:
    """Return features of shape (len(WEIGHTS), passage_count), in the order of `WEIGHTS`."""
    batch, bounds, essay_indices = word_statistics.batch, passages.bounds, passages.essay_indices
    size = (bounds[passages.stop] - bounds[passages.first]).astype(float)
    essay_size = batch.sizes[essay_indices]
    remainder_size = essay_size - size

    content, topical = word_statistics.content_weights, np.maximum(word_statistics.topicality, 0)
    keyword_weights = content * np.clip(topical - MIN_KEYWORD_TOPICALITY, 0, 2)
    keyword_weights *= np.sqrt(word_statistics.document_frequency / word_statistics.class_size)
    rows = (
        content * topical,
        content * (word_statistics.topicality - topical),
        word_statistics.function_weights * topical,
        keyword_weights,
        content * ~batch.generic_masks[1],
        content
        * (
            word_statistics.document_frequency
            <= MAX_MISSING_DOCUMENT_FRACTION * word_statistics.class_size
        ),
    )
    features = np.empty((len(WEIGHTS), len(size)))
    features[[0, 1, 2, 3, 25, 26]] = passages.sum_blocks(
        np.array([np.add.reduceat(row, bounds[:-1]) for row in rows])
    )
    features[[8, 4, 24]] = _compute_lexical_overlap(word_statistics, passages)
    features[5], features[6], features[7] = size, features[0], features[3]
    features[9] = (
        (batch.sum_by_essay(keyword_weights)[essay_indices] - features[3]) * size / remainder_size
    )
    np.sqrt(np.abs(features[5:10]), out=features[5:10])
    features[10] = passages.is_sentence_start[passages.first]
    features[10] += passages.is_sentence_start[passages.stop]
    features[11] = passages.stop == passages.essay_bounds[essay_indices + 1]
    # Each change is the z score of the difference between the passage and the rest.
    changes = passages.sum_blocks(_compute_style_features(word_statistics, passages))
    changes *= np.sqrt(essay_size / (size * remainder_size))
    features[12:14] = changes[:2]
    np.abs(changes, out=features[14:23])
    features[23] = changes[7]
    np.sqrt(np.abs(features[24:27]), out=features[24:27])
    essay_topicality = batch.sum_by_essay(content * word_statistics.topicality)[essay_indices]
    features[27] = (essay_topicality - features[0] - features[1]) / remainder_size * features[5]
    features[28] = np.log(batch.sizes / REFERENCE_WORD_COUNT)[essay_indices]
    return features


def _compute_style_features(word_statistics: WordStatistics, passages: CandidatePassages) -> Values:
    """Return shape (9, block_count): block sums of style features, standardised per essay."""
    batch, starts = word_statistics.batch, passages.bounds[:-1]
    letters, topicality = batch.letters.astype(float), word_statistics.topicality.clip(-2, 3)
    rows = (
        batch.has_flags(TokenFlag.UNKNOWN),
        letters,
        batch.has_flags(TokenFlag.FIRST_PERSON),
        batch.has_flags(TokenFlag.ANAPHOR),
        batch.has_flags(TokenFlag.CAPITALISED),
        batch.next_tags >= TAG["period"],
        word_statistics.is_known_bigram,
        topicality,
        batch.generic_masks[0],
    )
    sums = np.array([np.add.reduceat(row, starts, dtype=float) for row in rows])
    means = np.add.reduceat(sums, passages.essay_bounds[:-1], axis=1) / batch.sizes
    squares = means.copy()
    squares[1] = batch.sum_by_essay(letters * letters) / batch.sizes
    squares[7] = batch.sum_by_essay(topicality * topicality) / batch.sizes
    deviations = np.sqrt(squares - means**2 + VARIANCE_SMOOTHING)
    essay_indices = batch.essay_indices.take(starts)
    return np.asarray(
        (sums - means[:, essay_indices] * np.diff(passages.bounds)) / deviations[:, essay_indices]
    )


def _compute_lexical_overlap(
    word_statistics: WordStatistics, passages: CandidatePassages
) -> Values:
    """Return shape (3, passage_count): the weights of the terms that are shared with the rest.

    The rows are for content words, bigrams, and other words: function words and misspellings. Each
    is the weight of the passage's occurrences of repeated terms, minus that of the terms whose
    first and last occurrences are both inside it. Stems are weighted by rarity.
    """
    batch, terms = word_statistics.batch, word_statistics.batch.terms
    block_count, max_block_count = (
        len(passages.bounds) - 1,
        int(np.diff(passages.essay_bounds).max()),
    )
    block = np.arange(block_count).repeat(np.diff(passages.bounds))
    block_offsets = block - passages.essay_bounds[:-1].repeat(batch.sizes)

    stem_counts = terms.counts.take(terms.stem_indices)
    stems = (stem_counts > 1).nonzero()[0]
    rarity = np.log(
        (word_statistics.class_size[stems] + 2) / (word_statistics.document_frequency[stems] + 0.5)
    ) / np.sqrt(stem_counts[stems])
    is_vocabulary, stem_terms = batch.is_vocabulary[stems], terms.stem_indices[stems]
    bigram_counts = terms.counts.take(terms.bigram_indices)
    bigrams = (bigram_counts > 1).nonzero()[0]
    totals, inside = np.empty((3, block_count)), np.empty((3, block_count, max_block_count))
    for row, (word_indices, term, value) in enumerate(
        (
            (stems, stem_terms, rarity * is_vocabulary),
            (bigrams, terms.bigram_indices[bigrams], 1 / np.sqrt(bigram_counts[bigrams])),
            (stems, stem_terms, rarity * ~is_vocabulary),
        )
    ):
        totals[row] = np.bincount(block[word_indices], value, block_count)
        # Indexed by the block of a term's first occurrence, and the essay-relative block of its
        # last.
        cells = block[terms.first[term]] * max_block_count + block_offsets[terms.last[term]]
        inside[row] = np.bincount(cells, value, block_count * max_block_count).reshape(
            block_count, max_block_count
        )
    cumulative = np.zeros((3, block_count + 1, max_block_count))
    inside.cumsum(axis=2).cumsum(axis=1, out=cumulative[:, 1:])
    last = passages.stop - 1 - passages.essay_bounds[passages.essay_indices]
    flat = cumulative.reshape(3, -1)
    internal_totals = flat.take(passages.stop * max_block_count + last, 1) - flat.take(
        passages.first * max_block_count + last, 1
    )
    return passages.sum_blocks(totals) - internal_totals
