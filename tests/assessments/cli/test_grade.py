"""Tests of the `grade` command."""

import json
import os
import pty
import subprocess
import sys
from statistics import correlation

import pytest
from django.core.management import CommandError

from corpora.tables.reader import load_table
from scoring.scale import Scale
from scoring.task import Essay, Task, Trait
from scoring.training import Training
from tests.support import demo_files
from tests.support.commands import (
    MANAGE,
    call_in_process,
    get_command_error,
    get_command_rows,
    get_rows_in_process,
    write_csv,
)
from tests.support.document_samples import (
    FULL_PAGE_IMAGE,
    build_docx,
    build_docx_run,
    build_pdf,
    build_zip,
)

COLUMNS = ["id", "score", "raw", "low", "high", "flags", "provisional"]


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv(
        tmp_path / "new.csv",
        ["id", "text"],
        [*demo_files.get_text_rows(demo_files.UNGRADED_IDS), ("007", " ")],
    )
    write_csv(
        tmp_path / "graded.csv",
        ["id", "text", "score"],
        demo_files.get_graded_rows(demo_files.GRADED_IDS),
    )


@pytest.fixture(scope="module")
def model():
    essays = [
        Essay(key, text, {"score": score})
        for key, text, score in demo_files.get_graded_rows(demo_files.GRADED_IDS)
    ]
    return Training(Task((Trait("score", Scale(1, 6)),)), essays).fit()


def get_raw_scores(results):
    return {row["id"]: float(row["raw"]) for row in results if row["raw"]}


def compute_correlation(results):
    return correlation(
        list(get_raw_scores(results).values()),
        [demo_files.SCORES[key] for key in get_raw_scores(results)],
    )


def test_grade_matches_model_scores_without_database(tmp_path, model):
    data_directory = tmp_path / "site"
    results = get_command_rows(
        "grade", "new.csv", "--graded", "graded.csv", "--scale", "1:6", DATA_DIR=str(data_directory)
    )
    assert [list(row) for row in results] == [COLUMNS] * (len(demo_files.UNGRADED_IDS) + 1)
    for row, result in zip(
        results, model.score(demo_files.TEXTS[key] for key in demo_files.UNGRADED_IDS), strict=False
    ):
        score = result.scores["score"]
        assert [float(row[name]) for name in COLUMNS[1:5]] == pytest.approx(
            [score.score, score.raw, score.low, score.high]
        )
    assert compute_correlation(results) > 0.7
    assert results[-1] == dict.fromkeys(COLUMNS, "") | {"id": "007", "flags": "blank"}
    assert not data_directory.exists()


def test_zip_ranking_shows_progress_and_lists_unreadable_files(tmp_path):
    files = {
        f"{key}_7_assignsubmission_file/essay.docx": build_docx(
            f"<w:p>{build_docx_run(text)}</w:p>"
        )
        for key, text in demo_files.get_text_rows(demo_files.UNGRADED_IDS)
    }
    (tmp_path / "class.zip").write_bytes(
        build_zip(files | {"scan.pdf": build_pdf(FULL_PAGE_IMAGE)})
    )
    controller_fd, terminal_fd = pty.openpty()
    command = [sys.executable, MANAGE, "grade", "class.zip", "--scale", "-2:4", "-o", "out.xlsx"]
    with subprocess.Popen(command, stderr=terminal_fd) as process:
        os.close(terminal_fd)
        terminal_output = b""
        while b"provisional" not in terminal_output:
            terminal_output += os.read(controller_fd, 4096)
    os.close(controller_fd)
    assert process.returncode == 0
    assert (
        b"Grading" in terminal_output and b"class.zip/scan.pdf: this is a scan" in terminal_output
    )
    table = load_table(tmp_path / "out.xlsx")
    *results, scan = (dict(zip(table.header, row.cells, strict=True)) for row in table.rows)
    assert (scan["id"], scan["score"], scan["flags"]) == ("scan", "", "unreadable")
    assert {row["provisional"] for row in results} == {"True"}
    assert all(-2 <= float(row["score"]) <= 4 for row in results)
    assert compute_correlation(results) > 0.5


