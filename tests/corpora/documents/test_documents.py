"""Tests of text extraction from each document format."""

from contextlib import suppress

import docx as python_docx
import odfdo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpora.documents.reader import read_document
from corpora.errors import FileError
from scoring.task import MAX_TEXT_CHARACTERS
from tests.support.document_samples import (
    FULL_PAGE_IMAGE,
    build_docx,
    build_docx_run,
    build_encrypted_pdf,
    build_odt,
    build_pdf,
    build_pdf_line,
    build_zip,
    serialize_document,
)

FIRST_PARAGRAPH = (
    "Zoë’s river is long, and it runs from the hills in the north down to the grey sea by the town."
)
SECOND_PARAGRAPH = "It floods."


def build_word_file():
    document = python_docx.Document()
    document.add_heading("Rivers", 2)
    document.add_paragraph(FIRST_PARAGRAPH)
    document.add_paragraph("")
    document.add_paragraph(SECOND_PARAGRAPH)
    document.sections[0].header.paragraphs[0].text = "Smith 1"
    return serialize_document(document)


def build_writer_file():
    document = odfdo.Document("text")
    document.body.clear()
    for part in (
        odfdo.Header(2, "Rivers"),
        odfdo.Paragraph(FIRST_PARAGRAPH),
        odfdo.Paragraph(SECOND_PARAGRAPH),
    ):
        document.body.append(part)
    return serialize_document(document)


FILES = {
    "a.docx": build_word_file(),
    "a.odt": build_writer_file(),
    "a.pdf": build_pdf(
        build_pdf_line("Rivers", 700, size=16)
        + build_pdf_line(FIRST_PARAGRAPH[:-12], 670)
        + build_pdf_line(FIRST_PARAGRAPH[-12:], 656)
        + build_pdf_line(SECOND_PARAGRAPH, 642)
    ),
    "a.rtf": (
        r"{\rtf1\ansi{\fonttbl{\f0 Arial;}}{\*\generator x}\outlinelevel1 Rivers\par\pard "
        r"Zo\'eb\rquote " + FIRST_PARAGRAPH[4:] + "\\par\r\n" + SECOND_PARAGRAPH + "}"
    ).encode(),
    "a.html": (
        f"<title>x</title><h2>Rivers</h2><p>{FIRST_PARAGRAPH}</p>\n<div>It\n <b>flo</b>ods."
    ).encode("cp1252"),
    "a.md": f"---\nby: me\n---\n## Rivers\n{FIRST_PARAGRAPH}\n\n\tIt\n**floods**.".encode("utf-16"),
}


@pytest.mark.parametrize("name", FILES)
def test_all_formats_yield_same_text(name):
    assert (
        read_document(name.upper(), FILES[name]).text
        == f"Rivers\n\n{FIRST_PARAGRAPH}\n\n{SECOND_PARAGRAPH}"
    )
    assert read_document(name, FILES[name], source=True).text.startswith("## Rivers\n\nZoë")


@pytest.mark.parametrize("name", ["a.docx", "a.odt", "a.pdf", "a.rtf"])
def test_file_signature_overrides_extension(name):
    assert read_document("essay.doc", FILES[name]).text.endswith(SECOND_PARAGRAPH)


def test_plain_text_is_unchanged():
    text = "  One 😀\r\n\r\nTwo\r\n"
    document = read_document("a.txt", text.encode("utf-8-sig"))
    assert (document.text, document.markup.underlined) == (text, None)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        (
            "a.docx",
            build_docx(
                f"<w:p>{build_docx_run('I ')}<w:del>{build_docx_run('hate')}</w:del><w:ins>"
                f"{build_docx_run('like')}</w:ins>"
                f"<w:moveFrom>{build_docx_run(' dogs')}</w:moveFrom><w:r><w:instrText>"
                f"PAGE</w:instrText></w:r>"
                f"</w:p><w:tbl><w:tr><w:tc><w:p>{build_docx_run('cats')}</w:p></w:tc></w:tr></w:tbl>"
            ),
        ),
        (
            "a.odt",
            build_odt(
                "<text:tracked-changes><text:p>hate</text:p></text:tracked-changes><text:p>I"
                "<text:s/><text:change-start/>like<text:change-end/><office:annotation><text:p>"
                "Good</text:p></office:annotation></text:p><text:list><text:p>cats</text:p>"
                "</text:list>"
            ),
        ),
        ("a.rtf", rb"{\rtf1 I {\deleted hate}{\revised like}{\footnote no}\par cats\cell}"),
        ("a.html", b"I <del>hate</del><ins>like</ins><script>x()</script><ul><li>cats</ul>"),
    ],
)
def test_insertions_and_tables_are_kept_and_deletions_dropped(name, data):
    assert read_document(name, data).text == "I like\n\ncats"


