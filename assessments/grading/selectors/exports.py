"""Scores as a table, with a row for each essay and trait."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from assessments.assignments.models.prompts import Prompt
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.models.scores import MachineScore
from assessments.grading.models import Grade
from assessments.grading.selectors.grade_records import find_outdated_grades, get_grades_of_record
from assessments.ratings.models.ratings import ResolvedScore
from assessments.ratings.selectors.rater_names import get_rater_names
from corpora.tables.writer import Cell

# The first columns match the `grade` command's. For a graded essay the machine score is out of
# fold.
HEADER = (
    *("id", "score", "raw", "low", "high", "flags", "provisional"),
    *("prompt", "trait", "student", "code", "human_score", "human_code", "human_basis"),
    *("human_needs", "human_reads", "model_version", "basis"),
    *("released_score", "released_grade", "released_points", "released_out_of"),
    *("released_code", "released_comment", "released_outdated", "released_reviewed"),
    "released_weight",
)
SCORE_FIELDS = ("score", "raw", "low", "high", "provisional", "code", "version__number", "basis")
HUMAN_FIELDS = ("value", "code", "basis", "needs", "reads")


def build_score_table(prompts: Iterable[Prompt]) -> tuple[tuple[str, ...], Iterator[list[Cell]]]:
    return HEADER, (row for prompt in prompts for row in _generate_rows(prompt))


def _generate_rows(prompt: Prompt) -> Iterator[list[Cell]]:
    traits = list(prompt.traits.all())
    current = MachineScore.objects.filter_current().filter(trait__in=traits)
    machine = {
        row[:2]: row[2:] for row in current.values_list("submission", "trait", *SCORE_FIELDS)
    }
    resolved = ResolvedScore.objects.filter(trait__in=traits).values_list(
        "submission", "trait", *HUMAN_FIELDS
    )
    names = get_rater_names(rater_key for *_, reads in resolved for rater_key, _ in reads)
    human = {
        row[:2]: (*row[2:-1], "; ".join(f"{names[key]} {value:g}" for key, value in row[-1]))
        for row in resolved
    }
    flags = defaultdict(list)
    active_flags = Flag.objects.filter(submission__prompt=prompt).exclude(
        state=Flag.State.DISMISSED
    )
    for pk, kind in active_flags.values_list("submission", "kind"):
        flags[pk].append(kind)

    essays = prompt.submissions.filter(replacement=None).select_related("student").defer("text")
    grades = get_grades_of_record(essays.values("pk"))
    outdated_reasons = find_outdated_grades(essays.values("pk"), grades)
    for essay in essays.iterator():
        pk, external_id = essay.pk, essay.external_id
        for trait in traits:
            machine_cells = machine.get((pk, trait.pk), (None,) * len(SCORE_FIELDS))
            score, raw, low, high, provisional, code, version, basis = machine_cells
            yield [
                *(external_id, score, raw if raw is None else round(raw, 4), low, high),
                *(";".join(flags[pk]), provisional),
                *(prompt.external_id or prompt.title, trait.name, essay.writer),
                essay.code or code,
                *human.get((pk, trait.pk), (None,) * len(HUMAN_FIELDS)),
                *(version, basis),
                *_get_released_cells(grades.get(pk), trait.pk),
                " ".join(outdated_reasons.get(pk, ())),
                grades[pk].reviewed if pk in grades else None,
                _get_released_weight(grades.get(pk), trait.pk),
            ]


def _get_released_weight(grade: Grade | None, trait_id: int) -> Cell:
    mark = grade.get_mark(trait_id) if grade else None
    return float(mark.get("weight", 1)) if mark else None


def _get_released_cells(grade: Grade | None, trait_id: int) -> list[Cell]:
    if grade is None:
        return [None] * 6
    mark = grade.get_mark(trait_id)
    score = mark["value"] if mark else None
    return [score, grade.label, grade.points, grade.out_of, grade.code, grade.comment]
