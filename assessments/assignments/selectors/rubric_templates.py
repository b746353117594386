"""The built-in rubrics. A teacher who uses one gets a copy in their library."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from assessments.assignments.models.prompts import Trait
from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.selectors.rubrics import serialize_definition
from corpora.schemas.rubric_levels import Level

DEFAULT_TEMPLATE_KEY = "holistic"


def build_templates() -> dict[str, Rubric]:
    """Return each built-in rubric, unsaved, by its `template_key`."""
    return {
        key: Rubric(
            title=config["title"],
            description=config["description"],
            genre=config.get("genre", ""),
            template_key=key,
            definition=[
                serialize_definition(_build_trait(key, config, entry)) for entry in config["traits"]
            ],
        )
        for key, config in _load_config().items()
    }


@cache
def _load_config() -> dict[str, Any]:
    path = files("assessments.assignments") / "rubric_templates.toml"
    return tomllib.loads(path.read_text("utf-8"))


def _build_trait(key: str, config: dict[str, Any], entry: dict[str, Any]) -> Trait:
    trait = Trait(
        uid=uuid5(NAMESPACE_URL, f"secondreader:{key}/{entry['name']}"),
        name=entry["name"],
        kind=entry.get("kind", ""),
        is_mechanics=entry.get("kind") == Trait.Kind.MECHANICS,
        weight=entry.get("weight", 1),
        minimum=1,
        maximum=config["maximum"],
    )
    descriptors = entry["descriptors"]
    width, labels = config["maximum"] // len(descriptors), config.get("labels")
    levels = [
        Level(index * width + 1, (index + 1) * width, labels[index] if labels else "", descriptor)
        for index, descriptor in enumerate(descriptors)
    ]
    trait.set_levels("", levels)
    return trait
