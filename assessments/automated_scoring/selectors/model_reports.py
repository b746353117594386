"""A model version's stored report, with the current names of its traits."""

from typing import Any

from assessments.automated_scoring.models.versions import ModelReport, ModelVersion


def get_model_report(version: ModelVersion) -> dict[str, Any] | None:
    """Return the report's content, or None if no worker has written it yet."""
    content = ModelReport.objects.filter(version=version).values_list("content", flat=True).first()
    names = dict(version.prompt.traits.values_list("model_key", "name"))
    for section in content["traits"] if content else ():
        section["trait"] = names.get(section["trait"], section["trait"])
    return content
