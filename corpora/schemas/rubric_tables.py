"""Reading a rubric from a table of traits and levels, in either orientation."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from statistics import fmean

from corpora.schemas.letters import LetterScale, parse_scale
from corpora.schemas.rubric_headings import (
    MAX_HEADING_CHARACTERS,
    get_level_likelihood,
    infer_levels,
    parse_letter_heading,
    parse_numeric_heading,
)
from corpora.schemas.rubric_levels import NUMBER, Level
from corpora.tables.grids import Grid, read_grids, transpose_grid
from corpora.tables.reader import normalize_cell, quote_cell
from scoring.errors import InputError
from scoring.scale import Scale

KINDS = ("content", "organisation", "language", "mechanics")
PERCENT = "percent"
# The headings of each attribute of a trait. An export uses the first.
ATTRIBUTE_HEADINGS = {
    "weight": ("Weight", "Weighting", "Weights", "Multiplier"),
    "kind": ("Kind",),
    "scale": ("Scale",),
    "guidance": ("Description", "Guidance", "Definition", "Notes"),
    "is_overall": ("Whole grade",),
    "is_mechanics": ("Marks mechanics",),
    "rater_scale": ("Rater scale",),
    "resolution": ("Resolution",),
}
_ATTRIBUTES = {
    heading.casefold(): name
    for name, headings in ATTRIBUTE_HEADINGS.items()
    for heading in headings
}
# The first cell of a second header row, which gives the levels their scores or their names.
_SUBHEADINGS = {"", "points", "score", "marks", "level", "level name", "name", "label", "rating"}
_TRAIT_HEADINGS = {"trait", "traits", "criteria", "criterion", "category", "dimension"}
_HOLISTIC_NAMES = {"description", "descriptor", "descriptors", "criteria"}
_FOOTER = re.compile(r"(?:total|comments?|remarks?)\b(?: score| points| marks)?\W*", re.IGNORECASE)
_WEIGHT = re.compile(rf"[x×]? ?({NUMBER}\d{{0,12}}(?:e[+-]\d\d)?) ?(%)?[x×]?", re.IGNORECASE)
_WEIGHTED_NAME = re.compile(rf"(.+?) \(?([x×] ?{NUMBER}|{NUMBER} ?%)\)?", re.IGNORECASE)
_SCALE_WORDS = re.compile(rf"({NUMBER}) ?(?:to|[-–]) ?({NUMBER})(?: in steps of ([\d.,]+))?")


@dataclass(frozen=True)
class TableTrait:
    name: str
    scale: Scale | LetterScale
    levels: tuple[Level, ...] = ()
    guidance: str = ""
    weight: float = 1
    kind: str = ""
    is_percent: bool = False
    # None if the table has no such column.
    is_overall: bool | None = None
    is_mechanics: bool = False
    rater_scale: Scale | None = None
    resolution: str = "mean"


@dataclass
class RubricTable:
    # The text above the table, or "".
    title: str = ""
    traits: list[TableTrait] = field(default_factory=list)
    # What was inferred or left out, for the user to check.
    notes: list[str] = field(default_factory=list)


def read_rubric_table(name: str, data: bytes) -> RubricTable:
    """Parse the CSV, TSV, Markdown or XLSX file `data`, or raise `InputError`."""
    tables, errors = [], []
    for grid in read_grids(name, data):
        try:
            tables.append(_parse_grid(grid))
        except InputError as error:
            errors.append(error)
    if not tables:
        raise InputError(f"{name}: {errors[0]}") from errors[0]
    if len(tables) > 1:
        raise InputError(f"{name}: {len(tables)} sheets hold a rubric. Save one as its own file.")
    return tables[0]


def _get_key(cell: str) -> str:
    return normalize_cell(cell).casefold().removesuffix("(%)").strip(" :*")


def _parse_grid(grid: Grid) -> RubricTable:
    widths = [sum(map(bool, row)) for row in grid]
    start = next((i for i, width in enumerate(widths) if width >= max(2, 0.6 * max(widths))), 0)
    table = RubricTable(title=normalize_cell(max(grid[0], key=len)) if start else "")
    rows = []
    for row, width in zip(grid[start:], widths[start:], strict=True):
        if _FOOTER.fullmatch(row[0]):
            continue
        if width > 1 or parse_numeric_heading(row[0]) or _get_key(row[0]) in _ATTRIBUTES:
            rows.append(row)
        else:
            table.notes.append(f"The row {quote_cell(max(row, key=len))} has one cell: left out.")
    if len(rows) < 2:
        raise InputError("no rubric was found. Give a row for each trait, a column for each level.")
    columns = _order_columns(
        [column for column in transpose_grid(rows) if any(column)], table.notes
    )
    header, *body = max(transpose_grid(columns), columns, key=_score_orientation)
    if body and _get_key(body[0][0]) in _SUBHEADINGS:
        header = list(map(_merge_headings, header, body.pop(0), strict=True))
    if len(longest := max(header[1:], key=len, default="")) > MAX_HEADING_CHARACTERS:
        raise InputError(
            f"the heading {quote_cell(longest)} has over {MAX_HEADING_CHARACTERS} characters. "
            "Give the table a header row with each level's score."
        )
    # A printed rubric has empty columns for the teacher's score and comments.
    indexes = [
        index
        for index, heading in enumerate(header[1:], 1)
        if get_level_likelihood(heading) or any(row[index] for row in body)
    ]
    for row in body:
        if stray := next((row[index] for index in indexes if row[index] and not header[index]), ""):
            raise InputError(
                f"the cell {quote_cell(stray)} of {quote_cell(row[0])} has no heading. "
                "Put quotation marks around a cell that holds the separator."
            )
    attributes = {_ATTRIBUTES.get(_get_key(header[index]), ""): index for index in indexes}
    level_indexes = [index for index in indexes if _get_key(header[index]) not in _ATTRIBUTES]
    for row in body:
        if not any(row[1:]):
            table.notes.append(f"{quote_cell(row[0])} has no descriptor: left out.")
        else:
            cells = {name: row[index] for name, index in attributes.items()}
            descriptors = [(header[index], row[index]) for index in level_indexes]
            name = "Overall" if len(body) == 1 and _get_key(row[0]) in _HOLISTIC_NAMES else row[0]
            table.traits.append(_parse_trait(name, cells, descriptors, table.notes))
    if not table.traits:
        raise InputError("the table has no trait with a descriptor or a scale.")
    table.notes = list(dict.fromkeys(filter(None, table.notes)))
    return table


def _order_columns(columns: Grid, notes: list[str]) -> Grid:
    """Put the column that names the rows first, and remove those for totals and comments."""
    removed = [column for column in columns[1:] if _FOOTER.fullmatch(column[0])]
    notes += (f"The column {quote_cell(c[0])} is left out." for c in removed if any(c[1:]))
    columns = [column for column in columns if column not in removed]
    keys = [_get_key(column[0]) for column in columns]
    if keys[0] in _TRAIT_HEADINGS | _SUBHEADINGS:
        return columns
    # Beside level headings, a column called Score is for the teacher to fill in.
    has_levels = any(get_level_likelihood(column[0]) for column in columns)
    names = _TRAIT_HEADINGS if has_levels else _TRAIT_HEADINGS | {"score", "points", "level"}
    index = next((index for index, key in enumerate(keys) if key in names), 0)
    return [columns.pop(index), *columns]


def _score_orientation(grid: Grid) -> float:
    """Return how well the first row of `grid` fits levels and attributes of traits."""
    return fmean(
        [1 if _get_key(cell) in _ATTRIBUTES else get_level_likelihood(cell) for cell in grid[0][1:]]
        or [0]
    ) - (len(grid[0]) == 2 and _get_key(grid[0][1]) in _HOLISTIC_NAMES)


def _merge_headings(first: str, second: str) -> str:
    if not (first and second):
        return first or second
    return f"{first} ({second})" if parse_numeric_heading(second) else f"{first}: {second}"


def _parse_trait(
    name_cell: str, cells: Mapping[str, str], descriptors: list[tuple[str, str]], notes: list[str]
) -> TableTrait:
    first_line, _, other_lines = name_cell.partition("\n")
    name, weight_text = normalize_cell(first_line).strip("*"), cells.get("weight", "")
    if not name:
        descriptor = max((text for _, text in descriptors), key=len, default="")
        raise InputError(f"the descriptor {quote_cell(descriptor)} has no trait name beside it.")
    if "weight" not in cells and (match := _WEIGHTED_NAME.fullmatch(name[:200])):
        name, weight_text = match.groups()
    try:
        scale, levels = _parse_levels(name, cells.get("scale", ""), descriptors, notes)
        rater_scale = _parse_scale(cells["rater_scale"]) if cells.get("rater_scale") else None
        is_percent = _get_key(cells.get("scale", "")) == PERCENT
        kind = _get_key(cells.get("kind", "")).replace("organiz", "organis")
        if kind not in ("", *KINDS):
            raise InputError(f"the kind {quote_cell(kind)} is not one of {', '.join(KINDS)}.")
        is_named_mechanics = name.casefold() in ("mechanics", "conventions") or kind == "mechanics"
        is_mechanics = _parse_flag(cells.get("is_mechanics"))
        return TableTrait(
            name=name,
            scale=scale,
            levels=levels,
            guidance="\n".join(filter(None, (other_lines.strip(), cells.get("guidance")))),
            weight=_parse_weight(weight_text, None if is_percent else scale, notes),
            kind=kind,
            is_percent=is_percent,
            is_overall=_parse_flag(cells.get("is_overall")),
            is_mechanics=is_named_mechanics if is_mechanics is None else is_mechanics,
            rater_scale=rater_scale if isinstance(rater_scale, Scale) else None,
            resolution=_get_key(cells.get("resolution", "")) or "mean",
        )
    except InputError as error:
        raise InputError(f"for the trait {quote_cell(name)}, {error}") from error


def _parse_scale(text: str) -> Scale | LetterScale:
    if _get_key(text) == PERCENT:
        return Scale(0, 100)
    match = _SCALE_WORDS.fullmatch(_get_key(text))
    return parse_scale(":".join(filter(None, match.groups())) if match else text)


def _parse_levels(
    name: str, scale_text: str, descriptors: list[tuple[str, str]], notes: list[str]
) -> tuple[Scale | LetterScale, tuple[Level, ...]]:
    """Return a trait's scale and its ascending levels, from (heading, descriptor) pairs."""
    scale = _parse_scale(scale_text) if scale_text else None
    headings = [heading for heading, _ in descriptors]
    if isinstance(scale, LetterScale):
        columns = [parse_letter_heading(heading, scale) for heading in headings]
    elif scale and any(map(parse_numeric_heading, headings)):
        columns = list(map(parse_numeric_heading, headings))
    elif headings and (scale is None or any(text for _, text in descriptors)):
        inferred, letter_scale, note = infer_levels(headings)
        columns, scale = list(inferred), letter_scale or scale
        notes.append(note)
    else:
        columns = [None] * len(headings)
    levels = []
    for level, (heading, descriptor) in zip(columns, descriptors, strict=True):
        if descriptor and level is None:
            raise InputError(f"the heading {quote_cell(heading)} is not a score of its scale.")
        if descriptor and level:
            levels.append(replace(level, descriptor=descriptor))
    levels.sort(key=lambda level: level.minimum)
    if any(lower.maximum >= upper.minimum for lower, upper in pairwise(levels)):
        raise InputError("two levels have the same score.")
    if scale is None:
        all_levels = list(filter(None, columns))
        scale = _infer_scale(levels if len(levels) > 1 else all_levels)
        if scale != _infer_scale(all_levels):
            notes.append(f"{name} has descriptors only from {scale}, so that is its scale.")
    return scale, tuple(levels)


