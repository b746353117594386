"""Short answers: ASAP's public test set, Mohler with and without grades, and SciEntsBank."""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from sklearn.metrics import cohen_kappa_score, f1_score

from benchmarks.data import FOLD_COUNT, read_rows
from benchmarks.short_network import fit_network
from scoring.estimators.short_answer.grouping import group_answers
from scoring.estimators.short_answer.outcomes import ScoreTarget
from scoring.estimators.short_answer.question import AnswerPrediction, GradedAnswer, Question
from scoring.estimators.short_answer.regression import COMPONENTS
from scoring.estimators.short_answer.scorer import ShortAnswerScorer, compare_with_references
from scoring.estimators.short_answer.training import fit_blends, fit_scorer
from scoring.numerics.probability_calibration import compute_calibration_error
from scoring.scale import Scale

Row = dict[str, str]

MOHLER_SCALE = Scale(0, 5, 0.5)
LABELS = ("correct", "incorrect", "contradictory")
ABLATION_BLENDS = {
    "all components": COMPONENTS,
    "without the network": ("process", "trees"),
    "without the trees": ("process", "network"),
    "without both": ("process",),
}


def run(data_directory: Path, arguments: list[str]) -> None:
    parts = {
        "reference": _measure_mohler_reference,
        "graded": _measure_mohler_graded,
        "scientsbank": _measure_scientsbank,
        "asap": _measure_asap,
        "ablation": _run_ablation,
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks short")
    parser.add_argument("--only", choices=parts, action="append")
    for name in parser.parse_args(arguments).only or parts:
        parts[name](data_directory)


def _measure_asap(data_directory: Path) -> None:
    kappas, confidences, is_correct = [], [], []
    for prompt, rows in _load_questions(data_directory / "asap_short"):
        scale = Scale(float(prompt["min"]), float(prompt["max"]))
        training, test = ([row for row in rows if row["split"] == s] for s in ("train", "test"))
        scorer = fit_scorer(Question(scale=scale), _build_graded_answers(training))
        predictions = [scorer.predict(row["text"]) for row in test]
        predicted, expected = (
            [int(_get_score(prediction)) for prediction in predictions],
            [int(row["score"]) for row in test],
        )
        kappas.append(cohen_kappa_score(expected, predicted, weights="quadratic"))
        confidences += [_get_confidence(prediction) for prediction in predictions]
        is_correct += np.equal(predicted, expected).tolist()
        print(f"ASAP short answers, prompt {prompt['prompt']}: QWK {kappas[-1]:.3f}", flush=True)
    error = compute_calibration_error(np.array(confidences), np.array(is_correct))
    print(f"ASAP short answers: mean QWK {fmean(kappas):.4f}, calibration error {error:.3f}")


def _run_ablation(data_directory: Path) -> None:
    """Fit on alternate answers of ASAP's training split, and evaluate each blend on the rest."""
    kappas = []
    for prompt, rows in _load_questions(data_directory / "asap_short"):
        question = Question(scale=Scale(float(prompt["min"]), float(prompt["max"])))
        training = [row for row in rows if row["split"] == "train"]
        blends = list(ABLATION_BLENDS.values())
        scorers = fit_blends(
            question, _build_graded_answers(training[::2]), blends, fit_network=fit_network
        )
        predicted = np.array([_score_with_blends(scorers, row["text"]) for row in training[1::2]])
        expected = [int(row["score"]) for row in training[1::2]]
        kappas.append([cohen_kappa_score(expected, p, weights="quadratic") for p in predicted.T])
        figures = " ".join(f"{kappa:.4f}" for kappa in kappas[-1])
        print(f"Ablation, prompt {prompt['prompt']}: QWK {figures}", flush=True)
    by_blend = np.transpose(kappas)
    for name, blend_kappas in zip(ABLATION_BLENDS, by_blend, strict=True):
        losses = by_blend[0] - blend_kappas
        standard_error = losses.std(ddof=1) / np.sqrt(len(losses))
        print(
            f"Ablation, {name}: mean QWK {blend_kappas.mean():.4f}, "
            f"loss {losses.mean():.4f} (standard error over prompts {standard_error:.4f})"
        )


def _score_with_blends(scorers: Sequence[ShortAnswerScorer], text: str) -> list[int]:
    """Return each scorer's score, from one evaluation of the components that they share.

    Unlike the scorer itself, this does not reuse the grade of an identical training answer.
    """
    first = scorers[0]
    answer = first.preprocessor.preprocess(text)
    if answer.unscorable:
        return [0] * len(scorers)
    comparison = compare_with_references(answer, first.references, are_references=False)
    prior = first.predict_prior(np.array(comparison.alignment.credit))[0]
    regressions = [scorer.regression for scorer in scorers if scorer.regression]
    estimates = first.target_std * regressions[0].predict_components(
        answer, comparison.similarity_features
    )
    return [
        int(
            _get_score(
                scorer.build_prediction(prior + regression.blend_weights @ estimates, comparison)
            )
        )
        for scorer, regression in zip(scorers, regressions, strict=True)
    ]


def _measure_mohler_reference(data_directory: Path) -> None:
    """Score by the reference alone. Its term weights were tuned on even-indexed questions."""
    halves: tuple[list[tuple[AnswerPrediction, Row]], ...] = ([], [])
    grouped, errors = 0, []
    for number, (prompt, rows) in enumerate(_load_questions(data_directory / "mohler")):
        scorer = fit_scorer(Question(prompt["prompt_text"], (prompt["reference"],), MOHLER_SCALE))
        halves[number % 2].extend((scorer.predict(row["text"]), row) for row in rows)
        for group in group_answers(
            [r["text"] for r in rows], scorer.preprocessor, scorer.references[0].prompt_stems
        ):
            first, *others = (float(rows[index]["score"]) for index in group.members)
            grouped += len(others)
            errors += [abs(first - other) for other in others]
    _report_scores("Mohler, reference alone", halves[0] + halves[1])
    _report_scores("  on the questions that played no part in tuning", halves[1])
    print(
        f"  grouping spares {grouped / sum(map(len, halves)):.3f} of the grading; "
        f"{fmean(error <= 0.5 for error in errors):.3f} of those grades are within half a point"
    )


def _measure_mohler_graded(data_directory: Path) -> None:
    results = []
    for prompt, rows in _load_questions(data_directory / "mohler"):
        question = Question(prompt["prompt_text"], (prompt["reference"],), MOHLER_SCALE)
        for fold in range(FOLD_COUNT):
            scorer = fit_scorer(
                question,
                _build_graded_answers([r for r in rows if r not in rows[fold::FOLD_COUNT]]),
            )
            results += [(scorer.predict(row["text"]), row) for row in rows[fold::FOLD_COUNT]]
    _report_scores(f"Mohler, {FOLD_COUNT} folds within each question", results)


def _measure_scientsbank(data_directory: Path) -> None:
    predictions, expected = [], []
    for prompt, rows in _load_questions(data_directory / "scientsbank"):
        if test := [row for row in rows if row["split"] == "test_unseen_answers"]:
            graded = [
                GradedAnswer(r["id"], r["text"], r["label"]) for r in rows if r["split"] == "train"
            ]
            question = Question(prompt["prompt_text"], (prompt["reference"],), labels=LABELS)
            scorer = fit_scorer(question, graded)
            predictions += [scorer.predict(row["text"]) for row in test]
            expected += [row["label"] for row in test]
    predicted = [prediction.label or "incorrect" for prediction in predictions]
    is_correct = np.array(predicted) == np.array(expected)
    error = compute_calibration_error(
        np.array([_get_confidence(prediction) for prediction in predictions]), is_correct
    )
    print(
        f"SciEntsBank, unseen answers: accuracy {is_correct.mean():.3f}, "
        f"macro F1 {f1_score(expected, predicted, average='macro'):.3f}, "
        f"calibration error {error:.3f}"
    )


def _load_questions(directory: Path) -> list[tuple[Row, list[Row]]]:
    rows = defaultdict(list)
    for row in read_rows(directory / "responses.csv"):
        rows[row["prompt"]].append(row)
    prompts = {prompt["prompt"]: prompt for prompt in read_rows(directory / "prompts.csv")}
    return [(prompts[name], rows[name]) for name in sorted(rows)]


def _build_graded_answers(rows: Sequence[Row]) -> list[GradedAnswer]:
    return [
        GradedAnswer(
            r["id"], r["text"], float(r["score"]), (float(r["rater1"]), float(r["rater2"]))
        )
        for r in rows
    ]


def _get_score(prediction: AnswerPrediction) -> float:
    """Return the predicted score, or 0 for an unscorable answer."""
    return prediction.score.score if prediction.score else 0


def _get_confidence(prediction: AnswerPrediction) -> float:
    return 1 if prediction.confidence is None else prediction.confidence


def _report_scores(title: str, results: Sequence[tuple[AnswerPrediction, Row]]) -> None:
    predicted = np.array([_get_score(prediction) for prediction, _ in results])
    expected = np.array([float(row["score"]) for _, row in results])
    is_correct = np.array(
        list(map(ScoreTarget(MOHLER_SCALE).is_agreement, predicted, expected, strict=True))
    )
    error = compute_calibration_error(
        np.array([_get_confidence(prediction) for prediction, _ in results]), is_correct
    )
    print(
        f"{title}: r {np.corrcoef(predicted, expected)[0, 1]:.3f}, "
        f"RMSE {np.sqrt(np.mean((predicted - expected) ** 2)):.2f}, calibration error {error:.3f}, "
        f"flagged {fmean(bool(prediction.flags) for prediction, _ in results):.3f}",
        flush=True,
    )
