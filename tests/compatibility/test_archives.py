"""Every class and field name that a release has stored still reaches the code."""

import dataclasses
import json
import zipfile

import pytest

from scoring import archive
from scoring.archive import formats
from scoring.archive.serialization import read_content
from scoring.archive.upgrades import upgrade_content
from tests.compatibility import schema
from tests.compatibility.frozen import COMPLETE_INSTALLATION

INSTRUCTION = "Add rows to scoring.archive.formats.UPGRADES under a new format number."


def load_skeleton(format_number, last_format=None):
    """Return a format's listed classes, upgraded to `last_format` or else to the current one."""
    listed_schema = json.loads(schema.get_schema_path(format_number).read_text())
    upgrades = {n: rows for n, rows in formats.UPGRADES.items() if n <= (last_format or n)}
    return upgrade_content(schema.build_skeleton(listed_schema), format_number, upgrades)


@pytest.fixture(scope="module")
def current_names():
    return schema.collect_names(schema.build_skeleton(schema.build_schema()))


@pytest.fixture(scope="module")
def frozen_archives():
    with zipfile.ZipFile(COMPLETE_INSTALLATION) as installation:
        return [installation.read(n) for n in installation.namelist() if n.endswith(".zip")]


@pytest.mark.parametrize("format_number", formats.UPGRADES)
def test_every_stored_name_upgrades_to_a_current_one(format_number, current_names):
    unknown_names = schema.collect_names(load_skeleton(format_number)) - current_names
    assert not unknown_names, INSTRUCTION


def test_every_current_name_is_listed(current_names):
    listed_names = schema.collect_names(load_skeleton(formats.get_current_format()))
    assert not current_names - listed_names, "Run python -m tests.compatibility.schema."


def test_every_upgrade_row_selects_names_of_the_previous_format():
    assert sorted(formats.UPGRADES) == list(range(1, formats.get_current_format() + 1))
    for format_number in sorted(formats.UPGRADES)[1:]:
        names = schema.collect_names(load_skeleton(format_number - 1, format_number - 1))
        rows = formats.UPGRADES[format_number]
        assert len({(row.class_name, row.within) for row in rows}) == len(rows)
        for row in rows:
            assert any(name.endswith(f"{row.within or ''}: {row.class_name}") for name in names), (
                row
            )
            fields = (*row.renamed_fields, *row.dropped_fields, *row.renamed_keys)
            assert {f"{row.class_name}.{name}" for name in (*fields, *row.renamed_values)} <= names


def collect_classes(value):
    if dataclasses.is_dataclass(value):
        items = [getattr(value, field.name) for field in dataclasses.fields(value)]
        return {type(value)} | collect_classes(tuple(items))
    if isinstance(value, dict):
        return collect_classes(tuple(value.values()))
    return set().union(*map(collect_classes, value)) if isinstance(value, tuple) else set()


def test_frozen_archives_open_and_hold_all_60_classes_of_format_1(frozen_archives):
    root_classes = {root_class.__name__: root_class for root_class in schema.ROOT_CLASSES}
    opened_classes = set()
    for packed in frozen_archives:
        instance = archive.unpack_object(root_classes[read_content(packed).class_name], packed)
        opened_classes |= collect_classes(instance)
        repacked = archive.pack_object(instance)
        assert archive.pack_object(archive.unpack_object(type(instance), repacked)) == repacked
    # An upgrade adds the IndicatorModels of each CohortDetector.
    assert len({each.__name__ for each in opened_classes} - {"IndicatorModels"}) == 60
