"""A fitted scoring method: its feature extractors, and one regression per trait."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import batched

import numpy as np

from scoring.embeddings.lsa.space import Space, Vectors, normalize_vectors
from scoring.embeddings.transformer.essay_encoder import require_essay_encoder
from scoring.embeddings.transformer.vectors import TextVectors
from scoring.estimators.essay.embedding import EmbeddingScaler, stack_embeddings
from scoring.estimators.essay.encoder_flags import detect_encoder_flags
from scoring.estimators.essay.explanation import Explainer
from scoring.estimators.essay.regression import (
    LeaveOneOutEstimates,
    RegressionInputs,
    TraitRegression,
    compute_outlier_score,
)
from scoring.estimators.essay.rubric_model import RubricModel
from scoring.estimators.essay.sentence_effects import compute_sentence_effects
from scoring.estimators.protocol import ScoringRequest
from scoring.features.encoder_quality.extractor import EncoderQualityExtractor
from scoring.features.extractor import transform_batch
from scoring.features.inputs import PreprocessedEssay, encode_analyses
from scoring.features.methods import AnyExtractor
from scoring.features.nearest import NearestEssaysExtractor
from scoring.features.ngrams import NGRAM_FAMILIES, NgramWeights
from scoring.features.reference_similarity import ReferenceSimilarityExtractor
from scoring.features.sentences import SentenceMatchExtractor
from scoring.numerics.arrays import Float32Array, Float64Array
from scoring.results import UNSCORABLE_REASONS, Flag, Neighbour, Result, Score, UnscorableCode
from scoring.task import Markup
from scoring.text.analysis import Analysis, analyse_text

EXPLANATION_NEIGHBOUR_COUNT = 3
# Texts pass through each stage in batches, which keeps the stage's tables in the CPU cache.
BATCH_SIZE = 256


@dataclass(frozen=True, eq=False)
class EssayScorer:
    """The `ScoreEstimator` for essays."""

    extractors: tuple[AnyExtractor, ...]
    ngram_weights: NgramWeights
    # Each has one item per trait.
    regressions: tuple[TraitRegression, ...]
    leave_one_out: tuple[LeaveOneOutEstimates, ...]
    # For each training essay: its id, and its LSA vector at unit length.
    essay_ids: tuple[str, ...]
    unit_vectors: Vectors
    next_to_grade: tuple[str, ...]
    # Both are None for a model that was trained without the essay encoder.
    encoder_name: str | None = None
    embedding_scaler: EmbeddingScaler | None = None
    rubric: RubricModel | None = None
    # Each trait's kind. If it is empty, every trait is explained as a holistic one.
    trait_kinds: tuple[str, ...] = ()

    @property
    def lsa_dimension_count(self) -> int | None:
        lsa_types = NearestEssaysExtractor | ReferenceSimilarityExtractor | SentenceMatchExtractor
        return next(
            (extractor.k for extractor in self.extractors if isinstance(extractor, lsa_types)), None
        )

    def predict(self, request: ScoringRequest) -> list[Result]:
        return [
            result
            for documents in batched(request.documents, BATCH_SIZE, strict=False)
            for result in self._predict_batch(documents, request)
        ]

    def get_held_out_scores(self, trait_index: int, explain: bool = False) -> Mapping[str, Score]:
        return HeldOutScores(self, trait_index, explain)

    def score_essays(
        self, essays: Sequence[PreprocessedEssay], space: Space, explain: bool = False
    ) -> list[list[Score]]:
        """Return scores indexed by essay, then by trait. Memory use is linear in len(`essays`)."""
        if not essays:
            return []
        return self._score_inputs(essays, self._compute_inputs(essays, space), explain)

    def compute_raw_scores(self, essays: Sequence[PreprocessedEssay], space: Space) -> Float64Array:
        """Return each `Score.raw` of `score_essays`, with shape (n_essays, n_traits)."""
        trait_inputs = self._compute_inputs(essays, space)
        return np.transpose(
            [
                list(
                    map(
                        regression.calibration.compute_raw_score,
                        regression.predict(inputs).tolist(),
                    )
                )
                for regression, inputs in zip(self.regressions, trait_inputs, strict=True)
            ]
        )

    def compute_held_out_score(
        self, trait_index: int, graded_index: int, explain: bool = False
    ) -> Score:
        """Return the score for row `graded_index` of `leave_one_out[trait_index]`."""
        held_out = self.leave_one_out[trait_index]
        estimate = float(held_out.estimates[graded_index])
        z_scores = held_out.z_scores[graded_index]
        score = self.regressions[trait_index].calibration.compute_score(
            estimate, float(compute_outlier_score(z_scores))
        )
        if not explain:
            return score
        cosines = (self.unit_vectors @ self.unit_vectors[held_out.rows[graded_index]]).astype(float)
        cosines[held_out.rows[graded_index]] = 0
        contributions = np.zeros(len(z_scores) + 2 + len(NGRAM_FAMILIES), dtype=np.float32)
        contributions[: held_out.contributions.shape[1]] = held_out.contributions[graded_index]
        return self._attach_explanation(
            trait_index, score, estimate, z_scores, contributions, cosines
        )

    def _predict_batch(
        self, documents: Sequence[tuple[str | Analysis, Markup]], request: ScoringRequest
    ) -> Iterator[Result]:
        analyses = [
            analyse_text(text, request.language) if isinstance(text, str) else text
            for text, _ in documents
        ]
        markups = [markup for _, markup in documents]
        validity_results = request.validity_checker.check_essays(analyses, markups)
        encoder = require_essay_encoder(self.encoder_name) if self.encoder_name else None
        credited = [validity.credited for validity in validity_results]
        text_vectors = encoder.encode_texts(credited) if encoder else []
        embeddings = (
            np.array(list(map(TextVectors.compute_mean, text_vectors, credited, strict=True)))
            if encoder
            else encode_analyses(None, credited)
        )
        essays = [
            PreprocessedEssay(
                validity.credited,
                markup,
                request.space.fold_text(validity.credited),
                validity.flags,
                embedding,
            )
            for validity, markup, embedding in zip(
                validity_results, markups, embeddings, strict=True
            )
        ]
        trait_inputs = self._compute_inputs(essays, request.space)
        essay_scores = self._score_inputs(essays, trait_inputs, request.explain)
        encoder_flags = self._detect_encoder_flags(essays, trait_inputs, request.space)
        for index, (analysis, essay) in enumerate(zip(analyses, essays, strict=True)):
            if not analysis.word_count:
                code: UnscorableCode = "unreadable" if analysis.tokens else "blank"
                yield Result(0, {}, code, (Flag(code, UNSCORABLE_REASONS[code]),))
                continue
            scores, flags = essay_scores[index], essay.flags or encoder_flags[index]
            if request.explain and request.with_sentences:
                sentence_effects = compute_sentence_effects(
                    essay,
                    text_vectors[index] if text_vectors else None,
                    request.space,
                    self.compute_raw_scores,
                    request.traits,
                )
                scores = list(map(Score.replace_sentences, scores, sentence_effects, strict=True))
            trait_scores = dict(zip((trait.name for trait in request.traits), scores, strict=True))
            yield Result(analysis.word_count, trait_scores, flags=flags)

    def _detect_encoder_flags(
        self,
        essays: Sequence[PreprocessedEssay],
        trait_inputs: Sequence[RegressionInputs],
        space: Space,
    ) -> list[tuple[Flag, ...]]:
        extractor = next(
            (each for each in self.extractors if isinstance(each, EncoderQualityExtractor)), None
        )
        if extractor is None:
            return [()] * len(essays)
        estimates = np.mean(
            list(map(TraitRegression.predict, self.regressions, trait_inputs, strict=True)), axis=0
        )
        return [
            detect_encoder_flags(
                essay.analysis,
                extractor.transform(essay, space),
                self._feature_names,
                z_scores,
                estimate,
            )
            for essay, z_scores, estimate in zip(
                essays, trait_inputs[0].features, estimates.tolist(), strict=True
            )
        ]

    def _compute_inputs(
        self, essays: Sequence[PreprocessedEssay], space: Space
    ) -> list[RegressionInputs]:
        """Return each trait's regression inputs for `essays`, which is not empty."""
        # Running one extractor at a time keeps its tables in the CPU cache.
        values = [transform_batch(extractor, essays, space) for extractor in self.extractors]
        ngram_scores = self.ngram_weights.score_essays([essay.analysis for essay in essays])
        vectors = np.array([essay.vector for essay in essays])
        raw_embeddings = stack_embeddings(essays)[:, : None if self.embedding_scaler else 0]
        embeddings = (
            self.embedding_scaler.transform(raw_embeddings)
            if self.embedding_scaler
            else raw_embeddings
        )
        trait_inputs = []
        for trait_index, regression in enumerate(self.regressions):
            feature_values = stack_trait_features(values, trait_index)
            trait_inputs.append(
                RegressionInputs(
                    regression.standardiser.transform(feature_values, vectors),
                    ngram_scores[:, trait_index],
                    embeddings,
                    self.rubric.transform(self._feature_names, feature_values, raw_embeddings)
                    if self.rubric
                    else None,
                )
            )
        return trait_inputs

    def _score_inputs(
        self,
        essays: Sequence[PreprocessedEssay],
        trait_inputs: Sequence[RegressionInputs],
        explain: bool,
    ) -> list[list[Score]]:
        cosines = None
        if explain:
            vectors = normalize_vectors(np.array([essay.vector for essay in essays]))
            cosines = vectors.astype(float) @ self.unit_vectors.T
        scores: list[list[Score]] = [[] for _ in essays]
        for trait_index, (regression, inputs) in enumerate(
            zip(self.regressions, trait_inputs, strict=True)
        ):
            z_scores = inputs.features[:, : len(self._feature_names)]
            estimates = regression.predict(inputs).tolist()
            trait_scores = map(
                regression.calibration.compute_score,
                estimates,
                compute_outlier_score(z_scores).tolist(),
                strict=True,
            )
            if cosines is not None:
                trait_scores = map(
                    partial(self._attach_explanation, trait_index),
                    trait_scores,
                    estimates,
                    z_scores,
                    regression.compute_contributions(inputs),
                    cosines,
                    strict=True,
                )
            for essay_scores, score in zip(scores, trait_scores, strict=True):
                essay_scores.append(score)
        return scores

    def _attach_explanation(
        self,
        trait_index: int,
        score: Score,
        estimate: float,
        z_scores: Float32Array,
        contributions: Float32Array,
        cosines: Float64Array,
    ) -> Score:
        """Return `score` with its explanation. `cosines` has an entry for each training essay."""
        graded = self.leave_one_out[trait_index]
        cosines = cosines[graded.rows]
        indices = np.arange(len(cosines))
        if len(cosines) > EXPLANATION_NEIGHBOUR_COUNT:
            indices = np.argpartition(-cosines, EXPLANATION_NEIGHBOUR_COUNT)[
                :EXPLANATION_NEIGHBOUR_COUNT
            ]
        nearest = tuple(
            Neighbour(
                self.essay_ids[graded.rows[index]],
                float(graded.grades[index]),
                round(float(cosines[index]), 4),
            )
            for index in sorted(indices.tolist(), key=lambda index: (-cosines[index], index))
            if cosines[index] > 0
        )
        calibration = self.regressions[trait_index].calibration
        explanation = self._explainers[trait_index].build_explanation(
            calibration, estimate, z_scores, contributions, nearest
        )
        return replace(score, explanation=explanation)

    @cached_property
    def _feature_names(self) -> list[str]:
        return [spec.name for extractor in self.extractors for spec in extractor.feature_specs]

    @cached_property
    def _explainers(self) -> list[Explainer]:
        specs = [spec for extractor in self.extractors for spec in extractor.feature_specs]
        kinds = self.trait_kinds or ("none",) * len(self.regressions)
        return [Explainer(specs, kind) for kind in kinds]


class HeldOutScores(Mapping[str, Score]):
    """One trait's leave-one-out scores by essay id, each computed on access."""

    def __init__(self, scorer: EssayScorer, trait_index: int, explain: bool) -> None:
        self._scorer, self._trait_index, self._explain = scorer, trait_index, explain
        rows = scorer.leave_one_out[trait_index].rows.tolist()
        self._indices = {scorer.essay_ids[row]: index for index, row in enumerate(rows)}

    def __getitem__(self, essay_id: str) -> Score:
        return self._scorer.compute_held_out_score(
            self._trait_index, self._indices[essay_id], self._explain
        )

    def __contains__(self, essay_id: object) -> bool:
        return essay_id in self._indices

    def __iter__(self) -> Iterator[str]:
        return iter(self._indices)

    def __len__(self) -> int:
        return len(self._indices)


def stack_trait_features(values: Sequence[Float64Array], trait_index: int) -> Float64Array:
    """Return the extractors' `values` for one trait, with shape (n_essays, n_features).

    An extractor that uses grades has a trait axis, which `trait_index` selects from.
    """
    return np.hstack([array if array.ndim == 2 else array[:, trait_index] for array in values])
