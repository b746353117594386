"""The evidence on a version's accuracy on a prompt's ungraded essays, loaded for all traits."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from django.db.models import Exists, OuterRef, Q, QuerySet

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.assignments.selectors.rubrics import get_counted_traits
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.automated_scoring.selectors.pool_sources import PoolPolicy, get_shared_traits
from assessments.evaluation.models.subgroups import Membership
from assessments.evaluation.selectors.evidence import (
    ComparedEssay,
    HumanScores,
    MachineScores,
    get_subgroup_labels,
    group_scores_by_trait,
    load_human_scores,
    load_independent_scores,
    pair_scores,
)
from assessments.ratings.models.ratings import ResolvedScore
from scoring.psychometrics import acceptance
from scoring.psychometrics.evaluation import Evaluation, evaluate_scores
from scoring.psychometrics.forecast import ScoreEvidence
from scoring.psychometrics.gates import MIN_ESSAYS, GateReport, check_forecast_gates
from scoring.psychometrics.rubric_evidence import RubricEvidence, ScoreTable

# Caps the width of the ratings matrix when every rater has read one essay.
MAX_READS = 20
# Earlier terms of the same task count as the prompt's own essays until it has this many.
MIN_ESSAYS_TO_OMIT_EARLIER_TERMS = 100
# The evidence of other prompts is discounted, so only their newest grades are loaded.
MAX_EARLIER_ESSAYS = 300

type EssaysByTrait = Mapping[Trait, Sequence[ComparedEssay]]


class _OtherEssays(NamedTuple):
    ids: list[int]
    prompts: list[Prompt]
    # The ids of the prompts that are earlier terms of the same task.
    term_ids: set[int]


class _EssayRow(NamedTuple):
    pk: int
    code: str
    is_flagged: bool
    has_subgroup: bool


@dataclass(frozen=True, eq=False)
class TraitEvidence:
    trait: Trait
    essays: list[ComparedEssay]
    scores: ScoreEvidence
    has_subgroups: bool

    @cached_property
    def scored(self) -> Evaluation:
        """The graded essays' agreement with the resolved human score, on the reported scale."""
        return evaluate_scores(
            [essay.raw for essay in self.essays],
            [essay.human for essay in self.essays],
            self.trait.scale,
            rounded=[essay.score for essay in self.essays],
            subgroups=get_subgroup_labels(self.trait, self.essays),
        )

    @cached_property
    def against_reader(self) -> Evaluation:
        """The graded essays' agreement with the first rater, on the rater scale."""
        essays, rule = [essay for essay in self.essays if essay.reads], self.trait.resolution_rule
        width = min(MAX_READS, max((len(essay.reads) for essay in essays), default=1))
        human_reads = np.full((len(essays), width), np.nan)
        for row, essay in zip(human_reads, essays, strict=True):
            row[: len(essay.reads)] = essay.reads[:width]
        return evaluate_scores(
            np.array([essay.raw for essay in essays]) / rule.ratings_per_score,
            human_reads,
            self.trait.rater_scale,
            rounded=[rule.convert_to_rating(essay.score, essay.raw) for essay in essays],
        )

    @cached_property
    def verdict(self) -> GateReport:
        has_second_reads = any(len(essay.reads) > 1 for essay in self.essays)
        return check_forecast_gates(
            self.scores,
            self.scored.fairness if self.has_subgroups else (),
            self.against_reader if has_second_reads else None,
        )


@dataclass(frozen=True, eq=False)
class PromptEvidence:
    # In rubric order, which is that of the columns of `rubric`.
    traits: Mapping[Trait, TraitEvidence]
    rubric: RubricEvidence
    # The rows of `rubric.graded` that are not from an earlier term, oldest first.
    own_grades: ScoreTable
    essay_count: int

    @cached_property
    def acceptance(self) -> acceptance.AcceptanceVerdict:
        return acceptance.evaluate_acceptance(self.rubric, self.own_grades, self.essay_count)


