"""Strengths in wording, linking and mechanics, and optional next steps, for any genre."""

from collections.abc import Iterator, Sequence

import numpy as np

from scoring.feedback.coverage import RELEVANCE_RANGE, detect_word_lists
from scoring.feedback.cues import Mask
from scoring.feedback.discourse import Discourse
from scoring.feedback.results import Finding
from scoring.text.words import TAG, TokenFlag

# The word count range of a sentence that can be praised.
MIN_SENTENCE_WORDS, MAX_SENTENCE_WORDS = 8, 35
# The Zipf frequency range of a precise word. A rarer one is often a wrong word.
MIN_PRECISE_ZIPF, MAX_PRECISE_ZIPF = 2.3, 3.9
MIN_PRECISE_LETTERS = 6


def generate_strengths(discourse: Discourse, errors: Sequence[Finding] | None) -> Iterator[Finding]:
    """Yield at most one strength of each rule.

    `errors` are the spelling and grammar findings, or None unless both were checked.
    """
    essay, analysis = discourse.essay, discourse.essay.analysis
    is_usable = (essay.word_counts >= MIN_SENTENCE_WORDS) & ~discourse.is_frame
    is_usable &= (essay.word_counts <= MAX_SENTENCE_WORDS) & ~discourse.is_filler
    is_usable &= ~essay.contains_tokens(discourse.material.find_copied_tokens(analysis))
    is_usable &= ~detect_word_lists(essay) & ~discourse.cues.match_any("filler", "hedge")
    yield from _praise_paraphrase(discourse, is_usable)
    for error in errors or ():
        is_usable[analysis.sentence_indices[analysis.ends.searchsorted(error.end) :][:1]] = False
    is_usable &= ~discourse.has_quotation
    yield from _praise_wording(discourse, is_usable)

    is_link = analysis.has_flags(TokenFlag.CONNECTIVE | TokenFlag.SEQUENCE)
    is_link &= analysis.is_sentence_start & (analysis.sentence_indices > 0)
    for token in np.flatnonzero(is_link & is_usable[analysis.sentence_indices])[:1]:
        message = f"“{analysis.tokens[token]}” links this sentence to the one before it."
        yield discourse.create_finding("transition", 4, message, analysis.sentence_indices[token])

    tags = analysis.token_attributes["tag"]
    is_usable &= analysis.has_flags(TokenFlag.CAPITALISED)[analysis.sentence_bounds[:-1]]
    is_usable &= tags[analysis.sentence_bounds[1:] - 1] == TAG["period"]
    is_complex = is_usable & essay.contains_tokens(tags == TAG["subordinator"], within=1)
    for sentence in np.flatnonzero(is_complex & essay.contains_tokens(tags == TAG["comma"]))[:1]:
        message = "You join two ideas in one sentence, in a way that shows how they connect."
        yield discourse.create_finding("complex-sentence", 3, message, sentence)
    if errors is not None and is_usable.any():
        # Undetected errors are likelier in a long sentence.
        best = int(np.where(is_usable, np.abs(essay.word_counts - 13), np.inf).argmin())
        message = "I found no slip of spelling, capitals or punctuation in this sentence."
        yield discourse.create_finding("clean-sentence", 1, message, best)


def generate_suggestions(discourse: Discourse) -> Iterator[Finding]:
    """Yield steps that are not faults, and so appear only under a trait."""
    analysis, body = discourse.essay.analysis, discourse.body
    is_vague = discourse.cues.match_tokens("vague_word")
    is_vague &= ~discourse.has_quotation[analysis.sentence_indices]
    is_vague &= ~np.isin(analysis.token_attributes["stem"], discourse.material.prompt.terms)
    for token in np.flatnonzero(is_vague)[:1]:
        message = (
            f"“{analysis.tokens[token]}” could mean almost anything. Choose a word that says "
            "exactly what you mean here."
        )
        yield discourse.create_finding("vague-word", 3.5, message, analysis.sentence_indices[token])
    if len(body) >= 6 and discourse.starts_paragraph[body[1:]].sum() == 0:
        message = "Your text is one paragraph. Start a new one each time you move to a new idea."
        yield Finding("one-paragraph", 3, message)


def _praise_paraphrase(discourse: Discourse, is_usable: Mask) -> Iterator[Finding]:
    essay, material = discourse.essay, discourse.material
    if not material.has_sources:
        return
    in_sections = essay.compute_similarity(material.sentences)[:, material.section_indices >= 0]
    similarity = np.where(is_usable, in_sections.max(axis=1, initial=0), 0)
    if similarity.max(initial=0) >= RELEVANCE_RANGE[essay.is_encoded][1]:
        message = "You take up an idea from the text without copying its sentence."
        yield discourse.create_finding("paraphrase", 5.5, message, int(similarity.argmax()))


def _praise_wording(discourse: Discourse, is_usable: Mask) -> Iterator[Finding]:
    analysis = discourse.essay.analysis
    attributes = analysis.token_attributes
    is_precise = discourse.is_specific_token & is_usable[analysis.sentence_indices]
    is_precise &= (attributes["zipf"] >= MIN_PRECISE_ZIPF) & (
        attributes["zipf"] <= MAX_PRECISE_ZIPF
    )
    is_precise &= (attributes["letters"] >= MIN_PRECISE_LETTERS) & ~analysis.has_flags(
        TokenFlag.CAPITALISED | TokenFlag.UNKNOWN | TokenFlag.FAMILIAR
    )
    is_precise &= ~np.isin(attributes["stem"], discourse.material.sentences.terms)
    is_precise &= ~np.isin(attributes["tag"], [TAG["noun"], TAG["plural"], TAG["name"]])
    for token in sorted(np.flatnonzero(is_precise), key=attributes["zipf"].item)[:1]:
        word = analysis.text[slice(*analysis.get_span(token, token + 1))]
        if word == analysis.tokens[token]:
            message = f"“{word}” is a precise word, which says more than an everyday one would."
            sentence = analysis.sentence_indices[token]
            yield discourse.create_finding("precise-word", 4.2, message, sentence)
