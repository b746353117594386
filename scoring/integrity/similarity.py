"""All the matches within a set of essays, and between them and a task's corpora."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from scoring.integrity.index import MemoryIndex
from scoring.integrity.plagiarism import CLASS_SAMPLE_SIZE, TextMatch, fit_matcher
from scoring.task import Task
from scoring.text.analysis import Analysis
from scoring.text.words import hash_word

SEED_CACHE_SIZE = 5_000


@dataclass(frozen=True)
class IndexedMatch:
    essay: int
    # The index of another essay, or of a document as in `PlagiarismMatcher.find_corpus_matches`.
    other: int
    in_corpus: bool
    match: TextMatch


def find_matches(
    task: Task, essays: Sequence[Analysis], progress: Callable[[int], object] | None = None
) -> list[IndexedMatch]:
    """Return each essay's matches, largest first. A pair appears once in each direction."""
    # Ordering by text hash gives an unbiased sample that is independent of the input order.
    order = sorted(range(len(essays)), key=lambda essay_index: hash_word(essays[essay_index].text))
    matcher = fit_matcher(task, [essays[essay_index] for essay_index in order[:CLASS_SAMPLE_SIZE]])
    get_seeds = lru_cache(SEED_CACHE_SIZE)(matcher.prepare_essay)
    index = MemoryIndex()
    matches = []
    for completed_count, essay_index in enumerate(order, 1):
        essay = essays[essay_index]
        keys = matcher.compute_fingerprints(essay)
        for other in index.find_candidates(keys):
            if match := matcher.match_seeds(get_seeds(essay), get_seeds(essays[other])):
                matches.append(IndexedMatch(essay_index, other, False, match))
                matches.append(IndexedMatch(other, essay_index, False, match.swap_texts()))
        index.add_essay(essay_index, keys)
        matches += [
            IndexedMatch(essay_index, document_index, True, match)
            for document_index, match in matcher.find_corpus_matches(essay)
        ]
        if progress:
            progress(completed_count)
    return sorted(matches, key=lambda entry: (entry.essay, -entry.match.share, entry.other))
