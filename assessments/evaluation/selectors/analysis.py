"""The dashboard's statistics for each trait of a prompt, computed from all its ratings."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.evaluation.models.analyses import GateCheck, StoredTraitAnalysis
from assessments.evaluation.selectors import plots
from assessments.evaluation.selectors.evidence import get_independent_scores
from assessments.evaluation.selectors.gates import describe_failures
from assessments.evaluation.selectors.prompt_evidence import TraitEvidence, load_evidence
from assessments.ratings.models.plans import Anchor, AnchorAnswer, RaterStatus, ScoringPlan
from assessments.ratings.models.raters import RaterKey
from assessments.ratings.models.ratings import Rating
from assessments.ratings.selectors.rater_names import get_rater_names
from scoring.numerics.score_calibration import MIN_TRUSTED_GRADES
from scoring.psychometrics.gates import GateReport
from scoring.psychometrics.halo import Halo, estimate_halo
from scoring.psychometrics.rater_standard import STANDARD_NAMES, CheckRead
from scoring.psychometrics.rater_warnings import collect_rater_warnings, collect_severity_alerts
from scoring.psychometrics.raters import RaterPool, profile_raters
from scoring.psychometrics.reads import RaterRead

Purpose = Rating.Purpose
Json = dict[str, Any]

# The score of a coded read, which a later correction may replace with a number.
CODE_PLACEHOLDER = math.nan


class _RaterNames(dict[RaterKey, str]):
    """Display names by key, each loaded on first use. The statistics identify raters by name."""

    def __missing__(self, rater_key: RaterKey) -> str:
        self.update(get_rater_names([rater_key]))
        return self[rater_key]


@dataclass(frozen=True)
class TraitAnalysis:
    trait: Trait
    verdict: GateReport
    content: Json
    headline: Json
    # Each has a `kind` and a `text`, and may have a `version` or a `rater`, which is a `RaterKey`.
    # A rater's `text` omits its subject, so that it can be shown after their current name.
    alerts: list[Json]


def get_analysis(trait: Trait, *, with_subgroups: bool) -> Json | None:
    """Return the stored statistics of `trait`, or None before the first analysis."""
    stored = StoredTraitAnalysis.objects.filter(trait=trait).first()
    if stored is None:
        return None
    content = stored.content | {"computed_at": stored.computed_at}
    replace_raters(content, get_rater_names(profile["rater"] for profile in content["raters"]))
    if not with_subgroups:
        content["scored"]["fairness"] = []
        content["verdict"] = remove_subgroup_gates(content["verdict"])
    return content


def replace_raters(content: Json, replacements: Mapping[Any, RaterKey]) -> None:
    """Replace the raters in an `Analysis.content` in place. Keys are stored, and names shown."""
    for section, field in (("raters", "rater"), ("pairs", "first"), ("pairs", "second")):
        for entry in content[section]:
            entry[field] = replacements.get(entry[field], entry[field])


def get_headlines(prompt: Prompt) -> list[Json]:
    """Return each trait's verdict and main statistics, without loading `Analysis.content`."""
    stored = StoredTraitAnalysis.objects.filter(trait__prompt=prompt).order_by(
        "trait__position", "trait"
    )
    fields = ("trait", "trait__name", "headline")
    return [
        {"pk": pk, "name": name, **headline} for pk, name, headline in stored.values_list(*fields)
    ]


def remove_subgroup_gates(verdict: Json) -> Json:
    return verdict | {"gates": [gate for gate in verdict["gates"] if gate["name"] != "subgroup"]}


def analyse_prompt(prompt: Prompt, progress: Callable[[float, str], None]) -> list[TraitAnalysis]:
    """Compute the analysis of each trait. `progress` receives a fraction and a message."""
    traits, plan = list(prompt.traits.all()), ScoringPlan.get_or_default(prompt)
    rater_statuses, names = list(prompt.rater_statuses.all()), _RaterNames()
    reads = {trait.name: _load_reads(trait, plan, rater_statuses, names) for trait in traits}
    halos, analyses = estimate_halo(reads), []
    evidence = load_evidence(prompt, prompt.active_version, traits)
    suspended = {names[status.rater_key] for status in rater_statuses if status.suspended}
    acknowledged = {names[status.rater_key] for status in rater_statuses if status.excused}
    for index, trait in enumerate(traits):
        progress(index / len(traits), f"Measuring the raters on {trait}")
        machine = get_independent_scores(prompt.active_version, trait)
        ratings_per_score = trait.resolution_rule.ratings_per_score
        machine_reads: dict[Hashable, float] = {
            pk: raw / ratings_per_score for pk, (_, raw) in machine.items()
        }
        pool = profile_raters(
            reads[trait.name],
            trait.rater_scale,
            machine_reads,
            _load_check_answers(trait, names),
            trait_count=len(traits),
            inactive=suspended,
        )
        analysis = _build_analysis(prompt, evidence.traits[trait], pool, halos, plan, names)
        keys = {name: key for key, name in names.items()}
        analysis.alerts.extend(
            {"kind": "rater_severity", "text": text, "rater": keys[name]}
            for name, text in collect_severity_alerts(pool, acknowledged).items()
        )
        analyses.append(analysis)
    return analyses


