"""The text analysis shared by scoring, integrity flags, feedback and the word count."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from sentencex import get_sentence_boundaries

from scoring.text.homoglyphs import INVISIBLE
from scoring.text.languages import ELIDING_LANGUAGES
from scoring.text.words import (
    TOKEN_ATTRIBUTES_DTYPE,
    TokenFlag,
    get_attribute_encoder,
    normalize_token,
)

Span = tuple[int, int]

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# Accents typed apart from their letter, and the vowel signs of Arabic, Hebrew and Indic scripts.
_COMBINING = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0dff"
_LETTERS = rf"[^\W_{_UNSPACED}]+(?:[{INVISIBLE}{_COMBINING}]+[^\W_{_UNSPACED}]*)*"
_APOSTROPHE = "['’´`]"
_NOT_A_WORD = r"\d+(?:[.,:]\d+)+|\.{2,}|-{2,}"
_SINGLE_CHARACTER = rf"[^\s{INVISIBLE}]"
# A fast path for ASCII words. It matches a subset of the full pattern and halves the run time.
_ASCII_FAST_PATH = r"(?! )([A-Za-z]++(?=[ ,.])"
_TOKEN = re.compile(
    rf"{_ASCII_FAST_PATH}|{_NOT_A_WORD}|@?{_LETTERS}(?:{_APOSTROPHE}{_LETTERS})*|{_SINGLE_CHARACTER})"
)
_ELIDING_TOKEN = re.compile(
    rf"{_ASCII_FAST_PATH}|{_NOT_A_WORD}|(?i:aujourd{_APOSTROPHE}hui)"
    rf"|@?{_LETTERS}(?:{_APOSTROPHE}(?=\w))?|{_SINGLE_CHARACTER})"
)
_LINE_BREAK = re.compile(r"[\n\r\u2028\u2029\f\v]\s*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_CLOSING_MARKS = tuple(".!?…\"”»)'’。")
# sentencex never splits inside quotation marks or brackets, so openers that enclose several
# sentences are replaced before segmentation.
_MULTI_SENTENCE_OPENER = re.compile(
    r"""["“„«(\[](?<!\S.)(?=[^"”“»)\]]{0,600}?[a-zà-ÿ]{2}[.!?] +[A-ZÀ-Þ])"""
)
# In characters. Hard-wrapped lines are longer; a title or a greeting is usually shorter.
MAX_SHORT_LINE_LENGTH = 45


@dataclass(frozen=True, eq=False)
class Analysis:
    """The tokens (words and punctuation) of a text. Arrays have shape (token_count,)."""

    text: str
    language: str
    # Normalised by `normalize_token`, so they can differ from text[start:end].
    tokens: list[str]
    # In code points of `text`.
    starts: NDArray[np.int32]
    ends: NDArray[np.int32]
    # Records of `TOKEN_ATTRIBUTES_DTYPE`.
    token_attributes: NDArray[np.void]
    # Each token's sentence index and paragraph index, consecutive from 0.
    sentence_indices: NDArray[np.int32]
    paragraph_indices: NDArray[np.int32]

    def has_flags(self, flags: int) -> NDArray[np.bool_]:
        """Return a mask of the tokens that have any of the `TokenFlag` bits in `flags`."""
        return np.asarray(self.token_attributes["flags"] & int(flags), dtype=bool)

    @cached_property
    def is_word(self) -> NDArray[np.bool_]:
        return self.has_flags(TokenFlag.WORD)

    @property
    def word_count(self) -> int:
        return int(np.count_nonzero(self.is_word))

    @cached_property
    def sentence_bounds(self) -> NDArray[np.intp]:
        """Token offsets of shape (sentence_count + 1,): sentence i is bounds[i]:bounds[i + 1]."""
        return _compute_group_bounds(self.sentence_indices)

    @cached_property
    def paragraph_bounds(self) -> NDArray[np.intp]:
        return _compute_group_bounds(self.paragraph_indices)

    @property
    def sentences(self) -> list[Span]:
        return [self.get_span(*bounds) for bounds in pairwise(self.sentence_bounds.tolist())]

    @property
    def paragraphs(self) -> list[Span]:
        return [self.get_span(*bounds) for bounds in pairwise(self.paragraph_bounds.tolist())]

    @cached_property
    def is_sentence_start(self) -> NDArray[np.bool_]:
        """A mask of the tokens that are the first word of their sentence."""
        word_indices = np.flatnonzero(self.is_word)
        is_start = np.zeros(len(self.tokens), dtype=bool)
        is_start[word_indices[_compute_group_bounds(self.sentence_indices[word_indices])[:-1]]] = (
            True
        )
        return is_start

    def get_misspelling_mask(
        self, allowed_forms: NDArray[np.uint64] | None = None
    ) -> NDArray[np.bool_]:
        """Return a mask of unknown words, except names and the sorted keys `allowed_forms`."""
        is_misspelt = self.has_flags(TokenFlag.UNKNOWN)
        # German capitalises every noun, so capitalisation does not identify a name.
        if self.language != "de":
            is_name = self.has_flags(TokenFlag.CAPITALISED) & ~self.has_flags(TokenFlag.UPPER_CASE)
            is_misspelt &= self.is_sentence_start | ~is_name
        if allowed_forms is not None:
            is_misspelt[is_misspelt] = (
                find_key_indices(self.token_attributes["form"][is_misspelt], allowed_forms) < 0
            )
        return is_misspelt

    def get_span(self, start: int | np.integer, stop: int | np.integer) -> Span:
        """Return the character offsets of the token range [start, stop)."""
        return int(self.starts[start]), int(self.ends[stop - 1])

    def select_tokens(self, mask: NDArray[np.bool_]) -> Analysis:
        """Return the analysis of the tokens in `mask`. Offsets still refer to the whole text."""
        if mask.all():
            return self
        return Analysis(
            self.text,
            self.language,
            [self.tokens[index] for index in np.flatnonzero(mask).tolist()],
            self.starts[mask],
            self.ends[mask],
            self.token_attributes[mask],
            _renumber_groups(self.sentence_indices[mask]),
            _renumber_groups(self.paragraph_indices[mask]),
        )


def analyse_text(text: str, language: str = "en") -> Analysis:
    """Tokenise and segment `text`, and look up each token's attributes in `language`."""
    pieces = (_ELIDING_TOKEN if language in ELIDING_LANGUAGES else _TOKEN).split(text)
    offsets = np.fromiter(map(len, pieces), np.int32, len(pieces)).cumsum(dtype=np.int32)
    raw_tokens, starts, ends = pieces[1::2], offsets[:-1:2], offsets[1::2]
    token_attributes = np.frombuffer(
        b"".join(map(get_attribute_encoder(language), raw_tokens)), dtype=TOKEN_ATTRIBUTES_DTYPE
    )
    paragraph_starts = _find_paragraph_starts(text)
    sentence_starts = _find_sentence_starts(text, paragraph_starts, language)
    return Analysis(
        text,
        language,
        list(map(normalize_token, raw_tokens)),
        starts,
        ends,
        token_attributes,
        _renumber_groups(np.searchsorted(sentence_starts, starts, side="right")),
        _renumber_groups(np.searchsorted(paragraph_starts, starts, side="right")),
    )


