"""Caches of serialised `TextVectors`, keyed by encoder name and text hash."""

import os
import sqlite3
from collections import OrderedDict
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from contextvars import ContextVar
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import Protocol

# About 20 kB each, for an essay of 430 words.
MEMORY_CACHE_SIZE = 10_000
LOCK_TIMEOUT_SECONDS = 60


class VectorCache(Protocol):
    """Only the thread that calls `EssayEncoder.encode_texts` calls these methods."""

    def get_many(self, encoder_name: str, text_hashes: Collection[str]) -> dict[str, bytes]:
        """Return the entries that exist, by text hash."""

    def set_many(self, encoder_name: str, entries: Mapping[str, bytes]) -> None: ...


class MemoryVectorCache:
    """Keeps the `max_size` most recently used entries, or all of them if it is None."""

    def __init__(self, max_size: int | None = None) -> None:
        self.max_size = max_size
        self.entries: OrderedDict[tuple[str, str], bytes] = OrderedDict()
        self.lock = Lock()

    def get_many(self, encoder_name: str, text_hashes: Collection[str]) -> dict[str, bytes]:
        hits = {}
        with self.lock:
            for text_hash in text_hashes:
                if (key := (encoder_name, text_hash)) in self.entries:
                    self.entries.move_to_end(key)
                    hits[text_hash] = self.entries[key]
        return hits

    def set_many(self, encoder_name: str, entries: Mapping[str, bytes]) -> None:
        with self.lock:
            self.entries.update(((encoder_name, key), value) for key, value in entries.items())
            while self.max_size is not None and len(self.entries) > self.max_size:
                self.entries.popitem(last=False)

    def cache_clear(self) -> None:
        with self.lock:
            self.entries.clear()


class DiskVectorCache:
    """An SQLite file in `directory`, which processes can share. Erasure does not reach it."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def get_many(self, encoder_name: str, text_hashes: Collection[str]) -> dict[str, bytes]:
        query = "SELECT text_hash, packed FROM vectors WHERE encoder_name = ? AND text_hash = ?"
        with closing(self._open_connection()) as connection:
            return dict(
                row for key in text_hashes for row in connection.execute(query, (encoder_name, key))
            )

    def set_many(self, encoder_name: str, entries: Mapping[str, bytes]) -> None:
        with closing(self._open_connection()) as connection, connection:
            connection.executemany(
                "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)",
                [(encoder_name, *entry) for entry in entries.items()],
            )

    def _open_connection(self) -> sqlite3.Connection:
        self.directory.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(
            self.directory / "vectors.sqlite3", timeout=LOCK_TIMEOUT_SECONDS
        )
        connection.execute(
            "CREATE TABLE IF NOT EXISTS vectors (encoder_name TEXT, text_hash TEXT, packed BLOB, "
            "PRIMARY KEY (encoder_name, text_hash))"
        )
        return connection


process_cache = MemoryVectorCache(MEMORY_CACHE_SIZE)
_context_cache: ContextVar[VectorCache | None] = ContextVar("vector_cache", default=None)


def compute_text_hash(text: str, language: str) -> str:
    """Return the cache key of `text`. It covers `language`, which decides the sentence bounds."""
    return sha256(f"{language}\0{text}".encode("utf-8", "surrogatepass")).hexdigest()


def get_vector_cache() -> VectorCache:
    """Return the cache of `use_vector_cache`, else of `VECTOR_CACHE_DIR`, else of this process."""
    if (cache := _context_cache.get()) is not None:
        return cache
    directory = os.environ.get("VECTOR_CACHE_DIR")
    return DiskVectorCache(Path(directory).expanduser()) if directory else process_cache


@contextmanager
def use_vector_cache(cache: VectorCache) -> Iterator[None]:
    """Make `cache` the one that the essay encoder reads and writes in this context."""
    with _context_cache.set(cache):
        yield
