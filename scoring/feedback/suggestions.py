"""Ranked corrections for a misspelt word, by letters, sound, frequency and context."""

from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA, LCSseq, Prefix

from scoring.feedback.spelling_candidates import (
    CONCATENATED_PHRASES,
    WordKeys,
    compute_keys,
    find_candidates,
    get_keys,
)
from scoring.text.analysis import find_key_indices
from scoring.text.bigram_model import load_english_bigrams
from scoring.text.ngram_keys import combine_keys
from scoring.text.resources import get_zipf_frequency, load_dale_chall_words, load_english_tags
from scoring.text.words import hash_word

# The approximate minimum log10 count in the bigram list.
MIN_BIGRAM_LOG_COUNT = 6.8
# Past this Zipf frequency, a word is no more likely to be misspelt for being more frequent.
MAX_USEFUL_ZIPF = 5.0

# The weight of each feature, fitted to the tuning half of the spelling benchmark and rounded.
FEATURE_WEIGHTS = {
    "letter_distance": -0.2,
    "sound_distance": -0.9,
    "consonant_distance": -1.1,
    # Children omit letters far more often than they insert wrong ones.
    "extra_letter_count": -1.2,
    "missing_letter_count": 0.1,
    "foreign_letter_count": -0.7,
    "foreign_consonant_count": -1.0,
    "unwritten_consonant_count": 0.3,
    "has_same_first_letter": 0.7,
    "has_same_first_sound": 0.6,
    "has_same_last_sound": 0.7,
    "prefix_length": 0.5,
    "has_same_letters": 0.5,
    "is_anagram": 0.4,
    "is_split": -4.9,
    "is_rare_split": -2.0,
    "zipf": 0.7,
    "is_easy": 1.1,
    "is_name": -0.6,
    "is_in_context": 1.8,
    "bigram_score": 0.9,
}
WEIGHTS = np.array(list(FEATURE_WEIGHTS.values()))
# The language model covers word frequency and context, so it replaces part of these.
LANGUAGE_MODEL_WEIGHT, REPLACED_WEIGHTS = 0.55, {"zipf": 0.8, "bigram_score": 0.6}
# A candidate below this score has too little in common with the misspelling.
MIN_SCORE = -2.0
# A suggestion whose score is further than this below the best is dropped.
MAX_SCORE_GAP = 2.0
# The minimum Zipf frequency of every suggestion after the first.
MIN_ALTERNATIVE_ZIPF = 3.3
MAX_RANKED_CANDIDATES, MAX_SUGGESTIONS = 12, 3


class Ranking(NamedTuple):
    """The best candidates for one misspelling, in lower case and in descending order of score."""

    candidates: list[str]
    scores: NDArray[np.float64]
    # The part of each score that `add_context_scores` takes out.
    replaced_scores: NDArray[np.float64]

    @property
    def margin(self) -> float:
        """The lead of the best candidate over the second."""
        return float(self.scores[0] - self.scores[1]) if len(self.scores) > 1 else np.inf

    def add_context_scores(self, logits: NDArray[np.float64]) -> Ranking:
        """Return the ranking that also weighs the language model's logit of each candidate."""
        scores = self.scores - self.replaced_scores + LANGUAGE_MODEL_WEIGHT * logits
        order = np.argsort(-scores, kind="stable")
        return Ranking([self.candidates[index] for index in order], scores[order], scores * 0)

    def select_suggestions(self, language: str) -> list[str]:
        """Return up to `MAX_SUGGESTIONS` candidates, best first."""
        alternatives = [
            candidate
            for candidate, score in zip(self.candidates[1:], self.scores[1:], strict=True)
            if score >= self.scores[0] - MAX_SCORE_GAP
            and get_zipf_frequency(candidate.split()[0], language) >= MIN_ALTERNATIVE_ZIPF
        ]
        return [*self.candidates[:1], *alternatives][:MAX_SUGGESTIONS]


