"""The verdict against the truth, and the essays that a teacher opens before accepting the rest."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from benchmarks.data import SCORE, EssaySet, load_asap, load_ellipse
from benchmarks.verdict import acceptance, gates, subgroups

PARTS = ("pages", "command", "acceptance", "traits", "subgroups")
ELLIPSE_TRAITS = ("cohesion", "syntax", "vocabulary", "phraseology", "grammar", "conventions")
# Smaller ELLIPSE prompts leave too few essays after 60 grades to measure a QWK.
MIN_PROMPT_SIZE = 100
FIRST_REPORTED_ASSIGNMENT = 3


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks verdict")
    parser.add_argument("--part", action="append", choices=PARTS, help="Repeats; default: all")
    parser.add_argument("--split", choices=("tuning", "report"), default="report")
    parser.add_argument("--draws", type=int, default=8, help="Classes a prompt, or half the years")
    parser.add_argument("--corpus", choices=("ASAP", "ELLIPSE"), help="For pages and command")
    options = parser.parse_args(arguments)
    split = slice(options.split == "report", None, 2)
    for part in options.part or PARTS:
        print(f"\n{part}")
        if part in ("pages", "command"):
            ellipse = load_ellipse(data_directory)[split]
            corpora = {
                "ASAP": load_asap(data_directory)[split],
                "ELLIPSE": [item for item in ellipse if len(item.essays) >= MIN_PROMPT_SIZE],
            }
            if options.corpus:
                corpora = {options.corpus: corpora[options.corpus]}
            _report_gates(corpora, options.draws, on_pages=part == "pages")
        elif part == "subgroups":
            print(subgroups.HEADER)
            for essay_count in (60, 240, 1000):
                for difference in (0, 0.5):
                    print(subgroups.format_results(essay_count, difference))
        else:
            names = (SCORE,) if part == "acceptance" else ELLIPSE_TRAITS
            _report_acceptance(load_ellipse(data_directory, names)[split], 2 * options.draws)


def _report_gates(corpora: dict[str, list[EssaySet]], draw_count: int, *, on_pages: bool) -> None:
    print(gates.HEADER)
    all_classes = []
    for corpus, essay_sets in corpora.items():
        for essay_set in essay_sets:
            classes = [
                list(gates.simulate_class(essay_set, seed, on_pages=on_pages))
                for seed in range(draw_count)
            ]
            print(gates.format_results(f"{corpus} {essay_set.name}"[:21], classes), flush=True)
            all_classes += classes
    print(gates.format_results("All", all_classes))


def _report_acceptance(essay_sets: Sequence[EssaySet], year_count: int) -> None:
    weights = [1] * len(essay_sets[0].task.traits)
    outcomes = [
        outcome
        for seed in range(year_count)
        for outcome in acceptance.simulate_year(essay_sets, weights, seed)
    ]
    print(acceptance.HEADER)
    for number in range(1, acceptance.ASSIGNMENT_COUNT + 1):
        selected = [outcome for outcome in outcomes if outcome.number == number]
        print(acceptance.format_results(f"Assignment {number}", selected))
    later = [outcome for outcome in outcomes if outcome.number >= FIRST_REPORTED_ASSIGNMENT]
    print(acceptance.format_results(f"From assignment {FIRST_REPORTED_ASSIGNMENT} on", later))
