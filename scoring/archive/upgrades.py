"""Converting an archive's content from one format to the next, before any class is built."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class StoredObject:
    """A dataclass as an archive names it. Its fields hold decoded values."""

    class_name: str
    fields: dict[str, Any]


@dataclass(frozen=True)
class ClassUpgrade:
    """The changes to one stored class.

    Every name that selects a class or a field is the one from the *previous* format, so the
    order of a format's rows does not matter, and two names can be swapped.
    """

    class_name: str
    new_class_name: str | None = None
    # "Class.field" that holds the object, directly or in a tuple or mapping. It tells apart two
    # classes of one name, and such a row is used instead of one without `within`.
    within: str | None = None
    renamed_fields: Mapping[str, str] = field(default_factory=dict)
    # The value that each new field gets. Use a StoredObject for a dataclass, which a later
    # format can then upgrade in turn.
    added_fields: Mapping[str, object] = field(default_factory=dict)
    dropped_fields: tuple[str, ...] = ()
    # By field: new keys for the mapping that it holds.
    renamed_keys: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # By field: new values for the string, or tuple of strings, that it holds.
    renamed_values: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


def upgrade_content(
    content: Any, stored_format: int, upgrades: Mapping[int, Sequence[ClassUpgrade]]
) -> Any:
    """Return `content`, which is in `stored_format`, in the last format of `upgrades`."""
    for format_number in range(stored_format + 1, max(upgrades) + 1):
        rows = {(row.class_name, row.within): row for row in upgrades[format_number]}
        content = _upgrade_value(content, None, rows)
    return content


def _upgrade_value(
    value: Any, within: str | None, rows: Mapping[tuple[str, str | None], ClassUpgrade]
) -> Any:
    if isinstance(value, tuple):
        return tuple(_upgrade_value(item, within, rows) for item in value)
    if isinstance(value, dict):
        return {key: _upgrade_value(item, within, rows) for key, item in value.items()}
    if not isinstance(value, StoredObject):
        return value
    class_name = value.class_name
    fields = {
        name: _upgrade_value(item, f"{class_name}.{name}", rows)
        for name, item in value.fields.items()
    }
    row = rows.get((class_name, within)) or rows.get((class_name, None))
    return _apply_row(row, fields) if row else StoredObject(class_name, fields)


def _apply_row(row: ClassUpgrade, fields: dict[str, Any]) -> StoredObject:
    for name, new_keys in row.renamed_keys.items():
        if isinstance(mapping := fields.get(name), dict):
            fields[name] = {new_keys.get(key, key): item for key, item in mapping.items()}
    for name in row.renamed_values.keys() & fields.keys():
        fields[name] = _rename_strings(fields[name], row.renamed_values[name])
    renamed = {
        row.renamed_fields.get(name, name): item
        for name, item in fields.items()
        if name not in row.dropped_fields
    }
    return StoredObject(row.new_class_name or row.class_name, {**row.added_fields, **renamed})


def _rename_strings(value: Any, new_values: Mapping[str, str]) -> Any:
    if isinstance(value, tuple):
        return tuple(_rename_strings(item, new_values) for item in value)
    return new_values.get(value, value) if isinstance(value, str) else value
