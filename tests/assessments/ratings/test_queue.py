"""Tests of leases, routing and admission in the rating queue."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from threading import Barrier

import pytest
from django.db import IntegrityError, connection, transaction

from assessments.ratings.models.plans import AnchorAnswer, EssayLease
from assessments.ratings.models.ratings import Rating, ResolvedScore
from assessments.ratings.selectors.progress import get_rating_progress
from assessments.ratings.services import anchors, plans, rater_statuses, rating_queue
from assessments.ratings.services.rating_queue import acquire_lease, submit_rating
from scoring.errors import InputError
from tests.support.factories import make_user
from tests.support.rating_builders import get_essay_quality, import_reads, make_essays, make_version

PAST_TIME = datetime(2000, 1, 1, tzinfo=UTC)


@pytest.fixture(autouse=True)
def seeded_random(monkeypatch):
    monkeypatch.setattr(rating_queue, "_random", random.Random(0))


def open_window(prompt, **settings):
    plans.save_plan(prompt, None, {"second_read_share": 0, "check_share": 0, **settings})
    plans.set_window(prompt, None, True)


def rate_queued_essays(prompt, rater, max_count=1000, mark=get_essay_quality):
    done = []
    while len(done) < max_count and (lease := acquire_lease(prompt, rater)):
        submit_rating(lease, dict.fromkeys(lease.get_traits(), mark(lease.submission)))
        done.append(lease)
    return done


def test_concurrent_raters_never_lease_same_essay(transactional_db, course, prompt):
    raters = [make_user(course=course, role="rater") for _ in range(12)]
    make_essays(prompt, 24)
    open_window(prompt, second_read_share=100)
    together = Barrier(len(raters))

    def run_session(rater):
        try:
            together.wait()
            first = acquire_lease(prompt, rater)
            together.wait()
            return first.submission_id, rate_queued_essays(prompt, rater)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(raters)) as pool:
        firsts, _ = zip(*pool.map(run_session, raters), strict=True)
    assert len(set(firsts)) == 12
    for rater in raters:
        rate_queued_essays(prompt, rater)
    reads = list(Rating.objects.values_list("submission", "rater"))
    assert len(reads) == len(set(reads)) == EssayLease.objects.count() == 48
    assert set(Counter(essay for essay, _ in reads).values()) == {2}


def test_constraint_rejects_second_lease_holder(prompt, raters):
    make_essays(prompt, 1)
    open_window(prompt)
    lease = acquire_lease(prompt, raters[0])
    assert (acquire_lease(prompt, raters[0]), acquire_lease(prompt, raters[1])) == (lease, None)
    lease.pk, lease.rater = None, raters[1]
    with pytest.raises(IntegrityError), transaction.atomic():
        lease.save()


def test_rating_after_lease_expiry_is_stored(prompt, trait, raters):
    make_essays(prompt, 1)
    open_window(prompt)
    late = acquire_lease(prompt, raters[0])
    EssayLease.objects.update(expires_at=PAST_TIME)
    rate_queued_essays(prompt, raters[1], mark=lambda essay: 4)
    submit_rating(late, {trait: 3})
    submit_rating(late, {trait: 3})
    assert ResolvedScore.objects.get().reads == [[raters[1].pk, 4], [raters[0].pk, 3]]
    assert Rating.objects.count() == 2


def test_released_lease_is_offered_only_to_other_raters(prompt, trait, raters):
    make_essays(prompt, 1)
    open_window(prompt)
    lease = acquire_lease(prompt, raters[0])
    rating_queue.release_leases(EssayLease.objects.all())
    assert acquire_lease(prompt, raters[0]) is None
    with pytest.raises(InputError, match="gone back"):
        submit_rating(lease, {trait: 3})
    assert len(rate_queued_essays(prompt, raters[1])) == 1


def test_second_reads_link_raters_in_separate_sessions(course, prompt):
    raters = [make_user(course=course, role="rater") for _ in range(4)]
    make_essays(prompt, 36)
    open_window(prompt, second_read_share=40)
    for shift in (raters[:2], raters[2:]):
        for rater in shift * 7:
            rate_queued_essays(prompt, rater, max_count=1)
    pairs = {frozenset(key for key, _ in record.reads) for record in ResolvedScore.objects.all()}
    early, late = ({rater.pk for rater in shift} for shift in (raters[:2], raters[2:]))
    assert any(pair & early and pair & late for pair in pairs)
    assert set().union(*(pair for pair in pairs if len(pair) == 2)) == early | late


def test_checks_and_remarks_do_not_change_scores(
    prompt, trait, course_administrator, raters, monkeypatch
):
    monkeypatch.setattr(rating_queue, "READS_BEFORE_REMARK", 3)
    check = make_essays(prompt, 13)[0]
    anchors.save_anchor(check, course_administrator, "check", {trait: 2})
    open_window(prompt, check_share=30, remark_share=30)
    marks = iter(range(1000))
    done = rate_queued_essays(prompt, raters[0], mark=lambda essay: next(marks) % 6 + 1)
    purposes = Counter(lease.purpose for lease in done)
    assert (purposes["read"], purposes["check"]) == (12, 1) and purposes["remark"]
    assert len({(lease.submission_id, lease.purpose) for lease in done}) == len(done)
    first_marks = {
        record.submission_id: record.marks[str(trait.pk)]
        for record in done
        if record.purpose == "read"
    }
    assert dict(ResolvedScore.objects.values_list("submission", "value")) == {
        **first_marks,
        check.pk: 2,
    }
    assert AnchorAnswer.objects.get().use == "check"


def test_stand_in_reads_are_leased_after_all_first_reads(prompt, raters):
    make_version(prompt, dict.fromkeys(make_essays(prompt, 4), 3))
    open_window(prompt, machine_reads=True)
    rate_queued_essays(prompt, raters[0], max_count=2)
    assert [lease.purpose for lease in rate_queued_essays(prompt, raters[1])] == ["read"] * 2 + [
        "routed"
    ] * 2


def test_adjudication_excludes_essays_rated_by_adjudicator(
    prompt, trait, course_administrator, raters
):
    (essay,) = make_essays(prompt, 1)
    import_reads(trait, [(essay, raters[0].pk, "off_topic"), (essay, "bo", 4)])
    with pytest.raises(InputError, match="not an adjudicator"):
        acquire_lease(prompt, raters[2], adjudicating=True)
    for name in ("ann", "cy"):
        rater_statuses.make_adjudicator(prompt, name, course_administrator)
    assert acquire_lease(prompt, raters[0], adjudicating=True) is None
    submit_rating(acquire_lease(prompt, raters[2], adjudicating=True), {trait: 3})
    assert ResolvedScore.objects.values_list("value", "basis", "needs").get() == (
        3,
        "adjudicated",
        "",
    )


def test_suspension_requeues_essays_and_rejects_new_ratings(
    prompt, trait, course_administrator, raters
):
    make_essays(prompt, 4)
    open_window(prompt)
    kept, *requeued = rate_queued_essays(prompt, raters[0], max_count=3)
    held = acquire_lease(prompt, raters[0])
    since = requeued[0].submission.ratings.get().created_at
    assert rater_statuses.suspend_rater(prompt, "ann", course_administrator, "Drifting", since) == 2
    assert (get_rating_progress(prompt).unread, ResolvedScore.objects.get().submission) == (
        3,
        kept.submission,
    )
    for refused in (
        lambda: submit_rating(held, {trait: 3}),
        lambda: acquire_lease(prompt, raters[0]),
    ):
        with pytest.raises(InputError, match="suspended"):
            refused()
    rater_statuses.reinstate_rater(prompt, "ann", course_administrator)
    assert [lease.submission for lease in rate_queued_essays(prompt, raters[0])] == [
        held.submission
    ]
    assert len(rate_queued_essays(prompt, raters[1])) == 2
    trail = set(prompt.audit_entries.values_list("summary", flat=True))
    assert {"Suspended ann: Drifting", "Withdrew the rating by ann", "Reinstated ann"} <= trail


def test_queue_requires_qualification_and_open_window(prompt, trait, course_administrator, raters):
    ann, (*tests, _) = raters[0], make_essays(prompt, 6)
    sitting = [
        anchors.save_anchor(essay, course_administrator, "qualification", {trait: 3})
        for essay in tests
    ]

    def submit_attempt(attempt, marks):
        for anchor, mark in zip(sitting, marks, strict=True):
            anchors.answer_qualification(anchor, ann, attempt, {trait: mark})

    def get_refusal_message():
        with pytest.raises(InputError) as refused:
            acquire_lease(prompt, ann)
        return str(refused.value)

    assert "Pass the qualification" in get_refusal_message()
    submit_attempt(1, [3, 3, 3, 3, "blank"])
    submit_attempt(1, [3] * 5)
    submit_attempt(2, [3, 3, 4, 4, 2])
    assert "used your attempts" in get_refusal_message()
    rater_statuses.grant_attempt(prompt, "ann", course_administrator)
    submit_attempt(3, [3, 3, 3, 4, 2])
    assert "window is closed" in get_refusal_message()
    open_window(prompt)
    assert len(rate_queued_essays(prompt, ann)) == 1
