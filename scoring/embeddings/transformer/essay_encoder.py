"""The essay encoder's interface: sentence vectors of whole texts, and token states of passages."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import batched
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings import encoder_files
from scoring.embeddings.encoder import EncoderMismatchError, EncoderUnavailableError
from scoring.embeddings.transformer.checkpoints import (
    CHECKPOINTS,
    DIMENSIONS,
    ENGLISH,
    LAYER_COUNT,
    MULTILINGUAL,
    Checkpoint,
)
from scoring.embeddings.transformer.installation import DISABLING_HINT, install_checkpoint
from scoring.embeddings.transformer.network import Network, split_windows
from scoring.embeddings.transformer.vector_cache import compute_text_hash, get_vector_cache
from scoring.embeddings.transformer.vectors import TextVectors, TokenStates
from scoring.progress import ProgressCallback
from scoring.text.analysis import Analysis, analyse_text
from scoring.text.boilerplate import remove_boilerplate

ENABLED, DISABLED = "on", "none"
THREAD_VARIABLES = ("ESSAY_ENCODER_THREADS", "OMP_NUM_THREADS")
# The number of texts encoded between two writes to the cache.
WRITE_BATCH_SIZE = 8
# About 6,000 words. A longer text is represented by this many windows, evenly spaced.
MAX_WINDOW_COUNT = 32
# Only passages up to this many characters are cached. A sentence's states take about 75 kB.
MAX_CACHED_PASSAGE_LENGTH = 600
PASSAGE_CACHE_SIZE = 500

_is_suppressed: ContextVar[bool] = ContextVar("essay_encoder_suppressed", default=False)
_progress: ContextVar[ProgressCallback | None] = ContextVar("encoding_progress", default=None)
_install_reporter: ContextVar[Callable[[str], object] | None] = ContextVar(
    "install_reporter", default=None
)


@dataclass(frozen=True)
class EssayEncoder:
    checkpoint: Checkpoint
    directory: Path

    @property
    def name(self) -> str:
        return self.checkpoint.name

    def encode_texts(
        self, analyses: Sequence[Analysis], thread_count: int | None = None
    ) -> list[TextVectors]:
        """Return the sentence vectors of each whole text, whichever tokens its analysis selects.

        Texts that the vector cache lacks are encoded on `thread_count` threads, by default one
        for each core. A result depends on neither the other texts nor the cache.
        """
        return list(self.iterate_vectors(analyses, thread_count))

    def encode_essays(
        self, analyses: Sequence[Analysis], thread_count: int | None = None
    ) -> NDArray[np.float32]:
        """Return the mean state of each analysis's tokens, of shape (len(analyses), DIMENSIONS)."""
        means = np.zeros((len(analyses), DIMENSIONS), dtype=np.float32)
        for index, vectors in enumerate(self.iterate_vectors(analyses, thread_count)):
            means[index] = vectors.compute_mean(analyses[index])
        return means

    def iterate_vectors(
        self, analyses: Sequence[Analysis], thread_count: int | None = None
    ) -> Iterator[TextVectors]:
        """Like `encode_texts`, but deserialise one text at a time."""
        vector_cache = get_vector_cache()
        hashes = [compute_text_hash(analysis.text, analysis.language) for analysis in analyses]
        by_hash = dict(zip(hashes, analyses, strict=True))
        packed = vector_cache.get_many(self.name, by_hash.keys())
        missing = [text_hash for text_hash in by_hash if text_hash not in packed]
        if missing:
            encode_text = partial(_encode_text, self.load_network())
            report_progress = _progress.get()
            executor = ThreadPoolExecutor(thread_count or get_thread_count())
            try:
                results = executor.map(encode_text, map(by_hash.get, missing))
                done_count = 0
                for batch in batched(
                    zip(missing, results, strict=True), WRITE_BATCH_SIZE, strict=False
                ):
                    vector_cache.set_many(self.name, dict(batch))
                    packed.update(batch)
                    done_count += len(batch)
                    if report_progress:
                        description = f"Reading the essays: {done_count:,} of {len(missing):,}"
                        report_progress(done_count / len(missing), description)
            finally:
                executor.shutdown(cancel_futures=True)
        return (TextVectors.from_bytes(packed[text_hash]) for text_hash in hashes)

    def encode_passage(
        self, text: str, language: str = "en", layer_count: int = LAYER_COUNT
    ) -> TokenStates:
        """Return the token states of `text` alone. Sentences are cached in this process."""
        is_cached = len(text) <= MAX_CACHED_PASSAGE_LENGTH
        return (encode_cached_passage if is_cached else _encode_passage)(
            self, text, language, layer_count
        )

    def load_network(self) -> Network:
        return _load_network(self, os.getpid())


def is_essay_encoder_enabled() -> bool:
    """Read `ESSAY_ENCODER`. Where it is unset, `ENCODER=none` disables both encoders."""
    default = DISABLED if encoder_files.get_source() == encoder_files.DISABLED_SOURCE else ENABLED
    setting = os.environ.get("ESSAY_ENCODER", "").strip().lower() or default
    if setting not in (ENABLED, DISABLED):
        raise EncoderUnavailableError(
            f"ESSAY_ENCODER must be `{ENABLED}` or `{DISABLED}`, and is `{setting}`."
        )
    return setting == ENABLED and not _is_suppressed.get()


def is_essay_encoder_suppressed() -> bool:
    """Return True inside `suppress_essay_encoder`, with which a caller trades accuracy for time."""
    return _is_suppressed.get()


