"""An in-memory reference model of grading. It imports nothing from the product."""

from dataclasses import dataclass, field

type Score = float | str


@dataclass(frozen=True)
class ExpectedGradeInputs:
    essay_id: int
    maxima: dict[int, int]
    scores: dict[int, Score | None]
    confirmed_flags: frozenset[str]


@dataclass
class ExpectedGrade:
    essay_id: int
    # By trait id. Empty for a code.
    scores: dict[int, float]
    out_of: int
    code: str
    comment: str
    inputs: ExpectedGradeInputs

    @property
    def points(self):
        return None if self.code else sum(self.scores.values())

    @property
    def label(self):
        if self.code:
            return f"No score: {self.code.replace('_', ' ')}"
        return f"{self.points:g} of {self.out_of}"


@dataclass(eq=False)
class ExpectedEssay:
    pk: int
    student_id: int | None
    # Scores by trait id, in descending order of precedence.
    finals: dict[int, Score] = field(default_factory=dict)
    reads: dict[int, Score] = field(default_factory=dict)
    accepted: dict[int, float] = field(default_factory=dict)
    # None until the first review.
    comment: str | None = None
    # The states of undismissed flags by kind: now, and at the latest acceptance.
    flags: dict[str, str] = field(default_factory=dict)
    accepted_flags: dict[str, str] = field(default_factory=dict)
    grade: ExpectedGrade | None = None
    was_released: bool = False

    @property
    def human_scores(self):
        return self.reads | self.finals


@dataclass(eq=False)
class ExpectedAssignment:
    pk: int
    # By trait id. Every minimum is 0, and the grade is the sum.
    maxima: dict[int, int]
    # One list of essays for each writer, oldest first.
    chains: list[list[ExpectedEssay]] = field(default_factory=list)

    @property
    def current_essays(self):
        return [chain[-1] for chain in self.chains]

    def get_chain(self, essay):
        return next(chain for chain in self.chains if essay in chain)

    def find_current(self, student_id):
        essays = self.current_essays if student_id else ()
        return next((essay for essay in essays if essay.student_id == student_id), None)

    def add_essay(self, essay):
        if current := self.find_current(essay.student_id):
            self.get_chain(current).append(essay)
        else:
            self.chains.append([essay])

    def remove_essay(self, essay):
        self.get_chain(essay).remove(essay)
        self.chains = [chain for chain in self.chains if chain]

    def restore_essay(self, essay):
        chain = self.get_chain(essay)
        chain.remove(essay)
        chain.append(essay)

    def assign_essay(self, essay, student_id, on_conflict):
        former_id, existing = essay.student_id, self.find_current(student_id)
        moved = [essay] if former_id else list(self.get_chain(essay))
        for member in moved:
            self.remove_essay(member)
            member.student_id = student_id
            if former_id or existing:
                member.grade = None
        if existing and on_conflict == "swap":
            self.remove_essay(existing)
            existing.student_id, existing.grade = former_id, None
            self.add_essay(existing)
        if remaining := self.find_current(student_id):
            chain = self.get_chain(remaining)
            index = 0 if on_conflict == "keep" else len(chain)
            chain[index:index] = moved
        else:
            self.chains.append(moved)

    def get_grade(self, essay):
        return next((member.grade for member in self.get_chain(essay) if member.grade), None)

    def get_inputs(self, essay):
        scores = essay.accepted | essay.human_scores
        confirmed = frozenset(kind for kind, state in essay.flags.items() if state == "confirmed")
        by_trait = {trait_id: scores.get(trait_id) for trait_id in self.maxima}
        return ExpectedGradeInputs(essay.pk, dict(self.maxima), by_trait, confirmed)

    def is_outdated(self, essay):
        if (grade := self.get_grade(essay)) is None:
            return False
        old, new = grade.inputs, self.get_inputs(essay)
        return (
            (old.essay_id, old.maxima) != (new.essay_id, new.maxima)
            or old.confirmed_flags != new.confirmed_flags
            or any(
                score not in (old.scores[trait_id], grade.scores.get(trait_id))
                for trait_id, score in new.scores.items()
            )
        )

    def get_comment(self, essay):
        grade = self.get_grade(essay)
        return essay.comment if essay.comment is not None else grade.comment if grade else ""

    def build_grade(self, essay):
        """Return the grade that a release must give, or None if the essay must be held back.

        The classes are so small that every machine score is provisional and needs acceptance.
        """
        inputs = self.get_inputs(essay)
        if None in inputs.scores.values():
            return None
        code = next((score for score in inputs.scores.values() if isinstance(score, str)), "")
        uses_machine = not self.maxima.keys() <= essay.human_scores.keys()
        if not code and uses_machine and not essay.flags.items() <= essay.accepted_flags.items():
            return None
        scores, out_of = {} if code else inputs.scores, sum(self.maxima.values())
        return ExpectedGrade(essay.pk, scores, out_of, code, self.get_comment(essay), inputs)

    def release_grade(self, essay):
        """Return False, and change nothing, if the essay is held back."""
        if grade := self.build_grade(essay):
            self.withdraw_grade(essay)
            essay.grade, essay.was_released = grade, True
        return grade is not None

    def withdraw_grade(self, essay):
        for member in self.get_chain(essay):
            member.grade = None

    def review_essay(self, essay, entered_scores, accepted, comment):
        """A teacher who changes a score of a released essay thereby releases it again."""
        essay.comment = self.get_comment(essay) if comment is None else comment
        essay.finals |= entered_scores
        essay.accepted |= accepted
        if accepted:
            essay.accepted_flags = dict(essay.flags)
        grade = self.get_grade(essay)
        if grade and essay.pk in (grade.essay_id, grade.inputs.essay_id):
            grade.comment = essay.comment
            if entered_scores or not accepted.items() <= grade.scores.items():
                self.release_grade(essay)
