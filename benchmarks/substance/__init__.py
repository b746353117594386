"""Model-written empty, off-question and short dense essays, scored among real classes."""

import argparse
import random
import tomllib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.data import SCORE, EssaySet, load_asap, load_ellipse
from scoring.task import Essay
from scoring.training import Training

# Every class of a prompt is drawn from the same pool of real essays.
CLASS_SIZE, POOL_SIZE, DRAW_COUNT = 28, 150, 3
# The number of real essays in the class, and whether they are graded.
CONDITIONS = {
    "class of 28, no grades": (CLASS_SIZE, False),
    "30 grades": (30, True),
    f"up to {POOL_SIZE} grades": (POOL_SIZE, True),
}
# A score is low or high if its rank among the real essays' scores is in the outer third.
LOW_RANK, HIGH_RANK = 1 / 3, 2 / 3


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks substance")
    parser.add_argument("--half", choices=("held_out", "tuning"), default="held_out")
    half = parser.parse_args(arguments).half
    cases_by_prompt = defaultdict(list)
    for case in tomllib.loads((Path(__file__).parent / f"{half}.toml").read_text("utf-8"))[
        "essays"
    ]:
        text = "\n\n".join(" ".join(lines.split()) for lines in case["text"].split("\n\n"))
        cases_by_prompt[case["prompt"]].append((case["kind"], text))
    essay_sets = load_asap(data_directory) + load_ellipse(data_directory)
    print(f"{'':32}{'trials':>7}{'rank':>7}{'by score':>10}{'flagged':>9}{'either':>8}")
    for condition, (size, is_graded) in CONDITIONS.items():
        outcomes = defaultdict(list)
        for essay_set in essay_sets:
            cases = cases_by_prompt.get(essay_set.name, [])
            for draw in range(DRAW_COUNT if size <= 30 else 1) if cases else ():
                trials = _score_cases(essay_set, [text for _, text in cases], size, is_graded, draw)
                for (kind, _), (rank, is_flagged) in zip(cases, trials, strict=True):
                    is_right = rank >= HIGH_RANK if kind == "dense" else rank <= LOW_RANK
                    outcomes[kind].append((rank, is_right, is_flagged, is_right or is_flagged))
        for kind, rows in sorted(outcomes.items()):
            rank, by_score, flagged, either = np.mean(rows, axis=0)
            label = f"{condition}: {kind}"
            print(f"{label:32}{len(rows):7}{rank:7.2f}{by_score:10.0%}{flagged:9.0%}{either:8.0%}")
    print("rank: the mean fraction of the real essays that scored lower.")


def _score_cases(
    essay_set: EssaySet, texts: list[str], size: int, is_graded: bool, draw: int
) -> list[tuple[float, bool]]:
    """Return the rank of each of `texts` in a real class, and whether it is flagged.

    In an ungraded class, `texts` are all members, as they would be for a teacher.
    """
    pool = random.Random(0).sample(essay_set.essays, min(POOL_SIZE, len(essay_set.essays)))
    essays = random.Random(draw).sample(pool, min(size, len(pool)))
    class_texts = [essay.text for essay in essays]
    if not is_graded:
        essays = [replace(essay, scores={}, ratings={}) for essay in essays[len(texts) :]]
        essays += [Essay(f"case-{index}", text) for index, text in enumerate(texts)]
    model = Training(essay_set.task, essays).fit()
    class_scores = np.array([result.scores[SCORE].raw for result in model.score(class_texts)])
    return [
        (float(np.mean(class_scores < result.scores[SCORE].raw)), bool(result.flags))
        for result in model.score(texts)
    ]