def rank_corrections(
    word: str, language: str, before: str = "", after: str = "", context_words: Collection[str] = ()
) -> Ranking:
    """Rank the corrections of the lower-case `word`.

    `before` and `after` are the adjacent tokens. `context_words` holds the words of the sources
    and of the essay.
    """
    if language == "en" and word in CONCATENATED_PHRASES:
        return Ranking([CONCATENATED_PHRASES[word]], np.zeros(1), np.zeros(1))
    candidates, features = _compute_features(word, language, before, after, context_words)
    scores = features @ WEIGHTS
    order = np.argsort(-scores, kind="stable")[:MAX_RANKED_CANDIDATES]
    order = order[scores[order] >= MIN_SCORE]
    replaced_weights = [REPLACED_WEIGHTS.get(name, 0) for name in FEATURE_WEIGHTS]
    return Ranking(
        [candidates[index] for index in order], scores[order], features[order] @ replaced_weights
    )


def _compute_features(
    word: str, language: str, before: str, after: str, context_words: Collection[str]
) -> tuple[list[str], NDArray[np.float64]]:
    """Return the candidates, and their features of shape (len(candidates), len(WEIGHTS))."""
    row_by_candidate = describe_candidates(word, language)
    matches = process.extract(
        word, list(context_words), scorer=OSA.distance, score_cutoff=2, limit=None
    )
    keys = compute_keys(word, language)
    row_by_candidate = row_by_candidate | {
        match: _describe_candidate(keys, match, language)
        for match, *_ in matches
        if match != word and match not in row_by_candidate
    }
    candidates = sorted(row_by_candidate)
    bigrams = _score_bigrams([(before, c.split()[0]) for c in candidates], language)
    bigrams += _score_bigrams([(c.split()[-1], after) for c in candidates], language)
    rows = [(*row_by_candidate[c], c in context_words) for c in candidates]
    return candidates, np.column_stack((np.reshape(rows, (-1, len(WEIGHTS) - 1)), bigrams))


@lru_cache(2_000)
def describe_candidates(word: str, language: str) -> dict[str, tuple[float, ...]]:
    """Return the leading features of `FEATURE_WEIGHTS`, which need no context, by candidate."""
    keys = compute_keys(word, language)
    return {
        candidate: _describe_candidate(keys, candidate, language)
        for candidate in find_candidates(word, language) - {word}
    }


def _describe_candidate(written: WordKeys, candidate: str, language: str) -> tuple[float, ...]:
    intended, parts = get_keys(candidate, language), candidate.split()
    shared_count = LCSseq.similarity(written.letters, intended.letters)
    zipf = min(get_zipf_frequency(part, language) for part in parts)
    is_split = len(parts) > 1
    return (
        *map(OSA.distance, written, intended, strict=True),
        len(written.letters) - shared_count,
        len(intended.letters) - shared_count,
        len(set(written.letters) - set(intended.letters)),
        len(set(written.consonants) - set(intended.consonants)),
        len(set(intended.consonants) - set(written.consonants)),
        written.letters[:1] == intended.letters[:1],
        written.sounds[:1] == intended.sounds[:1],
        written.sounds[-1:] == intended.sounds[-1:],
        min(Prefix.similarity(written.letters, intended.letters), 4),
        written.letters == intended.letters,
        sorted(written.letters) == sorted(intended.letters),
        is_split,
        is_split and not _score_bigrams([(parts[0], parts[1])], language)[0],
        min(zipf, MAX_USEFUL_ZIPF),
        language == "en" and _is_easy_word(candidate),
        language == "en" and _is_name(candidate),
    )


def _is_name(word: str) -> bool:
    tags = load_english_tags()
    return word not in tags and word.capitalize() in tags


def _is_easy_word(word: str) -> bool:
    """Return True if `word`, or the word that it regularly inflects, is on the Dale-Chall list."""
    stems = {word.removesuffix(ending) for ending in ("", "s", "es", "d", "ed", "ing", "'s")}
    return not load_dale_chall_words().isdisjoint({*stems, word.removesuffix("ing") + "e"})


def _score_bigrams(pairs: list[tuple[str, str]], language: str) -> NDArray[np.float64]:
    """Return 1 + log10 count - MIN_BIGRAM_LOG_COUNT per pair; 0 if unlisted or not English."""
    if language != "en" or not pairs:
        return np.zeros(len(pairs))
    keys, counts = load_english_bigrams()
    sides = (np.fromiter(map(hash_word, side), np.uint64) for side in zip(*pairs, strict=True))
    indices = find_key_indices(combine_keys(*sides), keys)
    return np.where(indices >= 0, 1 + counts[indices] - MIN_BIGRAM_LOG_COUNT, 0).astype(np.float64)
