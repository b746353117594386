"""Feedback: ideas, coverage, relevance, repetition, coherence, spelling, grammar and speed.

Each data set has a `tuning` and a `held-out` part. The defaults were tuned on `tuning` only.
"""

import argparse
import os
from pathlib import Path

from benchmarks.feedback import ideas, meaning, mechanics, speed

MEASUREMENTS = {
    # Runs first, so that it includes the cold start.
    "speed": speed.measure_speed,
    "thesis": ideas.measure_thesis,
    "top-essays": ideas.measure_top_essays,
    "first-comment": ideas.measure_first_comments,
    "coverage": meaning.measure_coverage,
    "left-out": meaning.measure_omitted_sections,
    "off-topic": meaning.measure_off_topic,
    "restatement": meaning.measure_restatement,
    "coherence": meaning.measure_coherence,
    "spelling": mechanics.measure_spelling,
    "grammar": mechanics.measure_grammar,
    "grammar-precision": mechanics.measure_grammar_precision,
}


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks feedback")
    parser.add_argument("--only", nargs="+", choices=MEASUREMENTS, default=list(MEASUREMENTS))
    parser.add_argument("--part", choices=("held-out", "tuning"), default="held-out")
    parser.add_argument("--no-encoder", action="store_true", help="use LSA and shared words alone")
    parser.add_argument(
        "--show-first-comments", action="store_true", help="print the essays and comments to judge"
    )
    options = parser.parse_args(arguments)
    if options.no_encoder:
        os.environ["ENCODER"] = "none"
    if options.show_first_comments:
        ideas.show_first_comments(data_directory, options.part == "tuning")
        return
    for name in options.only:
        print(f"\n{name} ({options.part})", flush=True)
        MEASUREMENTS[name](data_directory, options.part == "tuning")
