"""Grammar findings from the error detector, each with a plain name for its kind."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from scoring.embeddings.transformer.essay_encoder import EssayEncoder
from scoring.feedback.confusions import find_neighbours, load_confusions
from scoring.feedback.error_detector import (
    LABELS,
    build_features,
    compute_token_states,
    load_classifier,
)
from scoring.feedback.results import Finding
from scoring.feedback.spelling import Misspellings, get_corrections, match_case
from scoring.feedback.word_choice import join_tokens, score_replacements
from scoring.numerics.arrays import Float32Array
from scoring.text.analysis import Analysis
from scoring.text.words import TokenFlag

FINDING_WEIGHT = 3.8
# A token is marked if its log-odds of an error reach this. docs/benchmarks/feedback.md says
# how it was set.
MIN_LOG_ODDS = 4.5
# Errors cluster, so a sentence's likeliest one gains in log-odds for each misspelling, and gains 1
# for each other error that is expected there. Both totals are capped.
MISSPELLING_GAIN, MAX_MISSPELLING_GAIN, MAX_ERROR_GAIN = 2.5, 3.5, 2
# A run-on with no comma or a fragment is seldom a matter of style, and a missing comma often is.
FUSED_SENTENCE_GAIN, RULE_GAINS = 3.1, {"fragment": 1.5, "missing-comma": -1.5}
# A shorter sentence is usually a title, a greeting or an exclamation.
MIN_SENTENCE_WORDS = 4
MAX_FINDINGS_PER_SENTENCE = 3
# One error also raises its neighbours' probabilities, so marks are at least this many tokens apart.
MIN_TOKEN_GAP = 3
# The language model checks this many likely slips per text, from this probability of a slip.
MAX_SLIP_LOOKUPS, MIN_SLIP_PROBABILITY = 3, 0.1
# The logit by which the replacement must beat the written word: a listed confusion, or any other.
MIN_CONFUSION_MARGIN, MIN_NEIGHBOUR_MARGIN = 5.0, 8.0
# An anonymiser's placeholder, such as @PERSON1, is read as this name.
PLACEHOLDER_NAME = "Alex"

MESSAGES = {
    "agreement": "The verb may not match who is doing it. Is it one, or more than one?",
    "verb-form": "This verb may be in the wrong form. Check its ending, and the word before it.",
    "one-or-many": "Do you mean one, or more than one? Check that these words match.",
    "word-form": "This word may need another form here, as “happy” becomes “happily”.",
    "article": "Check “a”, “an” or “the” here. It may be the wrong one, or not needed.",
    "preposition": "This may be the wrong small word. Try others, such as “in”, “on” or “for”.",
    "missing-article": "“A”, “an” or “the” may be missing here.",
    "missing-word": "A word may be missing here. Read the sentence aloud, slowly.",
    "missing-comma": "A comma may be missing here, after the opening part of the sentence.",
    "extra-word": "There may be an extra word here. Read the sentence without it.",
    "word-order": "These words may be in the wrong order. Read them aloud.",
    "wrong-word": "This may not be the word that you mean. Read the sentence aloud.",
    "run-on": (
        "Two sentences may run together here. Put a full stop between them, "
        "or join them with a word such as “and” or “because”."
    ),
    "fragment": (
        "This may be only part of a sentence. Finish the thought, "
        "or join it to the sentence before or after it."
    ),
}
# These are labelled on the token after the fault, so the mark starts at the word before.
GAP_RULES = frozenset({"missing-article", "missing-word", "missing-comma", "run-on"})


def generate_findings(
    encoder: EssayEncoder,
    analysis: Analysis,
    misspellings: Misspellings,
    is_checked: Sequence[bool],
) -> tuple[list[Finding], list[Finding]]:
    """Return the real-word slips, and the other errors, in the sentences that `is_checked` masks.

    Misspellings are read as their first suggestion, and are never marked.
    """
    is_placeholder = analysis.has_flags(TokenFlag.HANDLE)
    corrections = get_corrections(analysis, misspellings)
    corrections |= dict.fromkeys(np.flatnonzero(is_placeholder).tolist(), PLACEHOLDER_NAME)
    probabilities = np.zeros((len(analysis.tokens), len(LABELS)), dtype=np.float32)
    sentences = [
        (first, stop)
        for index, (first, stop) in enumerate(pairwise(analysis.sentence_bounds.tolist()))
        if is_checked[index] and analysis.is_word[first:stop].sum() >= MIN_SENTENCE_WORDS
    ]
    for first, stop in sentences:
        text, spans = join_tokens(analysis, first, stop, corrections)
        states = compute_token_states(encoder, text, spans)
        probabilities[first:stop] = load_classifier().predict_probabilities(build_features(states))
    if not sentences:
        return [], []
    # The word that a placeholder or an uncorrected misspelling stands for is unknown.
    is_unknown = is_placeholder.copy()
    is_unknown[[token for token in misspellings if token not in corrections]] = True
    probabilities[np.convolve(is_unknown, np.ones(3))[1:-1] > 0] = 0
    is_misspelt = np.isin(np.arange(len(analysis.tokens)), list(misspellings))
    probabilities[is_misspelt | analysis.has_flags(TokenFlag.NUMBER)] = 0
    return list(_find_slips(encoder, analysis, probabilities, corrections)), [
        finding
        for first, stop in sentences
        for finding in _mark_errors(
            analysis, first, probabilities[first:stop], int(is_misspelt[first:stop].sum())
        )
    ]


def _mark_errors(
    analysis: Analysis, first: int, probabilities: Float32Array, misspelling_count: int
) -> Iterator[Finding]:
    """Yield the likeliest errors of the sentence that starts at the token index `first`."""
    totals, stop = probabilities[:, 1:].sum(axis=1), first + len(probabilities)
    log_odds = np.log(totals + 1e-6) - np.log(1 - totals + 1e-6)
    rules = [LABELS[1 + index] for index in probabilities[:, 1:].argmax(axis=1)]
    follows_word = np.pad(analysis.is_word[first : stop - 1], (1, 0))
    log_odds += FUSED_SENTENCE_GAIN * (np.isin(rules, "run-on") & follows_word)
    log_odds += [RULE_GAINS.get(rule, 0) for rule in rules]
    if totals.max() > 0.5:
        log_odds[totals.argmax()] += min(
            MISSPELLING_GAIN * misspelling_count, MAX_MISSPELLING_GAIN
        ) + min(totals.sum() - totals.max(), MAX_ERROR_GAIN)
    marked: list[int] = []
    for offset in np.argsort(-totals, kind="stable").tolist():
        if log_odds[offset] < MIN_LOG_ODDS or len(marked) == MAX_FINDINGS_PER_SENTENCE:
            return
        if any(abs(offset - other) < MIN_TOKEN_GAP for other in marked):
            continue
        rule = "wrong-word" if rules[offset] == "confused-word" else rules[offset]
        if token_range := _get_marked_range(analysis, rule, first + offset, first, stop):
            marked.append(offset)
            yield Finding(rule, FINDING_WEIGHT, MESSAGES[rule], *analysis.get_span(*token_range))


def _get_marked_range(
    analysis: Analysis, rule: str, token: int, first: int, stop: int
) -> tuple[int, int] | None:
    """Return the tokens to mark, or None if `rule` cannot apply at `token` of [first, stop)."""
    if rule == "fragment":
        is_speech = '"' in analysis.tokens[first:stop]
        is_statement = analysis.tokens[stop - 1] == "." and not is_speech
        return (first, stop) if token == first and is_statement else None
    if not analysis.is_word[token]:
        return None
    previous_words = first + np.flatnonzero(analysis.is_word[first:token])
    if rule in ("run-on", "missing-comma") and not len(previous_words):
        return None
    starts_earlier = rule in GAP_RULES and len(previous_words)
    return int(previous_words[-1]) if starts_earlier else token, token + 1


def _find_slips(
    encoder: EssayEncoder,
    analysis: Analysis,
    probabilities: Float32Array,
    corrections: Mapping[int, str],
) -> Iterator[Finding]:
    """Yield the correctly spelt words for which a similar word fits far better."""
    confusions = load_confusions()
    is_confusable = [token.lower() in confusions for token in analysis.tokens]
    is_name = analysis.has_flags(TokenFlag.CAPITALISED) & ~analysis.is_sentence_start
    scores = probabilities[:, LABELS.index("confused-word")] * (analysis.is_word & ~is_name)
    # A listed word is suspect under any kind of error, at that word or at the next.
    totals = probabilities[:, 1:].sum(axis=1)
    nearby_totals = np.maximum(totals, np.pad(totals[1:], (0, 1)) * (totals > 0))
    scores = np.where(is_confusable, np.maximum(scores, nearby_totals / 2), scores)
    for token in np.argsort(-scores, kind="stable")[:MAX_SLIP_LOOKUPS].tolist():
        word = analysis.tokens[token]
        if scores[token] < MIN_SLIP_PROBABILITY:
            return
        # Nearly every short word is one edit from many others.
        neighbours = find_neighbours(word.lower()) if len(word) > 3 else []
        if not (candidates := sorted({*confusions.get(word.lower(), ()), *neighbours})):
            continue
        written, *logits = score_replacements(
            encoder, analysis, token, [word.lower(), *candidates], corrections
        )
        logit, best = max(zip(logits, candidates, strict=True))
        is_listed = best in confusions.get(word.lower(), ())
        if logit - written >= (MIN_CONFUSION_MARGIN if is_listed else MIN_NEIGHBOUR_MARGIN):
            suggestion = match_case(word, best)
            message = (
                f"“{word}” is a word, but it may not be the right one. Did you mean “{suggestion}”?"
            )
            span = analysis.get_span(token, token + 1)
            yield Finding("confused-word", FINDING_WEIGHT, message, *span, (suggestion,))
