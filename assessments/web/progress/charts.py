"""Chart.js configurations of one trait across assignments."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.grading.selectors.progress import MeanScore, TraitScore, convert_to_scale

type Json = dict[str, Any]

# An assignment's title is wrapped, so that a few fit side by side without rotation.
TICK_LINE_CHARACTERS, MAX_TICK_LINES = 11, 2
MAX_TICK_COUNT = 10
LINE_STYLE = {"type": "line", "spanGaps": True, "clip": 10, "borderWidth": 2}


class StudentPoint(NamedTuple):
    score: TraitScore
    # The machine's interval as fractions of the scale, if no person read the essay.
    interval: tuple[float, float] | None


def build_class_chart(trait: Trait, prompts: Sequence[Prompt], means: Sequence[MeanScore]) -> Json:
    by_prompt = {mean.prompt: mean.estimate for mean in means}
    intervals = {
        prompt: (estimate.low, estimate.high)
        for prompt, estimate in by_prompt.items()
        if estimate.low is not None and estimate.high is not None
    }
    line = _build_mean_line(trait, prompts, means) | {"tone": "brand", "pointRadius": 4}
    return _build_chart(trait, prompts, [line, _build_bars(trait, prompts, intervals)])


def build_student_chart(
    trait: Trait,
    prompts: Sequence[Prompt],
    points: Mapping[Prompt, StudentPoint],
    class_means: Sequence[MeanScore],
) -> Json:
    """Return a chart with a dot for a score that a person read, and a triangle for the others."""
    fractions = {prompt: point.score.fraction for prompt, point in points.items()}
    is_read = [prompt not in points or points[prompt].score.is_read for prompt in prompts]
    line = LINE_STYLE | {
        "label": "Score",
        "tone": "brand",
        "opacityPercent": 100,
        "data": _convert_series(trait, prompts, fractions),
        "pointStyle": ["circle" if read else "triangle" for read in is_read],
        "pointRadius": [5 if read else 7 for read in is_read],
    }
    intervals = {prompt: point.interval for prompt, point in points.items() if point.interval}
    datasets = [line, _build_bars(trait, prompts, intervals)]
    if class_means:
        style = {"tone": "muted", "borderDash": [4, 4], "pointRadius": 0}
        datasets.append(_build_mean_line(trait, prompts, class_means) | style)
    return _build_chart(trait, prompts, datasets)


def _convert_series(
    trait: Trait, prompts: Sequence[Prompt], fractions: Mapping[Prompt, float]
) -> list[float | None]:
    return [
        convert_to_scale(fractions[prompt], trait) if prompt in fractions else None
        for prompt in prompts
    ]


def _build_mean_line(trait: Trait, prompts: Sequence[Prompt], means: Sequence[MeanScore]) -> Json:
    fractions = {mean.prompt: mean.estimate.value or 0 for mean in means}
    data = _convert_series(trait, prompts, fractions)
    return LINE_STYLE | {"label": "Class mean", "opacityPercent": 100, "data": data}


def _build_bars(
    trait: Trait, prompts: Sequence[Prompt], intervals: Mapping[Prompt, tuple[float, float]]
) -> Json:
    data = [
        [convert_to_scale(bound, trait) for bound in intervals[prompt]]
        if prompt in intervals
        else None
        for prompt in prompts
    ]
    style = {"tone": "brand", "opacityPercent": 25, "barThickness": 16, "borderSkipped": False}
    return {"type": "bar", "label": "Likely range", "data": data, "borderRadius": 4, **style}


def _build_chart(trait: Trait, prompts: Sequence[Prompt], datasets: list[Json]) -> Json:
    ticks: Json = {"stepSize": trait.step} if trait.scale.size <= MAX_TICK_COUNT else {}
    if trait.letters:
        ticks = {"stepSize": trait.step, "names": trait.letters}
    labels = [
        textwrap.wrap(prompt.title, TICK_LINE_CHARACTERS, max_lines=MAX_TICK_LINES, placeholder="…")
        for prompt in prompts
    ]
    return {
        "data": {"labels": labels, "datasets": datasets},
        "options": {
            "plugins": {"legend": {"display": False}},
            "layout": {"padding": {"top": 8}},
            "scales": {
                "x": {"grid": {"display": False}},
                "y": {"min": trait.minimum, "max": trait.maximum, "ticks": ticks},
            },
        },
    }
