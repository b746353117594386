"""Tests of the `feedback` command."""

import json

import pytest
from django.core.management import CommandError

from tests.support import demo_files
from tests.support.commands import call_in_process, get_command_output, write_csv
from tests.support.document_samples import build_docx, build_docx_run, build_encrypted_pdf

DRAFT = (
    "😀 Herring swam up the river to lay their eggs.\r\n  The dam stoped them becuase of the wall."
)


def test_json_has_documented_fields_and_exact_offsets(tmp_path):
    table = write_csv(tmp_path / "drafts.csv", ["id", "text"], [("007", DRAFT), ("blank", "")])
    lines = get_command_output(
        "feedback", table, "--source", demo_files.SOURCE, "--json", LC_ALL="C"
    ).splitlines()
    draft, blank = map(json.loads, lines)
    assert (draft["id"], blank["id"]) == ("007", "blank")
    assert {"sections", "comments", "outline", "readability"} <= set(draft)
    best_section = max(draft["sections"], key=lambda section: section["coverage"])
    assert best_section["title"] == "What the river lost" and 0 < best_section["coverage"] <= 1
    assert "becuase" in [comment["quote"] for comment in draft["comments"]]
    assert all(
        DRAFT[comment["start"] : comment["end"]] == comment["quote"]
        for comment in draft["comments"]
    )


def test_text_report_uses_only_selected_critics(tmp_path):
    (tmp_path / "Ana.docx").write_bytes(build_docx(f"<w:p>{build_docx_run(DRAFT)}</w:p>"))
    report, _ = call_in_process("feedback", tmp_path / "Ana.docx", "--min-words", "100")
    assert report.startswith("Ana\n===\n") and "too short" in report and "becuase" in report
    assert (
        "becuase”" not in call_in_process("feedback", tmp_path / "Ana.docx", "--critic", "flow")[0]
    )


def test_encrypted_file_is_fatal_only_as_sole_input(tmp_path):
    (tmp_path / "locked.pdf").write_bytes(build_encrypted_pdf())
    with pytest.raises(CommandError, match=r"locked\.pdf: the file is locked"):
        call_in_process("feedback", tmp_path / "locked.pdf")
    (tmp_path / "open.txt").write_text(DRAFT, "utf-8")
    report, _ = call_in_process("feedback", tmp_path)
    assert "Not read: the file is locked" in report and "becuase" in report
