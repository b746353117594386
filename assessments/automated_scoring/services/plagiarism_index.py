"""The inverted index of essay keys. It is stored in the database, so all workers share it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain

from django.db import connection, transaction

from assessments.automated_scoring.models.matches import IndexKey
from scoring.integrity.index import MAX_POSTINGS

TABLE_NAME = IndexKey._meta.db_table
CHUNK_SIZE = 5000


def index_and_query(
    prompt_id: int, prompt_ids: Collection[int], keys: Mapping[int, Sequence[int]]
) -> dict[int, list[int]]:
    """Index each essay id under its `keys`, and return each key's essay ids in `prompt_ids`.

    The postings are committed before the final query. If two workers index a matching pair
    concurrently, the one that queries last therefore finds the other's essay.
    """
    query_keys = sorted(set(chain.from_iterable(keys.values())))
    postings = _fetch_postings([prompt_id], query_keys)
    # No worker appends to a full posting list, so those keys need no second query.
    unsaturated_keys = [key for key in query_keys if len(postings[key]) < MAX_POSTINGS]
    rows = []
    for essay_id, essay_keys in keys.items():
        for key in essay_keys:
            if len(postings[key]) < MAX_POSTINGS and essay_id not in postings[key]:
                postings[key].append(essay_id)
                rows.append((key, essay_id))
    # Raw SQL, because the ORM's overhead for these integers exceeds the database's time.
    with transaction.atomic(), connection.cursor() as cursor:
        for chunk in _iterate_chunks(sorted(rows)):
            values = ",".join(f"({prompt_id:d},{key:d},{essay_id:d})" for key, essay_id in chunk)
            cursor.execute(
                f'INSERT INTO {TABLE_NAME} (prompt_id, "key", submission_id) VALUES {values} '
                "ON CONFLICT DO NOTHING"
            )
    postings |= _fetch_postings([prompt_id], unsaturated_keys)
    if other_prompt_ids := set(prompt_ids) - {prompt_id}:
        for key, essay_ids in _fetch_postings(other_prompt_ids, query_keys).items():
            postings[key] += essay_ids
    return postings


def _fetch_postings(prompt_ids: Collection[int], keys: Sequence[int]) -> dict[int, list[int]]:
    """Return the essay ids of each of `keys` in `prompt_ids`.

    It uses one subquery per key. With `IN`, PostgreSQL scans a recently grown table sequentially.
    """
    concat = "group_concat" if connection.vendor == "sqlite" else "string_agg"
    prompt_id_list, postings = ",".join(f"{prompt_id:d}" for prompt_id in prompt_ids), {}
    with connection.cursor() as cursor:
        for chunk in _iterate_chunks(keys):
            cursor.execute(
                f"SELECT column1, (SELECT {concat}(CAST(submission_id AS text), ' ') FROM "
                f"{TABLE_NAME} "
                f'WHERE prompt_id IN ({prompt_id_list}) AND "key" = column1) '
                f"FROM (VALUES {','.join(f'({key:d})' for key in chunk)}) AS query_keys"
            )
            for key, joined_ids in cursor.fetchall():
                postings[key] = list(map(int, joined_ids.split())) if joined_ids else []
    return postings


def _iterate_chunks[Item](items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    return (items[start : start + CHUNK_SIZE] for start in range(0, len(items), CHUNK_SIZE))
