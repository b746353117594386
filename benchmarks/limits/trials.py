"""Resource limits, the result of one trial, and text generators."""

import random
import string
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Literal

MEGABYTE = 2**20
# RLIMIT_DATA counts private, writable address space, which exceeds resident memory.
MAX_MEMORY_BYTES = 3072 * MEGABYTE
TIMEOUT_SECONDS, REJECTION_TIMEOUT_SECONDS = 600, 30

Outcome = Literal["accepted", "refused", "broke"]


@dataclass(frozen=True)
class Trial:
    name: str
    exceeds_limit: bool
    outcome: Outcome
    seconds: float
    megabytes: float
    message: str

    @property
    def passed(self) -> bool:
        expected = "refused" if self.exceeds_limit else "accepted"
        return self.outcome == expected and self.seconds <= get_timeout(self.exceeds_limit)

    def __str__(self) -> str:
        side, status = "past" if self.exceeds_limit else "within", "" if self.passed else "FAILED "
        cost = f"{self.seconds:6.1f} s {self.megabytes:5.0f} MB"
        return f"{self.name:50}{side:7}{self.outcome:9}{cost}  {status}{self.message[-110:]}"


def get_timeout(exceeds_limit: bool) -> int:
    return REJECTION_TIMEOUT_SECONDS if exceeds_limit else TIMEOUT_SECONDS


@dataclass(frozen=True)
class ProseGenerator:
    essays: list[str]

    def take_essays(self, count: int) -> list[str]:
        return list(islice(cycle(self.essays), count))

    def __call__(self, length: int) -> str:
        """Return `length` ASCII characters, with one essay per paragraph."""
        text = "\n\n".join(self.essays).encode("ascii", "ignore").decode()
        return repeat_to_length(text, length)


def repeat_to_length(text: str, length: int) -> str:
    """Repeat `text` to `length` characters, ending in a letter so that no reader strips the end."""
    return (text * (length // len(text) + 1))[: length - 1] + "s"


def generate_gibberish(length: int) -> str:
    """Return `length` random letters and spaces. Words rarely repeat, which defeats caches."""
    return "".join(random.Random(0).choices(string.ascii_lowercase + "    ", k=length - 1)) + "s"
