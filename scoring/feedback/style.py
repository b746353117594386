"""The style critic and the readability scores."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from scoring.feedback.results import Finding, ReadabilityScores
from scoring.feedback.sentences import SentenceVectors
from scoring.feedback.source_material import SourceMaterial
from scoring.text.analysis import Analysis, find_key_indices
from scoring.text.readability import compute_dale_chall, compute_flesch_ease
from scoring.text.words import TAG, TokenFlag

MAX_SENTENCE_WORDS = 45
MIN_REPEATED_OPENINGS = 3
MAX_SHORT_SENTENCE_WORDS, MIN_SHORT_RUN = 6, 4
# A word that is not in the source material is overused from this count and this fraction of all
# words.
MIN_OVERUSE_COUNT, MIN_OVERUSE_FRACTION = 5, 0.025
# A rarer word is likely to name the essay's subject, and may have no synonym.
MIN_OVERUSE_ZIPF = 5.0
INFORMAL_WORDS = {
    "en": frozenset(
        {"gonna", "wanna", "gotta", "kinda", "sorta", "dunno", "cuz", "coz", "lol", "omg"}
        | {"idk", "btw", "tbh", "imo", "u", "thru", "tho", "ain't"}
    ),
    "fr": frozenset({"mdr", "lol", "ouais", "bcp", "pk", "pcq", "tkt", "jsp", "stp"}),
}
# The minimum Flesch reading ease of each band.
FLESCH_BANDS = (
    (80, "easy"),
    (60, "plain"),
    (50, "fairly hard"),
    (30, "hard"),
    (-np.inf, "very hard"),
)


def generate_findings(essay: SentenceVectors, material: SourceMaterial) -> Iterator[Finding]:
    analysis = essay.analysis
    for sentence in np.flatnonzero(essay.word_counts > MAX_SENTENCE_WORDS):
        words = int(essay.word_counts[sentence])
        message = (
            f"This sentence has {words} words. Read it aloud, and start a new sentence "
            "where one idea ends and the next begins."
        )
        yield Finding("long-sentence", min(2 + words / 25, 6.5), message, *essay.spans[sentence])
    yield from _check_repeated_openings(analysis)
    short_counts = np.concatenate(([0], (essay.word_counts <= MAX_SHORT_SENTENCE_WORDS).cumsum()))
    is_same_paragraph = (
        essay.paragraph_indices[MIN_SHORT_RUN - 1 :] == essay.paragraph_indices[: 1 - MIN_SHORT_RUN]
    )
    is_short_run = short_counts[MIN_SHORT_RUN:] - short_counts[:-MIN_SHORT_RUN] == MIN_SHORT_RUN
    for sentence in np.flatnonzero(is_short_run & is_same_paragraph)[:1]:
        message = (
            "Several very short sentences come in a row here. "
            "Try joining two of them with a word that shows how they connect."
        )
        yield Finding("choppy", 2.5, message, *essay.spans[sentence])
    yield from _check_overused_words(analysis, material)
    informal_words = INFORMAL_WORDS.get(analysis.language, frozenset())
    for token, word in enumerate(analysis.tokens):
        if word in informal_words or (len(word) > 1 and word.lower() in informal_words):
            message = f"“{word}” is how we chat. Unless someone is speaking, write it out in full."
            yield Finding("chat-word", 3, message, *analysis.get_span(token, token + 1))


def compute_readability(analysis: Analysis) -> ReadabilityScores:
    ease, difficulty = compute_flesch_ease(analysis), compute_dale_chall(analysis)
    sentence_count = len(analysis.sentence_bounds) - 1
    return ReadabilityScores(
        None if ease is None else round(ease, 1),
        None if difficulty is None else round(difficulty, 1),
        round(analysis.word_count / sentence_count, 1) if analysis.word_count else None,
        None if ease is None else next(band for min_ease, band in FLESCH_BANDS if ease >= min_ease),
    )


def _check_repeated_openings(analysis: Analysis) -> Iterator[Finding]:
    first_words = np.flatnonzero(analysis.is_sentence_start)
    forms, tags = analysis.token_attributes["form"], analysis.token_attributes["tag"]
    run_length = 0
    for index, token in enumerate(first_words.tolist()):
        run_length = (
            run_length + 1 if index and forms[token] == forms[first_words[index - 1]] else 1
        )
        # Determiners are frequent openings, so they need one more repetition.
        if run_length == MIN_REPEATED_OPENINGS + (tags[token] == TAG["determiner"]):
            message = (
                f"{run_length} sentences in a row start with “{analysis.tokens[token]}”. "
                "Try starting this one in a different way."
            )
            yield Finding("same-opening", 2.8, message, *analysis.get_span(token, token + 1))


def _check_overused_words(analysis: Analysis, material: SourceMaterial) -> Iterator[Finding]:
    forms = analysis.token_attributes["form"]
    is_common = analysis.has_flags(TokenFlag.CONTENT) & (
        analysis.token_attributes["zipf"] >= MIN_OVERUSE_ZIPF
    )
    tokens = np.flatnonzero(is_common & (find_key_indices(forms, material.forms) < 0))
    for form, count in Counter(forms[tokens].tolist()).most_common(2):
        if count >= max(MIN_OVERUSE_COUNT, MIN_OVERUSE_FRACTION * analysis.word_count):
            token = int(np.flatnonzero(forms == form)[-1])
            message = (
                f"You use “{analysis.tokens[token]}” {count} times. "
                "See whether a more exact word would fit in some of those places."
            )
            yield Finding("overused-word", 2.6, message, *analysis.get_span(token, token + 1))
