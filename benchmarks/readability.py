"""Readability formulas compared with the CLEAR corpus's published values and human ratings."""

from pathlib import Path

from benchmarks.data import read_rows
from scoring.psychometrics.agreement import compute_pearson_r
from scoring.text.analysis import analyse_text
from scoring.text.readability import compute_dale_chall, compute_flesch_ease


def run(data_directory: Path, arguments: list[str]) -> None:
    rows = read_rows(data_directory / "readability" / "excerpts.csv")
    texts = [analyse_text(row["text"]) for row in rows]
    ease = [float(row["score"]) for row in rows]
    print(f"r over {len(rows):,} excerpts")
    print(f"{'':12}{'with its column':>18}{'with people':>14}{'column with people':>21}")
    for name, formula, column in (
        ("Flesch", compute_flesch_ease, "flesch_reading_ease"),
        ("Dale-Chall", compute_dale_chall, "new_dale_chall"),
    ):
        computed = [formula(text) or 0.0 for text in texts]
        published = [float(row[column]) for row in rows]
        correlations = (
            compute_pearson_r(computed, published),
            compute_pearson_r(computed, ease),
            compute_pearson_r(published, ease),
        )
        print(f"{name:12}{correlations[0]:18.3f}{correlations[1]:14.3f}{correlations[2]:21.3f}")
