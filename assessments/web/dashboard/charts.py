"""Chart.js configurations and heat maps of an analysis, with links to the essays."""

import math
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from assessments.assignments.models.prompts import Trait
from assessments.web.dashboard.context import build_essays_url, format_timestamp

Json = dict[str, Any]

MAX_RADIUS = 20
SHADE_COUNT = 5
MAX_MATRIX_RATERS = 40
DASHED_LINE_STYLE = {"tone": "muted", "borderWidth": 1, "borderDash": [5, 4], "pointRadius": 0}


def _build_chart(
    kind: str, datasets: list[Json], x: Json, y: Json, labels: Sequence[str] = ()
) -> Json:
    legend = {"display": all("label" in dataset for dataset in datasets)}
    return {
        "type": kind,
        "data": {"labels": list(labels), "datasets": datasets},
        "options": {"scales": {"x": x, "y": y}, "plugins": {"legend": legend}},
    }


def _build_bar_chart(series: list[Json], y_title: str, labels: Sequence[str]) -> Json:
    """Return a chart of two `series`. The second is outlined, so colour is not the only cue."""
    styles: tuple[Json, Json] = ({}, {"opacityPercent": 0, "borderWidth": 2})
    datasets = [
        dataset | style | {"pointStyle": "rect"}
        for dataset, style in zip(series, styles, strict=True)
    ]
    return _build_chart("bar", datasets, _build_axis("Score"), _build_axis(y_title), labels)


def _build_axis(title: str, **options: object) -> Json:
    return {"title": {"display": True, "text": title}, **options}


def _format_band(trait: Trait, band: Sequence[float]) -> str:
    ends = (trait.format_score(end) if trait.scale.has_point(end) else f"{end:.4g}" for end in band)
    return "–".join(dict.fromkeys(ends))


def _build_band_filter(side: str, band: Sequence[float]) -> Json:
    return {"compared": 1, f"{side}_low": band[0], f"{side}_high": band[1]}


def _build_cells(trait: Trait, confusion: Json) -> list[list[Json]]:
    base_url = build_essays_url(trait)

    def build_cell(human: Sequence[float], machine: Sequence[float], n: int) -> Json:
        query = urlencode(
            _build_band_filter("human", human) | _build_band_filter("machine", machine)
        )
        return {"n": n, "human": human, "machine": machine, "href": f"{base_url}&{query}"}

    return [
        [
            build_cell(human, machine, n)
            for machine, n in zip(confusion["machine"], counts, strict=True)
        ]
        for human, counts in zip(confusion["human"], confusion["counts"], strict=True)
    ]


def build_bubble_chart(trait: Trait, confusion: Json) -> Json:
    cells = [cell for row in _build_cells(trait, confusion) for cell in row if cell["n"]]
    max_count = max((cell["n"] for cell in cells), default=1)
    max_radius = min(MAX_RADIUS, 130 / len(confusion["machine"]), 7 * math.sqrt(max_count))
    points = [
        {
            "x": sum(cell["human"]) / 2,
            "y": sum(cell["machine"]) / 2,
            "r": max(2.5, max_radius * math.sqrt(cell["n"] / max_count)),
            "tip": f"n = {cell['n']:,}",
            "href": cell["href"],
        }
        for cell in cells
    ]
    ends = [{"x": end, "y": end} for end in (trait.minimum, trait.maximum)]
    margin = max(trait.step, (trait.maximum - trait.minimum) / 10) * 0.6
    axis_range = {
        "min": trait.minimum - margin,
        "max": trait.maximum + margin,
        "ticks": {"includeBounds": False, "precision": 0 if trait.step >= 1 else 1},
    }
    datasets: list[Json] = [{"data": points}, {"type": "line", "data": ends, **DASHED_LINE_STYLE}]
    return _build_chart(
        "bubble",
        datasets,
        _build_axis("People's score", **axis_range),
        _build_axis("Machine's score", **axis_range),
    )


def build_heat_map(trait: Trait, confusion: Json) -> Json:
    rows, max_count = _build_cells(trait, confusion), max(map(max, confusion["counts"])) or 1
    for cell in (cell for row in rows for cell in row):
        cell["shade"] = math.ceil(SHADE_COUNT * math.sqrt(cell["n"] / max_count))
    return {
        "columns": [_format_band(trait, band) for band in confusion["machine"]],
        "rows": [(_format_band(trait, row[0]["human"]), row) for row in rows],
    }


