"""Accuracy on seeded, model-written essays whose length is independent of their score."""

import random

import numpy as np
import pytest

from scoring.psychometrics.agreement import compute_qwk
from scoring.task import Essay, Task, Trait
from scoring.training import Training
from tests.support.heart_essays import FACTS, SCALE

VAGUE_SENTENCES = (
    "The heart is something that people in every country have heard about.",
    "It is a thing that is inside of you during your whole life.",
    "My uncle once told me that his heart was doing quite well, thankfully.",
    "Many people think about the heart when they are at school or at home.",
    "Blood is red and there is a good deal of it somewhere.",
    "Doctors know about it because they studied the subject for several years.",
    "Everybody should care about this topic, since it matters to everybody else.",
    "We saw a picture of one in a book during the lesson.",
    "There are various interesting things that could be said about the body.",
    "Hearts appear on greeting cards; however, those have a different shape.",
)
TASK = Task((Trait("overall", SCALE),), prompt="Explain how the heart works.")
GRADED_COUNT, HELD_OUT_COUNT = 90, 60


def generate_essay(generator, index):
    """Return an essay of random length whose proportion of factual sentences follows its score."""
    score, sentence_count = generator.randint(1, 6), generator.randint(6, 10)
    fact_count = round(sentence_count * (score - 1) / 5)
    sentences = generator.sample(FACTS, fact_count)
    sentences += generator.sample(VAGUE_SENTENCES, sentence_count - fact_count)
    generator.shuffle(sentences)
    return Essay(f"e{index}", " ".join(sentences), {"overall": score})


def count_words(essays):
    return [len(essay.text.split()) for essay in essays]


def get_scores(essays):
    return [essay.scores["overall"] for essay in essays]


@pytest.mark.parametrize("seed", [0, 1])
def test_model_is_accurate_where_word_count_is_not(seed):
    generator = random.Random(seed)
    essays = [generate_essay(generator, index) for index in range(GRADED_COUNT + HELD_OUT_COUNT)]
    graded, held_out = essays[:GRADED_COUNT], essays[GRADED_COUNT:]

    length_line = np.polyfit(count_words(graded), get_scores(graded), 1)
    length_scores = np.polyval(length_line, count_words(held_out))
    results = Training(TASK, graded).fit().score([essay.text for essay in held_out])
    model_scores = [result.scores["overall"].score for result in results]

    assert compute_qwk(get_scores(held_out), length_scores) < 0.2
    assert compute_qwk(get_scores(held_out), model_scores) > 0.85
