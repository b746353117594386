"""Each student's grade of record, and whether its inputs have changed since its release.

Every page, export and API body reads released grades through `get_grades_of_record`. A grade is
found to be out of date by comparison, so no writer of ratings, rubrics or flags has to report.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, TypedDict

from django.db.models import (
    Exists,
    OuterRef,
    Q,
    QuerySet,
    StringAgg,
    Subquery,
    TextField,
    Value,
)
from django.db.models.functions import Cast, Concat, Replace

from assessments.assignments.models.prompts import Trait
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.flags import Flag, get_flag_title
from assessments.courses.models import Enrolment, Role
from assessments.grading.models import Annotation, Grade, RegradeRequest, Review
from assessments.ratings.models.ratings import ResolvedScore

# Primary keys of submissions: a collection, or for more than a page `queryset.values("pk")`.
type EssayIds = Collection[int] | QuerySet[Submission, Any]

ESSAY_REPLACED = "The essay was replaced."
REPLACEMENT_REMOVED = "The essay that had replaced this one was removed."
RUBRIC_CHANGED = "The rubric changed."
SCORE_CHANGED = "A score was added, changed or withdrawn."
RATER_NEEDED = "The scoring plan now asks for another rater."
COMMENTS_CHANGED = "An inline comment was added, changed or deleted."
EXEMPTION_CHANGED = "The student's exemptions changed."


class GradeInputs(TypedDict):
    """What a grade depends on. It is stored as JSON, so keys that are trait ids are strings."""

    essay_id: int
    # By trait id: [minimum, maximum, step, notation, letters, is_overall], then weight unless 1.
    rubric: dict[str, list[Any]]
    # By trait id: the score or code that a person gave, or else accepted.
    scores: dict[str, float | str]
    needs_rater: bool
    confirmed_flags: list[str]
    # The sorted digests of the inline comments.
    annotations: list[str]
    # [from mechanics, from machine scoring, the ids of the traits that are left out]. None if the
    # student has been removed from the course.
    exemptions: list[Any] | None


def get_replacement_chains(essay_ids: EssayIds) -> dict[int, list[int]]:
    """Map each essay in the replacement chains of `essay_ids` to its chain's ids, oldest first.

    An essay that neither replaces nor is replaced has no entry. There is one query for each link
    of the longest chain, plus one.
    """
    successors: dict[int, int] = {}
    frontier = essay_ids
    while True:
        links = Submission.with_hidden.filter(
            Q(pk__in=frontier) | Q(replaces__in=frontier), replaces__isnull=False
        )
        rows = links.order_by().values_list("replaces", "pk")
        new_links = {earlier: later for earlier, later in rows if earlier not in successors}
        if not new_links:
            break
        successors |= new_links
        frontier = {*new_links, *new_links.values()}
    chains = {}
    for first_id in successors.keys() - successors.values():
        chain = [first_id]
        while chain[-1] in successors:
            chain.append(successors[chain[-1]])
        chains.update(dict.fromkeys(chain, chain))
    return chains


def get_regrade_requests(essay: Submission) -> QuerySet[RegradeRequest]:
    """Return the regrade requests on all essays in the chain of `essay`, oldest first."""
    chain_ids = {essay.pk, *get_replacement_chains([essay.pk])}
    return RegradeRequest.objects.filter(submission__in=chain_ids)


def get_grades_of_record(
    essay_ids: EssayIds, deferred_fields: Collection[str] = ()
) -> dict[int, Grade]:
    """Map essay ids to the latest grade in their replacement chain that is not withdrawn.

    An essay without one has no entry. The result also covers the other essays of each chain.
    """
    chains = get_replacement_chains(essay_ids)
    grades = Grade.objects.exclude_withdrawn().filter(
        Q(submission__in=essay_ids) | Q(submission__in=chains)
    )
    return {
        essay_id: grade
        for grade in grades.defer(*deferred_fields).order_by("pk")
        for essay_id in chains.get(grade.submission_id, [grade.submission_id])
    }


def get_grade_of_record(essay: Submission) -> Grade | None:
    return get_grades_of_record([essay.pk]).get(essay.pk)


def filter_graded_essays(essays: QuerySet[Submission]) -> QuerySet[Submission]:
    """Return those of `essays` that carry a grade of record, except those of removed students.

    For counting in SQL: `essays` must include replaced ones. A replacement chain has at most one
    grade that is not withdrawn, because a release withdraws the earlier ones.
    """
    enrolments = Enrolment.objects.filter(
        role=Role.STUDENT, user=OuterRef("student"), course=OuterRef("prompt__course")
    )
    grades = Grade.objects.exclude_withdrawn().filter(submission=OuterRef("pk"))
    return essays.filter(Q(student=None) | Exists(enrolments), Exists(grades))


def get_grade_inputs(essay_ids: EssayIds) -> dict[int, GradeInputs]:
    """Return the present inputs of each of `essay_ids` that is not replaced.

    Every column that is read here must also be in the key of `_group_graded_essays`.
    """
    essays = Submission.objects.filter(pk__in=essay_ids, replacement=None).order_by()
    rubrics: dict[int, dict[str, list[Any]]] = defaultdict(dict)
    mechanics_ids = defaultdict(list)
    for trait in Trait.objects.filter(prompt__in=essays.values("prompt")).order_by("pk"):
        scale = [trait.minimum, trait.maximum, trait.step, trait.notation, trait.letters]
        weight = [] if trait.weight == 1 else [trait.weight]
        rubrics[trait.prompt_id][str(trait.pk)] = [*scale, trait.is_overall, *weight]
        if trait.is_mechanics:
            mechanics_ids[trait.prompt_id].append(trait.pk)

    reviews = Review.objects.filter(submission__in=essay_ids).order_by("pk")
    scores = defaultdict(dict, reviews.values_list("submission", "accepted"))
    awaiting_rater = set()
    for essay_id, trait_id, value, code, needs in ResolvedScore.objects.filter(
        submission__in=essay_ids
    ).values_list("submission", "trait", "value", "code", "needs"):
        scores[essay_id][str(trait_id)] = code or value
        if needs:
            awaiting_rater.add(essay_id)

    confirmed_kinds = defaultdict(list)
    flags = Flag.objects.filter(submission__in=essay_ids, state=Flag.State.CONFIRMED)
    for essay_id, kind in flags.order_by("kind").values_list("submission", "kind"):
        confirmed_kinds[essay_id].append(kind)

    digests = defaultdict(list)
    annotations = Annotation.objects.filter(submission__in=essay_ids).order_by()
    for essay_id, digest in annotations.values_list("submission", "digest"):
        digests[essay_id].append(digest)

    enrolments = Enrolment.objects.filter(role=Role.STUDENT, user__in=essays.values("student"))
    exemptions = {
        row[:2]: row[2:]
        for row in enrolments.values_list(
            "course", "user", "exempt_from_mechanics", "exempt_from_machine"
        )
    }

    inputs = {}
    for essay_id, prompt_id, course_id, student_id in essays.values_list(
        "pk", "prompt", "prompt__course", "student"
    ):
        exempt = exemptions.get((course_id, student_id)) if student_id else (False, False)
        rubric = rubrics[prompt_id]
        inputs[essay_id] = GradeInputs(
            essay_id=essay_id,
            rubric=rubric,
            scores={key: score for key, score in scores[essay_id].items() if key in rubric},
            needs_rater=essay_id in awaiting_rater,
            confirmed_flags=confirmed_kinds[essay_id],
            annotations=sorted(digests[essay_id]),
            exemptions=[*exempt, mechanics_ids[prompt_id] if exempt[0] else []] if exempt else None,
        )
    return inputs


def get_fingerprints(essay_ids: EssayIds) -> dict[int, str]:
    """Return a digest of each essay's inputs, with which a form detects a concurrent change.

    It omits the inline comments, which are saved while that form is open.
    """
    return {
        essay_id: hashlib.sha256(
            json.dumps({**inputs, "annotations": []}, sort_keys=True).encode()
        ).hexdigest()[:16]
        for essay_id, inputs in get_grade_inputs(essay_ids).items()
    }


def find_outdated_grades(
    essay_ids: EssayIds, grades: Mapping[int, Grade] | None = None
) -> dict[int, list[str]]:
    """Map each of `essay_ids` whose grade of record is out of date to the reasons.

    `grades` is `get_grades_of_record(essay_ids)`, if the caller has it. Replaced essays and those
    of removed students have no entry.
    """
    if grades is None:
        groups = _group_graded_essays(essay_ids)
        if not groups:
            return {}
        sample_ids = [group[0] for group in groups]
        sample_reasons = find_outdated_grades(sample_ids, get_grades_of_record(sample_ids))
        return {
            essay_id: sample_reasons[group[0]]
            for group in groups
            if group[0] in sample_reasons
            for essay_id in group
        }
    if not grades:
        return {}
    return {
        essay_id: reasons
        for essay_id, inputs in get_grade_inputs(essay_ids).items()
        if essay_id in grades and (reasons := _compare_inputs(grades[essay_id], inputs))
    }


def _group_graded_essays(essay_ids: EssayIds) -> list[list[int]]:
    """Partition the current essays that may have a grade of record, in two queries.

    The essays of a group have the same prompt, snapshot, stored inputs and present inputs, so
    `_compare_inputs` gives one result for all of them. An essay that can only inherit a grade from
    its replacement chain is a group of its own.
    """
    same_essay = {"submission": OuterRef("submission")}
    enrolments = Enrolment.objects.filter(
        role=Role.STUDENT,
        user=OuterRef("submission__student"),
        course=OuterRef("submission__prompt__course"),
    )
    scores = ResolvedScore.objects.filter(**same_essay)
    flags = Flag.objects.filter(state=Flag.State.CONFIRMED, **same_essay)
    reviews = Review.objects.filter(**same_essay).order_by("-pk")
    essay_id_entry = Concat(Value('"essay_id": '), "submission", output_field=TextField())
    key = {
        # Any other `essay_id` stays in the text, and so separates the groups.
        "stored_inputs": Replace(
            Cast("inputs", TextField()), essay_id_entry, output_field=TextField()
        ),
        "stored_marks": Cast("marks", TextField()),
        "scores": _serialize_rows(scores, "submission", "trait", "value", "code", "needs"),
        "accepted": Subquery(reviews.values(text=Cast("accepted", TextField()))[:1]),
        "flags": _serialize_rows(flags, "submission", "kind"),
        "digests": _serialize_rows(Annotation.objects.filter(**same_essay), "submission", "digest"),
        "is_unmatched": Q(submission__student=None),
        "exemptions": _serialize_rows(
            enrolments, "user", "exempt_from_mechanics", "exempt_from_machine"
        ),
    }
    graded = Grade.objects.exclude_withdrawn().filter(
        submission__in=essay_ids, submission__replacement=None
    )
    id_lists = (
        graded.order_by()
        .values("submission__prompt", "code", **key)
        .annotate(ids=StringAgg(Cast("submission", TextField()), Value(",")))
    )
    inheriting = Submission.objects.filter(
        ~Exists(Grade.objects.exclude_withdrawn().filter(submission=OuterRef("pk"))),
        pk__in=essay_ids,
        replaces__isnull=False,
        replacement=None,
    )
    return [
        *([*map(int, row["ids"].split(","))] for row in id_lists),
        *([pk] for pk in inheriting.values_list("pk", flat=True)),
    ]


def _serialize_rows(rows: QuerySet[Any], shared_field: str, *field_names: str) -> Subquery[Any]:
    """Return a subquery for one string of the fields of `rows`, which agree on `shared_field`."""
    parts = [part for name in field_names for part in (name, Value(":"))]
    text = StringAgg(Concat(*parts, output_field=TextField()), Value(","))
    return Subquery(rows.order_by().values(shared_field).annotate(text=text).values("text"))


def _compare_inputs(grade: Grade, current: GradeInputs) -> list[str]:
    stored = {**current, "annotations": [], **grade.inputs}
    if stored == current or current["exemptions"] is None:
        return []
    is_replaced = stored["essay_id"] != current["essay_id"]
    is_graded_essay = grade.submission_id == current["essay_id"]
    changes = {
        REPLACEMENT_REMOVED if is_graded_essay else ESSAY_REPLACED: is_replaced,
        RUBRIC_CHANGED: stored["rubric"] != current["rubric"],
        EXEMPTION_CHANGED: stored["exemptions"] not in (None, current["exemptions"]),
    }
    # Scores and flags are comparable only within one essay.
    if not is_replaced:
        changes[SCORE_CHANGED] = any(
            _has_score_changed(grade, key, stored["scores"].get(key), current["scores"].get(key))
            for key in current["rubric"]
        )
        changes[COMMENTS_CHANGED] = stored["annotations"] != current["annotations"]
        changes[RATER_NEEDED] = current["needs_rater"] and not stored["needs_rater"]
        for kind in sorted({*stored["confirmed_flags"]} ^ {*current["confirmed_flags"]}):
            state = "was" if kind in current["confirmed_flags"] else "is no longer"
            changes[f"A flag {state} confirmed: {get_flag_title(kind).lower()}."] = True
    return [reason for reason, has_changed in changes.items() if has_changed]


def _has_score_changed(
    grade: Grade, trait_key: str, stored: float | str | None, current: float | str | None
) -> bool:
    """Return True if `current` differs from both `stored` and the released score."""
    return current != stored and (current is None or current != grade.get_value(int(trait_key)))
