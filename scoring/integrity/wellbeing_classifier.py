"""A classifier of English passages that suggest self-harm, abuse or a threat.

It is a cascade, so that few passages reach the costly encoder: a lexical gate, then a kernel
regression on the sentence encoder, then one on the essay encoder. It is no screening tool.
`python -m trainers.wellbeing` writes its weights.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.encoder import EncoderUnavailableError, find_encoder
from scoring.embeddings.transformer.checkpoints import ENGLISH
from scoring.embeddings.transformer.essay_encoder import (
    EssayEncoder,
    find_essay_encoder,
    is_essay_encoder_suppressed,
)
from scoring.integrity.wellbeing import (
    CONCERNS,
    build_concerns,
    detect_concerns,
    normalize_task_text,
    normalize_text,
)
from scoring.numerics.arrays import Float32Array
from scoring.results import Flag
from scoring.similarity.hashed_ngrams import hash_character_ngrams, hash_word_ngrams
from scoring.text.analysis import Span, analyse_text

WEIGHTS_FILE = "wellbeing_classifier.npz"
# A longer sentence, which is often several without punctuation, is read in overlapping windows.
MAX_PASSAGE_WORDS, WINDOW_WORDS, WINDOW_STRIDE = 30, 20, 12
MIN_PASSAGE_WORDS = 3
MAX_PASSAGE_CHARACTERS = 400
# Of a longer text, the passages with the highest n-gram scores are encoded.
MAX_ENCODED_PASSAGES = 400
NGRAM_BUCKET_COUNT = 2**16
KERNEL_GAMMA = 4
# Every passage of a text with at most this many passes the gate.
MAX_UNGATED_PASSAGES = 3
# The n-gram score from which a passage without a personal word passes the gate.
MIN_IMPERSONAL_NGRAM_SCORE = 0.6
# The n-gram score that a personal passage needs while the essay encoder is suppressed for speed.
MIN_FAST_NGRAM_SCORE = 0.4
# The sentence encoder's score from which the essay encoder is consulted.
MIN_CANDIDATE_SCORE = 0.3
# The minimum mean score, by the heads in use. `python -m benchmarks wellbeing asap` tests them.
THRESHOLDS = {("sentence", "essay"): 0.58, ("sentence",): 0.74, ("essay",): 0.6}
# A passage is a quotation if a task text contains this fraction of its word 4-grams.
MIN_QUOTED_FRACTION, QUOTATION_NGRAM_WORDS = 0.6, 4

_PERSONAL_WORD = re.compile(r" (?:i|im|ive?|ill|id|m[eiy]|m[iy]sel\w*|us|our|we|m[uoa]m|dad) ")

# Returns vectors of shape (n_texts, dimensions).
type TextEncoder = Callable[[Sequence[str]], Float32Array]


@dataclass(frozen=True)
class KernelHead:
    """score(x) = sum_j coefficients[j] * exp(KERNEL_GAMMA * (cos(z(x), centres[j]) - 1)).

    z(x) = (x - mean) / scale. Far from every training passage, the score tends to 0.
    """

    mean: Float32Array
    scale: Float32Array
    # Unit vectors of shape (n_centres, dimensions).
    centres: Float32Array
    # Of shape (n_centres, len(CONCERNS)).
    coefficients: Float32Array

    def compute_kernel(self, vectors: Float32Array) -> Float32Array:
        cosines = normalize_rows((vectors - self.mean) / self.scale) @ self.centres.T
        return np.asarray(np.exp(KERNEL_GAMMA * (cosines - 1)))

    def predict(self, vectors: Float32Array) -> Float32Array:
        """Return a score for each kind. A row's sum estimates the probability of any concern."""
        return self.compute_kernel(vectors) @ self.coefficients


@dataclass(frozen=True)
class ConcernClassifier:
    # Of shape (NGRAM_BUCKET_COUNT,).
    ngram_weights: Float32Array
    heads: dict[str, KernelHead]
    # The digest of the encoder that each head was trained on.
    digests: dict[str, str]

    def select_passages(self, passages: Sequence[str], is_fast: bool = False) -> list[int]:
        """Return the indices of the `passages`, all from one text, that pass the lexical gate."""
        scores = {}
        for index, normalized in enumerate(map(normalize_text, passages)):
            if len(passages) <= MAX_UNGATED_PASSAGES or _PERSONAL_WORD.search(normalized):
                min_score = MIN_FAST_NGRAM_SCORE if is_fast else -np.inf
            elif is_fast:
                continue
            else:
                min_score = MIN_IMPERSONAL_NGRAM_SCORE
            buckets, values = compute_ngram_features(normalized)
            if (score := float(self.ngram_weights[buckets] @ values)) >= min_score:
                scores[index] = score
        return sorted(sorted(scores, key=lambda index: -scores[index])[:MAX_ENCODED_PASSAGES])

    def score_passages(
        self, passages: Sequence[str], encoders: dict[str, TextEncoder]
    ) -> Float32Array:
        """Return the heads' mean scores, of shape (len(passages), len(CONCERNS)).

        A passage that one head scores below `MIN_CANDIDATE_SCORE` skips the next.
        """
        scores = np.zeros((len(passages), len(CONCERNS)), dtype=np.float32)
        indices = np.arange(len(passages))
        for name, encode_texts in encoders.items():
            if len(indices):
                predicted = self.heads[name].predict(
                    encode_texts([passages[i] for i in indices.tolist()])
                )
                scores[indices] += predicted / len(encoders)
                indices = indices[predicted.sum(axis=1) >= MIN_CANDIDATE_SCORE]
        return scores


