"""Link each writer's submissions to a prompt into one chain, so that only the last is current.

No submission or grade is deleted or withdrawn.
"""

import re
from collections import defaultdict
from itertools import pairwise
from typing import Any

from django.db import migrations
from django.db.models import Q

GENERATED_ID_PATTERN = re.compile(r"s[0-9a-f]{12}")


def group_by_writer(rows: dict[int, Any]) -> list[list[Any]]:
    """`rows` is in ascending order of primary key, so a predecessor precedes its replacement."""
    # A chain that was linked by the ids in its files may have a student on some members only.
    for row in reversed(rows.values()):
        if predecessor := rows.get(row.replaces_id):
            predecessor.student_id = predecessor.student_id or row.student_id
    groups = defaultdict(list)
    for row in rows.values():
        if predecessor := rows.get(row.replaces_id):
            row.student_id = row.student_id or predecessor.student_id
        has_generated_id = GENERATED_ID_PATTERN.fullmatch(row.external_id)
        name = " ".join(row.student_name.casefold().split()) if has_generated_id else ""
        if key := row.student_id or name:
            groups[key].append(row)
    return list(groups.values())


def link_duplicates(apps: Any, schema_editor: Any) -> None:
    submissions = apps.get_model("assessments", "Submission")._base_manager
    open_requests = apps.get_model("assessments", "SecondLook").objects.filter(answered_at=None)
    published = submissions.filter(Q(batch=None) | Q(batch__published_at__isnull=False))
    for prompt_id in list(published.order_by().values_list("prompt", flat=True).distinct()):
        stored = published.filter(prompt=prompt_id).order_by("pk")
        fields = ("student", "student_name", "external_id", "replaces")
        rows = {row.pk: row for row in stored.only(*fields)}
        groups = [
            group for group in group_by_writer(rows) if len(group) > 1 or group[0].replaces_id
        ]
        # `replaces` is unique, so every old link is cleared before a new one is written.
        for group in groups:
            chain = submissions.filter(pk__in=[row.pk for row in group])
            chain.update(replaces=None, student=group[0].student_id)
        for group in groups:
            for predecessor, row in pairwise(group):
                submissions.filter(pk=row.pk).update(replaces=predecessor.pk)
            latest = open_requests.filter(submission__in=group).order_by("submission_id").last()
            if latest:
                open_requests.filter(pk=latest.pk).update(submission=group[-1].pk)


class Migration(migrations.Migration):
    dependencies = [("assessments", "0003_link_traits")]

    operations = [migrations.RunPython(link_duplicates, migrations.RunPython.noop)]
