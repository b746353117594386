"""Tests of `grade --rubric`."""

from tests.support import demo_files
from tests.support.commands import get_command_error, get_rows_in_process, write_csv


def test_rubric_table_gives_traits_scales_and_kinds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv(
        tmp_path / "new.csv", ["id", "text"], demo_files.get_text_rows(demo_files.UNGRADED_IDS)
    )
    rows = [["First", "a", "b", "content"], ["Second", "a", "b", "mechanics"]]
    write_csv(tmp_path / "rubric.csv", ["Trait", "1-2", "3-4", "Kind"], rows)
    from_table = get_rows_in_process("grade", "new.csv", "--rubric", "rubric.csv")
    from_names = get_rows_in_process(
        "grade", "new.csv", "--trait", "content=1:4", "--trait", "mechanics=1:4"
    )
    assert [(row["raw"], row["Second_raw"]) for row in from_table] == [
        (row["raw"], row["mechanics_raw"]) for row in from_names
    ]
    assert any(row["raw"] != row["Second_raw"] for row in from_table)
    error = get_command_error("grade", "new.csv", "--rubric", "rubric.csv", "--scale", "1:6")
    assert "Leave out --trait and --scale" in error
