"""The scikit-learn pipeline that is the baseline of the speed benchmarks.

Usage: python -m benchmarks.baseline GRADED NEW OUTPUT
"""

import csv
import sys
from pathlib import Path

from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import Pipeline, make_pipeline, make_union


def build_pipeline() -> Pipeline:
    word_vectorizer = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    character_vectorizer = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(3, 5), min_df=2, sublinear_tf=True
    )
    return make_pipeline(
        make_union(word_vectorizer, character_vectorizer),
        TruncatedSVD(300, random_state=0),
        RidgeCV(),
    )


def main(graded_path: Path, new_path: Path, output_path: Path) -> None:
    with (
        graded_path.open(encoding="utf-8") as graded_file,
        new_path.open(encoding="utf-8") as new_file,
    ):
        graded_rows, new_rows = list(csv.DictReader(graded_file)), list(csv.DictReader(new_file))
    model = build_pipeline().fit(
        [row["text"] for row in graded_rows], [float(row["score"]) for row in graded_rows]
    )
    scores = model.predict([row["text"] for row in new_rows])
    with output_path.open("w", newline="") as file:
        csv.writer(file).writerows(zip((row["id"] for row in new_rows), scores, strict=True))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
