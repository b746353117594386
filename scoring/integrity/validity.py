"""The validity check before scoring: it selects the tokens to score and raises review flags."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from scoring.integrity.cohort_detector import CohortDetector, fit_cohort_detector
from scoring.integrity.exclusions import ExcludedSpans, find_exclusions
from scoring.integrity.language import detect_language_flags
from scoring.integrity.obfuscation import detect_obfuscation
from scoring.integrity.prompt_phrases import PromptPhraseIndex
from scoring.integrity.rule_based_detector import RuleBasedDetector
from scoring.integrity.substance import SubstanceDetector, fit_substance_detector
from scoring.integrity.word_batch import iterate_batches
from scoring.integrity.word_sequence import WordSequence, is_in_language
from scoring.results import Flag
from scoring.task import Markup, Task, TaskKind
from scoring.text.analysis import Analysis, analyse_text
from scoring.text.boilerplate import remove_boilerplate
from scoring.text.languages import UNDETERMINED_LANGUAGE

MAX_SPANS = 1000
# These flags suppress the detector, which would also report the remainder as short, off topic and
# shuffled.
OVERRIDING_KINDS = frozenset({"other_language", "nonsense", "mostly_prompt", "mostly_source"})


@dataclass(frozen=True, eq=False)
class ValidityResult:
    # The tokens to score. If there are none, `flags` is not empty.
    credited: Analysis
    # At most one of each kind.
    flags: tuple[Flag, ...]


@dataclass(frozen=True, eq=False)
class ValidityChecker:
    kind: TaskKind
    phrase_index: PromptPhraseIndex
    # False where the class writes in a language other than the task's, or one without word lists.
    is_language_supported: bool
    # None for short answers, which can be correct with few words or with the source's words.
    detector: CohortDetector | RuleBasedDetector | None
    # None for short answers, and unless `is_language_supported`.
    substance_detector: SubstanceDetector | None = None

    def check_essay(self, analysis: Analysis, markup: Markup) -> ValidityResult:
        return self.check_essays([analysis], [markup])[0]

    def check_essays(
        self, analyses: Sequence[Analysis], markups: Sequence[Markup]
    ) -> list[ValidityResult]:
        """Check essays in batches, which is faster. No result depends on the other essays."""
        return self._add_detector_flags(self._apply_exclusions(analyses, markups), {})

    def _apply_exclusions(
        self, analyses: Sequence[Analysis], markups: Sequence[Markup]
    ) -> list[ValidityResult]:
        """Return the exclusions and flags that do not depend on the class."""
        bodies = [remove_boilerplate(analysis) for analysis in analyses]
        is_prose = self.is_language_supported and self.kind == "essay"
        results_by_body: dict[Analysis, tuple[ExcludedSpans | None, Flag | None]] = {}
        for batch in iterate_batches([body for body in bodies if body.word_count]):
            language_flag_by_essay = detect_language_flags(batch) if is_prose else {}
            prose_indices = (
                set(range(len(batch.sizes))) - set(language_flag_by_essay) if is_prose else set()
            )
            exclusions = find_exclusions(batch, self.phrase_index, prose_indices)
            results_by_body |= {
                body: (exclusions.get(index), language_flag_by_essay.get(index))
                for index, body in enumerate(batch.analyses)
            }
        results = []
        for analysis, body, markup in zip(analyses, bodies, markups, strict=True):
            exclusion, language_flag = results_by_body.get(body, (None, None))
            flags = detect_obfuscation(analysis, markup) + (
                [language_flag] if language_flag else []
            )
            if exclusion:
                body, flags = exclusion.credited, flags + exclusion.flags
            if not (flags or body.word_count):
                flags = [
                    Flag(
                        "too_short",
                        "No word earns credit.",
                        WordSequence.from_analysis(analysis).full_spans,
                    )
                ]
            results.append(ValidityResult(body, tuple(flags)))
        return results

    def _add_detector_flags(
        self, results: list[ValidityResult], cached_flags: Mapping[Analysis, list[Flag]]
    ) -> list[ValidityResult]:
        """Return `results` with the detectors' flags, reusing those in `cached_flags`."""
        eligible = [
            result.credited
            for result in results
            if result.credited.word_count
            and OVERRIDING_KINDS.isdisjoint(flag.kind for flag in result.flags)
        ]
        detector_flags = {essay: cached_flags.get(essay, []) for essay in eligible}
        detectors = [detector for detector in (self.detector, self.substance_detector) if detector]
        uncached = [essay for essay in detector_flags if detectors and essay not in cached_flags]
        for batch in iterate_batches(uncached):
            for detector in detectors:
                for essay, flags in zip(batch.analyses, detector.detect_flags(batch), strict=True):
                    detector_flags[essay] += flags
        return [_merge_flags(result, detector_flags.get(result.credited, [])) for result in results]


def fit_validity_checker(
    task: Task, analyses: Sequence[Analysis], markups: Sequence[Markup]
) -> tuple[ValidityChecker, list[ValidityResult]]:
    """Return a checker for `task`, and its leave-one-out result for each of `analyses`."""
    is_essay = task.kind == "essay"
    prompt, *sources = (analyse_text(text, task.language) for text in (task.prompt, *task.sources))
    is_language_supported = (
        task.language != UNDETERMINED_LANGUAGE
        and sum(map(is_in_language, analyses)) >= len(analyses) // 2
    )
    checker = ValidityChecker(
        task.kind,
        PromptPhraseIndex.from_texts(prompt, sources if is_essay else ()),
        is_language_supported,
        None,
    )
    results = checker._apply_exclusions(analyses, markups)
    cached_flags: dict[Analysis, list[Flag]] = {}
    if is_essay:
        keywords = (synonym for synonyms in task.keywords for synonym in synonyms)
        answers = (*task.references, *task.key_sentences, *task.notions, *keywords)
        task_texts = [prompt, *sources, *(analyse_text(text, task.language) for text in answers)]
        essays = [result.credited for result in results]
        detector, cached_flags = fit_cohort_detector(essays, task_texts)
        checker = replace(checker, detector=detector or RuleBasedDetector.from_texts(task_texts))
        if is_language_supported:
            substance_detector, substance_flags = fit_substance_detector(essays, prompt)
            checker = replace(checker, substance_detector=substance_detector)
            for essay, flags in cached_flags.items():
                flags.extend(substance_flags[essay])
    return checker, checker._add_detector_flags(results, cached_flags)


def _merge_flags(result: ValidityResult, extra_flags: list[Flag]) -> ValidityResult:
    by_kind: dict[str, Flag] = {}
    for flag in (*result.flags, *extra_flags):
        by_kind.setdefault(flag.kind, replace(flag, spans=flag.spans[:MAX_SPANS]))
    return ValidityResult(result.credited, tuple(by_kind.values()))
