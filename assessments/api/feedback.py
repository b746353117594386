"""Operations for feedback on essays and drafts, and for the class summary."""

from datetime import datetime
from typing import TypedDict

from rest_framework import serializers

from assessments import jobs
from assessments.accounts.models.tokens import Scope
from assessments.api import shared_serializers
from assessments.api.operations import ApiCall, JobState, Reply, declare_operation
from assessments.api.schema_names import set_schema_name
from assessments.api.shared_serializers import Json, StrictSerializer, WaitSerializer
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.permissions import access
from assessments.drafts.models import SUMMARY_JOB_KIND, Draft
from assessments.drafts.permissions import get_visible_drafts
from assessments.drafts.selectors.class_summary import (
    CommonProblem,
    StructureCount,
    build_class_summary,
)
from assessments.drafts.selectors.feedback_config import (
    MAX_SOURCE_SECTIONS,
    SourceSection,
    get_feedback_settings,
    get_source_sections,
    list_source_documents,
)
from assessments.drafts.services import feedback_settings
from assessments.wellbeing.permissions import select_initial_readers
from scoring.errors import InputError
from scoring.feedback.config import CRITICS, GENRES
from scoring.feedback.results import Feedback
from scoring.task import MAX_TEXT_CHARACTERS


@set_schema_name("TextToRead")
class FeedbackTextSerializer(StrictSerializer):
    text = shared_serializers.build_text_field(MAX_TEXT_CHARACTERS)


@set_schema_name("Choices")
class CriticSettingsSerializer(StrictSerializer):
    critics = serializers.ListField(child=serializers.ChoiceField(list(CRITICS)))
    shows_numbers = serializers.BooleanField(
        default=False, help_text="Whether students see figures beside the bars."
    )
    genre = serializers.ChoiceField(
        list(GENRES),
        required=False,
        allow_blank=True,
        help_text="If empty, it is the rubric's, or else inferred. If omitted, it is unchanged.",
    )


class NewSectionSerializer(StrictSerializer):
    title = shared_serializers.build_name_field()
    start = serializers.IntegerField(min_value=0, help_text="In code points of the source.")
    end = serializers.IntegerField(min_value=1)
    topic = shared_serializers.build_name_field(default="")
    has_bar = serializers.BooleanField(default=True)


class NewSectionsSerializer(StrictSerializer):
    document = shared_serializers.build_id_field()
    sections = shared_serializers.build_list_field(
        NewSectionSerializer,
        MAX_SOURCE_SECTIONS,
        help_text="With none, the source is split by itself.",
    )


class SourceBody(TypedDict):
    document: int
    sections: list[SourceSection]


@set_schema_name("Sources")
class SourceSectionsBody(TypedDict):
    sources: list[SourceBody]


class CriticsBody(TypedDict):
    critics: list[str]
    shows_numbers: bool
    genre: str


class StudentDraftBody(TypedDict):
    id: int
    student: str
    number: int
    text: str
    feedback: Feedback | None
    kept_reason: str
    created_at: datetime


class GapBody(TypedDict):
    title: str
    coverage: float


@set_schema_name("Recalled")
class RecalledSentenceBody(TypedDict):
    document: int
    sentence: str
    share: float


class ClassViewBody(TypedDict):
    status: JobState
    read: int
    unread: int
    gaps: list[GapBody]
    problems: list[CommonProblem]
    structure: list[StructureCount]
    recall: list[RecalledSentenceBody]
    # The number of writers to whom each reading is recommended.
    readings: dict[str, int]


def _generate_feedback(prompt: Prompt, text: str, submission: Submission | None = None) -> Json:
    # They load the grammar checker and the scoring engine, which most calls never need.
    from assessments.drafts.services.feedback_generation import generate_prompt_feedback
    from assessments.drafts.services.trait_goals import get_visible_scores

    if submission is None:
        return generate_prompt_feedback(prompt, text)
    scores = get_visible_scores(submission)
    return generate_prompt_feedback(prompt, text, submission.student_id, scores)


@declare_operation(
    Scope.READ,
    {200: Feedback},
    get_queryset=access.get_managed_prompts_for,
    body=FeedbackTextSerializer,
    is_slow=True,
    quotes_request=True,
    example={"text": "Bees is importent becuase they carry pollen."},
)
def give_feedback(call: ApiCall) -> Reply:
    """Get feedback on a text, as a student's draft for this prompt would. Nothing is stored."""
    return 200, _generate_feedback(call.instance, call.data["text"])


@declare_operation(Scope.READ, {200: Feedback}, get_queryset=access.get_managed_submissions_for)
def get_feedback(call: ApiCall) -> Reply:
    """Get feedback on a submitted essay."""
    essay = call.instance
    feedback = _generate_feedback(essay.prompt, essay.text, essay)
    return 200, feedback if _can_read_concerns(call, essay.prompt) else _hide_concerns(feedback)


