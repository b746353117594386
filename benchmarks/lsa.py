"""LSA: correlation with human similarity on the Lee corpus, and speed and error against gensim."""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array, save_npz
from scipy.sparse.linalg import svds

from benchmarks.data import read_rows
from scoring.embeddings.lsa.matrix import build_term_matrix
from scoring.embeddings.lsa.space import build_space, normalize_vectors
from scoring.embeddings.lsa.terms import extract_terms
from scoring.numerics.svd import compute_truncated_svd
from scoring.psychometrics.agreement import compute_pearson_r
from scoring.settings import Settings
from scoring.text.analysis import analyse_text
from tests.support.installation import ROOT

DIMENSION_COUNT = 300
GENSIM_SCRIPT = ROOT / "benchmarks" / "gensim_lsa.py"


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks lsa")
    parser.add_argument("--only", choices=["lee", "speed"])
    only = parser.parse_args(arguments).only
    if only != "speed":
        _measure_lee_correlation(data_directory)
    if only != "lee":
        _measure_speed(data_directory)


def load_lee_corpus(
    data_directory: Path,
) -> tuple[list[str], list[str], list[tuple[int, int, float]]]:
    """Return the documents, the background texts, and (index, index, human similarity) triples."""
    documents, background, pairs = (
        read_rows(data_directory / "lee" / f"{name}.csv")
        for name in ("documents", "background", "similarities")
    )
    return (
        [row["text"] for row in documents],
        [row["text"] for row in background],
        [(int(row["doc_a"]), int(row["doc_b"]), float(row["similarity"])) for row in pairs],
    )


def _measure_lee_correlation(data_directory: Path) -> None:
    texts, background, pairs = load_lee_corpus(data_directory)
    documents, corpus = [*map(analyse_text, texts)], [*map(analyse_text, background)]
    print(f"Lee corpus: r of the cosine with people, over {len(pairs):,} pairs")
    for title, settings in {
        "default settings: documents and background": Settings(),
        "background alone": Settings(space_from="corpus"),
        f"background alone, k = {DIMENSION_COUNT}": Settings(
            space_from="corpus", k=DIMENSION_COUNT
        ),
    }.items():
        space = build_space(documents, corpus, settings)
        vectors = normalize_vectors(np.array([*map(space.fold_text, documents)]))
        cosines = [vectors[first] @ vectors[second] for first, second, _ in pairs]
        print(f"  {title:46}{compute_pearson_r(cosines, [rating for *_, rating in pairs]):.3f}")


def _run_gensim(words: list[list[str]], cells: csr_array) -> dict[str, Any]:
    """Time gensim in its own interpreter, because it has no build for Python 3.14."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "words.json").write_text(json.dumps(words))
        save_npz(Path(directory, "cells.npz"), cells)
        command = [ROOT / "scripts" / "uv", "run", "--quiet", "--script", GENSIM_SCRIPT]
        output = subprocess.check_output([*map(str, command), directory, str(DIMENSION_COUNT)])
    return dict(json.loads(output))


def _measure_speed(data_directory: Path) -> None:
    """Compare CPU time and singular value error with gensim, on identical terms and matrices."""
    settings = Settings(k=DIMENSION_COUNT)
    essays = [
        analyse_text(row["text"]) for row in read_rows(data_directory / "asap" / "essays.csv")
    ]
    words = [[*map(str, extract_terms(essay, settings)[0].tolist())] for essay in essays]
    cells = build_term_matrix(essays, [], settings).cells
    print(
        f"\n{cells.shape[0]:,} essays, {cells.shape[1]:,} terms, k = {DIMENSION_COUNT}, "
        f"seconds of CPU"
    )

    started = time.process_time()
    build_space(essays, [], settings)
    space_seconds = time.process_time() - started
    started = time.process_time()
    singular_values, _ = compute_truncated_svd(cells, DIMENSION_COUNT)
    svd_seconds = time.process_time() - started
    gensim = _run_gensim(words, cells)
    gensim_space, gensim_svd = gensim["space_seconds"], gensim["svd_seconds"]
    gensim_values = np.array(gensim["singular_values"])

    exact = np.sort(
        svds(cells.astype(float), DIMENSION_COUNT, return_singular_vectors=False, rng=0)
    )[::-1]
    print(f"{'':14}{'whole space':>14}{'SVD alone':>14}{'mean error':>14}{'worst error':>14}")
    for name, total, svd, values in (
        ("SecondReader", space_seconds, svd_seconds, singular_values),
        ("gensim", gensim_space, gensim_svd, gensim_values),
    ):
        errors = np.abs(values / exact - 1)
        print(f"{name:14}{total:14.2f}{svd:14.2f}{errors.mean():14.2%}{errors.max():14.2%}")
    print(
        f"{'times as fast':14}{gensim_space / space_seconds:14.2f}{gensim_svd / svd_seconds:14.2f}"
    )
