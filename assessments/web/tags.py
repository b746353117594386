"""Template tags and filters, available in every template without `{% load %}`."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from django import template
from django.db.models import Model
from django.forms import BoundField
from django.template.loader import render_to_string
from django.utils import dateformat
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from assessments.assignments.models.prompts import Trait
from assessments.assignments.models.submissions import Submission
from assessments.courses.models import get_display_name
from assessments.grading.selectors.annotations import ReleasedAnnotation
from assessments.grading.selectors.grade_records import get_grade_of_record, get_regrade_requests
from assessments.jobs.models import Job
from assessments.web import navigation
from assessments.web.annotated_text import build_text_blocks
from assessments.web.resubmission import render_form_id
from corpora.schemas.rubric_levels import Level
from scoring.text.boilerplate import find_boilerplate

# Templates use the explicit `name` of each tag and filter, not its function name.
register = template.Library()
register.filter("full_name", get_display_name)
register.simple_tag(render_form_id, name="form_id")

WIDGET_CLASSES = {
    "checkbox": "form-check-input",
    "select": "form-select",
    "selectmultiple": "form-select",
}


@register.simple_tag(takes_context=True, name="links")
def get_navigation_links(
    context: template.Context, slot: navigation.NavigationSlot, subject: Model | None = None
) -> list[navigation.NavigationEntry]:
    """Return the navigation entries of `slot`, with the current one marked.

    A page whose URL is not under its tab's URL sets the context key `tab` to the tab's URL name.
    """
    request = context["request"]
    navigation_entries = navigation.build_entries(request, slot, subject)
    navigation.mark_current_entry(
        navigation_entries, request.path, (subject and context.get("tab")) or ""
    )
    return navigation_entries


@register.simple_tag(takes_context=True, name="panels")
def render_panels(context: template.Context, slot: str, subject: Model | None = None) -> SafeString:
    request = context["request"]
    rendered_panels = (
        (render_to_string(panel.template, panel_context, request),)
        for panel in navigation.list_declarations("PANELS", slot)
        if (panel_context := panel.get_context(request, subject)) is not None
    )
    return format_html_join("", "{}", rendered_panels)


@register.simple_tag(takes_context=True, name="polling")
def render_polling_attributes(
    context: template.Context, element_id: str, is_active: object
) -> SafeString:
    """Return attributes that reload `element_id` from this URL every second if `is_active`."""
    if not is_active:
        return format_html('id="{}"', element_id)
    return format_html(
        'id="{0}" hx-get="{1}" hx-trigger="every 1s" hx-select="#{0}" hx-swap="outerHTML"',
        element_id,
        context["request"].get_full_path(),
    )


@register.inclusion_tag("grading/released.html", takes_context=True, name="released_grade")
def render_released_grade(context: template.Context, essay: Submission) -> dict[str, Any]:
    """Return the context for the student's view of the grade and regrade requests of `essay`."""
    regrade_requests = list(get_regrade_requests(essay))
    return {
        "essay": essay,
        "grade": get_grade_of_record(essay),
        "regrade_requests": regrade_requests,
        "can_request_regrade": essay.student_id == context["request"].user.pk
        and all(regrade_request.answered_at for regrade_request in regrade_requests),
    }


@register.inclusion_tag("essays/annotated_text.html", name="annotated_text")
def render_annotated_text(
    text: str, annotations: Sequence[ReleasedAnnotation], language: str, prefix: int
) -> dict[str, Any]:
    """Return the context for `text` with inline comments. The page must link annotations.css."""
    return {"blocks": build_text_blocks(text, annotations), "language": language, "prefix": prefix}


@register.simple_tag(name="chart")
def render_chart(config: dict[str, Any], description: str) -> SafeString:
    """Render a canvas for the Chart.js `config`. The page must include parts/chart_scripts.html."""
    return format_html(
        '<div class="chart"><canvas role="img" aria-label="{}" data-chart="{}"></canvas></div>',
        description,
        json.dumps(config),
    )


@register.filter(name="styled")
def render_widget(field: BoundField, label: str = "") -> SafeString:
    """Render the widget of `field`. `label` is the aria-label of a field with no visible label."""
    classes = [WIDGET_CLASSES.get(field.widget_type, "form-control")]
    classes += field.field.widget.attrs.get("class", "").split()
    return field.as_widget(attrs={"class": " ".join(classes), "aria-label": label or False})


@register.filter(name="unfinished")
def is_job_unfinished(job: Job | None) -> bool:
    return isinstance(job, Job) and job.state in (Job.State.PENDING, Job.State.RUNNING)


@register.filter(name="figure")
def format_decimal(value: float | None, decimals: int = 2) -> str:
    return f"{value:z,.{decimals}f}" if isinstance(value, int | float) else "–"


@register.filter(name="signed")
def format_signed(value: float, decimals: int = 1) -> str:
    return f"{value:+z.{decimals}f}".replace("-", "−")


@register.filter(name="percent")
def format_percent(fraction: float | None) -> str:
    return f"{fraction:.0%}" if isinstance(fraction, int | float) else "–"


@register.filter(expects_localtime=True, name="moment")
def format_datetime(value: datetime | None) -> str:
    return dateformat.format(value, "D j M Y, H:i T") if value else ""


@register.filter(name="on_scale")
def format_score(value: float | None, trait: Trait) -> str:
    return trait.format_score(value) if isinstance(value, int | float) else "–"


@register.filter(name="level_scores")
def format_level(level: Level, trait: Trait) -> str:
    return trait.format_level(level)


@register.filter(name="along")
def compute_scale_percentage(value: float, trait: Trait) -> float:
    """Return the position of `value` on the scale of `trait`, from 0 to 100."""
    return round(100 * (value - trait.minimum) / (trait.maximum - trait.minimum), 1)


@register.filter(name="marked")
def highlight_spans(text: str, spans: Iterable[Sequence[int]]) -> SafeString:
    """Return `text` with the (start, end) `spans`, which may overlap, in <mark> elements."""
    segments, offset = [], 0
    for start, end in sorted(map(tuple, spans)):
        if end > (start := max(start, offset)):
            segments.append((text[offset:start], text[start:end]))
            offset = end
    return format_html("{}{}", format_html_join("", "{}<mark>{}</mark>", segments), text[offset:])


@register.filter(name="with_apparatus")
def highlight_with_boilerplate(text: str, spans: Sequence[Sequence[int]] = ()) -> SafeString:
    """Highlight `spans` in `text`, and mark its name header and references as not scored."""

    def render_segment(start: int, end: int) -> SafeString:
        relative_spans = (
            (max(span_start, start) - start, min(span_end, end) - start)
            for span_start, span_end in spans
        )
        return highlight_spans(text[start:end], relative_spans)

    segments, offset = [], 0
    for boilerplate in find_boilerplate(text):
        segments.append(
            (
                render_segment(offset, boilerplate.start),
                render_segment(boilerplate.start, boilerplate.end),
            )
        )
        offset = boilerplate.end
    leading_html = format_html_join(
        "", '{}<span class="apparatus" title="Not scored">{}</span>', segments
    )
    return format_html("{}{}", leading_html, render_segment(offset, len(text)))