def build_distribution_chart(trait: Trait, histogram: Json) -> Json:
    datasets = [
        {
            "label": label,
            "data": [
                {
                    "x": index,
                    "y": n,
                    "href": build_essays_url(trait, **_build_band_filter(side, band)),
                }
                for index, (band, n) in enumerate(
                    zip(histogram["bands"], histogram[side], strict=True)
                )
            ],
        }
        for side, label in (("human", "People"), ("machine", "Machine"))
    ]
    labels = [_format_band(trait, band) for band in histogram["bands"]]
    return _build_bar_chart(datasets, "Essays", labels)


def _build_period_chart(
    trait: Trait, periods: list[Json], name: str, label: str, **selection: object
) -> Json:
    """Return a line chart of the statistic `name` by period, with its confidence interval."""

    def build_points(end: str) -> list[Json]:
        return [
            {
                "x": index,
                "y": period[name][end],
                "tip": f"n = {period[name]['n']:,}",
                "href": build_essays_url(
                    trait, since=period["first_time"], until=period["last_time"], **selection
                ),
            }
            for index, period in enumerate(periods)
        ]

    datasets = [{"data": build_points("value"), "pointRadius": 4}]
    datasets += [{"data": build_points(end), **DASHED_LINE_STYLE} for end in ("low", "high")]
    labels = [format_timestamp(period["first_time"]) for period in periods]
    x = _build_axis("Start of the period", ticks={"maxTicksLimit": 5, "maxRotation": 0})
    return _build_chart("line", datasets, x, _build_axis(label), labels)


def build_agreement_chart(trait: Trait, over_time: Json) -> Json | None:
    periods = over_time["periods"]
    return (
        _build_period_chart(trait, periods, "qwk", "QWK", compared=1) if len(periods) > 1 else None
    )


def build_drift_chart(trait: Trait, profile: Json) -> Json | None:
    if len(periods := profile["drift"]["periods"]) < 2:
        return None
    return _build_period_chart(
        trait, periods, "mean", "Points above the expected", rater=profile["rater"]
    )


def build_scale_use_chart(trait: Trait, profile: Json, profiles: list[Json]) -> Json:
    """Return a chart of the score distributions of `profile` and of all `profiles`, in percent."""
    points = sorted({point for rater_stats in profiles for point, _ in rater_stats["used"]})
    url = build_essays_url(trait, rater=profile["rater"])

    def compute_shares(selected_profiles: list[Json]) -> list[Json]:
        counts = [dict(rater_stats["used"]) for rater_stats in selected_profiles]
        total = sum(rater_stats["n"] for rater_stats in selected_profiles)
        return [
            {
                "x": index,
                "y": round(
                    100 * sum(rater_stats.get(point, 0) for rater_stats in counts) / total, 1
                ),
                "href": url,
            }
            for index, point in enumerate(points)
        ]

    datasets = [
        {"label": "This rater", "data": compute_shares([profile])},
        {"label": "All raters", "data": compute_shares(profiles)},
    ]
    labels = [f"{point:g}" for point in points]
    return _build_bar_chart(datasets, "% of ratings", labels)


def build_severity_bars(profiles: list[Json]) -> dict[str, Json]:
    """Return, by rater, the positions of the severity and its interval on one axis, in percent."""
    estimated = [profile for profile in profiles if profile["severity"]["value"] is not None]
    axis_limit = max(
        (abs(profile["severity"][end]) for profile in estimated for end in ("low", "high")),
        default=0,
    )
    return {
        profile["rater"]: {
            end: f"{50 + 47 * profile['severity'][end] / max(axis_limit, 1):.1f}%"
            for end in ("low", "value", "high")
        }
        for profile in estimated
    }


def build_correlation_matrix(trait: Trait, analysis: Json) -> Json:
    """Return the correlations among the raters with the most ratings, and the machine."""
    top_raters = sorted(analysis["raters"], key=lambda profile: -profile["n"])[:MAX_MATRIX_RATERS]
    names: list[str | None] = [*sorted(profile["rater"] for profile in top_raters)]
    names += [None] * any(pair["second"] is None for pair in analysis["pairs"])
    base_url, cells = build_essays_url(trait), {}
    for pair in analysis["pairs"]:
        first, second = pair["first"], pair["second"]
        if pair["r"] is not None and first in names and second in names:
            other = {"other": second} if second else {"compared": 1}
            cells[first, second] = cells[second, first] = pair | {
                "href": f"{base_url}&{urlencode({'rater': first, **other})}",
                "shade": max(1, math.ceil(SHADE_COUNT * (pair["r"] - 0.3) / 0.7 - 1e-9)),
            }
    return {
        "rows": [(row, [cells.get((row, column)) for column in names]) for row in names],
        "left_out": len(analysis["raters"]) - len(top_raters),
        "filled": bool(cells),
    }
