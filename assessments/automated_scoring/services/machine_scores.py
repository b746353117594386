"""Scoring submissions with a version. Importing this module loads the scoring engine."""

from collections.abc import Sequence
from dataclasses import asdict

from assessments.assignments.models.prompts import Trait
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.automated_scoring.selectors import training_inputs
from assessments.automated_scoring.services import model_loading, plagiarism, stored_vectors
from scoring.model import Model
from scoring.results import Flag, Result
from scoring.text.analysis import analyse_text


def build_machine_scores(version: ModelVersion, essays: Sequence[Submission]) -> list[MachineScore]:
    """Return the unsaved scores that a rescoring job would store for `essays`."""
    return score_submissions(version, essays, with_sentences=False)[0]


def score_submissions(
    version: ModelVersion,
    essays: Sequence[Submission],
    analyser: plagiarism.TextAnalyser = analyse_text,
    with_sentences: bool = True,
) -> tuple[list[MachineScore], dict[int, tuple[Flag, ...]]]:
    """Return unsaved scores for `essays`, and their flags by primary key."""
    model = model_loading.load_version_model(version)
    markups = [training_inputs.deserialize_markup(essay.markup) for essay in essays]
    analyses = [analyser(essay.text, model.language) for essay in essays]
    with stored_vectors.use_stored_vectors([essay.pk for essay in essays]):
        results = model.score(
            analyses, explain=True, markups=markups, with_sentences=with_sentences
        )
    scored = list(zip(essays, results, strict=True))
    traits = list(Trait.objects.filter(prompt=version.prompt_id))
    rows = [
        row
        for essay, result in scored
        for trait in traits
        if (row := _build_machine_score(essay, trait, version, model, result))
    ]
    for row in rows:
        if row.explanation and not with_sentences:
            del row.explanation["sentences"]
    return rows, {essay.pk: result.flags for essay, result in scored}


def _build_machine_score(
    essay: Submission, trait: Trait, version: ModelVersion, model: Model, result: Result
) -> MachineScore | None:
    row = MachineScore(submission=essay, trait=trait, version=version, words=result.words)
    if result.code:
        row.code = result.code
        return row
    if (trait_score := result.scores.get(trait.model_key)) is None:
        # The trait was added after `version`. A training job that includes it is queued.
        return None
    # In-sample predictions reproduce the training grades, so out-of-fold scores replace them.
    if held_out := model.held_out_scores.get(trait.model_key, {}).get(essay.external_id):
        trait_score = trait_score.replace_with_held_out(held_out)
        row.basis = MachineScore.Basis.OUT_OF_FOLD
    elif essay.external_id in training_inputs.load_graded_ids(version.inputs.name):
        row.basis = MachineScore.Basis.FITTED
    row.score, row.raw, row.low, row.high = (
        trait_score.score,
        trait_score.raw,
        trait_score.low,
        trait_score.high,
    )
    row.doubt, row.provisional = trait_score.doubt, trait_score.provisional
    row.explanation = trait_score.explanation and asdict(trait_score.explanation)
    return row
