"""The stored directions of writing quality in an encoder's space.

`python -m trainers.encoder_quality` writes them.
"""

from functools import cache
from pathlib import Path

import numpy as np

from scoring.numerics.arrays import Float32Array

DIRECTIONS_PATH = Path(__file__).with_name("directions.npz")


@cache
def load_directions(encoder_name: str) -> Float32Array:
    """Return shape (d + 1, 3): the slopes of each contrast, then a row of intercepts."""
    with np.load(DIRECTIONS_PATH) as stored:
        return np.asarray(stored[get_directions_key(encoder_name)])


def get_directions_key(encoder_name: str) -> str:
    return encoder_name.partition("@")[0].rpartition("/")[2]
