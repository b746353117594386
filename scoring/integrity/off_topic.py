"""The log-odds that an essay answers a different question than its class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from scoring.integrity.corpus_statistics import WordStatistics
from scoring.integrity.thresholds import DECIMALS
from scoring.integrity.word_sequence import Values
from scoring.text.analysis import Analysis, find_key_indices
from scoring.text.ngram_keys import Keys, compute_key_union
from scoring.text.words import TokenFlag

# Chosen to separate a class from essays written for other prompts, at a low false positive rate.
WEIGHTS = {
    "intercept": 6.7,
    # An essay repeats the words of its actual subject.
    "repetition of words that the class lacks": 7.3,
    "atypical function words": 10.4,
    "topicality of its content words": -6.0,
    "logarithm of its key words": -3.4,
    # A short or misspelt answer can lack topic words without being off topic.
    "inverse of its length": -45.5,
    "misspellings": -3.8,
    "coverage of the class's key words": -2.1,
    "coverage of the prompt's key words": -1.5,
}
MAX_OFF_TOPIC_DOCUMENT_FRACTION = 0.05
# Pseudocounts that shrink the means of a short essay towards 0.
CONTENT_PSEUDOCOUNT, FUNCTION_PSEUDOCOUNT = 3, 5
# A key word of the prompt has at least this topicality, and is in this fraction of the essays.
MIN_PROMPT_TOPICALITY, MIN_PROMPT_DOCUMENT_FRACTION = 1.0, 0.25


@dataclass(frozen=True, eq=False)
class TopicProfile:
    """The denominators of the key word coverages."""

    # Sorted.
    prompt_stems: Keys
    # The total weight of the class's distinct key words, and of those that are in the prompt.
    class_weight: float
    prompt_weight: float

    @classmethod
    def fit(cls, batches: Sequence[WordStatistics], prompt: Analysis) -> TopicProfile:
        prompt_stems = compute_key_union([prompt.token_attributes["stem"][prompt.is_word]])
        stems, weights = [], []
        for statistics in batches:
            batch_weights = _compute_keyword_weights(statistics, prompt_stems)
            is_keyword = batch_weights[0] > 0
            stems.append(statistics.batch.stems[is_keyword])
            weights.append(batch_weights[:, is_keyword])
        first_indices = np.unique(np.concatenate(stems), return_index=True)[1]
        totals = np.hstack(weights)[:, first_indices].sum(axis=1).round(DECIMALS)
        return cls(prompt_stems, *totals.tolist())


def compute_off_topic_scores(
    statistics: WordStatistics, profile: TopicProfile | None, weights: Mapping[str, float]
) -> Values:
    """Return log-odds of shape (essay_count,). The coverage features require `profile`."""
    batch, topicality, content = statistics.batch, statistics.topicality, statistics.content_weights
    sum_by_essay, function = batch.sum_by_essay, statistics.function_weights
    size = sum_by_essay(content) + CONTENT_PSEUDOCOUNT
    topical = np.clip(topicality, 0, 4)
    document_fraction = statistics.document_frequency / statistics.class_size
    repetitions = (np.ceil(content) - content) * (
        document_fraction < MAX_OFF_TOPIC_DOCUMENT_FRACTION
    )
    features = {
        "intercept": np.ones(len(size)),
        "repetition of words that the class lacks": np.sqrt(
            sum_by_essay(repetitions * np.maximum(1.5 - topicality, 0)) / size
        ),
        "atypical function words": -sum_by_essay(function * np.minimum(topicality, 0))
        / (sum_by_essay(function) + FUNCTION_PSEUDOCOUNT),
        "topicality of its content words": sum_by_essay(content * topical) / size,
        "logarithm of its key words": np.log(
            sum_by_essay(content * document_fraction**2 * np.maximum(topical - 1, 0)) + 0.3
        ),
        "inverse of its length": 1 / size,
        "misspellings": np.sqrt(sum_by_essay(batch.has_flags(TokenFlag.UNKNOWN)) / batch.sizes),
    }
    if profile:
        class_weights, prompt_weights = _compute_keyword_weights(statistics, profile.prompt_stems)
        features["coverage of the class's key words"] = np.sqrt(
            sum_by_essay(class_weights * content) / max(profile.class_weight, 1e-6)
        )
        # The squares of `content` sum to 1 over a stem's occurrences. The value is 0 at most.
        features["coverage of the prompt's key words"] = (
            sum_by_essay(prompt_weights * content**2) - profile.prompt_weight
        ) / (profile.prompt_weight + 1)
    return np.asarray(np.sum([weight * features[name] for name, weight in weights.items()], axis=0))


def _compute_keyword_weights(statistics: WordStatistics, prompt_stems: Keys) -> Values:
    """Return shape (2, word_count): each word's weight as a key word of the class and the prompt.

    The second is the surprisal of an essay that lacks the word.
    """
    batch, topicality = statistics.batch, statistics.topicality
    fraction = np.minimum(statistics.document_frequency / statistics.class_size, 1)
    weights = np.zeros((2, len(batch)))
    weights[0] = fraction**2 * np.clip(topicality - 0.7, 0, 2.5) * batch.is_vocabulary
    indices = (
        batch.is_vocabulary
        & (topicality > MIN_PROMPT_TOPICALITY)
        & (fraction > MIN_PROMPT_DOCUMENT_FRACTION)
    ).nonzero()[0]
    indices = indices[find_key_indices(batch.stems[indices], prompt_stems) >= 0]
    weights[1, indices] = -np.log1p(-0.95 * fraction[indices])
    return weights
