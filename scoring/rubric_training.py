"""Training a rubric's model on the graded essays of other prompts."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from scoring.embeddings.transformer.essay_encoder import report_encoding_progress
from scoring.errors import InputError
from scoring.estimators.essay.embedding import EmbeddingScaler
from scoring.estimators.essay.rubric_model import RubricModel
from scoring.estimators.essay.rubric_regression import RubricTrainingSet, fit_rubric_regression
from scoring.estimators.essay.standardization import Standardiser
from scoring.features.inputs import encode_analyses, select_essay_encoder
from scoring.features.portable import PortableFeatures
from scoring.integrity.validity import fit_validity_checker
from scoring.numerics.arrays import Float32Array
from scoring.numerics.gaussian_process import limit_blas_threads
from scoring.progress import ProgressCallback
from scoring.provenance import compute_fingerprint
from scoring.settings import Settings
from scoring.task import Essay, PooledPrompt, Task
from scoring.text.analysis import analyse_text
from scoring.training import validate_inputs

# Training is cubic in the number of essays, and accuracy hardly grows beyond this.
MAX_POOLED_ESSAYS = 1500
# Past the cap, whole prompts are left out rather than each being cut below this.
MIN_ESSAYS_PER_PROMPT = 30


class Measurement(NamedTuple):
    values: Mapping[str, float]
    embedding: Float32Array


# For each prompt, by encoder name and essay id. An entry lives as long as its prompt.
_measurements: WeakKeyDictionary[PooledPrompt, dict[tuple[str | None, str], Measurement]] = (
    WeakKeyDictionary()
)


def sample_essay_ids(ids_by_prompt: Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
    """Return at most `MAX_POOLED_ESSAYS` ids, shared evenly between the prompts.

    Earlier keys of `ids_by_prompt` are preferred. The sample is deterministic, changes little when
    an essay is added, and is its own sample.
    """
    shuffled = {
        key: sorted(ids, key=lambda essay_id: _get_sort_key(key, essay_id))
        for key, ids in ids_by_prompt.items()
    }
    sizes = [len(ids) for ids in shuffled.values()]
    quota = MIN_ESSAYS_PER_PROMPT
    while quota < max(sizes, default=0) and (
        sum(min(size, quota) for size in sizes) < MAX_POOLED_ESSAYS
    ):
        quota += 1
    sample, remaining_count = {}, MAX_POOLED_ESSAYS
    for key, ids in shuffled.items():
        if selected := ids[: min(quota, remaining_count)]:
            sample[key] = selected
            remaining_count -= len(selected)
    return sample


class RubricTraining:
    """One training run of the rubric model for `task`, from `other_prompts`, newest first.

    `other_prompts` must not include the prompt of `task`, or its held-out scores would have seen
    their own grades. The constructor only validates and samples, and raises InputError.
    """

    def __init__(
        self, task: Task, other_prompts: Sequence[PooledPrompt], settings: Settings | None = None
    ) -> None:
        self.task, settings = task, settings or Settings()
        for key, count in Counter(prompt.key for prompt in other_prompts).most_common(1):
            if count > 1:
                raise InputError(f'The key "{key}" is used by {count} prompts.')
        is_applicable = task.kind == "essay" and settings.method == "combined"
        self._prompts = {prompt.key: prompt for prompt in other_prompts if is_applicable}
        candidates = {key: self._select_graded(prompt) for key, prompt in self._prompts.items()}
        self._essays = sorted(
            (
                (key, candidates[key][essay_id])
                for key, ids in sample_essay_ids(candidates).items()
                for essay_id in ids
            ),
            key=lambda item: _get_sort_key(item[0], item[1].id),
        )
        self._encoder = select_essay_encoder(task, settings) if self._essays else None
        self._encoder_name = self._encoder.name if self._encoder else None

    @property
    def essay_ids(self) -> tuple[tuple[str, str], ...]:
        """The prompt key and the id of each essay from which the model is derived."""
        return tuple((key, essay.id) for key, essay in self._essays)

    @cached_property
    def fingerprint(self) -> str:
        task = self.task
        return compute_fingerprint(
            [task.traits, task.language, task.school_year, task.grader, bool(task.sources)],
            [spec.name for spec in PortableFeatures(task, self._encoder_name).specs],
            {key: self._prompts[key].task for key, _ in self._essays},
            self._essays,
            self._encoder_name,
        )

    def fit(self, progress: ProgressCallback | None = None) -> RubricModel | None:
        """Train and return the model, or return None if no other prompt has a usable grade."""
        if not self._essays:
            return None
        report_progress = progress or (lambda fraction, step: None)
        with limit_blas_threads():
            measurements = self._measure_essays(report_progress)
            report_progress(0.8, "Learning the rubric's standard")
            return self._fit_model(measurements)

    def _select_graded(self, prompt: PooledPrompt) -> dict[str, Essay]:
        """Return the essays of `prompt` by id, with the scores of the shared traits alone."""
        if (prompt.task.kind, prompt.task.language) != ("essay", self.task.language):
            return {}
        validate_inputs(prompt.task, prompt.essays)
        scales = {trait.name: trait.scale for trait in self.task.traits}
        names = [t.name for t in prompt.task.traits if scales.get(t.name) == t.scale]
        return {
            essay.id: replace(essay, scores=scores, ratings={})
            for essay in prompt.essays
            if (scores := {name: essay.scores[name] for name in names if name in essay.scores})
            and any(map(str.isalnum, essay.text))
        }

    def _measure_essays(self, report_progress: ProgressCallback) -> list[Measurement]:
        """Return each essay's features, measured against its own prompt and sources."""
        encoder_name = self._encoder_name
        missing: dict[str, list[Essay]] = {}
        for key, essay in self._essays:
            if (encoder_name, essay.id) not in _measurements.setdefault(self._prompts[key], {}):
                missing.setdefault(key, []).append(essay)
        for index, (key, essays) in enumerate(missing.items()):

            def report_prompt_progress(fraction: float, _: str = "", index: int = index) -> None:
                report_progress(0.8 * (index + fraction) / len(missing), "Reading earlier essays")

            report_prompt_progress(0)
            task, markups = self._prompts[key].task, [essay.markup for essay in essays]
            analyses = [analyse_text(essay.text, task.language) for essay in essays]
            credited = [item.credited for item in fit_validity_checker(task, analyses, markups)[1]]
            with report_encoding_progress(report_prompt_progress):
                embeddings = encode_analyses(self._encoder, credited)
            features = PortableFeatures(task, encoder_name)
            values = features.compute_values(credited, markups, embeddings)
            names = [spec.name for spec in features.specs]
            for essay, row, embedding in zip(essays, values.tolist(), embeddings, strict=True):
                _measurements[self._prompts[key]][encoder_name, essay.id] = Measurement(
                    dict(zip(names, row, strict=True)), embedding
                )
        return [
            _measurements[self._prompts[key]][encoder_name, essay.id] for key, essay in self._essays
        ]

    def _fit_model(self, measurements: Sequence[Measurement]) -> RubricModel:
        measured_names = set().union(*(item.values for item in measurements))
        specs = [
            spec
            for spec in PortableFeatures(self.task, self._encoder_name).specs
            if spec.name in measured_names
        ]
        values = np.array(
            [[item.values.get(spec.name, math.nan) for spec in specs] for item in measurements]
        )
        no_vectors = np.zeros((len(values), 0), dtype=np.float32)
        standardiser = Standardiser.fit(values, no_vectors)
        embeddings = np.array([item.embedding for item in measurements])
        scaler = EmbeddingScaler.fit(embeddings)
        training_set = RubricTrainingSet(
            self.task,
            specs,
            standardiser,
            standardiser.transform(values, no_vectors),
            scaler.transform(embeddings),
            np.array([f"prompt {key}" for key, _ in self._essays]),
            np.array([essay.grader for _, essay in self._essays]),
            np.array([self._prompts[key].task.school_year for key, _ in self._essays], float),
        )
        regressions = {}
        for trait in self.task.traits:
            grades = np.array([essay.scores.get(trait.name, math.nan) for _, essay in self._essays])
            if not np.isnan(grades).all():
                regressions[trait.name] = fit_rubric_regression(training_set, trait, grades)
        return RubricModel(
            self.task.language,
            self._encoder_name,
            tuple(spec.name for spec in specs),
            standardiser,
            scaler,
            regressions,
            len(self._essays),
        )


def _get_sort_key(prompt_key: str, essay_id: str) -> bytes:
    return sha256(repr((prompt_key, essay_id)).encode("utf-8", "surrogatepass")).digest()
