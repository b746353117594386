"""Conversion of a table of answers or messages to a task's texts."""

from assessments.short_texts.models import ShortTextResponse, ShortTextTask
from corpora.schemas.messages import (
    DEFAULT_CONVERSATION,
    LABEL_HEADINGS,
    MESSAGE_HEADINGS,
    read_messages,
)
from corpora.schemas.score_cells import read_score_cells
from corpora.tables.headings import HEADINGS_BY_ROLE
from corpora.tables.reader import read_table


def parse_texts(task: ShortTextTask, name: str, content: bytes) -> list[ShortTextResponse]:
    """Return unsaved texts for the table's rows. The speaker or student is the learner id."""
    table = read_table(name, content, MESSAGE_HEADINGS)
    scale = task.scale
    messages = read_messages(
        table, labelled=not scale and table.find_column(LABEL_HEADINGS) is not None
    )
    column = table.find_column(HEADINGS_BY_ROLE["score"]) if scale else None
    scores = [None] * len(messages) if column is None else read_score_cells(table, column)
    rows = []
    for entry, score in zip(messages, scores, strict=False):
        row = ShortTextResponse(
            text=entry.message.text, label=entry.label, speaker=entry.message.speaker
        )
        row.learner = row.speaker or entry.row.student
        if isinstance(score, float):
            task.question.validate_grade(score, f"{entry.row.location}: the answer")
            row.score = score
        if entry.message.conversation and not task.is_question:
            conversation = entry.message.conversation
            row.conversation = name[:200] if conversation == DEFAULT_CONVERSATION else conversation
            row.turn = entry.row.id
        rows.append(row)
    return rows
