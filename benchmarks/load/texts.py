"""Synthetic essays, for loads larger than any public data set."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from scoring.task import Essay


def generate_essays(essays: Sequence[Essay], seed: int = 0) -> Iterator[str]:
    """Yield texts from a bigram Markov chain of `essays`, with the same length distribution."""
    rng, successors = random.Random(seed), defaultdict(list)
    texts = [essay.text.split() for essay in essays]
    words = [word for text in texts for word in text]
    for word, next_word in pairwise([*words, words[0]]):
        successors[word].append(next_word)
    while True:
        template = rng.choice(texts)
        generated = template[:1]
        for _ in template[1:]:
            generated.append(rng.choice(successors[generated[-1]]))
        yield " ".join(generated)