def _infer_scale(levels: Sequence[Level]) -> Scale:
    bounds = {bound for level in levels for bound in (level.minimum, level.maximum)}
    if len(bounds) < 2:
        raise InputError("there is no scale, and there are fewer than two levels.")
    steps = (1, 0.5, 0.25, 0.1, 0.01)
    step = next((s for s in steps if all(round(b / s, 6).is_integer() for b in bounds)), 0.001)
    return Scale(min(bounds), max(bounds), step)


def _parse_weight(text: str, scale: Scale | LetterScale | None, notes: list[str]) -> float:
    if not text:
        return 1
    if not (match := _WEIGHT.fullmatch(normalize_cell(text))):
        raise InputError(f"the weight {quote_cell(text)} is not a number, such as 2 or 30%.")
    weight = float(match[1].replace(",", "."))
    if match[2] and isinstance(scale, Scale) and scale.maximum > 0:
        notes.append("Weights in percent became multipliers, so that 30% is worth 30 points.")
        return round(weight / scale.maximum, 6)
    return weight


def _parse_flag(text: str | None) -> bool | None:
    if text is None:
        return None
    if (key := _get_key(text)) not in ("", "no", "false", "0", "yes", "true", "1", "x"):
        raise InputError(f"{quote_cell(text)} is neither yes nor no.")
    return key in ("yes", "true", "1", "x")
