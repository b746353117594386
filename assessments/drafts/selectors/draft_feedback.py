"""Display data for a draft's feedback, and its differences from the previous draft."""

import re
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import fmean
from typing import Any

from rapidfuzz.distance import Indel

from assessments import jobs
from assessments.drafts.models import FEEDBACK_JOB_KIND, Draft
from assessments.drafts.selectors.improvements import list_improvements
from assessments.jobs.models import Job
from scoring.feedback.genres import has_coverage_bar
from scoring.feedback.results import ROLE_TITLES, TOP_COMMENT_COUNT

# A smaller difference in a section's coverage is displayed as no change.
MIN_COVERAGE_CHANGE = 0.05
# A shorter run of unchanged words between two changes is merged into one change.
MIN_UNCHANGED_WORDS = 2
_WORD = re.compile(r"\s*\S+\s*")

Row = dict[str, Any]


@dataclass(frozen=True)
class FeedbackDisplay:
    """The feedback on `draft`, grouped for the templates."""

    draft: Draft
    # Each comment has a 1-based `number`.
    top_comments: list[Row]
    # For each critic: its name, its remaining comments and its count in `top_comments`.
    critics: list[tuple[str, list[Row], int]]
    # Coverage bars by topic. Each has its previous coverage as `before`, and a `change` of "up",
    # "down" or "".
    topics: list[tuple[str, list[Row]]]
    coverage: float | None
    # In percent of the gauge's width: the word count, and the start and width of the required
    # range.
    length_gauge: tuple[float, float, float] | None
    # The structure marks by position. Each has a `quote`, and its role's title as `message`.
    parts: list[Row]
    traits: list[Row]
    # The last earlier draft with feedback, and what has improved since.
    previous_draft: Draft | None
    improvements: list[str]

    @property
    def bars(self) -> list[Row]:
        return [bar for _, bars in self.topics for bar in bars]

    @property
    def has_coverage_change(self) -> bool:
        return any(bar["change"] for bar in self.bars)

    @property
    def comments(self) -> list[Row]:
        return [
            *self.top_comments,
            *(comment for _, critic_comments, _ in self.critics for comment in critic_comments),
        ]

    @property
    def segments(self) -> list[tuple[str, Row | None]]:
        """The segments of the text, each with the shortest comment that spans it, or None."""
        occurrences = [
            comment | span
            for comment in self.comments
            if comment["quote"]
            for span in (comment, *comment.get("repeats", ()))
        ]
        return _split_text(self.draft.text, occurrences)

    @property
    def part_segments(self) -> list[tuple[str, Row | None]]:
        return _split_text(self.draft.text, self.parts)

    @property
    def missing_parts(self) -> list[str]:
        """The titles of the roles that the genre expects, and that no mark has."""
        titles = ROLE_TITLES.get((self.draft.feedback or {}).get("genre", ""), {})
        # Many good essays do not signpost their claims.
        roles = {"claim", *(part["role"] for part in self.parts)}
        return [title for role, title in titles.items() if role not in roles]


def _split_text(text: str, spans: list[Row]) -> list[tuple[str, Row | None]]:
    """Return the segments of `text`, each with the shortest of `spans` that covers it, or None."""
    spans = sorted(spans, key=lambda span: span["end"] - span["start"])
    boundaries = sorted({0, len(text), *(s[edge] for s in spans for edge in ("start", "end"))})
    return [
        (text[start:end], next((s for s in spans if s["start"] <= start and end <= s["end"]), None))
        for start, end in pairwise(boundaries)
    ]


