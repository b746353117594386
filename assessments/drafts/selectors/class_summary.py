"""Aggregates of a class's latest texts: coverage, common problems, recall and draft progress."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from statistics import fmean
from typing import Any

from django.db.models import Max

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.drafts.models import Draft, FeedbackSummary
from assessments.drafts.selectors.feedback_config import (
    MECHANICS_CRITICS,
    build_feedback_config,
    get_mechanics_exempt_ids,
)
from corpora.models import Document
from scoring.archive import hash_values
from scoring.feedback.config import FeedbackConfig, Section
from scoring.feedback.genres import get_assignment_genre, has_coverage_bar
from scoring.feedback.results import EXTENSION_RULES, ROLE_TITLES, RULE_TITLES, get_coverage_level
from scoring.task import MAX_TEXT_CHARACTERS

# Above this count, only the newest texts are summarized.
MAX_SUMMARIZED_TEXTS = 500
MAX_READINGS = 50
# Recall is displayed per sentence, so the number and length of its sources are limited.
MAX_RECALL_SOURCES, MAX_RECALL_CHARACTERS = 3, 30_000
MAX_PROBLEMS = 8
MAX_ROUNDS = 10

TextKey = tuple[int | None, int | None]


@dataclass(frozen=True)
class SummaryInputs:
    """All inputs of a `FeedbackSummary` other than the student's text."""

    feedback_config: FeedbackConfig
    recall_sources: list[Document]
    # The title and text of each reading that can be recommended to a student.
    readings: list[tuple[str, str]]
    fingerprint: str


@dataclass(frozen=True)
class LatestText:
    """A reference to a student's current submission or, without one, to their last draft."""

    student_id: int | None
    draft_id: int | None = None
    submission_id: int | None = None

    @property
    def key(self) -> TextKey:
        return self.draft_id, self.submission_id

    @property
    def foreign_keys(self) -> dict[str, Any]:
        return {"draft_id": self.draft_id, "submission_id": self.submission_id}

    def load_text(self) -> str | None:
        """Return the referenced text, or None if its row has been deleted."""
        manager = Draft.objects if self.draft_id else Submission.objects
        rows = manager.filter(pk=self.draft_id or self.submission_id or 0)
        return rows.values_list("text", flat=True).first()


@dataclass(frozen=True)
class CoverageGap:
    section: Section
    coverage: float
    # The number of texts at each coverage level.
    levels: Counter[str]

    @property
    def level(self) -> str:
        return get_coverage_level(self.coverage)


@dataclass(frozen=True)
class CommonProblem:
    name: str
    critic: str
    student_count: int
    share: float


@dataclass(frozen=True)
class StructureCount:
    """The number of texts in which one part of an argument or an answer was found."""

    role: str
    name: str
    student_count: int
    share: float


@dataclass(frozen=True)
class DraftRound:
    """The means of the students' nth drafts, and of the same students' first drafts."""

    number: int
    student_count: int
    coverage: float | None
    first_coverage: float | None
    comments: float
    first_comments: float


@dataclass(frozen=True)
class ClassSummary:
    summarized_count: int
    pending_count: int
    gaps: list[CoverageGap]
    problems: list[CommonProblem]
    # For each source, its sentences with the fraction of texts that recall each.
    recall: list[tuple[Document, list[tuple[str, float]]]]
    # By student id: the mean coverage of the latest text, and the recommended reading's title.
    coverage: dict[int, float]
    readings: dict[int, str]
    # The number of texts for which each reading is recommended.
    reading_counts: list[tuple[str, int]]
    structure: list[StructureCount]

    @property
    def is_sample(self) -> bool:
        return self.summarized_count + self.pending_count >= MAX_SUMMARIZED_TEXTS


