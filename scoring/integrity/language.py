"""Detection of text that is in another language than the prompt's, or is gibberish."""

import numpy as np

from scoring.integrity.word_batch import WordBatch
from scoring.integrity.word_sequence import WordSequence, find_word_ranges
from scoring.results import Flag
from scoring.text.languages import LANGUAGES
from scoring.text.words import TokenFlag

MIN_WORDS = 6
# Pairs of (maximum function word fraction, minimum unknown word fraction). Related languages share
# some words, and the other languages' lists include English words.
SCREENING_THRESHOLDS = ((0.35, 0.25), (0.15, 0.05))
# The weakest spellers have a third of their words unknown, but a normal function word fraction.
NONSENSE_THRESHOLDS = (0.25, 0.4)
# The classifier returns a language for any text, so that language's word list must cover this
# fraction of the words, and exceed the coverage of the prompt's language by this margin.
MIN_LISTED_FRACTION, MIN_LISTED_MARGIN = 0.6, 0.1
# Below this frequency the lists contain many foreign and rare words.
MIN_LISTED_FREQUENCY = 1e-5
MAX_SAMPLE_WORDS = 300


def detect_language_flags(batch: WordBatch) -> dict[int, Flag]:
    """Return an `other_language` or `nonsense` flag by essay index, for the affected essays."""
    function_fraction = batch.sum_by_essay(batch.is_function) / batch.sizes
    unknown_fraction = batch.sum_by_essay(batch.has_flags(TokenFlag.UNKNOWN)) / batch.sizes
    is_suspect = np.any(
        [
            (function_fraction <= max_function) & (unknown_fraction >= min_unknown)
            for max_function, min_unknown in SCREENING_THRESHOLDS
        ],
        axis=0,
    )
    flags = {}
    for essay in (is_suspect & (batch.sizes >= MIN_WORDS)).nonzero()[0].tolist():
        words = WordSequence.from_analysis(batch.analyses[essay])
        expected = LANGUAGES[words.analysis.language]
        if detected := _detect_other_language(words):
            name = LANGUAGES.get(detected, "another language")
            reason = f"It seems to be written in {name}, and the prompt is in {expected}."
            flags[essay] = Flag("other_language", reason, words.full_spans)
        elif (
            function_fraction[essay] <= NONSENSE_THRESHOLDS[0]
            and unknown_fraction[essay] >= NONSENSE_THRESHOLDS[1]
        ):
            reason = f"{unknown_fraction[essay]:.0%} of its words are not {expected} words."
            spans = words.get_spans(find_word_ranges(words.has_flags(TokenFlag.UNKNOWN), max_gap=2))
            flags[essay] = Flag("nonsense", reason, spans)
    return flags


def _detect_other_language(sequence: WordSequence) -> str | None:
    # The classifier is slow to import, and few normal essays reach this point.
    import py3langid
    import wordfreq

    def compute_coverage(language: str) -> float:
        common = wordfreq.get_frequency_dict(language, "small")
        return sum(common.get(word, 0) >= MIN_LISTED_FREQUENCY for word in words) / len(words)

    words = [
        sequence.analysis.tokens[index].casefold()
        for index in sequence.token_indices[:MAX_SAMPLE_WORDS].tolist()
    ]
    detected: str = py3langid.classify(" ".join(words).encode("utf-8", "ignore"))[0]
    if detected == sequence.analysis.language:
        return None
    # Code points above Latin Extended-B belong to other scripts, which is conclusive.
    if sum(word[:1] > "\u024f" for word in words) > len(words) / 2:
        return detected
    if detected not in wordfreq.available_languages("small"):
        return None
    min_coverage = max(
        MIN_LISTED_FRACTION, compute_coverage(sequence.analysis.language) + MIN_LISTED_MARGIN
    )
    return detected if compute_coverage(detected) >= min_coverage else None
