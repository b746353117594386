"""Tests of each method's features against their published definitions."""

from dataclasses import replace

import numpy as np
import pytest

from scoring.errors import InputError
from scoring.features.continuum import fit_continuum
from scoring.features.discourse import compute_rough_shift_rate, fit_discourse
from scoring.features.fitting import stack_vectors
from scoring.features.methods import METHOD_SPECS, fit_extractors
from scoring.features.nearest import fit_nearest, fit_vector_length
from scoring.features.reference_similarity import fit_expert_text, fit_notions
from scoring.features.sentences import fit_coherence, fit_key_sentences, fit_sentence_match
from scoring.features.syntax import fit_syntax
from scoring.features.topicality import fit_topicality
from scoring.scale import Scale
from scoring.settings import METHOD_TITLES, METHODS, Settings
from scoring.task import Task, Trait
from scoring.text.analysis import analyse_text
from scoring.training import Training
from tests.support.heart_essays import (
    FACTS,
    FILLER_SENTENCES,
    SOURCE,
    TASK,
    UNRELATED,
    build_class_training_set,
    build_training_set,
    compute_cosine,
    extract_feature_value,
    generate_essay_text,
    make_heart_essays,
    preprocess_text,
)

UNSEEN_TEXT = f"{FACTS[2]} {FILLER_SENTENCES[2]} Veins and valves help the pump."
MINIMAL_TASK = Task(TASK.traits)


def compute_vector(text, training_set):
    return preprocess_text(text, training_set).vector


def extract_named_features(fit, text, task=TASK):
    training_set = build_training_set([], task=task)
    extractor, _ = fit(training_set)
    values = extractor.transform(preprocess_text(text, training_set), training_set.space)
    return {spec.name: value for spec, value in zip(extractor.feature_specs, values, strict=True)}


def test_every_method_has_spec_and_title():
    assert list(METHODS) == list(METHOD_SPECS) == list(METHOD_TITLES)


@pytest.mark.parametrize("method", METHODS)
def test_feature_names_are_unique_within_method(method):
    names = [
        spec.name
        for extractor, _ in fit_extractors(build_class_training_set(6, method=method))
        for spec in extractor.feature_specs
    ]
    assert len(names) == len(set(names)) > 0


@pytest.mark.parametrize(
    ("similarity", "compute_similarity"),
    [
        ("cosine", compute_cosine),
        ("dot", np.dot),
        ("euclidean", lambda first, second: -np.linalg.norm(first - second)),
    ],
)
def test_nearest_essays_equals_mean_grade_of_ten_neighbours(similarity, compute_similarity):
    training_set = build_class_training_set(120, k=12, similarity=similarity)
    similarities = [
        compute_similarity(compute_vector(UNSEEN_TEXT, training_set), graded_vector)
        for graded_vector in stack_vectors(training_set)
    ]
    expected = (
        training_set.grades[np.argsort(similarities)[-10:]].mean() - training_set.grades.mean()
    )
    assert extract_feature_value(
        fit_nearest(training_set)[0], UNSEEN_TEXT, training_set
    ) == pytest.approx(expected)


@pytest.mark.parametrize("cutoff", [0.2, 0.5, 1])
def test_cutoff_selects_essays_above_it_and_falls_back_to_nearest(cutoff):
    training_set = build_class_training_set(120, k=12, cutoff=cutoff)
    similarities = np.array(
        [
            compute_cosine(compute_vector(UNSEEN_TEXT, training_set), graded_vector)
            for graded_vector in stack_vectors(training_set)
        ]
    )
    expected = (
        training_set.grades[similarities >= min(cutoff, similarities.max())].mean()
        - training_set.grades.mean()
    )
    assert extract_feature_value(
        fit_nearest(training_set)[0], UNSEEN_TEXT, training_set
    ) == pytest.approx(expected)


def test_neighbours_in_small_space_share_terms_with_essay():
    texts = [f"{fact} {other}" for fact in FACTS[2::5] for other in FILLER_SENTENCES[:4]]
    training_set = build_training_set(texts, [6] * 4 + [2] * 4)
    extractor, _ = fit_nearest(training_set)
    assert [extract_feature_value(extractor, fact, training_set) for fact in FACTS[2::5]] == [2, -2]


@pytest.mark.parametrize("fit", [fit_nearest, fit_topicality])
def test_training_values_do_not_leak_grades(fit):
    training_set = build_class_training_set(30)
    changed = training_set.grades.copy()
    changed[0] = 6
    before, after = fit(training_set)[1], fit(replace(training_set, grades=changed))[1]
    assert after[0] == pytest.approx(before[0])
    assert after[1:] != pytest.approx(before[1:])


