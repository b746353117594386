"""The names that archives store. `python -m tests.compatibility.schema` lists the current format's.

A schema maps a class name to its fields, and each field to the schema of the classes it can hold.
"""

import dataclasses
import json
from pathlib import Path
from typing import get_args

from scoring.archive import formats
from scoring.archive.serialization import get_alternatives, get_field_types
from scoring.archive.upgrades import StoredObject
from scoring.embeddings.lsa.space import Space
from scoring.estimators.classification.classifier import Classifier
from scoring.estimators.short_answer.scorer import ShortAnswerScorer
from scoring.model import Model

ROOT_CLASSES = (Classifier, ShortAnswerScorer, Model, Space)


def get_schema_path(format_number):
    return Path(__file__).parent / "schemas" / f"format-{format_number}.json"


def build_schema(annotations=ROOT_CLASSES):
    schema = {}
    for alternative in (
        item for annotation in annotations for item in get_alternatives(annotation)
    ):
        if dataclasses.is_dataclass(alternative):
            field_types = get_field_types(alternative).items()
            schema[alternative.__name__] = {name: build_schema([t]) for name, t in field_types}
        else:
            schema |= build_schema(get_args(alternative))
    return schema


def build_skeleton(schema):
    """Return archive content with one object for each class in `schema`, and no other value."""
    return tuple(
        StoredObject(class_name, {name: build_skeleton(item) for name, item in fields.items()})
        for class_name, fields in schema.items()
    )


def collect_names(content, location=""):
    """Return each class in archive content as "Owner.field: Class", and its "Class.field"s."""
    if isinstance(content, StoredObject):
        names = {f"{location}: {content.class_name}"}
        for name, item in content.fields.items():
            field_name = f"{content.class_name}.{name}"
            names |= {field_name, *collect_names(item, field_name)}
        return names
    if isinstance(content, dict):
        return collect_names(tuple(content.values()), location)
    if isinstance(content, tuple):
        return {name for item in content for name in collect_names(item, location)}
    return set()


if __name__ == "__main__":
    get_schema_path(formats.get_current_format()).write_text(
        json.dumps(build_schema(), indent=1) + "\n"
    )
