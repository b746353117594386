"""Signals through which a package notifies higher layers. `assessments.apps` connects them.

Each comment lists the keyword arguments. `sender` is always None. Receivers run in the sender's
transaction, in the order of their connection, and return nothing.
"""

from django.dispatch import Signal

# Sent by each worker every few seconds.
worker_heartbeat_recorded = Signal()
# Sent by the sweeper about once a minute.
maintenance_started = Signal()
# ended_jobs (a list), state: the jobs are done, or have failed and get no automatic retry.
jobs_ended = Signal()

# enrolment: its `exempt_from_machine` has changed.
exemption_changed = Signal()
# join_request: it has been deleted.
join_request_declined = Signal()

# original, copy: `copy` has its rubric and corpora.
prompt_copied = Signal()
# prompt, old_rubric_id: it has moved to another rubric. The old one still exists.
prompt_rubric_changed = Signal()
# rubric, teacher: they have withdrawn their consent to pool its grades.
pool_consent_withdrawn = Signal()
# prompt: its task, corpora or current graded submissions have changed.
training_inputs_changed = Signal()
# prompt: something that its stored agreement figures depend on has changed.
agreement_inputs_changed = Signal()
# trait: its scale, rater scale or resolution rule has changed.
trait_scale_changed = Signal()

# prompt, submissions (a QuerySet): they have been stored, or their import has been published.
submissions_accepted = Signal()
# prompt, links: in each (new, old) pair, in order, `new` has become current in place of `old`.
submissions_replaced = Signal()
# submission, actor: its `student` has changed.
submission_reassigned = Signal()
# prompt, submission_ids: their machine scores have been stored.
submissions_scored = Signal()
# submission_ids: each has a new or reopened flag. They may belong to several prompts, or be empty.
submissions_flagged = Signal()
# submission, actor: it was pasted as an anchor, is no longer one, and must be deleted.
pasted_anchor_removed = Signal()

# version: it is new, and is either active or a candidate.
version_recorded = Signal()

# prompt, submission_ids, corrected_ids: the first had no grade of record, and the second had one.
grades_released = Signal()
# prompt, submission_ids: they no longer have a grade of record.
grades_withdrawn = Signal()

# alert, is_new: it has been stored with its readers, or has been marked as unread again.
alert_raised = Signal()
