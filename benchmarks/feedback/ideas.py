"""Accuracy of the thesis mark, false comments on strong essays, and the first comment's quality."""

import random
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.data import EssaySet, load_asap, read_rows
from scoring.feedback.config import FeedbackConfig
from scoring.feedback.generator import FeedbackGenerator
from scoring.feedback.results import Comment
from scoring.task import Essay

# Model-labelled. For each essay id, the offsets of every sentence that is accepted as its thesis.
THESIS_LABELS_PATH = Path(__file__).with_name("thesis_labels.csv")
# Model-labelled. The columns are id, rule, start, end and verdict, which is "yes" or "no".
VERDICTS_PATH = Path(__file__).with_name("first_comment_verdicts.csv")
TOP_ESSAYS_PER_PROMPT = 25
SCORE_BANDS = 5
# The seed of each draw that has been made. The last is measured, without the earlier ones' essays,
# because the rules were revised after those were judged.
DRAW_SEEDS = (17, 18)
MEANING_CRITICS = ("ideas", "relevance", "repetition")


def measure_thesis(data_directory: Path, use_tuning_part: bool) -> None:
    """Print how often the first marked thesis is a labelled one. Both parts use the same labels."""
    labels = {
        row["id"]: [tuple(map(int, span.split("-"))) for span in row["spans"].split()]
        for row in read_rows(THESIS_LABELS_PATH)
    }
    essay_sets = load_asap(data_directory)[:2]
    for name, has_prompt in {"with the prompt": True, "from the text alone": False}.items():
        correct_count = 0
        for essay_set in essay_sets:
            prompt = essay_set.task.prompt if has_prompt else ""
            generator = FeedbackGenerator(FeedbackConfig(prompt, critics=("ideas",)))
            for essay in (essay for essay in essay_set.essays if essay.id in labels):
                marks, expected = (
                    generator.generate_feedback(essay.text).structure,
                    labels[essay.id],
                )
                if marks and marks[0].role == "thesis":
                    middle = (marks[0].start + marks[0].end) / 2
                    correct_count += any(start <= middle < end for start, end in expected)
                else:
                    correct_count += not expected
        print(f"  {name:22}{correct_count} of {len(labels)} first marked theses are right")


def measure_top_essays(data_directory: Path, use_tuning_part: bool) -> None:
    """Print the fraction of each prompt's highest-scoring essays that get an unlikely comment."""
    names = ("relevance", "repetition", "no-position")
    totals: Counter[str] = Counter()
    essay_sets = load_asap(data_directory)
    for essay_set in essay_sets:
        generator, counts = _build_generator(essay_set, MEANING_CRITICS), Counter[str]()
        for essay in _sort_by_score(essay_set, use_tuning_part)[-TOP_ESSAYS_PER_PROMPT:]:
            comments = generator.generate_feedback(essay.text).comments
            counts.update({label for c in comments for label in (c.critic, c.rule)})
        print(f"  prompt {essay_set.name}: " + ", ".join(f"{counts[n]} {n}" for n in names))
        totals += counts
    essay_count = TOP_ESSAYS_PER_PROMPT * len(essay_sets)
    print(f"  of {essay_count}: " + ", ".join(f"{totals[n] / essay_count:.1%} {n}" for n in names))


def measure_first_comments(data_directory: Path, use_tuning_part: bool) -> None:
    """Print the fraction of first comments that `VERDICTS_PATH` judges right and useful."""
    verdicts = {
        ",".join(row[name] for name in ("id", "rule", "start", "end")): row["verdict"]
        for row in read_rows(VERDICTS_PATH)
    }
    counts = Counter(
        verdicts.get(_format_verdict_key(essay, comment), "unjudged")
        for _, essay, comment in _draw_first_comments(data_directory, use_tuning_part)
    )
    print(f"  {counts['yes']} of {counts.total()} first comments are right and useful")
    if counts["unjudged"]:
        print(f"  {counts['unjudged']} have no verdict. Print them with --show-first-comments")


def show_first_comments(data_directory: Path, use_tuning_part: bool) -> None:
    """Print each drawn essay with its first comment, and the start of its row of verdicts."""
    previous_name = None
    for essay_set, essay, comment in _draw_first_comments(data_directory, use_tuning_part):
        if essay_set.name != previous_name:
            print(f"\n===== Prompt {essay_set.name}\n{textwrap.fill(essay_set.task.prompt, 100)}")
        previous_name = essay_set.name
        print(f"\n--- Essay {essay.id}, scored {essay.scores['score']:g}\n{essay.text}")
        if comment:
            print(f"ON: {comment.quote or '(the whole text)'}\nCOMMENT: {comment.message}")
        print(f"ROW: {_format_verdict_key(essay, comment)},")


def _draw_first_comments(
    data_directory: Path, use_tuning_part: bool
) -> Iterator[tuple[EssaySet, Essay, Comment | None]]:
    """Yield one random essay from each fifth of each prompt's essays, ordered by score."""
    rngs = [random.Random(seed) for seed in DRAW_SEEDS]
    for essay_set in load_asap(data_directory):
        generator, essays = _build_generator(essay_set), _sort_by_score(essay_set, use_tuning_part)
        for band in range(SCORE_BANDS):
            first, stop = (len(essays) * edge // SCORE_BANDS for edge in (band, band + 1))
            candidates = essays[first:stop]
            for rng in rngs:
                essay = rng.choice(candidates)
                candidates.remove(essay)
            comments = generator.generate_feedback(essay.text).comments
            yield essay_set, essay, comments[0] if comments else None


def _format_verdict_key(essay: Essay, comment: Comment | None) -> str:
    if comment is None:
        return f"{essay.id},none,0,0"
    return f"{essay.id},{comment.rule},{comment.start},{comment.end}"


def _sort_by_score(essay_set: EssaySet, use_tuning_part: bool) -> list[Essay]:
    essays = essay_set.select_folds(range(1, 5) if use_tuning_part else [0])
    return sorted(essays, key=lambda essay: essay.scores["score"])


def _build_generator(
    essay_set: EssaySet, critics: tuple[str, ...] = FeedbackConfig.critics
) -> FeedbackGenerator:
    task = essay_set.task
    return FeedbackGenerator(FeedbackConfig(task.prompt, task.sources, critics=critics))
