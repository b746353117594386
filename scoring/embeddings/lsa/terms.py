"""Term extraction, and the local and global term weights."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from scoring.settings import Settings
from scoring.text.analysis import Analysis
from scoring.text.ngram_keys import Keys, combine_keys
from scoring.text.words import TAG, TokenFlag

# The key and the first token index of each term occurrence.
TermOccurrences = tuple[Keys, NDArray[np.intp]]

CATEGORIES = np.array(
    [
        *(
            TokenFlag.SEQUENCE,
            TokenFlag.CONTRAST,
            TokenFlag.CAUSE,
            TokenFlag.EVIDENCE,
            TokenFlag.CONCLUSION,
        ),
        *(TokenFlag.MODAL, TokenFlag.NUMBER, TokenFlag.FIRST_PERSON, TokenFlag.SECOND_PERSON),
    ],
    dtype=np.uint32,
)


def extract_terms(analysis: Analysis, settings: Settings) -> TermOccurrences:
    """Return the key and token index of each occurrence of the terms that `settings` selects."""
    is_term = analysis.is_word
    if settings.drop_stop_words:
        is_term = is_term & ~analysis.has_flags(TokenFlag.FUNCTION | TokenFlag.HANDLE)
    tokens = np.flatnonzero(is_term)
    words = get_term_keys(analysis, settings)[tokens], tokens
    if settings.terms == "words":
        return words
    extra_keys, extra_tokens = _TERM_EXTRACTORS[settings.terms](analysis, words)
    return np.concatenate((words[0], extra_keys)), np.concatenate((tokens, extra_tokens))


def get_term_keys(analysis: Analysis, settings: Settings) -> Keys:
    """Return each token's stem key if `settings.stemming` is set, and otherwise its form key."""
    return analysis.token_attributes["stem" if settings.stemming else "form"]


def compute_local_weights(counts: NDArray[np.integer], scheme: str) -> NDArray[np.float32]:
    """Return 1, count or log2(1 + count) for each of `counts`, according to `scheme`."""
    if scheme == "binary":
        return np.ones(len(counts), dtype=np.float32)
    return (np.log2(counts + 1.0) if scheme == "log" else counts).astype(np.float32)


def compute_global_weights(
    terms: NDArray[np.integer], counts: NDArray[np.integer], document_count: int, scheme: str
) -> NDArray[np.float32]:
    """Return weights of shape (term_count,), from the columns and counts of the nonzero cells.

    IDF is log2(N / document frequency). The entropy weight is 1 + sum(p log p) / log N, where p
    is a document's fraction of the term's occurrences. N is `document_count` + 1, so that the
    weights of a single document are nonzero.
    """
    document_frequency = np.bincount(terms)
    if scheme == "none":
        return np.ones(len(document_frequency), dtype=np.float32)
    if scheme == "idf":
        return np.log2((document_count + 1) / document_frequency).astype(np.float32)
    probabilities = counts / np.bincount(terms, counts)[terms]
    entropy = -np.bincount(terms, probabilities * np.log(probabilities))
    return np.asarray(1 - entropy / np.log(document_count + 1), dtype=np.float32)


def _extract_bigrams(analysis: Analysis, occurrences: TermOccurrences) -> TermOccurrences:
    """Return the bigrams of adjacent `occurrences` within one sentence."""
    keys, tokens = occurrences
    bigram_starts = np.flatnonzero(np.diff(analysis.sentence_indices[tokens]) == 0)
    return combine_keys(keys[bigram_starts], keys[bigram_starts + 1]), tokens[bigram_starts]


def _extract_tag_bigrams(analysis: Analysis, _: TermOccurrences) -> TermOccurrences:
    tags = analysis.token_attributes["tag"].astype(np.uint64)
    return _extract_bigrams(analysis, (tags, np.arange(len(tags))))


def _extract_categories(analysis: Analysis, _: TermOccurrences) -> TermOccurrences:
    tokens, category = np.nonzero(analysis.token_attributes["flags"][:, None] & CATEGORIES)
    return category.astype(np.uint64), tokens


def _extract_surface_terms(analysis: Analysis, _: TermOccurrences) -> TermOccurrences:
    """Return the tag of each punctuation token, and (length, is misspelt) of each word, as keys."""
    shape = (
        len(TAG)
        + 2 * analysis.token_attributes["letters"].astype(np.uint64)
        + analysis.get_misspelling_mask()
    )
    keys = np.where(analysis.is_word, shape, analysis.token_attributes["tag"]).astype(np.uint64)
    return keys, np.arange(len(keys))


_TERM_EXTRACTORS: dict[str, Callable[[Analysis, TermOccurrences], TermOccurrences]] = {
    "phrases": _extract_bigrams,
    "parts-of-speech": _extract_tag_bigrams,
    "categories": _extract_categories,
    "surface": _extract_surface_terms,
}
