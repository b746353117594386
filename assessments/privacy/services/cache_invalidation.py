"""Invalidation of this process's caches after an erasure in any process."""

from functools import cache

from assessments.core import caches
from assessments.privacy.models import Erasure


def clear_caches_if_erased() -> None:
    """Clear the caches if there is a new erasure. Each process calls it every few seconds."""
    _clear_caches_once(Erasure.objects.count())


@cache
def _clear_caches_once(erasure_count: int) -> None:
    caches.clear_caches()
