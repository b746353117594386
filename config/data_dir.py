"""Creation of DATA_DIR and of the secret key in it."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path

_is_creation_enabled = True


def disable_creation() -> None:
    """Make loading the settings write nothing, for a command that needs an installation."""
    global _is_creation_enabled
    _is_creation_enabled = False


def prepare_directory(configured_path: str) -> Path:
    """Create the data directory with mode 0700, and return it.

    If `configured_path` is empty, use data/ in a checkout, or else the user's data directory.
    """
    root = Path(__file__).resolve().parent.parent
    in_checkout = (root / "manage.py").exists()
    default_directory = root / "data" if in_checkout else user_data_path("secondreader")
    directory = (
        Path(configured_path).expanduser().resolve() if configured_path else default_directory
    )
    if not _is_creation_enabled:
        return directory
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot create {directory} ({error.strerror}). Set DATA_DIR to a writable directory."
        ) from None
    return directory


def load_secret_key(directory: Path) -> str:
    """Return the secret key stored in `directory`, generating it on first use."""
    path = directory / "secret-key"
    if not path.exists():
        if not _is_creation_enabled:
            return secrets.token_urlsafe(50)
        # `link` is atomic and fails if the file exists, so concurrent processes get the same key.
        with (
            tempfile.NamedTemporaryFile("w", dir=directory) as temporary_file,
            suppress(FileExistsError),
        ):
            temporary_file.write(secrets.token_urlsafe(50))
            temporary_file.flush()
            os.link(temporary_file.name, path)
    return path.read_text().strip()
