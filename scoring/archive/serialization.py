"""Writing dataclasses to an archive, and reading them from one of any known format."""

import dataclasses
import io
import json
import zipfile
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeAliasType, Union, get_args, get_origin, get_type_hints

import numpy as np

from scoring.archive import formats
from scoring.archive.upgrades import StoredObject, upgrade_content
from scoring.errors import ArchiveSchemaError, NewerFormatError, StoredFormatError

MANIFEST = "manifest.json"
# zipfile raises RuntimeError if corruption makes a member appear encrypted or compressed.
CORRUPTION_ERRORS = (zipfile.BadZipFile, KeyError, ValueError, TypeError, EOFError, RuntimeError)


def pack_object(instance: object) -> bytes:
    """Return the archive of `instance`. Equal instances give the same bytes."""
    arrays: list[np.ndarray] = []
    manifest = {"format": formats.get_current_format(), "content": _encode_value(instance, arrays)}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest))
        for index, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{index}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return packed.getvalue()


def unpack_object[Stored](root_class: type[Stored], packed: bytes) -> Stored:
    """Return the instance of `root_class` that `packed` holds.

    Raises:
        StoredFormatError: `packed` is damaged.
        NewerFormatError: a later release wrote it.
        ArchiveSchemaError: it names a class or a field that the code lacks, or omits a field.
    """
    try:
        instance: Stored = _build_value(root_class, read_content(packed), "the archive's root")
    except CORRUPTION_ERRORS as error:
        raise StoredFormatError(f"The stored {root_class.__name__.lower()} is damaged.") from error
    return instance


def read_content(packed: bytes) -> Any:
    """Return the content of `packed` in the current format, with no class built yet."""
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        manifest = json.loads(archive.read(MANIFEST))
        stored_format, current_format = manifest["format"], formats.get_current_format()
        if stored_format > current_format:
            raise NewerFormatError(
                f"This model is stored in format {stored_format}, and this release reads formats "
                f"up to {current_format}. Upgrade SecondReader on this machine."
            )
        if stored_format not in formats.UPGRADES:
            raise ValueError(f"There is no archive format {stored_format}.")
        content = _decode_value(manifest["content"], archive)
    return upgrade_content(content, stored_format, formats.UPGRADES)


@cache
def get_field_types(stored_class: type) -> dict[str, Any]:
    annotations = get_type_hints(stored_class)
    return {field.name: annotations[field.name] for field in dataclasses.fields(stored_class)}


@cache
def get_alternatives(annotation: Any) -> tuple[Any, ...]:
    """Return the members of a union, or `annotation` alone, with `type` aliases resolved."""
    if isinstance(annotation, TypeAliasType):
        return get_alternatives(annotation.__value__)
    if get_origin(annotation) is Union:
        return tuple(item for member in get_args(annotation) for item in get_alternatives(member))
    return (annotation,)


def _encode_value(value: object, arrays: list[np.ndarray]) -> object:
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": f"{len(arrays) - 1}.npy"}
    if dataclasses.is_dataclass(value):
        fields = {
            field.name: _encode_value(getattr(value, field.name), arrays)
            for field in dataclasses.fields(value)
        }
        return {"class": type(value).__name__, "fields": fields}
    if isinstance(value, Mapping):
        return {"items": {key: _encode_value(item, arrays) for key, item in value.items()}}
    if isinstance(value, tuple | list):
        return [_encode_value(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode_value(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return tuple(_decode_value(item, archive) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return np.load(io.BytesIO(archive.read(value["array"])), allow_pickle=False)
    if "items" in value:
        return {key: _decode_value(item, archive) for key, item in value["items"].items()}
    fields = {name: _decode_value(item, archive) for name, item in value["fields"].items()}
    return StoredObject(value["class"], fields)


def _build_value(annotation: Any, value: Any, location: str) -> Any:
    if isinstance(value, StoredObject):
        return _build_object(annotation, value, location)
    if not isinstance(value, tuple | dict):
        return value
    container_type = tuple if isinstance(value, tuple) else Mapping
    for alternative in get_alternatives(annotation):
        origin = get_origin(alternative)
        if not (isinstance(origin, type) and issubclass(origin, container_type)):
            continue
        parameters = get_args(alternative)
        if isinstance(value, dict):
            return {key: _build_value(parameters[1], item, location) for key, item in value.items()}
        item_types = (parameters[0],) * len(value) if parameters[-1] is ... else parameters
        if len(item_types) == len(value):
            pairs = zip(item_types, value, strict=True)
            return tuple(_build_value(item_type, item, location) for item_type, item in pairs)
    raise ArchiveSchemaError(
        f"The archive has a {container_type.__name__.lower()} of {len(value)} items at "
        f"{location}, where this release expects {annotation}."
    )


def _build_object(annotation: Any, stored: StoredObject, location: str) -> Any:
    class_name = stored.class_name
    stored_class = _get_classes_by_name(annotation).get(class_name)
    if stored_class is None:
        expected = " or ".join(_get_classes_by_name(annotation)) or "no class"
        raise ArchiveSchemaError(
            f'The archive has the class "{class_name}" at {location}, where this release '
            f"expects {expected}."
        )
    field_types = get_field_types(stored_class)
    if stored.fields.keys() != field_types.keys():
        _check_field_names(stored_class, stored)
    return stored_class(
        **{
            name: _build_value(field_types[name], item, f"{class_name}.{name}")
            for name, item in stored.fields.items()
        }
    )


@cache
def _get_classes_by_name(annotation: Any) -> dict[str, Any]:
    return {
        alternative.__name__: alternative
        for alternative in get_alternatives(annotation)
        if isinstance(alternative, type) and dataclasses.is_dataclass(alternative)
    }


def _check_field_names(stored_class: Any, stored: StoredObject) -> None:
    """Raise ArchiveSchemaError for an unknown field, or a missing one that has no default."""
    if unknown_names := stored.fields.keys() - get_field_types(stored_class).keys():
        raise ArchiveSchemaError(
            f'The archive has the field "{stored.class_name}.{min(unknown_names)}", which this '
            "release does not know."
        )
    for field in dataclasses.fields(stored_class):
        defaults = (field.default, field.default_factory)
        if field.name not in stored.fields and all(
            default is dataclasses.MISSING for default in defaults
        ):
            raise ArchiveSchemaError(
                f'The archive lacks the field "{stored.class_name}.{field.name}", which this '
                "release requires."
            )
