"""Text extraction from Markdown, by rendering it to HTML."""

import re

from markdown_it import MarkdownIt

from corpora.decoding import decode_text
from corpora.documents.formats.html import extract_html_text
from corpora.documents.formats.text_builder import TextBuilder
from corpora.limits import check_length

_FRONT_MATTER = re.compile(r"\A---\r?\n(?:[\w-]+:.*\n(?:[ \t].*\n)*)+---\r?\n")
# Google Docs embeds images in its Markdown export.
_EMBEDDED_IMAGE = re.compile(r"(?<=data:image/)\w+;base64,[\w+/=]+")


def extract_text(name: str, data: bytes, builder: TextBuilder) -> None:
    source = _EMBEDDED_IMAGE.sub("png;base64,", _FRONT_MATTER.sub("", decode_text(name, data)))
    check_length(name, source, builder.max_characters)
    # In an essay, an indented paragraph is prose and not code.
    parser = MarkdownIt().enable(["table", "strikethrough"]).disable("code")
    extract_html_text(name, parser.render(source), builder)
