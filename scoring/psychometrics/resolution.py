"""Rating resolution: how one or more ratings of an essay become its human score."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from scoring.scale import Scale


@dataclass(frozen=True)
class ResolutionRule:
    """Maps ratings on `rater_scale` to a resolved score on `scale`."""

    scale: Scale
    rater_scale: Scale
    # "mean", "sum" or "higher".
    method: str = "mean"

    @property
    def ratings_per_score(self) -> int:
        """The number of ratings in a summed score, from the ratio of the scales. Otherwise 1."""
        if self.method != "sum":
            return 1
        if self.rater_scale.maximum:
            ratio = self.scale.maximum / self.rater_scale.maximum
        else:
            ratio = (self.scale.maximum - self.scale.minimum) / -self.rater_scale.minimum
        return max(1, round(ratio))

    def combine_ratings(self, ratings: Sequence[float]) -> float:
        """Return mean(`ratings`) * `ratings_per_score`, clipped to `scale`.

        The method "higher" uses the maximum instead of the mean. Under "sum", one rating of an
        expected two is therefore doubled.
        """
        value = max(ratings) if self.method == "higher" else fmean(ratings)
        return min(max(value * self.ratings_per_score, self.scale.minimum), self.scale.maximum)

    def resolve_score(
        self, final_score: float | str | None, ratings: Sequence[float]
    ) -> float | None:
        """Return `final_score`, or the combined `ratings` if it is None.

        The result is None if `final_score` is a code, such as "blank", or if both are missing.
        """
        if final_score is None:
            return self.combine_ratings(ratings) if ratings else None
        return None if isinstance(final_score, str) else final_score

    def convert_to_rating(self, score: float, raw_score: float) -> float:
        """Return a machine `score`, whose unrounded value is `raw_score`, on `rater_scale`."""
        if self.rater_scale == self.scale:
            return score
        return self.rater_scale.round_to_point(raw_score / self.ratings_per_score)
