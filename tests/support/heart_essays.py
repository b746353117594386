"""Synthetic essays about the heart. Better essays have more facts and fewer errors."""

import random
from functools import cache

import numpy as np

from scoring.embeddings.lsa.space import build_space
from scoring.features.inputs import PreprocessedEssay, TrainingSet
from scoring.scale import Scale
from scoring.settings import Settings
from scoring.task import Essay, Markup, Task, Trait
from scoring.text.analysis import analyse_text

FACTS = (
    "The heart is a muscular organ which pumps blood through the body.",
    "It has four chambers, namely two atria and two ventricles.",
    "The right ventricle sends blood to the lungs, where it collects oxygen.",
    "The left ventricle is thicker because it must supply the entire circulation.",
    "Valves between the chambers prevent blood from flowing backwards.",
    "Arteries carry blood away under pressure, whereas veins return it slowly.",
    "Capillaries are so narrow that nutrients diffuse into the surrounding tissue.",
    "A natural pacemaker coordinates each contraction with electrical signals.",
    "During exercise the pulse quickens, since working muscles demand more fuel.",
    "Coronary vessels nourish the cardiac wall; however, fatty deposits can block them.",
)
# Paraphrases of FACTS, because text copied from the source is excluded from scoring.
SOURCE = (
    "Blood is pumped around our bodies by a hollow muscular organ, the heart.",
    "Two atria sit above two ventricles, which makes four chambers.",
    "Oxygen is collected in the lungs by blood sent from a ventricle on the right.",
    "Supplying an entire circulation calls for a thicker ventricle on the left.",
    "No blood flows backwards, for each chamber has a valve to prevent that.",
    "Pressure is high in arteries, and the return through veins is slow.",
    "Tissues get nutrients that diffuse out of narrow capillaries.",
    "Electrical signals from a pacemaker keep contractions coordinated.",
    "Muscles at work demand fuel, so exercise brings a quicker pulse.",
    "Deposits of fat may block coronary vessels that nourish cardiac walls.",
)
FILLER_SENTENCES = (
    "i think the heart is realy good",
    "My dog has one to.",
    "You need it to live and stuff.",
    "it is red and it goes bump",
    "We had this in class but I forgot alot.",
    "Its like a pump I gess.",
    "People draw it on cards.",
)
UNRELATED = (
    "The treaty was signed after months of talks between the governments. "
    "Merchants welcomed the lower tariffs, and the harbour filled with foreign ships."
)
SCALE = Scale(1, 6)
TASK = Task(
    (Trait("overall", SCALE),),
    prompt="Explain how the heart works.",
    sources=(" ".join(SOURCE),),
    references=(" ".join(SOURCE[:8]),),
    key_sentences=SOURCE[:4],
    notions=(" ".join(SOURCE[:3]), " ".join(SOURCE[5:7])),
    keywords=(("ventricle", "lower chamber"), ("oxygen",)),
)


def generate_essay_text(level, seed):
    rng = random.Random(seed)
    facts = rng.sample(FACTS, max(round(1.8 * level - 1.5 + rng.uniform(-1, 1)), 0))
    sentences = facts + rng.sample(FILLER_SENTENCES, max(3 - level // 2 + rng.randint(-1, 1), 1))
    rng.shuffle(sentences)
    return " ".join(sentences)


@cache
def make_heart_essays(count=60, graded=None):
    """Return `count` essays. The first `graded`, or all if None, have a score and two ratings."""
    results = []
    for number in range(count):
        level = 1 + number * 5 % 6
        second = min(max(level + random.Random(number).choice((-1, 0, 0, 1)), 1), 6)
        score_fields = ({"overall": level}, {"overall": (level, second)})
        is_graded = graded is None or number < graded
        results.append(
            Essay(
                f"e{number}",
                generate_essay_text(level, number),
                *(score_fields if is_graded else ()),
            )
        )
    return tuple(results)


def build_training_set(texts, grades=None, task=TASK, corpus=(), **settings):
    """Return a training set without validity checks, with a space of `texts` and `corpus` only."""
    model_settings = Settings(**settings)
    analyses = [analyse_text(text, task.language) for text in texts]
    space = build_space(
        analyses, [analyse_text(text, task.language) for text in corpus], model_settings
    )
    table = np.full((len(texts), len(task.traits)), np.nan)
    if grades is not None:
        table[:] = np.array(grades, dtype=float).reshape(len(texts), -1)
    preprocessed = [
        PreprocessedEssay(analysis, Markup(), space.fold_text(analysis)) for analysis in analyses
    ]
    return TrainingSet(task, model_settings, space, preprocessed, table)


def build_class_training_set(count=60, **settings):
    class_essays = make_heart_essays(count)
    texts, grades = (
        [essay.text for essay in class_essays],
        [essay.scores["overall"] for essay in class_essays],
    )
    return build_training_set(texts, grades, corpus=TASK.sources, **settings)


def preprocess_text(text, training_set):
    analysis = analyse_text(text, training_set.task.language)
    return PreprocessedEssay(analysis, Markup(), training_set.space.fold_text(analysis))


def extract_feature_value(extractor, text, training_set):
    """Return the single feature value that `extractor` computes for `text`."""
    return extractor.transform(preprocess_text(text, training_set), training_set.space).item()


def compute_cosine(first, second):
    return float(first @ second / np.linalg.norm(first) / np.linalg.norm(second))
