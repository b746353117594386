"""The training examples: each sentence and pair of sentences, correct and with errors."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from random import Random

from trainers.grammar.corruptions import corrupt_sentence
from trainers.grammar.sentences import Sentence, cut_fragment, join_as_run_on, join_correctly

VARIANT_COUNT = 6
# Each variant has about one error for this many words, and at least one.
WORDS_PER_ERROR = 8


def generate_examples(paragraph: list[Sentence], rng: Random) -> Iterator[Sentence]:
    for sentence in paragraph:
        yield sentence
        yield from (_add_errors(sentence, rng) for _ in range(VARIANT_COUNT))
        yield from filter(None, (cut_fragment(sentence, rng) for _ in range(2)))
        # A missing capital or full stop is not this detector's concern.
        if rng.random() < 0.15:
            yield sentence[:-1]
        if rng.random() < 0.15 and sentence[0].text != "I":
            yield [replace(sentence[0], text=sentence[0].lower), *sentence[1:]]
    for first, second in pairwise(paragraph):
        if joined := join_correctly(first, second, rng):
            yield joined
        if joined := join_correctly(first, second, rng):
            yield _add_errors(joined, rng)
        for run_on in filter(None, (join_as_run_on(first, second, rng) for _ in range(2))):
            yield corrupt_sentence(run_on, rng) if rng.random() < 0.3 else run_on


def _add_errors(sentence: Sentence, rng: Random) -> Sentence:
    for _ in range(max(round(rng.uniform(0.5, 1.5) * len(sentence) / WORDS_PER_ERROR), 1)):
        sentence = corrupt_sentence(sentence, rng)
    return sentence
