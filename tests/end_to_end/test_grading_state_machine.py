"""Grades and alerts stay consistent under any order of operations.

STATE_MACHINE_RUNS=20 replaces the seeded runs by 20 random ones.
"""

import os
from collections import Counter

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.support.grading_machine import OPERATIONS, GradingMachine

RANDOM_RUN_COUNT = int(os.environ.get("STATE_MACHINE_RUNS", "0"))
SETTINGS = settings(
    max_examples=RANDOM_RUN_COUNT or 2,
    stateful_step_count=60 if RANDOM_RUN_COUNT else 40,
    derandomize=False,
    phases=[Phase.generate],
    database=None,
    deadline=None,
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)


def test_invariants_hold_after_every_operation(db):
    counts = Counter()

    def create_machine():
        return GradingMachine(counts, prefers_uncovered=not RANDOM_RUN_COUNT)

    factory = create_machine if RANDOM_RUN_COUNT else seed(0)(create_machine)
    run_state_machine_as_test(factory, settings=SETTINGS)
    print(dict(counts))
    assert OPERATIONS.keys() - counts.keys() == set(), "These operations never took effect."
    assert counts["finished_essays"] > 0
