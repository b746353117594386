"""Usage: python -m trainers.grammar. It takes about two minutes, and overwrites the weights."""

import sys
from dataclasses import asdict
from random import Random

import numpy as np

from scoring.embeddings.transformer.essay_encoder import EssayEncoder, find_essay_encoder
from scoring.feedback.error_detector import (
    LABELS,
    WEIGHTS_PATH,
    build_features,
    compute_token_states,
)
from scoring.numerics.arrays import Float32Array
from trainers.grammar.examples import generate_examples
from trainers.grammar.fitting import fit_classifier
from trainers.grammar.sentences import Sentence, load_paragraphs


def encode_sentence(encoder: EssayEncoder, sentence: Sentence) -> Float32Array:
    text, spans = "", []
    for word in sentence:
        text += " " * word.has_space
        spans.append((len(text), len(text) + len(word.text)))
        text += word.text
    return build_features(compute_token_states(encoder, text, spans))


def main() -> None:
    if (encoder := find_essay_encoder("en")) is None:
        sys.exit("The error detector needs the essay encoder. Set ESSAY_ENCODER=on.")
    examples = [
        example
        for seed, paragraph in enumerate(load_paragraphs())
        for example in generate_examples(paragraph, Random(seed))
    ]
    labels = np.array([LABELS.index(word.label) for example in examples for word in example])
    print(
        f"{len(examples):,} sentences, {len(labels):,} tokens, {np.count_nonzero(labels):,} errors"
    )
    features = np.concatenate(
        [encode_sentence(encoder, example).astype(np.float16) for example in examples]
    )
    arrays = asdict(fit_classifier(features, labels))
    arrays["hidden_weights"] = arrays["hidden_weights"].astype(np.float16)
    np.savez_compressed(WEIGHTS_PATH, **arrays)


if __name__ == "__main__":
    main()
