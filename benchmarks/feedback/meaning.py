"""Accuracy of the coverage, relevance, repetition and coherence feedback."""

import random
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.feedback import texts
from benchmarks.feedback.texts import split_sentences
from scoring.embeddings.lsa.space import normalize_vectors
from scoring.feedback.config import FeedbackConfig
from scoring.feedback.coverage import compute_section_coverage
from scoring.feedback.flow import compute_coherence as compute_coherence
from scoring.feedback.generator import FeedbackGenerator
from scoring.feedback.sections import split_source

SHUFFLE_COUNT = 4
RESTATEMENT_PREFIXES = ("In other words,", "Again,", "As I said,", "Basically,", "This means that")
# An essay's sentences, the insertion index, and the sentence to insert.
Insertion = tuple[list[str], int, str]


def measure_coverage(data_directory: Path, use_tuning_part: bool) -> None:
    print(f"  {'':22}{'':28}     r   length held constant")
    for group in texts.load_summary_groups(data_directory, use_tuning_part):
        generator = FeedbackGenerator(group.config)
        material, source = generator.material, generator.material.sentences
        section_mask = material.section_indices == np.arange(len(material.sections))[:, None]
        predictors: dict[str, list[float]] = defaultdict(list)
        for essay in group.essays:
            analysis, *_, features = generator.preprocess_draft(essay.text)
            cosines = normalize_vectors(section_mask @ source.vectors) @ normalize_vectors(
                features.vectors.sum(axis=0)
            )
            terms = section_mask @ source.incidence > 0
            shares = terms @ np.isin(source.terms, features.terms).astype(float) / terms.sum(axis=1)
            predictors["as shipped"].append(
                float(
                    np.mean([bar.coverage for bar in compute_section_coverage(features, material)])
                )
            )
            predictors[f"{'encoder' if features.is_encoded else 'LSA'} cosine alone"].append(
                cosines.mean()
            )
            predictors["shared words alone"].append(shares.mean())
            predictors["log of the word count"].append(np.log(analysis.word_count))
        human = [essay.scores["content"] for essay in group.essays]
        length = predictors["log of the word count"]
        for name, values in predictors.items():
            partial_column = (
                ""
                if values is length
                else f"{_compute_partial_correlation(values, human, length):8.3f}"
            )
            r = np.corrcoef(values, human)[0, 1]
            print(f"  {group.config.prompt[:18] + '…':22}{name:28}{r:6.3f}{partial_column}")
        print(f"  {len(human):,} summaries")


def measure_omitted_sections(data_directory: Path, use_tuning_part: bool) -> None:
    """Print how often the section that a synthetic summary omits has the lowest coverage.

    Each summary takes two sentences from every section but one. The harder condition removes
    those sentences from the source, so that none can match itself.
    """
    rng, is_lowest = random.Random(0), defaultdict(list)
    for chapter in texts.iterate_chapters(data_directory, use_tuning_part):
        sections = split_source(chapter, "en")
        full_generator = FeedbackGenerator(FeedbackConfig(sources=(chapter,)))
        pools = [
            [s for s in split_sentences(part.text) if len(s.split()) >= 8] for part in sections
        ]
        for _ in range(3):
            samples = [rng.sample(pool, min(2, len(pool) - 1)) for pool in pools]
            reduced_sections = tuple(
                replace(part, text=" ".join(s for s in pool if s not in sample), source=None)
                for part, pool, sample in zip(sections, pools, samples, strict=True)
            )
            generators = {
                "as they stand": full_generator,
                "taken out of the source": FeedbackGenerator(
                    FeedbackConfig(sections=reduced_sections)
                ),
            }
            for omitted_index in range(len(sections)):
                summary = " ".join(" ".join(p) for n, p in enumerate(samples) if n != omitted_index)
                for name, generator in generators.items():
                    coverages = [
                        bar.coverage
                        for bar in compute_section_coverage(
                            generator.preprocess_draft(summary).sentences, generator.material
                        )
                    ]
                    is_lowest[name].append(coverages.pop(omitted_index) < min(coverages))
    for name, outcomes in is_lowest.items():
        print(
            f"  sentences {name:26}{np.mean(outcomes):6.1%} of {len(outcomes)} have the lowest bar"
        )


def measure_off_topic(data_directory: Path, use_tuning_part: bool) -> None:
    groups = texts.load_student_groups(data_directory, use_tuning_part)
    rng = random.Random(0)
    news = _select_insertable_sentences(texts.load_news(data_directory, use_tuning_part))
    sentences_by_config = {
        group.config: _select_insertable_sentences([essay.text for essay in group.essays])
        for group in groups
    }

    def insert_news(_: FeedbackConfig, sentences: list[str]) -> Insertion:
        return sentences, rng.randint(1, len(sentences)), rng.choice(news)

    def insert_from_other_prompt(config: FeedbackConfig, sentences: list[str]) -> Insertion:
        other_pool = rng.choice(
            [pool for pool_config, pool in sentences_by_config.items() if pool_config != config]
        )
        return sentences, rng.randint(1, len(sentences)), rng.choice(other_pool)

    _evaluate_insertions("a sentence of news", "relevance", groups, insert_news)
    _evaluate_insertions(
        "a sentence from another prompt's essay", "relevance", groups, insert_from_other_prompt
    )


