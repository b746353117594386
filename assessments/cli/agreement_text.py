"""Plain-text formatting of an evaluation and its gates."""

from assessments.cli.text_table import format_table
from scoring.psychometrics.estimates import Estimate
from scoring.psychometrics.evaluation import Evaluation
from scoring.psychometrics.fairness import Fairness
from scoring.psychometrics.gates import GateReport

METRIC_LABELS = {
    "qwk": "QWK",
    "r": "Correlation",
    "smd": "SMD",
    "rmse": "RMSE",
    "r2": "R²",
    "exact": "Exact agreement, %",
    "adjacent": "Within one step, %",
    "kappa": "Kappa",
}
PERCENTAGE_METRICS = ("exact", "adjacent")
GATE_STATE_LABELS = {
    "pass": "pass",
    "fail": "FAIL",
    "too_few": "too few essays",
    "inconclusive": "could be chance",
    "not_checked": "not checked",
}
VERDICT_MESSAGES = {
    "pass": "The model passes its gates.",
    "fail": "The model fails its gates. A person should check each of its scores.",
    "too_few": "There are too few essays to tell whether the model passes its gates.",
}


class EstimateFormatter:
    """A formatter of estimates, which collects the reasons for undefined ones as footnotes."""

    def __init__(self) -> None:
        self.reasons: dict[str, int] = {}

    def format_estimate(self, estimate: Estimate, digits: int = 3) -> str:
        text = "undefined" if estimate.value is None else f"{estimate.value:z.{digits}f}"
        if estimate.low is not None:
            text += f" ({estimate.low:z.{digits}f} to {estimate.high:z.{digits}f})"
        if estimate.why:
            text += f" [{self.reasons.setdefault(estimate.why, len(self.reasons) + 1)}]"
        return text

    def __str__(self) -> str:
        return "\n".join(f"[{number}] {reason}" for reason, number in self.reasons.items())


def format_agreement_report(evaluation: Evaluation, verdict: GateReport) -> str:
    formatter = EstimateFormatter()
    gates = [
        [
            gate.label,
            gate.limit,
            f"{gate.figure.n:,}",
            formatter.format_estimate(gate.figure),
            GATE_STATE_LABELS[gate.state],
        ]
        for gate in verdict.gates
    ]
    sections = [
        VERDICT_MESSAGES[verdict.state],
        format_table([["Gate", "Limit", "n", "Figure (95% interval)", "Result"], *gates]),
        _format_agreement(evaluation, formatter),
        _format_true_scores(evaluation, formatter),
        *(_format_fairness(fairness, formatter) for fairness in evaluation.fairness),
    ]
    return "\n\n".join(filter(None, [*sections, str(formatter)]))


def _format_agreement(evaluation: Evaluation, formatter: EstimateFormatter) -> str:
    comparisons = (evaluation.continuous, evaluation.rounded, evaluation.human_human)
    rows = [
        ["Against human 1", "Machine, as given", "Machine, rounded", "Human 2", "Degradation"],
        ["n", *(f"{comparison.n:,}" for comparison in comparisons), ""],
    ]
    for name, label in METRIC_LABELS.items():
        digits = 1 if name in PERCENTAGE_METRICS else 3
        cells = [
            formatter.format_estimate(getattr(comparison, name), digits)
            for comparison in comparisons
        ]
        if name in (*PERCENTAGE_METRICS, "kappa"):
            cells[0] = ""
        degradation = evaluation.degradation_rounded.get(name)
        rows.append(
            [
                label,
                *cells,
                formatter.format_estimate(
                    Estimate(degradation.value, degradation.n, why=degradation.why), digits
                )
                if degradation
                else "",
            ]
        )
    return format_table(rows)


def _format_true_scores(evaluation: Evaluation, formatter: EstimateFormatter) -> str:
    def format_with_count(estimate: Estimate) -> str:
        return formatter.format_estimate(estimate) + (
            f", n = {estimate.n:,}" if estimate.value is not None else ""
        )

    rows = [["Correlation with", "Machine", "As many other readers", "Spearman-Brown"]]
    names = ("one reader", "the mean of two", "the mean of three")
    for name, panel in zip(names, evaluation.panels, strict=True):
        rows.append(
            [
                name,
                *map(format_with_count, (panel.with_machine, panel.with_panel, panel.reliability)),
            ]
        )
    return f"PRMSE: {format_with_count(evaluation.true_score.prmse)}\n\n{format_table(rows)}"


def _format_fairness(fairness: Fairness, formatter: EstimateFormatter) -> str:
    rows = [[f"By {fairness.category}", "n", "DSM", "QWK", "Correlation", "RMSE"]]
    for group in fairness.groups:
        estimates = (group.dsm, group.agreement.qwk, group.agreement.r, group.agreement.rmse)
        rows.append([group.name, f"{group.n:,}", *map(formatter.format_estimate, estimates)])
    hidden_note = (
        f"\nGroups too small to show: {fairness.hidden_groups}" if fairness.hidden_groups else ""
    )
    return (
        f"{format_table(rows)}{hidden_note}\nAdjusted R² of the groups on accuracy "
        f"{formatter.format_estimate(fairness.osa)}, on the difference "
        f"{formatter.format_estimate(fairness.osd)}, and on the "
        f"difference at equal human scores {formatter.format_estimate(fairness.csd)}"
    )
