"""Remove from stored feedback the comments on, and quotations of, passages that raised an alert."""

import re
from typing import Any

from django.db import migrations

SUPPRESSED_CRITICS = {"relevance", "repetition", "flow"}
# The rest of a sentence, and up to two more in the same paragraph.
PASSAGE_END = re.compile(r"(?:[^.!?\n]*[.!?]*){1,3}")


def find_passages(text: str, phrases: set[str]) -> list[tuple[int, int]]:
    """Return the span of each passage of `text` that has one of the normalized `phrases`."""
    passages = []
    for phrase in phrases:
        pattern = r"\W+".join("['’]?".join(map(re.escape, word)) for word in phrase.split())
        for match in re.finditer(pattern, text, re.IGNORECASE):
            start = max(text.rfind(mark, 0, match.start()) for mark in ".!?\n") + 1
            rest = PASSAGE_END.match(text, match.end())
            passages.append((start, rest.end() if rest else len(text)))
    return passages


def redact_feedback(feedback: dict[str, Any], passages: list[tuple[int, int]]) -> dict[str, Any]:
    def is_outside(item: dict[str, Any]) -> bool:
        return not any(item["start"] < end and start < item["end"] for start, end in passages)

    comments = [
        comment
        for comment in filter(is_outside, feedback["comments"])
        if comment["critic"] not in SUPPRESSED_CRITICS and comment["rule"] != "too-long"
    ]
    outline = [point | {"unrelated": False} for point in filter(is_outside, feedback["outline"])]
    return feedback | {"comments": comments, "outline": outline}


def redact_stored_feedback(apps: Any, schema_editor: Any) -> None:
    alerts = apps.get_model("assessments", "Alert").objects.exclude(student=None)
    drafts = apps.get_model("assessments", "Draft").objects.filter(feedback__isnull=False)
    digests = apps.get_model("assessments", "Digest").objects
    for prompt_id, student_id, phrases in list(alerts.values_list("prompt", "student", "phrases")):
        for draft in list(drafts.filter(work__prompt=prompt_id, work__student=student_id)):
            if passages := find_passages(draft.text, set(phrases)):
                draft.feedback = redact_feedback(draft.feedback, passages)
                draft.save(update_fields=["feedback"])
                # The class view counts the comments again.
                digests.filter(draft=draft).delete()


class Migration(migrations.Migration):
    dependencies = [("assessments", "0010_complete_grade_snapshots")]

    operations = [migrations.RunPython(redact_stored_feedback)]
