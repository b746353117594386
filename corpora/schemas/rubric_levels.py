"""The levels of a trait, and their extraction from a free-text description."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from scoring.scale import Scale

NUMBER = r"-?\d{1,5}(?:[.,]\d{1,3})?"
_LINE_TEMPLATE = (
    r"(?:(?:score|level|band|grade)\s+)?({value})%?(?:\s*(?:[-–—]|to)\s*({value})%?)?"
    r"(?:\s*(?:points?|pts?|marks?))?(?:\s*\(([^()]{{1,100}})\))?(?:\s*[:=]|\s+[-–—]\s)\s*(\S.*)"
)


@dataclass(frozen=True)
class Level:
    """One cell of a rubric's grid: a score, or an inclusive band of scores, and what earns it."""

    minimum: float
    maximum: float
    # The level's name, such as "Proficient". It may be empty.
    label: str = ""
    descriptor: str = ""


def split_description(
    description: str, scale: Scale, letters: Sequence[str] = ()
) -> tuple[str, tuple[Level, ...]]:
    """Return the introduction of `description`, and its levels in ascending order.

    A level is a line such as "5-6: A clear idea.". The result is `(description, ())` unless every
    line after the introduction is a level, and the levels are ordered, disjoint, and reach both
    ends of `scale`. `letters` names the points of a letter scale.
    """
    value_pattern = "|".join(map(re.escape, sorted(letters, key=len, reverse=True))) or NUMBER
    pattern = re.compile(_LINE_TEMPLATE.format(value=value_pattern), re.IGNORECASE)
    values = {name.casefold(): value for name, value in zip(letters, scale.points, strict=False)}
    introduction: list[str] = []
    levels: list[Level] = []
    for line in description.splitlines():
        if match := pattern.fullmatch(line.strip()):
            bounds = [
                values.get(text.casefold(), 0) if letters else float(text.replace(",", "."))
                for text in (match[1], match[2] or match[1])
            ]
            levels.append(Level(min(bounds), max(bounds), (match[3] or "").strip(), match[4]))
        elif not levels:
            introduction.append(line)
        elif line.strip():
            return description, ()
    if levels and levels[0].minimum > levels[-1].minimum:
        levels.reverse()
    is_unambiguous = (
        len(levels) > 1
        and (levels[0].minimum, levels[-1].maximum) == (scale.minimum, scale.maximum)
        and all(lower.maximum < upper.minimum for lower, upper in pairwise(levels))
    )
    return ("\n".join(introduction).strip(), tuple(levels)) if is_unambiguous else (description, ())
