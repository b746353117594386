"""Comments on an argument's position, support and other side, and its strengths."""

from collections.abc import Iterator

import numpy as np

from scoring.feedback.cues import Mask
from scoring.feedback.discourse import Discourse
from scoring.feedback.results import Finding
from scoring.feedback.structure import SAME_IDEA_SIMILARITY, Structure

# An argument with fewer words has room for little more than its position.
MIN_DEVELOPED_WORDS = 70
# A shorter argument needs development before anything else, unless it has a clear structure.
MIN_ORGANISED_WORDS = 200
# By whether it is explicit: a thesis that is less similar to the prompt may not answer it.
MIN_THESIS_SIMILARITY = {True: 0.3, False: 0.42}
# A claim has no support if it and the sentences after it have fewer words.
MIN_SUPPORTED_WORDS = 28
# By `is_encoded`: a sentence elsewhere with this similarity to a claim may be its support.
MAX_UNSUPPORTED_SIMILARITY = {True: 0.55, False: 0.3}
MIN_CONCLUSION_SENTENCES = 6
# A claim is thin if it has under this fraction of the words of the fullest.
MAX_THIN_CLAIM_RATIO = 0.6
# Reasons run together if half of the words are in sentences of at least this length.
MIN_RUN_TOGETHER_WORDS = 50
# They also do if sentences average more than this, with no paragraphs or signposts.
MAX_MEAN_SENTENCE_WORDS = 22
MAX_FINDINGS_PER_RULE = 2
# By `has_sources`: where a writer can find evidence.
EXAMPLE_KINDS = {
    False: "something that you have seen or read, a fact, or a named case",
    True: "a fact, a figure or a quotation from the text",
}


def generate_findings(discourse: Discourse, structure: Structure) -> Iterator[Finding]:
    if not len(discourse.body):
        return
    example_kinds = EXAMPLE_KINDS[discourse.material.has_sources]
    yield from _check_filler(discourse)
    if structure.thesis is None:
        message = (
            "I could not find your position: no sentence says which side you take. Decide what "
            "you think, say it in one sentence near the start, and give your main reason."
        )
        yield Finding("no-position", 9.6, message)
        return
    if discourse.essay.word_counts[discourse.body].sum() < MIN_DEVELOPED_WORDS:
        message = (
            "You take a side here, but the essay stops before it can convince anyone. Take your "
            f"best reason and build a paragraph on it, with one example: {example_kinds}."
        )
        yield discourse.create_finding("undeveloped", 9, message, structure.thesis)
        return
    yield from _check_separation(discourse)
    yield from _check_focus(discourse, structure, structure.thesis)
    yield from _check_support(discourse, structure, structure.thesis)
    yield from _check_explanations(discourse, structure)
    yield from _check_other_side(discourse, structure, structure.thesis)
    yield from _check_conclusion(discourse, structure)
    yield from _suggest_extension(discourse, structure)


def generate_strengths(discourse: Discourse, structure: Structure) -> Iterator[Finding]:
    cues = discourse.cues
    if structure.thesis is not None:
        message = "You say where you stand, so your reader knows what you are arguing."
        yield discourse.create_finding("thesis", 7, message, structure.thesis)
    if (best := _find_best_evidence(discourse, structure)) is not None:
        message = (
            "You use your own experience as evidence, which makes the point real for a reader."
            if discourse.is_personal[best]
            else "You back up your point with something specific, and do not just state it."
        )
        yield discourse.create_finding("evidence", 8, message, best)
    for sentence in np.flatnonzero(structure.is_counterclaim)[:1]:
        message = "You bring in a view that differs from yours. That makes you sound fair."
        yield discourse.create_finding("counterclaim", 6.5, message, sentence)
    for sentence in np.flatnonzero(structure.is_claim & cues.match_any("claim"))[:1]:
        message = "You signal a new reason here, which helps your reader to follow you."
        yield discourse.create_finding("signpost", 5, message, sentence)
    if structure.thesis is not None and not structure.is_conclusion[structure.thesis]:
        for sentence in np.flatnonzero(structure.is_conclusion & ~discourse.is_filler)[:1]:
            message = "You round off your argument with an ending, and do not just stop."
            yield discourse.create_finding("conclusion", 4.5, message, sentence)


