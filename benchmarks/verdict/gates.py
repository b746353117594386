"""The shown QWK and the gates against the truth, in classes that have no earlier assignment."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from benchmarks.data import EssaySet
from benchmarks.verdict.classroom import Classroom
from scoring.psychometrics.agreement import compute_qwk
from scoring.psychometrics.estimates import Estimate
from scoring.psychometrics.gates import MIN_AGREEMENT, MIN_ESSAYS, check_forecast_gates

CLASS_SIZE = 120
MAX_GRADES = 60
GRADES_PER_TRAINING = 5


@dataclass(frozen=True)
class VerdictRecord:
    """One verdict, with the true QWK of the ungraded essays."""

    shown: Estimate
    verdict: str
    # The QWK of the graded essays' held-out scores, and that of the unflagged ungraded essays.
    sample_qwk: float
    true_qwk: float


def simulate_class(essay_set: EssaySet, seed: int, *, on_pages: bool) -> Iterator[VerdictRecord]:
    """Yield the verdict after each training from `MIN_ESSAYS` to `MAX_GRADES` grades."""
    size = min(CLASS_SIZE, len(essay_set.essays))
    classroom = Classroom(essay_set.task, random.Random(seed).sample(essay_set.essays, size))
    while len(classroom.graded_ids) < MAX_GRADES:
        classroom.grade_essays(
            classroom.select_next_essays(GRADES_PER_TRAINING, with_spot_check=on_pages)
        )
        if len(classroom.graded_ids) >= MIN_ESSAYS:
            evidence = (
                classroom.get_page_evidence() if on_pages else classroom.get_command_evidence()
            ).total
            tables = (
                classroom.get_graded_table(with_recorded_scores=False),
                classroom.get_ungraded_table(),
            )
            sample_qwk, true_qwk = (compute_qwk(t.human[:, 0], t.score[:, 0]) or 0 for t in tables)
            verdict = check_forecast_gates(evidence).state
            yield VerdictRecord(evidence.forecast.qwk, verdict, sample_qwk, true_qwk)


def format_results(label: str, classes: Sequence[Sequence[VerdictRecord]]) -> str:
    """Return a table row. A teacher stops at the first pass, so only that one is counted."""
    records = [record for class_records in classes for record in class_records]
    passes = [
        first
        for class_records in classes
        if (first := next((record for record in class_records if record.verdict == "pass"), None))
    ]
    good_count = sum(class_records[-1].true_qwk >= MIN_AGREEMENT for class_records in classes)
    coverage = fmean((x.shown.low or 0) <= x.true_qwk <= (x.shown.high or 0) for x in records)
    return (
        f"{label:22}{len(classes):8}{fmean(x.true_qwk for x in records):8.3f}"
        f"{fmean(x.sample_qwk - x.true_qwk for x in records):+9.3f}"
        f"{fmean((x.shown.value or 0) - x.true_qwk for x in records):+9.3f}{coverage:9.0%}"
        f"{good_count:10}{len(passes):7}{sum(x.true_qwk < MIN_AGREEMENT for x in passes):12}"
    )


HEADER = (
    f"{'':22}{'Classes':>8}{'True':>8}{'Sample':>9}{'Shown':>9}{'Covered':>9}"
    f"{'True≥.70':>10}{'Pass':>7}{'Pass, <.70':>12}"
)