def build_feedback_display(draft: Draft) -> FeedbackDisplay | None:
    """Return the `FeedbackDisplay` of `draft`, or None if it has no feedback yet."""
    if (feedback := draft.feedback) is None:
        return None
    comments = [comment | {"number": n} for n, comment in enumerate(feedback["comments"], 1)]
    top_comments, other_comments = comments[:TOP_COMMENT_COUNT], comments[TOP_COMMENT_COUNT:]
    previous_draft = draft.work.drafts.filter(
        number__lt=draft.number, feedback__isnull=False
    ).last()
    bars = _build_coverage_bars(
        feedback["sections"],
        previous_draft.feedback["sections"] if previous_draft and previous_draft.feedback else [],
    )
    for comment in top_comments:
        comment["bar"] = None if comment["section"] is None else bars[comment["section"]]
    bars = [bar for bar in bars if has_coverage_bar(bar["kind"], feedback.get("genre"))]
    topics = list(dict.fromkeys(bar["topic"] for bar in bars))
    improvements = []
    if previous_draft and previous_draft.feedback:
        covered_titles = [bar["title"] for bar in bars if bar["change"] == "up"]
        improvements = list_improvements(previous_draft.feedback, feedback, covered_titles)
    return FeedbackDisplay(
        draft,
        top_comments,
        [
            (
                name,
                [c for c in other_comments if c["critic"] == name],
                sum(c["critic"] == name for c in top_comments),
            )
            for name in feedback["critics"]
        ],
        [(topic, [bar for bar in bars if bar["topic"] == topic]) for topic in topics],
        fmean(bar["coverage"] for bar in bars) if bars else None,
        _compute_length_gauge(**feedback["length"]),
        _build_parts(draft.text, feedback),
        _build_traits(draft, feedback),
        previous_draft,
        improvements,
    )


def get_feedback_job(draft: Draft) -> Job | None:
    return None if draft.feedback else jobs.filter_jobs_by_subject(FEEDBACK_JOB_KIND, draft).first()


def diff_texts(before: str, after: str) -> list[tuple[str, str]]:
    """Return a word diff of `before` and `after`: ("same" | "removed" | "added", text) pairs."""
    old_words, new_words = _WORD.findall(before), _WORD.findall(after)
    opcodes = Indel.opcodes(
        [word.strip() for word in old_words], [word.strip() for word in new_words]
    ).as_list()
    segments = []

    def is_unchanged(opcode: tuple[str, int, int, int, int]) -> bool:
        tag, first, stop, _, _ = opcode
        return tag == "equal" and (
            stop - first >= MIN_UNCHANGED_WORDS or opcode in (opcodes[0], opcodes[-1])
        )

    for is_unchanged_run, group in groupby(opcodes, is_unchanged):
        run = list(group)
        added = "".join(new_words[run[0][3] : run[-1][4]])
        if not is_unchanged_run:
            segments.append(("removed", "".join(old_words[run[0][1] : run[-1][2]])))
        segments.append(("same" if is_unchanged_run else "added", added))
    return [(kind, text) for kind, text in segments if text]


def _build_parts(text: str, feedback: Row) -> list[Row]:
    return [
        mark
        | {
            "quote": text[mark["start"] : mark["end"]],
            "message": ROLE_TITLES[feedback["genre"]][mark["role"]],
        }
        for mark in sorted(feedback.get("structure", ()), key=lambda mark: mark["start"])
    ]


def _build_traits(draft: Draft, feedback: Row) -> list[Row]:
    """Return the traits, without goals that reveal scores which the prompt has since hidden."""
    is_hidden = feedback.get("goals_follow_scores") and not draft.prompt.students_see_scores
    traits = [trait | {"goal": ""} if is_hidden else trait for trait in feedback.get("traits", ())]
    # A single trait with no descriptor would only repeat the first comment and strength.
    return traits if len(traits) > 1 or any(trait["goal"] for trait in traits) else []


def _build_coverage_bars(sections: list[Row], previous_sections: list[Row]) -> list[Row]:
    def get_section_key(bar: Row) -> tuple[object, ...]:
        return bar["title"], bar["kind"], bar["start"], bar["end"]

    previous_coverage = {get_section_key(bar): bar["coverage"] for bar in previous_sections}
    bars = []
    for bar in sections:
        difference = bar["coverage"] - previous_coverage.get(get_section_key(bar), bar["coverage"])
        change = "" if abs(difference) < MIN_COVERAGE_CHANGE else "up" if difference > 0 else "down"
        bars.append(bar | {"before": previous_coverage.get(get_section_key(bar)), "change": change})
    return bars


def _compute_length_gauge(
    words: int, minimum: int | None, maximum: int | None, verdict: str
) -> tuple[float, float, float] | None:
    if not (minimum or maximum):
        return None
    axis_maximum = max(1.05 * words, 1.25 * (maximum or 0), 1.6 * (minimum or 0))
    low, high = minimum or 0, maximum or axis_maximum
    return (
        round(100 * words / axis_maximum, 1),
        round(100 * low / axis_maximum, 1),
        round(100 * (high - low) / axis_maximum, 1),
    )
