"""Resolution of an essay's ratings into its human score and its outstanding requirement."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from django.db.models import Exists, OuterRef

from assessments.assignments.models.prompts import Trait
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.models.scores import MachineScore
from assessments.ratings.models.plans import ScoringPlan
from assessments.ratings.models.raters import RaterKey
from assessments.ratings.models.ratings import Rating, ResolvedScore
from scoring.psychometrics.resolution import ResolutionRule

Basis, Need, Purpose = ResolvedScore.Basis, ResolvedScore.Need, Rating.Purpose
BASIS_BY_DECISIVE_PURPOSE = {Purpose.ADJUDICATION: Basis.ADJUDICATED, Purpose.AGREED: Basis.AGREED}


@dataclass(frozen=True)
class ScoreResolver:
    trait: Trait
    # Without a plan, no second read is required.
    plan: ScoringPlan | None = None
    # By essay: the scores, on the raters' scale, with which the machine may be second reader.
    machine: Mapping[int, float] = field(default_factory=dict)
    # Ids of the essays that have no readable text.
    textless: Collection[int] = ()

    @classmethod
    def load(cls, trait: Trait, essay_pks: Iterable[int]) -> ScoreResolver:
        plan = ScoringPlan.objects.filter(prompt=trait.prompt_id).first()
        if plan is None:
            return cls(trait)
        textless = Submission.with_hidden.filter(pk__in=essay_pks).exclude(code="")
        machine = _get_trusted_scores(trait, essay_pks) if plan.machine_reads else {}
        return cls(trait, plan, machine, set(textless.values_list("pk", flat=True)))

    @cached_property
    def resolution_rule(self) -> ResolutionRule:
        return self.trait.resolution_rule

    def resolve(self, ratings: Sequence[Rating]) -> ResolvedScore | None:
        """Resolve all `ratings` of one essay, oldest first. Return None if none of them counts."""
        active_ratings = [
            rating
            for rating in ratings
            if not rating.withdrawn and rating.purpose != Purpose.REMARK
        ]
        if not active_ratings:
            return None
        pk = active_ratings[0].submission_id
        resolved = ResolvedScore(submission_id=pk, trait_id=self.trait.pk)
        resolved.value, resolved.code, resolved.basis = self._compute_outcome(active_ratings)
        reads = get_latest_reads(active_ratings)
        resolved.reads = [[read.rater_key, read.value] for read in reads if read.value is not None]
        if (
            resolved.basis not in (Basis.FINAL, *BASIS_BY_DECISIVE_PURPOSE.values())
            and pk not in self.textless
        ):
            resolved.needs = self._determine_need(pk, reads)
            if resolved.basis == Basis.SINGLE and pk in self.machine and not resolved.needs:
                resolved.basis = Basis.CONFIRMED
        if blind := self._select_unbiased_ratings(pk, ratings):
            resolved.blind_value = self._compute_outcome(blind)[0]
            resolved.blind_reads = [
                rating.value for rating in get_latest_reads(blind) if rating.value is not None
            ]
            timed_ratings = (
                rating for rating in blind if rating.rater_id or rating.seconds is not None
            )
            resolved.rated_at = next((rating.created_at for rating in timed_ratings), None)
        return resolved

    def _compute_outcome(self, ratings: Sequence[Rating]) -> tuple[float | None, str, str]:
        """Return the value, code and basis that `ratings` resolve to."""
        if finals := [rating for rating in ratings if rating.is_final]:
            return finals[-1].value, finals[-1].code, Basis.FINAL
        if decisive_ratings := [
            rating for rating in ratings if rating.purpose in BASIS_BY_DECISIVE_PURPOSE
        ]:
            last = decisive_ratings[-1]
            value = (
                None if last.value is None else self.resolution_rule.combine_ratings([last.value])
            )
            return value, last.code, BASIS_BY_DECISIVE_PURPOSE[Purpose(last.purpose)]
        reads = get_latest_reads(ratings)
        values = [read.value for read in reads if read.value is not None]
        if not values:
            return None, reads[-1].code, Basis.CODE
        basis = self.trait.resolution if len(values) > 1 else Basis.SINGLE
        if len(values) < len(reads):
            basis = Basis.SCORE_OVER_CODE
        return self.resolution_rule.combine_ratings(values), "", basis

    def _determine_need(self, pk: int, reads: Sequence[Rating]) -> str:
        if len({read.code for read in reads}) > 1:
            return Need.ADJUDICATION
        if self.plan is None:
            return ""
        values = [read.value for read in reads if read.value is not None]
        if len(reads) > 1:
            return Need.ADJUDICATION if self._is_discrepant(values, self.plan.allowed_gap) else ""
        if self.plan.is_sampled(pk):
            return Need.SAMPLE
        if not values:
            # A code leaves the writer without a score, so it always requires a second rater.
            return Need.SECOND
        return self.determine_machine_need(pk, values[0])

    def determine_machine_need(self, pk: int, read: float) -> str:
        """Return the `Need` of a single `read` outside the second-read sample, or ""."""
        if self.plan is None or not self.plan.machine_reads:
            return ""
        if pk not in self.machine:
            return Need.STAND_IN
        return (
            Need.SECOND
            if self._is_discrepant([read, self.machine[pk]], self.plan.machine_gap)
            else ""
        )

    def _is_discrepant(self, values: Sequence[float], allowed_steps: int | None) -> bool:
        if not values or allowed_steps is None:
            return False
        return round((max(values) - min(values)) / self.trait.rater_scale.step) > allowed_steps

    def _select_unbiased_ratings(self, pk: int, ratings: Sequence[Rating]) -> list[Rating]:
        """Return the `ratings` that the machine score influenced neither by display nor routing."""
        blind = select_blind_ratings(ratings)
        routed = any(rating.purpose == Purpose.ROUTED for rating in blind)
        if routed and not (self.plan and self.plan.is_sampled(pk)):
            return [rating for rating in blind if rating.purpose == Purpose.READ]
        return blind


def select_blind_ratings(ratings: Sequence[Rating]) -> list[Rating]:
    """Return the `ratings` of one essay and trait that are evidence of agreement, oldest first.

    A rating is blind until its rater has seen the machine's score of the essay. If a rating that
    is not blind changed a blind one, neither is evidence: the first was retracted, and the second
    may follow the machine.
    """

    def get_slot(rating: Rating) -> tuple[RaterKey, bool] | None:
        """A rating corrects the earlier ones in its slot. All final scores share one."""
        return (
            None
            if rating.is_final
            else (rating.rater_key, rating.purpose in BASIS_BY_DECISIVE_PURPOSE)
        )

    informed_raters, blind, marks, blind_marks = set(), [], {}, {}
    for rating in ratings:
        if rating.saw_machine:
            informed_raters.add(rating.rater_key)
        if rating.withdrawn or rating.purpose in (Purpose.REMARK, Purpose.AGREED):
            continue
        marks[get_slot(rating)] = rating.mark
        if rating.rater_key not in informed_raters:
            blind_marks[get_slot(rating)] = rating.mark
            blind.append(rating)
    return [rating for rating in blind if blind_marks[get_slot(rating)] == marks[get_slot(rating)]]


def get_latest_reads(ratings: Sequence[Rating]) -> list[Rating]:
    """Return each rater's latest read, ordered by their first read."""
    reads = (rating for rating in ratings if rating.purpose in (Purpose.READ, Purpose.ROUTED))
    single = (rating for rating in reads if not rating.is_final and not rating.withdrawn)
    return list({rating.rater_key: rating for rating in single}.values())


def _get_trusted_scores(trait: Trait, essay_pks: Iterable[int]) -> dict[int, float]:
    passed = trait.gate_checks.filter(state="pass")
    flags = Flag.objects.filter(submission=OuterRef("submission"))
    scores = (
        MachineScore.objects.filter_current()
        .filter_independent()
        .filter(trait=trait, submission__in=essay_pks, provisional=False)
        .filter(version__in=passed.values("version"))
        .exclude(Exists(flags.exclude(state=Flag.State.DISMISSED)))
    )
    rows, rule = scores.values_list("submission", "score", "raw"), trait.resolution_rule
    return {
        pk: rule.convert_to_rating(score, raw)
        for pk, score, raw in rows
        if score is not None and raw is not None
    }
