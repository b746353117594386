"""Input parsing and output formatting for the `raters` command."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict
from statistics import fmean

from assessments.cli.text_table import format_table
from corpora.schemas import ratings as reader
from corpora.schemas.agreement import read_numbers
from corpora.schemas.essays import EssayRow
from corpora.tables.reader import Table
from corpora.tables.writer import Cell
from scoring.errors import InputError
from scoring.psychometrics.halo import Halo
from scoring.psychometrics.raters import RaterPool, RaterProfile
from scoring.psychometrics.reads import RaterRead
from scoring.scale import Scale

HEADER = (
    *("rater", "n", "severity", "se", "points", "infit", "outfit", "mean", "sd"),
    *("peer_qwk", "machine_qwk", "halo", "drift", "subset", "concerns"),
)


def group_ratings_by_trait(
    table: Table, traits: Sequence[str], in_order: bool
) -> dict[str, list[RaterRead]]:
    """Return each trait's ratings, keyed by (prompt, id) and in time order if times are known."""
    rows = range(len(table.rows))
    times: Sequence[float | None] = list(rows) if in_order else reader.read_times(table)
    column = table.find_column(reader.DURATION_HEADINGS)
    seconds = [None] * len(rows) if column is None else read_numbers(table, column)
    ratings: dict[str, list[RaterRead]] = {trait: [] for trait in traits}
    for row in sorted(
        reader.iter_rating_rows(table, traits), key=lambda row: times[row.index] or 0
    ):
        for trait, mark in row.marks.items():
            if not isinstance(mark, str):
                essay_key = (row.prompt.casefold(), row.id)
                ratings[trait].append(
                    RaterRead(essay_key, row.rater, mark, times[row.index], seconds[row.index])
                )
    return ratings


def read_machine_scores(table: Table, trait: str) -> dict[Hashable, float]:
    if (column := table.find_column(reader.MACHINE_HEADINGS)) is None:
        return {}
    scores = read_numbers(table, column)
    return {
        (row.prompt.casefold(), row.id): score
        for row in reader.iter_rating_rows(table, [trait])
        if (score := scores[row.index]) is not None
    }


def predict_machine_scores(
    name: str, essays: Sequence[EssayRow], ratings: Sequence[RaterRead], scale: Scale, language: str
) -> dict[Hashable, float]:
    """Return out-of-fold scores from a model per prompt, trained on the mean of `ratings`."""
    from scoring.task import Essay, Task, Trait
    from scoring.training import Training

    scores_by_essay: dict[Hashable, list[float]] = {}
    for rating in ratings:
        scores_by_essay.setdefault(rating.essay, []).append(rating.score)
    prompts: dict[str, list[Essay]] = {}
    for row in essays:
        # The rating table need not have a prompt column.
        keys = [
            key for key in ((row.prompt.casefold(), row.id), ("", row.id)) if key in scores_by_essay
        ]
        if keys:
            essay = Essay(row.id, row.text, {"score": fmean(scores_by_essay[keys[0]])})
            prompts.setdefault(keys[0][0], []).append(essay)
    if not prompts:
        raise InputError(f"{name}: none of these essays has an id that was rated.")
    task = Task((Trait("score", scale),), language=language)
    return {
        (prompt, essay_id): score.raw
        for prompt, prompt_essays in prompts.items()
        for essay_id, score in Training(task, prompt_essays).fit().held_out_scores["score"].items()
    }


def _build_rater_row(
    profile: RaterProfile, halo: Halo | None, warnings: Sequence[str]
) -> list[Cell]:
    return [
        *(profile.rater, profile.n, profile.severity.value, profile.standard_error, profile.points),
        *(
            profile.infit,
            profile.outfit,
            profile.mean,
            profile.sd,
            profile.peers.qwk.value,
            profile.machine.qwk.value,
        ),
        *(
            halo.r.value if halo else None,
            profile.drift.shift.value if profile.drift.alert else None,
        ),
        *(profile.subset + 1, "; ".join(warnings)),
    ]


class RaterTable:
    """The statistics of each rater, in descending order of severity."""

    def __init__(
        self, pool: RaterPool, halos: Mapping[str, Halo], warnings: Mapping[str, Sequence[str]]
    ) -> None:
        self.pool, self.halos, self.warnings = pool, halos, warnings
        self.raters = sorted(
            pool.raters, key=lambda profile: (-(profile.severity.value or 0), profile.rater)
        )
        self.rows = [
            _build_rater_row(profile, halos.get(profile.rater), warnings[profile.rater])
            for profile in self.raters
        ]

    def to_json(self) -> list[dict[str, object]]:
        return [
            dict(zip(HEADER, row, strict=True))
            | {
                "concerns": self.warnings[profile.rater],
                "linked": self.pool.subsets == 1 or self.pool.machine_linked,
                "figures": asdict(profile)
                | {
                    "halo": asdict(self.halos[profile.rater])
                    if profile.rater in self.halos
                    else None
                },
            }
            for profile, row in zip(self.raters, self.rows, strict=True)
        ]

    def format_text(self) -> str:
        """Return an aligned table and its legend, omitting empty columns."""
        columns = [
            [name, *("" if cell is None else _format_cell(cell) for cell in cells)]
            for name, *cells in zip(HEADER, *self.rows, strict=True)
            if any(cell not in (None, "") for cell in cells)
            and (name != "subset" or self.pool.subsets > 1)
        ]
        legend = self.raters[0].severity.why or (
            "Severity is in logits, and higher is harsher. Points is how far a rater's scores lie "
            "above the median rater's."
        )
        sections = format_table(list(zip(*columns, strict=True))), legend, self.pool.linking
        return "\n\n".join(filter(None, sections))


def _format_cell(cell: Cell) -> str:
    return f"{cell:z.2f}" if isinstance(cell, float) else str(cell)
