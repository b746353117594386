"""What the student is told has improved since their last draft."""

import pytest

from assessments.drafts.selectors.improvements import list_improvements


def build_feedback(comments=(), roles=(), words=100, verdict="fits", **fields):
    return {
        "comments": [
            {"critic": critic, "rule": rule, "repeats": [{}] * repeat_count}
            for critic, rule, repeat_count in comments
        ],
        "structure": [{"role": role} for role in roles],
        "length": {"words": words, "verdict": verdict},
        "critics": ["ideas", "spelling"],
        "genre": "argument",
    } | fields


FIRST = build_feedback([("ideas", "no-evidence", 0), ("spelling", "misspelt", 2)], verdict="short")


def test_improvements_lead_with_ideas():
    second = build_feedback([("spelling", "misspelt", 0)], ["evidence"], words=150)
    assert list_improvements(FIRST, second, ["The hive"]) == [
        "You have added a part: evidence.",
        "You cover more of “The hive”.",
        "It is now a good length.",
        "No longer a problem: no specific evidence.",
        "Fewer spelling mistakes were found: 1, down from 3.",
    ]
    assert list_improvements(FIRST, FIRST, []) == []


@pytest.mark.parametrize(
    "change", [{"words": 20}, {"critics": []}, {"wellbeing": [{}]}, {"genre": "narrative"}]
)
def test_comments_that_vanish_for_another_reason_are_no_improvement(change):
    assert list_improvements(FIRST, build_feedback(verdict="short", **change), []) == []
