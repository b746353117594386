"""How often the subgroup gate fails a simulated model, with and without a real difference."""

import numpy as np

from scoring.psychometrics.evaluation import evaluate_scores
from scoring.psychometrics.gates import check_gates
from scoring.scale import Scale

TRIAL_COUNT = 300
GROUP_COUNT = 4


def format_results(essay_count: int, difference: float) -> str:
    """Return a table row. The machine scores one of four equal groups `difference` SDs lower."""
    generator, scale = np.random.default_rng(0), Scale(-5, 5, 0.5)
    groups = np.arange(essay_count) % GROUP_COUNT
    beyond_limit_count = failure_count = 0
    for _ in range(TRIAL_COUNT):
        human, noise = generator.standard_normal((2, essay_count))
        machine = 0.8 * human + 0.6 * noise - difference * (groups == 0)
        evaluation = evaluate_scores(machine, human, scale, subgroups={"": [*map(str, groups)]})
        states = {gate.state for gate in check_gates(evaluation).gates if gate.name == "subgroup"}
        beyond_limit_count += states != {"pass"}
        failure_count += "fail" in states
    return (
        f"{essay_count:8}{difference:12.1f}"
        f"{beyond_limit_count / TRIAL_COUNT:14.0%}{failure_count / TRIAL_COUNT:8.0%}"
    )


HEADER = f"{'Essays':>8}{'Difference':>12}{'Beyond ±0.10':>14}{'Fails':>8}"
