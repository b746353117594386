"""Input and output types of message classification."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from scoring.errors import InputError

# Typed messages and think-aloud segments are text. A trace is a sequence of events.
MessageKind = Literal["text", "events"]

NONE_OF_THESE = "none of these"
MAX_MESSAGE_CHARACTERS = 10_000
MAX_EXAMPLES = 100_000
MAX_EXAMPLE_CHARACTERS = 10_000_000
MAX_LABELS = 500


@dataclass(frozen=True)
class Message:
    """A text to classify. Messages with the same `conversation` are its turns, in input order."""

    text: str
    speaker: str = ""
    conversation: str = ""


@dataclass(frozen=True)
class LabelledExample:
    id: str
    message: Message
    # Empty for a turn that only serves as context for later ones.
    label: str


@dataclass(frozen=True)
class NearestExample:
    id: str
    label: str
    similarity: float


@dataclass(frozen=True)
class Prediction:
    # None for "none of these".
    label: str | None
    # The probability that the most probable label is correct.
    confidence: float
    # The most probable labels with their probabilities, in descending order.
    candidates: tuple[tuple[str, float], ...]
    nearest: tuple[NearestExample, ...]


def count_labels[Who](
    speakers: Iterable[Who], predictions: Iterable[Prediction]
) -> dict[Who, dict[str, int]]:
    """Return the label counts of each speaker or group. Blank messages are not counted."""
    counts: dict[Who, Counter[str]] = {}
    for speaker, prediction in zip(speakers, predictions, strict=True):
        if prediction.candidates:
            counts.setdefault(speaker, Counter())[prediction.label or NONE_OF_THESE] += 1
    return {speaker: dict(label_counts.most_common()) for speaker, label_counts in counts.items()}


def join_events(events: Iterable[str]) -> str:
    """Return `events` as one text, in which each event is a single token."""
    return " ".join("_".join(split_events(event)) for event in events)


def split_events(text: str) -> list[str]:
    return re.findall(r"[^\s,;>→|]+", text.replace("->", " "))


def validate_message(text: str, name: str = "A message") -> None:
    if len(text) > MAX_MESSAGE_CHARACTERS:
        raise InputError(
            f"{name} has {len(text):,} characters, and the limit is {MAX_MESSAGE_CHARACTERS:,}."
        )
