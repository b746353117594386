"""The base class of file commands, with output, messages, progress and error handling."""

import io
import json
import os
import re
import shutil
import signal
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from corpora.tables.writer import Cell, build_xlsx, iter_csv_lines
from scoring.errors import InputError

# Called with the completed fraction, and optionally the name of the step.
ProgressReporter = Callable[..., None]

LOG_INTERVAL_SECONDS = 10
_BAR_FORMAT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"


class Error(CommandError):
    """A command error. Django prints the class name before the message."""


class FileCommand(BaseCommand):
    """A command without a database.

    Subclasses implement `add_arguments` and `run`, and import slow modules inside `run`.
    """

    requires_system_checks = []
    suppressed_base_arguments = {
        *("--version", "--settings", "--pythonpath", "--traceback"),
        *("--no-color", "--force-color", "--verbosity"),
    }
    output: Path | None
    quiet: bool

    def run_command(self, options: Namespace) -> None:
        """Run the command with the parsed `options`. Raise `InputError` for invalid input."""
        raise NotImplementedError

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, allow_abbrev=False, **kwargs)
        # Before Python 3.14, argparse parses the value in "--scale -2:4" as an option.
        parser._negative_number_matcher = re.compile(r"-\.?\d")
        parser.add_argument(
            "-o",
            "--output",
            type=Path,
            metavar="FILE",
            help="Write here instead of to standard output. A table may be .csv, .tsv or .xlsx.",
        )
        parser.add_argument(
            "-q", "--quiet", action="store_true", help="Print only errors and wellbeing alerts."
        )
        return parser

    def run_from_argv(self, argv: list[str]) -> None:
        # No cleanup is needed, so SIGINT terminates the process without a traceback.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        super().run_from_argv(argv)

    def handle(self, *args: Any, **options: Any) -> None:
        self.output, self.quiet = options.pop("output"), options["quiet"]
        self._messages: list[str] = []
        self._alerts: list[str] = []
        try:
            if self.output:
                check_output(self.output, options.values())
            self.run_command(Namespace(**options))
        except InputError as error:
            raise Error(sanitize_for_terminal(str(error))) from error
        except BrokenPipeError:
            # The consumer, such as `head`, closed the pipe. Flushing at exit would raise again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        for message in [*(() if self.quiet else self._messages), *self._alerts]:
            self.stderr.write(sanitize_for_terminal(message), style_func=str)

    @property
    def output_suffix(self) -> str:
        return self.output.suffix.lower() if self.output else ""

    def write_table(self, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
        if self.output_suffix == ".xlsx":
            self._write_output_file(build_xlsx(header, rows))
        else:
            separator = "\t" if self.output_suffix == ".tsv" else ","
            self.write_text("".join(iter_csv_lines(header, rows, separator=separator)))

    def write_json(self, value: object) -> None:
        """Write `value` as indented JSON. NaN is rejected, so undefined numbers must be None."""
        self.write_text(format_json(value))

    def write_json_lines(self, values: Iterable[object]) -> None:
        # ASCII only, because some programs treat U+2028 as a line break.
        self.write_text("".join(f"{json.dumps(value, allow_nan=False)}\n" for value in values))

    def write_text(self, text: str) -> None:
        """Write the complete result. Call it once; the output file is not modified before that."""
        text = text if text.endswith("\n") or not text else f"{text}\n"
        if self.output_suffix == ".xlsx":
            raise InputError(f"{self.output}: this result is not a table, so it cannot be XLSX.")
        if self.output:
            self._write_output_file(text.encode(errors="replace"))
            return
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")
        self.stdout.write(text, ending="")
        self.stdout.flush()

    def _write_output_file(self, data: bytes) -> None:
        assert self.output
        write_file(self.output, data)

    def add_message(self, message: str) -> None:
        """Queue `message` for stderr. It is printed only if the command succeeds."""
        self._messages.append(message)

    def add_alert(self, message: str) -> None:
        """Like `add_message`, but `message` is printed last, and even under `--quiet`."""
        self._alerts.append(message)

    @contextmanager
    def show_progress(self, title: str) -> Iterator[ProgressReporter]:
        """Yield a callback `(fraction, step="")`, which updates a bar if stderr is a terminal.

        The block may use the essay encoder, which is installed if it is missing. Encoding is slow,
        so without a terminal its progress is printed as a line every `LOG_INTERVAL_SECONDS`.
        """
        from scoring.embeddings.transformer import essay_encoder

        fraction_done, logged_at = 0.0, time.monotonic()

        def report_progress(fraction: float, step: str = "") -> None:
            nonlocal fraction_done
            fraction_done = fraction
            if update_bar:
                update_bar(fraction, step)

        def report_encoding(_: float, step: str) -> None:
            nonlocal logged_at
            report_progress(fraction_done, step)
            if not update_bar and time.monotonic() - logged_at >= LOG_INTERVAL_SECONDS:
                logged_at = time.monotonic()
                self._print_status(f"{title} {fraction_done:.0%}. {step}")

        with (
            self._open_progress_bar(title) as update_bar,
            essay_encoder.install_on_demand(self._print_status),
            essay_encoder.report_encoding_progress(report_encoding),
        ):
            yield report_progress

    def _print_status(self, message: str) -> None:
        if not self.quiet:
            self.stderr.write(message, style_func=str)

    @contextmanager
    def _open_progress_bar(self, title: str) -> Iterator[ProgressReporter | None]:
        if self.quiet or not sys.stderr.isatty():
            yield None
            return
        from tqdm import tqdm

        # By default, tqdm draws nothing on a terminal that reports no size.
        width, height = shutil.get_terminal_size()
        with tqdm(
            desc=title,
            total=1.0,
            leave=False,
            bar_format=_BAR_FORMAT,
            miniters=0,
            ncols=width - 1,
            nrows=height,
        ) as bar:

            def update_bar(fraction: float, step: str) -> None:
                bar.set_postfix_str(step, refresh=False)
                bar.update(min(fraction, 1.0) - bar.n)

            yield update_bar

    def iter_with_progress[Item](self, title: str, items: Sequence[Item]) -> Iterator[Item]:
        """Yield `items` while showing a progress bar labelled `title`."""
        with self.show_progress(title) as report_progress:
            for index, item in enumerate(items):
                report_progress(index / len(items))
                yield item


def sanitize_for_terminal(message: str) -> str:
    """Replace control characters in `message`, so that a file name cannot inject escape codes."""
    return re.sub("[\x00-\x1f\x7f-\x9f]", " ", message)


def format_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, indent=2)


