"""Masking of names in a text, for anonymous rating."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from scoring.text.boilerplate import find_boilerplate
from scoring.text.languages import load_word_lists

NAME_LABEL, HEADER_LABEL = "[name]", "[name header]"
MAX_NAME_WORDS = 5

_WORD = re.compile(r"(?:[^\W\d_]|[\u0300-\u036f])+")
_LETTERS = re.compile(r"[^\W\d_]+")
_ACCENTS = re.compile(r"[\u0300-\u036f]")
_EMAIL_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+")
_NAME_SEPARATOR = re.compile(r"[\s,.'’_-]{1,3}")
# A whole line, after any list or heading marks: "Name: ...", "by ..." or a bare signature.
_SIGNATURE_LINE = re.compile(
    r"^[-–—~#*_ \t]{0,20}(?:(?P<label>(?:(?:student|full|first|last) )?name|nom|nombre|nome)"
    r"[*_ ]{0,3}:[*_ ]*|(?:(?:written )?by|from)\b:? *)?(?P<name>\w[^\r\n]{0,60}?)[ *_.]*\r?$",
    re.IGNORECASE | re.MULTILINE,
)

Span = tuple[int, int]


class Mask(NamedTuple):
    """A replacement of the characters from `start` to `end` by `label`."""

    start: int
    end: int
    label: str


def mask_names(text: str, **options: Any) -> str:
    """Return `text` with its names masked. `options` are passed to `find_masks`."""
    return apply_masks(text, find_masks(text, **options))


def apply_masks(text: str, masks: Iterable[Mask]) -> str:
    pieces, position = [], 0
    for mask in masks:
        pieces += [text[position : mask.start], mask.label]
        position = mask.end
    return "".join(pieces) + text[position:]


def map_offset(offset: int, masks: Iterable[Mask]) -> int:
    """Return where `offset` lies in the masked text. One inside a mask moves to its label's end."""
    return offset + sum(
        len(mask.label) - (min(offset, mask.end) - mask.start)
        for mask in masks
        if mask.start < offset
    )


def find_masks(
    text: str,
    *,
    writer: Iterable[str] = (),
    others: Iterable[str] = (),
    identifiers: Collection[str] = (),
    task: str = "",
    language: str = "en",
) -> list[Mask]:
    """Return disjoint, ordered masks for name headers, email addresses, `identifiers` and names.

    A full name is masked in any letter case. A single word of a name is masked only if it is
    capitalised: "Rose", but not "rose". A word from the names in `others` is not masked if `task`
    contains it, because the essay may be about that person or location.
    """
    # A roster has thousands of names, and a text shares a word with few of them.
    text_words, roster = set(_split_words(text)), _fold_text("\n".join(others)).split("\n")
    other_names = [
        tuple(name) for name in map(_LETTERS.findall, roster) if not text_words.isdisjoint(name)
    ]
    writer_names = [_split_words(name) for name in writer]
    function_words = frozenset().union(*load_word_lists(language).classes.values())
    name_words = (
        {word for name in other_names for word in name} - set(_split_words(task)) - function_words
    )
    name_words |= {word for name in writer_names for word in name}
    full_names = {form for name in writer_names + other_names for form in _list_name_variants(name)}
    spans = [
        *_find_name_spans(text, name_words, full_names, function_words),
        *(email_match.span() for email_match in _EMAIL_ADDRESS.finditer(text)),
    ]
    for identifier in identifiers:
        # An alphabetic or short identifier could match ordinary words or numbers in the essay.
        if len(identifier) > 4 and not identifier.isalpha():
            pattern = rf"(?<!\w){re.escape(identifier)}(?!\w)"
            spans += [match.span() for match in re.finditer(pattern, text, re.IGNORECASE)]
    labelled_spans = [(start, end, NAME_LABEL) for start, end in spans]
    # Outside a header, a lower-case name or an alphabetic identifier may be an ordinary word.
    signatures = {word for name in writer_names for word in name if len(word) > 1}
    signatures |= {_fold_text(identifier) for identifier in identifiers if identifier.isalpha()}
    labelled_spans += [(*span, NAME_LABEL) for span in _find_signature_spans(text, signatures)]
    for part in find_boilerplate(text):
        if part.kind == "header":
            labelled_spans.append(
                (part.start, part.start + len(text[part.start : part.end].rstrip()), HEADER_LABEL)
            )
    masks: list[Mask] = []
    for start, end, label in sorted(
        labelled_spans, key=lambda span: (span[0], span[2] != HEADER_LABEL)
    ):
        if masks and start < masks[-1].end:
            masks[-1] = masks[-1]._replace(end=max(masks[-1].end, end))
        else:
            masks.append(Mask(start, end, label))
    return masks


def _find_signature_spans(text: str, signatures: set[str]) -> Iterator[Span]:
    """Yield the name on each line that is labelled as one, or has only words of `signatures`."""
    for line in _SIGNATURE_LINE.finditer(text):
        words = _split_words(line["name"])
        is_labelled_name = line["label"] and len(words) <= MAX_NAME_WORDS
        if words and (is_labelled_name or signatures.issuperset(words)):
            yield line.span("name")


def _fold_text(text: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())


def _split_words(text: str) -> tuple[str, ...]:
    return tuple(_LETTERS.findall(_fold_text(text)))


def _list_name_variants(name: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Return `name` in full, without middle names, and with the last name first."""
    if len(name) < 2:
        return []
    return [name, (name[0], name[-1]), (name[-1], name[0])]


def _find_name_spans(
    text: str,
    name_words: set[str],
    full_names: set[tuple[str, ...]],
    function_words: frozenset[str],
) -> Iterator[Span]:
    matches = list(_WORD.finditer(text))
    words = [_fold_text(word[0]) for word in matches]
    for index, word in enumerate(matches):
        # "Will" is a name in "said Will", but masking it in "Will we?" would reveal the name.
        is_sentence_start = index == 0 or bool(
            set(text[matches[index - 1].end() : word.start()]) & set(".!?")
        )
        is_function_word = is_sentence_start and words[index] in function_words
        if (
            words[index] in name_words
            and len(word[0]) > 1
            and not word[0].islower()
            and not is_function_word
        ):
            yield word.span()
        for last in range(index + 1, min(index + MAX_NAME_WORDS, len(matches))):
            if not _NAME_SEPARATOR.fullmatch(text, matches[last - 1].end(), matches[last].start()):
                break
            if tuple(words[index : last + 1]) in full_names:
                yield word.start(), matches[last].end()
