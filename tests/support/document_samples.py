"""Builders of small in-memory files in each document format."""

import io
import textwrap
import zipfile

import docx as python_docx

LINES_PER_PAGE = 48
WORD_NAMESPACE = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
OFFICE_NAMESPACES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in [
        ("office", "office"),
        ("text", "text"),
        ("style", "style"),
        ("fo", "xsl-fo-compatible"),
    ]
)


def build_zip(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def serialize_document(document):
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def build_docx(body):
    xml = f"<w:document {WORD_NAMESPACE}><w:body>{body}</w:body></w:document>"
    return build_zip({"word/document.xml": xml})


def build_docx_run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def build_odt(body, styles=""):
    xml = (
        f"<office:document-content {OFFICE_NAMESPACES}><office:automatic-styles>{styles}"
        f"</office:automatic-styles><office:body><office:text>{body}</office:text></office:body>"
        "</office:document-content>"
    )
    return build_zip({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": xml})


def build_pdf_line(text, y, x=72, size=12, before=""):
    return f"q {before} BT /F1 {size} Tf {x} {y} Td ({text}) Tj ET Q\n"


FULL_PAGE_IMAGE = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q\n"


def build_pdf(*pages, trailer=""):
    """Return a PDF with one page for each content stream in `pages`."""
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    for content in pages:
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {len(objects) + 2} 0 R"
            " /Resources << /Font << /F1 3 0 R >> >> >>",
            f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        ]
    text, xref_table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        xref_table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    size = len(objects) + 1
    text += (
        f"xref\n0 {size}\n{xref_table}trailer\n<< /Size {size} /Root 1 0 R {trailer} >>\n"
        f"startxref\n{len(text)}\n%%EOF"
    )
    return text.encode("cp1252")


def build_encrypted_pdf():
    key = "ab" * 32
    trailer = (
        f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{key}> /U <{key}> >> /ID [<00> <00>]"
    )
    return build_pdf(build_pdf_line("Secret", 700), trailer=trailer)


def build_essay_docx(paragraphs):
    document = python_docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    return serialize_document(document)


def build_essay_pdf(paragraphs):
    escapes = str.maketrans({character: f"\\{character}" for character in "()\\"})
    lines = [wrapped for text in paragraphs for wrapped in [*textwrap.wrap(text, 80), ""]]
    pages = [
        "".join(
            build_pdf_line(text.translate(escapes), 710 - 13 * number, size=10)
            for number, text in enumerate(lines[start : start + LINES_PER_PAGE])
        )
        for start in range(0, len(lines), LINES_PER_PAGE)
    ]
    return build_pdf(*pages)
