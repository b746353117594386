"""Repair the human scores that version 0.1.0 stored wrongly.

- A pasted anchor was stored as a student's essay.
- An essay kept its agreed score after it ceased to be an anchor.
- Agreement kept using a blind grade after it was changed in view of the machine's score.

The resolution rule is repeated here as it stood when this was written.
"""

import hashlib
from statistics import fmean
from typing import Any

from django.db import migrations
from django.db.models import Q

PASTED_ID_PATTERN = r"^anchor-s[0-9a-f]{12}$"
READ_PURPOSES = ("read", "routed")
SETTLING_BASES = {"adjudication": "adjudicated", "agreed": "agreed"}


def get_manager(apps: Any, model_name: str) -> Any:
    return apps.get_model("assessments", model_name)._base_manager


def get_mark(rating: Any) -> float | str:
    return rating.code or rating.value


def combine(trait: Any, values: list[float]) -> float:
    read_count = 1
    if trait.resolution == "sum" and None not in (trait.rater_minimum, trait.rater_maximum):
        if trait.rater_maximum:
            ratio = trait.maximum / trait.rater_maximum
        else:
            ratio = (trait.maximum - trait.minimum) / -trait.rater_minimum
        read_count = max(1, round(ratio))
    value = max(values) if trait.resolution == "higher" else fmean(values)
    return min(max(value * read_count, trait.minimum), trait.maximum)


def get_reads(ratings: list[Any]) -> list[Any]:
    reads = (r for r in ratings if r.purpose in READ_PURPOSES and not r.is_final)
    return list({read.rater_name: read for read in reads}.values())


def get_outcome(trait: Any, ratings: list[Any]) -> tuple[float | None, str, str]:
    """Return the value, the code and the basis."""
    if finals := [rating for rating in ratings if rating.is_final]:
        return finals[-1].value, finals[-1].code, "final"
    if settling := [rating for rating in ratings if rating.purpose in SETTLING_BASES]:
        last = settling[-1]
        value = None if last.code else combine(trait, [last.value])
        return value, last.code, SETTLING_BASES[last.purpose]
    reads = get_reads(ratings)
    if not (values := [read.value for read in reads if not read.code]):
        return None, reads[-1].code, "code"
    basis = trait.resolution if len(values) > 1 else "single"
    return combine(trait, values), "", "score_over_code" if len(values) < len(reads) else basis


def is_sampled(plan: Any, essay_id: int) -> bool:
    if plan is None:
        return False
    digest = hashlib.sha256(f"{plan.prompt_id}:{essay_id}".encode()).digest()
    return int.from_bytes(digest[:4]) % 100 < plan.second_read_share


def get_need(trait: Any, plan: Any, reads: list[Any]) -> str:
    if len({read.code for read in reads}) > 1:
        return "adjudication"
    if plan is None:
        return ""
    values = [read.value for read in reads if not read.code]
    if len(reads) > 1:
        has_rater_scale = None not in (trait.rater_minimum, trait.rater_maximum)
        step = (trait.rater_step or 1) if has_rater_scale else trait.step
        gap = round((max(values) - min(values)) / step) if values else 0
        return "adjudication" if plan.allowed_gap is not None and gap > plan.allowed_gap else ""
    if is_sampled(plan, reads[0].submission_id):
        return "sample"
    if not values:
        return "second"
    # The analysis job that is queued below consults the machine.
    return "stand_in" if plan.machine_reads else ""


def select_blind(plan: Any, ratings: list[Any]) -> list[Any]:
    informed_raters, blind, marks, blind_marks = set(), [], {}, {}
    for rating in ratings:
        if rating.saw_machine:
            informed_raters.add(rating.rater_name)
        if rating.withdrawn or rating.purpose in ("remark", "agreed"):
            continue
        slot = None if rating.is_final else (rating.rater_name, rating.purpose in SETTLING_BASES)
        marks[slot] = get_mark(rating)
        if rating.rater_name not in informed_raters:
            blind_marks[slot] = get_mark(rating)
            blind.append((slot, rating))
    kept = [rating for slot, rating in blind if blind_marks[slot] == marks[slot]]
    is_routed = any(rating.purpose == "routed" for rating in kept)
    if is_routed and not is_sampled(plan, ratings[0].submission_id):
        return [rating for rating in kept if rating.purpose == "read"]
    return kept


