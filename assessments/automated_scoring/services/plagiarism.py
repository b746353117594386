"""Plagiarism checks of new essays against the prompt's essays, related prompts and corpora."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache, lru_cache

from django.db.models import Exists, OuterRef

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.selectors import scoring_tasks
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.models.matches import PlagiarismMatch
from assessments.automated_scoring.selectors import training_inputs
from assessments.automated_scoring.services import flags, plagiarism_index
from assessments.core import caches
from scoring.integrity import plagiarism
from scoring.integrity.alignment import AlignmentSeeds
from scoring.integrity.index import rank_candidates
from scoring.task import Task
from scoring.text.analysis import Analysis, analyse_text

# The class sizes at which the common phrases are recomputed.
CLASS_SIZES = (0, 4, 6, 8, 12, 16, 24, 32, 48, 64, 100, plagiarism.CLASS_SAMPLE_SIZE)

# The signature of `analyse`, so that a caller can supply a cached version.
TextAnalyser = Callable[[str, str], Analysis]


@dataclass
class PlagiarismResult:
    """The unsaved result of checking `essay_ids`."""

    essay_ids: list[int]
    class_size: int = 0
    new_matches: list[PlagiarismMatch] = field(default_factory=list)
    # Primary keys of stored matches that were rechecked with a larger class sample.
    upheld_ids: list[int] = field(default_factory=list)
    withdrawn_ids: list[int] = field(default_factory=list)


def check_submissions(
    prompt: Prompt, essays: Sequence[Submission], analyser: TextAnalyser = analyse_text
) -> PlagiarismResult:
    """Return the matches of the unchecked `essays`, and recheck open matches of a smaller sample.

    Call it outside a transaction, and call `store_result` inside one.
    """
    unchecked = {essay.pk: essay for essay in essays if not essay.compared and not essay.code}
    if not unchecked:
        return PlagiarismResult([])
    sample = _select_class_sample(prompt)
    matcher = fit_cached_matcher(scoring_tasks.build_task(prompt), sample)
    analyses = {pk: analyser(essay.text, prompt.language) for pk, essay in unchecked.items()}

    @cache
    def prepare_essay(essay: Submission) -> AlignmentSeeds:
        return matcher.prepare_essay(
            analyses.get(essay.pk) or analyse_text(essay.text, prompt.language)
        )

    result = PlagiarismResult(list(unchecked), len(sample))
    ancestor_ids = {ancestor.pk for ancestor in prompt.get_ancestors()}
    keys = {pk: matcher.compute_fingerprints(analysis) for pk, analysis in analyses.items()}
    for essay, other in _iterate_candidate_pairs(prompt, unchecked, keys):
        if match := matcher.match_seeds(prepare_essay(essay), prepare_essay(other)):
            result.new_matches.append(_build_match(essay, match, len(sample), other=other))
            if other.prompt_id not in ancestor_ids:
                result.new_matches.append(
                    _build_match(other, match.swap_texts(), len(sample), other=essay)
                )
    for pk, analysis in analyses.items():
        result.new_matches += _iterate_corpus_matches(prompt, matcher, unchecked[pk], analysis)

    open_flags = Flag.objects.filter(
        submission=OuterRef("submission"), kind=OuterRef("kind"), state=Flag.State.OPEN
    )
    stale_matches = PlagiarismMatch.objects.filter(
        Exists(open_flags), prompt=prompt, class_size__lt=len(sample)
    )
    for stale_match in stale_matches.select_related("submission", "other"):
        is_upheld = stale_match.other is None or matcher.match_seeds(
            prepare_essay(stale_match.submission), prepare_essay(stale_match.other)
        )
        (result.upheld_ids if is_upheld else result.withdrawn_ids).append(stale_match.pk)
    return result


def store_result(result: PlagiarismResult) -> None:
    """Store `result`, and update the flags of the affected essays."""
    if not result.essay_ids:
        return
    Submission.with_hidden.filter(pk__in=result.essay_ids).update(compared=True)
    PlagiarismMatch.objects.filter(pk__in=result.upheld_ids).update(class_size=result.class_size)
    withdrawn = PlagiarismMatch.objects.filter(pk__in=result.withdrawn_ids)
    changed_essay_ids = set(withdrawn.values_list("submission", flat=True))
    withdrawn.delete()
    stored = PlagiarismMatch.objects.filter(
        submission__in={match.submission_id for match in result.new_matches}
    )
    stored_keys = set(stored.values_list("submission", "other", "title"))
    new_matches = [
        match
        for match in result.new_matches
        if (match.submission_id, match.other_id, match.title) not in stored_keys
    ]
    PlagiarismMatch.objects.bulk_create(new_matches, ignore_conflicts=True)
    flags.sync_match_flags(
        changed_essay_ids | {match.submission_id for match in new_matches}, new_matches
    )


def _iterate_candidate_pairs(
    prompt: Prompt, unchecked: dict[int, Submission], keys: dict[int, list[int]]
) -> Iterator[tuple[Submission, Submission]]:
    prompt_ids = get_related_prompt_ids(prompt)
    postings = plagiarism_index.index_and_query(prompt.pk, prompt_ids, keys)
    students = {essay.student_id for essay in unchecked.values() if essay.student_id}
    essay_ids_by_student: defaultdict[int | None, set[int]] = defaultdict(set)
    for student, pk in Submission.objects.filter(student__in=students).values_list("student", "pk"):
        essay_ids_by_student[student].add(pk)
    pairs = {
        (pk, other) if other not in unchecked else (min(pk, other), max(pk, other))
        for pk, essay in unchecked.items()
        for other in rank_candidates(
            (postings[key] for key in keys[pk]), essay_ids_by_student[essay.student_id] | {pk}
        )
    }
    essays = (
        Submission.objects.in_bulk({other for _, other in pairs} - unchecked.keys()) | unchecked
    )
    for pk, other in sorted(pairs):
        if other in essays and not _has_same_writer(unchecked[pk], essays[other]):
            yield unchecked[pk], essays[other]


def get_related_prompt_ids(prompt: Prompt) -> list[int]:
    """Return the ids of the root ancestor of `prompt` and of all its descendants."""
    prompt_ids = frontier = [[prompt, *prompt.get_ancestors()][-1].pk]
    while frontier := list(
        Prompt.objects.filter(copied_from__in=frontier).values_list("pk", flat=True)
    ):
        prompt_ids = prompt_ids + frontier
    return prompt_ids


def _has_same_writer(essay: Submission, other: Submission) -> bool:
    """Return True if one essay replaces the other, or one has no account and the names match."""
    if essay.pk == other.replaces_id or other.pk == essay.replaces_id:
        return True
    can_compare_names = essay.student_name and not (essay.student_id and other.student_id)
    return (
        bool(can_compare_names) and essay.student_name.casefold() == other.student_name.casefold()
    )


def _select_class_sample(prompt: Prompt) -> tuple[int, ...]:
    """Return the ids of the earliest essays, one per writer, so that all workers use one sample."""
    rows = prompt.submissions.filter(code="").values_list("pk", "student", "student_name")
    by_writer: dict[object, int] = {}
    for pk, student, name in rows[: 2 * plagiarism.CLASS_SAMPLE_SIZE]:
        by_writer.setdefault(student or name.casefold() or -pk, pk)
    return tuple(by_writer.values())[: max(size for size in CLASS_SIZES if size <= len(by_writer))]


@caches.register_cache
@lru_cache(maxsize=8)
def fit_cached_matcher(task: Task, sample: tuple[int, ...]) -> plagiarism.PlagiarismMatcher:
    texts = Submission.objects.filter(pk__in=sample).values_list("text", flat=True)
    return plagiarism.fit_matcher(task, [analyse_text(text, task.language) for text in texts])


def _iterate_corpus_matches(
    prompt: Prompt, matcher: plagiarism.PlagiarismMatcher, essay: Submission, analysis: Analysis
) -> Iterator[PlagiarismMatch]:
    task = matcher.task
    for index, match in matcher.find_corpus_matches(analysis):
        text = (*task.sources, *task.background, *task.references)[index]
        row = _build_match(
            essay, match, plagiarism.CLASS_SAMPLE_SIZE, title=_get_document_title(prompt, text)
        )
        for passage in row.passages:
            passage["quote"] = text[slice(*passage["other_span"])]
        yield row


def _get_document_title(prompt: Prompt, text: str) -> str:
    document = training_inputs.get_prompt_documents(prompt).filter(text=text).first()
    return document.title if document else "A model answer"


def _build_match(
    essay: Submission, match: plagiarism.TextMatch, class_size: int, **source_fields: object
) -> PlagiarismMatch:
    return PlagiarismMatch(
        submission=essay,
        prompt_id=essay.prompt_id,
        kind=match.kind,
        share=match.share,
        reason=match.reason,
        passages=[asdict(passage) for passage in match.passages],
        class_size=class_size,
        **source_fields,
    )
