"""The JSON report of `grade --report`: the agreement to expect on the essays not yet graded."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from assessments.cli.grading import GradedBatch
from scoring.experiments.model_evidence import build_model_evidence
from scoring.psychometrics.forecast import ScoreEvidence
from scoring.psychometrics.gates import check_forecast_gates
from scoring.psychometrics.rubric_evidence import RubricEvidence, ScoreTable

Json = dict[str, Any]


def build_prompt_report(graded: GradedBatch) -> Json:
    """Return the figures of each trait of one batch, and of the traits' mean."""
    names = [trait.name for trait in graded.batch.task.traits]
    evidence = _build_evidence(graded)
    traits = {
        name: _serialize_evidence(trait)
        | {"graded_count": sum(name in essay.scores for essay in graded.batch.training_essays)}
        for name, trait in zip(names, evidence.traits, strict=True)
    }
    unpassed = [name for name in names if traits[name]["verdict"] != "pass"]
    comparable = [name for name in unpassed if len(names) > 1 and traits[name]["qwk"] is not None]
    return {
        "prompt": graded.batch.rows[0].prompt or None,
        "traits": traits,
        "rubric": _serialize_evidence(evidence.total),
        "weakest_trait": min(comparable, key=lambda name: traits[name]["qwk"], default=None),
    }


def combine_prompt_reports(prompts: Sequence[Json]) -> Json:
    """Return `prompts`, beside the figures of the first trait of the first one."""
    first_trait: Json = next(iter(prompts[0]["traits"].values()))
    return first_trait | {"prompts": list(prompts)}


def _build_evidence(graded: GradedBatch) -> RubricEvidence:
    batch = graded.batch
    if graded.model is None:
        scales = [trait.scale for trait in batch.task.traits]
        empty = ScoreTable(*np.zeros((3, 0, len(scales))))
        return RubricEvidence(scales, [1] * len(scales), empty, empty)
    return build_model_evidence(
        graded.model,
        [essay for essay in batch.training_essays if essay.scores],
        [essay.result for essay in graded.essays if not essay.human_scores],
    )


def _serialize_evidence(evidence: ScoreEvidence) -> Json:
    forecast, report = evidence.forecast, check_forecast_gates(evidence)
    return {
        "qwk": forecast.qwk.value,
        "qwk_low": forecast.qwk.low,
        "qwk_high": forecast.qwk.high,
        "graded_count": forecast.graded_count,
        "verdict": report.state,
        "earlier_count": forecast.earlier_count,
        "ungraded_count": forecast.ungraded_count,
        "margin": forecast.margin,
        "close": asdict(forecast.close),
        "gates": [asdict(gate) for gate in report.gates if gate.state != "not_checked"],
    }
