"""Canonicalization of labels that differ only in case, character width or a final period."""

import unicodedata
from collections.abc import Iterable

from corpora.tables.reader import normalize_cell


def fold_label(label: str, ignore_final_period: bool = True) -> str:
    """Return the key under which the spellings of `label` compare equal."""
    key = unicodedata.normalize("NFKC", label).casefold()
    return (key.removesuffix(".") or label) if ignore_final_period else key


class LabelSpellings:
    """The canonical spelling of each label: the first in `preferred`, or else the first seen."""

    def __init__(self, preferred: Iterable[str] = (), ignore_final_period: bool = True) -> None:
        self._ignore_final_period = ignore_final_period
        self._spellings: dict[str, str] = {}
        for label in preferred:
            self._register(label)

    def __len__(self) -> int:
        return len(self._spellings)

    def canonicalize(self, cell: str) -> str:
        """Return the canonical spelling of the label in `cell`, or "" if `cell` is blank."""
        label = normalize_cell(cell)
        return label and self._register(label)

    def _register(self, label: str) -> str:
        return self._spellings.setdefault(fold_label(label, self._ignore_final_period), label)


def canonicalize_subgroups(cells: Iterable[str]) -> list[str]:
    """Return each subgroup under its first spelling. A final period is significant."""
    return list(map(LabelSpellings(ignore_final_period=False).canonicalize, cells))
