"""The store of trained models, which prompts, questions and label sets share.

A version's row names one archive file. If that file is lost or damaged, or the encoder has
changed, the row is marked and its owner's training job is requested, which rebuilds it.
`EncoderUnavailable` and `IncompatibleArchiveError` propagate, since no rebuild would help.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Protocol, Self, cast

from django.core.files.storage import default_storage
from django.db import transaction

from assessments.core.file_deletion import schedule_file_deletion
from assessments.core.models.storage import StoredModel
from assessments.core.outages import ModelRebuildingError
from corpora import storage
from scoring.embeddings.encoder import EncoderMismatchError, get_encoder_digest, require_encoder
from scoring.errors import InputError, StoredFormatError

RebuildState = StoredModel.RebuildState
MODEL_DIRECTORY = "models"
SMALL_CACHE_SIZE = 100
LARGE_CACHE_SIZE = 8


class TrainedModel(Protocol):
    @property
    def encoder_name(self) -> str | None: ...

    def to_bytes(self) -> bytes: ...

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self: ...


class UnrecoverableModelError(InputError):
    """A stored model is unusable, and cannot be rebuilt under its version number."""


def save_model(version: StoredModel, model: TrainedModel, encoder_language: str) -> None:
    """Write `model` to a new file, and set the fields of `version` without saving the row.

    `encoder_language` is empty if this type of model uses no encoder.
    """
    version.encoder_language = encoder_language
    version.encoder_digest = get_encoder_digest(encoder_language)
    version.file = storage.write_file(MODEL_DIRECTORY, ".zip", model.to_bytes())


def load_model[Model: TrainedModel](
    version: StoredModel, model_class: type[Model], *, is_small: bool = False
) -> Model:
    """Return the cached model. Raise StoredFormatError if it needs a rebuild."""
    read_cached = _read_small_model if is_small else _read_large_model
    return _check_encoder(cast(Model, read_cached(str(version.file.name), model_class)))


def check_metadata(version: StoredModel) -> None:
    """Raise StoredFormatError if the file is lost or the encoder has changed. It reads no file."""
    if not default_storage.exists(str(version.file.name)):
        raise StoredFormatError(storage.MISSING_FILE_MESSAGE)
    if get_encoder_digest(version.encoder_language) != version.encoder_digest:
        raise EncoderMismatchError("It was trained with a different value of ENCODER.")


def verify_model(version: StoredModel, model_class: type[TrainedModel]) -> bool:
    """Return False if the model needs a rebuild. The file is read, bypassing the cache."""
    try:
        check_metadata(version)
        _check_encoder(_read_model(str(version.file.name), model_class))
    except StoredFormatError:
        return False
    return True


@contextmanager
def rebuild_on_error(version: StoredModel, request_training: Callable[[], None]) -> Iterator[None]:
    """Turn a StoredFormatError from the block into a request to rebuild `version`.

    Raises:
        ModelRebuildingError: The rebuild has been requested.
        UnrecoverableModelError: An earlier rebuild was found to be impossible.
    """
    try:
        yield
    except StoredFormatError as error:
        if version.rebuild_state == RebuildState.IMPOSSIBLE:
            raise UnrecoverableModelError(
                f"{version} of the model is unusable and cannot be rebuilt. {error}"
            ) from error
        with transaction.atomic():
            # Only the first failure requests training, so a failing rebuild is not repeated.
            if _select_row(version).filter(rebuild_state="").update(rebuild_state="requested"):
                request_training()
        raise ModelRebuildingError(f"{version} of the model is being rebuilt. {error}") from error


def set_rebuild_state(version: StoredModel, state: RebuildState) -> None:
    _select_row(version).update(rebuild_state=state)
    version.rebuild_state = state


def replace_model(version: StoredModel, rebuilt: StoredModel, **fields: Any) -> None:
    """Move the file of the unsaved `rebuilt` to `version`, and update `fields` with it.

    The caller holds the owner's lock. If `version` was retired meanwhile, it stays retired.
    """
    is_updated = _select_row(version).update(
        file=rebuilt.file.name,
        encoder_language=rebuilt.encoder_language,
        encoder_digest=rebuilt.encoder_digest,
        rebuild_state=RebuildState.NONE,
        **fields,
    )
    schedule_file_deletion([(version if is_updated else rebuilt).file.name])


def delete_model(version: StoredModel, **fields: Any) -> None:
    """Detach the file from `version`, update `fields` with it, and schedule its deletion."""
    row = type(version)._default_manager.filter(pk=version.pk)
    # A rebuild may have replaced the file since `version` was read.
    schedule_file_deletion(row.values_list("file", flat=True))
    row.update(file="", rebuild_state=RebuildState.NONE, **fields)


def clear_cache() -> None:
    _read_small_model.cache_clear()
    _read_large_model.cache_clear()


def count_cached_models() -> int:
    return _read_small_model.cache_info().currsize + _read_large_model.cache_info().currsize


def _select_row(version: StoredModel) -> Any:
    """Select the row only while it has the file that `version` names."""
    return type(version)._default_manager.filter(pk=version.pk, file=version.file.name)


def _check_encoder[Model: TrainedModel](model: Model) -> Model:
    if name := model.encoder_name:
        # Imported here, because it loads the text analysis, which most processes do not need.
        from scoring.embeddings.transformer import essay_encoder

        if essay_encoder.is_essay_encoder_name(name):
            essay_encoder.require_essay_encoder(name)
        else:
            require_encoder(name)
    return model


def _read_model(file_name: str, model_class: type[TrainedModel]) -> TrainedModel:
    return model_class.from_bytes(storage.read_file(file_name))


_read_small_model = lru_cache(SMALL_CACHE_SIZE)(_read_model)
_read_large_model = lru_cache(LARGE_CACHE_SIZE)(_read_model)