def _check_filler(discourse: Discourse) -> Iterator[Finding]:
    sentences = np.flatnonzero(discourse.is_filler)
    if len(sentences) < 2:
        return
    fraction = len(sentences) / len(discourse.body)
    message = (
        "This sentence would fit almost any topic, so it does not move your argument on. "
        "Replace it with a reason or an example that belongs to this one."
    )
    for sentence in sorted(sentences, key=lambda n: -discourse.essay.word_counts[n])[:2]:
        yield discourse.create_finding("filler", min(3 + 15 * fraction, 8.5), message, sentence)


def _detect_concrete_sentences(discourse: Discourse, structure: Structure) -> Mask:
    """Return a mask of the sentences that may be an example. It favours recall over precision."""
    is_concrete = structure.is_evidence | discourse.has_quotation
    return np.asarray(is_concrete | discourse.cues.match_any("hypothetical", "example"))


def _check_support(discourse: Discourse, structure: Structure, thesis: int) -> Iterator[Finding]:
    essay, cues = discourse.essay, discourse.cues
    example_kinds = EXAMPLE_KINDS[discourse.material.has_sources]
    is_concrete = _detect_concrete_sentences(discourse, structure)
    has_evidence = (structure.is_evidence | discourse.has_quotation).any()
    findings = []
    for claim, stop in structure.list_claim_ranges():
        word_count = int(essay.word_counts[claim:stop].sum())
        # Without its own paragraph or signpost, a claim's extent is uncertain.
        is_signposted = cues.match_any("claim")[claim]
        is_delimited = is_signposted or (
            discourse.starts_paragraph[claim] and stop < len(discourse)
        )
        is_related = essay.pairwise_similarity[claim] >= SAME_IDEA_SIMILARITY[essay.is_encoded]
        is_related[:stop] = False
        if not is_delimited or is_concrete[claim:stop].any() or (is_related & is_concrete).any():
            continue
        # A signpost such as "Finally" may also open the ending.
        if claim > discourse.body[-1] - 2:
            continue
        if stop - claim <= 2 and word_count < MIN_SUPPORTED_WORDS:
            # An early claim may be a preview, and a late one a summary.
            is_elsewhere = ~structure.is_conclusion
            is_elsewhere[: max(len(discourse) // 4, thesis + 1)] = is_elsewhere[claim:stop] = False
            similarity = essay.pairwise_similarity[claim, is_elsewhere].max(initial=0)
            is_early = claim < len(discourse) / 4 and not discourse.starts_paragraph[claim]
            if (
                is_early
                or essay.word_counts[claim] < 6
                or not is_signposted
                or similarity >= MAX_UNSUPPORTED_SIMILARITY[essay.is_encoded]
            ):
                continue
            message = (
                "You give this reason, then move on without supporting it. Add two or three "
                f"sentences: an example ({example_kinds}), and what it proves."
            )
            findings.append(discourse.create_finding("unsupported-claim", 8.2, message, claim))
        elif has_evidence and not discourse.has_name[claim:stop].any():
            message = (
                "Prove the point that starts here with one real example "
                f"({example_kinds}), so that your reader can see it happen."
            )
            weight = 7.4 - min(word_count, 150) / 150
            findings.append(discourse.create_finding("general-claim", weight, message, claim))
    yield from sorted(findings, key=lambda finding: -finding.weight)[:MAX_FINDINGS_PER_RULE]
    if not has_evidence:
        message = (
            "Give your reader proof for your view. Choose your strongest reason, and add one real "
            f"example that could be checked: {example_kinds}."
        )
        weight = 6.9 if discourse.has_name[discourse.body[1:]].sum() > 2 else 8
        yield _create_thesis_finding(discourse, Finding("no-evidence", weight, message), thesis)


def _check_explanations(discourse: Discourse, structure: Structure) -> Iterator[Finding]:
    """Yield the facts and quotations after which the essay changes subject."""
    cues = discourse.cues
    is_fact = structure.is_evidence & (
        cues.match_any("statistic")
        | (discourse.has_quotation & cues.match_any("speech_verb", "citation"))
    )
    is_break = structure.is_claim | structure.is_conclusion | discourse.starts_paragraph
    is_unexplained = is_fact & np.append(is_break[1:], True) & ~structure.is_claim
    is_unexplained &= ~cues.match_any("explanation")
    is_unexplained[: (structure.thesis or 0) + 1] = False
    message = (
        "Make this evidence count. Before you move on, add a sentence in your own words on what "
        "it shows, and how that supports your position."
    )
    for sentence in np.flatnonzero(is_unexplained)[:MAX_FINDINGS_PER_RULE]:
        yield discourse.create_finding("unexplained-evidence", 7.6, message, sentence)


def _check_other_side(discourse: Discourse, structure: Structure, thesis: int) -> Iterator[Finding]:
    cues = discourse.cues
    # The introduction often names the other side only to set the scene.
    is_later = np.arange(len(discourse)) > (thesis + 1 if thesis < len(discourse) / 3 else 2)
    if discourse.has_paragraphs:
        is_later = ~discourse.is_first_paragraph
    if cues.match_any("attribution", "concession")[is_later].any():
        return
    is_mention = cues.match_any("weak_concession", "hedge", "attribution", "concession")
    weight = 5.5 if is_mention[is_later].any() or is_mention[thesis] else 7.2
    message = (
        "To convince a reader who disagrees with you, give the other side a paragraph. What is "
        "the best point that they could make? State it fairly, then show why your view still holds."
    )
    yield _create_thesis_finding(discourse, Finding("no-counterclaim", weight, message), thesis)


def _create_thesis_finding(discourse: Discourse, finding: Finding, thesis: int) -> Finding:
    """Return `finding` on the sentence `thesis` if it states an opinion, or else as it is."""
    if not (discourse.cues.match_any("opinion", "reply") | discourse.is_appeal)[thesis]:
        return finding
    return discourse.create_finding(finding.rule, finding.weight, finding.message, thesis)


def _check_focus(discourse: Discourse, structure: Structure, thesis: int) -> Iterator[Finding]:
    """Yield a basic step for an essay that is not ready for an advanced one."""
    essay, cues, prompt = discourse.essay, discourse.cues, discourse.material.prompt
    has_support = (
        structure.is_evidence.any() or (structure.is_claim & cues.match_any("claim")).sum() > 1
    )
    if discourse.has_paragraphs and has_support and structure.is_conclusion.any():
        return
    is_explicit = (cues.match_any("opinion", "obligation", "reply") | discourse.is_appeal)[thesis]
    similarity = essay.compute_similarity(prompt)[thesis].max() if len(prompt) else 1
    is_unclear = cues.match_any("hedge", "attribution")[thesis] and not is_explicit
    is_unclear |= essay.is_encoded and similarity < MIN_THESIS_SIMILARITY[bool(is_explicit)]
    word_count = essay.word_counts.sum()
    if is_unclear and word_count < 2 * MIN_ORGANISED_WORDS:
        message = (
            "Make your position impossible to miss. Read the task again, and open with one "
            "sentence that answers it: what you think, and why. Then keep each paragraph to one "
            "reason for that view."
        )
        yield Finding("unclear-position", 8.4, message)
    elif word_count < MIN_ORGANISED_WORDS:
        message = (
            "To convince a reader, you need to say more. Take your best reason and give "
            "it a whole paragraph: state it, show it with one example "
            f"({EXAMPLE_KINDS[discourse.material.has_sources]}), and explain what that proves."
        )
        yield _create_thesis_finding(discourse, Finding("undeveloped", 8.1, message), thesis)
    elif (
        not discourse.has_paragraphs
        and cues.match_any("claim").sum() < 2
        and essay.word_counts.mean() > MAX_MEAN_SENTENCE_WORDS
    ):
        message = (
            "Make your reasons easy to pick out. List them, then give each its own paragraph, "
            "starting with one short sentence that names it."
        )
        yield Finding("run-together", 8.1, message)


def _check_separation(discourse: Discourse) -> Iterator[Finding]:
    word_counts = discourse.essay.word_counts
    if word_counts[word_counts >= MIN_RUN_TOGETHER_WORDS].sum() > word_counts.sum() / 2:
        message = (
            "Several ideas run together here, so your reasons are hard to pick out. List your "
            "reasons. Then give each its own paragraph, starting with one short sentence that "
            "names it."
        )
        yield discourse.create_finding("run-together", 8.3, message, int(word_counts.argmax()))


def _suggest_extension(discourse: Discourse, structure: Structure) -> Iterator[Finding]:
    """Yield a next step for the least developed of several reasons, or else for the evidence."""
    essay, ranges = discourse.essay, structure.list_claim_ranges()
    is_signposted = discourse.cues.match_any("claim") & ~discourse.cues.match_any("conclusion")
    is_signposted &= discourse.starts_paragraph
    # A signpost such as "Finally" may also open the ending.
    is_signposted[max(discourse.body[-1] - 2, 0) :] = False
    sizes = {
        claim: essay.word_counts[claim:stop].sum() for claim, stop in ranges if is_signposted[claim]
    }
    if len(sizes) >= 2 and min(sizes.values()) < MAX_THIN_CLAIM_RATIO * max(sizes.values()):
        message = (
            "Take this point further. Add a detail, and spell out why it should matter to your "
            "reader."
        )
        yield discourse.create_finding(
            "thin-claim", 5.8, message, min(sizes, key=sizes.__getitem__)
        )
    elif (evidence := _find_best_evidence(discourse, structure)) is not None:
        message = (
            "To go further, think of a reader who says that this is only one case. Add a "
            "sentence that shows why it holds for other people too."
        )
        yield discourse.create_finding("extend-evidence", 5.2, message, evidence)
    else:
        message = (
            "To go further, find the reason that a doubtful reader would question first. Back it "
            f"up with one more example ({EXAMPLE_KINDS[discourse.material.has_sources]})."
        )
        yield Finding("extend-evidence", 5.2, message)


def _find_best_evidence(discourse: Discourse, structure: Structure) -> int | None:
    """Return the index of the most detailed piece of evidence. An example precedes a figure."""
    is_evidence = structure.is_evidence & ~structure.is_claim & ~structure.is_counterclaim
    detail_counts = np.minimum(discourse.count_tokens(discourse.is_specific_token), 10)
    scores = (
        detail_counts
        + 3 * discourse.is_past
        - 10 * discourse.cues.match_any("statistic", "citation")
    )
    is_evidence &= detail_counts >= 2
    return int(np.where(is_evidence, scores, -np.inf).argmax()) if is_evidence.any() else None


def _check_conclusion(discourse: Discourse, structure: Structure) -> Iterator[Finding]:
    body = discourse.body
    is_closing = discourse.cues.match_any("obligation", "opinion", "closing") | discourse.is_appeal
    if (
        len(body) >= MIN_CONCLUSION_SENTENCES
        and not structure.is_conclusion.any()
        and not (is_closing | discourse.cues.is_question)[body[-2:]].any()
        and structure.thesis not in body[-2:]
    ):
        message = (
            "Your essay stops here. Add an ending that brings your reasons together, and tells "
            "your reader what to think or do."
        )
        yield discourse.create_finding("no-conclusion", 5.1, message, body[-1])
