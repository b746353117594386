"""Name headers and reference lists, which stay in an essay's text but are not scored."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from scoring.text.analysis import Analysis

_LINE = re.compile(r"\S(?:[^\n\r\u2028\u2029\f\v]*\S)?")
_DECORATION = "#*_ \t"

MAX_HEADER_LINES = 10
MAX_HEADER_LINE_WORDS = 12
# With a shorter body, the capitalised opening lines may be the answer, such as a list of terms.
MIN_BODY_WORDS = 30
# A longer line is a paragraph of the essay, unless it has the form of a citation.
MAX_ENTRY_WORDS = 45


def _build_alternation(words: str) -> str:
    return f"(?i:{'|'.join(word.replace('_', ' ') for word in words.split())})"


_LABEL = _build_alternation("""
    (?:student|full|first|last|your)_name name student(?:_id|_number|_no)? id candidate(?:_number)?
    author written_by submitted_(?:by|to) class period section course teacher instructor professor
    (?:due_)?date assignment word_count nom prénom élève classe professeur vorname klasse kurs
    lehrer(?:in)? matrikelnummer nombre alumn[oa] clase curso profesora? fecha nome cognome alun[oa]
    turma
""")
_COURSE = _build_alternation(
    "period per class grade year block section room english ela history klasse"
)
_TITLE = _build_alternation("mrs? ms miss mx dr prof professor herr frau mme sra? señora? profa")
_MONTH = _build_alternation("""
    jan ene gen f[eé][bv] m[aä]r a[pvb]r ma[yig] ju[nil] giu lug a[uog][gûo] se[pt] o[ckut]t nov
    d[eéi][cz]