def find_essay_encoder(language: str = "en") -> EssayEncoder | None:
    """Return the encoder for `language`, or None if it is disabled or was never asked for.

    Raise EncoderUnavailableError if the English one is missing, because a fallback would change
    the results. The multilingual one is optional.
    """
    if not is_essay_encoder_enabled():
        return None
    if language == "en":
        return _get_installed_encoder(ENGLISH)
    return _get_installed_encoder(MULTILINGUAL) if MULTILINGUAL.is_installed else None


def find_installed_english_encoder() -> EssayEncoder | None:
    """Return None if it is missing too, for advice that is better weakened than delayed."""
    return find_essay_encoder("en") if ENGLISH.is_installed else None


def require_essay_encoder(name: str) -> EssayEncoder:
    """Return the encoder that a stored model names. Any other would give different results."""
    checkpoint = next((known for known in CHECKPOINTS if known.name == name), None)
    if checkpoint is None or not is_essay_encoder_enabled():
        problem = "is now disabled" if checkpoint else "this version does not have"
        raise EncoderMismatchError(
            f"It was trained with the essay encoder {name}, which {problem}."
        )
    return _get_installed_encoder(checkpoint)


@contextmanager
def suppress_essay_encoder() -> Iterator[None]:
    """Behave in this context as with `ESSAY_ENCODER=none`."""
    with _is_suppressed.set(True):
        yield


@contextmanager
def report_encoding_progress(callback: ProgressCallback | None) -> Iterator[None]:
    """Report the fraction of each call's uncached texts that is encoded, in this context."""
    with _progress.set(callback):
        yield


@contextmanager
def install_on_demand(report: Callable[[str], object]) -> Iterator[None]:
    """Install the English encoder at its first use in this context, with messages to `report`."""
    with _install_reporter.set(report):
        yield


def is_essay_encoder_name(name: str) -> bool:
    """Return True if `name` is an essay encoder's, even one that another version built."""
    return any(name.startswith(f"{checkpoint.repository}@") for checkpoint in CHECKPOINTS)


def get_thread_count() -> int:
    """Return the first of `THREAD_VARIABLES` that is a number, or else the usable core count."""
    for variable in THREAD_VARIABLES:
        with suppress(KeyError, ValueError):
            return max(int(os.environ[variable]), 1)
    return os.process_cpu_count() or 1


def _get_installed_encoder(checkpoint: Checkpoint) -> EssayEncoder:
    if (report := _install_reporter.get()) and not checkpoint.is_installed:
        install_checkpoint(checkpoint, report)
    if not checkpoint.is_installed:
        raise _build_unavailable_error(checkpoint, "is not installed")
    return EssayEncoder(checkpoint, checkpoint.directory)


def _build_unavailable_error(checkpoint: Checkpoint, problem: str) -> EncoderUnavailableError:
    option = " --multilingual" if checkpoint == MULTILINGUAL else ""
    return EncoderUnavailableError(
        f"The essay encoder {checkpoint.repository} {problem}. "
        f"An administrator must run `secondreader setup{option}`, {DISABLING_HINT}"
    )


@cache
def _load_network(encoder: EssayEncoder, process_id: int) -> Network:
    """Cached by `process_id`, because a session is not fork-safe."""
    try:
        return Network(encoder.directory, is_byte_level=encoder.checkpoint.is_byte_level)
    except EncoderUnavailableError:
        raise
    # The tokenizer's errors share no narrower base class.
    except Exception as error:
        problem = f"is damaged ({type(error).__name__})"
        raise _build_unavailable_error(encoder.checkpoint, problem) from error


def _encode_text(network: Network, selection: Analysis) -> bytes:
    # `selection` depends on the prompt, so it cannot be the context of a cached vector. A heading
    # is removed first, so that the writer's name cannot affect the other tokens' states.
    analysis = remove_boilerplate(analyse_text(selection.text, selection.language))
    ids, token_indices, _ = network.tokenize_analysis(analysis).T
    sentence_indices = analysis.sentence_indices[token_indices]
    token_counts = np.diff(analysis.sentence_bounds).astype(np.int32)
    sums = np.zeros((len(token_counts), DIMENSIONS), dtype=np.float32)
    subword_counts = np.zeros_like(token_counts)
    windows = split_windows(sentence_indices)
    for index in np.linspace(0, len(windows) - 1, min(len(windows), MAX_WINDOW_COUNT), dtype=int):
        window = windows[index]
        indices, starts, counts = np.unique(
            sentence_indices[window], return_index=True, return_counts=True
        )
        sums[indices] += np.add.reduceat(network.compute_states(ids[window].tolist()), starts)
        subword_counts[indices] += counts
    sums /= np.maximum(subword_counts, 1)[:, None]
    spans = np.array(analysis.sentences, dtype=np.int32).reshape(-1, 2)
    return TextVectors(spans, subword_counts, token_counts, sums).to_bytes()


def _encode_passage(
    encoder: EssayEncoder, text: str, language: str, layer_count: int
) -> TokenStates:
    network, analysis = encoder.load_network(), analyse_text(text, language)
    ids, firsts, lasts = network.tokenize_analysis(analysis).T
    states = np.zeros((len(ids), DIMENSIONS), dtype=np.float32)
    for window in split_windows(analysis.sentence_indices[firsts]):
        states[window] = network.compute_states(ids[window].tolist(), layer_count)
    arrays = states, analysis.starts[firsts], analysis.ends[lasts]
    for array in arrays:
        array.flags.writeable = False
    return TokenStates(*arrays)


encode_cached_passage = lru_cache(PASSAGE_CACHE_SIZE)(_encode_passage)
