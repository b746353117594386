"""The essay encoder's vector cache in the database, where each entry belongs to a submission."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import batched

from django.db import transaction
from django.db.models import QuerySet

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.vectors import EssayVectors
from assessments.core import caches
from scoring.embeddings.transformer import essay_encoder
from scoring.embeddings.transformer.vector_cache import (
    compute_text_hash,
    process_cache,
    use_vector_cache,
)

QUERY_BATCH_SIZE = 500
# The part of a job's progress bar that encoding fills.
ENCODING_PROGRESS_FRACTION = 0.3

caches.register_cache(process_cache)
caches.register_cache(essay_encoder.encode_cached_passage)


class DatabaseVectorCache:
    """Reads any submission's vectors, and stores those of the texts of `candidates`.

    Any other text, such as a model answer, is cached in this process alone.
    """

    def __init__(self, candidates: QuerySet[Submission]) -> None:
        self.candidates = candidates
        # (prompt id, submission id) of the candidates, by text hash. It is read at the first write.
        self._owners: dict[str, list[tuple[int, int]]] | None = None

    def get_many(self, encoder_name: str, text_hashes: Collection[str]) -> dict[str, bytes]:
        rows = EssayVectors.objects.filter(encoder_name=encoder_name)
        stored = {
            text_hash: bytes(packed)
            for batch in batched(text_hashes, QUERY_BATCH_SIZE, strict=False)
            for text_hash, packed in rows.filter(text_hash__in=batch).values_list(
                "text_hash", "packed"
            )
        }
        in_memory = process_cache.get_many(encoder_name, set(text_hashes) - stored.keys())
        # A text may have been submitted since this process encoded it.
        self.set_many(encoder_name, in_memory)
        return stored | in_memory

    def set_many(self, encoder_name: str, entries: Mapping[str, bytes]) -> None:
        if not entries:
            return
        if self._owners is None:
            self._owners = defaultdict(list)
            for prompt_id, pk, text_hash in _iterate_text_hashes(self.candidates):
                self._owners[text_hash].append((prompt_id, pk))
        pks_by_prompt = defaultdict(list)
        for text_hash, packed in entries.items():
            if text_hash not in self._owners:
                process_cache.set_many(encoder_name, {text_hash: packed})
            for prompt_id, pk in self._owners.get(text_hash, ()):
                pks_by_prompt[prompt_id].append(pk)
        for prompt_id, pks in pks_by_prompt.items():
            with suppress(Prompt.DoesNotExist):
                _store_vectors(prompt_id, pks, encoder_name, entries)


@contextmanager
def use_stored_vectors(submission_ids: Collection[int]) -> Iterator[None]:
    """Read stored vectors in this context, and store the new ones of `submission_ids`."""
    candidates = Submission.with_hidden.filter(pk__in=submission_ids)
    with use_vector_cache(DatabaseVectorCache(candidates)):
        yield


@contextmanager
def use_rubric_vectors(lease: jobs.Lease) -> Iterator[None]:
    """Like `use_stored_vectors`, for every essay that can train the prompt of `lease`."""

    def report_progress(fraction: float, step: str) -> None:
        lease.report_progress(ENCODING_PROGRESS_FRACTION * fraction, step)

    candidates = Submission.with_hidden.filter(prompt__rubric__prompts=lease.job.prompt_id or 0)
    with (
        use_vector_cache(DatabaseVectorCache(candidates)),
        essay_encoder.report_encoding_progress(report_progress),
    ):
        yield


def _iterate_text_hashes(submissions: QuerySet[Submission]) -> Iterator[tuple[int, int, str]]:
    """Yield (prompt id, submission id, text hash) for each of `submissions`."""
    rows = submissions.order_by().values_list("prompt", "pk", "text", "prompt__language")
    for prompt_id, pk, text, language in rows.iterator(QUERY_BATCH_SIZE):
        yield prompt_id, pk, compute_text_hash(text, language)


@transaction.atomic
def _store_vectors(
    prompt_id: int, submission_ids: list[int], encoder_name: str, entries: Mapping[str, bytes]
) -> None:
    # An erasure holds this lock, and may have deleted or redacted a text since it was encoded.
    Prompt.lock_row(prompt_id)
    submissions = Submission.with_hidden.filter(pk__in=submission_ids)
    EssayVectors.objects.bulk_create(
        [
            EssayVectors(
                submission_id=pk,
                encoder_name=encoder_name,
                text_hash=text_hash,
                packed=entries[text_hash],
            )
            for _, pk, text_hash in _iterate_text_hashes(submissions)
            if text_hash in entries
        ],
        update_conflicts=True,
        unique_fields=("submission",),
        update_fields=("encoder_name", "text_hash", "packed"),
    )
