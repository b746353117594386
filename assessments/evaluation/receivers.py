"""Receivers of `assessments.core.signals`."""

from assessments.assignments.models.prompts import Prompt
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.evaluation.services import analysis_requests, promotion


def request_analysis(prompt: Prompt, **_: object) -> None:
    analysis_requests.request_analysis(prompt)


def review_candidate(version: ModelVersion, **_: object) -> None:
    promotion.handle_trained_version(version)
