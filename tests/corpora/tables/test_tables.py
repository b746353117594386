"""Tests of reading essay tables and of writing CSV and XLSX."""

import csv
import io
from contextlib import suppress

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from corpora.schemas.columns import find_longest_column, guess_columns
from corpora.schemas.essays import ParsedRating, check_scale, has_summed_scores, read_essays
from corpora.schemas.score_cells import infer_scale
from corpora.tables.reader import read_table
from corpora.tables.writer import build_xlsx, iter_csv_lines
from scoring.errors import InputError
from scoring.scale import Scale

QUOTED_TEXT = 'Zoë’s café, she said, is "très bien";\r\nwe ate crème brûlée there.'
HEADER = ["id", "text", "score"]
ROWS = [["007", QUOTED_TEXT, "3.5"], ["8", "Plain words.", "0"], ["9", "", ""]]
EXPECTED = [
    ("007", QUOTED_TEXT, {"score": 3.5}),
    ("8", "Plain words.", {"score": 0}),
    ("9", "", {}),
]


def encode_csv(rows, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode(encoding)


def build_workbook(**sheets):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return data.getvalue()


def parse_essays(data, traits=("score",), **options):
    table = read_table("a.csv", data.encode() if isinstance(data, str) else data, traits)
    return read_essays(table, guess_columns(table, traits), **options)


PLAIN_TABLE = [HEADER, *ROWS]
TABLE_VARIANTS = {
    **{code: encode_csv(PLAIN_TABLE, code) for code in ("utf-8", "utf-8-sig", "utf-16", "cp1252")},
    "tabs": encode_csv(PLAIN_TABLE, "utf-16", delimiter="\t"),
    "decimal commas": encode_csv(PLAIN_TABLE, delimiter=";").replace(b"3.5", b"3,5"),
    "sep line": b"sep=|\r\n" + encode_csv(PLAIN_TABLE, delimiter="|"),
    "title": encode_csv([["Essay"], ["Name", "Ms Li, 8B"], [], *PLAIN_TABLE], delimiter=";"),
    "empty rows": encode_csv([[], HEADER, ["", "", ""], *ROWS, [" "], []]),
    "formatted to the sheet's edge": encode_csv([[*row, *[""] * 16_000] for row in PLAIN_TABLE]),
    "empty columns": encode_csv([["", *row, ""] for row in PLAIN_TABLE]),
    "headings": encode_csv([[" Essay ID ", "FULL_TEXT", "Mark (out of 6)"], *ROWS]),
    "French": encode_csv([["ID", "Rédaction", "Note /20"], *ROWS]),
    "order": encode_csv([row[::-1] for row in PLAIN_TABLE]),
    "spaces": encode_csv(PLAIN_TABLE, quoting=csv.QUOTE_ALL).replace(b'","', b'", "'),
    "fenced": b"```csv\n" + encode_csv(PLAIN_TABLE) + b"```\n",
    "average": encode_csv([*PLAIN_TABLE, ["Average", "", "1.75"]]),
    "joined files": encode_csv([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "xlsx": build_workbook(
        Notes=[["Read me"]], Essays=[["8B"], HEADER, ROWS[0], [8, ROWS[1][1], 0], [9]]
    ),
    "a sheet a class": build_workbook(A=PLAIN_TABLE[:2], B=[HEADER, *ROWS[1:]]),
}


@pytest.mark.parametrize("variant", TABLE_VARIANTS)
def test_table_variants_yield_same_essays(variant):
    assert [
        (essay.id, essay.text, essay.scores) for essay in parse_essays(TABLE_VARIANTS[variant])
    ] == EXPECTED


def test_encoding_is_detected_from_last_row():
    rows = [["id", "text"], *([n, "plain words " * 100] for n in range(300)), ["x", "naïve café"]]
    assert parse_essays(encode_csv(rows))[-1].text == "naïve café"


def test_unquoted_tsv_keeps_quotation_marks():
    assert parse_essays('id\ttext\n1\t"Stop," he said.\n')[0].text == '"Stop," he said.'


@pytest.mark.parametrize(
    ("cell", "mark"),
    [
        *[(cell, 4) for cell in ("4.0", " 4 ", "4/6", "4 pts", "４", "4e0")],
        ("3½", 3.5),
        ("85%", 85),
        ("−1,25", -1.25),
        ("Off-topic", "off_topic"),
        ("BLANK", "blank"),
        ("illegible", "unreadable"),
        *[(cell, None) for cell in ("N/A", "-", "nan")],
    ],
)
def test_score_cell_variants_are_parsed(cell, mark):
    assert parse_essays(f"id;text;score\n1;Words;{cell}\n")[0].scores.get("score") == mark


def test_letter_grades_map_to_configured_values():
    parsed = parse_essays("id,text,grade\n1,x,b+\n2,y,B\n", labels={"score": {"B+": 3.3, "B": 3}})
    assert [essay.scores["score"] for essay in parsed] == [3.3, 3]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "a.csv: the file is empty"),
        ("id,text\n", "no essays"),
        ("id,score\n1,2\n", 'no "text" column. The header has "id", "score"'),
        ("text,score\nHi,2\n", 'no "id" column'),
        ('id,text\n1,"a\nb"\n2,c\n1,d\n', 'row 4: duplicate id "1", already used in row 2'),
        ("id,text\n,Hi\n", 'row 2: the "id" cell is empty'),
        ("id,text,score\n1,Hi,good\n", 'row 2: "good" in column "score" is not a score'),
        ("id,text,score\n1,Hi,1e999\n", "is not a score"),
        ("id,text,score\n1,a,4/5\n2,b,4/10\n", "row 3: .* another total"),
        ("id;text;score\n1;a;900\n2;b;1,200\n", "could be 1200 or 1.200"),
        ("id,text,score\n1,a,40%\n2,b,0.85\n", "row 3: .* could be 0.85% or 85%"),
        ("id,text\n1,Yes, I do\n", "row 2: the row has 3 cells"),
        ('id,text\n1,"open\n2,next\n', "row 2: a quotation mark"),
        ("id,text,score,Score\n1,a,1,2\n", "could both be"),
        ("id,text\n1," + "a" * 200_001, "row 2: the text is over the limit"),
        (build_workbook(A=[["id", "text"], [1, "a"]], B=[["name", "essay"]]), "different tables"),
        (build_workbook(A=PLAIN_TABLE)[:900], "damaged"),
        (b"\xd0\xcf\x11\xe0 old", "Save it as XLSX or CSV"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_invalid_table_error_names_row_and_cause(data, message):
    with pytest.raises(InputError, match=message):
        parse_essays(data)


def test_xlsx_percentage_and_padding_formats_are_applied():
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as book:
        book.add_worksheet("Notes")
        sheet = book.add_worksheet("8B")
        sheet.write_row("B2", HEADER)
        for row, (score, code) in enumerate([(0.85, 9), (0.575, "0.0%"), (60, "0.0")], 2):
            sheet.write(row, 1, row + 5, book.add_format({"num_format": "000"}))
            sheet.write(row, 2, "Words")
            sheet.write(row, 3, score, book.add_format({"num_format": code}))
    parsed = [(essay.id, essay.scores["score"]) for essay in parse_essays(data.getvalue())]
    assert parsed == [("007", 85), ("008", 57.5), ("009", 60)]


def test_sheet_over_cell_limit_is_rejected_before_allocation():
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "id")
        sheet.write("XFD2000", "x")
    with pytest.raises(InputError, match="stray cell"):
        read_table("a.xlsx", data.getvalue())


@pytest.mark.parametrize(
    "pair", ["rater1,rater2", "R1,R2", "Marker A,Marker B", "First reader,Second reader", "h1,h2"]
)
def test_rater_column_headings_are_recognized(pair):
    (essay,) = parsed = parse_essays(f"id,text,score,{pair}\n1,x,7,3,4\n")
    assert essay.ratings == (
        ParsedRating("score", "Rater 1", 3),
        ParsedRating("score", "Rater 2", 4),
    )
    assert has_summed_scores(parsed, "score")


def test_named_rater_applies_to_multiple_traits():
    data = "Name,Essay,rater1,Ideas 1,rater1 content,content\nAl,x,Ms Li,2,3,4\n"
    (essay,) = parse_essays(data, ("Ideas", "Content"))
    assert (essay.id, essay.text, essay.scores) == ("Al", "x", {"Content": 4})
    assert essay.ratings == (ParsedRating("Ideas", "Ms Li", 2), ParsedRating("Content", "Ms Li", 3))


def test_id_may_repeat_across_prompts():
    parsed = parse_essays("id,question,answer\n1,Cats,a\n1,Dogs,b\n2,cats ,c\n")
    assert [essay.prompt for essay in parsed] == ["Cats", "Dogs", "Cats"]


def test_longest_column_identifies_text_of_form_export():
    table = read_table("a.csv", b"Timestamp,Email,Why do rivers bend?\n9:01,a@b.c,Banks wear away.")
    assert find_longest_column(table) == 2


def test_check_scale_allows_only_resolved_scores_between_points():
    parsed = parse_essays("id,text,score,rater1\nx,Hi,3.5,3.5\n")
    check_scale(parsed, "score", Scale(1, 6))
    with pytest.raises(InputError, match=r'row 2 \(id "x"\): the score 3.5 is off the scale of 1'):
        check_scale(parsed, "score", Scale(1, 3))
    with pytest.raises(InputError, match=r"the rating 3\.5"):
        check_scale(parsed, "score", Scale(1, 6), Scale(1, 6))


@pytest.mark.parametrize(
    ("scores", "scale"),
    [
        ([2, 4, 12], Scale(2, 12)),
        ([0, 2.5, 5], Scale(0, 5, 0.5)),
        ([1.2, 3.3], Scale(1.2, 3.3, 0.1)),
        ([-1.7298, 0.2057, 3.9003], Scale(-1.73, 3.91, 0.01)),
    ],
)
def test_infer_scale_returns_bounds_and_step(scores, scale):
    assert infer_scale(scores) == scale


@settings(derandomize=True, deadline=None)
@given(st.sets(st.integers(-(10**9), 10**9).map(lambda n: n / 10_000), min_size=2))
def test_an_inferred_scale_spans_every_score(scores):
    assert all(map(infer_scale(scores).is_in_range, scores))


def test_export_escapes_formulas():
    row = ["=1+1", "+x", "-x", "@x", "\tx", " =x", "-2", -2.5, "007", None, True]
    line = list(iter_csv_lines(["h"], [row]))[1]
    assert line == "'=1+1,'+x,'-x,'@x,'\tx,' =x,-2,-2.5,007,,true\n"
    sheet = read_table("a.xlsx", build_xlsx(["id", "text"], [["007", "=1+1"], ["8", "{=A1}"]]))
    assert [row.cells for row in sheet.rows] == [("007", "=1+1"), ("8", "{=A1}")]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text('ab ,;|\t"\r\né’😀'), min_size=1), st.sampled_from(",;\t|"))