def _build_analysis(
    prompt: Prompt,
    trait_evidence: TraitEvidence,
    pool: RaterPool,
    halos: dict[str, Halo],
    plan: ScoringPlan,
    names: _RaterNames,
) -> TraitAnalysis:
    version, trait, forecast = (
        prompt.active_version,
        trait_evidence.trait,
        trait_evidence.scores.forecast,
    )
    verdict, essays = (
        trait_evidence.verdict,
        [essay for essay in trait_evidence.essays if not essay.is_from_earlier_term],
    )
    rater_warnings = collect_rater_warnings(pool, halos)
    content = {
        "version": version and version.number,
        "verdict": asdict(verdict),
        "reasons": describe_failures(trait_evidence),
        "is_provisional": bool(version and version.graded_count < MIN_TRUSTED_GRADES),
        "forecast": asdict(forecast),
        "scored": asdict(trait_evidence.scored),
        "against_reader": asdict(trait_evidence.against_reader),
        "confusion": plots.build_confusion_matrix(essays, trait.scale),
        "distributions": plots.compute_distributions(essays, trait.scale),
        "over_time": plots.compute_agreement_over_time(essays, trait.scale),
        **asdict(pool),
        "linking": pool.linking,
        "standard_name": STANDARD_NAMES[pool.standard],
    }
    for rater in content["raters"]:
        name = rater["rater"]
        rater["concerns"] = rater_warnings[name]
        rater["halo"] = asdict(halos[name]) if name in halos else None
    replace_raters(content, {name: key for key, name in names.items()})
    alerts = list(_generate_alerts(prompt, trait, content, has_plan=plan.pk is not None))
    headline = {
        "state": verdict.state,
        "qwk": asdict(forecast.qwk),
        "r": asdict(forecast.r),
        "human_qwk": asdict(trait_evidence.against_reader.human_human.qwk),
        "human_r": asdict(trait_evidence.against_reader.human_human.r),
    }
    return TraitAnalysis(trait, verdict, content, headline, alerts)


def _generate_alerts(prompt: Prompt, trait: Trait, content: Json, has_plan: bool) -> Iterator[Json]:
    state = content["verdict"]["state"]
    if state == "fail":
        yield {"kind": "gates", "text": " ".join(content["reasons"])}
    passing = GateCheck.objects.filter(
        trait=trait, state=GateCheck.State.PASS, version__number__gt=content["version"] or 0
    )
    if state != "pass" and (check := passing.order_by("-version__number").first()):
        text = f"{check.version} passes its gates, and the version in use does not."
        yield {"kind": "candidate", "text": text, "version": check.version_id}
    for text in content["over_time"]["alerts"]:
        yield {"kind": "model_drift", "text": text}
    for rater in content["raters"]:
        if rater["drift"]["alert"]:
            text = f"{rater['concerns'][0]}."
            since = rater["drift"]["since"]
            yield {"kind": "rater_drift", "text": text, "rater": rater["rater"], "since": since}
    if has_plan and content["subsets"] > 1 and not content["machine_linked"]:
        text = f"The raters fall into {content['subsets']} subsets that share no essay."
        yield {"kind": "unlinked", "text": text}


def _load_reads(
    trait: Trait, plan: ScoringPlan, rater_statuses: list[RaterStatus], names: _RaterNames
) -> list[RaterRead]:
    """Return the corrected blind reads, followed by the re-marks.

    Withdrawn reads are included, because they are the evidence for the withdrawal.
    """
    excused = defaultdict(
        list,
        {names[rater_status.rater_key]: rater_status.excused for rater_status in rater_statuses},
    )
    rows = trait.ratings.filter(
        is_final=False,
        saw_machine=False,
        purpose__in=(Purpose.READ, Purpose.ROUTED, Purpose.REMARK),
    ).values_list("submission", "rater_name", "value", "purpose", "rater", "seconds", "created_at")
    reads: dict[tuple[int, str], RaterRead] = {}
    remarks, routed = {}, set()
    for pk, label, value, purpose, user, seconds, created_at in rows.iterator(chunk_size=5000):
        name, value = names[user or label], CODE_PLACEHOLDER if value is None else value
        if purpose == Purpose.REMARK:
            remarks[pk, name] = RaterRead(pk, name, value)
        elif (pk, name) in reads:
            reads[pk, name] = reads[pk, name]._replace(score=value)
        else:
            # An imported rating's `created_at` is the import time, not the rating time.
            time = created_at.timestamp() if user or seconds is not None else None
            if time and any(start <= time <= end for start, end in excused[name]):
                time = None
            reads[pk, name] = RaterRead(pk, name, value, time, seconds)
            if purpose == Purpose.ROUTED and not plan.is_sampled(pk):
                routed.add((pk, name))
    valid_reads = {
        key: read for key, read in reads.items() if key not in routed and not math.isnan(read.score)
    }
    valid_remarks = (
        read for key, read in remarks.items() if key in valid_reads and not math.isnan(read.score)
    )
    return [*valid_reads.values(), *valid_remarks]


def _load_check_answers(trait: Trait, names: _RaterNames) -> list[CheckRead]:
    answers = AnchorAnswer.objects.filter(trait=trait, use=Anchor.Use.CHECK)
    latest = {
        (answer.anchor, answer.rater_key): answer.value
        for answer in answers.select_related("anchor")
    }
    return [
        CheckRead(names[rater_key], value, agreed)
        for (anchor, rater_key), value in latest.items()
        if value is not None and (agreed := anchor.get_agreed_score(trait)) is not None
    ]
