"""The storage state of an editor's text, and the conflicting drafts that are unresolved."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from assessments.assignments.models.prompts import Prompt
from assessments.drafts.models import Draft
from assessments.drafts.selectors.student_progress import StudentProgress
from scoring.text.word_count import count_words

# Submitting a text below these fractions of the prompt's word limits needs confirmation.
MIN_WORDS_FRACTION = 0.5
MAX_WORDS_FRACTION = 0.25


@dataclass(frozen=True)
class EditorState:
    progress: StudentProgress
    # The text in the requesting editor.
    text: str
    current_text: str
    unresolved_drafts: list[Draft]

    @cached_property
    def matching_draft(self) -> Draft | None:
        """The unresolved draft that holds `text`."""
        return next((draft for draft in self.unresolved_drafts if draft.text == self.text), None)

    @property
    def outcome(self) -> Literal["current", "kept", "outdated"]:
        if self.text == self.current_text:
            return "current"
        return "kept" if self.matching_draft else "outdated"

    @property
    def has_conflict(self) -> bool:
        return bool(self.unresolved_drafts) and not self.progress.is_submitted

    @property
    def is_current_text_unsubmitted(self) -> bool:
        """True if the submission, such as a teacher's upload, differs from `current_text`."""
        essay, words = self.progress.essay, self.current_text.split()
        return bool(self.progress.is_submitted and essay and words and words != essay.text.split())


def get_editor_state(progress: StudentProgress, text: str | None = None) -> EditorState:
    """Return the state of an editor that holds `text`, or of a newly opened one if it is None."""
    working_draft = progress.work
    if working_draft:
        # Read both in one query, so that `revision` corresponds to `text`.
        working_draft.refresh_from_db(fields=["text", "revision"])
    current_text = working_draft.text if working_draft else ""
    drafts = (
        working_draft.drafts.filter(is_unresolved=True)
        if working_draft and progress.unresolved_count
        else ()
    )
    return EditorState(progress, current_text if text is None else text, current_text, list(drafts))


def get_length_warning(prompt: Prompt, text: str) -> str:
    """Return the reason why submitting `text` needs confirmation, or an empty string."""
    if not text.strip():
        return "There is no text to hand in."
    if prompt.min_words:
        threshold, limit = prompt.min_words * MIN_WORDS_FRACTION, f"at least {prompt.min_words:,}"
    elif prompt.max_words:
        threshold, limit = prompt.max_words * MAX_WORDS_FRACTION, f"up to {prompt.max_words:,}"
    else:
        return ""
    word_count = count_words(text)
    if word_count >= threshold:
        return ""
    words = "word" if word_count == 1 else "words"
    return f"Your text has {word_count:,} {words}, and the task asks for {limit}."
