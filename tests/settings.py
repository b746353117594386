"""The production settings, with a temporary data directory."""

import os
import tempfile

_temporary_directory = tempfile.TemporaryDirectory(prefix="secondreader-tests-")
os.environ["DATA_DIR"] = _temporary_directory.name
os.environ["ERASURE_LOG_DIR"] = f"{_temporary_directory.name}/external-erasures"
os.environ.pop("STORAGE_DIR", None)
# It takes a quarter of a second for each essay. The `essay_encoder` fixture enables it.
os.environ["ESSAY_ENCODER"] = "none"
os.environ.pop("VECTOR_CACHE_DIR", None)

from config.settings import *  # noqa: E402, F403
from config.settings import DATA_DIR, DATABASES  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, so that threads and worker processes lock it as they do in production.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
