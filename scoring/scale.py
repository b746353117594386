"""The score scale of a trait."""

import math
from dataclasses import dataclass

from scoring.errors import InputError

MAX_POINTS = 10_001
# A step of 1/3 is entered as 0.33, so comparisons with scale points tolerate rounding to two
# decimals. The unit is one step.
STEP_TOLERANCE = 0.011


@dataclass(frozen=True)
class Scale:
    """Evenly spaced points from `minimum` to `maximum`. Invalid values raise InputError."""

    minimum: float
    maximum: float
    step: float = 1.0

    def __post_init__(self) -> None:
        for name in ("minimum", "maximum", "step"):
            object.__setattr__(self, name, float(getattr(self, name)))
            if not math.isfinite(getattr(self, name)):
                raise InputError(f"A scale's {name} must be a finite number.")
        if self.maximum <= self.minimum:
            raise InputError("A scale's maximum must be above its minimum.")
        if self.step <= 0:
            raise InputError("A scale's step must be above zero.")
        third_count = round(min(self.step, 10) * 3)
        if third_count % 3 and abs(self.step - third_count / 3) <= STEP_TOLERANCE * 2 / 3:
            object.__setattr__(self, "step", third_count / 3)
        step_count = (self.maximum - self.minimum) / self.step
        if step_count >= MAX_POINTS:
            raise InputError(f"A scale can have at most {MAX_POINTS:,} points.")
        if round(step_count) < 1 or abs(step_count - round(step_count)) > STEP_TOLERANCE:
            raise InputError(
                f"Steps of {self.step:g} do not lead from {self.minimum:g} to {self.maximum:g}."
            )

    @classmethod
    def parse(cls, text: str) -> Scale:
        """Parse `text` in the format MIN:MAX or MIN:MAX:STEP, or raise InputError."""
        try:
            numbers = [float(part.replace(",", ".")) for part in text.split(":")]
        except ValueError:
            numbers = []
        if len(numbers) not in (2, 3):
            raise InputError(
                f'"{text}" is not a scale. Write MIN:MAX or MIN:MAX:STEP, such as 0:5:0.5.'
            )
        return cls(*numbers)

    @property
    def size(self) -> int:
        """The number of points."""
        return round((self.maximum - self.minimum) / self.step) + 1

    @property
    def points(self) -> tuple[float, ...]:
        return tuple(self.get_point(index) for index in range(self.size))

    def get_point(self, index: int) -> float:
        """Return the point `index` steps above `minimum`, clipped to the scale."""
        if index >= self.size - 1:
            return self.maximum
        return round(self.minimum + max(index, 0) * self.step, 9)

    def round_to_point(self, value: float) -> float:
        """Return the scale point nearest to `value`, rounding half up."""
        return self.get_point(math.floor((value - self.minimum) / self.step + 0.5 + 1e-9))

    def is_in_range(self, value: float) -> bool:
        """Return True if `minimum` <= `value` <= `maximum`, even between two points."""
        return self.minimum <= value <= self.maximum

    def has_point(self, value: float) -> bool:
        """Return True if `value` is a scale point, within `STEP_TOLERANCE` steps."""
        return (
            self.is_in_range(value)
            and abs(self.round_to_point(value) - value) <= STEP_TOLERANCE * self.step
        )

    def __str__(self) -> str:
        range_text = f"{self.minimum:g} to {self.maximum:g}"
        return range_text if self.step == 1 else f"{range_text} in steps of {self.step:g}"
