"""The table of rubric constructs, which group a model's inputs for its explanations."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files

from scoring.results import Aspect


@dataclass(frozen=True)
class Observation:
    """A statement about an essay, in two directions. Each is followed by "than most essays"."""

    strong: str
    weak: str
    # By feature name, in order of preference: 1 if a high value is strong, and -1 if it is weak.
    signs: dict[str, int]


@dataclass(frozen=True)
class Construct:
    name: str
    title: str
    aspect: Aspect
    trait_kinds: frozenset[str]
    observations: tuple[Observation, ...]
    # The features of `observations`, and the inputs that are neither good nor bad in themselves.
    input_names: frozenset[str]


def _load_constructs() -> tuple[Construct, ...]:
    constructs = []
    tables = tomllib.loads((files(__package__) / "constructs.toml").read_text("utf-8"))
    for name, table in tables.items():
        observations = tuple(
            Observation(
                row["strong"],
                row["weak"],
                {
                    feature.removeprefix("-"): -1 if feature.startswith("-") else 1
                    for feature in row["features"].split()
                },
            )
            for row in table["observations"]
        )
        input_names = frozenset(table["other_inputs"].split()).union(
            *(observation.signs for observation in observations)
        )
        trait_kinds = frozenset([*table["trait_kinds"], "none"])
        constructs.append(
            Construct(name, table["title"], table["aspect"], trait_kinds, observations, input_names)
        )
    return tuple(constructs)


CONSTRUCTS = _load_constructs()
