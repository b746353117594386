"""Errors for well-formed requests that the stored state does not permit."""

from django.db import models

from scoring.errors import InputError


class Refusal(models.TextChoices):
    """The cause of a `RefusedError`. Each value is a public API code, and never changes."""

    # Courses and accounts
    COURSE_NOT_EMPTY = "course_not_empty", "The course still has prompts"
    CLASS_EXISTS = "class_exists", "The course has a class of this name"
    CLASS_NOT_EMPTY = "class_not_empty", "The class still has students or prompts"
    UNKNOWN_CLASS = "unknown_class", "The class is not one of the course's"
    UNKNOWN_STUDENT = "unknown_student", "No student here has this username"
    UNKNOWN_COLLEAGUE = "unknown_colleague", "No eligible teacher or rater has this username"
    ALREADY_ENROLLED = "already_enrolled", "The person is already in the course"
    LAST_TEACHER = "last_teacher", "The course would have no teacher"
    STUDENT_EXEMPT = "student_exempt", "Off the roster, the exempt student's essays would be scored"
    EMAIL_TAKEN = "email_taken", "A member of staff has this email address"
    USERNAME_TAKEN = "username_taken", "A concurrent request took the same username. Try again"
    OWN_ACCOUNT = "own_account", "You cannot close your own account"
    # Prompts, rubrics and models
    UNKNOWN_CORPUS = "unknown_corpus", "You have no corpus with this id"
    UNKNOWN_RUBRIC = "unknown_rubric", "You have no rubric with this id, or it is archived"
    UNKNOWN_PROMPT = "unknown_prompt", "You manage no prompt on the rubric with this id"
    CORPUS_SHARED = "corpus_shared", "A course that you do not teach also uses the corpus"
    RUBRIC_IN_USE = "rubric_in_use", "Prompts use the rubric"
    TRAIT_IN_USE = "trait_in_use", "Stored scores need the trait, or its scale"
    UNKNOWN_TRAIT = "unknown_trait", "The rubric has no trait of this name"
    OFF_SCALE = "off_scale", "A score is not on the trait's scale"
    UNKNOWN_VERSION = "unknown_version", "No model version has this number"
    VERSION_UNUSABLE = "version_unusable", "A retired version cannot be previewed or promoted"
    VERSION_ACTIVE = "version_active", "The version is already the one that scores"
    PREVIEW_REQUIRED = "preview_required", "The version has no finished preview"
    NOT_RUBRIC_TEACHER = "not_rubric_teacher", "You teach no prompt on the rubric"
    # Grades and comments
    UNKNOWN_SUBMISSION = (
        "unknown_submission",
        "An id is not that of an essay that the call can take",
    )
    GRADE_HELD = "grade_held", "The grade is held back. `detail` gives the reasons"
    GRADE_RELEASED = "grade_released", "A released grade prevents the deletion"
    SCORES_UPDATING = "scores_updating", "The machine is updating its scores. Try again later"
    ACCEPTANCE_NOT_OFFERED = "acceptance_not_offered", "The scores cannot be accepted unread now"
    STALE_SCORES = "stale_scores", "The essays or their scores changed after you read them"
    REGRADE_ANSWERED = "regrade_answered", "The regrade request has an answer"
    COMMENT_EXISTS = "comment_exists", "Your bank has this comment"
    TOO_MANY_COMMENTS = "too_many_comments", "The essay or your bank has its maximum of comments"
    FLAG_WITHDRAWN = "flag_withdrawn", "A newer model has withdrawn the flag"
    # Scoring plans
    WINDOW_OPEN = "window_open", "The scoring window must be closed first"
    RATER_SUSPENDED = "rater_suspended", "The rater is suspended from the prompt"
    NOT_SUMMABLE = "not_summable", "The trait is not scored in points, so reads cannot be summed"
    ANCHOR_EXISTS = "anchor_exists", "The essay is already an anchor"
    ANCHOR_UNREADABLE = "anchor_unreadable", "The essay has no text to rate"
    ANCHOR_DISCLOSED = "anchor_disclosed", "Raters may have seen the scores, so it cannot test them"
    # Alerts and erasure
    STALE_ALERT = "stale_alert", "The alert changed after you read it"
    ALREADY_RECIPIENT = "already_recipient", "The person already receives the alert"
    STALE_ERASURE = "stale_erasure", "The student's essays or mentions changed after the preview"
    UNKNOWN_MENTION = "unknown_mention", "No mention of the student has this id"
    # Webhooks
    WEBHOOK_LIMIT = "webhook_limit", "You have the maximum number of webhooks"
    WEBHOOK_ADDRESS = "webhook_address", "The address is forbidden, or is public without https"
    WEBHOOK_URL_CHANGED = "webhook_url_changed", "The webhook's URL is not the one that you sent"
    WEBHOOK_DISABLED = "webhook_disabled", "The webhook is disabled or paused"


class RefusedError(InputError):
    """An `InputError` with a machine-readable cause."""

    def __init__(self, refusal: Refusal, message: str) -> None:
        super().__init__(refusal, message)
        self.refusal = refusal

    def __str__(self) -> str:
        return str(self.args[1])
