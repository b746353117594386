"""Views that edit a prompt's critics, sections, notions and key sentences."""

from dataclasses import replace
from itertools import groupby
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from assessments.assignments.models.prompts import Prompt, Reference
from assessments.assignments.permissions import access
from assessments.drafts.selectors.feedback_config import (
    SourceSection,
    get_default_genre,
    get_feedback_settings,
    get_source_sections,
    hash_source_text,
)
from assessments.drafts.services import feedback_settings
from assessments.web.fields import LongTextField
from assessments.web.responses import (
    capture_form_errors,
    get_cleaned_data,
    get_form_kwargs,
    paginate_rows,
)
from assessments.web.rules import declare_action, declare_page
from corpora.models import Document
from scoring.errors import InputError
from scoring.feedback.config import CRITICS, GENRES
from scoring.feedback.genres import has_coverage_bar
from scoring.feedback.results import truncate_quote

SENTENCES_PER_PAGE = 150
STALE_SECTIONS_MESSAGE = "The sections have changed since that page was opened. Please look again."


class CriticsForm(forms.Form):
    genre = forms.ChoiceField(
        choices=[("", "Automatic"), *GENRES.items()],
        required=False,
        label="Kind of writing",
        help_text="It decides what the comments look for. Only a summary has section bars.",
    )
    critics = forms.MultipleChoiceField(
        choices=[(name, f"{name.title()}: {what.lower()}") for name, what in CRITICS.items()],
        widget=forms.CheckboxSelectMultiple,
        required=False,
        label="Comment on",
    )
    shows_numbers = forms.BooleanField(
        required=False,
        label="Show a percentage beside each bar",
        help_text="Students who are shown a number tend to chase it, and neglect their writing.",
    )

    def __init__(self, *args: Any, default_label: str = "", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choices = [("", f"Automatic: {default_label}"), *GENRES.items()]
        self.fields["genre"].widget.choices = choices


class NotionForm(forms.Form):
    title = forms.CharField(max_length=200, help_text="Students see it beside the notion's bar.")
    topic = forms.CharField(
        max_length=200, required=False, help_text="Bars with the same topic are shown together."
    )
    text = LongTextField(
        5,
        feedback_settings.MAX_PASSAGE_CHARACTERS,
        label="The idea",
        help_text="A sentence or a short passage. Students see it only if it is from a source.",
    )


@declare_page(prompt=access.get_managed_prompts_for)
def show_settings(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    settings = get_feedback_settings(prompt)
    enabled_critics = [critic for critic in CRITICS if critic not in settings.muted_critics]
    default_genre = get_default_genre(prompt)
    form = CriticsForm(
        default_label=GENRES[default_genre].lower() if default_genre else "judged from each draft",
        initial=vars(settings) | {"critics": enabled_critics},
    )
    context = {
        "prompt": prompt,
        "form": form,
        "has_section_bars": has_coverage_bar("section", settings.genre or default_genre),
        "sources": [
            (
                source,
                [
                    (section, truncate_quote(source.text[section.start : section.end], 22))
                    for section in sections
                ],
                hash_source_text(source) in settings.sections,
            )
            for source, sections in get_source_sections(prompt).items()
        ],
        "notions": prompt.references.filter(kind=Reference.Kind.NOTION),
        "key_sentences": prompt.references.filter(kind=Reference.Kind.KEY_SENTENCE),
    }
    return render(request, "tutoring/setup.html", context)


@declare_action(prompt=access.get_managed_prompts_for)
def save_critics(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    feedback_settings.set_critics(prompt, **get_cleaned_data(CriticsForm(request.POST)))
    return _redirect_after_save(request, prompt)


@declare_action(prompt=access.get_managed_prompts_for)
def save_sections(request: HttpRequest, prompt: Prompt, source: int) -> HttpResponse:
    """Save the posted sections of `source`. Each field name ends in its section's start offset."""
    document, current_sections = _get_source_or_404(prompt, source)
    data, sections = request.POST, []
    if "reset" not in data:
        if data.getlist("start") != [str(section.start) for section in current_sections]:
            raise InputError(STALE_SECTIONS_MESSAGE)
        for section in current_sections:
            title, topic = (
                data.get(f"{name}-{section.start}", "").strip() for name in ("title", "topic")
            )
            sections.append(
                SourceSection(
                    title, section.start, section.end, topic, f"bar-{section.start}" in data
                )
            )
            if f"join-{section.start}" in data and len(sections) > 1:
                sections[-2:] = [replace(sections[-2], end=section.end)]
    feedback_settings.set_sections(prompt, document, sections)
    return _redirect_after_save(request, prompt)


@declare_page(prompt=access.get_managed_prompts_for)
def select_sentences(
    request: HttpRequest, prompt: Prompt, source: int, number: int
) -> HttpResponse:
    """Show or process the sentence checkboxes of the section that starts at offset `number`."""
    from scoring.text.analysis import analyse_text

    document, sections = _get_source_or_404(prompt, source)
    if (
        section := next((section for section in sections if section.start == number), None)
    ) is None:
        messages.error(request, STALE_SECTIONS_MESSAGE)
        return redirect("feedback-setup", prompt.pk)
    analysis = analyse_text(document.text[section.start : section.end], prompt.language)
    spans = [(section.start + start, section.start + end) for start, end in analysis.sentences]
    if request.method == "POST":
        try:
            return _apply_selection(request, prompt, document, spans)
        except InputError as error:
            messages.error(request, str(error))
    key_sentences = set(
        prompt.references.filter(kind=Reference.Kind.KEY_SENTENCE).values_list("text", flat=True)
    )
    rows = [
        (start, text, text in key_sentences)
        for start, end in spans
        for text in [document.text[start:end]]
    ]
    context = {
        "prompt": prompt,
        "section": section,
        "page": paginate_rows(request, rows, SENTENCES_PER_PAGE),
        "selected_offsets": request.POST.getlist("sentence"),
    }
    return render(request, "tutoring/sentences.html", context)


@declare_page(prompt=access.get_managed_prompts_for)
def edit_notion(request: HttpRequest, prompt: Prompt, number: int | None = None) -> HttpResponse:
    notions = prompt.references.filter(kind=Reference.Kind.NOTION)
    reference = Reference() if number is None else get_object_or_404(notions, pk=number)
    initial = {name: getattr(reference, name) for name in NotionForm.base_fields}
    form = NotionForm(initial=initial, **get_form_kwargs(request))
    if form.is_valid():
        with capture_form_errors(form):
            vars(reference).update(form.cleaned_data)
            feedback_settings.save_notion(prompt, reference)
            return _redirect_after_save(request, prompt)
    return render(request, "tutoring/notion.html", {"prompt": prompt, "form": form})


@declare_action(prompt=access.get_managed_prompts_for)
def remove_reference(request: HttpRequest, prompt: Prompt, number: int) -> HttpResponse:
    references = prompt.references.exclude(kind=Reference.Kind.ANSWER)
    feedback_settings.remove_reference(get_object_or_404(references, pk=number))
    return _redirect_after_save(request, prompt)


def _apply_selection(
    request: HttpRequest, prompt: Prompt, document: Document, spans: list[tuple[int, int]]
) -> HttpResponse:
    data = request.POST
    selected_offsets = set(data.getlist("sentence"))
    selected_spans = [span for span in spans if str(span[0]) in selected_offsets]
    if not selected_spans:
        raise InputError("Tick at least one sentence first.")
    if "split" in data:
        feedback_settings.split_sections(prompt, document, [start for start, _ in selected_spans])
    elif "key" in data:
        feedback_settings.add_key_sentences(
            prompt, [document.text[start:end] for start, end in selected_spans]
        )
    else:
        # Adjacent sentences include the text between them, so that they form one passage.
        runs = [
            list(run)
            for is_selected, run in groupby(spans, set(selected_spans).__contains__)
            if is_selected
        ]
        text = " ".join(document.text[run[0][0] : run[-1][1]] for run in runs)
        title, topic = (data.get(name, "").strip() for name in ("title", "topic"))
        feedback_settings.save_notion(prompt, Reference(title=title, topic=topic, text=text))
    return _redirect_after_save(request, prompt)


def _get_source_or_404(prompt: Prompt, pk: int) -> tuple[Document, tuple[SourceSection, ...]]:
    for document, sections in get_source_sections(prompt).items():
        if document.pk == pk:
            return document, sections
    raise Http404


def _redirect_after_save(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    messages.info(request, "Saved. It applies to feedback that is asked for from now on.")
    return redirect("feedback-setup", prompt.pk)
