"""CPU time of feedback generation with every critic enabled."""

import time
from pathlib import Path
from statistics import median

from benchmarks.data import load_asap
from scoring.feedback.config import FeedbackConfig
from scoring.feedback.generator import FeedbackGenerator

ESSAY_COUNT = 10


def measure_speed(data_directory: Path, use_tuning_part: bool) -> None:
    essay_sets = load_asap(data_directory)
    texts = [
        essay.text for essay in essay_sets[0].select_folds(range(1, 5) if use_tuning_part else [0])
    ]
    essays = sorted(texts, key=lambda text: abs(len(text.split()) - 500))[: ESSAY_COUNT + 1]
    started = time.process_time()
    generator = FeedbackGenerator(
        FeedbackConfig(essay_sets[0].task.prompt, essay_sets[5].task.sources)
    )
    generator.generate_feedback(essays.pop())
    print(f"  {time.process_time() - started:.2f} s to load, read a 1,600-word source and give one")

    def time_feedback(text: str) -> float:
        started = time.process_time()
        generator.generate_feedback(text)
        return time.process_time() - started

    new = median(map(time_feedback, essays))
    revised = median(
        time_feedback(f"{text} Computers also help me {n} ways.") for n, text in enumerate(essays)
    )
    print(f"  {new:.2f} s for a new 500-word essay, and {revised:.2f} s for a revision of it")
    long_text = " ".join(texts[:15])
    print(f"  {time_feedback(long_text):.2f} s for {len(long_text.split()):,} words")
