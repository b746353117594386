"""Comments on an answer to a question about a source, and its strengths.

A cue can show that a sentence explains or answers, but its absence does not show the opposite. So
where a rule depends on a missing cue, its message gives a step and asserts no fault.
"""

from collections.abc import Iterator

import numpy as np

from scoring.feedback.discourse import Discourse
from scoring.feedback.genres import asks_for_list
from scoring.feedback.quotations import find_quotations
from scoring.feedback.results import Finding, truncate_quote
from scoring.feedback.source_use import MIN_QUOTED_FRACTION, SourceUse
from scoring.feedback.structure import Structure
from scoring.text.words import TokenFlag

# From this fraction of words that are the source's, an answer has too few of its own.
MAX_COPIED_FRACTION = 0.6
# Below these values of the highest `SourceUse.question_fit`, the answer is missing, or implied.
MIN_IMPLIED_FIT, MIN_DIRECT_FIT = 0.5, 0.7
MIN_DEVELOPED_WORDS = 60
# A shorter answer to a question that asks for a list has room for another point.
MIN_COMPLETE_LIST_WORDS = 125
MAX_QUOTATION_WORDS = 35
# A sentence with this many words outside its quotation already puts the quotation to use.
MIN_FRAMING_WORDS = 9


def generate_findings(
    discourse: Discourse, structure: Structure, use: SourceUse
) -> Iterator[Finding]:
    # If the question asks for a list, the details are the answer and need no interpretation.
    is_list = asks_for_list(discourse.material.question.analysis.text)
    yield from _check_answer(discourse, structure, use)
    yield from _check_details(discourse, use, is_list)
    yield from _check_quotations(discourse, structure, use)
    if not is_list:
        yield from _check_explanations(discourse, structure, use)
    yield from _suggest_extension(discourse, structure, use, is_list)


def generate_strengths(
    discourse: Discourse, structure: Structure, use: SourceUse
) -> Iterator[Finding]:
    if structure.thesis is not None and use.new_word_counts[structure.thesis]:
        message = "You answer the question directly, so your reader knows your main idea."
        yield discourse.create_finding("thesis", 7, message, structure.thesis)
    is_own = use.has_detail & ~use.is_borrowed & structure.is_evidence
    for sentence in np.flatnonzero(use.has_quotation if use.has_quotation.any() else is_own)[:1]:
        message = (
            "You quote the text, so your reader can see your evidence."
            if use.has_quotation[sentence]
            else "You use a detail from the text, and put it in your own words."
        )
        yield discourse.create_finding("evidence", 7.5, message, sentence)
    follows_quotation = np.append(False, use.has_quotation[:-1]) & ~use.has_quotation
    for sentence in np.flatnonzero(follows_quotation & use.has_explanation)[:1]:
        message = "You follow the quotation with your own thinking about what it shows."
        yield discourse.create_finding("explanation", 8, message, sentence)
    for sentence in np.flatnonzero(structure.is_claim)[:1]:
        message = "You signal a new point here, which helps your reader to follow you."
        yield discourse.create_finding("signpost", 5, message, sentence)


def _quote_question(discourse: Discourse) -> str:
    question = discourse.material.question.analysis.text
    return f" (“{truncate_quote(question, 30)}”)" if question else ""


def _quotes_prompt(discourse: Discourse) -> bool:
    """Return True if the essay has a quotation that is mostly the prompt's words."""
    analysis = discourse.essay.analysis
    is_content = analysis.has_flags(TokenFlag.CONTENT)
    is_given = np.isin(analysis.token_attributes["stem"], discourse.material.prompt.terms)
    return any(
        (is_given & is_content)[first:stop].sum()
        > max(MIN_QUOTED_FRACTION * is_content[first:stop].sum(), 1)
        for first, stop in find_quotations(analysis)
    )


def _check_answer(discourse: Discourse, structure: Structure, use: SourceUse) -> Iterator[Finding]:
    question, thesis = _quote_question(discourse), structure.thesis
    best_fit = use.question_fit.max() if question else np.inf
    if use.copied_fraction >= MAX_COPIED_FRACTION:
        message = (
            "Most of this is the text's own wording, so your thinking is hard to see. Answer the "
            f"question{question} in your own words. Then keep only the short quotations that "
            "prove it, and say what each one shows."
        )
        yield Finding("mostly-copied", 9.4, message)
    elif best_fit < MIN_DIRECT_FIT or not use.addresses_question.any():
        message = (
            f"Read the question again{question}. Open with one sentence that sums up your whole "
            "answer, using the question's key words. Then tie each detail from the text to it."
        )
        is_missing = best_fit < MIN_IMPLIED_FIT or not use.addresses_question.any()
        yield Finding("no-answer", 9.2 if is_missing else 7.6, message)
    elif thesis is not None and not use.new_word_counts[thesis] and use.question_fit[thesis] > 1:
        # It matters less if the next sentence gives the answer.
        is_answer = use.addresses_question & ~structure.is_claim & ~structure.is_evidence
        message = (
            "This sentence repeats the question. Make it give your answer, by naming your main "
            "points in it."
        )
        weight = 6.5 if is_answer[thesis + 1 : thesis + 2].any() else 7.7
        yield discourse.create_finding("restated-question", weight, message, thesis)


