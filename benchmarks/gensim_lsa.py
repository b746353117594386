# /// script
# requires-python = "==3.13.*"
# dependencies = ["gensim>=4.4"]
# ///
"""Time gensim's LSA on the inputs that `benchmarks.lsa` wrote, and print the result as JSON."""

import json
import sys
import time
from pathlib import Path

from gensim.corpora import Dictionary
from gensim.matutils import Sparse2Corpus
from gensim.models import LogEntropyModel, LsiModel
from scipy.sparse import load_npz


def time_gensim(input_directory: Path, dimension_count: int) -> dict[str, object]:
    words = json.loads((input_directory / "words.json").read_text())
    cells = load_npz(input_directory / "cells.npz")

    started = time.process_time()
    dictionary = Dictionary(words)
    dictionary.filter_extremes(no_below=2, no_above=1, keep_n=None)
    bags = [*map(dictionary.doc2bow, words)]
    LsiModel(LogEntropyModel(bags)[bags], dimension_count, dictionary, random_seed=0)
    space_seconds = time.process_time() - started

    started = time.process_time()
    terms = dict(enumerate(map(str, range(cells.shape[1]))))
    model = LsiModel(Sparse2Corpus(cells.T), dimension_count, terms, random_seed=0)
    return {
        "space_seconds": space_seconds,
        "svd_seconds": time.process_time() - started,
        "singular_values": model.projection.s.tolist(),
    }


if __name__ == "__main__":
    print(json.dumps(time_gensim(Path(sys.argv[1]), int(sys.argv[2]))))