def test_vector_length_increases_only_with_on_topic_text():
    training_set = build_class_training_set(k=10)
    extractor, _ = fit_vector_length(training_set)
    baseline = extract_feature_value(extractor, FACTS[0], training_set)
    assert baseline == pytest.approx(np.linalg.norm(compute_vector(FACTS[0], training_set)) ** 0.5)
    assert extract_feature_value(extractor, f"{FACTS[0]} {FACTS[1]}", training_set) > baseline
    assert extract_feature_value(
        extractor, f"{FACTS[0]} {UNRELATED}", training_set
    ) == pytest.approx(baseline)


def test_expert_text_equals_maximum_reference_cosine():
    training_set = replace(
        build_class_training_set(k=10), task=replace(TASK, references=(FACTS[7], FACTS[2]))
    )
    expected = compute_cosine(
        compute_vector(UNSEEN_TEXT, training_set), compute_vector(FACTS[2], training_set)
    )
    assert extract_feature_value(
        fit_expert_text(training_set)[0], UNSEEN_TEXT, training_set
    ) == pytest.approx(expected)


def test_expert_text_falls_back_to_concatenated_sources():
    training_set = replace(
        build_class_training_set(k=10), task=replace(MINIMAL_TASK, sources=FACTS[:2])
    )
    expected = compute_cosine(
        compute_vector(UNSEEN_TEXT, training_set), compute_vector(" ".join(FACTS[:2]), training_set)
    )
    assert extract_feature_value(
        fit_expert_text(training_set)[0], UNSEEN_TEXT, training_set
    ) == pytest.approx(expected)


def test_notions_feature_equals_mean_cosine():
    training_set = build_class_training_set(k=10)
    expected = np.mean(
        [
            compute_cosine(
                compute_vector(UNSEEN_TEXT, training_set), compute_vector(notion, training_set)
            )
            for notion in TASK.notions
        ]
    )
    assert extract_feature_value(
        fit_notions(training_set)[0], UNSEEN_TEXT, training_set
    ) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("fit", "targets"), [(fit_sentence_match, SOURCE), (fit_key_sentences, TASK.key_sentences)]
)
def test_sentence_match_equals_mean_of_maximum_cosines(fit, targets):
    training_set, sentences = (
        build_class_training_set(k=10),
        [SOURCE[2], "Veins and valves help the pump."],
    )
    max_cosines = [
        max(
            compute_cosine(
                compute_vector(sentence, training_set), compute_vector(target, training_set)
            )
            for target in targets
        )
        for sentence in sentences
    ]
    extractor, _ = fit(training_set)
    assert max_cosines[0] == pytest.approx(1)
    assert extract_feature_value(extractor, " ".join(sentences), training_set) == pytest.approx(
        np.mean(max_cosines)
    )
    assert extract_feature_value(
        extractor, f"{SOURCE[2]} Zebras yawn.", training_set
    ) == pytest.approx(0.5)


def test_coherence_is_the_mean_cosine_of_adjacent_sentences():
    training_set = build_class_training_set(k=10)
    first, second, third = (compute_vector(fact, training_set) for fact in FACTS[:3])
    expected = (compute_cosine(first, second) + compute_cosine(second, third)) / 2
    extractor, _ = fit_coherence(training_set)
    assert extract_feature_value(extractor, " ".join(FACTS[:3]), training_set) == pytest.approx(
        expected, abs=1e-6
    )
    assert np.isnan(extract_feature_value(extractor, FACTS[0], training_set))


def test_continuum_correlates_with_grades_without_using_them():
    training_set = build_class_training_set()
    _, coordinates = fit_continuum(replace(training_set, grades=training_set.grades * np.nan))
    assert np.corrcoef(coordinates[:, 0], training_set.grades[:, 0])[0, 1] > 0.85
    assert np.array_equal(coordinates, fit_continuum(training_set)[1])


def test_topicality_equals_grade_of_most_similar_group():
    texts = ["Dogs bark.", "Dogs dig.", "Cats purr.", "Cats climb.", "Birds sing.", "Birds fly."]
    training_set = build_training_set(texts, [1, 1, 2, 2, 6, 6])
    extractor, _ = fit_topicality(training_set)
    grades = [
        3 + extract_feature_value(extractor, text, training_set)
        for text in ("It digs.", "A cat.", "Singing birds")
    ]
    assert grades == [1, 2, 6]
    # Miller's example: the vector-space model does not match synonyms.
    assert np.isnan(extract_feature_value(extractor, "The alsatian.", training_set))


