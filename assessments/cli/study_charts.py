"""Rendering of a study's curves as terminal text and as SVG."""

import math
from collections.abc import Iterator
from html import escape

from scoring.experiments.study import ParameterStudy, StudyCurve, StudyPoint
from scoring.settings import METHOD_TITLES

BAR_WIDTH = 30
MAX_COLUMNS, PANEL_WIDTH, PANEL_HEIGHT, HEADER_HEIGHT = 3, 360, 240, 70
LEFT_MARGIN, RIGHT_MARGIN, TOP_MARGIN, BOTTOM_MARGIN = 48, 14, 34, 48
TEXT_COLOUR, GRID_COLOUR, LINE_COLOUR = "#1f2933", "#d9dee4", "#1d5fa8"


def render_study_text(study: ParameterStudy) -> str:
    lines = [
        _format_heading(study),
        "* marks a setting as it is set. +/- is the QWK's standard error.",
    ]
    lines += ["", f"{'':20}{'QWK':>7}{'+/-':>7}{'r':>7}", _format_row(study.baseline)]
    for curve in study.curves:
        low, high = _compute_axis_range([study.baseline, *curve.points])
        lines += ["", f"{curve.title:43}{low:<{BAR_WIDTH // 2}.2f}{high:>{BAR_WIDTH // 2}.2f}"]
        for point in curve.points:
            length = 0 if point.qwk is None else round(BAR_WIDTH * (point.qwk - low) / (high - low))
            lines.append(f"{_format_row(point)}  {'#' * length}".rstrip())
    return "\n".join(lines) + "\n"


def render_study_svg(study: ParameterStudy) -> str:
    """Return an SVG with a panel per curve, each with its own y-axis to show small effects."""
    column_count = max(min(MAX_COLUMNS, len(study.curves)), 2)
    width, height = (
        column_count * PANEL_WIDTH,
        HEADER_HEIGHT + math.ceil(len(study.curves) / column_count) * PANEL_HEIGHT,
    )
    legend = "QWK with its standard error. The dashed line and the filled points are as set."
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'height="{height}" role="img" font-family="sans-serif" font-size="11" '
        f'fill="{TEXT_COLOUR}">',
        f"<title>{escape(_format_heading(study))}</title><desc>{escape(render_study_text(study))}</desc>",
        '<rect width="100%" height="100%" fill="white"/>',
        _render_text(LEFT_MARGIN, 28, _format_heading(study), 'font-size="15" font-weight="bold"'),
        _render_text(LEFT_MARGIN, 48, legend),
    ]
    for index, curve in enumerate(study.curves):
        row, column = divmod(index, column_count)
        elements.append(
            f'<g transform="translate({column * PANEL_WIDTH} '
            f'{HEADER_HEIGHT + row * PANEL_HEIGHT})">'
        )
        elements += [*_render_panel(curve, study.baseline), "</g>"]
    return "\n".join([*elements, "</svg>\n"])


def _format_heading(study: ParameterStudy) -> str:
    return (
        f"{METHOD_TITLES[study.method]}: {study.folds}-fold cross-validation on "
        f"{study.essays:,} essays"
    )


def _compute_axis_range(points: list[StudyPoint]) -> tuple[float, float]:
    """Return the multiples of 0.02 that enclose QWK +/- its standard error for all `points`."""
    bounds = [
        point.qwk + sign * (point.error or 0)
        for point in points
        if point.qwk is not None
        for sign in (-1, 1)
    ]
    low, high = math.floor(min(bounds, default=0) * 50), math.ceil(max(bounds, default=1) * 50)
    return low / 50, max(high, low + 1) / 50


def _format_row(point: StudyPoint) -> str:
    name = f"{'*' if point.is_current else ' '} {point.label:18}"
    if point.qwk is None:
        return f"{name}  {point.note or 'Undefined.'}"
    values = [point.qwk, point.error, point.r]
    return name + "".join(f"{'-':>7}" if value is None else f"{value:7.3f}" for value in values)


def _render_panel(curve: StudyCurve, baseline: StudyPoint) -> Iterator[str]:
    low, high = _compute_axis_range([baseline, *curve.points])
    right, bottom = PANEL_WIDTH - RIGHT_MARGIN, PANEL_HEIGHT - BOTTOM_MARGIN

    def compute_y(value: float) -> float:
        return round(bottom - (value - low) / (high - low) * (bottom - TOP_MARGIN), 1)

    yield _render_text(
        LEFT_MARGIN, TOP_MARGIN - 14, curve.title, 'font-size="13" font-weight="bold"'
    )
    for value in (low, (low + high) / 2, high):
        yield f'<path d="M{LEFT_MARGIN} {compute_y(value)}H{right}" stroke="{GRID_COLOUR}"/>'
        yield _render_text(
            LEFT_MARGIN - 6, compute_y(value) + 4, f"{value:.2f}", 'text-anchor="end"'
        )
    if baseline.qwk is not None:
        yield (
            f'<path d="M{LEFT_MARGIN} {compute_y(baseline.qwk)}H{right}" '
            f'stroke="{TEXT_COLOUR}" stroke-dasharray="3 4"/>'
        )

    step = (right - LEFT_MARGIN) / len(curve.points)
    positioned_points = [
        (round(LEFT_MARGIN + (index + 0.5) * step, 1), point)
        for index, point in enumerate(curve.points)
    ]
    if curve.numeric:
        vertices = " ".join(
            f"{x},{compute_y(point.qwk)}" for x, point in positioned_points if point.qwk is not None
        )
        yield f'<polyline points="{vertices}" fill="none" stroke="{LINE_COLOUR}" stroke-width="2"/>'
    for x, point in positioned_points:
        for line_index, label_line in enumerate(point.label.rsplit(" ", 1)):
            yield _render_text(x, bottom + 16 + 12 * line_index, label_line, 'text-anchor="middle"')
        if point.qwk is None:
            yield _render_text(x, bottom - 8, "n/a", 'text-anchor="middle"')
            continue
        error, fill = point.error or 0, LINE_COLOUR if point.is_current else "white"
        yield (
            f'<path d="M{x} {compute_y(point.qwk - error)}V{compute_y(point.qwk + error)}" '
            f'stroke="{LINE_COLOUR}"/>'
        )
        yield (
            f'<circle cx="{x}" cy="{compute_y(point.qwk)}" r="4" fill="{fill}" '
            f'stroke="{LINE_COLOUR}" '
            f'stroke-width="2"><title>{escape(point.label)}: {point.qwk:.3f}</title></circle>'
        )


def _render_text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" {style}>{escape(text)}</text>'
