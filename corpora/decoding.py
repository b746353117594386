"""Character encoding detection and decoding."""

import chardet

from corpora.errors import FileError


def decode_text(name: str, data: bytes) -> str:
    """Decode `data` in its detected encoding. Raise `FileError` if it is binary."""
    # Scan the whole file, because the first non-ASCII character may be in the last row.
    encoding = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=max(len(data), 1),
        prefer_superset=True,
    )["encoding"]
    if encoding is None:
        raise FileError(name, "unsupported", "this is not a text file.")
    # PostgreSQL cannot store NUL. Replacing it with a space preserves all offsets.
    return data.decode(encoding, "replace").replace("\0", " ")
