"""The metadata of one scalar essay feature."""

from dataclasses import dataclass

from scoring.results import Aspect


@dataclass(frozen=True)
class FeatureSpec:
    """A feature's name, aspect and prior weight."""

    name: str
    aspect: Aspect
    # The weight per standard deviation in the prior ranking, which uses no grades.
    prior_weight: float = 0.0
    # The combined method gives features that have a family separate kernels.
    family: str = ""
