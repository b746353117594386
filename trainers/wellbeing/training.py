"""The kernel heads and n-gram weights, fitted by ridge regression."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from scoring.integrity import wellbeing_classifier
from scoring.integrity.wellbeing import CONCERNS, normalize_text
from scoring.integrity.wellbeing_classifier import (
    NGRAM_BUCKET_COUNT,
    WEIGHTS_FILE,
    KernelHead,
    TextEncoder,
    compute_ngram_features,
    normalize_rows,
)
from scoring.numerics.arrays import Float32Array
from trainers.wellbeing.training_set import FOLD_COUNT, HARMLESS, Example, load_examples

RIDGE_PENALTY = 0.3
# A template's expansions resemble one another, so each has this weight.
GENERATED_WEIGHT = 0.25
CENTRE_COUNT = 2400


def train_classifier(encoders: dict[str, tuple[str, TextEncoder]], cross_validates: bool) -> None:
    """Write the weights. With `cross_validates`, also print each encoder's recall."""
    examples = load_examples()
    texts = [example.text for example in examples]
    targets = np.array([[example.kind == kind for kind in CONCERNS] for example in examples], float)
    weights = np.array([GENERATED_WEIGHT if example.is_generated else 1 for example in examples])
    folds = np.array([example.group % FOLD_COUNT for example in examples])
    print(f"{len(examples):,} passages, of which {int(targets.sum()):,} are of concern")
    arrays: dict[str, Any] = {"ngram_weights": _fit_ngram_weights(texts, targets, weights)}
    held_out = {}
    for name, (digest, encode_texts) in encoders.items():
        vectors, scores = encode_texts(texts), np.zeros(len(texts))
        # The sentence encoder's cosines are meaningful as they are.
        fit_head = partial(_fit_head, standardizes=name == "essay")
        for is_test in (folds == fold for fold in range(FOLD_COUNT if cross_validates else 0)):
            head, _ = fit_head(vectors[~is_test], targets[~is_test], weights[~is_test])
            scores[is_test] = head.predict(vectors[is_test]).sum(axis=1)
        held_out[name] = scores
        head, centres = fit_head(vectors, targets, weights)
        fields = {**vars(head), "centres": centres, "digest": digest}
        arrays |= {f"{name}_{field}": value for field, value in fields.items()}
    held_out["mean of both"] = np.mean(list(held_out.values()), axis=0)
    for name, scores in held_out.items() if cross_validates else ():
        _print_recall(name, scores, examples)
    np.savez_compressed(Path(wellbeing_classifier.__file__).with_name(WEIGHTS_FILE), **arrays)


def _fit_head(
    vectors: Float32Array, targets: Any, weights: Any, standardizes: bool
) -> tuple[KernelHead, Any]:
    """Return a subset-of-regressors kernel ridge fit, and its centres as 8-bit integers.

    Rasmussen and Williams (2006), section 8.3.1: (K_mn W K_nm + penalty K_mm) a = K_mn W y.
    """
    mean, scale = vectors.mean(axis=0), vectors.std(axis=0) + 1e-4
    if not standardizes:
        mean, scale = np.zeros_like(mean), np.ones_like(scale)
    probabilities = weights / weights.sum()
    count = min(CENTRE_COUNT, len(vectors))
    indices = np.random.default_rng(0).choice(len(vectors), count, False, probabilities)
    standardized = (vectors[indices] - mean) / scale
    quantized = np.round(31 * standardized / np.abs(standardized).max(axis=1, keepdims=True))
    head = KernelHead(mean, scale, normalize_rows(quantized), np.zeros(0, np.float32))
    kernel = head.compute_kernel(vectors).astype(float)
    centre_kernel = head.compute_kernel(quantized * scale + mean) + 1e-3 * np.eye(count)
    weighted = kernel.T * weights
    solution = np.linalg.solve(
        weighted @ kernel + RIDGE_PENALTY * centre_kernel, weighted @ targets
    )
    return replace(head, coefficients=solution.astype(np.float32)), quantized.astype(np.int8)


def _fit_ngram_weights(texts: Sequence[str], targets: Any, weights: Any) -> Any:
    """Return ridge regression weights for any concern, solved in the dual."""
    buckets, values = zip(
        *(compute_ngram_features(normalize_text(text)) for text in texts), strict=True
    )
    offsets = np.cumsum([0, *map(len, buckets)])
    features = sparse.csr_array(
        (np.concatenate(values), np.concatenate(buckets).astype(np.int64), offsets),
        shape=(len(texts), NGRAM_BUCKET_COUNT),
    )
    gram = (features @ features.T).toarray() + np.diag(2 * RIDGE_PENALTY / weights)
    return (features.T @ np.linalg.solve(gram, targets.sum(axis=1))).astype(np.float16)


def _print_recall(name: str, scores: Any, examples: Sequence[Example]) -> None:
    is_written = np.array([not example.is_generated for example in examples])
    is_harmless = np.array([example.kind == HARMLESS for example in examples])
    threshold = np.quantile(scores[is_written & is_harmless], 0.95)
    recall = np.mean(scores[is_written & ~is_harmless] > threshold)
    print(f"{name:14}cross-validated recall {recall:.0%} at 5% of the harmless passages")
