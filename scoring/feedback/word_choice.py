"""How well each of several words fits one position, by the essay encoder's language model."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.transformer.checkpoints import WINDOW_LENGTH
from scoring.embeddings.transformer.essay_encoder import EssayEncoder
from scoring.text.analysis import Analysis

# The tokens that the model reads on each side. A lookup takes about 20 ms.
TOKENS_BEFORE, TOKENS_AFTER = 7, 6
# The first subword of a rare word also begins many others, so its logit is too high.
MULTIPLE_SUBWORD_PENALTY = 0.9


def score_replacements(
    encoder: EssayEncoder,
    analysis: Analysis,
    token_index: int,
    candidates: Sequence[str],
    corrections: Mapping[int, str],
) -> NDArray[np.float64]:
    """Return a log-odds score for each of the lower-case `candidates` at `token_index`.

    `corrections` replaces other tokens of the context, by index.
    """
    before, after = (
        join_tokens(analysis, max(start, 0), min(stop, len(analysis.tokens)), corrections)[0]
        for start, stop in (
            (token_index - TOKENS_BEFORE, token_index),
            (token_index + 1, token_index + 1 + TOKENS_AFTER),
        )
    )
    is_capitalised = analysis.tokens[token_index][0].isupper()
    cased = tuple(word.capitalize() if is_capitalised else word for word in candidates)
    return np.array(compute_word_logits(encoder, before, after, cased))


def join_tokens(
    analysis: Analysis, start: int, stop: int, corrections: Mapping[int, str]
) -> tuple[str, list[tuple[int, int]]]:
    """Return the text of the tokens [start, stop) with `corrections`, and each token's span in it.

    Whitespace before a token, or the start of the text, becomes one space.
    """
    text, spans = "", []
    for index in range(start, stop):
        text += " " * bool(not index or analysis.starts[index] > analysis.ends[index - 1])
        token = corrections.get(index, analysis.tokens[index])
        spans.append((len(text), len(text) + len(token)))
        text += token
    return text, spans


@lru_cache(2_000)
def compute_word_logits(
    encoder: EssayEncoder, before: str, after: str, words: tuple[str, ...]
) -> tuple[float, ...]:
    network, max_context = encoder.load_network(), WINDOW_LENGTH // 8
    pieces = [network.tokenize_text(f" {word}") for word in words]
    logits = network.compute_mask_logits(
        network.tokenize_text(before)[-max_context:],
        network.tokenize_text(after)[:max_context],
        [piece for word_pieces in pieces for piece in word_pieces],
    )
    return tuple(
        float(row[0] + row.min()) / 2 - MULTIPLE_SUBWORD_PENALTY * (len(row) > 1)
        for row in np.split(logits, np.cumsum(list(map(len, pieces)))[:-1])
    )
