"""Updates to a prompt's feedback settings: critics, sections, notions and key sentences."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from itertools import pairwise

from django.db import transaction

from assessments import jobs
from assessments.assignments.models.prompts import Prompt, Reference
from assessments.automated_scoring.services import training
from assessments.core.validation import check_text, validate_model
from assessments.drafts.models import SUMMARY_JOB_KIND, FeedbackSettings
from assessments.drafts.selectors.feedback_config import (
    MAX_NOTIONS,
    MAX_SOURCE_SECTIONS,
    SourceSection,
    get_feedback_settings,
    get_source_sections,
    hash_source_text,
)
from assessments.jobs.models import Job
from corpora.models import Document
from scoring.errors import InputError
from scoring.feedback.config import CRITICS, GENRES, FeedbackConfig
from scoring.feedback.results import truncate_quote

MAX_TITLE_CHARACTERS = 200
MAX_PASSAGE_CHARACTERS = 10_000
MAX_KEY_SENTENCES = 100


def set_critics(
    prompt: Prompt, critics: Collection[str], shows_numbers: bool, genre: str | None = None
) -> None:
    """Store the settings. An empty `genre` selects the default, and None leaves it unchanged."""
    if genre and genre not in GENRES:
        raise InputError(f'"{genre}" is not a genre. Use one of: {", ".join(GENRES)}.')
    enabled_critics = FeedbackConfig(critics=tuple(critics)).critics
    muted_critics = [critic for critic in CRITICS if critic not in enabled_critics]
    fields: dict[str, object] = {"muted_critics": muted_critics, "shows_numbers": shows_numbers}
    if genre is not None:
        fields["genre"] = genre
    FeedbackSettings.objects.update_or_create(prompt=prompt, defaults=fields)


@transaction.atomic
def set_sections(prompt: Prompt, source: Document, sections: Sequence[SourceSection]) -> None:
    """Store `sections` for `source`. An empty sequence restores automatic splitting."""
    Prompt.lock_row(prompt.pk)
    current_sections = get_source_sections(prompt)
    if source not in current_sections:
        raise InputError("That document is not one of this assignment's sources.")
    previous_end = 0
    for section in sections:
        check_text("A section's title", section.title, MAX_TITLE_CHARACTERS)
        check_text("A topic", section.topic, MAX_TITLE_CHARACTERS)
        if not section.title.strip():
            raise InputError("Every section needs a title.")
        if not previous_end <= section.start < section.end <= len(source.text):
            raise InputError("Sections must lie within the source, in order, and not overlap.")
        previous_end = section.end
    if sections and sum(map(len, (current_sections | {source: sections}).values())) > max(
        MAX_SOURCE_SECTIONS, len(current_sections)
    ):
        raise InputError(f"An assignment can have at most {MAX_SOURCE_SECTIONS} sections.")
    settings = get_feedback_settings(prompt)
    settings.sections[hash_source_text(source)] = [asdict(section) for section in sections]
    if not sections:
        del settings.sections[hash_source_text(source)]
    settings.save()


@transaction.atomic
def split_sections(prompt: Prompt, source: Document, offsets: Collection[int]) -> None:
    """Start a new section at each of `offsets` in `source`, titled with its first words."""
    sections = []
    for section in get_source_sections(prompt).get(source, ()):
        inner_offsets = sorted(offset for offset in offsets if section.start < offset < section.end)
        for start, end in pairwise([section.start, *inner_offsets, section.end]):
            text = source.text[start:end].rstrip()
            title = section.title if start == section.start else truncate_quote(text, 5)
            sections.append(replace(section, title=title, start=start, end=start + len(text)))
    set_sections(prompt, source, sections)


@transaction.atomic
def save_notion(prompt: Prompt, notion: Reference) -> None:
    notion.prompt, notion.kind = prompt, Reference.Kind.NOTION
    if not notion.title.strip():
        raise InputError("A notion needs a title, which students see beside its bar.")
    check_text("A notion", notion.text, MAX_PASSAGE_CHARACTERS)
    validate_model(notion)
    notion.save()
    _check_limit_and_retrain(prompt, Reference.Kind.NOTION, MAX_NOTIONS)


@transaction.atomic
def add_key_sentences(prompt: Prompt, sentences: Sequence[str]) -> None:
    for text in sentences:
        check_text("A key sentence", text, MAX_PASSAGE_CHARACTERS)
        if not prompt.references.filter(kind=Reference.Kind.KEY_SENTENCE, text=text).exists():
            prompt.references.create(kind=Reference.Kind.KEY_SENTENCE, text=text)
    _check_limit_and_retrain(prompt, Reference.Kind.KEY_SENTENCE, MAX_KEY_SENTENCES)


@transaction.atomic
def remove_reference(reference: Reference) -> None:
    reference.delete()
    training.request_training(reference.prompt)


def _check_limit_and_retrain(prompt: Prompt, kind: Reference.Kind, max_count: int) -> None:
    """Raise InputError above `max_count` references of `kind`, and otherwise request retraining.

    Notions and key sentences are also inputs of the scoring model.
    """
    if prompt.references.filter(kind=kind).count() > max_count:
        raise InputError(f"An assignment can have at most {max_count} {kind.label.lower()}s.")
    training.request_training(prompt)


def copy_settings(original: Prompt, copy: Prompt) -> None:
    if settings := FeedbackSettings.objects.filter(prompt=original).first():
        settings.pk, settings.prompt = None, copy
        settings.save(force_insert=True)


def request_class_summary(prompt: Prompt) -> None:
    """Queue the summary job of `prompt`, unless it is unfinished or awaits a manual retry."""
    if (
        not jobs.filter_jobs_by_subject(SUMMARY_JOB_KIND, prompt)
        .exclude(state=Job.State.DONE)
        .exists()
    ):
        jobs.request_job(SUMMARY_JOB_KIND, prompt)
