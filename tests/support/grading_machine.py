"""A Hypothesis state machine that applies each operation to the product and to the oracle."""

import itertools
import sys
from collections import Counter
from contextlib import ExitStack

import pytest
from django.db import connection, transaction
from hypothesis import note
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import prompts, replacement, submissions
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.services import flags
from assessments.courses.services import courses, rosters
from assessments.grading.services import grades
from assessments.imports.models import UploadedEssay
from assessments.imports.services import authorship, uploads
from assessments.privacy.services import deletion, privacy
from assessments.ratings.services import ratings
from assessments.wellbeing.models import Alert
from corpora.schemas.rosters import RosterStudent
from scoring import results
from scoring.errors import InputError
from tests.support import factories
from tests.support import grading_interfaces as interfaces
from tests.support.fixtures.api import ApiTestClient
from tests.support.fixtures.grading import create_client
from tests.support.forms import extract_page_text, submit_form
from tests.support.grading_oracle import ExpectedAssignment, ExpectedEssay
from tests.support.upload_steps import save_upload_preview, upload_and_preview

STUDENT_COUNT = 3
MAX_TRAITS = 4
SCORES = range(9)
BOOLEANS = (False, True)
RARELY_ENABLED = ("rerelease_grade", "keep_grade")

# By name: the method, its `get_candidates`, and the possible values of its keyword arguments.
OPERATIONS = {}


def define_operation(get_candidates=lambda machine: [()], **choices):
    """Register an operation. Its method returns False if it was refused or had no effect.

    It is enabled while `get_candidates(machine)` is not empty, and receives the items of one of
    those tuples as positional arguments.
    """

    def register_method(method):
        OPERATIONS[method.__name__] = method, get_candidates, choices
        return method

    return register_method


def select_essays(predicate=lambda assignment, essay: True, *, replaced=False):
    """Return a `get_candidates` for (assignment, essay) pairs. `replaced` adds earlier essays."""
    return lambda machine: [
        (assignment, essay)
        for assignment in machine.assignments
        for chain in assignment.chains
        for essay in (chain if replaced else chain[-1:])
        if predicate(assignment, essay)
    ]


def list_assignments(machine):
    return [(assignment,) for assignment in machine.assignments]


def list_traits(machine):
    return [
        (assignment, trait_id)
        for assignment in machine.assignments
        for trait_id in assignment.maxima
    ]


def list_students(machine):
    return [(student,) for student in machine.students]


def list_enrolled(machine):
    return [(student,) for student in machine.students if student.pk not in machine.removed_ids]


def list_writers(machine):
    writers = [*(student for (student,) in list_enrolled(machine)), None]
    return list(itertools.product(machine.assignments, writers))


def list_outdated(machine):
    return [
        (assignment, essay)
        for assignment in machine.assignments
        for essay in machine.list_active_essays(assignment)
        if assignment.is_outdated(essay)
    ]


def list_flags(_machine):
    return [(flag,) for flag in Flag.objects.order_by("submission", "kind")]


def load_essay(essay):
    return Submission.objects.get(pk=essay.pk)


def load_prompt(assignment):
    return Prompt.objects.get(pk=assignment.pk)


def load_traits(scores):
    return {Trait.objects.get(pk=trait_id): score for trait_id, score in scores.items()}


def get_machine_scores(assignment, essay):
    """Return the machine's scores by trait id, for the traits that no person has scored."""
    scores = MachineScore.objects.filter_current().filter(submission=essay.pk).exclude(score=None)
    return {
        trait_id: score
        for trait_id, score in scores.values_list("trait", "score")
        if trait_id not in essay.human_scores and score <= assignment.maxima[trait_id]
    }


def build_scores(assignment, score):
    maxima = assignment.maxima.items()
    return {pk: (score + offset) % (maximum + 1) for offset, (pk, maximum) in enumerate(maxima)}


