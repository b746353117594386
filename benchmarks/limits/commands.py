"""File limits. Each trial runs a command, or only a file reader, in a subprocess."""

import io
import os
import random
import resource
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.limits.trials import (
    MAX_MEMORY_BYTES,
    MEGABYTE,
    Outcome,
    ProseGenerator,
    Trial,
    generate_gibberish,
    get_timeout,
    repeat_to_length,
)
from corpora import limits
from corpora.schemas import agreement, rosters
from corpora.tables.writer import build_xlsx, iter_csv_lines
from scoring.estimators.classification import examples
from scoring.psychometrics.reads import MAX_RATERS
from scoring.task import MAX_TEXT_CHARACTERS
from tests.support import document_samples
from tests.support.installation import ROOT

GRADE_COMMAND = "grade {} --graded graded.csv"
# Allowance for the bytes of a file outside the limited part.
OVERHEAD_BYTES = 2000


@dataclass(frozen=True)
class FileLimit:
    name: str
    size: int
    file_name: str
    build_content: Callable[[int], str | bytes]
    # A format string whose placeholder is the file name.
    command: str
    margin: int = 0


def run_trials(
    prose: ProseGenerator, exceed_options: Sequence[bool], name_filter: str
) -> Iterator[Trial]:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        graded = [
            (n, text, min(len(text) // 500, 5)) for n, text in enumerate(prose.take_essays(40))
        ]
        (directory / "graded.csv").write_text(_format_csv("id text score", graded), "utf-8")
        for limit in (
            *_iterate_text_limits(prose),
            *_iterate_document_limits(prose),
            *_iterate_table_limits(prose),
        ):
            for exceeds_limit in exceed_options if name_filter in limit.name else ():
                size = limit.size + (limit.margin + 1 if exceeds_limit else -limit.margin)
                # Use a separate process, because a child inherits its parent's peak memory.
                writer = get_context("fork").Process(
                    target=_write_input_file, args=(directory, limit, size)
                )
                writer.start()
                writer.join()
                yield _run_trial(limit, exceeds_limit, directory)
                (directory / limit.file_name).unlink()


def _iterate_text_limits(prose: ProseGenerator) -> Iterator[FileLimit]:
    generators: dict[str, Callable[[int], str]] = {
        "prose": prose,
        "gibberish": generate_gibberish,
        "one word": partial(repeat_to_length, "a"),
        "one-word sentences": partial(repeat_to_length, "No. "),
        "one sentence, repeated": partial(
            repeat_to_length, "The cat sat on the warm mat all day. "
        ),
    }
    for text_kind, text in generators.items():

        def build_duplicate_table(size: int, text: Callable[[int], str] = text) -> str:
            return _format_csv("id text", enumerate([text(size)] * 2))

        for command in (GRADE_COMMAND, "similarity {}", "feedback {}"):
            name = f"Essays, {command.split()[0]}: {text_kind}"
            yield FileLimit(name, MAX_TEXT_CHARACTERS, "a.csv", build_duplicate_table, command)
    for verb in ("grade", "similarity", "feedback"):
        command = f"{verb} graded.csv --source {{}}"
        yield FileLimit(f"A source, {verb}", limits.MAX_SOURCE_CHARACTERS, "a.txt", prose, command)


def _iterate_document_limits(prose: ProseGenerator) -> Iterator[FileLimit]:
    first_paragraph = f"<w:p>{document_samples.build_docx_run('An essay.')}</w:p>"
    tags = limits.MAX_FORMATTING_SHARE * MAX_TEXT_CHARACTERS
    breaks = int(limits.MAX_PARAGRAPH_SHARE * MAX_TEXT_CHARACTERS)

    def build_image_docx(size: int) -> bytes:
        data = io.BytesIO(document_samples.build_docx(first_paragraph))
        with zipfile.ZipFile(data, "a") as archive:
            archive.writestr("word/media/image1.png", bytes(size))
        return data.getvalue()

    def build_docx_zip(size: int, method: int) -> bytes:
        return document_samples.build_zip(
            {f"{n}.docx": build_image_docx(size // 32) for n in range(32)}, method
        )

    def build_pdf(count: int) -> bytes:
        lines = [text.replace("\n", " ") for text in prose(60 * 40).replace("(", "").split(")")]
        page = "".join(
            document_samples.build_pdf_line(" ".join(lines)[start : start + 60], 700 - start // 4)
            for start in range(0, 2400, 60)
        )
        return document_samples.build_pdf(*[page] * count)

    def build_padded_docx(size: int) -> bytes:
        return document_samples.build_docx(
            first_paragraph + repeat_to_length(" " * 99 + "<w:x/>", size).rpartition(">")[0] + ">"
        )

    def build_text_zip(count: int) -> bytes:
        return document_samples.build_zip(
            {f"{n}.txt": text for n, text in enumerate(prose.take_essays(count))}
        )

    read_essay, read_zip = "read essay {}", "read zip {}"
    stored, deflated = (
        partial(build_docx_zip, method=m) for m in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    )
    yield FileLimit(
        "A document's bytes",
        limits.MAX_DOCUMENT_BYTES,
        "a.docx",
        build_image_docx,
        read_essay,
        OVERHEAD_BYTES,
    )
    yield FileLimit("PDF pages", limits.MAX_PDF_PAGES, "a.pdf", build_pdf, "read source {}")
    yield FileLimit(
        "XML in one part",
        limits.MAX_MARKUP_BYTES,
        "a.docx",
        build_padded_docx,
        read_essay,
        OVERHEAD_BYTES,
    )
    formats: dict[str, tuple[Callable[[str], str | bytes], str, str]] = {
        "docx": (
            lambda body: document_samples.build_docx(f"{first_paragraph}{body}"),
            "<w:x/>",
            "<w:p/>",
        ),
        "odt": (
            lambda b: document_samples.build_odt(f"<text:p>Hi.</text:p>{b}"),
            "<text:x/>",
            "<text:p/>",
        ),
        "html": ("<html><body><p>An essay.</p>{}".format, "<img>", "<p></p>"),
        "rtf": ("{{\\rtf1 An essay.{}}}".format, "\\b0", "\\par "),
    }
    for suffix, (wrap_body, tag, paragraph) in formats.items():
        # ODT and HTML emit a break both before and after each paragraph.
        paragraphs = breaks // 2 if suffix in ("odt", "html") else breaks
        for label, count, element in (("Tags", tags, tag), ("Paragraphs", paragraphs, paragraph)):
            content = partial(_repeat_element, wrap_body, element)
            yield FileLimit(
                f"{label} in {suffix.upper()}", count, f"a.{suffix}", content, read_essay, 50
            )
    yield FileLimit(
        "A zip's bytes", limits.MAX_ZIP_BYTES, "a.zip", stored, read_zip, 32 * OVERHEAD_BYTES
    )
    yield FileLimit(
        "A zip, unpacked",
        limits.MAX_UNPACKED_BYTES,
        "a.zip",
        deflated,
        read_zip,
        32 * OVERHEAD_BYTES,
    )
    yield FileLimit("A zip's files", limits.MAX_FILES, "a.zip", build_text_zip, read_zip)


def _iterate_table_limits(prose: ProseGenerator) -> Iterator[FileLimit]:
    def build_essay_table(size: int) -> bytes:
        text = prose(2000).replace('"', "") + "🙂"
        row = f'"{text}"\n'.encode()
        return (b"text\n" + row * (size // len(row) - 1)).ljust(size, b"\n")

    def build_grid(rows: int, columns: int) -> tuple[list[str], Iterator[list[int]]]:
        header = ["id", "text", *(f"c{n}" for n in range(columns - 2))]
        return header, (list(range(n, n + columns)) for n in range(rows))

    def build_grid_csv(rows: int, columns: int) -> str:
        return "".join(iter_csv_lines(*build_grid(rows, columns)))

    def build_roster(count: int) -> str:
        return _format_csv("name email", ((f"Ana Diaz{n}", f"{n}@a.example") for n in range(count)))

    def build_rating_table(raters: int) -> str:
        rng = random.Random(0)
        reads = ((n // 2, f"r{(n + n // 1000) % raters}", rng.randint(1, 6)) for n in range(20_000))
        return _format_csv("id rater score", reads)

    def build_subgroup_table(count: int) -> str:
        rows = ((n % 5 + n % 3 / 2, n % 5, f"g{n % count}") for n in range(20_000))
        return _format_csv("machine human1 subgroup", rows)

    def build_example_table(count: int, labels: int, characters: int) -> str:
        all_text = prose(count * characters).replace("\n", " ")
        starts = range(0, len(all_text), characters)
        rows = enumerate(f"a{all_text[start : start + characters - 2]}z" for start in starts)
        return _format_csv("id text label", ((n, message, f"l{n % labels}") for n, message in rows))

    read, classify = "read table {}", "classify graded.csv --labelled {}"
    max_bytes, max_cells = limits.MAX_TABLE_BYTES, limits.MAX_SHEET_CELLS
    yield FileLimit("A table's bytes: essays", max_bytes, "a.csv", build_essay_table, read)
    build_filled_table = partial(_repeat_element, "id,text\n1,An essay.{}".format)
    for shape, filler in (("empty rows", "\n"), ("empty cells", "," * 16_383 + "\n")):
        count, content = max_bytes // len(filler), partial(build_filled_table, filler)
        yield FileLimit(f"A table's bytes: {shape}", count, "a.csv", content, read, 20)
    yield FileLimit(
        "One row's cells", 0, "a.csv", lambda n: build_filled_table(",", n * (max_bytes - 50)), read
    )
    yield FileLimit(
        "A table's rows", limits.MAX_TABLE_ROWS, "a.csv", partial(build_grid_csv, columns=5), read
    )
    yield FileLimit(
        "A table's columns", limits.MAX_TABLE_COLUMNS, "a.csv", partial(build_grid_csv, 100), read
    )
    yield FileLimit(
        "A table's cells", max_cells // 100, "a.csv", partial(build_grid_csv, columns=100), read
    )
    yield FileLimit(
        "A workbook's rows",
        limits.MAX_TABLE_ROWS,
        "a.xlsx",
        lambda n: build_xlsx(*build_grid(n, 3)),
        read,
    )
    yield FileLimit(
        "A roster's students", rosters.MAX_STUDENTS, "a.csv", build_roster, "read roster {}"
    )
    build_padded_roster = partial(_repeat_element, "name\nAna Diaz{}".format, "\n")
    yield FileLimit(
        "A roster's bytes",
        rosters.MAX_ROSTER_BYTES,
        "a.csv",
        build_padded_roster,
        "read roster {}",
        50,
    )
    yield FileLimit("Raters", MAX_RATERS, "a.csv", build_rating_table, "raters {}")
    yield FileLimit(
        "Subgroups", agreement.MAX_GROUPS, "a.csv", build_subgroup_table, "agreement {}"
    )
    yield FileLimit(
        "Labels",
        examples.MAX_LABELS,
        "a.csv",
        lambda n: build_example_table(10 * n, n, 80),
        classify,
    )
    yield FileLimit(
        "Examples",
        examples.MAX_EXAMPLES,
        "a.csv",
        lambda n: build_example_table(n, 10, 40),
        classify,
    )
    max_length = examples.MAX_MESSAGE_CHARACTERS
    yield FileLimit("A message", max_length, "a.csv", partial(build_example_table, 10, 2), classify)
    count = examples.MAX_EXAMPLE_CHARACTERS // max_length
    yield FileLimit(
        "Examples' characters",
        count,
        "a.csv",
        lambda n: build_example_table(n, 5, max_length),
        classify,
    )


def _repeat_element(
    wrap_body: Callable[[str], str | bytes], element: str, count: int
) -> str | bytes:
    return wrap_body(element * count)


def _format_csv(header: str, rows: Iterable[Sequence[str | float]]) -> str:
    return "".join(iter_csv_lines(header.split(), rows))


def _write_input_file(directory: Path, limit: FileLimit, size: int) -> None:
    content = limit.build_content(size)
    (directory / limit.file_name).write_bytes(
        content.encode() if isinstance(content, str) else content
    )


def _run_trial(limit: FileLimit, exceeds_limit: bool, directory: Path) -> Trial:
    def set_resource_limits() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (get_timeout(exceeds_limit),) * 2)

    verb, *rest = limit.command.format(limit.file_name).split()
    program = ["benchmarks.limits.read_file"] if verb == "read" else ["config", verb, "--quiet"]
    with tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(
            [sys.executable, "-m", *program, *rest],
            cwd=directory,
            env={**os.environ, "PYTHONPATH": str(ROOT)},
            stdout=subprocess.DEVNULL,
            stderr=errors,
            preexec_fn=set_resource_limits,
        )
        _, status, usage = os.wait4(child.pid, 0)
        errors.seek(0)
        stderr = errors.read().strip()
    outcome: Outcome = (
        "refused" if stderr.startswith("Error: ") else "broke" if status else "accepted"
    )
    seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / MEGABYTE
    return Trial(limit.name, exceeds_limit, outcome, seconds, megabytes, stderr.rpartition("\n")[2])
