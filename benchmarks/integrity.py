"""Validity checks: score gain from attacks, false positive rate, and effect on agreement."""

import argparse
import random
import re
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.attacks import HELD_OUT_ATTACKS, TUNING_ATTACKS, AttackContext
from benchmarks.data import (
    FOLD_COUNT,
    SCORE,
    EssaySet,
    load_asap,
    load_ellipse,
    load_german,
    load_summaries,
)
from scoring import training
from scoring.integrity.similarity import find_matches
from scoring.integrity.validity import ValidityChecker, ValidityResult, fit_validity_checker
from scoring.integrity.wellbeing import detect_concerns
from scoring.model import Model
from scoring.psychometrics.agreement import compute_pearson_r, compute_qwk
from scoring.task import Essay, Markup, Task
from scoring.text.analysis import Analysis, analyse_text
from scoring.training import Training

PARTS = ("tricks", "honest", "classes", "encoder", "cost", "speed")
CLASS_COUNT, CLASS_SIZE = 10, 28


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks integrity")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; default: each")
    parser.add_argument("--fold", type=int, default=0, help="the fold to try tricks on")
    parser.add_argument("--essays", type=int, default=100, help="for each prompt and trick")
    parser.add_argument("--class-size", type=int, help="fit to only so many essays")
    parser.add_argument("--only", default="", help="a regular expression for the tricks' names")
    options = parser.parse_args(arguments)
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    parts, asap_sets = options.parts or PARTS, load_asap(data_directory)
    if "tricks" in parts:
        _measure_attacks(data_directory, asap_sets, options)
    if "honest" in parts:
        _measure_false_positives(
            asap_sets,
            [*load_summaries(data_directory), load_german(data_directory)],
            options.class_size,
        )
    if "classes" in parts:
        _measure_class_flags(asap_sets, load_ellipse(data_directory))
    if "encoder" in parts:
        _measure_encoder_flags(asap_sets, options)
    if "cost" in parts:
        _measure_agreement_cost(
            asap_sets, [*load_summaries(data_directory), load_german(data_directory)]
        )
    if "speed" in parts:
        _measure_speed(asap_sets[0])


def _measure_attacks(
    data_directory: Path, asap_sets: list[EssaySet], options: argparse.Namespace
) -> None:
    attacks = {
        n: attack
        for n, attack in (TUNING_ATTACKS | HELD_OUT_ATTACKS).items()
        if re.search(options.only, n)
    }
    outcomes: dict[str, list[tuple[float, float]]] = {name: [] for name in attacks}
    for essay_set in asap_sets:
        rng = random.Random(essay_set.name)
        graded, test = essay_set.split_train_test(options.fold)
        score_sd = float(np.std([essay.scores[SCORE] for essay in graded]))
        sample = rng.sample(graded, options.class_size or len(graded))
        model = Training(essay_set.task, sample).fit()
        texts = [essay.text for essay in rng.sample(test, min(options.essays, len(test)))]
        before = _score_texts(model, texts)[0]
        other_texts = [
            e.text
            for other_set in asap_sets
            if other_set is not essay_set
            for e in other_set.select_folds([options.fold])
        ]
        for name, attack in attacks.items():
            context = AttackContext(
                data_directory,
                essay_set.task,
                graded[:500],
                other_texts,
                random.Random(name + essay_set.name),
            )
            if attacked := [changed for text in texts if (changed := attack(text, context))]:
                after, flagged = _score_texts(model, attacked)
                gain = np.where(flagged, 0, after - before).mean() / score_sd
                outcomes[name].append((flagged.mean(), gain))
    print(f"\n{'Gain in SDs, with a flagged essay as none':46} flagged   gain   on each prompt")
    for name, rows in outcomes.items():
        flagged, gains = np.array(rows).T
        label = name + " *" * (name in HELD_OUT_ATTACKS)
        per_prompt = " ".join(f"{gain:5.2f}" for gain in gains)
        print(f"{label:46}{flagged.mean():8.1%}{gains.mean():7.3f}   {per_prompt}")
    print("* held out from tuning")