class GradingMachine(RuleBasedStateMachine):
    """One course. Each run is a savepoint, which `teardown` rolls back."""

    def __init__(self, counts: Counter, *, prefers_uncovered: bool):
        super().__init__()
        self.counts, self.serial = counts, itertools.count(1)
        self.prefers_uncovered, self.covered, self.step_count = prefers_uncovered, set(), 0
        self.assignments, self.students, self.student_clients = [], [], {}
        self.removed_ids, self.alert_ids = set(), set()
        # The essay that holds each disclosed sentence. It stays here if the essay is deleted.
        self.disclosures = {}
        self.exit_stack = ExitStack()
        self.exit_stack.enter_context(transaction.atomic())
        self.exit_stack.callback(transaction.set_rollback, True)

    @initialize(score=st.sampled_from(SCORES))
    def create_course(self, score):
        """Start with an outdated grade, a replaced essay and an unmatched one."""
        self.course = factories.make_course("Biology")
        self.teacher = factories.make_user("teacher", course=self.course, role="teacher")
        self.rater = factories.make_user("rater", course=self.course, role="rater")
        self.client, self.api = create_client(self.teacher), ApiTestClient(self.teacher)
        self.groups = [courses.get_or_create_class(self.course, name) for name in ("7A", "7B")]
        first, second, _ = [self.add_student() for _ in range(STUDENT_COUNT)]
        traits = {name: {"minimum": 0, "maximum": 4} for name in ("Ideas", "Style")}
        prompt = factories.make_prompt(self.course, traits=traits)
        assignment = ExpectedAssignment(prompt.pk, {trait.pk: 4 for trait in prompt.traits.all()})
        self.assignments.append(assignment)
        for writer, has_disclosure in ((first, 0), (second, 1), (second, 0), (None, 0)):
            self.post_essay(assignment, writer, has_disclosure)
        released, *_, unmatched = assignment.current_essays
        for essay in (released, unmatched):
            self.save_review(assignment, essay, entered_scores=build_scores(assignment, score))
        grades.release_grade(load_essay(released), self.teacher)
        assignment.release_grade(released)
        self.rate_essay(assignment, released, score + 1, is_final=True)
        factories.train_and_score()
        self.read_flags()

    @rule(data=st.data())
    def apply_operation(self, data):
        """Apply one enabled operation.

        One rule dispatches all of them, because Hypothesis disables a random subset of the rules
        in each run, and a short run would then cover few.
        """
        self.step_count += 1

        def draw_item(items):
            # The offset varies Hypothesis's first run, in which every draw is 0.
            index = data.draw(st.integers(0, len(items) - 1))
            return items[(index + self.step_count) % len(items)]

        enabled = {
            name: candidates
            for name, (_, get, _) in OPERATIONS.items()
            if (candidates := get(self))
        }
        names = list(enabled)
        # Every fourth step is unrestricted, so that a refused operation cannot block the run.
        if self.prefers_uncovered and self.step_count % 4:
            names = [name for name in names if name not in self.covered] or names
            names = [name for name in names if name in RARELY_ENABLED] or names
        name = draw_item(names)
        method, _, choices = OPERATIONS[name]
        candidate = draw_item(enabled[name])
        arguments = {key: draw_item(values) for key, values in choices.items()}
        note(f"{name} {[item and getattr(item, 'pk', item) for item in candidate]} {arguments}")
        self.counts["steps"] += 1
        if method(self, *candidate, **arguments) is not False:
            self.counts[name] += 1
            self.covered.add(name)
        self.read_flags()

    def create_name(self):
        """Return a first and a last name that resemble no other, so that matching is exact."""
        number = next(self.serial)
        first, last = (chr(ord("a") + digit) for digit in (number % 26, number // 26 % 26))
        return f"Z{first * 4}{last * 3}", f"Q{last * 3}{first * 4}"

    def add_student(self):
        first_name, last_name = self.create_name()
        entry = RosterStudent(first_name, last_name, email=f"{first_name.lower()}@example.org")
        (enrolment,) = rosters.enrol_students(self.course, [entry], self.groups[0], self.teacher)
        self.students.append(enrolment.user)
        self.student_clients[enrolment.user_id] = create_client(enrolment.user)
        return enrolment.user

    def create_text(self, has_disclosure):
        """Return an essay's text and its unique disclosed sentence, which may be empty."""
        number = next(self.serial)
        disclosure = f"I want to die on day {number}." if has_disclosure else ""
        return (
            f"{factories.generate_essay_text(number % 4 + 3, number)} {disclosure}".strip(),
            disclosure,
        )

    def record_essay(self, assignment, pk, student, disclosure):
        essay = ExpectedEssay(pk, student and student.pk)
        assignment.add_essay(essay)
        if disclosure:
            self.disclosures[disclosure] = essay

    def post_essay(self, assignment, student, has_disclosure):
        text, disclosure = self.create_text(has_disclosure)
        name = "" if student else " ".join(self.create_name())
        row = submissions.create_submission(
            load_prompt(assignment), text, student=student, student_name=name
        )
        self.record_essay(assignment, row.pk, student, disclosure)

    def save_review(self, assignment, essay, entered_scores=None, accepted=None, has_comment=True):
        row, entered_scores, accepted = load_essay(essay), entered_scores or {}, accepted or {}
        comment = f"Comment {next(self.serial)}." if has_comment else None
        grades.save_review(
            row,
            self.teacher,
            assigned=load_traits(entered_scores),
            accepted=load_traits(accepted),
            comment=comment,
            saw_machine=bool(accepted),
            follows=row.reviews.values_list("pk", flat=True).last(),
        )
        assignment.review_essay(essay, entered_scores, accepted, comment)

    def read_flags(self):
        """Copy the flags into the oracle: the models raise them, so they are one of its inputs."""
        for _, essay in select_essays(replaced=True)(self):
            stored = Flag.objects.filter(submission=essay.pk).exclude(state="dismissed")
            essay.flags = dict(stored.values_list("kind", "state"))

    def list_active_essays(self, assignment):
        return [e for e in assignment.current_essays if e.student_id not in self.removed_ids]

    def save_rubric(self, assignment, traits):
        prompts.save_prompt(load_prompt(assignment), list(traits), actor=self.teacher)

    @define_operation(list_writers, has_disclosure=BOOLEANS)
    def submit_essay(self, assignment, student, has_disclosure):
        self.post_essay(assignment, student, has_disclosure)

    @define_operation(select_essays(lambda _, essay: essay.student_id), has_disclosure=BOOLEANS)
    def replace_essay(self, assignment, essay, has_disclosure):
        if essay.student_id in self.removed_ids:
            return False
        return self.post_essay(assignment, load_essay(essay).student, has_disclosure)

    @define_operation(list_writers, has_disclosure=BOOLEANS)
    def upload_essay(self, assignment, student, has_disclosure):
        text, disclosure = self.create_text(has_disclosure)
        name = student.get_full_name() if student else " ".join(self.create_name())
        url = upload_and_preview(
            self.client, load_prompt(assignment), {f"{name}.txt": text.encode()}
        )
        if assignment.find_current(student and student.pk):
            # The preview excludes a replacing file until the teacher includes it.
            file = UploadedEssay.objects.get(upload=interfaces.parse_id(url), included=False)
            file.included = True
            uploads.update_uploaded_essay(file, new_student=False)
        page_text = save_upload_preview(self.client, url)
        assert "Saved 1 essay" in page_text, page_text
        self.record_essay(assignment, Submission.objects.latest("pk").pk, student, disclosure)

    @define_operation(
        select_essays(replaced=True),
        student_index=range(12),
        on_conflict=("replace", "keep", "swap", "refuse"),
    )
    def assign_essay(self, assignment, essay, student_index, on_conflict):
        students = [*(student for (student,) in list_enrolled(self)), None]
        students = [
            candidate for candidate in students if (candidate and candidate.pk) != essay.student_id
        ]
        if not students:
            return False
        student = students[student_index % len(students)]
        arguments = load_essay(essay), student, self.teacher, on_conflict
        is_replaced = essay not in assignment.current_essays
        if assignment.find_current(student and student.pk) and (
            on_conflict == "refuse" or (on_conflict == "swap" and is_replaced)
        ):
            with pytest.raises(InputError):
                authorship.assign_submission(*arguments)
            return False
        authorship.assign_submission(*arguments)
        return assignment.assign_essay(essay, student and student.pk, on_conflict)

    @define_operation(
        select_essays(
            lambda assignment, essay: essay not in assignment.current_essays, replaced=True
        )
    )
    def restore_essay(self, assignment, essay):
        replacement.restore_submission(load_essay(essay), self.teacher)
        assignment.restore_essay(essay)

    @define_operation(select_essays(replaced=True))
    def delete_essay(self, assignment, essay):
        if essay.was_released:
            with pytest.raises(InputError, match="stays on record"):
                deletion.delete_essay(load_essay(essay), self.teacher)
            return False
        deletion.delete_essay(load_essay(essay), self.teacher)
        return assignment.remove_essay(essay)

    @define_operation(select_essays(), score=SCORES, is_final=BOOLEANS)
    def rate_essay(self, assignment, essay, score, is_final):
        scores, rater = build_scores(assignment, score), self.teacher if is_final else self.rater
        ratings.rate_submission(load_essay(essay), rater, load_traits(scores), final=is_final)
        (essay.finals if is_final else essay.reads).update(scores)

    @define_operation(
        select_essays(lambda _, essay: essay.human_scores), score=SCORES, has_comment=BOOLEANS
    )
    def correct_scores(self, assignment, essay, score, has_comment):
        self.save_review(assignment, essay, build_scores(assignment, score), None, has_comment)

    @define_operation(select_essays(), code=("off_topic", "blank"))
    def code_essay(self, assignment, essay, code):
        self.save_review(assignment, essay, entered_scores=dict.fromkeys(assignment.maxima, code))

    @define_operation(select_essays())
    def edit_comment(self, assignment, essay):
        self.save_review(assignment, essay)

    @define_operation(
        select_essays(
            lambda assignment, essay: assignment.maxima.keys() - essay.human_scores.keys()
        )
    )
    def accept_machine_score(self, assignment, essay):
        if not get_machine_scores(assignment, essay):
            factories.train_and_score()
            self.read_flags()
        if not (scores := get_machine_scores(assignment, essay)):
            return False
        return self.save_review(assignment, essay, accepted=scores, has_comment=False)

    @define_operation()
    def run_workers(self):
        before = MachineScore.objects.order_by("pk").last()
        factories.train_and_score()
        return MachineScore.objects.order_by("pk").last() != before

    @define_operation(list_traits)
    def rename_trait(self, assignment, trait_id):
        traits = {trait.pk: trait for trait in load_prompt(assignment).traits.all()}
        traits[trait_id].name = f"Trait {next(self.serial)}"
        self.save_rubric(assignment, traits.values())

    @define_operation(list_traits)
    def rescale_trait(self, assignment, trait_id):
        traits = {trait.pk: trait for trait in load_prompt(assignment).traits.all()}
        maximum = traits[trait_id].maximum = 8 if assignment.maxima[trait_id] == 4 else 4
        try:
            self.save_rubric(assignment, traits.values())
        except InputError:
            if maximum > assignment.maxima[trait_id]:
                raise
            return False
        assignment.maxima[trait_id] = maximum
        for essay in assignment.current_essays:
            score = assignment.get_inputs(essay).scores[trait_id]
            assert score is None or isinstance(score, str) or score <= maximum
        return True

    @define_operation(
        lambda self: [
            (assignment,) for assignment in self.assignments if len(assignment.maxima) < MAX_TRAITS
        ]
    )
    def add_trait(self, assignment):
        trait = Trait(name=f"Trait {next(self.serial)}", minimum=0, maximum=4)
        self.save_rubric(assignment, [*load_prompt(assignment).traits.all(), trait])
        assignment.maxima[trait.pk] = 4

    @define_operation(
        lambda self: [
            (assignment,) for assignment in self.assignments if len(assignment.maxima) > 1
        ]
    )
    def remove_trait(self, assignment):
        """Remove the newest trait, which is the likeliest to have no ratings."""
        trait_id = max(assignment.maxima)
        traits = load_prompt(assignment).traits.exclude(pk=trait_id)
        if any(trait_id in essay.human_scores for essay in itertools.chain(*assignment.chains)):
            with pytest.raises(InputError, match="must stay"):
                self.save_rubric(assignment, traits)
            return False
        self.save_rubric(assignment, traits)
        del assignment.maxima[trait_id]
        return True

    @define_operation(select_essays(lambda _, essay: "off_topic" not in essay.flags))
    def raise_flag(self, assignment, essay):
        flag = results.Flag("off_topic", "It does not address the prompt.")
        flags.store_model_flags(load_prompt(assignment).active_version, {essay.pk: [flag]})
        return Flag.objects.filter(submission=essay.pk, kind=flag.kind, state="open").exists()

    @define_operation(list_flags)
    def confirm_flag(self, flag):
        flags.resolve_flag(flag, self.teacher, True, "It is correct.")

    @define_operation(list_flags)
    def dismiss_flag(self, flag):
        flags.resolve_flag(flag, self.teacher, False, "It is a false positive.")

    @define_operation(select_essays())
    def release_grade(self, assignment, essay):
        if assignment.release_grade(essay):
            return grades.release_grade(load_essay(essay), self.teacher)
        try:
            # Either outcome must leave the grade unchanged, which the invariants check.
            grades.release_grade(load_essay(essay), self.teacher)
        except InputError:
            return False
        assert assignment.get_grade(essay), f"Essay {essay.pk} was not held back."
        return False

    @define_operation(list_assignments)
    def release_in_bulk(self, assignment):
        try:
            grades.release_ready_grades(load_prompt(assignment), None, self.teacher)
        except InputError as error:
            assert "updating its scores" in str(error)
            factories.train_and_score()
            self.read_flags()
            grades.release_ready_grades(load_prompt(assignment), None, self.teacher)
        essays = [e for e in self.list_active_essays(assignment) if not assignment.get_grade(e)]
        return sum(map(assignment.release_grade, essays)) > 0

    @define_operation(list_outdated)
    def rerelease_grade(self, assignment, essay):
        grades.rerelease_grades(load_prompt(assignment), [essay.pk], self.teacher)
        return assignment.release_grade(essay)

    @define_operation(list_outdated)
    def keep_grade(self, assignment, essay):
        assert grades.keep_grades(load_prompt(assignment), [essay.pk], self.teacher) == [essay.pk]
        assignment.get_grade(essay).inputs = assignment.get_inputs(essay)

    @define_operation(select_essays(ExpectedAssignment.get_grade, replaced=True))
    def withdraw_grade(self, assignment, essay):
        grades.withdraw_grade(load_essay(essay), self.teacher)
        assignment.withdraw_grade(essay)

    @define_operation(lambda self: list_assignments(self) if len(self.assignments) == 1 else [])
    def copy_assignment(self, assignment):
        copy = prompts.copy_prompt(load_prompt(assignment), self.course, "Bees again")
        prompts.set_classes(copy, {self.groups[0]: None})
        trait_ids = copy.traits.values_list("pk", flat=True)
        maxima = dict(zip(trait_ids, assignment.maxima.values(), strict=True))
        self.assignments.append(ExpectedAssignment(copy.pk, maxima))

    @define_operation(lambda self: list_assignments(self) if len(self.assignments) > 1 else [])
    def delete_assignment(self, assignment):
        if any(essay.was_released for essay in itertools.chain(*assignment.chains)):
            with pytest.raises(InputError, match="stays on record"):
                deletion.delete_prompt(load_prompt(assignment), self.teacher)
            return False
        deletion.delete_prompt(load_prompt(assignment), self.teacher)
        return self.assignments.remove(assignment)

    @define_operation(list_enrolled)
    def move_student(self, student):
        enrolment = self.course.enrolments.get(user=student)
        enrolment.group = next(group for group in self.groups if group != enrolment.group)
        courses.save_student(enrolment)

    @define_operation(list_enrolled)
    def remove_student(self, student):
        courses.delete_enrolment(self.course.enrolments.get(user=student))
        self.removed_ids.add(student.pk)

    @define_operation(
        lambda self: [(user,) for user in self.students if user.pk in self.removed_ids]
    )
    def reenrol_student(self, student):
        courses.enrol_user(self.course, student, "student", group=self.groups[0])
        self.removed_ids.remove(student.pk)

    @define_operation(list_students)
    def erase_student(self, student):
        self.alert_ids -= set(Alert.objects.filter(student=student).values_list("pk", flat=True))
        self.disclosures = {
            text: essay
            for text, essay in self.disclosures.items()
            if essay.student_id != student.pk
        }
        for assignment in self.assignments:
            if current := assignment.find_current(student.pk):
                assignment.chains.remove(assignment.get_chain(current))
        self.students.remove(student)
        privacy.erase_student(privacy.DataSubject.from_account(student))
        self.add_student()

    @invariant()
    def check_grades(self):
        """The oracle changes a grade only on a person's release or withdrawal."""
        for assignment in self.assignments:
            essays = self.list_active_essays(assignment)
            interfaces.assert_grades_page(self.client, assignment, essays)
            interfaces.assert_gradebooks(self.client, assignment, essays)
            interfaces.assert_scores_export(self.api, assignment)
            interfaces.assert_api(self.api, assignment)
            for essay in essays:
                if client := self.student_clients.get(essay.student_id):
                    interfaces.assert_student_page(client, assignment, essay)

    @invariant()
    def check_alerts(self):
        """Nobody acknowledges an alert, so each stays open and keeps every disclosed sentence."""
        alerts = Alert.objects.filter(acknowledged_at=None)
        open_ids = {alert.pk for alert in alerts}
        assert self.alert_ids <= open_ids
        self.alert_ids = open_ids
        assert {row["id"] for row in self.api.get("alerts/")["results"]} == open_ids
        texts = [(alert.first_text, alert.latest_text, *alert.deleted_passages) for alert in alerts]
        stored_text = " ".join(itertools.chain(*texts))
        assert [text for text in self.disclosures if text not in stored_text] == []

    def finish_essays(self):
        """Give each essay a released score or code on its page, and expect an empty queue."""
        factories.train_and_score()
        self.read_flags()
        for assignment in self.assignments:
            for index, essay in enumerate(self.list_active_essays(assignment)):
                is_coded = index % 3 == 2
                scores = build_scores(assignment, index)
                fields = {f"score{pk}": None if is_coded else score for pk, score in scores.items()}
                fields |= {"code": "unreadable" if is_coded else "", "comment": "Final."}
                submit_form(self.client, f"/essays/{essay.pk}/", "comment", release="", **fields)
                essay.finals = dict.fromkeys(scores, "unreadable") if is_coded else scores
                essay.comment = "Final."
                assert assignment.release_grade(essay)
                self.counts["finished_essays"] += 1
            response = self.client.get(f"/prompts/{assignment.pk}/review/")
            assert response.status_code == 200, f"The review queue still holds {response.url}."
            assert "out of date" not in extract_page_text(response)
        self.check_grades()
        self.check_alerts()

    def teardown(self):
        with self.exit_stack:
            if sys.exception() is None:
                self.finish_essays()
                connection.check_constraints()