def get_summary_inputs(prompt: Prompt) -> SummaryInputs:
    config, sources = build_feedback_config(prompt)
    documents = [*sources, *Document.objects.filter(corpus__background_of=prompt)[:MAX_READINGS]]
    readings = [(document.title, document.text) for document in documents]
    if len(readings) == 1:
        readings = [(s.title, s.text) for s in config.sections or () if s.kind == "section"]
    readings = [(title, text[:MAX_TEXT_CHARACTERS]) for title, text in readings if _has_words(text)]
    recall_sources = [
        s for s in sources if len(s.text) <= MAX_RECALL_CHARACTERS and _has_words(s.text)
    ]
    readings = readings[:MAX_READINGS]
    return SummaryInputs(
        config, recall_sources[:MAX_RECALL_SOURCES], readings, hash_values(config, readings)
    )


def list_latest_texts(prompt: Prompt) -> list[LatestText]:
    """Return up to `MAX_SUMMARIZED_TEXTS` texts for `prompt`: drafts, then submissions, newest
    first.
    """
    essays = prompt.submissions.filter(code="", replacement=None).order_by("-pk")
    submitted = [
        LatestText(student, None, pk)
        for pk, student in essays.values_list("pk", "student")[:MAX_SUMMARIZED_TEXTS]
    ]
    working_drafts = prompt.works.filter(
        student__in=prompt.get_roster().values("user"), drafts__wants_feedback=True
    )
    working_drafts = working_drafts.exclude(
        student__in=essays.exclude(student=None).values("student")
    )
    last_drafts = working_drafts.values("student").annotate(last=Max("drafts")).order_by("-last")
    return ([LatestText(row["student"], row["last"]) for row in last_drafts] + submitted)[
        :MAX_SUMMARIZED_TEXTS
    ]


def get_summaries(prompt: Prompt, inputs: SummaryInputs) -> dict[TextKey, dict[str, Any]]:
    """Return the content of each stored summary of `prompt` that matches `inputs.fingerprint`."""
    rows = FeedbackSummary.objects.filter(prompt=prompt, fingerprint=inputs.fingerprint)
    return {
        (draft, essay): content
        for draft, essay, content in rows.values_list("draft", "submission", "content")
    }


def build_class_summary(prompt: Prompt, students: Collection[int] | None = None) -> ClassSummary:
    """Aggregate the stored summaries of `prompt`, only for the ids in `students` if it is given."""
    inputs = get_summary_inputs(prompt)
    summaries = get_summaries(prompt, inputs)
    texts = [
        row for row in list_latest_texts(prompt) if students is None or row.student_id in students
    ]
    summarized = [(row.student_id, summaries[row.key]) for row in texts if row.key in summaries]
    contents = [content for _, content in summarized]
    genre = get_assignment_genre(inputs.feedback_config)
    sections = inputs.feedback_config.sections or ()
    has_bar = [has_coverage_bar(section.kind, genre) for section in sections]
    recommendations = [
        (student_id, inputs.readings[content["reading"]][0])
        for student_id, content in summarized
        if content["reading"] is not None
    ]
    return ClassSummary(
        len(summarized),
        len(texts) - len(summarized),
        _compute_coverage_gaps(sections, has_bar, contents),
        _count_common_problems(summarized, get_mechanics_exempt_ids(prompt)),
        _compute_recall_rates(inputs, contents),
        {
            student_id: fmean(compress(content["coverage"], has_bar))
            for student_id, content in summarized
            if student_id and any(has_bar)
        },
        {student_id: title for student_id, title in recommendations if student_id},
        Counter(title for _, title in recommendations).most_common(),
        _count_roles(contents) if "ideas" in inputs.feedback_config.critics else [],
    )


def get_draft_statistics(
    prompt: Prompt, students: Collection[int]
) -> dict[int, list[tuple[float | None, float]]]:
    """Return, by student id, the mean coverage and comments per 100 words of each draft."""
    drafts = Draft.objects.filter(
        work__prompt=prompt, work__student__in=students, feedback__isnull=False
    )
    statistics = defaultdict(list)
    rows: Iterator[tuple[int, Any]] = drafts.values_list("work__student", "feedback").iterator()
    for student, feedback in rows:
        coverages = [
            section["coverage"]
            for section in feedback["sections"]
            if has_coverage_bar(section["kind"], feedback.get("genre"))
        ]
        comment_count = sum(
            1 + len(comment.get("repeats", ()))
            for comment in feedback["comments"]
            if comment["quote"] and comment["rule"] not in EXTENSION_RULES
        )
        comment_rate = 100 * comment_count / max(feedback["length"]["words"], 1)
        statistics[student].append((fmean(coverages) if coverages else None, comment_rate))
    return dict(statistics)