def build_odt_style(name, properties):
    return f'<style:style style:name="{name}"><style:text-properties {properties}/></style:style>'


UNDERLINE, WHITE = '<w:u w:val="single"/>', '<w:color w:val="FFFFFF"/>'
FORMATTED_FILES = {
    "a.docx": build_docx(
        "<w:p>"
        + build_docx_run("one t", UNDERLINE)
        + build_docx_run("wo", UNDERLINE)
        + build_docx_run(" ghost", "<w:vanish/>")
        + build_docx_run(" three ", '<w:vanish w:val="0"/>')
        + build_docx_run("snow", WHITE)
        + build_docx_run(" four ", WHITE + '<w:shd w:val="clear" w:fill="000000"/>')
        + build_docx_run("speck", '<w:sz w:val="2"/>')
        + "</w:p>"
    ),
    "a.odt": build_odt(
        '<text:p><text:span text:style-name="u">one two</text:span><text:span text:style-name="g">'
        ' ghost</text:span> three <text:span text:style-name="w">snow</text:span> <text:span '
        'text:style-name="b">four</text:span> <text:span text:style-name="s">speck</text:span>'
        "</text:p>",
        build_odt_style("u", 'style:text-underline-style="solid"')
        + build_odt_style("g", 'text:display="none"')
        + build_odt_style("w", 'fo:color="#ffffff"')
        + build_odt_style("b", 'fo:color="#ffffff" fo:background-color="#000080"')
        + build_odt_style("s", 'fo:font-size="1pt"'),
    ),
    "a.rtf": rb"{\rtf1{\colortbl;\red255\green255\blue255;\red0\green0\blue0;}\ul one two\ulnone"
    rb"{\v  ghost} three {\cf1 snow \highlight2 four} {\fs2 speck}}",
    "a.html": b"<style>.c1{text-decoration:underline}</style><u>one</u> <span class=c1>two</span>"
    b'<i hidden> ghost</i> three <b style="color:#FFF">snow <i style="background:navy">four</i></b>'
    b' <i style="font-size:0">speck</i>',
    "a.pdf": build_pdf(
        "q 20 20 570 750 re S Q "
        + build_pdf_line("one two", 700)
        + build_pdf_line("ghost", 700, 130, before="3 Tr")
        + build_pdf_line("three", 700, 170)
        + build_pdf_line("snow", 700, 210, before="1 g")
        + "q 0 0 0.5 rg 245 695 40 20 re f Q "
        + build_pdf_line("four", 700, 250, before="1 g")
        + build_pdf_line("speck", 700, 300, size=1)
    ),
}


@pytest.mark.parametrize("name", FORMATTED_FILES)
def test_underlined_words_are_counted_and_hidden_text_is_separated(name):
    document = read_document(name, FORMATTED_FILES[name])
    assert document.text == "one two three four"
    assert document.markup.hidden == ("ghost", "snow", "speck")
    assert document.markup.underlined == (None if name == "a.pdf" else 2)


def test_inherited_docx_style_hides_text():
    document = python_docx.Document()
    document.styles.add_style("Quiet", 1).font.hidden = True
    document.styles.add_style("Quieter", 1).base_style = document.styles["Quiet"]
    document.add_paragraph("Seen.")
    document.add_paragraph("Unseen.", style="Quieter")
    extracted = read_document("a.docx", serialize_document(document))
    assert (extracted.text, extracted.markup.hidden) == ("Seen.", ("Unseen.",))


def test_rtf_decodes_unicode_escapes_and_code_pages():
    data = rb"{\rtf1{\fonttbl{\f1\fcharset204 A;}}\u8364?5 \u-10179?\u-8704? {\f1 \'e4\'e0}}"
    assert read_document("a.rtf", data).text == "€5 😀 да"