def test_invalid_input_prints_one_line_and_preserves_output_file(tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    message = get_command_error(
        "grade", "new.csv", "--graded", "graded.csv", "--scale", "2:6", "-o", "out.csv"
    )
    assert message.startswith("Error: graded.csv, row ") and "off the scale of 2 to 6" in message
    assert (tmp_path / "out.csv").read_text() == "earlier"


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("id,text\n1,a\n", "", 'bad.csv: there is no "score" column'),
        ("id,score\n1,2\n", "", 'bad.csv: there is no "text" column'),
        ("id,text,score\n1,a,\n", "", "bad.csv: no essay has a grade"),
        ("id,text,score\n1,a,2\n1,b,3\n", "", 'bad.csv, row 3: duplicate id "1"'),
        ("id,text,score\n1,a,2\n2,b,2\n", "", "bad.csv: .* the same score"),
        ("id,text,score\n1,a,2\n2,b,2\n", "--scale 1:6", "bad.csv: .* the same score"),
        ("id,text,r1,r2\n1,a,2,9\n2,b,3,3\n", "--scale 1:6", "row 2 .* the rating 9 is off"),
        ("id,text,score\n1,a,B\n2,b,Z\n", "--scale C,B,A", 'row 3: "Z" .* one of C, B, A'),
        ("id,text,score,raw,low,high,provisional\n", "", "the machine's own scores"),
        ("", "--scale 6:1", "maximum must be above"),
        ("", "--language tlh", "not a known language"),
        ("", "--method magic", "not a choice for method"),
        ("", "--source gone.txt", "gone.txt: no such file"),
        ("", "-o bad.csv", "this is one of the inputs"),
        ("", "-o gone/out.csv", "there is no directory gone"),
    ],
)
def test_invalid_input_error_names_cause(tmp_path, table, options, message):
    (tmp_path / "bad.csv").write_text(table)
    with pytest.raises(CommandError, match=message):
        call_in_process("grade", "new.csv", "--graded", "bad.csv", *options.split())


def test_training_essay_gets_held_out_score_in_any_batch(tmp_path, model):
    graded_id, new_id = demo_files.GRADED_IDS[0], demo_files.UNGRADED_IDS[0]
    write_csv(tmp_path / "two.csv", ["id", "text"], demo_files.get_text_rows([graded_id, new_id]))
    results = get_rows_in_process("grade", "two.csv", "--graded", "graded.csv", "--scale", "1:6")
    assert get_raw_scores(results) == {
        graded_id: pytest.approx(model.held_out_scores["score"][graded_id].raw),
        new_id: pytest.approx(model.score([demo_files.TEXTS[new_id]])[0].scores["score"].raw),
    }


def test_header_and_reference_list_do_not_affect_score(tmp_path):
    text = demo_files.TEXTS[demo_files.UNGRADED_IDS[0]]
    header = ["Ana Diaz", "Ms Okafor", "English 8", "4 January 2027"]
    references = ["Works Cited", "Ferreira, Nadia. Herring and Hydrology. Alder Press, 2026."]
    paragraphs = [*header, *text.split("\n\n"), *references]
    files = {
        "plain.txt": text,
        "full.docx": build_docx("".join(f"<w:p>{build_docx_run(p)}</w:p>" for p in paragraphs)),
    }
    (tmp_path / "two.zip").write_bytes(build_zip(files))
    full, plain = get_rows_in_process("grade", "two.zip", "--graded", "graded.csv")
    assert full | {"id": "plain"} == plain


def test_prompts_train_separately_and_untrainable_ones_are_provisional(tmp_path):
    sample = demo_files.get_graded_rows(demo_files.GRADED_IDS[:20])
    graded = [("Up", *row) for row in sample] + [
        ("Down", *row[:2], 70 - 10 * row[2]) for row in sample
    ]
    graded += [("Flat", *row[:2], 5) for row in sample[:6]]
    write_csv(tmp_path / "graded.csv", ["prompt", "id", "text", "score"], graded)
    prompts = ["up", "down", "flat", "unseen"]
    new = [
        (prompt, *row)
        for row in demo_files.get_text_rows(demo_files.UNGRADED_IDS)
        for prompt in prompts
    ]
    write_csv(tmp_path / "new.csv", ["prompt", "id", "text"], new)
    results = get_rows_in_process("grade", "new.csv", "--graded", "graded.csv")
    assert [(row["prompt"], row["id"]) for row in results] == [row[:2] for row in new]
    up, down, flat, unseen = (results[start::4] for start in range(4))
    assert max(get_raw_scores(up).values()) < 10 <= min(float(row["score"]) for row in down)
    assert compute_correlation(up) > 0.7 > compute_correlation(down)
    assert {row["provisional"] for row in flat + unseen} == {"true"}


def test_prompt_table_sets_reference_and_scale_per_prompt(tmp_path):
    answers = ["Plants make sugar from light, water and air.", "I like to play football a lot."]
    references = ["Plants use light to make sugar from water and air.", "We like playing football."]
    new = [(prompt, n, answer) for prompt in "ab" for n, answer in enumerate(answers)]
    write_csv(tmp_path / "new.csv", ["question", "id", "answer"], new)
    prompt_rows = zip("ab", references, (0, 10), (5, 20), strict=True)
    write_csv(tmp_path / "prompts.csv", ["prompt", "reference", "min", "max"], prompt_rows)
    results = get_rows_in_process(
        "grade", "new.csv", "--prompts", "prompts.csv", "--method", "expert"
    )
    plants, football, *others = (float(row["raw"]) for row in results)
    assert football < plants < others[0] < others[1]
    results = get_rows_in_process(
        "grade", "new.csv", "--reference", "prompts.csv", "--method", "expert"
    )
    plants, football, *others = (float(row["raw"]) for row in results)
    assert football < plants and others[0] < others[1]
    write_csv(tmp_path / "new.csv", ["question", "id", "answer"], [("c", 1, "Light.")])
    with pytest.raises(CommandError, match='row 2: no task is given for the prompt "c"'):
        call_in_process("grade", "new.csv", "--prompts", "prompts.csv")


