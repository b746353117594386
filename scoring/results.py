"""The result types of scoring a text."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

UnscorableCode = Literal["blank", "unreadable"]
UNSCORABLE_REASONS: dict[UnscorableCode, str] = {
    "blank": "There is no text.",
    "unreadable": "The text holds no words.",
}
Aspect = Literal["content", "style", "mechanics"]
ASPECTS: tuple[Aspect, ...] = ("content", "style", "mechanics")
# "added_least" stands in for "lowered" where every sentence adds to the score by its length.
SentenceEffectKind = Literal["raised", "lowered", "added_least"]


@dataclass(frozen=True)
class Reason:
    """One construct's contribution to a score."""

    name: str
    # Display text, such as "Conventions: more accurate spelling than most essays".
    wording: str
    aspect: Aspect
    # In scale points; negative if the construct lowered the score.
    effect: float


@dataclass(frozen=True)
class SentenceEffect:
    """A sentence, by its code point offsets in the input text, and its effect on a score."""

    start: int
    end: int
    # In scale points: the raw score, minus the raw score of the essay without the sentence.
    effect: float
    kind: SentenceEffectKind


@dataclass(frozen=True)
class Neighbour:
    """A graded essay with a high LSA cosine similarity to the scored essay."""

    id: str
    score: float
    similarity: float


@dataclass(frozen=True)
class Explanation:
    """An additive decomposition of a score: `typical` + sum of `shares` = raw score."""

    typical: float
    shares: Mapping[Aspect, float]
    reasons: tuple[Reason, ...]
    nearest: tuple[Neighbour, ...]
    # Those that raised the score most, then those that lowered it most or added least.
    sentences: tuple[SentenceEffect, ...] = ()


@dataclass(frozen=True)
class Score:
    """One trait's predicted score, with its uncertainty."""

    # `raw` rounded to a scale point.
    score: float
    raw: float
    # The 90% prediction interval for the human score. Both bounds are scale points.
    low: float
    high: float
    # True if the model has too few grades for its accuracy to be estimated.
    provisional: bool
    # The probability that a human score differs from `score` by more than the review margin. Higher
    # values should be reviewed first.
    doubt: float
    explanation: Explanation | None = None
    # The mean and the SD of the normal predictive distribution of the human score, in scale units.
    # `raw` is further from the class mean than `expected`, to match the raters' spread.
    expected: float | None = None
    error_sd: float | None = None

    def replace_sentences(self, sentences: tuple[SentenceEffect, ...]) -> Score:
        """Return a copy whose explanation, if it has one, has `sentences`."""
        return replace(
            self, explanation=self.explanation and replace(self.explanation, sentences=sentences)
        )

    def replace_with_held_out(self, held_out: Score) -> Score:
        """Return `held_out` with this score's sentences, as a model stores no training text."""
        return held_out.replace_sentences(self.explanation.sentences if self.explanation else ())


@dataclass(frozen=True)
class Flag:
    """A reason for human review. `spans` are (start, end) code point offsets in the input text."""

    kind: str
    reason: str
    spans: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class Result:
    """A score for each trait, or a `code` that states why the text is unscorable."""

    words: int
    scores: Mapping[str, Score]
    code: UnscorableCode | None = None
    flags: tuple[Flag, ...] = ()