def test_pdf_lines_rejoin_across_hyphens_and_pages():
    first_line = (
        "The river was once the busiest road in the valley, and all those who had any know-"
    )
    second_line = (
        "ledge of boats could earn a living on it, or so we are told by the town’s own well-"
    )
    third_line = "known historian, who wrote about the barges and the mills and the people who ran"
    data = build_pdf(
        build_pdf_line("Smith 1", 760, 500)
        + build_pdf_line(first_line, 700, 100)
        + build_pdf_line(second_line, 672)
        + build_pdf_line(third_line, 644),
        build_pdf_line("Smith 2", 760, 500)
        + build_pdf_line(
            "them for a great many years, until the railway came and took the trade away.", 700
        )
        + build_pdf_line("Today it is quiet.", 672, 100)
        + build_pdf_line("- 2 -", 40, 300),
    )
    first, second = read_document("a.pdf", data).text.split("\n\n")
    assert "any knowledge of boats" in first
    assert "well-known historian" in first
    assert first.startswith("The river") and "who ran them for" in first
    assert second == "Today it is quiet."


def test_bullets_are_stripped_and_indent_starts_lowercase_paragraph():
    data = build_pdf(
        build_pdf_line(FIRST_PARAGRAPH, 700)
        + build_pdf_line(FIRST_PARAGRAPH.lower(), 686, 100)
        + build_pdf_line("• Mills", 672, 100)
        + build_pdf_line("• barges", 658, 100)
    )
    assert read_document("a.pdf", data).text.split("\n\n") == [
        FIRST_PARAGRAPH,
        FIRST_PARAGRAPH.lower(),
        "Mills",
        "barges",
    ]
    assert read_document("a.rtf", rb"{\rtf1{\listtext 1.\tab}Mills}").text == "Mills"


def test_ocr_layer_of_scan_is_extracted():
    data = build_pdf(FULL_PAGE_IMAGE + build_pdf_line(FIRST_PARAGRAPH, 700, size=10, before="3 Tr"))
    assert read_document("a.pdf", data).text == FIRST_PARAGRAPH


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("a.pdf", build_pdf(FULL_PAGE_IMAGE), "scan"),
        ("a.pdf", build_pdf(FULL_PAGE_IMAGE + build_pdf_line("Scanned with an app", 100)), "scan"),
        ("a.docx", build_docx("<w:p><w:r><w:drawing><w:blip/></w:drawing></w:r></w:p>"), "scan"),
        ("a.jpg", b"\xff\xd8\xff", "scan"),
        ("a.pdf", build_pdf(""), "empty"),
        ("a.docx", b"", "empty"),
        ("a.docx", build_docx("<w:p/>"), "empty"),
        ("a.txt", b" \r\n", "empty"),
        ("a.pdf", build_encrypted_pdf(), "locked"),
        ("a.docx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "locked"),
        (
            "a.odt",
            build_zip({"mimetype": "", "META-INF/manifest.xml": "<m><encryption-data/></m>"}),
            "locked",
        ),
        ("a.docx", FILES["a.docx"][:2000], "damaged"),
        ("a.pdf", b"%PDF-1.4 nothing", "damaged"),
        ("a.rtf", rb"{\rtf1 cut sho", "damaged"),
        ("a.docx", build_docx("<w:p>" * 300 + "</w:p>" * 300), "damaged"),
        ("a.doc", b"\xd0\xcf\x11\xe0 old", "unsupported"),
        ("a.pages", build_zip({"Index/Document.iwa": "x"}), "unsupported"),
        ("a.txt", b"a " * MAX_TEXT_CHARACTERS, "too_large"),
        ("a.docx", build_docx(" " * 40_000_000), "too_large"),
        ("a.docx", build_docx("<w:p/>" * 700_000), "too_large"),
        ("a.html", b"<p>" * 30_000, "too_large"),
        ("a.html", b'<meta http-equiv="Refresh" content="0; url=x"><h1>A link</h1>', "unsupported"),
        ("a.html", b"<div>" * 1500 + b"x", "too_large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_file_error_has_reason(name, data, reason):
    with pytest.raises(FileError, match=f"^{name}: ") as caught:
        read_document(name, data)
    assert caught.value.reason == reason


def test_external_xml_entities_are_not_resolved(tmp_path):
    (tmp_path / "secret").write_text("private")
    xml = (
        f'<!DOCTYPE document [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
        "<document><p><r><t>Essay &e;</t></r></p></document>"
    )
    assert read_document("a.docx", build_zip({"word/document.xml": xml})).text == "Essay"


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from(sorted(FORMATTED_FILES)),
    st.floats(0, 1),
    st.binary(max_size=8),
    st.integers(0, 9),
)
def test_corrupted_file_yields_storable_text_or_file_error(name, fraction, noise, cut):
    data = FORMATTED_FILES[name]
    offset = int(fraction * len(data))
    with suppress(FileError):
        text = read_document(name, data[:offset] + noise + data[offset + cut :]).text
        assert b"\0" not in text.encode()