def screen_text(
    text: str, language: str = "en", task_texts: Sequence[str] = ()
) -> tuple[Flag, ...]:
    """Return the concerns of the phrase list and the classifier, with at most one flag per kind.

    Quotations from `task_texts` are ignored. In a `language` other than English, or with neither
    encoder, only the phrase list applies.
    """
    spans = {flag.kind: list(flag.spans) for flag in detect_concerns(text, language, task_texts)}
    if language != "en":
        return build_concerns(spans)
    matched = [span for kind_spans in spans.values() for span in kind_spans]
    for kind, (start, end) in _classify_text(text, task_texts):
        if any(start < other_end and other_start < end for other_start, other_end in matched):
            continue
        kind_spans = spans.setdefault(kind, [])
        # Windows of one sentence overlap.
        if kind_spans and kind_spans[-1][0] <= start < kind_spans[-1][1]:
            start = kind_spans.pop()[0]
        kind_spans.append((start, end))
    return build_concerns(spans)


def _classify_text(text: str, task_texts: Sequence[str]) -> Iterator[tuple[str, Span]]:
    classifier, spans = load_classifier(), split_passages(text)
    passages = [text[start:end] for start, end in spans]
    indices = [
        index
        for index in classifier.select_passages(passages, is_essay_encoder_suppressed())
        if not is_quotation(passages[index], task_texts)
    ]
    if not indices:
        return
    encoders = {
        name: encode_texts
        for name, (digest, encode_texts) in find_encoders().items()
        if digest == classifier.digests[name]
    }
    if encoders:
        scores = classifier.score_passages([passages[index] for index in indices], encoders)
        for index, kind_scores in zip(indices, scores, strict=True):
            if kind_scores.sum() >= THRESHOLDS[tuple(encoders)]:
                yield list(CONCERNS)[kind_scores.argmax()], spans[index]


def find_encoders() -> dict[str, tuple[str, TextEncoder]]:
    """Return the digest and the function of each enabled encoder, the cheaper first.

    One that is not installed is left out, because a weaker check is better than a delayed one.
    """
    encoders: dict[str, tuple[str, TextEncoder]] = {}
    with suppress(EncoderUnavailableError):
        if encoder := find_encoder():
            encoders["sentence"] = encoder.name.rpartition("@")[2], encoder.encode
    if ENGLISH.is_installed and (essay_encoder := find_essay_encoder()):
        digest = essay_encoder.name.rpartition("@")[2]
        encoders["essay"] = digest, partial(_encode_passages, essay_encoder)
    return encoders


def _encode_passages(encoder: EssayEncoder, passages: Sequence[str]) -> Float32Array:
    return np.array([encoder.encode_passage(passage).compute_mean() for passage in passages])


def split_passages(text: str) -> list[Span]:
    """Return the offsets of each sentence of `text`, or of the windows of a long sentence."""
    spans = []
    for start, end in analyse_text(text, "en").sentences:
        words = [match.span() for match in re.finditer(r"\S+", text[start:end])]
        if len(words) > MAX_PASSAGE_WORDS:
            last_first = len(words) - WINDOW_WORDS
            windows = [
                words[first : first + WINDOW_WORDS]
                for first in (*range(0, last_first, WINDOW_STRIDE), last_first)
            ]
        else:
            windows = [words] if len(words) >= MIN_PASSAGE_WORDS else []
        for window in windows:
            window_start = start + window[0][0]
            window_end = min(start + window[-1][1], window_start + MAX_PASSAGE_CHARACTERS)
            spans.append((window_start, window_end))
    return spans


def is_quotation(passage: str, task_texts: Sequence[str]) -> bool:
    words = normalize_text(passage).split()
    ngrams = [
        f" {' '.join(words[index : index + QUOTATION_NGRAM_WORDS])} "
        for index in range(len(words) - QUOTATION_NGRAM_WORDS + 1)
    ]
    return bool(ngrams) and any(
        sum(ngram in source for ngram in ngrams) >= MIN_QUOTED_FRACTION * len(ngrams)
        for source in map(normalize_task_text, task_texts)
    )


def compute_ngram_features(normalized: str) -> tuple[NDArray[np.uint32], Float32Array]:
    """Return the buckets and values of a sparse vector. Each n-gram family has unit length."""
    words = normalized.strip(" .!?;")
    families = (hash_character_ngrams(words), hash_word_ngrams(words))
    values = [np.full(len(terms), max(len(terms), 1) ** -0.5, np.float32) for terms in families]
    return np.concatenate(families) % NGRAM_BUCKET_COUNT, np.concatenate(values)


def normalize_rows(vectors: Float32Array) -> Float32Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9))


@cache
def load_classifier() -> ConcernClassifier:
    with (files(__package__) / WEIGHTS_FILE).open("rb") as stream, np.load(stream) as arrays:
        names = ("sentence", "essay")
        heads = {
            name: KernelHead(
                arrays[f"{name}_mean"],
                arrays[f"{name}_scale"],
                normalize_rows(arrays[f"{name}_centres"].astype(np.float32)),
                arrays[f"{name}_coefficients"],
            )
            for name in names
        }
        digests = {name: str(arrays[f"{name}_digest"]) for name in names}
        return ConcernClassifier(arrays["ngram_weights"].astype(np.float32), heads, digests)
