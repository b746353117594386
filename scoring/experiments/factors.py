"""The settings that the parameter study can vary. This module imports no numeric library."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from scoring.errors import InputError
from scoring.settings import CHOICES, METHODS, Settings

Level = str | bool | int | float

TRAINING_ESSAYS = "training_essays"
MAX_LEVELS = 20
NEIGHBOUR_METHODS = frozenset({"combined", "nearest", "iea"})
LSA_METHODS = frozenset(METHODS) - {"length", "readability", "peg", "e-rater"}
BOOLEAN_LEVELS = {
    **dict.fromkeys(("on", "yes", "true"), True),
    **dict.fromkeys(("off", "no", "false"), False),
}


@dataclass(frozen=True)
class Factor:
    """An independent variable of the parameter study."""

    title: str
    # The default levels.
    levels: tuple[Level, ...]
    # The scoring methods that the factor affects.
    methods: Collection[str] = LSA_METHODS

    @property
    def numeric(self) -> bool:
        return type(self.levels[0]) in (int, float)


FACTORS = {
    "k": Factor("Dimensions (k)", (2, 5, 10, 20, 50, 100, 200, 300)),
    "stemming": Factor("Stemming", (True, False)),
    "drop_stop_words": Factor("Stop words dropped", (True, False)),
    "terms": Factor("Terms", CHOICES["terms"]),
    "documents": Factor("Documents", CHOICES["documents"]),
    "local_weight": Factor("Local weight", CHOICES["local_weight"]),
    "global_weight": Factor("Global weight", CHOICES["global_weight"]),
    "space_from": Factor("Space built from", CHOICES["space_from"]),
    "similarity": Factor("Similarity measure", CHOICES["similarity"], NEIGHBOUR_METHODS),
    "neighbours": Factor("Nearest essays used", (1, 3, 5, 10, 20, 50), NEIGHBOUR_METHODS),
    "cutoff": Factor("Similarity cut-off", (0.1, 0.3, 0.5, 0.7, 0.9), NEIGHBOUR_METHODS),
    TRAINING_ESSAYS: Factor("Training essays", (5, 10, 20, 50, 100, 200, 400), METHODS),
}


def get_factor(name: str) -> Factor:
    """Return the factor `name`, or raise InputError."""
    if name not in FACTORS:
        raise InputError(f'"{name}" cannot be varied. Use one of: {", ".join(FACTORS)}.')
    return FACTORS[name]


def parse_levels(name: str, text: str) -> tuple[Level, ...]:
    """Parse the distinct levels of the factor `name` from `text`, such as "10, 50, 100"."""
    level_type = type(get_factor(name).levels[0])
    tokens = text.lower().replace(",", " ").split()
    levels = []
    for token in dict.fromkeys(tokens):
        try:
            levels.append(BOOLEAN_LEVELS[token] if level_type is bool else level_type(token))
        except KeyError, ValueError:
            expected = {bool: "on or off", int: "whole numbers"}.get(level_type, "numbers")
            raise InputError(
                f'"{token}" is not a level of {name}, which takes {expected}.'
            ) from None
    check_levels(name, levels)
    return tuple(levels)


def check_levels(name: str, levels: Collection[Level]) -> None:
    """Raise InputError if `levels` has over `MAX_LEVELS` items, or one invalid for `name`."""
    if len(levels) > MAX_LEVELS:
        raise InputError(f"A study can try at most {MAX_LEVELS} levels of {name}.")
    for level in levels:
        if name == TRAINING_ESSAYS and not (type(level) is int and level >= 2):
            raise InputError(f"{name} must be a whole number, 2 or more.")
        apply_level(Settings(), name, level)


def apply_level(settings: Settings, name: str, level: Level) -> Settings:
    """Return `settings` with the factor `name` set to `level`, and conflicting settings reset.

    `cutoff` overrides `neighbours`, and requires the cosine similarity.
    """
    if name == TRAINING_ESSAYS:
        return settings
    changes: dict = {name: level}
    if name == "cutoff":
        changes["similarity"] = "cosine"
    elif name == "neighbours" or (name == "similarity" and level != "cosine"):
        changes["cutoff"] = None
    return replace(settings, **changes)


def format_level(level: Level) -> str:
    if isinstance(level, bool):
        return "on" if level else "off"
    return level.replace("-", " ") if isinstance(level, str) else f"{level:g}"
