"""Tests of the flags that the essay encoder raises where the word counts raise none."""

from dataclasses import replace

from scoring.scale import Scale
from scoring.task import Essay, Trait
from scoring.training import Training
from tests.support.demo_essays import DENSE, ESSAY, TASK, TEXTS, VAGUE


def test_encoder_flags_vague_and_short_strong_essays(essay_encoder):
    task = replace(TASK, traits=(Trait("overall", Scale(1, 6)),))
    model = Training(task, [Essay(str(n), text) for n, text in enumerate(TEXTS[:14])]).fit()
    checker = replace(model.validity_checker, detector=None, substance_detector=None)
    results = replace(model, validity_checker=checker).score([VAGUE, DENSE, ESSAY])
    kinds = [[flag.kind for flag in result.flags] for result in results]
    assert kinds == [["vague"], ["underrated"], []]
