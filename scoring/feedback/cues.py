"""Matching of the discourse cues in cues.toml against the sentences of a text."""

import re
import tomllib
from functools import cache, cached_property
from importlib.resources import files
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring.text.analysis import Analysis, Span

Mask = NDArray[np.bool_]

# Some patterns take quadratic time, so only this many tokens of a sentence are matched.
MAX_SENTENCE_TOKENS = 120
# A greeting that runs into the first sentence ends at a comma or colon within this many tokens.
MAX_GREETING_TOKENS = 8
_MACRO = re.compile(r"<(\w+)>")


class SentenceCues:
    """The cues of each sentence. Masks have shape (sentence_count,), and are cached by name."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self._words = [token.lower().replace("'", "") or "'" for token in analysis.tokens]
        # The token range of each sentence, without a greeting that runs into it.
        self.token_ranges = [
            (first + self._count_greeting_tokens(first, stop), stop)
            for first, stop in pairwise(analysis.sentence_bounds.tolist())
        ]
        self._texts = [
            " ".join(self._words[first:stop][:MAX_SENTENCE_TOKENS])
            for first, stop in self.token_ranges
        ]
        self._masks: dict[str, Mask] = {}

    def match_any(self, *names: str) -> Mask:
        """Return a mask of the sentences that have any of the cues `names`."""
        for name in set(names) - set(self._masks):
            pattern = _compile_cue(self.analysis.language, name)
            self._masks[name] = np.array([bool(pattern.search(t)) for t in self._texts], dtype=bool)
        return np.any([self._masks[name] for name in names], axis=0)

    def match_synonyms(self, question: str) -> Mask | None:
        """Return a mask of the sentences with a synonym of a key word of `question`.

        Return None if no word of `question` has synonyms.
        """
        language = self.analysis.language
        words = " ".join(re.findall(r"\w+", question.lower()))
        names = [name for name in _load_cue_tables()[language] if name.startswith("synonyms_")]
        asked = [name for name in names if _compile_cue(language, name).search(words)]
        return self.match_any(*asked) if asked else None

    def match_tokens(self, name: str) -> Mask:
        """Return a mask of shape (token_count,) of the tokens that are the cue `name`."""
        pattern = _compile_cue(self.analysis.language, name)
        matches = {word for word in set(self._words) if pattern.fullmatch(word)}
        return np.array([word in matches for word in self._words], dtype=bool)

    def quote_cue(self, name: str, sentence: int | np.intp) -> str:
        """Return the writer's words for the first match of `name`, which `sentence` must have."""
        text, first = self._texts[int(sentence)], self.token_ranges[int(sentence)][0]
        match = _compile_cue(self.analysis.language, name).search(text)
        if match is None:
            raise ValueError(f"Sentence {sentence} does not have the cue {name!r}.")
        start, last = (first + text.count(" ", 0, offset) for offset in match.span())
        return " ".join(self.analysis.text[slice(*self.analysis.get_span(start, last + 1))].split())

    def get_span(self, first_sentence: int, last_sentence: int | None = None) -> Span:
        """Return the offsets from `first_sentence` to `last_sentence` inclusive."""
        last_sentence = first_sentence if last_sentence is None else last_sentence
        return self.analysis.get_span(
            self.token_ranges[first_sentence][0], self.token_ranges[last_sentence][1]
        )

    @cached_property
    def is_question(self) -> Mask:
        return np.array(
            ["?" in self._words[stop - 2 : stop] for _, stop in self.token_ranges], bool
        )

    def _count_greeting_tokens(self, first: int, stop: int) -> int:
        opening = self._words[first : min(first + MAX_GREETING_TOKENS, stop - 3)]
        if not _compile_cue(self.analysis.language, "greeting").search(" ".join(opening)):
            return 0
        return next((n + 1 for n, word in enumerate(opening) if n > 1 and word in ",:"), 0)


def has_cues(language: str) -> bool:
    return language in _load_cue_tables()


@cache
def _load_cue_tables() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "cues.toml").read_text("utf-8"))


@cache
def _compile_cue(language: str, name: str) -> re.Pattern[str]:
    """Return the pattern of the cue `name`. It never matches in a language that has no cues."""
    if not has_cues(language):
        return re.compile("(?!)")
    table = _load_cue_tables()[language]
    pattern = "|".join(table[name])
    while _MACRO.search(pattern):
        pattern = _MACRO.sub(lambda macro: f"(?:{table['words'][macro[1]]})", pattern)
    return re.compile(rf"(?<!\S)(?:{pattern})(?!\S)")