def test_short_answer_model_trains_on_reference_and_grades(tmp_path):
    (tmp_path / "answer.txt").write_text("Plants need light, water and carbon dioxide.")
    graded = [
        (1, "light, water and carbon dioxide", 3),
        (2, "They need sunlight and water.", 2),
        (3, "water", 1),
        (4, "They need a pot.", 0),
        (5, "Carbon dioxide from the air, with water and light.", 3),
        (6, "Soil and worms.", 0),
    ]
    write_csv(tmp_path / "graded.csv", ["id", "text", "score"], graded)
    new = [("full", "Water, carbon dioxide and light."), ("wrong", "They need worms.")]
    write_csv(tmp_path / "new.csv", ["id", "text"], new)
    options = ["--kind", "short", "--reference", "answer.txt", "--explain", "--next", "1"]
    full, wrong = get_rows_in_process("grade", "new.csv", "--graded", "graded.csv", *options)
    assert float(full["score"]) >= 2 > float(wrong["score"])


def test_multiple_traits_are_scored_and_explained_from_rater_columns():
    table = demo_files.DEMO / "essays.csv"
    traits = ["--trait", "overall", "--trait", "mechanics=0:10", "--scale", "1:6"]
    results = get_rows_in_process("grade", table, "--graded", table, *traits, "--explain")
    assert list(results[0])[:7] == COLUMNS
    for prefix in ("", "mechanics_"):
        cells = [results[0][prefix + name] for name in ("typical", "content", "style", "mechanics")]
        assert sum(map(float, cells)) == pytest.approx(float(results[0][f"{prefix}raw"]), abs=0.01)
    mechanics = {row["id"]: float(row["mechanics_raw"] or 0) for row in results}
    assert mechanics["demo-01"] > mechanics["demo-13"] + 2
    assert "than most essays" in results[0]["reasons"] and "demo-" in results[0]["nearest"]
    assert results[0]["mechanics_reasons"] != results[0]["reasons"]


def test_partly_graded_directory_gets_letter_grades_and_grading_ranks(tmp_path):
    (tmp_path / "class").mkdir()
    for key, text in demo_files.get_text_rows(demo_files.GRADED_IDS):
        (tmp_path / "class" / f"{key}.txt").write_text(text)
    graded_ids = demo_files.GRADED_IDS[:8]
    grades = [(f"{key}.txt", "FFFDCBA"[int(demo_files.SCORES[key])]) for key in graded_ids]
    write_csv(tmp_path / "marks.csv", ["File", "Grade"], grades)
    output, messages = call_in_process(
        "grade", "class", "--graded", "marks.csv", "--next", "3", "--json"
    )
    results = [json.loads(line) for line in output.splitlines()]
    assert {essay["scores"]["score"]["score"] for essay in results} <= set("FDCBA")
    ids_by_rank = {essay["grade_next"]: essay["id"] for essay in results if essay["grade_next"]}
    assert sorted(ids_by_rank) == [1, 2, 3] and not set(ids_by_rank.values()) & set(graded_ids)
    assert f"Grade these next: {ids_by_rank[1]}, " in messages and "F, D, C, B, A" in messages
    (tmp_path / "marks.csv").rename(tmp_path / "class" / "marks.csv")
    write_csv(
        tmp_path / "one.txt", ["id", "text"], demo_files.get_text_rows(demo_files.GRADED_IDS[-1:])
    )
    assert get_rows_in_process("grade", "one.txt", "--graded", "class")[0]["score"] in "FDCBA"


@pytest.mark.parametrize("method", ["key-sentences", "notions"])
def test_method_requires_and_uses_its_input_option(tmp_path, method):
    with pytest.raises(CommandError, match=f"The {method} method needs"):
        call_in_process("grade", "new.csv", "--method", method)
    score_differences = []
    for key in demo_files.UNGRADED_IDS[:2]:
        (tmp_path / "given.txt").write_text(demo_files.TEXTS[key])
        results = get_raw_scores(
            get_rows_in_process("grade", "new.csv", "--method", method, f"--{method}", "given.txt")
        )
        score_differences.append(
            results[demo_files.UNGRADED_IDS[0]] - results[demo_files.UNGRADED_IDS[1]]
        )
    assert score_differences[0] > score_differences[1]


def test_keywords_increase_score_of_matching_essay(tmp_path):
    (tmp_path / "keywords.txt").write_text(
        "\n".join(set(demo_files.TEXTS[demo_files.UNGRADED_IDS[1]].split()))
    )
    baseline_score, keyword_score = (
        get_raw_scores(get_rows_in_process("grade", "new.csv", "--method", "peg", *options))[
            demo_files.UNGRADED_IDS[1]
        ]
        for options in ([], ["--keywords", "keywords.txt"])
    )
    assert keyword_score > baseline_score
