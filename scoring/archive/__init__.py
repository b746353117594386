"""The stored form of spaces and models: one zip of arrays and a JSON manifest, never a pickle.

A stored object is a frozen dataclass of arrays, numbers, strings, tuples, string-keyed mappings
and other such dataclasses. It is rebuilt from its type annotations, so an archive can only
produce the classes that the code asks for. Class and field names are stored data: to change one,
add a row to `scoring.archive.formats.UPGRADES`.
"""

from scoring.archive.hashing import hash_values
from scoring.archive.serialization import MANIFEST, pack_object, unpack_object

__all__ = ["MANIFEST", "hash_values", "pack_object", "unpack_object"]