""")
_CAPITALISED = r"[A-ZÀ-ÞĀ-Ž](?:[^\W\d_]|['’-]){0,30}"
_PARTICLE = "(?:van|von|der?|den|del|della|la|d[aiou]s?|bin|al|el)"
_NAME = rf"{_CAPITALISED},?(?: (?:{_PARTICLE} |[A-Z]\. ){{0,2}}{_CAPITALISED}){{1,3}}(?: [A-Z]\.)?"

_SCHOOL_LINE = re.compile(
    rf"{_LABEL} ?[:#].*"
    rf"|(?:{_COURSE}\.? \d{{1,3}}[A-Za-z]?|\d(?:st|nd|rd|th) {_COURSE}|[A-Z]{{2,5}} ?\d{{3,4}})"
    r"(?:[,:;–—-]? [^.!?]{0,40})?"
    rf"|(?i:by|par|von|por) {_NAME}"
    # The heading format of a typed answer exported from Canvas.
    rf"|[^:]+(?::[^:]+)?: {_NAME}"
)
_NAME_LABEL = re.compile(r"(?i:(?:\w+ )?name|student|nom|nombre|nome) ?:")
_PERSON_LINE = re.compile(rf"{_TITLE}\.? {_CAPITALISED}(?: {_CAPITALISED})?|{_NAME}")
_DATE_LINE = re.compile(
    r"(?:\w+, )?(?:\d{1,4}[./-] ?\d{1,2}[./-] ?\d{2,4}"
    rf"|(?:\d{{1,2}}\w{{0,2}}\.? (?:de )?)?{_MONTH}\w*\.?"
    rf"(?: \d{{1,2}}\w{{0,2}})?,? (?:de )?\d{{4}})"
)
_GREETING = re.compile(
    _build_alternation("""
        dear hello hi hey to good_morning liebe[rs]? hallo sehr_geehrte[rs]? guten cher chère
        bonjour salut madame monsieur querid[oa] estimad[oa] hola car[oa] ciao gentile prezad[oa]
        olá
    """)
    + r"\b"
)
# The addresses of a letter are part of the assigned text, not boilerplate.
_ADDRESS = re.compile(
    r"\b\d{4,5},? [^\W\d]|\b[A-Z]{2},? \d{5}\b|^\d+,? .*\b(?i:street|st|road|rd|avenue|ave|rue)\b"
    r"|(?i:stra(?:ß|ss)e|str\.|gasse|weg|platz)\b|^(?i:via|calle|rua) "
)

_LIST_HEADING = re.compile(
    r"(?:\d{1,2}\.? )?"
    + _build_alternation("""
        references?(?:_list|_page)? (?:works?|sources|literature)_(?:cited|consulted|used)
        bibliogra(?:phy|phie|f[ií]a|fie) citations sources? literatur(?:verzeichnis)?
        quellen?(?:verzeichnis|angaben)? références(?:_bibliographiques)? sitogra(?:phie|fia)
        refer[eê]ncias(?:_bibliográficas)? obras_citadas fuentes fonti fontes
    """)
    + r"(?:[*_]* ?:(?P<entry>.*))?"
)
_CITATION = re.compile(
    r"(?:[-•*] |\d{1,2}[.)] )?(?:<?(?:https?://|www\.)\S+$"
    rf"|{_CAPITALISED}, (?:[A-Z]\. ?){{1,3}}.{{0,200}}\((?:\d{{4}}|n\.d\.))|\[\d{{1,3}}\] \S"
)
_AUTHOR_FIRST = re.compile(rf"{_CAPITALISED}, {_CAPITALISED}(?: [A-Z])?(?:\.|, (?:and|et al))")
_CITATION_HINT = re.compile(
    r"\b(?:1[5-9]|20)\d\d\b|https?://|www\.|\.(?:com|org|edu|gov)\b|\bpp?\. ?\d|n\.d\."
    r"|(?i:wikipedia)"
)


@dataclass(frozen=True)
class BoilerplateSpan:
    kind: Literal["header", "references"]
    # In code points of the text.
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class _Line:
    start: int
    end: int
    # Truncated, with whitespace collapsed and Markdown markers removed.
    text: str
    word_count: int


def find_boilerplate(text: str) -> tuple[BoilerplateSpan, ...]:
    """Return the header and reference list of `text`. Both consist of whole lines."""
    if len(text.splitlines()) < 2:
        return ()
    lines = []
    for match in _LINE.finditer(text):
        words = match[0].split()
        prefix = " ".join(words[:MAX_ENTRY_WORDS])[:500].replace("**", "").strip(_DECORATION)
        lines.append(_Line(*match.span(), prefix, len(words)))
    spans = []
    if count := _count_header_lines(lines):
        spans.append(BoilerplateSpan("header", lines[0].start, lines[count - 1].end))
    if entries := _find_reference_list(lines[count:]):
        spans.append(BoilerplateSpan("references", entries[0].start, entries[-1].end))
    return tuple(spans)


def remove_boilerplate(analysis: Analysis) -> Analysis:
    """Return `analysis` without its name header and reference list, unless no word would remain."""
    if not (parts := find_boilerplate(analysis.text)):
        return analysis
    is_kept = analysis.starts >= 0
    for part in parts:
        is_kept &= (analysis.starts < part.start) | (analysis.starts >= part.end)
    return analysis.select_tokens(is_kept) if (is_kept & analysis.is_word).any() else analysis


def _count_header_lines(lines: Sequence[_Line]) -> int:
    """Count the short opening lines, up to the last that names a person, a class or a date."""
    school_line = person_line = date_line = 0
    is_letter = False
    for line_number, line in enumerate(lines[:MAX_HEADER_LINES], 1):
        if line.word_count > MAX_HEADER_LINE_WORDS or _GREETING.match(line.text):
            break
        if _SCHOOL_LINE.fullmatch(line.text):
            school_line = line_number
        elif _DATE_LINE.fullmatch(line.text):
            date_line = line_number
        elif _ADDRESS.search(line.text):
            is_letter = True
            break
        elif _PERSON_LINE.fullmatch(line.text):
            # A name-like line after a complete header is the title.
            person_line = person_line if person_line and (school_line or date_line) else line_number
        elif line.word_count > 3 and line.text.endswith((".", ",")):
            break
    if is_letter or not (school_line or person_line):
        return school_line
    count = max(school_line, person_line, date_line)
    is_labelled = any(_NAME_LABEL.match(line.text) for line in lines[:count])
    has_body = sum(line.word_count for line in lines[count:]) >= MIN_BODY_WORDS
    is_unambiguous = is_labelled or sum(map(bool, (school_line, person_line, date_line))) > 1
    return count if has_body or (is_unambiguous and count < len(lines)) else 0


def _find_reference_list(lines: Sequence[_Line]) -> Sequence[_Line]:
    stop = len(lines)
    entries: Sequence[_Line] = ()
    # Scan backwards, so that each line is examined once for any number of headings.
    for first in range(len(lines) - 1, 0, -1):
        if heading := _LIST_HEADING.fullmatch(lines[first].text):
            has_inline_entry = bool(_CITATION_HINT.search(heading["entry"] or ""))
            count = _count_reference_entries(lines[first + 1 : stop])
            if (count or has_inline_entry) and lines[first].word_count <= MAX_ENTRY_WORDS:
                adjoins_next_list = entries and first + 1 + count == stop
                entries = (
                    [*lines[first : first + 1 + count], entries[-1]]
                    if adjoins_next_list
                    else entries
                )
                entries = entries or lines[first : first + 1 + count]
            stop = first
    if entries:
        return entries
    first = len(lines)
    while first > 1 and _CITATION.match(lines[first - 1].text):
        first -= 1
    return lines[first:]


def _count_reference_entries(lines: Sequence[_Line]) -> int:
    """Return how many of the `lines` below a heading belong to its reference list."""
    citation_flags = []
    for line in lines:
        is_citation = bool(_CITATION.match(line.text) or _AUTHOR_FIRST.match(line.text))
        if line.word_count > MAX_ENTRY_WORDS * (2 if is_citation else 1):
            break
        citation_flags.append(is_citation or bool(_CITATION_HINT.search(line.text)))
    # A hard-wrapped entry occupies up to three lines.
    if 3 * sum(citation_flags) < max(len(citation_flags), 1):
        return 0
    count = len(citation_flags) - citation_flags[::-1].index(True)
    rest_is_short = all(line.word_count <= MAX_HEADER_LINE_WORDS for line in lines[count:])
    return len(lines) if rest_is_short else count
