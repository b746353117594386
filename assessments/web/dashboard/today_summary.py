"""Action items across many prompts, in a fixed number of queries."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.db.models import Count, F, Max, Q, QuerySet
from django.db.models.functions import Now

from assessments.assignments.models.prompts import Prompt
from assessments.evaluation.models.analyses import PREVIEW, StoredTraitAnalysis
from assessments.jobs.models import Job
from assessments.ratings.models.plans import RaterStatus
from assessments.ratings.models.ratings import ResolvedScore
from assessments.ratings.selectors.progress import get_unsettled_scores
from assessments.ratings.selectors.rater_names import get_rater_names
from assessments.ratings.selectors.stalled_essays import get_stalled_essays
from assessments.web.dashboard.grading_summary import format_essay_count, generate_grading_messages

# A pending job that is overdue by this long is reported as stuck.
STUCK_JOB_TIMEOUT = timedelta(minutes=15)


@dataclass
class ActionItem:
    kind: str
    prompt: Prompt
    text: str
    # The traits that it concerns, as (primary key, name) pairs.
    traits: list[tuple[int, str]] = field(default_factory=list)
    rater: str = ""
    version: int | None = None


def get_grading_items(prompts: QuerySet[Prompt]) -> list[ActionItem]:
    """Return the part of `get_action_items` that concerns a class's work and grades."""
    messages = list(generate_grading_messages(prompts))
    listed = prompts.select_related("course").defer("text")
    prompts_by_id = listed.in_bulk({pk for _, pk, _ in messages})
    return [
        ActionItem(kind, prompts_by_id[pk], text)
        for kind, pk, text in messages
        if pk in prompts_by_id
    ]


def get_action_items(prompts: QuerySet[Prompt]) -> list[ActionItem]:
    prompts_by_id = {prompt.pk: prompt for prompt in prompts.select_related("course").defer("text")}
    alert_items: dict[tuple[Any, ...], ActionItem] = {}
    analyses = StoredTraitAnalysis.objects.filter(trait__prompt__in=prompts).order_by("trait")
    rows = list(analyses.values_list("trait__prompt", "trait", "trait__name", "alerts"))
    names = get_rater_names(
        alert["rater"] for *_, alerts in rows for alert in alerts if "rater" in alert
    )
    for pk, trait, name, alerts in rows:
        for alert in alerts if pk in prompts_by_id else ():
            # One rater's alerts of one kind on several traits are merged into one item.
            key = alert["kind"], pk, alert.get("rater") or alert["text"]
            rater_name = names.get(alert.get("rater"), "")
            text = f"{rater_name} {alert['text']}" if rater_name else alert["text"]
            item = ActionItem(
                alert["kind"], prompts_by_id[pk], text, [], rater_name, alert.get("version")
            )
            alert_items.setdefault(key, item).traits.append((trait, name))
    rater_statuses = RaterStatus.objects.filter(prompt__in=prompts)
    for rater_status in rater_statuses.filter(suspended=True):
        for kind in ("rater_drift", "rater_severity"):
            alert_items.pop((kind, rater_status.prompt_id, rater_status.rater_key), None)
    count_items = [
        ActionItem(kind, prompts_by_id[pk], text)
        for kind, pk, text in _generate_count_messages(prompts)
        if pk in prompts_by_id
    ]
    exhausted_statuses = rater_statuses.filter(
        rater__isnull=False,
        qualified=False,
        suspended=False,
        attempts_used__gte=F("prompt__plan__attempts") + F("extra_attempts"),
    )
    unqualified = [
        ActionItem(
            "unqualified",
            prompts_by_id[pk],
            f"{name} has failed every attempt to qualify.",
            rater=name,
        )
        for pk, name in exhausted_statuses.values_list("prompt", "rater__username")
        if pk in prompts_by_id
    ]
    return [*alert_items.values(), *count_items, *unqualified]


def _generate_count_messages(prompts: QuerySet[Prompt]) -> Iterator[tuple[str, int, str]]:
    yield from generate_grading_messages(prompts)
    disputes = get_unsettled_scores().filter(
        needs=ResolvedScore.Need.ADJUDICATION, trait__prompt__in=prompts
    )
    groups = disputes.order_by().values_list("trait__prompt")
    for pk, count in groups.annotate(Count("submission", distinct=True)):
        yield (
            "adjudication",
            pk,
            f"{format_essay_count(count, 'waits', 'wait')} for an adjudicator.",
        )

    for pk, count in Counter(essay.prompt_id for essay in get_stalled_essays(prompts)).items():
        yield (
            "stalled_essays",
            pk,
            f"{format_essay_count(count, 'needs', 'need')} a rater, and none is left.",
        )

    is_overdue = Q(state=Job.State.PENDING, due_at__lt=Now() - STUCK_JOB_TIMEOUT)
    # An essay that waits for the first model is not stuck; the training may be.
    is_overdue &= ~Q(kind=Job.Kind.SCORE, prompt__active_version=None)
    is_lease_expired = Q(state=Job.State.RUNNING, leased_until__lt=Now())
    jobs = Job.objects.filter(
        is_overdue | is_lease_expired | Q(state=Job.State.FAILED), prompt__in=prompts
    )
    job_groups = jobs.exclude(kind=PREVIEW).order_by().values_list("prompt", "kind", "state")
    for pk, kind, state, count, error in job_groups.annotate(Count("pk"), Max("error")):
        description = (
            f"{Job(kind=kind).get_kind_display()}: {count:,} job{'' if count == 1 else 's'}"
        )
        if state == Job.State.FAILED:
            yield "failed_jobs", pk, f"{description} failed. {error}"
        else:
            yield "stuck_jobs", pk, f"{description} overdue."
