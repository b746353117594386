"""Tests of archive serialisation, format upgrades and value hashing."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, make_dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from scoring import archive
from scoring.archive import formats
from scoring.archive.upgrades import ClassUpgrade, StoredObject
from scoring.errors import ArchiveSchemaError, NewerFormatError, StoredFormatError


@dataclass(frozen=True)
class Leaf:
    name: str
    weight: float | None


@dataclass(frozen=True)
class Twig:
    pair: tuple[int, Leaf]


@dataclass(frozen=True)
class Tree:
    values: np.ndarray
    parts: tuple[Leaf | Twig, ...]
    named: Mapping[str, tuple[Leaf, ...]]
    spare: Leaf | None = None


LEAVES = st.builds(Leaf, st.text(max_size=5), st.none() | st.floats(allow_nan=False))
TREES = st.builds(
    Tree,
    arrays(st.sampled_from(["f4", "f8", "u8", "?"]), array_shapes(min_side=0, max_side=3)),
    st.lists(LEAVES | st.builds(Twig, st.tuples(st.integers(), LEAVES)), max_size=3).map(tuple),
    st.dictionaries(st.sampled_from(["array", "items", "class"]), st.tuples(LEAVES)),
    st.none() | LEAVES,
)
TREE = Tree(np.arange(4.0), (Leaf("a", 0.5),), {})


def build_modified_archive(modify):
    """Return the archive of `TREE` after `modify(manifest, members)` has edited it."""
    with zipfile.ZipFile(io.BytesIO(archive.pack_object(TREE))) as packed:
        members = {name: packed.read(name) for name in packed.namelist()}
    manifest = json.loads(members[archive.MANIFEST])
    modify(manifest, members)
    members[archive.MANIFEST] = json.dumps(manifest)
    with zipfile.ZipFile(output := io.BytesIO(), "w") as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return output.getvalue()


@settings(max_examples=50, deadline=None, derandomize=True)
@given(TREES)
def test_round_trip_preserves_values_and_bytes(tree):
    packed = archive.pack_object(tree)
    unpacked = archive.unpack_object(Tree, packed)
    np.testing.assert_array_equal(unpacked.values, tree.values, strict=True)
    assert (unpacked.parts, unpacked.named, unpacked.spare) == (tree.parts, tree.named, tree.spare)
    assert archive.pack_object(unpacked) == packed


def test_truncated_or_corrupted_archive_raises_or_unpacks_unchanged():
    packed = archive.pack_object(TREE)
    for offset in range(len(packed)):
        for corrupted in (
            packed[:offset],
            packed[:offset] + bytes([packed[offset] ^ 0xFF]) + packed[offset + 1 :],
        ):
            try:
                unpacked = archive.unpack_object(Tree, corrupted)
            except StoredFormatError:
                continue
            assert archive.pack_object(unpacked) == packed


def test_newer_format_raises_newer_format_error():
    with pytest.raises(NewerFormatError, match=r"format 99.*Upgrade") as raised:
        archive.unpack_object(
            Tree, build_modified_archive(lambda manifest, _: manifest.update(format=99))
        )
    assert not isinstance(raised.value, StoredFormatError)


@pytest.mark.parametrize("format_number", [0, "1", None])
def test_invalid_format_number_raises_stored_format_error(format_number):
    with pytest.raises(StoredFormatError, match="The stored tree is damaged"):
        archive.unpack_object(
            Tree, build_modified_archive(lambda manifest, _: manifest.update(format=format_number))
        )


@pytest.mark.parametrize(
    ("edit_fields", "expected_message"),
    [
        (lambda fields: fields.update(height=3), 'field "Tree.height"'),
        (lambda fields: fields.pop("named"), 'lacks the field "Tree.named"'),
        (lambda fields: fields.update(named=[1]), "tuple of 1 items at Tree.named"),
        (
            lambda fields: fields["parts"][0].update({"class": "Bud"}),
            'class "Bud" at Tree.parts, where this release expects Leaf or Twig',
        ),
    ],
)
def test_schema_error_names_the_class_or_field(edit_fields, expected_message):
    packed = build_modified_archive(lambda manifest, _: edit_fields(manifest["content"]["fields"]))
    with pytest.raises(ArchiveSchemaError, match=expected_message):
        archive.unpack_object(Tree, packed)


def test_unpack_resolves_type_alias():
    type Parts = tuple[Leaf | Twig, ...]
    branch_class = make_dataclass("Branch", [("parts", None | Parts)])
    branch = branch_class((Leaf("a", 1.0),))
    assert archive.unpack_object(branch_class, archive.pack_object(branch)) == branch


def add_formats(monkeypatch, *row_groups):
    new_formats = dict(enumerate(row_groups, formats.get_current_format() + 1))
    monkeypatch.setattr(formats, "UPGRADES", {**formats.UPGRADES, **new_formats})


def test_unpack_applies_only_later_format_upgrades(monkeypatch):
    old_class = make_dataclass("Sprout", ["name", "weight", "colour"])
    packed = archive.pack_object(old_class(0.5, "a", "green"))
    add_formats(
        monkeypatch,
        [ClassUpgrade("Sprout", "Shoot", dropped_fields=("colour",))],
        [
            ClassUpgrade("Shoot", "Leaf", renamed_fields={"name": "weight", "weight": "name"}),
            ClassUpgrade("Leaf", "Twig"),
        ],
    )
    leaf = archive.unpack_object(Leaf, packed)
    assert leaf == Leaf("a", 0.5)
    assert archive.unpack_object(Leaf, archive.pack_object(leaf)) == leaf


def test_upgrade_distinguishes_same_named_classes_by_container(monkeypatch):
    old_leaf = make_dataclass("Part", ["name", "weight"])("a", None)
    old_pair = make_dataclass("Part", ["both"])((1, old_leaf))
    old_tree = make_dataclass("Plant", ["values", "pieces", "named"])
    packed = archive.pack_object(old_tree(np.arange(2), (old_pair,), {"top": (old_leaf,)}))
    rows = [
        ClassUpgrade("Plant", "Tree", renamed_fields={"pieces": "parts"}),
        ClassUpgrade("Part", "Leaf"),
        ClassUpgrade("Part", "Twig", within="Plant.pieces", renamed_fields={"both": "pair"}),
    ]
    add_formats(monkeypatch, rows)
    tree = archive.unpack_object(Tree, packed)
    assert tree.values.tolist() == [0, 1]
    assert (tree.parts, tree.named) == ((Twig((1, Leaf("a", None))),), {"top": (Leaf("a", None),)})


def test_upgrade_renames_keys_and_values_and_adds_fields(monkeypatch):
    old_tree = make_dataclass("Tree", ["parts", "named"])
    packed = archive.pack_object(old_tree((Leaf("a", 1), Leaf("c", 2)), {"top": (), "a": ()}))
    added_fields = {"values": np.ones(2), "spare": StoredObject("Leaf", {"name": "a", "weight": 0})}
    add_formats(
        monkeypatch,
        [ClassUpgrade("Tree", added_fields=added_fields, renamed_keys={"named": {"top": "crown"}})],
        [ClassUpgrade("Leaf", renamed_values={"name": {"a": "b"}})],
    )
    tree = archive.unpack_object(Tree, packed)
    assert (tree.values.tolist(), tree.named) == ([1, 1], {"crown": (), "a": ()})
    assert (tree.parts, tree.spare) == ((Leaf("b", 1), Leaf("c", 2)), Leaf("b", 0))


def test_hash_ignores_names_and_archive_format(monkeypatch):
    expected = archive.hash_values(Leaf("a", 0.5))
    add_formats(monkeypatch, [])
    assert archive.hash_values(make_dataclass("Blade", ["label", "mass"])("a", 0.5)) == expected


def test_hash_depends_on_array_shape_and_dtype():
    arrays = (np.zeros(4, "f4"), np.zeros((2, 2), "f4"), np.zeros(4, "i4"), np.ones(4, "f4"))
    assert len(set(map(archive.hash_values, arrays))) == len(arrays)


def test_unpack_rejects_class_outside_annotation():
    with pytest.raises(ArchiveSchemaError, match=r'class "Tree".*expects Leaf'):
        archive.unpack_object(Leaf, archive.pack_object(TREE))


def test_unpack_rejects_pickled_array():
    np.save(pickled := io.BytesIO(), np.array([{}], dtype=object))
    with pytest.raises(StoredFormatError):
        archive.unpack_object(
            Tree,
            build_modified_archive(
                lambda _, members: members.update({"0.npy": pickled.getvalue()})
            ),
        )


def test_hash_depends_on_values_and_ignores_mapping_order():
    assert archive.hash_values({"a": 1, "b": 2}) == archive.hash_values({"b": 2, "a": 1})
    inputs = [("ab", "c"), ("a", "bc"), (1, 2), (12,), (Leaf("a", 1),), (Leaf("a", 2),), (TREE,)]
    inputs.append((Tree(np.arange(1.0, 5.0), TREE.parts, {}),))
    assert len({archive.hash_values(*values) for values in inputs}) == len(inputs)
