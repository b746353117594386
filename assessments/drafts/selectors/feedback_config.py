"""Construction of a prompt's `FeedbackConfig` from its sources, sections and critics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256

from assessments.assignments.models.prompts import Prompt, Reference
from assessments.courses.models import Enrolment
from assessments.drafts.models import FeedbackSettings
from corpora.models import Document
from scoring.feedback.config import CRITICS, GENRES, MAX_SECTIONS, FeedbackConfig, Genre, Section
from scoring.feedback.genres import get_assignment_genre

MECHANICS_CRITICS = ("spelling", "grammar")
MAX_NOTIONS = 20
MAX_SOURCE_SECTIONS = MAX_SECTIONS - MAX_NOTIONS


@dataclass(frozen=True)
class SourceSection:
    """A section of a source, as character offsets. Its field names are stored as JSON keys."""

    title: str
    start: int
    end: int
    topic: str = ""
    has_bar: bool = True


def get_feedback_settings(prompt: Prompt) -> FeedbackSettings:
    """Return the stored settings of `prompt`, or an unsaved instance with the defaults."""
    return FeedbackSettings.objects.filter(prompt=prompt).first() or FeedbackSettings(prompt=prompt)


def list_source_documents(prompt: Prompt) -> list[Document]:
    return list(Document.objects.filter(corpus__source_of=prompt))


def hash_source_text(document: Document) -> str:
    return sha256(document.text.encode()).hexdigest()


def get_source_sections(prompt: Prompt) -> dict[Document, tuple[SourceSection, ...]]:
    """Return the sections of each source of `prompt`: teacher-defined, or else automatic."""
    custom_sections, sources = get_feedback_settings(prompt).sections, list_source_documents(prompt)
    max_sections = max(MAX_SOURCE_SECTIONS // max(len(sources), 1), 1)
    return {
        source: tuple(
            SourceSection(**fields) for fields in custom_sections.get(hash_source_text(source), ())
        )
        or _split_source_text(source.text, prompt.language, max_sections)
        for source in sources
    }


def build_feedback_config(prompt: Prompt) -> tuple[FeedbackConfig, list[Document]]:
    """Return the `FeedbackConfig` of `prompt`, and its source documents in the same order."""
    sections_by_source = get_source_sections(prompt)
    sources = list(sections_by_source)
    sections = [
        Section(
            source_section.title,
            source.text[source_section.start : source_section.end],
            # The source's title distinguishes equal section titles in different sources.
            topic=source_section.topic or (source.title if len(sources) > 1 else ""),
            source=source_index,
            start=source_section.start,
        )
        for source_index, source in enumerate(sources)
        for source_section in sections_by_source[source]
        if source_section.has_bar
    ]
    references = list(prompt.references.all())
    notions = [
        _build_notion_section(row, sources)
        for row in references
        if row.kind == Reference.Kind.NOTION
    ]
    settings = get_feedback_settings(prompt)
    config = FeedbackConfig(
        prompt.text,
        tuple(source.text for source in sources),
        (*sections[:MAX_SOURCE_SECTIONS], *notions[:MAX_NOTIONS]),
        tuple(row.text for row in references if row.kind == Reference.Kind.KEY_SENTENCE),
        tuple(row.text for row in references if row.kind == Reference.Kind.ANSWER),
        prompt.language,
        prompt.min_words,
        prompt.max_words,
        tuple(critic for critic in CRITICS if critic not in settings.muted_critics),
        _parse_genre(settings.genre or prompt.rubric.genre),
    )
    return config, sources


def get_default_genre(prompt: Prompt) -> Genre | None:
    """Return the genre that applies without a setting, or None if it depends on each text."""
    sources = tuple(source.text for source in list_source_documents(prompt)[:MAX_SECTIONS])
    genre = _parse_genre(prompt.rubric.genre)
    return get_assignment_genre(FeedbackConfig(prompt.text, sources, genre=genre))


def _parse_genre(name: str) -> Genre | None:
    """Return the genre of a setting or a rubric, or None if `name` is empty or has no feedback."""
    return next((genre for genre in GENRES if genre == name.replace("_", "-")), None)


def get_mechanics_exempt_ids(prompt: Prompt) -> set[int]:
    """Return the ids of the users who get no spelling or grammar feedback on `prompt`."""
    enrolments = Enrolment.objects.filter(course=prompt.course_id, exempt_from_mechanics=True)
    return set(enrolments.values_list("user", flat=True))


def _build_notion_section(notion: Reference, sources: Sequence[Document]) -> Section:
    """Return the section for `notion`, with its offset if its text occurs in one of `sources`."""
    # `notion.text` may reveal an answer, so it is never the fallback title.
    title = notion.title or notion.topic or "A key idea"
    for source_index, source in enumerate(sources):
        if (start := source.text.find(notion.text)) >= 0:
            return Section(title, notion.text, "notion", notion.topic, source_index, start)
    return Section(title, notion.text, "notion", notion.topic)


@lru_cache(32)
def _split_source_text(text: str, language: str, max_sections: int) -> tuple[SourceSection, ...]:
    # Imported on first use, because it loads the numeric libraries.
    from scoring.feedback.sections import split_source

    return tuple(
        SourceSection(section.title, section.start, section.start + len(section.text))
        for section in split_source(text, language, max_sections=max_sections)
    )
