"""Reading rubrics from tables and from descriptions."""

import pytest

from corpora.schemas.letters import LetterScale
from corpora.schemas.rubric_headings import parse_numeric_heading
from corpora.schemas.rubric_levels import Level, split_description
from corpora.schemas.rubric_tables import read_rubric_table
from corpora.tables.grids import transpose_grid
from corpora.tables.writer import build_xlsx, iter_csv_lines
from scoring.errors import InputError
from scoring.scale import Scale

GRID = [
    ["Criteria", "Strong (3)", "Fair (2)", "Weak (1)", "Weight"],
    ["Ideas", "Clear, and développé", "Some; thin", 'Says "stuff"', "2"],
    ["Style", "Precise", "Plain", "- Vague\n- Flat", "0.5"],
]
EXPECTED_DESCRIPTORS = [
    ['Says "stuff"', "Some; thin", "Clear, and développé"],
    ["- Vague\n- Flat", "Plain", "Precise"],
]


def read_text(text):
    return read_rubric_table("rubric.csv", text.encode())


def encode_grid(grid, file_format):
    if file_format == "xlsx":
        return build_xlsx(grid[0], grid[1:])
    separator, encoding = file_format
    return "".join(iter_csv_lines(grid[0], grid[1:], separator=separator)).encode(encoding)


@pytest.mark.parametrize(
    "file_format", ["xlsx", (",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")]
)
@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("is_decorated", [False, True])
def test_rubric_is_read_in_each_orientation_and_format(file_format, is_transposed, is_decorated):
    grid = transpose_grid(GRID) if is_transposed else [list(row) for row in GRID]
    if is_decorated:
        grid[0][0] = ""
        grid = [["", "Year 8 essay"], [], *(["", *row] for row in grid), ["", "Total", "/7.5"]]
    table = read_rubric_table("rubric", encode_grid(grid, file_format))
    assert table.title == ("Year 8 essay" if is_decorated else "")
    assert [(t.name, t.weight, t.scale) for t in table.traits] == [
        ("Ideas", 2, Scale(1, 3)),
        ("Style", 0.5, Scale(1, 3)),
    ]
    assert [[level.descriptor for level in t.levels] for t in table.traits] == EXPECTED_DESCRIPTORS
    assert [level.label for level in table.traits[0].levels] == ["Weak", "Fair", "Strong"]


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("4", Level(4, 4)),
        ("Level 4", Level(4, 4)),
        ("4 pts", Level(4, 4)),
        ("2,5", Level(2.5, 2.5)),
        ("-1", Level(-1, -1)),
        ("6–5", Level(5, 6)),
        ("4 - Exemplary", Level(4, 4, "Exemplary")),
        ("4 (Exemplary)", Level(4, 4, "Exemplary")),
        ("Exemplary - 4", Level(4, 4, "Exemplary")),
        ("Exemplary\n18-20 points", Level(18, 20, "Exemplary")),
        ("Level 2 (5 points)", Level(5, 5, "Level 2")),
        ("Exemplary", None),
    ],
)
def test_level_heading_is_parsed(heading, expected):
    assert parse_numeric_heading(heading) == expected


@pytest.mark.parametrize(
    "text",
    [
        ",Exceeds,Meets,Does not meet\nIdeas,c,b,a",
        "Trait,Top,Middle,Bottom\nPoints,3,2,1\nIdeas,c,b,a",
        "Score,Level,Ideas\n1,Bottom,a\n2,Middle,b\n3,Top,c",
        "Score,Description\n3,c\n2,b\n1,a",
        "| Trait | 1 | 2 | 3 |\n|:--|---|---|---|\n| **Ideas** | a | b | c |",
        "Top （3）,Middle （2）,Bottom （1）,Criteria,Remarks\nc,b,a,Ideas,From last year",
        "Ideas,Score\na,1\nb,2\nc,3",
        "Trait,1,2,3,Score,Comments\n1. Ideas,a,b,c,,",
    ],
)
def test_common_layout_gives_same_levels(text):
    [trait] = read_text(text).traits
    assert [(level.minimum, level.descriptor) for level in trait.levels] == [
        (1, "a"),
        (2, "b"),
        (3, "c"),
    ]
    assert trait.name.removeprefix("1. ") in ("Ideas", "Overall")


def test_percent_weights_become_shares_of_100_points():
    table = read_text("Trait,0,2,4\nIdeas (60%),a,b,c\nConventions (40%),a,b,")
    assert [(t.name, t.scale.maximum, t.weight, t.is_mechanics) for t in table.traits] == [
        ("Ideas", 4, 15, False),
        ("Conventions", 2, 20, True),
    ]
    assert "Conventions has descriptors only from 0 to 2, so that is its scale." in table.notes


def test_letter_headings_give_letter_scale():
    [trait] = read_text("Trait,A: Best,B,F\nIdeas,c,b,a").traits
    assert trait.scale == LetterScale(("F", "B", "A"))
    assert trait.levels[-1] == Level(2, 2, "Best", "c")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("Only a sentence.", "no rubric was found"),
        ("Trait,Acorn,Oak\nIdeas,a,b", 'heading "Acorn" has no score'),
        ("Trait,1,2,Teacher\nIdeas,a,b,c", 'heading "Teacher" has no score'),
        (f"Trait,A,{'-x' * 100},Scale\nIdeas,a,b,1:2", "has over 150 characters"),
        ("Trait,1,1\nIdeas,a,b", "two levels have the same score"),
        ("Trait,1,2,Weight\nIdeas,a,b,heavy", 'weight "heavy" is not a number'),
        ("Trait,1,2\nIdeas,a,b\n,c,d", "has no trait name"),
        ("Trait,1,2\nIdeas,a, with a comma,b\nStyle,a,b", "has no heading"),
        ('Trait,1,2\nIdeas,"a,b', "quotation mark"),
    ],
)
def test_ambiguous_table_is_rejected_with_cause(text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


def test_description_is_split_into_introduction_and_levels():
    description = "Judge the whole.\r\n\r\n4-6 (Good): Clear.\r\nScore 1 to 3 = Unclear: very."
    assert split_description(description, Scale(1, 6)) == (
        "Judge the whole.",
        (Level(1, 3, "", "Unclear: very."), Level(4, 6, "Good", "Clear.")),
    )


@pytest.mark.parametrize(
    "description",
    [
        "1. Read it.\n2. Check it.\n3. Score it.",
        "3: Good.\n1: Weak.\nTake one off if late.",
        "3: Good.\n1: Weak.\n2: Fair.",
        "2-3: Good.\n1-2: Weak.",
        "6: Good.\n1: Weak.",
        "1-3: Anything.",
    ],
)
def test_ambiguous_description_stays_whole(description):
    assert split_description(description, Scale(1, 3)) == (description, ())
