"""Spelling correction towards the vocabulary of a question."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from scoring.text.analysis import Analysis
from scoring.text.resources import load_dictionary
from scoring.text.words import TokenFlag

# A word that the dictionary lacks may be a term, such as "tRNA", if it has this Zipf frequency or
# occurs in this many graded answers.
MIN_TERM_ZIPF = 1.8
MIN_TERM_DOCUMENT_FREQUENCY = 4


@dataclass(frozen=True)
class SpellingCorrector:
    language: str
    # The teacher's words, then the answers' correctly spelt words, most frequent first.
    vocabulary: tuple[str, ...]

    @classmethod
    def fit(
        cls, language: str, teacher_texts: Iterable[Analysis], answers: Iterable[Analysis]
    ) -> SpellingCorrector:
        teacher_words = [
            word for text in teacher_texts for word in sorted(set(map(str.lower, text.tokens)))
        ]
        known_counts: Counter[str] = Counter()
        unknown_counts: Counter[str] = Counter()
        for text in answers:
            known_counts.update(
                _select_words(text, text.is_word & ~text.has_flags(TokenFlag.UNKNOWN))
            )
            unknown_counts.update(_select_words(text, text.has_flags(TokenFlag.UNKNOWN)))
        words = [
            *teacher_words,
            *sorted(known_counts, key=lambda word: (-known_counts[word], word)),
        ]
        for word in sorted(unknown_counts, key=lambda word: (-unknown_counts[word], word)):
            if unknown_counts[word] >= MIN_TERM_DOCUMENT_FREQUENCY and not _find_nearest_word(
                word, words, int(len(word) > 4)
            ):
                words.append(word)
        return cls(language, tuple(dict.fromkeys(words)))

    def correct_tokens(self, analysis: Analysis) -> list[str]:
        """Return the corrected tokens in lower case. A dictionary word is never changed."""
        tokens = [token.lower() for token in analysis.tokens]
        for index in np.flatnonzero(analysis.has_flags(TokenFlag.UNKNOWN)).tolist():
            if tokens[index] not in self._vocabulary_set:
                tokens[index] = self._correct_word(
                    tokens[index], analysis.token_attributes["zipf"][index]
                )
        return tokens

    def has_word(self, word: str) -> bool:
        return word in self._vocabulary_set

    def is_plausible_word(self, word: str) -> bool:
        """Return True if `word` is in the vocabulary or is a misspelling of a dictionary word."""
        candidates = _index_dictionary_by_initial(self.language).get(word[0], ())
        return self.has_word(word) or bool(
            _find_nearest_word(word, candidates, min((len(word) - 2) // 3, 2))
        )

    @cached_property
    def _vocabulary_set(self) -> frozenset[str]:
        return frozenset(self.vocabulary)

    def _correct_word(self, word: str, zipf: float) -> str:
        max_distance = _get_max_edit_distance(word, zipf)
        correction, distance = _find_nearest_word(word, self.vocabulary, max_distance) or (
            word,
            min(max_distance, 2),
        )
        # "hypertonc" is corrected to "hypertonic", even where the reference has "hypotonic".
        candidates = (
            _index_dictionary_by_initial(self.language).get(word[0], ()) if distance > 1 else ()
        )
        return (_find_nearest_word(word, candidates, distance - 1) or (correction, distance))[0]


def _get_max_edit_distance(word: str, zipf: float) -> int:
    """Return the edit distance allowed for correcting `word`. It is 0 for "RNA", despite "DNA"."""
    if len(word) < 4 or not word.replace("'", "").isalpha():
        return 0
    if zipf >= MIN_TERM_ZIPF:
        return int(len(word) > 4)
    return 1 + (len(word) >= 6) + (len(word) >= 11)


def _select_words(analysis: Analysis, mask: NDArray[np.bool_]) -> list[str]:
    tokens = (analysis.tokens[index].lower() for index in np.flatnonzero(mask).tolist())
    return sorted({token for token in tokens if token[0].isalpha()})


def _find_nearest_word(
    word: str, choices: Sequence[str], max_distance: int
) -> tuple[str, int] | None:
    """Return the first nearest of `choices` and its distance, or None beyond `max_distance`.

    The metric is optimal string alignment, in which an adjacent transposition costs 1.
    """
    match = process.extractOne(
        word, choices, scorer=OSA.distance, score_cutoff=max(max_distance, 0)
    )
    return None if match is None else (match[0], int(match[1]))


@cache
def _index_dictionary_by_initial(language: str) -> dict[str, list[str]]:
    words = defaultdict(list)
    for word in sorted(load_dictionary(language)):
        words[word[0]].append(word)
    return dict(words)
