"""The weighted term-document matrix of a collection of texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.lsa.terms import (
    compute_global_weights,
    compute_local_weights,
    extract_terms,
)
from scoring.settings import Settings
from scoring.text.analysis import Analysis
from scoring.text.ngram_keys import Keys

MAX_TERMS = 50_000
# From this many documents, a term in only one essay is dropped. Most such terms are misspellings.
MIN_DOCUMENTS_FOR_PRUNING = 200
# A corpus text is split into paragraphs, and a long paragraph into passages of this many sentences.
PASSAGE_SENTENCES = 12


@dataclass(frozen=True)
class TermMatrix:
    # Sorted keys, and the global weight of each.
    terms: Keys
    weights: NDArray[np.float32]
    # A SciPy sparse array of shape (document_count, term_count) with L2-normalised rows.
    cells: Any
    # The sorted signatures of the essays among the documents.
    essay_signatures: Keys


class _TextTerms(NamedTuple):
    signature: int
    term_keys: Keys
    # For each term occurrence, the index of its document within the text.
    document_indices: NDArray[np.integer]


def build_term_matrix(
    essays: Sequence[Analysis], corpus: Sequence[Analysis], settings: Settings
) -> TermMatrix:
    """Return the matrix of local weight * global weight, with each row L2-normalised."""
    # Scoring with a stored space needs no SciPy, which is slow to import.
    from scipy.sparse import csr_array

    corpus_texts = _extract_text_terms(corpus, settings, is_corpus=True)
    essay_texts = _extract_text_terms(essays, settings, is_corpus=False)
    essay_signatures = np.array([text.signature for text in essay_texts], dtype=np.uint64)
    texts = corpus_texts + essay_texts
    if not texts:
        return TermMatrix(
            essay_signatures, np.zeros(0, np.float32), csr_array((0, 0)), essay_signatures
        )

    document_offsets = np.cumsum([0] + [text.document_indices.max() + 1 for text in texts])
    keys, term_indices = np.unique(
        np.concatenate([text.term_keys for text in texts]), return_inverse=True
    )
    document_indices = np.concatenate(
        [
            text.document_indices + offset
            for text, offset in zip(texts, document_offsets, strict=False)
        ]
    )
    document_indices, term_indices, counts = count_cells(document_indices, term_indices, len(keys))
    document_count = int(np.count_nonzero(np.diff(document_indices))) + 1
    weights = compute_global_weights(term_indices, counts, document_count, settings.global_weight)

    # A corpus document counts twice, so that corpus terms always pass the frequency threshold.
    weighted_frequency = np.bincount(
        term_indices, 1 + (document_indices < document_offsets[len(corpus_texts)])
    )
    is_kept = weighted_frequency >= (
        2 if document_count >= MIN_DOCUMENTS_FOR_PRUNING and weighted_frequency.max() > 1 else 1
    )
    is_kept[np.argsort(-weighted_frequency, kind="stable")[MAX_TERMS:]] = False
    is_kept_cell = is_kept[term_indices]
    document_indices, term_indices, counts = (
        document_indices[is_kept_cell],
        term_indices[is_kept_cell],
        counts[is_kept_cell],
    )

    values = compute_local_weights(counts, settings.local_weight) * weights[term_indices]
    values /= np.sqrt(np.bincount(document_indices, values**2))[document_indices]
    cells = csr_array((values, (document_indices, (is_kept.cumsum() - 1)[term_indices])))
    return TermMatrix(keys[is_kept], weights[is_kept], cells, essay_signatures)


def compute_bag_signature(keys: Keys) -> int:
    """Return an order-independent hash of the multiset `keys`: their sum modulo 2^64."""
    return int(keys.sum())


def count_cells(
    document_indices: NDArray[np.integer], term_indices: NDArray[np.integer], term_count: int
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """Return the rows, columns and counts of the distinct (document, term) pairs, sorted."""
    cells, counts = np.unique(
        document_indices.astype(np.intp) * term_count + term_indices, return_counts=True
    )
    rows, columns = np.divmod(cells, max(term_count, 1))
    return rows, columns, counts


def group_sentences(analysis: Analysis, max_sentences: int) -> NDArray[np.int32]:
    """Return each token's passage index. A passage is up to `max_sentences` of one paragraph."""
    sentence = analysis.sentence_indices
    index_in_paragraph = sentence - sentence[analysis.paragraph_bounds[analysis.paragraph_indices]]
    starts_passage = (np.diff(sentence, prepend=-1) > 0) & (index_in_paragraph % max_sentences == 0)
    return starts_passage.cumsum(dtype=np.int32) - 1


def _extract_text_terms(
    analyses: Sequence[Analysis], settings: Settings, is_corpus: bool
) -> list[_TextTerms]:
    texts = []
    for analysis in analyses:
        keys, tokens = extract_terms(analysis, settings)
        if len(keys):
            document_indices = _assign_documents(analysis, settings.documents, is_corpus)
            texts.append(_TextTerms(compute_bag_signature(keys), keys, document_indices[tokens]))
    return sorted(texts, key=lambda text: text.signature)


def _assign_documents(analysis: Analysis, documents: str, is_corpus: bool) -> NDArray[np.integer]:
    if documents == "sentences":
        return analysis.sentence_indices
    if is_corpus:
        return group_sentences(analysis, PASSAGE_SENTENCES)
    return (
        analysis.paragraph_indices
        if documents == "paragraphs"
        else np.zeros_like(analysis.paragraph_indices)
    )