def find_key_indices(keys: NDArray[np.generic], table: NDArray[np.generic]) -> NDArray[np.intp]:
    """Return the index of each of `keys` in the sorted `table`, or -1 if it is absent."""
    if not len(table):
        return np.full(len(keys), -1)
    indices = np.minimum(table.searchsorted(keys), len(table) - 1)
    return np.where(table[indices] == keys, indices, -1)


def _find_paragraph_starts(text: str) -> list[int]:
    """Return paragraph start offsets. A line break starts one unless it is a hard wrap."""
    # Most texts have no line break, and this check is much faster than the regular expression.
    if len(text.splitlines()) < 2:
        return [0]
    breaks = list(_LINE_BREAK.finditer(text.rstrip()))
    line_starts = [0, *(match.end() for match in breaks)]
    lines = [
        text[line_start : match.start()].strip()
        for line_start, match in zip(line_starts, breaks, strict=False)
    ]
    blank_flags = [len((match.group() + ".").splitlines()) > 2 for match in breaks]
    unterminated_flags = [
        len(line) > MAX_SHORT_LINE_LENGTH and not line.endswith(_CLOSING_MARKS) for line in lines
    ]
    is_hard_wrapped = sum(unterminated_flags) * 2 > sum(
        len(line) > MAX_SHORT_LINE_LENGTH for line in lines
    )
    return [0] + [
        match.end()
        for match, line, is_blank, is_unterminated in zip(
            breaks, lines, blank_flags, unterminated_flags, strict=True
        )
        if is_blank
        or not (
            text[match.end()].islower()
            or (len(line) > MAX_SHORT_LINE_LENGTH and (is_unterminated or is_hard_wrapped))
        )
    ]


def _find_sentence_starts(text: str, paragraph_starts: list[int], language: str) -> list[int]:
    if not text.isascii():
        text = _SURROGATE.sub("\ufffd", text)
    starts = []
    for start, end in pairwise([*paragraph_starts, len(text)]):
        paragraph = text[start:end].replace("\r", " ").replace("\n", " ")
        starts.append(start)
        has_letters = False
        for boundary in get_sentence_boundaries(
            language, _MULTI_SENTENCE_OPENER.sub("*", paragraph)
        ):
            # A list number such as "1." joins the next sentence, and an isolated "!" joins the
            # previous one.
            if has_letters and any(map(str.isalnum, boundary["text"])):
                starts.append(start + boundary["start_index"])
                has_letters = False
            has_letters |= any(map(str.isalpha, boundary["text"]))
    return starts


def _renumber_groups(group_indices: NDArray[np.integer]) -> NDArray[np.int32]:
    steps = np.zeros(len(group_indices), dtype=np.int32)
    steps[1:] = group_indices[1:] != group_indices[:-1]
    return steps.cumsum(dtype=np.int32)


def _compute_group_bounds(group_indices: NDArray[np.int32]) -> NDArray[np.intp]:
    if not len(group_indices):
        return np.zeros(1, dtype=np.intp)
    return np.concatenate(
        ([0], np.flatnonzero(group_indices[1:] != group_indices[:-1]) + 1, [len(group_indices)])
    )
