"""File readers: speed compared with other libraries, and fidelity on real files."""

import argparse
import csv
import html
import io
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import docx
import lxml.html
import odfdo
import pypdfium2
import python_calamine
from striprtf.striprtf import rtf_to_text

from benchmarks.data import read_rows
from corpora.documents.reader import read_document
from corpora.schemas.columns import guess_columns
from corpora.schemas.essays import read_essays
from corpora.schemas.rosters import RosterStudent
from corpora.schemas.student_matching import StudentMatcher
from corpora.tables.reader import read_table
from corpora.tables.writer import build_xlsx, iter_csv_lines
from scoring.text.boilerplate import find_boilerplate
from tests.support import document_samples

CLASS_SIZE = 120
LARGE_DOCUMENT_ESSAY_COUNT = 400

Row = dict[str, str]


def run(data_directory: Path, arguments: list[str]) -> None:
    parts = {"readers": _measure_readers, "fidelity": _measure_fidelity}
    parser = argparse.ArgumentParser(prog="python -m benchmarks files")
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args(arguments).only
    rows = read_rows(data_directory / "asap" / "essays.csv")
    for name, part in parts.items():
        if only in (None, name):
            part(data_directory, rows)


def _measure_readers(data_directory: Path, rows: Sequence[Row]) -> None:
    print(f"{'CPU milliseconds':34}{'ours':>9}{'other':>9}")
    texts = [
        row["text"].encode("ascii", "ignore").decode() for row in rows[:LARGE_DOCUMENT_ESSAY_COUNT]
    ]
    for suffix, (write, library, read_baseline) in FORMATS.items():
        for size, paragraphs in (
            ("1 essay", texts[:1]),
            (f"{LARGE_DOCUMENT_ESSAY_COUNT} essays in one", texts),
        ):
            file = write(paragraphs)
            read_file = partial(read_document, f"a.{suffix}", file, source=True)
            _print_comparison(f"{suffix}, {size}", read_file, partial(read_baseline, file), library)
    for count in (CLASS_SIZE, len(rows)):
        table = list(rows[0]), [list(row.values()) for row in rows[:count]]
        text, workbook = "".join(iter_csv_lines(*table)).encode(), build_xlsx(*table)
        _print_comparison(
            f"csv, {count:,} rows", partial(_parse_essays, text), partial(_parse_csv, text), "csv"
        )
        _print_comparison(
            f"xlsx, {count:,} rows",
            partial(_parse_essays, workbook),
            partial(_read_workbook_cells, workbook),
            "calamine",
        )
    words = sorted({word for row in rows[:2000] for word in row["text"].split() if word.isalpha()})
    for count in (CLASS_SIZE, 5000):
        students = {n: RosterStudent(words[n], words[-n]) for n in range(count)}
        print(
            f"{f'matching {count:,} file names':34}"
            f"{_measure_milliseconds(partial(_match_file_names, students)):9.1f}"
        )


def _print_comparison(
    title: str, read_file: Callable, read_baseline: Callable, library: str
) -> None:
    print(
        f"{title:34}{_measure_milliseconds(read_file):9.1f}"
        f"{_measure_milliseconds(read_baseline):9.1f}  {library}"
    )


def _measure_milliseconds(function: Callable[[], object]) -> float:
    """Return the minimum CPU milliseconds of three calls, which excludes lazy imports."""
    times = []
    for _ in range(3):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def _parse_essays(file: bytes) -> object:
    table = read_table("a", file)
    return read_essays(table, guess_columns(table))


def _parse_csv(file: bytes) -> object:
    return list(csv.DictReader(io.StringIO(file.decode(), newline="")))


def _read_workbook_cells(file: bytes) -> object:
    workbook = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(file))
    return workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()


def _match_file_names(students: dict[int, RosterStudent]) -> object:
    matcher = StudentMatcher(students)
    return [matcher.match_file(f"essay 2 - {student.name}.docx") for student in students.values()]


def _build_odt(paragraphs: Sequence[str]) -> bytes:
    document = odfdo.Document("text")
    for paragraph in paragraphs:
        document.body.append(odfdo.Paragraph(paragraph))
    return document_samples.serialize_document(document)


def _build_rtf(paragraphs: Sequence[str]) -> bytes:
    escapes = str.maketrans({character: f"\\{character}" for character in "{}\\"})
    return ("{\\rtf1 " + "\\par ".join(p.translate(escapes) for p in paragraphs) + "}").encode()


def _build_html(paragraphs: Sequence[str]) -> bytes:
    return "".join(f"<p>{html.escape(text)}</p>" for text in paragraphs).encode()


FORMATS: dict[str, tuple[Callable[[Sequence[str]], bytes], str, Callable[[bytes], object]]] = {
    "docx": (
        document_samples.build_essay_docx,
        "python-docx",
        lambda f: [p.text for p in docx.Document(io.BytesIO(f)).paragraphs],
    ),
    "odt": (_build_odt, "odfdo", lambda f: odfdo.Document(io.BytesIO(f)).get_formatted_text()),
    "pdf": (
        document_samples.build_essay_pdf,
        "pypdfium2, lines only",
        lambda f: [page.get_textpage().get_text_bounded() for page in pypdfium2.PdfDocument(f)],
    ),
    "rtf": (_build_rtf, "striprtf", lambda f: rtf_to_text(f.decode())),
    "html": (_build_html, "lxml, no styles", lambda f: lxml.html.fromstring(f).xpath("string()")),
}


def _measure_fidelity(data_directory: Path, rows: Sequence[Row]) -> None:
    expected_texts = {
        row["id"]: row["text"] for row in read_rows(data_directory / "plagiarism" / "responses.csv")
    }
    paths = sorted((data_directory / "plagiarism" / "as_saved").iterdir())
    match_count = sum(
        read_document(path.name, path.read_bytes()).text.split()
        == expected_texts[path.stem].split()
        for path in paths
    )
    print(
        "\nFiles as their writers saved them that give the clean text: "
        f"{match_count} of {len(paths)}"
    )
    for name in ("asap", "summaries", "german"):
        texts = [row["text"] for row in read_rows(data_directory / name / "essays.csv")]
        excluded = [sum(part.end - part.start for part in find_boilerplate(text)) for text in texts]
        print(
            f"Taken for a header or reference list in {name}: {sum(map(bool, excluded))} of "
            f"{len(texts):,} essays, {sum(excluded) / sum(map(len, texts)):.2%} of the characters"
        )
