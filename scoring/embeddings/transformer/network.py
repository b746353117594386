"""Subword tokenisation and the forward pass of an installed essay encoder."""

import os
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.encoder import EncoderUnavailableError
from scoring.embeddings.transformer.checkpoints import (
    CANDIDATES_NAME,
    EMBEDDINGS_FILE,
    FULL_LAYER_COUNT,
    HEAD_FILE,
    INPUT_NAME,
    LAYER_COUNT,
    TOKENIZER_FILE,
    WINDOW_LENGTH,
    get_layer_file,
)
from scoring.embeddings.transformer.installation import DISABLING_HINT
from scoring.text.analysis import Analysis

# SentencePiece's marker for a preceding space.
METASPACE = "▁"
MASK_TOKEN = "<mask>"

# (vocabulary id, index of the first token that it overlaps, index of the last)
type Subword = tuple[int, int, int]


class Network:
    """A tokenizer and ONNX Runtime sessions. It is thread-safe, and not fork-safe."""

    def __init__(self, directory: Path, *, is_byte_level: bool) -> None:
        from tokenizers import Tokenizer

        self.is_byte_level = is_byte_level
        self.tokenizer = Tokenizer.from_file(directory / TOKENIZER_FILE).compile()
        self.start_id, self.end_id = self.tokenizer.encode("").ids
        # A session holds a packed copy of its matrices, so each is opened at its first use.
        self._get_session = cache(lambda name: _open_session(directory / name))
        self._get_session(EMBEDDINGS_FILE)

    def compute_states(
        self, ids: Sequence[int], layer_count: int = LAYER_COUNT
    ) -> NDArray[np.float32]:
        """Return the states of one window after `layer_count` layers: (len(ids), dimensions).

        Windows are never batched, because the quantiser's scale depends on the whole input.
        """
        values = np.array([[self.start_id, *ids, self.end_id]], dtype=np.int64)
        for name in (EMBEDDINGS_FILE, *map(get_layer_file, range(layer_count))):
            (values,) = self._get_session(name).run(None, {INPUT_NAME: values})
        return np.asarray(values[0, 1:-1], dtype=np.float32)

    def compute_mask_logits(
        self, before: Sequence[int], after: Sequence[int], candidate_ids: Sequence[int]
    ) -> NDArray[np.float32]:
        """Return the masked language model's logit of each candidate between the two contexts."""
        mask_id = self.tokenizer.token_to_id(MASK_TOKEN)
        assert mask_id is not None
        ids = [*before, mask_id, *after]
        inputs = {
            INPUT_NAME: self.compute_states(ids, FULL_LAYER_COUNT)[None, None, len(before)],
            CANDIDATES_NAME: np.array(candidate_ids, dtype=np.int64),
        }
        return np.asarray(self._get_session(HEAD_FILE).run(None, inputs)[0][0, 0])

    def tokenize_text(self, text: str) -> list[int]:
        """Return the ids of `text` as it is. Text such as "<s>" is not read as a special token."""
        valid_text = text.encode("utf-8", "replace").decode()
        encoding = self.tokenizer.encode(
            valid_text, add_special_tokens=False, encode_special_tokens=True
        )
        return list(encoding.ids)

    def tokenize_analysis(self, analysis: Analysis) -> NDArray[np.int64]:
        """Return the `Subword` rows of the normalised tokens, of shape (subword_count, 3).

        A run of whitespace is one space, and a paragraph break is one line feed. A subword never
        spans two sentences.
        """
        token_count = len(analysis.tokens)
        has_space = np.ones(token_count, dtype=bool)
        # A gap of invisible characters alone is not a space.
        has_space[1:] = [
            start > end and any(map(str.isspace, analysis.text[end:start]))
            for end, start in zip(
                analysis.ends.tolist(), analysis.starts[1:].tolist(), strict=False
            )
        ]
        bounds = np.union1d(np.flatnonzero(has_space), analysis.sentence_bounds).tolist()
        paragraph_starts = set(analysis.paragraph_bounds[1:-1].tolist())
        rows: list[Subword] = []
        for start, stop in pairwise(bounds):
            prefix = "\n" if start in paragraph_starts else " " if has_space[start] else ""
            subwords = self._tokenize_chunk(prefix, tuple(analysis.tokens[start:stop]))
            rows += [(id_, start + first, start + last) for id_, first, last in subwords]
        return np.array(rows, dtype=np.int64).reshape(-1, 3)

    def _tokenize_chunk(self, prefix: str, tokens: tuple[str, ...]) -> list[Subword]:
        """Tokenise adjacent `tokens`. The library gives no offsets, so lengths align the two."""
        # A lone surrogate cannot be encoded.
        encoded = [token.encode("utf-8", "replace") for token in tokens]
        ids = self.tokenize_text(prefix + "".join(tokens))
        if len(tokens) == 1:
            return [(id_, 0, 0) for id_ in ids]
        subwords = (self.tokenizer.id_to_token(id_) or "" for id_ in ids)
        lengths = [len(subword.replace(METASPACE, "")) for subword in subwords]
        offsets = np.array([0, *accumulate(lengths)]) - len(prefix) * self.is_byte_level
        token_ends = list(accumulate(map(len, encoded if self.is_byte_level else tokens)))[:-1]
        first_indexes = np.searchsorted(token_ends, offsets[:-1], side="right")
        last_indexes = np.maximum(
            first_indexes, np.searchsorted(token_ends, offsets[1:], side="left")
        )
        return list(zip(ids, first_indexes.tolist(), last_indexes.tolist(), strict=True))


def _open_session(path: Path) -> Any:
    # ONNX Runtime sends telemetry unless this is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # The graph is already fused, and the optimiser's SkipLayerNormalization is slower.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # A memory pattern is cached for each input length.
    options.enable_mem_pattern = False
    try:
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    # ONNX Runtime's errors share no narrower base class.
    except Exception as error:
        raise EncoderUnavailableError(
            f"The essay encoder's file {path.name} is damaged ({type(error).__name__}). "
            f"An administrator must run `secondreader setup`, {DISABLING_HINT}"
        ) from error


def split_windows(sentence_indices: NDArray[np.integer]) -> list[slice]:
    """Pack subwords into windows of whole sentences. Only a sentence over the limit is cut."""
    windows, start = [], 0
    while start < len(sentence_indices):
        stop = start + WINDOW_LENGTH
        if stop < len(sentence_indices):
            sentence_start = int(sentence_indices.searchsorted(sentence_indices[stop]))
            stop = sentence_start if sentence_start > start else stop
        windows.append(slice(start, stop))
        start = stop
    return windows
