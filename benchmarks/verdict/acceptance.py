"""The essays that a teacher opens over successive assignments on one rubric."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from benchmarks.data import EssaySet
from benchmarks.verdict.classroom import Classroom
from scoring.psychometrics import acceptance
from scoring.psychometrics.rubric_evidence import ScoreTable
from scoring.rubric_training import RubricTraining
from scoring.task import PooledPrompt

CLASS_SIZE = 28
ASSIGNMENT_COUNT = 6


@dataclass(frozen=True)
class Outcome:
    """One assignment. Without an offer, the teacher grades every essay blind."""

    number: int
    blind_count: int
    flagged_count: int = 0
    doubtful_count: int = 0
    # For each accepted essay, whether its grade is within one step; and for each of its traits.
    is_close: list[bool] = field(default_factory=list)
    is_trait_close: list[bool] = field(default_factory=list)
    shown_percentage: float = 0


def simulate_year(
    essay_sets: Sequence[EssaySet], weights: Sequence[float], seed: int
) -> Iterator[Outcome]:
    """Yield an outcome per assignment. Later models train only on the opened essays."""
    generator = random.Random(seed)
    large_sets = [essay_set for essay_set in essay_sets if len(essay_set.essays) >= CLASS_SIZE]
    pool: list[PooledPrompt] = []
    earlier: list[ScoreTable] = []
    for number, essay_set in enumerate(generator.sample(large_sets, ASSIGNMENT_COUNT), 1):
        rubric = RubricTraining(essay_set.task, pool).fit()
        essays = generator.sample(essay_set.essays, CLASS_SIZE)
        classroom = Classroom(essay_set.task, essays, weights, rubric, list(earlier))
        if not earlier:
            classroom.grade_essays(list(classroom.ungraded))
        yield _grade_assignment(classroom, number)
        graded = tuple(classroom.essays[essay_id] for essay_id in classroom.graded_ids)
        pool.insert(0, PooledPrompt(essay_set.name, essay_set.task, graded))
        earlier.append(classroom.get_graded_table(with_recorded_scores=False))


def _grade_assignment(classroom: Classroom, number: int) -> Outcome:
    while classroom.ungraded:
        evidence = classroom.get_page_evidence()
        if acceptance.evaluate_acceptance(evidence, evidence.graded, CLASS_SIZE).is_offered:
            return _accept_rest(classroom, number)
        classroom.grade_essays(classroom.select_next_essays(1))
    return Outcome(number, CLASS_SIZE)


def _accept_rest(classroom: Classroom, number: int) -> Outcome:
    evidence, rest = classroom.get_page_evidence(), classroom.get_ungraded_table()
    flagged = [essay_id for essay_id, result in classroom.ungraded.items() if result.flags]
    unflagged = np.array([essay_id for essay_id in classroom.ungraded if essay_id not in flagged])
    is_doubtful = acceptance.find_doubtful_essays(evidence, rest)
    accepted = ScoreTable(*(values[~is_doubtful] for values in rest))
    margins = [trait.margin for trait in evidence.traits]
    outcome = Outcome(
        number,
        len(classroom.blind_ids),
        len(flagged),
        int(is_doubtful.sum()),
        evidence.total.find_close_scores(accepted.combine_traits(evidence.total_weights)).tolist(),
        (np.abs(accepted.score - accepted.human) <= margins).ravel().tolist(),
        acceptance.estimate_rest_close_share(evidence, skip_doubtful=True).value or 0,
    )
    classroom.grade_essays([*flagged, *unflagged[is_doubtful].tolist()], is_blind=False)
    return outcome


def format_results(label: str, outcomes: Sequence[Outcome]) -> str:
    counts = [
        fmean(outcome.blind_count for outcome in outcomes),
        fmean(outcome.flagged_count for outcome in outcomes),
        fmean(outcome.doubtful_count for outcome in outcomes),
    ]
    row = f"{label:26}{len(outcomes):8}{fmean(bool(o.is_close) for o in outcomes):9.0%}"
    row += "".join(f"{count:9.1f}" for count in (sum(counts), *counts))
    if is_close := [value for outcome in outcomes for value in outcome.is_close]:
        shown = sum(o.shown_percentage * len(o.is_close) for o in outcomes) / len(is_close)
        by_trait = fmean(value for outcome in outcomes for value in outcome.is_trait_close)
        row += f"{len(is_close):9}{shown / 100:9.1%}{fmean(is_close):9.1%}{by_trait:9.1%}"
    return row


HEADER = f"{'':26}{'Classes':>8}" + "".join(
    f"{name:>9}"
    for name in (
        *("Offered", "Opened", "Blind", "Flagged", "Doubtful"),
        *("Accepted", "Shown", "Close", "By trait"),
    )
)