def _can_read_concerns(call: ApiCall, prompt: Prompt) -> bool:
    """Return True if the caller would be a reader of a new alert on `prompt`."""
    return any(reader.user_id == call.user.pk for reader in select_initial_readers(prompt.course))


def _hide_concerns(feedback: Json | None) -> Json | None:
    return feedback and feedback | {"wellbeing": []}


@declare_operation(
    Scope.READ, {200: StudentDraftBody}, get_queryset=access.get_managed_prompts_for, is_paged=True
)
def list_drafts(call: ApiCall) -> Reply:
    """List the drafts that students have written in the editor, with their feedback."""

    def serialize_drafts(rows: list[Draft]) -> list[Json]:
        field_names = ("id", "number", "text", "feedback", "kept_reason", "created_at")
        if not _can_read_concerns(call, call.instance):
            for row in rows:
                row.feedback = _hide_concerns(row.feedback)
        return [
            {
                "student": row.work.student.username,
                **{name: getattr(row, name) for name in field_names},
            }
            for row in rows
        ]

    queryset = get_visible_drafts(call.user).filter(work__prompt=call.instance)
    return call.paginate(queryset.select_related("work__student"), serialize_drafts)


@declare_operation(Scope.READ, {200: CriticsBody}, get_queryset=access.get_managed_prompts_for)
def get_critics(call: ApiCall) -> Reply:
    """Read a prompt's genre, and which critics comment on its drafts."""
    return 200, _serialize_settings(call.instance)


@declare_operation(
    Scope.WRITE,
    {200: CriticsBody},
    get_queryset=access.get_managed_prompts_for,
    body=CriticSettingsSerializer,
    example={"critics": ["spelling", "grammar"]},
)
def set_critics(call: ApiCall) -> Reply:
    """Choose a prompt's genre, and the critics that comment on its drafts."""
    feedback_settings.set_critics(call.instance, **call.data)
    return 200, _serialize_settings(call.instance) | call.data


def _serialize_settings(prompt: Prompt) -> Json:
    settings = get_feedback_settings(prompt)
    critics = [critic for critic in CRITICS if critic not in settings.muted_critics]
    return {"critics": critics, "shows_numbers": settings.shows_numbers, "genre": settings.genre}


def _serialize_sources(prompt: Prompt) -> Json:
    sections_by_source = get_source_sections(prompt).items()
    return {
        "sources": [
            {"document": source.pk, "sections": [*map(vars, sections)]}
            for source, sections in sections_by_source
        ]
    }


@declare_operation(
    Scope.READ, {200: SourceSectionsBody}, get_queryset=access.get_managed_prompts_for
)
def get_sections(call: ApiCall) -> Reply:
    """Read the sections of a prompt's sources."""
    return 200, _serialize_sources(call.instance)


@declare_operation(
    Scope.WRITE,
    {200: SourceSectionsBody},
    get_queryset=access.get_managed_prompts_for,
    body=NewSectionsSerializer,
    example={"document": 1, "sections": [{"title": "Pollen", "start": 0, "end": 18}]},
)
def set_sections(call: ApiCall) -> Reply:
    """Replace the sections of one source."""
    source = next(
        (
            entry
            for entry in list_source_documents(call.instance)
            if entry.pk == call.data["document"]
        ),
        None,
    )
    if source is None:
        raise InputError("That document is not one of this prompt's sources.")
    feedback_settings.set_sections(
        call.instance, source, [SourceSection(**entry) for entry in call.data["sections"]]
    )
    return 200, _serialize_sources(call.instance)


@declare_operation(
    Scope.READ,
    {200: ClassViewBody, 202: ClassViewBody},
    get_queryset=access.get_managed_prompts_for,
    query=WaitSerializer,
)
def get_class_view(call: ApiCall) -> Reply:
    """Read the class's gaps, common problems, recall of the sources, and readings to give next."""
    if build_class_summary(call.instance).pending_count:
        feedback_settings.request_class_summary(call.instance)
    job = call.wait_for_job(jobs.filter_jobs_by_subject(SUMMARY_JOB_KIND, call.instance))
    view = build_class_summary(call.instance)
    return job.http_status, {
        "status": job.status,
        "read": view.summarized_count,
        "unread": view.pending_count,
        "gaps": [{"title": gap.section.title, "coverage": gap.coverage} for gap in view.gaps],
        "problems": list(map(vars, view.problems)),
        "structure": list(map(vars, view.structure)),
        "recall": [
            {"document": source.pk, "sentence": sentence, "share": share}
            for source, sentences in view.recall
            for sentence, share in sentences
        ],
        "readings": dict(view.reading_counts),
    }
