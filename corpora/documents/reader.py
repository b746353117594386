"""Format detection and text extraction for a single document."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path, PurePath

from corpora import archives, limits
from corpora.decoding import decode_text
from corpora.documents.formats.text_builder import TextBuilder
from corpora.errors import FileError, create_damaged_error, create_locked_error, create_scan_error
from scoring.task import MAX_TEXT_CHARACTERS, Markup

_FORMATS_BY_SUFFIX = {
    ".docx": "docx",
    ".pdf": "pdf",
    ".odt": "odt",
    ".rtf": "rtf",
    ".html": "html",
    ".htm": "html",
    ".md": "markdown",
    ".markdown": "markdown",
    ".txt": "text",
    ".text": "text",
}
DOCUMENT_SUFFIXES = tuple(_FORMATS_BY_SUFFIX)
_IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".heic", ".gif", ".tif", ".tiff", ".bmp", ".webp"}


@dataclass(frozen=True)
class ExtractedDocument:
    """The text and markup extracted from a file."""

    name: str
    # Plain text is unchanged. In other formats, a blank line separates paragraphs.
    text: str
    markup: Markup


def load_document(path: Path, *, source: bool = False) -> ExtractedDocument:
    data = limits.read_bytes(path, limits.MAX_DOCUMENT_BYTES)
    return read_document(str(path), data, source=source)


def read_document(name: str, data: bytes, *, source: bool = False) -> ExtractedDocument:
    """Extract the text of `data`. Raise `FileError`, with the reason, if there is no usable text.

    If `source` is True, the limit is `MAX_SOURCE_CHARACTERS` and headings become Markdown "# "
    lines.
    """
    limits.check_size(name, len(data), limits.MAX_DOCUMENT_BYTES)
    max_characters = limits.MAX_SOURCE_CHARACTERS if source else MAX_TEXT_CHARACTERS
    format_name = _detect_format(name, data)
    builder = TextBuilder(name, max_characters, mark_headings=source)
    if format_name == "text":
        text, markup = decode_text(name, data), Markup()
    else:
        # Import lazily, so that only this format's library is loaded.
        import_module(f"corpora.documents.formats.{format_name}").extract_text(name, data, builder)
        text = "\n\n".join(builder.paragraphs)
        markup = Markup(builder.underlined_word_count, builder.hidden_passages)
    limits.check_length(name, text, max_characters)
    if text.strip():
        return ExtractedDocument(name, text, markup)
    if markup.hidden:
        raise FileError(name, "empty", "all of the file's text is hidden or white.")
    raise (
        create_scan_error(name)
        if builder.has_images
        else FileError(name, "empty", "the file is empty.")
    )


def _detect_format(name: str, data: bytes) -> str:
    """Return the format of `data`. Its signature overrides the extension, which may be wrong."""
    suffix = PurePath(name).suffix.lower()
    if not data:
        return "text"
    if data.lstrip().startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in data[:1024]):
        return "pdf"
    if data.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{\\rtf"):
        return "rtf"
    if data.startswith(archives.ZIP_SIGNATURE):
        members = archives.open_zip(name, data).namelist()
        if any(member.startswith("word/") for member in members):
            return "docx"
        if "mimetype" in members and suffix not in (".ods", ".odp", ".epub"):
            return "odt"
    elif archives.has_office_password(data):
        raise create_locked_error(name)
    elif suffix in _IMAGE_SUFFIXES:
        raise create_scan_error(name)
    elif not data.startswith(archives.COMPOUND_SIGNATURE):
        format_name = _FORMATS_BY_SUFFIX.get(suffix or ".txt")
        if format_name in ("html", "markdown", "text"):
            return format_name
        if format_name:
            raise create_damaged_error(name)
    cause = "this kind of file is not read. Save it as DOCX, PDF, ODT, RTF, HTML, Markdown or text."
    raise FileError(name, "unsupported", cause)
