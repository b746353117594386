"""Tests that stored estimators implement their protocols."""

from dataclasses import fields
from typing import get_protocol_members

import pytest

from scoring.archive.serialization import get_alternatives, get_field_types
from scoring.estimators.classification.classifier import Classifier
from scoring.estimators.protocol import Estimator, ScoreEstimator
from scoring.model import Model

SCORE_ESTIMATOR_CLASSES = get_alternatives(get_field_types(Model)["scorer"])


@pytest.mark.parametrize(
    ("estimator_class", "protocol"),
    [
        (Classifier, Estimator),
        *((estimator_class, ScoreEstimator) for estimator_class in SCORE_ESTIMATOR_CLASSES),
    ],
)
def test_stored_estimator_implements_protocol(estimator_class, protocol):
    members = {*dir(estimator_class), *(field.name for field in fields(estimator_class))}
    assert get_protocol_members(protocol) - members == set()
