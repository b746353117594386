"""Input and output types of short-answer scoring. This module is cheap to import."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from scoring.errors import InputError
from scoring.results import Flag, Score
from scoring.scale import Scale

Span = tuple[int, int]
Grade = float | str
Unscorable = Literal["blank", "no_answer", "gibberish"]

UNSCORABLE_MESSAGES: dict[Unscorable, str] = {
    "blank": "There is no text.",
    "no_answer": "The writer says that they have no answer.",
    "gibberish": "The text is not made of words.",
}
FLAG_KINDS = {
    "negated": "Denies the reference",
    "reversed": "Reverses the reference",
    "keywords": "A heap of keywords",
    "mostly_prompt": "Mostly the question",
    "too_long": "Too long to read whole",
}
MAX_REFERENCES = 50
MAX_LABELS = 20


@dataclass(frozen=True)
class Question:
    """A short-answer question, with either a `scale` or `labels`."""

    prompt: str = ""
    # Each is a complete correct answer.
    references: tuple[str, ...] = ()
    scale: Scale | None = None
    # From best to worst. A label that begins with "contradict" is unranked.
    labels: tuple[str, ...] = ()
    language: str = "en"

    def __post_init__(self) -> None:
        if bool(self.scale) == bool(self.labels):
            raise InputError("A question needs either a scale or labels, and not both.")
        if self.labels and not 2 <= len(set(self.labels)) == len(self.labels) <= MAX_LABELS:
            raise InputError(f"A question needs from 2 to {MAX_LABELS} labels, all different.")
        if len(self.references) > MAX_REFERENCES:
            raise InputError(f"A question can have at most {MAX_REFERENCES} reference answers.")
        if not all(text.strip(" \t\r\n.,;:!?-") for text in self.references):
            raise InputError("A reference answer is empty.")

    def validate_grade(self, grade: Grade, name: str = "An answer") -> None:
        """Raise `InputError`, naming the answer as `name`, unless `grade` is a valid score or
        label.
        """
        if self.scale is None:
            if grade not in self.labels:
                raise InputError(f"{name} needs one of the labels {', '.join(self.labels)}.")
        elif isinstance(grade, str) or not self.scale.is_in_range(grade):
            raise InputError(f"{name} needs a score from {self.scale}.")

    def can_fit(self, grades: Sequence[Grade]) -> bool:
        return bool(self.references) or len(set(grades)) > 1


@dataclass(frozen=True)
class GradedAnswer:
    id: str
    text: str
    grade: Grade
    # The individual ratings behind a score, if they are known.
    ratings: tuple[float, ...] = ()


@dataclass(frozen=True)
class Idea:
    text: str
    found: bool
    # Character spans of the idea in the answer.
    spans: tuple[Span, ...]
    # The index of its reference and its span there. None if it was derived from graded answers.
    reference: int | None = None
    reference_span: Span | None = None


@dataclass(frozen=True)
class AnswerPrediction:
    """A score or a label, unless the answer is unscorable."""

    word_count: int
    score: Score | None = None
    label: str | None = None
    # The probability that a person gives the same label, or a score within a tenth of the scale.
    confidence: float | None = None
    provisional: bool = False
    ideas: tuple[Idea, ...] = ()
    flags: tuple[Flag, ...] = ()
    unscorable: Unscorable | None = None

    @property
    def grade(self) -> Grade | None:
        return self.score.score if self.score else self.label