def measure_restatement(data_directory: Path, use_tuning_part: bool) -> None:
    rng = random.Random(0)

    def insert_restatement(_: FeedbackConfig, sentences: list[str]) -> Insertion | None:
        candidate_indices = [
            n for n, sentence in enumerate(sentences) if 10 <= len(sentence.split()) <= 40
        ]
        if not candidate_indices:
            return None
        original = rng.choice(candidate_indices)
        words = [word for word in sentences[original].lower().split() if rng.random() > 0.2]
        words = [word.strip('.!?"“”') for word in words]
        half = len(words) // 2
        restated = " ".join([rng.choice(RESTATEMENT_PREFIXES), *words[half:], *words[:half]]) + "."
        return sentences, rng.randint(original + 1, len(sentences)), restated

    groups = texts.load_student_groups(data_directory, use_tuning_part)
    _evaluate_insertions(
        "halves swapped, and a fifth of the words dropped", "repetition", groups, insert_restatement
    )

    # Each paraphrase is appended to the sentences around its original, which share its topic.
    pairs = tomllib.loads(Path(__file__).with_name("restatements.toml").read_text("utf-8"))["pairs"]
    generator, counts = (
        FeedbackGenerator(FeedbackConfig(critics=("repetition",))),
        _DetectionCounts(),
    )
    for number in range(not use_tuning_part, len(pairs), 2):
        context = [original for original, _ in pairs[max(number - 4, 0) : number + 5]]
        counts.record_insertion(generator, (context, len(context), pairs[number][1]))
    print(f"  a model-written paraphrase\n    {'summaries of the demo article':30}{counts}")


def measure_coherence(data_directory: Path, use_tuning_part: bool) -> None:
    rng = random.Random(0)
    wins: dict[str, list[bool]] = defaultdict(list)
    for group in texts.load_essay_groups(data_directory, use_tuning_part):
        generator = FeedbackGenerator(group.config)
        for essay in group.essays:
            sentences = _add_final_punctuation(split_sentences(essay.text))
            if len(sentences) < 4:
                continue
            orders = [sentences] + [
                rng.sample(sentences, len(sentences)) for _ in range(SHUFFLE_COUNT)
            ]
            # One paragraph per sentence, so that every order is segmented into the same sentences.
            features_by_order = [
                generator.preprocess_draft("\n\n".join(o)).sentences
                for o in orders
                if o is sentences or o != sentences
            ]
            scores = [
                compute_coherence(features, generator.material) or 0
                for features in features_by_order
            ]
            adjacent = [
                float(features.pairwise_similarity.diagonal(1).mean())
                for features in features_by_order
            ]
            for name, values in {
                group.kind: scores,
                "all": scores,
                "adjacent likeness alone": adjacent,
            }.items():
                wins[name] += [values[0] > value for value in values[1:]]
    for name, outcomes in sorted(wins.items()):
        print(f"  {name:30}{np.mean(outcomes):6.1%} of {len(outcomes)} shuffles are less coherent")


class _DetectionCounts:
    def __init__(self) -> None:
        self.inserted_flags: list[bool] = []
        self.original_flags: list[bool] = []

    def record_insertion(self, generator: FeedbackGenerator, insertion: Insertion) -> None:
        sentences, index, inserted = insertion
        mixed = [*sentences[:index], inserted, *sentences[index:]]
        comments = generator.generate_feedback(" ".join(mixed)).comments
        ends = np.cumsum([len(sentence) + 1 for sentence in mixed])
        flags = [
            any(comment.start <= end - len(sentence) // 2 - 1 < comment.end for comment in comments)
            for sentence, end in zip(mixed, ends, strict=True)
        ]
        self.inserted_flags.append(flags.pop(index))
        self.original_flags += flags

    def __str__(self) -> str:
        recall, other_rate = np.mean(self.inserted_flags), np.mean(self.original_flags)
        return (
            f"{recall:6.1%} of {len(self.inserted_flags)} marked, and {other_rate:.1%} "
            f"of the others"
        )


def _evaluate_insertions(
    title: str,
    critic: str,
    groups: list[texts.EssayGroup],
    make_insertion: Callable[[FeedbackConfig, list[str]], Insertion | None],
) -> None:
    counts_by_kind: dict[str, _DetectionCounts] = defaultdict(_DetectionCounts)
    for group in groups:
        generator = FeedbackGenerator(replace(group.config, critics=(critic,)))
        for essay in group.essays:
            if insertion := make_insertion(
                group.config, _add_final_punctuation(split_sentences(essay.text))
            ):
                counts_by_kind[group.kind].record_insertion(generator, insertion)
    pooled = _DetectionCounts()
    for counts in counts_by_kind.values():
        pooled.inserted_flags += counts.inserted_flags
        pooled.original_flags += counts.original_flags
    print(f"  {title}")
    for kind, counts in {**counts_by_kind, "all": pooled}.items():
        print(f"    {kind:30}{counts}")


def _select_insertable_sentences(documents: list[str]) -> list[str]:
    def iterate_candidates(document: str) -> Iterator[str]:
        for sentence in split_sentences(document):
            is_complete = sentence[0].isupper() and sentence.endswith(".") and '"' not in sentence
            if is_complete and 8 <= len(sentence.split()) <= 30 and "@" not in sentence:
                yield sentence

    return [sentence for document in documents for sentence in iterate_candidates(document)]


def _add_final_punctuation(sentences: list[str]) -> list[str]:
    return [s if s.rstrip('"”)').endswith((".", "!", "?")) else f"{s}." for s in sentences]


def _compute_partial_correlation(
    first: list[float], second: list[float], control: list[float]
) -> float:
    """Return the correlation of `first` (x) and `second` (y), controlling for `control` (z).

    All have shape (n,). The formula is (r_xy - r_xz r_yz) / sqrt((1 - r_xz^2) (1 - r_yz^2)).
    """
    r = np.corrcoef([first, second, control])
    return float((r[0, 1] - r[0, 2] * r[1, 2]) / np.sqrt((1 - r[0, 2] ** 2) * (1 - r[1, 2] ** 2)))
