"""The `raters` command, which reports rater severity, fit, halo and drift."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from assessments.cli.command import FileCommand
from assessments.cli.inputs import load_texts
from corpora.schemas.agreement import infer_statistics_scale
from corpora.schemas.essays import drop_summary_rows
from corpora.schemas.ratings import detect_traits
from corpora.tables.reader import TABLE_SUFFIXES, load_table
from scoring.errors import InputError
from scoring.text.languages import parse_language_code


class Command(FileCommand):
    help = (
        "Measure raters: severity and fit from a many-facet Rasch model, use of the scale, halo, "
        "agreement with peers and the machine, and drift."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "ratings",
            type=Path,
            metavar="RATINGS",
            help="A table of id, rater and score. Optional columns: further traits, machine, "
            "time, seconds.",
        )
        add("--json", action="store_true", help="Write a JSON list, with every figure.")
        add("--trait", metavar="COLUMN", help="Measure this trait in place of the score.")
        add("--in-order", action="store_true", help="Take the rows as a history, and find drift.")
        add(
            "--essays",
            type=Path,
            metavar="FILE",
            help="The essays' texts. A model then scores them, and links raters who share none.",
        )
        add("--language", default="en", metavar="CODE", help="The language of the essays.")

    def run_command(self, options: Namespace) -> None:
        table = drop_summary_rows(load_table(options.ratings))
        traits = detect_traits(table)
        trait = table.header[table.require_column(options.trait)] if options.trait else "Overall"
        if trait not in traits:
            traits = (trait,)

        from assessments.cli import rater_report
        from scoring.psychometrics.halo import estimate_halo
        from scoring.psychometrics.rater_warnings import collect_rater_warnings
        from scoring.psychometrics.raters import profile_raters

        ratings = rater_report.group_ratings_by_trait(table, traits, options.in_order)
        if not ratings[trait]:
            raise InputError(f"{table.name}: every rating is a code, so no score can be measured.")
        scale = infer_statistics_scale(rating.score for rating in ratings[trait])
        if options.essays:
            essays, language = (
                load_texts(self, options.essays),
                parse_language_code(options.language),
            )
            self.add_message("Training a model on the ratings.")
            name = str(options.essays)
            machine_scores = rater_report.predict_machine_scores(
                name, essays, ratings[trait], scale, language
            )
        else:
            machine_scores = rater_report.read_machine_scores(table, trait)
        pool, halos = profile_raters(ratings[trait], scale, machine_scores), estimate_halo(ratings)
        rater_table = rater_report.RaterTable(pool, halos, collect_rater_warnings(pool, halos))
        if options.json:
            self.write_json(rater_table.to_json())
        elif self.output and self.output.suffix.lower() in TABLE_SUFFIXES:
            self.write_table(rater_report.HEADER, rater_table.rows)
        else:
            self.write_text(rater_table.format_text())
            return
        if pool.linking:
            self.add_message(pool.linking)
