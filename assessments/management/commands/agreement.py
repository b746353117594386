"""The `agreement` command, which compares machine scores with human scores."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from assessments.cli.command import FileCommand, format_count
from corpora.schemas.agreement import EXPECTED_HEADINGS, infer_statistics_scale, read_scores
from corpora.tables.reader import load_table
from scoring.scale import Scale


class Command(FileCommand):
    help = (
        "Report how a machine's scores agree with people's, and whether it passes its gates: "
        "QWK, correlation, SMD, PRMSE, degradation and differences by subgroup."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "scores",
            type=Path,
            metavar="SCORES",
            help="A table of machine and human1, and optionally human2 and more, and subgroup.",
        )
        add("--json", action="store_true", help="Write one JSON object.")
        add("--scale", metavar="MIN:MAX[:STEP]", help="Without it, the human scores set the step.")
        add(
            "--subgroup",
            action="append",
            default=[],
            metavar="COLUMN",
            help="Compare the groups in this column. Repeats.",
        )
        add("--small-groups", action="store_true", help="Also show groups of under 10 essays.")

    def run_command(self, options: Namespace) -> None:
        scale = Scale.parse(options.scale) if options.scale else None
        table = read_scores(load_table(options.scores, EXPECTED_HEADINGS), options.subgroup, scale)
        if table.excluded_count:
            self.add_message(
                f"Left out {format_count(table.excluded_count, 'row')} without both kinds of score."
            )

        from assessments.cli.agreement_text import format_agreement_report
        from scoring.psychometrics.evaluation import evaluate_scores
        from scoring.psychometrics.fairness import MIN_GROUP_SIZE
        from scoring.psychometrics.gates import check_gates

        evaluation = evaluate_scores(
            table.machine,
            table.humans,
            scale
            or infer_statistics_scale(
                rating for row in table.humans for rating in row if rating is not None
            ),
            rounded=[scale.round_to_point(score) for score in table.machine] if scale else None,
            subgroups=table.subgroups,
            min_group_size=1 if options.small_groups else MIN_GROUP_SIZE,
        )
        verdict = check_gates(evaluation)
        if not options.json:
            self.write_text(format_agreement_report(evaluation, verdict))
            return
        agreement = evaluation.continuous
        main_metrics = {
            name: getattr(agreement, name).value for name in ("qwk", "r", "smd", "rmse")
        }
        self.write_json(
            {"n": agreement.n, **main_metrics, "prmse": evaluation.true_score.prmse.value}
            | {"verdict": asdict(verdict), **asdict(evaluation)}
        )
