"""Tests of the `similarity` command."""

import json

import pytest
from django.core.management import CommandError

from tests.support import demo_files
from tests.support.commands import call_in_process, get_command_rows, get_rows_in_process, write_csv
from tests.support.document_samples import build_zip

PARAGRAPH = demo_files.SOURCE.read_text("utf-8").split("\n\n")[1]
ESSAYS = [
    *demo_files.get_text_rows(demo_files.GRADED_IDS[:8]),
    ("=copy", f"My view. {demo_files.TEXTS['demo-03']}"),
    ("lifted", f"{PARAGRAPH} So I would take it down."),
    ("blank", ""),
]


@pytest.fixture
def essays(tmp_path):
    return write_csv(tmp_path / "essays.csv", ["id", "text"], ESSAYS)


def test_similarity_detects_copies_of_essays_and_sources(essays):
    results = get_command_rows("similarity", essays, "--source", demo_files.SOURCE)
    assert list(results[0]) == ["id", "match", "share", "kind"]
    assert [(row["id"], row["match"], row["kind"]) for row in results] == [
        ("demo-03", "'=copy", "copied"),
        ("'=copy", "demo-03", "copied"),
        ("lifted", "source.md", "copied"),
    ]
    assert all(0.7 < float(row["share"]) <= 1 for row in results)


def test_zip_with_single_table_is_read_as_table(essays, tmp_path):
    (tmp_path / "essays.zip").write_bytes(build_zip({"essays.csv": essays.read_bytes()}))
    assert get_rows_in_process("similarity", tmp_path / "essays.zip")[0]["id"] == "demo-03"


def test_source_table_yields_one_source_per_row(essays, tmp_path):
    earlier = write_csv(tmp_path / "earlier.csv", ["id", "text"], [("2026-14", ESSAYS[0][1])])
    results = get_rows_in_process("similarity", essays, "--source", earlier)
    assert (results[0]["id"], results[0]["match"]) == (ESSAYS[0][0], "2026-14")


def test_json_passage_offsets_match_quotes(essays):
    match = json.loads(call_in_process("similarity", essays, "--json")[0].splitlines()[0])
    passage, texts = match["passages"][0], dict(ESSAYS)
    matched_text = texts[match["match"]][passage["match_start"] : passage["match_end"]]
    assert texts[match["id"]][passage["start"] : passage["end"]] == passage["quote"] == matched_text


def test_prompt_text_and_other_prompts_essays_are_excluded(tmp_path):
    (tmp_path / "prompt.txt").write_text(PARAGRAPH)
    records = [("a", key, f"{PARAGRAPH} {text}") for key, text in ESSAYS[:2]]
    records.append(("b", *records[0][1:]))
    table = write_csv(tmp_path / "essays.csv", ["prompt", "id", "text"], records)
    assert len(get_rows_in_process("similarity", table)) == 2
    output, _ = call_in_process("similarity", table, "--prompt", tmp_path / "prompt.txt")
    assert output == "id,match,share,kind,prompt\n"


def test_sentences_option_attributes_sentences_to_sources(essays, tmp_path):
    with pytest.raises(CommandError, match="--source"):
        call_in_process("similarity", essays, "--sentences")
    (tmp_path / "cats.txt").write_text("Cats sleep all day. They hunt mice at night.")
    sources = ["--source", tmp_path / "cats.txt", "--source", demo_files.SOURCE]
    results = get_rows_in_process("similarity", essays, "--sentences", *sources)
    first, *_, last = (row for row in results if row["id"] == "lifted")
    assert (first["source"], first["second_source"], last["source"]) == ("source.md", "", "")
    assert PARAGRAPH[int(first["start"]) : int(first["end"])] == first["sentence"]
