"""Alignment of the verbatim and paraphrased passages that two texts share."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from scoring.integrity.word_sequence import PHRASE_WORDS, Indices, Mask, WordRange, WordSequence
from scoring.text.analysis import find_key_indices
from scoring.text.ngram_keys import Keys, combine_keys
from scoring.text.words import TokenFlag

MatchKind = Literal["copied", "paraphrased"]

# The maximum distance, in content words, between the two words of an unordered skip-gram.
MAX_SKIPGRAM_DISTANCE = 2
# Only this many occurrences of a repeated key are aligned, which keeps the run time linear.
MAX_KEY_OCCURRENCES = 4
# The maximum gap within a passage, and the maximum change of its offset in the other text.
MAX_GAP_WORDS = 14
MAX_OFFSET_SHIFT = 14
# A passage needs this many words in shared phrases, or this many distinct shared content words.
MIN_COPIED_WORDS = 8
MIN_COPIED_LETTERS = 30
MIN_PARAPHRASE_STEMS = 6
# The minimum fraction of a paraphrased passage's content words that both texts have.
MIN_PARAPHRASE_DENSITY = 0.5
# The minimum fraction of a copied passage's words that lie in shared phrases.
MIN_COPIED_DENSITY = 0.7


@dataclass(frozen=True, eq=False)
class AlignmentSeeds:
    """The phrase and skip-gram keys of a text that can seed an alignment, sorted by key."""

    words: WordSequence
    # A mask of the words that can count towards a match.
    is_eligible: Mask
    keys: Keys
    # The two word indices of each key. A phrase also includes the words between them.
    first: Indices
    second: Indices
    is_phrase: Mask

    @classmethod
    def from_words(cls, words: WordSequence, is_eligible: Mask) -> AlignmentSeeds:
        phrase_starts = np.arange(len(words.phrases))
        parts = [(words.phrases, phrase_starts, phrase_starts + PHRASE_WORDS - 1)]
        # Without a function word list, any two texts would appear to be paraphrases.
        if words.is_in_language:
            parts += [
                extract_skipgrams(words, distance)
                for distance in range(1, MAX_SKIPGRAM_DISTANCE + 1)
            ]
        keys, first, second = (np.concatenate(column) for column in zip(*parts, strict=True))
        indices = (is_eligible[first] & is_eligible[second]).nonzero()[0]
        indices = indices[keys[indices].argsort(kind="stable")]
        return cls(
            words,
            is_eligible,
            keys[indices],
            first[indices],
            second[indices],
            indices < len(phrase_starts),
        )

    def exclude_keys(self, excluded_keys: Keys) -> AlignmentSeeds:
        """Return the seeds whose key is not in the sorted array `excluded_keys`."""
        is_kept = find_key_indices(self.keys, excluded_keys) < 0
        keys, first, second = self.keys[is_kept], self.first[is_kept], self.second[is_kept]
        return AlignmentSeeds(
            self.words, self.is_eligible, keys, first, second, self.is_phrase[is_kept]
        )


@dataclass(frozen=True)
class AlignedPassage:
    """A word range of one text, and the corresponding range of the other."""

    word_range: WordRange
    other_range: WordRange
    kind: MatchKind


@dataclass
class _Chain:
    """Matching words that lie close together in both texts."""

    last: tuple[int, int]
    word_indices: set[int] = field(default_factory=set)
    other_indices: set[int] = field(default_factory=set)
    verbatim: set[int] = field(default_factory=set)


def extract_skipgrams(words: WordSequence, distance: int) -> tuple[Keys, Indices, Indices]:
    """Return the key and both word indices of each content word pair `distance` apart.

    Each pair is ordered by stem, not by position. The key is therefore order-independent, and
    equal keys have equal stems in the same column.
    """
    content = words.has_flags(TokenFlag.CONTENT | TokenFlag.NUMBER).nonzero()[0]
    earlier, later = content[:-distance], content[distance:]
    is_swapped = words.stems[earlier] > words.stems[later]
    first, second = np.where(is_swapped, later, earlier), np.where(is_swapped, earlier, later)
    return combine_keys(words.stems[first], words.stems[second]), first, second


def align_passages(seeds: AlignmentSeeds, other: AlignmentSeeds) -> list[AlignedPassage]:
    """Return the passages that `seeds` shares with `other`, ordered and disjoint in `seeds`."""
    starts = other.keys.searchsorted(seeds.keys)
    match_counts = np.minimum(
        other.keys.searchsorted(seeds.keys, side="right") - starts, MAX_KEY_OCCURRENCES
    )
    if np.count_nonzero(match_counts) < MIN_PARAPHRASE_STEMS // 2:
        return []
    seed_indices = np.repeat(np.arange(len(match_counts)), match_counts)
    other_indices = (
        starts[seed_indices]
        + np.arange(len(seed_indices))
        - (match_counts.cumsum() - match_counts)[seed_indices]
    )
    first, second = seeds.first[seed_indices], seeds.second[seed_indices]
    seed_matches = np.column_stack(
        (
            np.minimum(first, second),
            first,
            second,
            other.first[other_indices],
            other.second[other_indices],
        )
    )
    chains = _build_chains(
        sorted(zip(seed_matches.tolist(), seeds.is_phrase[seed_indices].tolist(), strict=True))
    )
    is_aligned = np.zeros(len(seeds.words), dtype=bool)
    passages = []
    for chain in sorted(chains, key=lambda chain: -len(chain.word_indices)):
        if len(chain.word_indices) < MIN_PARAPHRASE_STEMS:
            break
        if passage := _classify_chain(chain, seeds.words, is_aligned):
            is_aligned[slice(*passage.word_range)] = True
            passages.append(passage)
    return sorted(passages, key=lambda passage: passage.word_range)


def _build_chains(seed_matches: list[tuple[list[int], bool]]) -> list[_Chain]:
    chains: list[_Chain] = []
    open_chains: list[_Chain] = []
    for (start, first, second, other_first, other_second), is_phrase in seed_matches:
        other_start = min(other_first, other_second)
        open_chains = [chain for chain in open_chains if start - chain.last[0] <= MAX_GAP_WORDS]
        chain, min_shift = None, MAX_OFFSET_SHIFT + 1
        for candidate in open_chains:
            if (
                shift := abs(other_start - start - candidate.last[1] + candidate.last[0])
            ) < min_shift:
                chain, min_shift = candidate, shift
        if chain is None:
            chain = _Chain((start, other_start))
            chains.append(chain)
            open_chains.append(chain)
        chain.last = max(chain.last, (max(first, second), max(other_first, other_second)))
        chain.other_indices.update((other_first, other_second))
        chain.word_indices.update(range(first, second + 1) if is_phrase else (first, second))
        if is_phrase:
            chain.verbatim.update(range(first, second + 1))
    return chains


def _classify_chain(chain: _Chain, words: WordSequence, is_aligned: Mask) -> AlignedPassage | None:
    """Return the part of `chain` outside `is_aligned` as a passage, or None if it is too weak."""
    indices = np.array(sorted(chain.word_indices))
    indices = indices[~is_aligned[indices]]
    if len(indices):
        indices = indices[
            ~np.logical_or.accumulate(is_aligned[indices[0] : indices[-1] + 1])[
                indices - indices[0]
            ]
        ]
    if len(indices) < MIN_PARAPHRASE_STEMS:
        return None
    first, stop = int(indices[0]), int(indices[-1]) + 1
    verbatim = [index for index in chain.verbatim if first <= index < stop]
    letters = words.letters[verbatim].sum()
    is_content = (words.flags[first:stop] & (TokenFlag.CONTENT | TokenFlag.NUMBER)).astype(bool)
    stems = words.stems[indices[is_content[indices - first]]].tolist()
    is_copied = len(verbatim) >= MIN_COPIED_WORDS and letters >= MIN_COPIED_LETTERS
    is_paraphrased = (
        words.is_in_language
        and len(set(stems)) >= MIN_PARAPHRASE_STEMS
        and len(stems) >= MIN_PARAPHRASE_DENSITY * is_content.sum()
    )
    if not (is_copied or is_paraphrased):
        return None
    kind: MatchKind = (
        "copied" if len(verbatim) >= MIN_COPIED_DENSITY * (stop - first) else "paraphrased"
    )
    return AlignedPassage(
        (first, stop), (min(chain.other_indices), max(chain.other_indices) + 1), kind
    )
