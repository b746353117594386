"""What improved from one draft to the next, according to their stored feedback."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from scoring.feedback.results import ROLE_TITLES, RULE_TITLES

# Comments also disappear with the text that they were about, which is no improvement.
MIN_LENGTH_RATIO = 0.7
COUNTED_CRITICS = ("spelling", "grammar")
# The length and the bars already report these.
REDUNDANT_RULES = ("too-short", "too-long", "missing-section", "thin-section")
MAX_IMPROVEMENTS = 5

Json = dict[str, Any]


def list_improvements(previous: Json, current: Json, covered_titles: list[str]) -> list[str]:
    """Return sentences for the student, ideas first. `covered_titles` are the bars that rose."""
    improvements = list(_iterate_new_parts(previous, current))
    improvements += [f"You cover more of “{title}”." for title in covered_titles[:2]]
    if previous["length"]["verdict"] != current["length"]["verdict"] == "fits":
        improvements.append("It is now a good length.")
    is_comparable = (
        current["length"]["words"] >= MIN_LENGTH_RATIO * previous["length"]["words"]
        and previous.get("genre") == current.get("genre")
        # Comments are withheld from a draft with a passage of concern.
        and not current.get("wellbeing")
    )
    if is_comparable:
        improvements += _iterate_resolved_comments(previous, current)
    return improvements[:MAX_IMPROVEMENTS]


def _iterate_new_parts(previous: Json, current: Json) -> Iterator[str]:
    if current.get("genre") and previous.get("genre") == current["genre"]:
        before, after = ({mark["role"] for mark in f["structure"]} for f in (previous, current))
        for role, title in ROLE_TITLES.get(current["genre"], {}).items():
            if role in after - before:
                yield f"You have added a part: {title.lower()}."


def _iterate_resolved_comments(previous: Json, current: Json) -> Iterator[str]:
    critics = set(previous["critics"]) & set(current["critics"])
    before, after = _count_comments(previous), _count_comments(current)
    for critic, rule in before:
        title = "" if rule in REDUNDANT_RULES else RULE_TITLES.get(rule)
        if title and critic in critics and not after[critic, rule]:
            yield f"No longer a problem: {title[0].lower()}{title[1:]}."
    for critic in COUNTED_CRITICS:
        old_count, new_count = before[critic, ""], after[critic, ""]
        if critic in critics and new_count < old_count:
            yield f"Fewer {critic} mistakes were found: {new_count}, down from {old_count}."


def _count_comments(feedback: Json) -> Counter[tuple[str, str]]:
    """Count occurrences by critic and rule. The rule of `COUNTED_CRITICS` is ""."""
    counts: Counter[tuple[str, str]] = Counter()
    for comment in feedback["comments"]:
        rule = "" if comment["critic"] in COUNTED_CRITICS else comment["rule"]
        counts[comment["critic"], rule] += 1 + len(comment.get("repeats", ()))
    return counts
