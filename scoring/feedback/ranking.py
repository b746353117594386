"""Grouping of repeated errors, and the order of comments."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from scoring.feedback.results import TOP_COMMENT_COUNT, Comment, Finding, TextSpan

MAX_COMMENTS_PER_CRITIC = 300
# These comment on words and sentences. Their repeats are grouped, and they never precede ideas.
SURFACE_CRITICS = frozenset({"spelling", "grammar", "style"})
# Each selected priority multiplies the weights of its critic's other findings by this.
SAME_CRITIC_DISCOUNT = 0.55
# The ideas critic's rules are distinct kinds of advice, so it is discounted less.
IDEAS_DISCOUNT = 0.8


def group_repeats(critic: str, findings: Sequence[Finding]) -> list[Finding]:
    """Return `findings` by position, with each repeated error merged into its first occurrence."""
    ordered = sorted(findings, key=lambda finding: finding.start)
    if critic not in SURFACE_CRITICS:
        return ordered
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in ordered:
        groups.setdefault((finding.rule, finding.message.casefold()), []).append(finding)
    return [
        replace(
            first,
            message=f"{first.message} This comes up {len(rest) + 1} times.",
            repeats=tuple(TextSpan(finding.start, finding.end) for finding in rest),
        )
        if rest
        else first
        for first, *rest in groups.values()
    ]


def rank_comments(text: str, findings: Mapping[str, Sequence[Finding]]) -> tuple[Comment, ...]:
    """Return the priorities, selected greedily by weight, and then the rest in the given order."""
    remaining = [
        (critic, finding)
        for critic, critic_findings in findings.items()
        for finding in critic_findings[:MAX_COMMENTS_PER_CRITIC]
    ]
    top: list[tuple[str, Finding]] = []

    def compute_priority(pair: tuple[str, Finding]) -> tuple[bool, float]:
        critic, finding = pair
        discount = IDEAS_DISCOUNT if critic == "ideas" else SAME_CRITIC_DISCOUNT
        priority = finding.weight * discount ** sum(critic == other for other, _ in top)
        priority *= SAME_CRITIC_DISCOUNT ** sum(finding.rule == other.rule for _, other in top)
        return bool(top) or critic not in SURFACE_CRITICS, priority

    for _ in range(min(TOP_COMMENT_COUNT, len(remaining))):
        top.append(max(remaining, key=compute_priority))
        remaining.remove(top[-1])
    return tuple(
        Comment(
            critic,
            finding.rule,
            finding.start,
            finding.end,
            text[finding.start : finding.end],
            finding.message,
            finding.suggestions,
            finding.section,
            finding.repeats,
        )
        for critic, finding in top + remaining
    )
