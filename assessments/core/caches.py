"""The registry of in-process caches that contain student text or models fitted to it."""

from typing import Protocol

from assessments.core import model_store


class ClearableCache(Protocol):
    def cache_clear(self) -> None: ...


_caches: list[ClearableCache] = []


def register_cache[Cache: ClearableCache](cached: Cache) -> Cache:
    """Register `cached` for clearing on erasure. Apply this decorator above `lru_cache`."""
    _caches.append(cached)
    return cached


def clear_caches() -> None:
    model_store.clear_cache()
    for cached in _caches:
        cached.cache_clear()