def test_csv_round_trip_preserves_text(texts, separator):
    rows = [["id", "text"], *enumerate(texts)]
    assert [
        essay.text for essay in parse_essays(encode_csv(rows, "utf-8-sig", delimiter=separator))
    ] == texts


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.sampled_from(sorted(TABLE_VARIANTS)), st.floats(0, 1), st.binary(max_size=6))
def test_corrupted_table_yields_essays_or_input_error(form, fraction, noise):
    offset = int(fraction * len(TABLE_VARIANTS[form]))
    with suppress(InputError):
        assert all(
            essay.id
            for essay in parse_essays(
                TABLE_VARIANTS[form][:offset] + noise + TABLE_VARIANTS[form][offset + 2 :]
            )
        )


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_chunked_parsing_preserves_line_breaks_in_cells(ending):
    texts = [f"Essay {number},{ending}{'word ' * number}{ending}end." for number in range(600)]
    lines = ["id,text", *(f'{number},"{text}"' for number, text in enumerate(texts))]
    table = read_table("a.csv", ending.join(lines).encode())
    assert [row.cells[1] for row in table.rows] == texts
    assert table.rows[-1].number == 601


@pytest.mark.parametrize("cell", [",", '"\n",'])
def test_row_over_column_limit_is_rejected(cell):
    with pytest.raises(InputError, match="over 1,000 columns"):
        read_table("a.csv", f"id,text\n1,An essay.,{cell * 2_000_000}".encode())
