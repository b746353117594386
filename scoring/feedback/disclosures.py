"""Suppression of feedback on passages that raise a wellbeing alert."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from scoring.feedback.config import FeedbackConfig
from scoring.feedback.results import Finding, QuotedPassage, StructureMark
from scoring.integrity.wellbeing import CAVEAT
from scoring.integrity.wellbeing_classifier import screen_text
from scoring.text.analysis import Analysis, Span

# What follows a matched phrase, such as a plan, often matches no phrase itself.
FOLLOWING_SENTENCE_COUNT = 2
# These advise removing or moving sentences, and a disclosure can continue anywhere in the text.
SUPPRESSED_CRITICS = frozenset({"relevance", "repetition", "flow"})
SUPPRESSED_RULES = frozenset({"too-long"})
# The ideas critic's other rules ask for personal detail, or advise replacing a sentence.
PERMITTED_IDEA_RULES = frozenset(
    {"no-position", "no-counterclaim", "no-answer", "restated-question", "no-details"}
)
# Any other strength could praise an undetected part of the disclosure as evidence or as style.
PERMITTED_STRENGTH_RULES = frozenset({"thesis", "paraphrase"})


class Disclosures(NamedTuple):
    # The sentences of concern, by position.
    passages: tuple[QuotedPassage, ...]
    # Each with the sentences that follow it in its paragraph.
    excluded_spans: list[Span]


def find_disclosures(analysis: Analysis, config: FeedbackConfig) -> Disclosures:
    reasons: dict[Span, list[str]] = {}
    excluded_spans = []
    for concern in screen_text(analysis.text, config.language, (config.prompt, *config.sources)):
        for start, end in concern.spans:
            covered = np.flatnonzero((analysis.ends > start) & (analysis.starts < end))
            # The analysis may have dropped the passage's tokens, as it does a heading's.
            if not len(covered):
                reasons.setdefault((start, end), []).append(concern.reason)
                continue
            first, last = covered[[0, -1]]
            tokens = np.flatnonzero(
                (analysis.sentence_indices >= analysis.sentence_indices[first])
                & (
                    analysis.sentence_indices
                    <= analysis.sentence_indices[last] + FOLLOWING_SENTENCE_COUNT
                )
                & (analysis.paragraph_indices <= analysis.paragraph_indices[last])
            )
            excluded_spans.append(analysis.get_span(tokens[0], tokens[-1] + 1))
            stop = analysis.sentence_bounds[analysis.sentence_indices[last] + 1]
            reasons.setdefault(analysis.get_span(tokens[0], stop), []).append(concern.reason)
    passages = tuple(
        QuotedPassage(start, end, analysis.text[start:end], _join_reasons(span_reasons))
        for (start, end), span_reasons in sorted(reasons.items())
    )
    return Disclosures(passages, excluded_spans)


def _join_reasons(reasons: Sequence[str]) -> str:
    causes = dict.fromkeys(reason.removesuffix(CAVEAT).strip() for reason in reasons)
    return " ".join([*causes, CAVEAT])


def overlaps_any(span: Finding | StructureMark, excluded_spans: Sequence[Span]) -> bool:
    return any(span.start < end and start < span.end for start, end in excluded_spans)


def filter_findings(
    findings: Mapping[str, Sequence[Finding]],
    excluded_spans: Sequence[Span],
    complete_idea_findings: Sequence[Finding],
) -> dict[str, list[Finding]]:
    """Return the `findings`, by critic, that may be shown to a writer who made a disclosure.

    What is missing from the text without `excluded_spans` may be in them, so a rule of the ideas
    critic must also be in `complete_idea_findings`, which come from the complete text.
    """
    idea_rules = PERMITTED_IDEA_RULES & {finding.rule for finding in complete_idea_findings}
    return {
        critic: [
            finding
            for finding in critic_findings
            if not overlaps_any(finding, excluded_spans)
            and finding.rule not in SUPPRESSED_RULES
            and (critic != "ideas" or finding.rule in idea_rules)
        ]
        for critic, critic_findings in findings.items()
        if critic not in SUPPRESSED_CRITICS
    }


def filter_strengths(strengths: Sequence[Finding], excluded_spans: Sequence[Span]) -> list[Finding]:
    return [
        strength
        for strength in strengths
        if strength.rule in PERMITTED_STRENGTH_RULES and not overlaps_any(strength, excluded_spans)
    ]