def compute_rounds(statistics: Collection[list[tuple[float | None, float]]]) -> list[DraftRound]:
    """Return a `DraftRound` for each draft number in `statistics`, up to `MAX_ROUNDS`."""
    draft_rounds = []
    for index in range(min(max(map(len, statistics), default=0), MAX_ROUNDS)):
        current, first = (
            [
                student_statistics[draft_index]
                for student_statistics in statistics
                if len(student_statistics) > index
            ]
            for draft_index in (index, 0)
        )
        coverages = (
            [value for value, _ in values if value is not None] for values in (current, first)
        )
        coverage, first_coverage = (fmean(values) if values else None for values in coverages)
        rate, first_rate = (fmean(rate for _, rate in values) for values in (current, first))
        draft_rounds.append(
            DraftRound(index + 1, len(current), coverage, first_coverage, rate, first_rate)
        )
    return draft_rounds


def _compute_coverage_gaps(
    sections: Sequence[Section], has_bar: Sequence[bool], contents: list[dict[str, Any]]
) -> list[CoverageGap]:
    columns = zip(*(content["coverage"] for content in contents), strict=True)
    gaps = [
        CoverageGap(section, fmean(values), Counter(map(get_coverage_level, values)))
        for section, values in compress(zip(sections, columns, strict=False), has_bar)
    ]
    return sorted(gaps, key=lambda gap: gap.coverage)


def _count_roles(contents: list[dict[str, Any]]) -> list[StructureCount]:
    """Return the count of each role, if most of `contents` are in one genre that has roles."""
    for genre, titles in ROLE_TITLES.items():
        if 2 * sum(content["genre"] == genre for content in contents) > len(contents):
            counts = Counter(role for content in contents for role in content["roles"])
            return [
                StructureCount(role, title, counts[role], counts[role] / len(contents))
                for role, title in titles.items()
            ]
    return []


def _count_common_problems(
    summarized: list[tuple[int | None, dict[str, Any]]], exempt_ids: set[int]
) -> list[CommonProblem]:
    student_counts: Counter[tuple[str, str]] = Counter()
    for student, content in summarized:
        critic_rules = (key.split(":") for key in content["rules"])
        student_counts.update(
            {
                (RULE_TITLES.get(rule, "Other slips of grammar"), critic)
                for critic, rule in critic_rules
                # Section rules are omitted, because the coverage table reports them.
                if not rule.endswith("-section")
                and rule not in EXTENSION_RULES
                and not (student in exempt_ids and critic in MECHANICS_CRITICS)
            }
        )
    most_common = sorted(student_counts.items(), key=lambda pair: (-pair[1], pair[0]))[
        :MAX_PROBLEMS
    ]
    return [
        CommonProblem(name, critic, count, count / len(summarized))
        for (name, critic), count in most_common
    ]


def _compute_recall_rates(
    inputs: SummaryInputs, contents: list[dict[str, Any]]
) -> list[tuple[Document, list[tuple[str, float]]]]:
    # Imported on first use, because it loads the numeric libraries.
    from scoring.text.analysis import analyse_text

    recall = []
    for source_index, source in enumerate(inputs.recall_sources if contents else ()):
        recall_counts = Counter(
            sentence for content in contents for sentence in content["recalled"][source_index]
        )
        spans = analyse_text(source.text, inputs.feedback_config.language).sentences
        sentences = [
            (source.text[start:end], recall_counts[index] / len(contents))
            for index, (start, end) in enumerate(spans)
        ]
        recall.append((source, [pair for pair in sentences if not pair[0].startswith("#")]))
    return recall


def _has_words(text: str) -> bool:
    return any(map(str.isalpha, text))