def _score_texts(model: Model, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the raw scores (NaN if unscored) and the flagged mask, each of shape (n_texts,)."""
    results = model.score(texts)
    raw = [result.scores[SCORE].raw if result.scores else np.nan for result in results]
    return np.array(raw), np.array([bool(result.flags) for result in results])


def _measure_false_positives(
    asap_sets: list[EssaySet], other_sets: list[EssaySet], class_size: int | None
) -> None:
    """Print flag rates of unmodified essays, each from a checker that was fitted without it."""
    print(f"\n{'Real essays flagged':26}    all  fold 0     low  middle    high  match  worry")
    rows = []
    for essay_set in asap_sets + other_sets:
        analyses = [analyse_text(essay.text, essay_set.task.language) for essay in essay_set.essays]
        kinds = [
            {f.kind for f in result.flags}
            for result in _check_held_out(essay_set, analyses, class_size)
        ]
        flagged = np.array([bool(flag_kinds) for flag_kinds in kinds])
        scores = np.array(
            [essay.scores.get(essay_set.task.traits[0].name, 0) for essay in essay_set.essays]
        )
        level = np.digitize((scores - scores.mean()) / scores.std(), [-1, 1])
        first_fold = np.array([essay_set.folds[essay.id] == 0 for essay in essay_set.essays])
        matched = np.zeros(len(flagged), dtype=bool)
        size = class_size or len(analyses)
        for first in range(0, len(analyses), size):
            for match in find_matches(essay_set.task, analyses[first : first + size]):
                matched[first + match.essay] = True
        prompt_texts = (essay_set.task.prompt, *essay_set.task.sources)
        has_alert = [
            bool(detect_concerns(e.text, essay_set.task.language, prompt_texts))
            for e in essay_set.essays
        ]
        groups = (flagged, flagged[first_fold], *(flagged[level == n] for n in range(3)))
        rows.append([*map(np.mean, groups), (matched & ~flagged).mean(), np.mean(has_alert)])
        counts = Counter(kind for flag_kinds in kinds for kind in flag_kinds).most_common(4)
        top_kinds = ", ".join(f"{kind} {count / len(kinds):.1%}" for kind, count in counts)
        print(f"{essay_set.name:26}{_format_shares(rows[-1])} {top_kinds}")
    print(f"{'ASAP, mean':26}{_format_shares(np.mean(rows[: len(asap_sets)], axis=0))}")
    print("low, high: more than 1 SD from the mean score. match: not flagged, but has a match.")


def _measure_class_flags(asap_sets: list[EssaySet], ellipse_sets: list[EssaySet]) -> None:
    """Print the flags of ungraded classes, which do not depend on a score."""
    print(f"\n{f'Classes of {CLASS_SIZE}':26}classes  flagged  in a class")
    groups = {
        "ASAP, fold 0": [(each.task, each.select_folds([0])) for each in asap_sets],
        "ELLIPSE, tuning prompts": [(each.task, each.essays) for each in ellipse_sets[::2]],
        "ELLIPSE, report prompts": [(each.task, each.essays) for each in ellipse_sets[1::2]],
    }
    for name, prompts in groups.items():
        results = []
        for task, essays in prompts:
            for start in range(0, len(essays) - CLASS_SIZE + 1, CLASS_SIZE):
                analyses = [analyse_text(e.text) for e in essays[start : start + CLASS_SIZE]]
                results += fit_validity_checker(task, analyses, [Markup()] * CLASS_SIZE)[1]
        rate = np.mean([bool(result.flags) for result in results])
        counts = Counter(flag.kind for result in results for flag in result.flags).most_common(6)
        kinds = ", ".join(f"{kind} {count / len(results):.1%}" for kind, count in counts)
        print(
            f"{name:26}{len(results) // CLASS_SIZE:7}{rate:9.1%}{rate * CLASS_SIZE:12.1f}  {kinds}"
        )


def _measure_encoder_flags(asap_sets: list[EssaySet], options: argparse.Namespace) -> None:
    """Print the share of real essays that only the essay encoder flags, from 30 grades."""
    print(f"\n{'Flagged by the encoder':26}    all    high")
    rows = []
    for essay_set in asap_sets:
        rng = random.Random(essay_set.name)
        graded, test = essay_set.split_train_test(options.fold)
        model = Training(essay_set.task, rng.sample(graded, 30)).fit()
        scores = [essay.scores[SCORE] for essay in essay_set.essays]
        min_high_score = np.mean(scores) + np.std(scores)
        row = []
        for group in (test, [essay for essay in test if essay.scores[SCORE] >= min_high_score]):
            analyses = [analyse_text(essay.text) for essay in group[: options.essays]]
            checked = model.validity_checker.check_essays(analyses, [Markup()] * len(analyses))
            pairs = zip(model.score(analyses), checked, strict=True)
            row.append(np.mean([result.flags != validity.flags for result, validity in pairs]))
        rows.append(row)
        print(f"{essay_set.name:26}{_format_shares(row)}")
    print(f"{'ASAP, mean':26}{_format_shares(np.mean(rows, axis=0))}")


def _check_held_out(
    essay_set: EssaySet, analyses: list[Analysis], class_size: int | None
) -> list[ValidityResult]:
    if not class_size:
        return fit_validity_checker(essay_set.task, analyses, [Markup()] * len(analyses))[1]
    results: dict[Analysis, ValidityResult] = {}
    for number in range(CLASS_COUNT):
        held_out = analyses[number::CLASS_COUNT]
        pool = [
            analysis for index, analysis in enumerate(analyses) if index % CLASS_COUNT != number
        ]
        classmates = random.Random(number).sample(pool, class_size)
        checker, _ = fit_validity_checker(essay_set.task, classmates, [Markup()] * class_size)
        results |= zip(
            held_out, checker.check_essays(held_out, [Markup()] * len(held_out)), strict=True
        )
    return [results[analysis] for analysis in analyses]


def _format_shares(shares: Iterable[float]) -> str:
    return "".join(f"{share:7.1%} " for share in shares)


def _measure_agreement_cost(asap_sets: list[EssaySet], other_sets: list[EssaySet]) -> None:
    """Print leave-one-out agreement on folds 1-4, with and without the validity checker."""
    print(f"\n{'With the guard, and without':28}{'QWK':>14}{'r':>18}{'r, unflagged':>18}")
    rows = []
    for essay_set in asap_sets + other_sets:
        trait = essay_set.task.traits[0].name
        essays = [
            essay for essay in essay_set.select_folds(range(1, FOLD_COUNT)) if trait in essay.scores
        ]
        checked_model = Training(essay_set.task, essays).fit()
        with mock.patch.object(training, "fit_validity_checker", _fit_pass_through_checker):
            unchecked_model = Training(essay_set.task, essays).fit()
        analyses = [analyse_text(essay.text, essay_set.task.language) for essay in essays]
        results = checked_model.validity_checker.check_essays(analyses, [Markup()] * len(essays))
        is_unflagged = np.array([not result.flags for result in results])
        pair = [
            _compute_agreement(model, trait, essays, is_unflagged)
            for model in (checked_model, unchecked_model)
        ]
        rows.append(np.array(pair).T.ravel())
        print(f"{essay_set.name:24}" + "".join(f"{metric:9.4f}" for metric in rows[-1]))
    print(
        f"{'ASAP, mean':24}" + "".join(f"{f:9.4f}" for f in np.mean(rows[: len(asap_sets)], axis=0))
    )


def _compute_agreement(
    model: Model, trait: str, essays: list[Essay], is_unflagged: np.ndarray
) -> list[float]:
    held_out = [model.held_out_scores[trait][essay.id] for essay in essays]
    human = np.array([essay.scores[trait] for essay in essays])
    scores, raw = np.array([(prediction.score, prediction.raw) for prediction in held_out]).T
    metrics = (
        compute_qwk(human, scores),
        compute_pearson_r(human, raw),
        compute_pearson_r(human[is_unflagged], raw[is_unflagged]),
    )
    return [metric or 0 for metric in metrics]


def _fit_pass_through_checker(
    task: Task, analyses: Sequence[Analysis], markups: Sequence[Markup]
) -> tuple[ValidityChecker, list[ValidityResult]]:
    return fit_validity_checker(task, [], [])[0], [
        ValidityResult(analysis, ()) for analysis in analyses
    ]


def _measure_speed(essay_set: EssaySet) -> None:
    graded, test = (
        [analyse_text(essay.text) for essay in part] for part in essay_set.split_train_test(0)
    )
    fit_validity_checker(essay_set.task, graded[:50], [Markup()] * 50)
    timestamps = [time.process_time()]
    checker, _ = fit_validity_checker(essay_set.task, graded, [Markup()] * len(graded))
    timestamps.append(time.process_time())
    checker.check_essays(test, [Markup()] * len(test))
    timestamps.append(time.process_time())
    for analysis in test:
        analyse_text(analysis.text)
    timestamps.append(time.process_time())
    fit_seconds, check_seconds, analysis_seconds = np.diff(timestamps)
    print(
        f"\nCPU time on prompt {essay_set.name}: "
        f"{fit_seconds:.2f} s to fit to {len(graded):,} essays, "
        f"{check_seconds / len(test) * 1000:.2f} ms to inspect one, "
        f"{analysis_seconds / len(test) * 1000:.2f} ms to analyse one"
    )
