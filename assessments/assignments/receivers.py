"""Signal receivers of the `assignments` package."""

from typing import Any

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.services import rubrics


def delete_unused_rubric(instance: Prompt, **kwargs: Any) -> None:
    """Handle `post_delete` of a prompt."""
    rubrics.delete_if_unused(instance.rubric_id)