def load_evidence(
    prompt: Prompt, version: ModelVersion | None, traits: Sequence[Trait] = ()
) -> PromptEvidence:
    """Evaluate `version` against the blind human scores of `prompt` and of its rubric's pool.

    `traits` are those of `prompt`, if the caller has read them.
    """
    traits = traits or list(prompt.traits.all())
    essays = _list_current_essays(prompt)
    essay_count, others = len(essays), _select_other_essays(prompt, version)
    shared = get_shared_traits(prompt, others.prompts) if others.ids else {}
    version_ids = (
        [version.pk, *(p.active_version_id or 0 for p in others.prompts)] if version else []
    )
    # One query for all prompts, because building a query takes longer than running it.
    scope = Q(trait__in=traits) | Q(submission__in=others.ids) if others.ids else Q()
    machine = load_independent_scores(version_ids, [*traits, *shared], scope)
    human = load_human_scores(machine, scope)
    compared = pair_scores(machine, human)
    prompt_essays = {trait: compared[trait] for trait in traits}
    uses_terms = min(map(len, prompt_essays.values()), default=0) < MIN_ESSAYS_TO_OMIT_EARLIER_TERMS
    term_essays: dict[Trait, list[ComparedEssay]] = {trait: [] for trait in traits}
    pooled_essays: dict[int, dict[Trait, list[ComparedEssay]]] = defaultdict(dict)
    for source, trait in shared.items():
        if source.prompt_id not in others.term_ids:
            pooled_essays[source.prompt_id][trait] = compared[source]
        elif uses_terms and trait in prompt_essays and source.rater_scale == trait.rater_scale:
            term_essays[trait] += (e._replace(is_from_earlier_term=True) for e in compared[source])
    recorded = _apply_recorded_scores(prompt, version, prompt_essays, essay_count)
    counted = get_counted_traits(traits)
    rubric = RubricEvidence(
        [trait.scale for trait in traits],
        [trait.weight if trait in counted else 0 for trait in traits],
        _build_graded_table(traits, {t: [*recorded[t], *term_essays[t]] for t in traits}),
        _build_ungraded_table(essays, {trait: machine[trait] for trait in traits}, human),
        [_build_graded_table(traits, rows) for rows in pooled_essays.values()],
    )
    has_subgroups = any(essay.has_subgroup for essay in essays)
    return PromptEvidence(
        {
            trait: TraitEvidence(
                trait, prompt_essays[trait] + term_essays[trait], scores, has_subgroups
            )
            for trait, scores in zip(traits, rubric.traits, strict=True)
        },
        rubric,
        _build_graded_table(traits, recorded),
        essay_count,
    )


def is_spot_check_due(prompt: Prompt) -> bool:
    """Return True if the next blind grade of `prompt` should be of a random essay."""
    essay_count = prompt.submissions.filter(replacement=None).count()
    graded_count = _filter_blind_grades([prompt]).values("submission").distinct().count()
    if graded_count >= MIN_ESSAYS:
        return False
    earlier_count = len(_select_other_essays(prompt, prompt.active_version).ids)
    return acceptance.is_spot_check_due(graded_count, earlier_count, essay_count)


def _filter_blind_grades(prompts: Sequence[Prompt]) -> QuerySet[ResolvedScore]:
    return ResolvedScore.objects.filter(
        trait__prompt__in=prompts, blind_value__isnull=False, submission__replacement=None
    )