def repair_score(apps: Any, score: Any) -> bool:
    """Resolve `score` again from its ratings, and return True if it changed."""
    trait = score.trait
    plan = get_manager(apps, "ScoringPlan").filter(prompt=trait.prompt_id).first()
    stored = get_manager(apps, "Rating").filter(submission=score.submission_id, trait=trait)
    ratings = list(stored.order_by("pk"))
    active = [rating for rating in ratings if not rating.withdrawn and rating.purpose != "remark"]
    if not active:
        score.delete()
        return True
    before = (score.basis, score.blind_value, score.blind_reads)
    if score.basis == "agreed":
        score.value, score.code, score.basis = get_outcome(trait, active)
        if score.basis not in SETTLING_BASES.values():
            score.needs = get_need(trait, plan, get_reads(active))
    blind = select_blind(plan, ratings)
    score.blind_value = get_outcome(trait, blind)[0] if blind else None
    score.blind_reads = [read.value for read in get_reads(blind) if not read.code]
    score.rated_at = next(
        (r.created_at for r in blind if r.rater_id or r.seconds is not None), None
    )
    score.save()
    return before != (score.basis, score.blind_value, score.blind_reads)


def hide_pasted_anchors(apps: Any) -> set[int]:
    """Return the ids of the prompts that had one. Texts, anchors and raters' answers stay."""
    pasted = get_manager(apps, "Submission").filter(
        external_id__regex=PASTED_ID_PATTERN, origin="page", student=None, student_name=""
    )
    prompt_ids = set(pasted.values_list("prompt", flat=True))
    get_manager(apps, "Rating").filter(submission__in=pasted).update(withdrawn=True)
    leases = get_manager(apps, "EssayLease").filter(submission__in=pasted).exclude(purpose="check")
    leases.delete()
    for name in ("ResolvedScore", "MachineScore", "Grade", "Flag", "Match", "IndexKey", "Job"):
        rows = get_manager(apps, name).filter(submission__in=pasted)
        (rows.filter(kind="score") if name == "Job" else rows).delete()
    for entry in get_manager(apps, "AuditEntry").filter(submission__in=pasted):
        entry.summary += f" ({entry.submission.external_id})"
        entry.submission = None
        entry.save()
    pasted.update(origin="anchor", compared=True)
    return prompt_ids


def request_jobs(apps: Any, prompt_ids: set[int], kind: str) -> None:
    """Queue a job of `kind` for these prompts and their later terms."""
    jobs, prompts = get_manager(apps, "Job"), get_manager(apps, "Prompt")
    while prompt_ids:
        for prompt_id in prompt_ids:
            subject = {"kind": kind, "subject_id": prompt_id, "prompt_id": prompt_id}
            # A prompt that has never had such a job has no result to correct.
            jobs.filter(state="done", **subject).update(state="pending", attempts=0)
            jobs.filter(state="running", **subject).update(again=True)
        prompt_ids = set(prompts.filter(copied_from__in=prompt_ids).values_list("pk", flat=True))


def repair_resolved_scores(apps: Any, schema_editor: Any) -> None:
    retrained_ids = hide_pasted_anchors(apps)
    ratings = get_manager(apps, "Rating")
    orphaned = ratings.filter(purpose="agreed", submission__anchor=None)
    retrained_ids |= set(orphaned.values_list("trait__prompt", flat=True))
    orphaned.update(withdrawn=True)
    informed = ratings.filter(saw_machine=True).values("submission")
    scores = get_manager(apps, "ResolvedScore").filter(
        Q(basis="agreed", submission__anchor=None)
        | Q(submission__in=informed, blind_value__isnull=False)
    )
    analysed_ids = {
        score.trait.prompt_id
        for score in scores.select_related("trait")
        if repair_score(apps, score)
    }
    request_jobs(apps, retrained_ids, "train")
    request_jobs(apps, retrained_ids | analysed_ids, "analyse")


class Migration(migrations.Migration):
    dependencies = [("assessments", "0012_pasted_anchor_origin")]

    operations = [migrations.RunPython(repair_resolved_scores, migrations.RunPython.noop)]
