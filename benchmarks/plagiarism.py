"""Plagiarism detection: labelled answers, synthetic copies, index size and source attribution."""

import argparse
import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from pathlib import Path

from benchmarks.attacks import HOMOGLYPHS, split_sentences
from benchmarks.data import load_asap, read_rows
from scoring.integrity.index import MemoryIndex
from scoring.integrity.plagiarism import CLASS_SAMPLE_SIZE, fit_matcher
from scoring.integrity.similarity import find_matches
from scoring.integrity.sources import fit_source_finder
from scoring.task import Task
from scoring.text.analysis import analyse_text

INDEX_SIZES = (5_000, 50_000)
QUERY_COUNT = 300
COPIES_PER_OBFUSCATION = 20


def run(data_directory: Path, arguments: list[str]) -> None:
    parts = {
        "answers": _measure_labelled_answers,
        "planted": _measure_synthetic_copies,
        "index": _measure_index,
        "sources": _measure_source_attribution,
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks plagiarism")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; default: each")
    selected_parts = parser.parse_args(arguments).parts
    if unknown := set(selected_parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    for name in selected_parts or parts:
        parts[name](data_directory)


def _measure_labelled_answers(data_directory: Path) -> None:
    answers = read_rows(data_directory / "plagiarism" / "responses.csv")
    counts_by_label: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for prompt in read_rows(data_directory / "plagiarism" / "prompts.csv"):
        prompt_rows = [row for row in answers if row["prompt"] == prompt["prompt"]]
        task = Task((), prompt["prompt_text"], background=(prompt["source_text"],))
        matches = find_matches(task, [analyse_text(row["text"]) for row in prompt_rows])
        for number, row in enumerate(prompt_rows):
            essay_matches = [result for result in matches if result.essay == number]
            from_source = [result.match.kind for result in essay_matches if result.in_corpus]
            fallback = "matches only another answer" if essay_matches else "no match"
            counts_by_label[row["label"]][from_source[0] if from_source else fallback] += 1
    print("\nClough and Stevenson's answers")
    for label, counts in counts_by_label.items():
        print(f"{label:8}{', '.join(f'{count} {kind}' for kind, count in counts.items())}")
    originals = counts_by_label.pop("non")
    correct_count = originals["no match"] + sum(
        c["copied"] + c["paraphrased"] for c in counts_by_label.values()
    )
    flagged = originals.total() - originals["no match"]
    print(
        f"{correct_count} of {len(answers)} right against the source; {flagged} originals flagged"
    )


def _measure_synthetic_copies(data_directory: Path) -> None:
    rng = random.Random(0)

    def make_word_replacer(step: int) -> Callable[[str, str], str]:
        return lambda text, other: " ".join(
            word if index % step else rng.choice(other.split())
            for index, word in enumerate(text.split())
        )

    obfuscations: dict[str, Callable[[str, str], str]] = {
        "as it is": lambda text, other: text,
        "in look-alike letters": lambda text, other: text.translate(HOMOGLYPHS),
        "sentences reversed": lambda text, other: " ".join(reversed(split_sentences(text))),
        "every fifth word changed": make_word_replacer(5),
        "every third word changed": make_word_replacer(3),
        "60 words within another essay": lambda text, other: (
            f"{other} {' '.join(text.split()[-60:])}"
        ),
    }
    hit_counts: Counter[str] = Counter()
    essay_sets = load_asap(data_directory)
    for essay_set in essay_sets:
        texts = [essay.text for essay in essay_set.essays if len(essay.text.split()) >= 80]
        pool, other_texts = texts[:500], texts[500:]
        names = [name for name in obfuscations for _ in range(COPIES_PER_OBFUSCATION)]
        copies = [
            obfuscations[name](*pair) for name, *pair in zip(names, pool, other_texts, strict=False)
        ]
        matches = find_matches(essay_set.task, [analyse_text(text) for text in pool + copies])
        pairs = {(match.essay, match.other) for match in matches if not match.in_corpus}
        hit_counts.update(name for n, name in enumerate(names) if (len(pool) + n, n) in pairs)
    print("\nCopies planted among 500 ASAP essays of 80 words or more, found")
    for name in obfuscations:
        print(f"{name:32}{hit_counts[name] / COPIES_PER_OBFUSCATION / len(essay_sets):7.1%}")


def _measure_index(data_directory: Path) -> None:
    """Measure CPU time from an essay's text to its matches, with all essays in one prompt."""
    essay_set = load_asap(data_directory)[0]
    real = [essay.text for essay in essay_set.essays]
    matcher = fit_matcher(essay_set.task, [analyse_text(text) for text in real[:CLASS_SAMPLE_SIZE]])
    synthetic_texts, index = _generate_texts(real[QUERY_COUNT:]), MemoryIndex()
    stored: list[str] = []
    times: list[float] = []
    print()
    for size in INDEX_SIZES:
        # Index the originals last, when the posting lists of common keys are already full.
        originals = real[len(times) * 50 :][:50]
        for text in [*islice(synthetic_texts, size - len(stored) - len(originals)), *originals]:
            index.add_essay(len(stored), matcher.compute_fingerprints(analyse_text(text)))
            stored.append(text)
        start, matched = time.process_time(), []
        for text in [*originals, *real[100:QUERY_COUNT]]:
            essay = analyse_text(text)
            others = (
                analyse_text(stored[other])
                for other in index.find_candidates(matcher.compute_fingerprints(essay))
            )
            matched.append(
                sum(matcher.compare_essays(essay, other) is not None for other in others) > 0
            )
        times.append((time.process_time() - start) / len(matched))
        print(
            f"{size:6,} stored: {times[-1] * 1000:.2f} ms of CPU an essay; "
            f"{sum(matched[:50])} of 50 copies found, {sum(matched[50:])} false matches"
        )
    print(f"ratio {times[-1] / times[0]:.2f}")


def _generate_texts(texts: list[str]) -> Iterator[str]:
    """Yield 200-word texts from a bigram Markov chain of `texts`, indefinitely."""
    rng = random.Random(0)
    words = " ".join(texts).split()
    successors = defaultdict(list)
    for word, next_word in pairwise([*words, words[0]]):
        successors[word].append(next_word)
    while True:
        text = [rng.choice(words)]
        for _ in range(199):
            text.append(rng.choice(successors[text[-1]]))
        yield " ".join(text)


def _measure_source_attribution(data_directory: Path) -> None:
    """Measure attribution of sentences of known origin, among documents on similar topics."""
    prompts = read_rows(data_directory / "plagiarism" / "prompts.csv")
    chapters = [
        path.read_text("utf-8").splitlines()
        for path in sorted(data_directory.glob("textbook/*.txt"))
    ]
    with_source = [essay_set for essay_set in load_asap(data_directory) if essay_set.task.sources]
    documents = ["\n".join(line for n, line in enumerate(lines) if n % 5) for lines in chapters]
    tests = {
        "textbook paragraphs that were left out": [
            (number, line)
            for number, lines in enumerate(chapters)
            for line in lines[::5]
            if line[200:]
        ]
    }
    answers = read_rows(data_directory / "plagiarism" / "responses.csv")
    origin = {prompt["prompt"]: len(documents) + n for n, prompt in enumerate(prompts)}
    documents += [prompt["source_text"] for prompt in prompts]
    for label in ("light", "heavy"):
        label_answers = [row for row in answers if row["label"] == label]
        tests[f"{label} paraphrases"] = [(origin[a["prompt"]], a["text"]) for a in label_answers]
    tests["ASAP answers about a source"] = [
        (len(documents) + n, essay.text)
        for n, essay_set in enumerate(with_source)
        for essay in essay_set.essays[:100]
    ]
    documents += [essay_set.task.sources[0] for essay_set in with_source]
    tests["unrelated essays"] = [
        (-1, essay.text) for essay in load_asap(data_directory)[1].essays[:50]
    ]
    finder = fit_source_finder(documents)
    print(f"\n{f'Sentences, among {len(documents)} documents':42}traced   first  in two")
    for name, texts in tests.items():
        results = [
            (expected, [candidate.document for candidate in attribution.origins])
            for expected, text in texts
            for attribution in finder.attribute_sentences(analyse_text(text))
        ]
        traced = [(expected, predicted) for expected, predicted in results if predicted]
        top_1 = sum(predicted[0] == expected for expected, predicted in traced) / max(
            len(traced), 1
        )
        top_2 = sum(expected in predicted for expected, predicted in traced) / max(len(traced), 1)
        print(f"{name:40}{len(traced) / len(results):8.1%}{top_1:8.1%}{top_2:8.1%}")
