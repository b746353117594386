"""The job that computes an essay's suggestions. Importing this module loads numeric libraries."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter

from assessments import jobs
from assessments.assignments.models.submissions import Submission
from assessments.drafts.services.feedback_generation import Json, generate_prompt_feedback
from assessments.grading.services.comment_bank import MAX_COMMENT_CHARACTERS
from assessments.suggestions.models import SuggestionSet
from assessments.suggestions.selectors import Suggestion
from scoring.archive import hash_values

# The limits bound the time that a teacher needs to decide on one essay's suggestions.
MAX_SUGGESTIONS = 12
MAX_SUGGESTIONS_PER_RULE = 3
MAX_STRENGTHS = 2


def run_suggestion_job(lease: jobs.Lease) -> None:
    essay = lease.get_subject(Submission.objects.select_related("prompt"))
    rows = SuggestionSet.objects.filter(submission=essay)
    fingerprint = rows.values_list("fingerprint", flat=True).first()
    feedback = generate_prompt_feedback(essay.prompt, essay.text, essay.student_id)
    suggestions = islice(_iterate_suggestions(feedback), MAX_SUGGESTIONS)
    items = sorted(suggestions, key=itemgetter("start", "end"))
    with lease.complete_jobs():
        # If the fingerprint has changed, the job was requested again.
        rows.filter(fingerprint=fingerprint).update(items=items)


def _iterate_suggestions(feedback: Json) -> Iterator[Suggestion]:
    """Yield the best strengths, then the comments by priority, with a limit for each rule."""
    rule_counts: Counter[str] = Counter()
    strengths = [
        {**strength, "critic": "strength", "rule": "strength"}
        for strength in feedback["strengths"][:MAX_STRENGTHS]
    ]
    for comment in (*strengths, *feedback["comments"]):
        rule, start, end = comment["rule"], comment["start"], comment["end"]
        rule_counts[rule] += 1
        if rule_counts[rule] <= MAX_SUGGESTIONS_PER_RULE:
            yield {
                "key": hash_values(rule, start, end, comment["message"])[:16],
                "critic": comment["critic"],
                "start": start if start < end else 0,
                "end": end if start < end else 0,
                "text": comment["message"][:MAX_COMMENT_CHARACTERS],
            }