def write_file(path: Path, data: bytes) -> None:
    try:
        path.write_bytes(data)
    except OSError as error:
        raise InputError(f"{path}: {str(error.strerror).lower()}.") from error


def check_output(output: Path, values: Iterable[object]) -> None:
    """Raise `InputError` if `output` is not writable or is one of the input paths in `values`."""
    if output.is_dir():
        raise InputError(f"{output}: this is a directory. Name a file to write to.")
    if not output.parent.is_dir():
        raise InputError(f"{output}: there is no directory {output.parent}.")
    if not os.access(output if output.exists() else output.parent, os.W_OK):
        raise InputError(f"{output}: permission denied.")
    for value in values:
        for path in value if isinstance(value, list) else [value]:
            if (
                isinstance(path, Path)
                and path.is_file()
                and output.is_file()
                and output.samefile(path)
            ):
                raise InputError(f"{output}: this is one of the inputs. Write to another file.")


def split_progress[Item](
    report_progress: ProgressReporter, items: Sequence[Item], sizes: Sequence[int]
) -> Iterator[tuple[Item, ProgressReporter]]:
    """Yield each item with a callback that maps 0 to 1 onto its share of the total of `sizes`."""
    total, offset = sum(sizes), 0

    def create_reporter(start: int, size: int) -> ProgressReporter:
        return lambda fraction, step="": report_progress((start + fraction * size) / total, step)

    for item, size in zip(items, sizes, strict=True):
        yield item, create_reporter(offset, size)
        offset += size


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