def _select_other_essays(prompt: Prompt, version: ModelVersion | None) -> _OtherEssays:
    """Return the newest blindly graded essays of the other prompts that train `version`."""
    if version is None or not (version.pooled_model_id or prompt.copied_from_id):
        return _OtherEssays([], [], set())
    policy = PoolPolicy(prompt.rubric_id)
    terms = policy.get_earlier_terms(prompt)
    sources = policy.get_sources(prompt) if version.pooled_model_id else terms
    scored = [source for source in sources if source.active_version_id]
    rows = _filter_blind_grades(scored).values_list("submission", "trait__prompt").distinct()
    prompt_ids = dict(rows.order_by("-submission_id")[:MAX_EARLIER_ESSAYS])
    used = [source for source in scored if source.pk in prompt_ids.values()]
    return _OtherEssays(list(prompt_ids), used, {term.pk for term in terms})


def _apply_recorded_scores(
    prompt: Prompt, version: ModelVersion | None, essays: EssaysByTrait, essay_count: int
) -> EssaysByTrait:
    """Give the latest graded `essays` the machine scores that stood before they were graded.

    A held-out score is calibrated in view of its own grade, so it cannot reveal that the machine
    was wrong about the whole class. Older recorded scores are from models that knew much less
    than `version`, and so are those of a provisional model without a pool.
    """
    if version is None or version.pk != prompt.active_version_id or version.number == 1:
        return essays
    # An essay that `version` was not trained on already has such a score.
    trained_on = version.scores.filter(basis=MachineScore.Basis.OUT_OF_FOLD).values("submission")
    window = acceptance.count_recent_grades(essay_count)
    rows = MachineScore.objects.filter(
        version__prompt=prompt,
        version__number__lte=version.number,
        version__graded_count__gte=version.graded_count - window,
        version__settings=version.settings,
        basis=MachineScore.Basis.NEW,
        submission__in=trained_on,
    ).exclude(provisional=True, version__pooled_model=None)
    recorded = group_scores_by_trait(rows.order_by("version__number"), essays)
    return {
        trait: [
            essay._replace(score=scores[0], raw=scores[1])
            if (scores := recorded[trait].get(essay.pk))
            else essay
            for essay in trait_essays
        ]
        for trait, trait_essays in essays.items()
    }


def _build_graded_table(traits: Sequence[Trait], essays: EssaysByTrait) -> ScoreTable:
    """Return a row for each essay, in the order of grading. Imported grades come first."""
    times = {
        essay.pk: essay.rated_at.timestamp() if essay.rated_at else 0
        for trait_essays in essays.values()
        for essay in trait_essays
    }
    rows = {pk: row for row, pk in enumerate(sorted(times, key=lambda pk: (times[pk], pk)))}
    cells = np.full((len(rows), len(traits), 3), np.nan)
    for column, trait in enumerate(traits):
        for essay in essays.get(trait, ()):
            cells[rows[essay.pk], column] = essay.raw, essay.score, essay.human
    return ScoreTable(*cells.transpose(2, 0, 1))


def _list_current_essays(prompt: Prompt) -> list[_EssayRow]:
    essay = OuterRef("pk")
    flags = Flag.objects.filter(submission=essay).exclude(state=Flag.State.DISMISSED)
    rows = Submission.objects.filter(prompt=prompt, replacement=None).order_by("pk")
    has_subgroup = Exists(Membership.objects.filter(submission=essay))
    return list(map(_EssayRow._make, rows.values_list("pk", "code", Exists(flags), has_subgroup)))


def _build_ungraded_table(
    essays: Sequence[_EssayRow], machine: Mapping[Trait, MachineScores], human: HumanScores
) -> ScoreTable:
    """Return the scores of those of `essays` that have neither a flag nor a human score."""
    essay_ids = [essay.pk for essay in essays if not (essay.is_flagged or essay.code)]
    cells, missing = np.empty((len(essay_ids), len(machine), 2)), (np.nan, np.nan)
    for column, (trait, scores) in enumerate(machine.items()):
        graded = human[trait.pk]
        values = [missing if pk in graded else scores.get(pk, missing) for pk in essay_ids]
        cells[:, column] = np.reshape(values, (-1, 2))
    return ScoreTable.from_machine_scores(cells[..., 1], cells[..., 0])