def _check_details(discourse: Discourse, use: SourceUse, is_list: bool) -> Iterator[Finding]:
    question, word_count = _quote_question(discourse), discourse.essay.word_counts.sum()
    if not use.has_detail.any() or word_count < MIN_DEVELOPED_WORDS:
        message = (
            f"Your answer needs more from the text. Reread it with the question in mind{question}. "
            "Find two more details that answer it, and say in your own words how each one does."
        )
        yield Finding("few-details" if use.has_detail.any() else "no-details", 8.6, message)
    elif is_list and word_count < MIN_COMPLETE_LIST_WORDS:
        message = (
            f"The question asks for several points{question}. Reread the text to its end, looking "
            "for one that you have not used. Add it, with the detail that goes with it."
        )
        yield Finding("few-details", 7.5, message)


def _check_quotations(
    discourse: Discourse, structure: Structure, use: SourceUse
) -> Iterator[Finding]:
    longest = int(use.quotation_lengths.argmax())
    is_own = structure.is_evidence & ~use.is_borrowed & ~discourse.has_quotation
    if use.quotation_lengths[longest] > MAX_QUOTATION_WORDS:
        message = (
            f"You quote {use.quotation_lengths[longest]} words here. Keep the few that matter "
            "most, and put the rest in your own words."
        )
        yield discourse.create_finding("long-quotation", 7.2, message, longest)
    elif use.has_quotation.any():
        return
    elif _quotes_prompt(discourse):
        message = (
            "You quote the passage that the task gives you. Add a quotation from a different part "
            "of the text, and explain how it supports your answer."
        )
        yield Finding("no-quotation", 7, message)
    elif is_own.any():
        message = (
            "Back up this point with the author's own words. Find the few that show it best, put "
            "them in quotation marks, and say how they support your answer."
        )
        similarity = discourse.essay.compute_similarity(discourse.material.sentences).max(axis=1)
        best = int(np.where(is_own, similarity, -1).argmax())
        yield discourse.create_finding("no-quotation", 7, message, best)


def _check_explanations(
    discourse: Discourse, structure: Structure, use: SourceUse
) -> Iterator[Finding]:
    question = _quote_question(discourse)
    is_reasoning = use.has_explanation | (use.addresses_question & ~use.is_borrowed)
    # The last sentence of a quotation, with few of the writer's words around it.
    is_bare = use.has_quotation & (use.own_word_counts < MIN_FRAMING_WORDS) & ~is_reasoning
    is_bare &= ~np.append((use.has_quotation & (use.quotation_lengths == 0))[1:], False)
    # Any other sentence of the writer's after a quotation is taken as its explanation.
    is_new_point = structure.is_claim | use.is_borrowed | discourse.cues.match_any("addition")
    is_unexplained = is_bare & np.append((is_new_point & ~use.has_explanation)[1:], True)
    message = (
        "Make this quotation work harder. Straight after it, add a sentence in your own words on "
        f"how it answers the question{question}."
    )
    for sentence in np.flatnonzero(is_unexplained)[:2]:
        yield discourse.create_finding("unexplained-evidence", 8, message, sentence)
    details = np.flatnonzero(structure.is_evidence)
    if len(details) >= 3 and not (is_reasoning & ~structure.is_conclusion)[details[0] :].any():
        message = (
            "You use several details from the text. Tie each one to the question"
            f"{question}, with a sentence that begins “This shows” or “This matters because”."
        )
        yield Finding("retelling", 6.8, message)


def _suggest_extension(
    discourse: Discourse, structure: Structure, use: SourceUse, is_list: bool
) -> Iterator[Finding]:
    last = discourse.body[-1]
    is_last_detail = use.is_borrowed[last] or (is_list and structure.is_claim[last])
    if len(discourse.body) >= 5 and is_last_detail and not structure.is_conclusion.any():
        message = (
            "Your answer ends on this detail. Add a last sentence that says what your details, "
            "taken together, show."
        )
        yield discourse.create_finding("no-conclusion", 6.6, message, last)
    if is_list and not discourse.cues.match_any("ranking").any():
        message = (
            "To go further, weigh your points against each other. Which one mattered most, and "
            "what in the text makes you think so?"
        )
        yield Finding("weigh-points", 6, message)
    elif is_list:
        message = (
            "To go further, show how your points connect. Does one make another worse, or lead "
            "to it? Say so in a sentence, with a detail from the text."
        )
        yield Finding("weigh-points", 6, message)
    else:
        message = (
            "Strengthen your answer with one more quotation, from a part of the text that you have "
            f"not used. Explain what it shows about the question{_quote_question(discourse)}."
        )
        yield Finding("further-evidence", 6, message)
