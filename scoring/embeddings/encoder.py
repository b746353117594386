"""The sentence encoder: a small transformer that computes text embeddings.

`ENCODER` selects it, as `scoring.embeddings.encoder_files` describes. `ENCODER_LANGUAGES` lists
the supported languages. Only `fetch_encoder` uses the network.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings import encoder_files
from scoring.embeddings.encoder_files import DISABLED_SOURCE, FILES
from scoring.errors import StoredFormatError

# The default model's maximum sequence length, in tokens.
MAX_SEQUENCE_LENGTH = 256
WINDOW_CACHE_SIZE = 10_000
CONFIGURATION_HINT = (
    f"set ENCODER to a directory that contains {' and '.join(FILES)}, "
    f"or set ENCODER={DISABLED_SOURCE} to work without an encoder, less accurately."
)


class EncoderUnavailableError(Exception):
    """The configured encoder is missing or damaged. The message says what to do."""


class EncoderMismatchError(StoredFormatError):
    """A stored model was trained with another encoder than the configured one."""


@dataclass(frozen=True)
class Encoder:
    # "source@digest", as stored in manifests. The digest of the files identifies the encoder.
    name: str
    tokenizer_file: Path
    model_file: Path

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return unit vectors of shape (len(texts), dimensions); zeros for a text with no tokens.

        Texts are not batched, because a quantised model's output depends on the rest of its batch.
        Token vectors are mean-pooled over all the windows of a text.
        """
        start_id, end_id = self._tokenize_text("", add_special_tokens=True)
        vectors = np.zeros((len(texts), self.dimensions), dtype=np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for window in _split_windows(self._tokenize_text(text)):
                vector += encode_window(self, (start_id, *window, end_id))
        return _normalize_rows(vectors)

    def encode_words(self, words: Sequence[str]) -> NDArray[np.float32]:
        """Return contextual unit vectors of shape (len(words), dimensions) for one text's words."""
        start_id, end_id = self._tokenize_text("", add_special_tokens=True)
        pieces = [self._tokenize_text(word) for word in words]
        ids = [piece for word in pieces for piece in word]
        vectors = np.zeros((len(words), self.dimensions), dtype=np.float32)
        if ids:
            rows = [
                _run_model(self, (start_id, *window, end_id))[1:-1]
                for window in _split_windows(ids)
            ]
            word_indices = np.repeat(np.arange(len(words)), list(map(len, pieces)))
            np.add.at(vectors, word_indices, np.concatenate(rows))
        return _normalize_rows(vectors)

    @property
    def dimensions(self) -> int:
        return int(_load_session(self, os.getpid())[1].get_outputs()[0].shape[-1])

    def _tokenize_text(self, text: str, add_special_tokens: bool = False) -> list[int]:
        encoding = _load_session(self, os.getpid())[0].encode(
            text.encode("utf-8", "replace").decode(),
            add_special_tokens=add_special_tokens,
            encode_special_tokens=True,
            padding=None,
            truncation=None,
        )
        return list(encoding.ids)


def find_encoder(language: str = "en") -> Encoder | None:
    """Return the configured encoder, or None if it is disabled or does not support `language`.

    Raise EncoderUnavailableError if it is missing, because a fallback would change the results.
    """
    languages = (os.environ.get("ENCODER_LANGUAGES") or "en").replace(",", " ").split()
    return _get_configured_encoder() if language in languages else None


def get_encoder_digest(language: str) -> str:
    """Return the digest of `find_encoder(language)`, or an empty string if there is none."""
    encoder = find_encoder(language)
    return _parse_digest(encoder.name) if encoder else ""


def require_encoder(name: str) -> Encoder:
    """Return the encoder that a manifest names. Any other would give different results."""
    encoder = _get_configured_encoder()
    if encoder is None or _parse_digest(encoder.name) != _parse_digest(name):
        raise EncoderMismatchError(
            f"It was trained with the sentence encoder {name}, "
            f"and ENCODER is now {encoder.name if encoder else DISABLED_SOURCE}."
        )
    return encoder


def fetch_encoder() -> Encoder | None:
    """Download the encoder unless an intact copy is present. Return None if it is disabled."""
    source = encoder_files.get_source()
    try:
        return _open_configured_encoder()
    except EncoderUnavailableError:
        if encoder_files.is_directory(source):
            raise
    try:
        encoder_files.download_files(source, force=encoder_files.find_files(source) is not None)
    # The hub's client passes on its HTTP library's errors, which share no base class with its own.
    except Exception as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise EncoderUnavailableError(
            f"The sentence encoder {source} could not be downloaded ({cause}). "
            f"Try again when the Hugging Face hub is reachable, {CONFIGURATION_HINT}"
        ) from error
    return _open_configured_encoder()


def _parse_digest(name: str) -> str:
    return name.rpartition("@")[2]


def _get_configured_encoder() -> Encoder | None:
    source = encoder_files.get_source()
    if source == DISABLED_SOURCE:
        return None
    label = encoder_files.get_label(source)
    if paths := encoder_files.find_files(source):
        file_states = tuple((path, (stat := path.stat()).st_size, stat.st_mtime) for path in paths)
        return _identify_encoder(label, file_states)
    remedy = "" if encoder_files.is_directory(source) else "run `secondreader setup`, "
    raise EncoderUnavailableError(
        f"The sentence encoder {label} is not installed. "
        f"An administrator must {remedy}{CONFIGURATION_HINT}"
    )


def _open_configured_encoder() -> Encoder | None:
    if encoder := _get_configured_encoder():
        _load_session(encoder, os.getpid())
    return encoder


@cache
def _identify_encoder(label: str, file_states: tuple[tuple[Path, int, float], ...]) -> Encoder:
    """Hash the files. Their sizes and modification times are part of the cache key."""
    tokenizer_file, model_file = (path for path, _, _ in file_states)
    digest = sha256(tokenizer_file.read_bytes() + model_file.read_bytes()).hexdigest()[:16]
    return Encoder(f"{label}@{digest}", tokenizer_file, model_file)


@cache
def _load_session(encoder: Encoder, process_id: int) -> tuple[Any, Any]:
    """Return the tokenizer and ONNX session, cached by `process_id`: sessions are not fork-safe."""
    # ONNX Runtime sends telemetry unless this is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    try:
        tokenizer = Tokenizer.from_file(encoder.tokenizer_file).compile()
        providers = ["CPUExecutionProvider"]
        return tokenizer, onnxruntime.InferenceSession(encoder.model_file, options, providers)
    # The errors of the two libraries share no narrower base class.
    except Exception as error:
        raise EncoderUnavailableError(
            f"The files of the sentence encoder {encoder.name} are damaged "
            f"({type(error).__name__}). "
            f"An administrator must run `secondreader setup`, {CONFIGURATION_HINT}"
        ) from error


def _split_windows(ids: list[int]) -> list[list[int]]:
    """Split `ids` into windows that leave room for the start and end special tokens."""
    return [
        ids[start : start + MAX_SEQUENCE_LENGTH - 2]
        for start in range(0, len(ids), MAX_SEQUENCE_LENGTH - 2)
    ]


def _run_model(encoder: Encoder, ids: tuple[int, ...]) -> NDArray[np.float32]:
    session = _load_session(encoder, os.getpid())[1]
    row = np.array([ids], dtype=np.int64)
    available_inputs = {"input_ids": row, "attention_mask": row * 0 + 1, "token_type_ids": row * 0}
    inputs = {
        model_input.name: available_inputs[model_input.name] for model_input in session.get_inputs()
    }
    return np.asarray(session.run(None, inputs)[0][0], dtype=np.float32)


@lru_cache(WINDOW_CACHE_SIZE)
def encode_window(encoder: Encoder, ids: tuple[int, ...]) -> NDArray[np.float32]:
    """Return the sum of the token vectors. Cached, because a revision repeats most sentences."""
    return np.asarray(_run_model(encoder, ids).sum(axis=0))


def _normalize_rows(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(norms > 0, norms, 1), dtype=np.float32)
