"""Tests of hidden text detection through CSS."""

import pytest

from corpora.documents.reader import read_document
from corpora.errors import FileError
from corpora.limits import MAX_STYLE_SHEET_CHARACTERS


def read_page(*sheets, style=""):
    head = "".join(f"<style>{sheet}</style>" for sheet in sheets)
    page = f'<html>{head}<p>Visible <span class="a" style="{style}">target</span></p></html>'
    return read_document("essay.html", page.encode())


@pytest.mark.parametrize(
    "sheet",
    [
        "<!-- @import 'x.css'; h1, span.a { DISPLAY : None !important } -->",
        ".a { /* } */ display: /* ; */ none }",
        '.a { content: "}"; display: none }',
        r".a { d\69splay: n\6f ne }",
        ".a { b { color: red } display: none }",
        ".a { display: none",
    ],
)
def test_rule_hides_text(sheet):
    document = read_page(sheet)
    assert (document.text, document.markup.hidden) == ("Visible", ("target",))


@pytest.mark.parametrize(
    "sheet",
    [
        "@media print { .a { display: none } }",
        "/* .a { display: none } */",
        '.a { content: ";display:none;" }',
        "b:is(i, .a, u) { display: none }",
    ],
)
def test_inapplicable_rule_leaves_text_visible(sheet):
    assert read_page(sheet).text == "Visible target"


def test_style_attribute_overrides_sheet():
    assert read_page(".a { display: none }", style="display:/**/inline").text == "Visible target"


def test_embedded_font_does_not_count_towards_the_limit():
    payload = "A" * 3 * MAX_STYLE_SHEET_CHARACTERS
    sheet = f"@font-face {{ src: url(data:font/woff2;base64,{payload}) }} .a {{ opacity: 0 }}"
    assert read_page(sheet).text == "Visible"


@pytest.mark.parametrize(
    "sheets",
    [
        [";" * (MAX_STYLE_SHEET_CHARACTERS + 1)],
        ["/*" + " " * (MAX_STYLE_SHEET_CHARACTERS - 2)] * 3,
        [".a { color: " + "(" * 20_000],
        [".a { width: " + "9" * 5_000],
    ],
    ids=["sheet_size", "total_size", "nesting", "integer_digits"],
)
def test_css_over_a_limit_is_rejected(sheets):
    with pytest.raises(FileError, match="CSS is too large") as raised:
        read_page(*sheets)
    assert raised.value.reason == "too_large"
