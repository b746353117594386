"""Tests of the `classify` command."""

import pytest
from django.core.management import CommandError

from tests.support.commands import get_command_rows, get_rows_in_process, write_csv
from tests.support.message_samples import EXAMPLES, UNSEEN_TEXTS

LABELLED = [(example.id, example.message.text, example.label) for example in EXAMPLES]


@pytest.fixture
def labelled(tmp_path):
    return write_csv(tmp_path / "labelled.csv", ("id", "text", "label"), LABELLED)


def test_classify_labels_each_row(tmp_path, labelled):
    texts = [*UNSEEN_TEXTS.values(), "Volcanoes erupt molten basalt.", ""]
    new_path = write_csv(tmp_path / "new.csv", ("id", "text"), enumerate(texts))
    results = get_command_rows("classify", new_path, "--labelled", labelled)
    assert list(results[0]) == ["id", "label", "confidence"]
    assert [row["label"] for row in results] == [*UNSEEN_TEXTS, "none of these", ""]
    assert float(results[0]["confidence"]) > 0.5


def test_counts_option_counts_labels_per_speaker(tmp_path, labelled):
    turns = [
        ("Ada", UNSEEN_TEXTS["help"]),
        ("Ben", UNSEEN_TEXTS["agree"]),
        ("Ada", "Help me please"),
    ]
    new_path = write_csv(tmp_path / "chat.csv", ("Speaker", "Utterance"), turns)
    results = get_rows_in_process("classify", new_path, "--labelled", labelled, "--counts")
    assert [(row["speaker"], row["label"], row["count"]) for row in results] == [
        ("Ada", "help", "2"),
        ("Ben", "agree", "1"),
    ]


def test_labels_are_canonicalized_per_prompt(tmp_path):
    labelled_rows = [(*row, "a") for row in LABELLED] + [
        (*row[:2], row[2][0], "b") for row in LABELLED
    ]
    labelled_rows[0] = (*labelled_rows[0][:2], " HELP ", "a")
    labelled = write_csv(
        tmp_path / "labelled.csv", ("id", "text", "label", "prompt"), labelled_rows
    )
    texts = [(1, labelled_rows[1][1], "b"), (1, labelled_rows[1][1], "a")]
    new_path = write_csv(tmp_path / "new.csv", ("id", "text", "prompt"), texts)
    results = get_rows_in_process("classify", new_path, "--labelled", labelled, "--explain")
    assert [(row["label"], row["prompt"]) for row in results] == [("h", "b"), ("help", "a")]
    assert results[0]["nearest"].startswith("help1;")


@pytest.mark.parametrize(
    ("header", "labelled_rows", "cause"),
    [
        (("id", "text", "topic"), LABELLED, 'labelled.csv: there is no "label" column'),
        (("id", "text", "label"), LABELLED[:3], "labelled.csv: Examples of at least two labels"),
        (("id", "text", "label"), LABELLED * 2, "labelled.csv, row 14: duplicate id"),
    ],
)
def test_invalid_input_error_names_file_and_cause(tmp_path, header, labelled_rows, cause):
    labelled = write_csv(tmp_path / "labelled.csv", header, labelled_rows)
    new_path = write_csv(tmp_path / "new.csv", ("id", "text"), [(1, "Hello")])
    with pytest.raises(CommandError, match=cause):
        get_rows_in_process("classify", new_path, "--labelled", labelled)
