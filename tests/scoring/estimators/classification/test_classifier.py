"""Fitting and prediction of the message classifier."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.embeddings.encoder import EncoderMismatchError
from scoring.errors import InputError
from scoring.estimators.classification import training
from scoring.estimators.classification.classifier import Classifier
from scoring.estimators.classification.examples import (
    LabelledExample,
    Message,
    count_labels,
    join_events,
)
from scoring.estimators.classification.training import fit_classifier
from scoring.numerics.probability_calibration import (
    compute_calibration_error,
    fit_probability_calibration,
)
from tests.support.message_samples import EXAMPLES, UNSEEN_TEXTS


@pytest.fixture(scope="module")
def classifier():
    return fit_classifier(EXAMPLES)


def predict_labels(classifier, *texts, **options):
    return [
        prediction.label for prediction in classifier.predict(list(map(Message, texts)), **options)
    ]


def test_classifier_fits_few_examples(classifier):
    for label, text in UNSEEN_TEXTS.items():
        (prediction,) = classifier.predict([Message(text)])
        assert (
            prediction.label == prediction.nearest[0].label == prediction.candidates[0][0] == label
        )
        assert prediction.nearest[0].id.startswith(label)
        assert 0.5 < prediction.confidence < 1


def test_unrelated_message_has_no_label(classifier):
    assert predict_labels(classifier, "Volcanoes erupt molten basalt.", " ") == [None, None]
    assert predict_labels(classifier, UNSEEN_TEXTS["help"], min_confidence=1) == [None]


def test_a_label_with_one_example_trains():
    rare = LabelledExample("rare", Message("My laptop battery has died"), "technical")
    assert predict_labels(fit_classifier([*EXAMPLES, rare]), "the laptop battery died again") == [
        "technical"
    ]


def test_classifier_predicts_without_the_encoder(classifier, monkeypatch):
    stored = classifier.to_bytes()
    monkeypatch.setenv("ENCODER", "none")
    assert predict_labels(fit_classifier(EXAMPLES), *UNSEEN_TEXTS.values(), "Volcanoes erupt.") == [
        *UNSEEN_TEXTS,
        None,
    ]
    with pytest.raises(EncoderMismatchError):
        Classifier.from_bytes(stored).predict([Message("Hello")])


def test_classifier_is_invariant_to_example_order(classifier):
    assert fit_classifier(EXAMPLES[::-1]).to_bytes() == classifier.to_bytes()


def test_held_out_prediction_excludes_its_own_label():
    mislabelled = LabelledExample("slip", Message("I agree with that idea"), "schedule")
    predictions = {
        prediction.id: prediction
        for prediction in fit_classifier([*EXAMPLES, mislabelled]).held_out_predictions
    }
    assert (predictions["slip"].label, predictions["slip"].predicted) == ("schedule", "agree")


def test_prediction_depends_on_earlier_turns():
    labels_by_question = {
        "Did you finish the homework?": "report",
        "Shall we meet on Friday?": "accept",
    }
    examples = [
        LabelledExample(
            f"{number}{label}{text}", Message(text, speaker, f"{number}{label}"), turn_label
        )
        for number in range(6)
        for question, label in labels_by_question.items()
        for text, speaker, turn_label in ((question, "Ada", "ask"), ("Yes", "Ben", label))
    ]
    fitted = fit_classifier(examples)
    for question, label in labels_by_question.items():
        turns = [Message(question, "Cy", "new"), Message("Yes", "Di", "new")]
        predictions = fitted.predict(turns)
        assert count_labels(["Cy", "Di"], predictions) == {"Cy": {"ask": 1}, "Di": {label: 1}}


def test_traces_are_classified_by_event_order():
    rng = random.Random(0)

    def build_trace(*core):
        return join_events([*rng.choices(["scroll", "pause"], k=2), *core, "log out"])

    orders = {"careful": ("read hint", "answer"), "guessing": ("answer", "read hint")}
    examples = [
        LabelledExample(f"{label}{number}", Message(build_trace(*order)), label)
        for label, order in orders.items()
        for number in range(6)
    ]
    traces = [build_trace(*order) for order in orders.values()]
    assert predict_labels(fit_classifier(examples, "events"), *traces, "zoom > print") == [
        *orders,
        None,
    ]


def test_large_set_is_partitioned_among_experts(monkeypatch):
    monkeypatch.setattr(training, "EXPERT_SIZE", 9)
    fitted = fit_classifier(
        [*EXAMPLES, LabelledExample("rare", Message("My laptop battery has died"), "technical")]
    )
    assert len(fitted.experts) > 1
    assert predict_labels(fitted, *UNSEEN_TEXTS.values(), "my laptop battery died") == [
        *UNSEEN_TEXTS,
        "technical",
    ]
    assert fitted.accuracy > 0.6


def test_confidence_is_calibrated():
    rng = np.random.default_rng(0)
    label_indices = rng.integers(4, size=4000)
    estimates = 0.3 * np.eye(4)[label_indices] + rng.normal(0, 0.35, (4000, 4))
    confidences = (
        fit_probability_calibration(estimates[:2000], label_indices[:2000])
        .predict_probabilities(estimates[2000:])
        .max(axis=1)
    )
    is_correct = estimates[2000:].argmax(axis=1) == label_indices[2000:]
    assert (
        compute_calibration_error(confidences, is_correct)
        < 0.04
        < compute_calibration_error(confidences * 0 + 0.9, is_correct)
    )


def test_invalid_examples_raise_with_the_cause():
    with pytest.raises(InputError, match=r'at least two labels .* only "help"'):
        fit_classifier([*EXAMPLES[:4], LabelledExample("blank", Message(" "), "other")])
    with pytest.raises(InputError, match='Example "long" has 10,001 characters'):
        fit_classifier([*EXAMPLES, LabelledExample("long", Message("a" * 10_001), "help")])


@given(st.lists(st.text(max_size=30) | st.just("a\ud800"), min_size=1, max_size=3))
@settings(max_examples=40, deadline=None, derandomize=True)
def test_prediction_is_invariant_to_batching_and_serialization(classifier, texts):
    predictions = classifier.predict(list(map(Message, texts)))
    stored = Classifier.from_bytes(classifier.to_bytes())
    assert predictions == [stored.predict([Message(text)])[0] for text in texts]
    assert all(0 <= prediction.confidence <= 1 for prediction in predictions)
