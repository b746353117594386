"""The classifier's encoders, with their vectors cached by passage."""

import sqlite3
from collections.abc import Sequence
from functools import partial

import numpy as np

from scoring.integrity.wellbeing_classifier import TextEncoder, find_encoders
from scoring.numerics.arrays import Float32Array


def open_encoders(cache_file: str) -> dict[str, tuple[str, TextEncoder]]:
    """Return `find_encoders()`, with vectors stored in the SQLite database `cache_file`."""
    database = sqlite3.connect(cache_file, timeout=60, autocommit=True)
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("PRAGMA synchronous = OFF")
    database.execute("CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB)")
    encoders = find_encoders()
    if len(encoders) < 2:
        raise SystemExit("This needs both the sentence encoder and the essay encoder.")
    return {
        name: (digest, partial(_encode_cached, database, digest, encode_texts))
        for name, (digest, encode_texts) in encoders.items()
    }


def _encode_cached(
    database: sqlite3.Connection, digest: str, encode_texts: TextEncoder, texts: Sequence[str]
) -> Float32Array:
    vectors = []
    for text in texts:
        key = f"{digest} {text}"
        row = database.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone()
        if row is None:
            row = (encode_texts([text])[0].astype(np.float32).tobytes(),)
            database.execute("INSERT OR REPLACE INTO vectors VALUES (?, ?)", [key, row[0]])
        vectors.append(np.frombuffer(row[0], np.float32))
    return np.array(vectors)
