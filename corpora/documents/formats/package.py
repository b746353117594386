"""The XML parts of a DOCX or ODT file."""

from collections.abc import Callable
from zipfile import ZipFile

from lxml import etree

from corpora.archives import read_member
from corpora.documents.formats.text_builder import TextBuilder
from corpora.errors import create_damaged_error
from corpora.limits import MAX_MARKUP_BYTES

Element = etree._Element
# The name of the parent style, and the properties that this style sets directly.
StyleDefinition = tuple[str, dict[str, str]]


def read_part(builder: TextBuilder, archive: ZipFile, part: str) -> Element:
    """Return the root element of `part`, or an empty element if `archive` lacks it."""
    if part not in archive.namelist():
        return etree.Element("missing")
    xml = read_member(builder.name, archive, archive.getinfo(part), MAX_MARKUP_BYTES)
    builder.check_formatting(xml.count(b"<"))
    # Without huge_tree, libxml2 rejects nesting over 256 levels, so recursive traversal is safe.
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        return etree.fromstring(xml, parser)
    except etree.XMLSyntaxError as error:
        raise create_damaged_error(builder.name) from error


def get_local_name(element: Element) -> str:
    """Return the tag of `element` without its namespace, which varies by format version."""
    return str(element.tag).rpartition("}")[2]


def get_attributes(element: Element | None) -> dict[str, str]:
    pairs = [] if element is None else element.items()
    return {str(key).rpartition("}")[2]: str(value) for key, value in pairs}


def resolve_style(get_style: Callable[[str], StyleDefinition | None], name: str) -> dict[str, str]:
    """Return the properties of style `name`, merged over those of its ancestors."""
    properties: dict[str, str] = {}
    # Real inheritance chains are a few styles long. The bound also terminates a cycle.
    for _ in range(20):
        if (style := get_style(name)) is None:
            break
        name, direct_properties = style
        properties = direct_properties | properties
    return properties
