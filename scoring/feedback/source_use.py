"""How an answer to a question about a source uses that source, and the answer's structure."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scoring.feedback.cues import Mask
from scoring.feedback.discourse import Discourse
from scoring.feedback.quotations import mark_quoted_tokens
from scoring.feedback.structure import Structure, detect_conclusion
from scoring.text.words import TokenFlag

# The fraction of a quotation's content words that must occur in the source.
MIN_QUOTED_FRACTION = 0.7
# The answer is sought in this many opening sentences, and in the last.
ANSWER_SENTENCES = 3
# By `is_encoded`: the similarity to the question from which a sentence takes it up.
MIN_QUESTION_SIMILARITY = {True: 0.62, False: 0.3}
# A term of the question is its focus if at most this many sentences of the material have it.
MAX_FOCUS_SENTENCES = 3
MIN_QUOTATION_WORDS = 2


@dataclass(frozen=True, eq=False)
class SourceUse:
    """How each sentence uses the source. Masks have shape (sentence_count,)."""

    has_quotation: Mask
    # The word count of the quotations that start in each sentence.
    quotation_lengths: NDArray[np.intp]
    # The number of words that are neither quoted nor copied.
    own_word_counts: NDArray[np.intp]
    # Quoted, copied or paraphrased.
    has_detail: Mask
    # The sentence is mostly the source's words.
    is_borrowed: Mask
    has_explanation: Mask
    # The sentence takes up the question's wording or meaning.
    addresses_question: Mask
    # The similarity to the question, plus 1 for one of its key words.
    question_fit: NDArray[np.floating]
    # The number of specific words that neither the prompt nor the source's title has.
    new_word_counts: NDArray[np.intp]
    copied_fraction: float


def measure_source_use(discourse: Discourse) -> SourceUse:
    essay, material = discourse.essay, discourse.material
    analysis, source = essay.analysis, material.sentences
    stems, is_content = analysis.token_attributes["stem"], analysis.has_flags(TokenFlag.CONTENT)
    is_new = discourse.is_specific_token & ~np.isin(stems, material.title_terms)
    is_source_term = np.isin(stems, source.terms)
    is_copied = material.find_copied_tokens(analysis)
    is_quoted = mark_quoted_tokens(analysis, is_copied)
    quotation_lengths = np.zeros(len(essay), dtype=np.intp)
    for first, stop in np.flatnonzero(np.diff(is_quoted, prepend=0, append=0)).reshape(-1, 2):
        content_count = is_content[first:stop].sum()
        # A title, or a passage that the prompt quotes, is not the writer's choice of evidence.
        is_quoted[first:stop] = (
            analysis.is_word[first:stop].sum() >= MIN_QUOTATION_WORDS
            and is_new[first:stop].sum() > 0.3 * content_count
            and (is_source_term & is_content)[first:stop].sum()
            >= MIN_QUOTED_FRACTION * content_count
        )
        quotation_lengths[analysis.sentence_indices[first]] += (is_quoted & analysis.is_word)[
            first:stop
        ].sum()
    is_copied |= is_quoted
    copied_counts = discourse.count_tokens(is_copied & analysis.is_word)
    has_quotation = essay.contains_tokens(is_quoted)
    is_borrowed = copied_counts >= 0.6 * np.maximum(essay.word_counts, 1)

    question = material.question
    is_focus = source.incidence.sum(axis=0) <= MAX_FOCUS_SENTENCES
    focus_terms = np.intersect1d(question.terms, source.terms[is_focus])
    is_focus_token = np.isin(stems, focus_terms) & is_content & ~is_quoted
    similarity = essay.compute_similarity(question).max(axis=1, initial=0)
    is_similar = (similarity >= MIN_QUESTION_SIMILARITY[essay.is_encoded]) | (not len(question))
    has_focus_term = essay.contains_tokens(is_focus_token)
    has_synonym = discourse.cues.match_synonyms(question.analysis.text)
    has_key_word = has_focus_term if has_synonym is None else has_synonym
    has_own_reasoning = essay.contains_tokens(
        discourse.cues.match_tokens("explanation_verb") & ~is_copied
    )
    is_new |= analysis.has_flags(TokenFlag.HANDLE) | discourse.cues.match_tokens("verdict_word")
    return SourceUse(
        has_quotation,
        quotation_lengths,
        essay.word_counts - copied_counts,
        has_quotation | discourse.has_source_detail,
        is_borrowed,
        has_own_reasoning | (discourse.cues.match_any("explanation") & ~is_borrowed),
        has_key_word | has_focus_term | is_similar,
        has_key_word + similarity,
        discourse.count_tokens(is_new & ~is_quoted),
        copied_counts.sum() / max(analysis.word_count, 1),
    )


def detect_answer_structure(discourse: Discourse, use: SourceUse) -> Structure:
    """Return the structure in which the thesis is the sentence that answers the question."""
    body = discourse.body
    candidates = [
        int(sentence)
        for sentence in (*body[:ANSWER_SENTENCES], *body[-1:])
        if use.addresses_question[sentence]
        and not discourse.cues.is_question[sentence]
        and not (use.is_borrowed[sentence] and use.has_detail[sentence])
    ]
    # A later sentence must fit the question clearly better than an earlier one.
    thesis = max(candidates, key=lambda n: use.question_fit[n] - 0.12 * min(n, 4), default=None)
    is_conclusion = detect_conclusion(discourse, thesis) & ~use.has_quotation
    is_conclusion[: len(discourse) - 2] = False
    is_free = ~is_conclusion & ~discourse.is_frame & (np.arange(len(discourse)) != thesis)
    is_claim = is_free & discourse.cues.match_any("claim") & ~use.has_quotation
    no_sentences = np.zeros(len(discourse), dtype=bool)
    return Structure(thesis, is_claim, is_free & use.has_detail, no_sentences, is_conclusion)
