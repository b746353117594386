"""Locating and downloading the files that the environment variable `ENCODER` names.

Its value is `none`, a directory, or a repository on the Hugging Face hub as `name` or
`name@revision`. A hub repository always resolves to one commit, whatever its branches do later.
"""

import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
DISABLED_SOURCE = "none"
FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
COMMIT_HASH = re.compile(r"[0-9a-f]{40}")


def get_source() -> str:
    return os.environ.get("ENCODER") or DEFAULT_ENCODER


def is_directory(source: str) -> bool:
    return source.startswith(("~", ".")) or Path(source).is_absolute() or Path(source).is_dir()


def get_label(source: str) -> str:
    """Return the name for `source` in manifests and messages. It has no path and no revision."""
    return Path(source).name if is_directory(source) else _parse_hub_source(source)[0]


def find_files(source: str) -> list[Path] | None:
    """Return the paths of `FILES`, or None if any is missing. The network is not used."""
    if is_directory(source):
        paths = [Path(source).expanduser() / name for name in FILES]
        return paths if all(path.is_file() for path in paths) else None
    repository, revision = _parse_hub_source(source)
    # A malformed repository name is in no cache.
    with suppress(ValueError):
        return _find_cached_files(repository, _get_pinned_commit(repository, revision) or revision)
    return None


def download_files(source: str, *, force: bool = False) -> list[Path]:
    """Download `FILES` from one commit, with a progress bar on standard error."""
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    repository, revision = _parse_hub_source(source)
    commit = _get_pinned_commit(repository, revision)
    paths = []
    for name in FILES:
        # Unlike the client's own class, plain tqdm also draws its bar where there is no terminal.
        path = hf_hub_download(
            repository, name, revision=commit or revision, force_download=force, tqdm_class=tqdm
        )
        paths.append(Path(path))
        commit = commit or _pin_snapshot(paths[0].parent, revision)
    return paths


def _parse_hub_source(source: str) -> tuple[str, str]:
    repository, _, revision = source.partition("@")
    return repository, revision or (DEFAULT_REVISION if repository == DEFAULT_ENCODER else "main")


def _get_pinned_commit(repository: str, revision: str) -> str | None:
    """Return the commit that `revision` named when it was first used on this machine."""
    if COMMIT_HASH.fullmatch(revision):
        return revision
    from huggingface_hub.constants import HF_HUB_CACHE
    from huggingface_hub.file_download import repo_folder_name

    cache_directory = Path(HF_HUB_CACHE) / repo_folder_name(repo_id=repository, repo_type="model")
    with suppress(FileNotFoundError):
        if COMMIT_HASH.fullmatch(commit := _get_pin_path(cache_directory, revision).read_text()):
            return commit
    paths = _find_cached_files(repository, revision)
    return _pin_snapshot(paths[0].parent, revision) if paths else None


def _pin_snapshot(snapshot_directory: Path, revision: str) -> str:
    """Record the snapshot's commit as a ref in the hub's cache, which no download moves."""
    # A read-only cache cannot be pinned, but its refs cannot move either.
    with suppress(OSError):
        _get_pin_path(snapshot_directory.parents[1], revision).write_text(snapshot_directory.name)
    return snapshot_directory.name


def _get_pin_path(cache_directory: Path, revision: str) -> Path:
    return cache_directory / "refs" / f"secondreader-{quote(revision, safe='')}"


def _find_cached_files(repository: str, revision: str) -> list[Path] | None:
    from huggingface_hub import try_to_load_from_cache

    cached = [try_to_load_from_cache(repository, name, revision=revision) for name in FILES]
    paths = [Path(path) for path in cached if isinstance(path, str)]
    return paths if len(paths) == len(FILES) else None
