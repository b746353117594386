"""Feedback as plain text, for a terminal or a file."""

import textwrap

from scoring.feedback.genres import has_coverage_bar
from scoring.feedback.results import (
    ROLE_TITLES,
    TOP_COMMENT_COUNT,
    Comment,
    Feedback,
    QuotedPassage,
    truncate_quote,
)

LINE_WIDTH = 96
BAR_WIDTH = 20
LENGTH_LABELS = {"short": "too short", "fits": "within the limits", "long": "too long"}


def format_feedback(feedback: Feedback, text: str) -> str:
    """Return a report of `feedback`, which was generated for `text`."""
    top, rest = feedback.comments[:TOP_COMMENT_COUNT], feedback.comments[TOP_COMMENT_COUNT:]
    blocks = {"Start with these": [_format_comment(comment) for comment in top]}
    blocks["What works"] = [_format_comment(strength) for strength in feedback.strengths]
    for trait in feedback.traits:
        blocks[_wrap_line(f"Trait: {trait.name}").strip()] = [
            *([_wrap_line(f"Aim for: {trait.goal}")] if trait.goal else []),
            *([_format_comment(trait.strength, "Done well: ")] if trait.strength else []),
            _format_comment(trait.next_step, "Next step: "),
        ]
    titles = ROLE_TITLES.get(feedback.genre or "", {})
    blocks["Structure"] = [
        _wrap_line(f"{titles[mark.role]}: {truncate_quote(text[mark.start : mark.end], 12)}")
        for mark in sorted(feedback.structure, key=lambda mark: mark.start)
    ]
    blocks["Coverage"] = [
        f"  [{'#' * round(bar.coverage * BAR_WIDTH):.<{BAR_WIDTH}}] {bar.level:8} {bar.title}"
        for bar in feedback.sections
        if has_coverage_bar(bar.kind, feedback.genre)
    ]
    for critic in feedback.critics:
        comment_lines = [_format_comment(comment) for comment in rest if comment.critic == critic]
        blocks[f"More on {critic}" if any(c.critic == critic for c in top) else critic.title()] = (
            comment_lines
        )
    blocks["Outline"] = [
        _wrap_line(
            f"{number}. {truncate_quote(point.quote, 16)}"
            + (
                " (may be unrelated)"
                if point.unrelated
                else f" ({point.title})" * bool(point.title)
            )
        )
        for number, point in enumerate(feedback.outline, 1)
    ]
    length, scores = feedback.length, feedback.readability
    verdict = f", {LENGTH_LABELS[length.verdict]}" if length.minimum or length.maximum else ""
    blocks["Length and readability"] = [f"  Words: {length.words:,}{verdict}"]
    if scores.level:
        blocks["Length and readability"].append(
            f"  Reading: {scores.level} (Flesch {scores.flesch:g}), "
            f"{scores.words_per_sentence:g} words a sentence"
        )
    blocks["Keep in mind"] = [_wrap_line(note) for note in feedback.notes]
    return (
        "\n\n".join("\n".join([title, *lines]) for title, lines in blocks.items() if lines) + "\n"
    )


def _format_comment(comment: Comment | QuotedPassage, label: str = "") -> str:
    quote = f"“{truncate_quote(comment.quote)}”: " if comment.quote not in comment.message else ""
    return _wrap_line(f"- {label}{quote}{comment.message}")


def _wrap_line(line: str) -> str:
    # Remove control characters, so that a student's text cannot inject terminal escape sequences.
    printable = "".join(char if char.isprintable() else " " for char in line)
    return textwrap.fill(printable, LINE_WIDTH, initial_indent="  ", subsequent_indent="    ")
