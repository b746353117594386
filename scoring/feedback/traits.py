"""Selection of one strength and one next step for each trait of a rubric."""

import re
from collections.abc import Mapping, Sequence

from scoring.feedback.config import TraitGoal
from scoring.feedback.results import Finding, QuotedPassage, TraitFeedback, quote_finding

# The trait kinds that a critic's findings bear on.
KINDS_BY_CRITIC = {
    "ideas": ("content",),
    "content": ("content",),
    "relevance": ("content",),
    "repetition": ("organisation",),
    "flow": ("organisation",),
    "style": ("language",),
    "grammar": ("mechanics", "language"),
    "spelling": ("mechanics",),
}
# The same for the rules of strengths and suggestions, and for exceptions to `KINDS_BY_CRITIC`.
# Any other strength concerns content.
KINDS_BY_RULE = {
    rule: kinds
    for kinds, rules in {
        ("organisation",): """
            run-together no-conclusion late-start announced-opening
            one-paragraph conclusion signpost transition setting
        """,
        ("content", "organisation"): "no-position thesis several-events no-reflection",
        ("content", "language"): "told-feeling no-description sensory-detail dialogue filler",
        ("language",): "vague-word precise-word complex-sentence",
        ("mechanics",): "clean-sentence capital small-i",
    }.items()
    for rule in rules.split()
}
# Words of a trait's name or descriptor, and the rules that address them.
RULES_BY_KEYWORD = {
    re.compile(rf"\b(?:{keywords})", re.IGNORECASE): frozenset(rules.split())
    for keywords, rules in {
        "thesis|claim|position|focus|purpose|controlling|central idea|adherence": """
            thesis no-position unclear-position
            no-answer restated-question filler off-topic several-events
            no-story no-theme
        """,
        "evidence|support|example|detail|cit(?:e|ation)|quot": """
            evidence unsupported-claim general-claim no-evidence no-details few-details no-quotation
            thin-claim extend-evidence further-evidence
        """,
        "analy|reasoning|explain|explanation|elaborat|insight|interpret": """
            explanation unexplained-evidence retelling further-evidence
            extend-evidence weigh-points long-quotation mostly-copied
        """,
        "counter|oppos|rebut|other side|alternat": """
            counterclaim no-counterclaim
        """,
        "conclu|ending|clos(?:ing|ure)|reflect": "conclusion no-conclusion no-reflection",
        "transition|link|cohe|connect": "transition signpost jump paragraph-jump",
        "paragraph": "one-paragraph long-paragraph",
        "dialogue": "dialogue no-dialogue",
        "sensory|descri|vivid|imagery|voice": "sensory-detail no-description told-feeling",
        "vocab|word|diction|lexi|phras": "precise-word vague-word overused-word chat-word",
        "sentence|syntax|fluen": "complex-sentence long-sentence choppy same-opening",
        "spell": "misspelt",
        "grammar|usage": "agreement one-or-many verb-after-helper verb-after-be missing-be",
        "own words|paraphras": "paraphrase copied mostly-copied",
    }.items()
}
# Added to a finding's weight if a keyword of its rule is in the trait's name, or in its descriptor.
NAME_BONUS, DESCRIPTOR_BONUS = 4.0, 1.5
# Subtracted if an earlier trait shows the finding, or if the kind is not the finding's first.
REUSE_PENALTY, SECOND_KIND_PENALTY = 5.0, 2.0
# By trait kind: the next step when no critic has a finding.
DEFAULT_STEPS = {
    "content": "Find the point that you explain least, and add a detail that makes it clearer.",
    "organisation": "Read only the first sentence of each paragraph. Does each lead to the next?",
    "language": "Choose your three plainest words, and see whether more exact ones would fit.",
    "mechanics": "Read your text slowly, last sentence first, for slips that the computer missed.",
}

Candidate = tuple[Finding, tuple[str, ...]]


def build_trait_feedback(
    text: str,
    goals: Sequence[TraitGoal],
    findings: Mapping[str, Sequence[Finding]],
    suggestions: Sequence[Finding],
    strengths: Sequence[Finding],
) -> tuple[TraitFeedback, ...]:
    """Return feedback for each of `goals`. `findings` is keyed by critic."""
    steps = [
        (finding, KINDS_BY_RULE.get(finding.rule, KINDS_BY_CRITIC[critic]))
        for critic, critic_findings in findings.items()
        for finding in critic_findings
    ] + [(finding, KINDS_BY_RULE[finding.rule]) for finding in suggestions]
    praise = [(finding, KINDS_BY_RULE.get(finding.rule, ("content",))) for finding in strengths]
    used: set[Finding] = set()
    results = []
    for goal in goals:
        strength, step = (_select_finding(goal, pool, used) for pool in (praise, steps))
        used |= {finding for finding in (strength, step) if finding}
        default_step = DEFAULT_STEPS.get(goal.kind, DEFAULT_STEPS["content"])
        results.append(
            TraitFeedback(
                goal.name,
                quote_finding(text, strength) if strength else None,
                quote_finding(text, step) if step else QuotedPassage(0, 0, "", default_step),
                goal.descriptor,
            )
        )
    return tuple(results)


def _select_finding(
    goal: TraitGoal, candidates: Sequence[Candidate], used: set[Finding]
) -> Finding | None:
    name_rules, descriptor_rules = (
        {
            rule
            for pattern, rules in RULES_BY_KEYWORD.items()
            if pattern.search(text)
            for rule in rules
        }
        for text in (goal.name, goal.descriptor)
    )
    scores = {
        finding: finding.weight
        + NAME_BONUS * (finding.rule in name_rules)
        + DESCRIPTOR_BONUS * (finding.rule in descriptor_rules)
        - REUSE_PENALTY * (finding in used)
        # A holistic trait leads with ideas.
        - SECOND_KIND_PENALTY * (kinds[0] != (goal.kind if goal.kind != "none" else "content"))
        for finding, kinds in candidates
        if goal.kind == "none" or goal.kind in kinds
    }
    return max(scores, key=scores.__getitem__, default=None)
