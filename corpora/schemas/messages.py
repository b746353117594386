"""Parsing of message tables, with optional labels, speakers and conversations."""

from collections import Counter
from dataclasses import dataclass, replace

from corpora.schemas.columns import guess_columns
from corpora.schemas.essays import EssayRow, read_essays
from corpora.schemas.labels import LabelSpellings
from corpora.tables.headings import HEADINGS_BY_ROLE
from corpora.tables.reader import Table, normalize_cell
from scoring.estimators.classification.examples import Message, validate_message

LABEL_HEADINGS = ("label", "category", "intent", "code", "tag", "class")
TEXT_HEADINGS = (*HEADINGS_BY_ROLE["text"], "utterance", "turn", "segment", "events", "trace")
SPEAKER_HEADINGS = ("speaker", "speaker id", "sender", "participant", "user", "author")
CONVERSATION_HEADINGS = (
    *("conversation", "conversation id", "transcript", "transcript id", "thread", "thread id"),
    *("dialogue", "dialogue id", "chat", "chat id", "session", "session id", "group"),
)
MESSAGE_HEADINGS = (*LABEL_HEADINGS, *TEXT_HEADINGS, *SPEAKER_HEADINGS, *CONVERSATION_HEADINGS)
# The conversation id for a table that has a speaker column and no conversation column.
DEFAULT_CONVERSATION = "all"


@dataclass(frozen=True)
class MessageRow:
    row: EssayRow
    message: Message
    label: str = ""


def read_messages(table: Table, labelled: bool = False) -> list[MessageRow]:
    """Parse `table`. Ids default to row numbers, and labels take their most frequent spelling."""
    label_column = table.find_column(LABEL_HEADINGS) if labelled else None
    if labelled and label_column is None:
        raise table.create_missing_column_error("label")
    text_column, speaker_column, conversation_column = (
        table.find_column(names)
        for names in (TEXT_HEADINGS, SPEAKER_HEADINGS, CONVERSATION_HEADINGS)
    )
    if text_column is None:
        raise table.create_missing_column_error("text")
    columns = guess_columns(table, traits=(), overrides={"text": table.header[text_column]})
    if columns.id is None:
        numbered_rows = (replace(row, cells=(*row.cells, row.label)) for row in table.rows)
        table = replace(table, header=(*table.header, "id"), rows=tuple(numbered_rows))
        columns = replace(columns, id=len(table.header) - 1)
    label_counts = Counter(
        normalize_cell(row.cells[label_column]) for row in table.rows if label_column is not None
    )
    spellings = LabelSpellings(name for name, _ in label_counts.most_common())
    message_rows = []
    for essay, row in zip(read_essays(table, columns), table.rows, strict=False):
        validate_message(essay.text, f"{essay.location}: the message")
        label, speaker, conversation = (
            "" if column is None else normalize_cell(row.cells[column])
            for column in (label_column, speaker_column, conversation_column)
        )
        if conversation_column is None and speaker_column is not None:
            conversation = DEFAULT_CONVERSATION
        label = spellings.canonicalize(label)
        message_rows.append(MessageRow(essay, Message(essay.text, speaker, conversation), label))
    return message_rows
