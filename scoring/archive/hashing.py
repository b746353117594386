"""Cache keys for objects that are built from plain values and dataclasses."""

import dataclasses
import json
from collections.abc import Mapping
from hashlib import sha256

import numpy as np


def hash_values(*inputs: object) -> str:
    """Return a SHA-256 of the values in `inputs`.

    A dataclass counts as its field values in order, so neither renaming a class or a field nor a
    new archive format changes the result. Callers whose output depends on code or on a pretrained
    model must include its version in `inputs`.
    """
    return sha256(json.dumps(inputs, sort_keys=True, default=_encode_value).encode()).hexdigest()


def _encode_value(value: object) -> object:
    if isinstance(value, np.ndarray):
        return {"array": [value.dtype.str, value.shape, sha256(value.tobytes()).hexdigest()]}
    if dataclasses.is_dataclass(value):
        return {"fields": [getattr(value, field.name) for field in dataclasses.fields(value)]}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"Cannot fingerprint a value of type {type(value).__name__}.")