def test_topicality_bins_long_scale():
    task = Task((Trait("overall", Scale(0, 100)),))
    training_set = build_training_set(
        ["Dogs bark.", "Cats purr.", "Birds sing."], [9, 11, 100], task
    )
    assert extract_feature_value(
        fit_topicality(training_set)[0], "Dogs", training_set
    ) == pytest.approx(10 - 40)


@pytest.mark.parametrize(
    ("text", "expected_rate"),
    [
        ("The dog ran. The dog barked. The dog slept.", 0),
        ("She called out to the mastiff. It swivelled its ears.", 0),
        ("The dog ran. Taxes rose. The violin broke.", 1),
        ("The dog saw a cat. The dog chased the cat. The cat climbed a tree.", 0),
        ("The dog saw a cat. The dog chased the cat. A tree hid the cat.", 0.5),
        ("The dog ran. The dog slept.\n\nTaxes rose. Taxes fell.", 0),
    ],
)
def test_rough_shift_rate_follows_centering_theory(text, expected_rate):
    assert compute_rough_shift_rate(analyse_text(text)) == expected_rate


def test_discourse_counts_cue_words_by_kind():
    values = extract_named_features(
        fit_discourse, "However, it fell because it was old. But we stayed."
    )
    assert [values[f"{kind}_cues"] ** 2 for kind in ("contrast", "cause", "sequence")] == (
        pytest.approx([2, 1, 0])
    )


def test_syntax_counts_clauses_and_their_variety():
    simple_values = extract_named_features(fit_syntax, "Dogs bark. Dogs bark. Dogs bark.")
    complex_values = extract_named_features(
        fit_syntax, "Although it rained, the man who was taken ill could walk."
    )
    for name in ("subordinate_clauses", "relative_clauses", "passives_and_perfects"):
        assert (simple_values[name], complex_values[name]) == (0, 1)
    assert complex_values["modal_share"] == pytest.approx(1 / 11)
    assert complex_values["syntactic_variety"] > simple_values["syntactic_variety"]


def test_iea_explanation_separates_content_style_and_mechanics():
    model = Training(TASK, make_heart_essays(), Settings(method="iea")).fit()
    clean = " ".join(FACTS[:5])
    erroneous = clean.lower().replace(",", " ,").replace("the ", "teh ")
    scores = [
        result.scores["overall"]
        for result in model.score([clean, erroneous, FACTS[0]], explain=True)
    ]
    clean_shares, erroneous_shares, short_shares = (score.explanation.shares for score in scores)
    assert set(clean_shares) == {"content", "style", "mechanics"}
    assert erroneous_shares["mechanics"] < clean_shares["mechanics"]
    assert short_shares["content"] < clean_shares["content"]
    assert scores[0].explanation.typical + sum(clean_shares.values()) == pytest.approx(
        scores[0].raw, abs=0.01
    )


def test_k_is_selected_by_cross_validation_unless_configured():
    generator = np.random.default_rng(0)
    words = [f"w{first}{second}" for first in "bcdfghjklm" for second in "npqrtvwxz"]
    topics = np.reshape(words, (30, 3))
    texts = [" ".join(topics[index % 30]) + " " + generator.choice(words) for index in range(150)]
    # Only the reference's topic has a high grade, and a small k cannot separate it from the other
    # topics.
    grades = [6 if index % 30 == 0 else 1 for index in range(150)]
    task = replace(MINIMAL_TASK, references=(" ".join(topics[0]),))
    extractor, _ = fit_expert_text(training_set := build_training_set(texts, grades, task))
    assert 20 <= extractor.k < training_set.space.k
    assert fit_expert_text(build_training_set(texts, grades, task, k=7))[0].k == 7


@pytest.mark.parametrize("method", ["expert", "sentence-match", "key-sentences", "notions"])
def test_reference_methods_require_reference_texts_but_no_grades(method):
    with pytest.raises(InputError, match=f"The {method} method needs"):
        Training(MINIMAL_TASK, make_heart_essays(6), Settings(method=method)).fit()
    model = Training(TASK, make_heart_essays(30, graded=0), Settings(method=method)).fit()
    weak, strong = model.score([generate_essay_text(1, seed=100), " ".join(FACTS[:7])])
    assert weak.scores["overall"].raw < strong.scores["overall"].raw


@pytest.mark.parametrize("method", ["readability", "e-rater"])
def test_language_specific_method_rejects_unsupported_language(method):
    with pytest.raises(InputError, match="language"):
        fit_extractors(
            build_training_set(
                ["Hjertet pumper."], task=replace(MINIMAL_TASK, language="und"), method=method
            )
        )
