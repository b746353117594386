"""Jobs and worker heartbeats."""

from django.db import models
from django.db.models.functions import Now

from assessments.jobs.kinds import JOB_KINDS


def get_kind_choices() -> list[tuple[str, str]]:
    return [(name, kind.label) for name, kind in JOB_KINDS.items()]


class Job(models.Model):
    """One kind of work on one subject. A repeated request reuses the row."""

    class Kind(models.TextChoices):
        """The kinds that several packages refer to. The others are named beside their subjects."""

        SCORE = "score"
        TRAIN = "train"
        IMPORT = "import"
        REPORT = "report"
        STUDY = "study"

    class State(models.TextChoices):
        # The job's essay belongs to an unpublished import.
        HIDDEN = "hidden"
        PENDING = "pending"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    class Priority(models.IntegerChoices):
        INTERACTIVE = 0, "Someone is waiting"
        BULK = 1
        RESCORE = 2

    kind = models.CharField(max_length=30, choices=get_kind_choices)
    subject_id = models.BigIntegerField()
    # The subject or its owners. Deleting any of them deletes the job.
    prompt = models.ForeignKey("Prompt", models.CASCADE, null=True, related_name="jobs")
    submission = models.ForeignKey("Submission", models.CASCADE, null=True, related_name="jobs")
    version = models.OneToOneField("ModelVersion", models.CASCADE, null=True, related_name="job")
    study = models.OneToOneField("Study", models.CASCADE, null=True, related_name="job")
    batch = models.OneToOneField("Import", models.CASCADE, null=True, related_name="job")

    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    priority = models.SmallIntegerField(choices=Priority, default=Priority.INTERACTIVE)
    due_at = models.DateTimeField(db_default=Now())
    # True if the job was requested while running. It is then requeued when it ends.
    again = models.BooleanField(default=False)
    # A job that has consumed an attempt is claimed in a batch of one.
    attempts = models.PositiveSmallIntegerField(default=0)
    token = models.UUIDField(null=True, db_index=True)
    worker = models.CharField(max_length=200, blank=True)
    leased_until = models.DateTimeField(null=True)
    # The completed fraction, from 0 to 1. `step` describes the current step to users.
    progress = models.FloatField(default=0)
    step = models.CharField(max_length=200, blank=True)
    # Shown to teachers, so it never contains essay text.
    error = models.TextField(blank=True)
    # The `Outage.job_error_code` of the outage that defers the job, or "".
    error_code = models.CharField(max_length=50, blank=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = (
            models.Index(fields=("state", "kind", "priority", "due_at", "id"), name="job_order"),
            models.Index(fields=("prompt", "state", "kind", "priority"), name="job_by_prompt"),
            models.Index(fields=("finished_at",), name="recent_jobs"),
        )
        constraints = (
            models.UniqueConstraint(fields=("kind", "subject_id"), name="one_job_for_a_subject"),
            models.CheckConstraint(
                condition=models.Q(state="running", token__isnull=False, leased_until__isnull=False)
                | (~models.Q(state="running") & models.Q(token=None)),
                name="leased_while_running",
            ),
        )

    def __str__(self) -> str:
        return f"{self.kind}:{self.subject_id}"


class Worker(models.Model):
    """A Celery worker's heartbeat."""

    name = models.CharField(max_length=200, unique=True)
    queue = models.CharField(max_length=20)
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
