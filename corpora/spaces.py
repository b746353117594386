"""A persistent cache of semantic spaces, keyed by the fingerprint of their inputs."""

from collections.abc import Callable
from contextlib import suppress

from django.core.files.storage import default_storage

from corpora import models, storage
from scoring.embeddings.lsa.space import Space
from scoring.errors import StoredFormatError


def get_or_build_space(
    fingerprint: str, build: Callable[[], Space]
) -> tuple[models.StoredSpace, Space]:
    """Return the row and space for `fingerprint`, calling `build` if it is missing or corrupt."""
    if row := models.StoredSpace.objects.filter(fingerprint=fingerprint).first():
        with suppress(StoredFormatError):
            return row, Space.from_bytes(storage.read_file(str(row.file.name)))
    space = build()
    name = storage.write_file("spaces", ".zip", space.to_bytes())
    fields = {"file": name, "k": space.k, "term_count": len(space.terms)}
    if row:
        models.StoredSpace.objects.filter(pk=row.pk).update(**fields)
        # The corrupt file may contain student text, and erasure would no longer find it.
        row.file.delete(save=False)
    row, _ = models.StoredSpace.objects.get_or_create(fingerprint=fingerprint, defaults=fields)
    if row.file.name != name:
        default_storage.delete(name)
    return row, space
