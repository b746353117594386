"""The callback through which a long computation reports its progress."""

from collections.abc import Callable

# Called with the completed fraction, from 0 to 1, and a description of the current step.
ProgressCallback = Callable[[float, str], None]
