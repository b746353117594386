"""Downloads a checkpoint and builds the essay encoder's files. Nothing else uses the network."""

import hashlib
import json
import shutil
from collections.abc import Callable
from pathlib import Path

from scoring.embeddings.encoder import EncoderUnavailableError
from scoring.embeddings.transformer.checkpoints import (
    MANIFEST_FILE,
    TOKENIZER_FILE,
    Checkpoint,
)

CONFIG_FILE, PARAMETERS_FILE = "config.json", "model.safetensors"
BODY_PREFIX, HEAD_PREFIX = "roberta.", "lm_head."
DISABLING_HINT = "or set ESSAY_ENCODER=none to work without it, less accurately."


def install_checkpoint(checkpoint: Checkpoint, report: Callable[[str], object] = print) -> None:
    """Build `checkpoint.directory` unless it is intact. Concurrent calls build it once."""
    if is_intact(checkpoint):
        return
    from filelock import FileLock

    directory = checkpoint.directory
    staging_directory = directory.with_name(f"{directory.name}.partial")
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(directory.with_name(f"{directory.name}.lock")):
            if is_intact(checkpoint):
                return
            report(f"Fetching the essay encoder {checkpoint.repository}.")
            source_directory = download_checkpoint(checkpoint)
            report(f"Building it in int8, in {directory}.")
            shutil.rmtree(staging_directory, ignore_errors=True)
            staging_directory.mkdir()
            try:
                _build_or_refetch(checkpoint, source_directory, staging_directory)
                shutil.rmtree(directory, ignore_errors=True)
                staging_directory.rename(directory)
            finally:
                shutil.rmtree(staging_directory, ignore_errors=True)
    except OSError as error:
        raise EncoderUnavailableError(
            f"The essay encoder could not be written to {directory.parent} ({error.strerror}). "
            f"Set ESSAY_ENCODER_DIR to a writable directory, {DISABLING_HINT}"
        ) from error


def is_intact(checkpoint: Checkpoint) -> bool:
    """Return True if the installed files match the SHA-256 digests in their manifest."""
    try:
        manifest = json.loads((checkpoint.directory / MANIFEST_FILE).read_bytes())
        return bool(manifest == _build_manifest(checkpoint, checkpoint.directory))
    except OSError, ValueError:
        return False


def download_checkpoint(checkpoint: Checkpoint, *, force: bool = False) -> Path:
    """Return the checkpoint's directory in the hub's cache, downloading any missing file."""
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    try:
        paths = [
            hf_hub_download(
                checkpoint.repository,
                name,
                revision=checkpoint.commit,
                force_download=force,
                tqdm_class=tqdm,
            )
            for name in (CONFIG_FILE, TOKENIZER_FILE, PARAMETERS_FILE)
        ]
    # The hub's client passes on its HTTP library's errors, which share no base class with its own.
    except Exception as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise EncoderUnavailableError(
            f"The essay encoder {checkpoint.repository} could not be downloaded ({cause}). "
            "Try again when the Hugging Face hub is reachable, set ESSAY_ENCODER_DIR to a "
            f"directory that `secondreader setup` has filled on another machine, {DISABLING_HINT}"
        ) from error
    return Path(paths[0]).parent


def build_files(
    checkpoint: Checkpoint, source_directory: Path, output_directory: Path, *, quantize: bool = True
) -> None:
    """Convert the checkpoint in `source_directory`. `quantize=False` gives a float32 reference."""
    from safetensors import safe_open

    from scoring.embeddings.transformer.graph import GraphBuilder

    # A truncated tokenizer file raises ValueError here, and not at its first use.
    json.loads((source_directory / TOKENIZER_FILE).read_bytes())
    config = json.loads((source_directory / CONFIG_FILE).read_bytes())
    with safe_open(source_directory / PARAMETERS_FILE, "numpy") as parameters:
        GraphBuilder(
            lambda name: parameters.get_tensor(
                name if name.startswith(HEAD_PREFIX) else BODY_PREFIX + name
            ),
            config,
            dict(checkpoint.outlier_divisors),
            quantize=quantize,
        ).write_graphs(
            output_directory, checkpoint.built_layer_count, with_head=checkpoint.has_language_model
        )
    shutil.copyfile(source_directory / TOKENIZER_FILE, output_directory / TOKENIZER_FILE)
    manifest = _build_manifest(checkpoint, output_directory)
    (output_directory / MANIFEST_FILE).write_text(json.dumps(manifest, indent=2))


def _build_or_refetch(
    checkpoint: Checkpoint, source_directory: Path, output_directory: Path
) -> None:
    """Call `build_files`. If the cached download is damaged, download it again first."""
    from safetensors import SafetensorError

    try:
        build_files(checkpoint, source_directory, output_directory)
    except SafetensorError, ValueError:
        try:
            build_files(checkpoint, download_checkpoint(checkpoint, force=True), output_directory)
        except (SafetensorError, ValueError) as error:
            raise EncoderUnavailableError(
                f"The download of the essay encoder {checkpoint.repository} is damaged "
                f"({type(error).__name__}). Try again, {DISABLING_HINT}"
            ) from error


def _build_manifest(checkpoint: Checkpoint, directory: Path) -> dict[str, object]:
    digests = {}
    for name in checkpoint.file_names:
        with (directory / name).open("rb") as file:
            digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return {"name": checkpoint.name, "commit": checkpoint.commit, "sha256": digests}
