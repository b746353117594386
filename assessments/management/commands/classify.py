"""The `classify` command, which trains on labelled messages and labels new ones."""

from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from assessments.cli.command import FileCommand, format_count, split_progress
from assessments.cli.inputs import open_essays, read_members
from assessments.cli.wellbeing_report import report_concerns
from corpora.schemas.essays import get_prompt_key
from corpora.schemas.messages import MESSAGE_HEADINGS, MessageRow, read_messages
from corpora.tables.reader import Table, load_table, quote_cell
from corpora.tables.writer import Cell
from scoring.errors import InputError
from scoring.estimators.classification.examples import (
    NONE_OF_THESE,
    LabelledExample,
    Message,
    Prediction,
    count_labels,
    validate_message,
)
from scoring.progress import ProgressCallback
from scoring.text.languages import parse_language_code


class Command(FileCommand):
    help = (
        "Label messages, turns of conversations or event traces, learning from labelled ones. "
        "Writes id, label, confidence."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "new",
            type=Path,
            metavar="NEW",
            help="A table of id and text, any speaker and conversation; a directory; or a zip.",
        )
        add(
            "--labelled",
            "--labeled",
            type=Path,
            required=True,
            metavar="FILE",
            help="A table of id, text and label. A row without a label is only context.",
        )
        add("--events", action="store_true", help="Each text is a sequence of event names.")
        add("--language", default="en", metavar="CODE", help="The messages' language (en).")
        add(
            "--min-confidence",
            type=float,
            default=0,
            metavar="P",
            help=f'Write "{NONE_OF_THESE}" where the confidence is below this, from 0 to 1.',
        )
        add("--explain", action="store_true", help="Add the likeliest labels and nearest examples.")
        add("--counts", action="store_true", help="Write each speaker's count of each label.")

    def run_command(self, options: Namespace) -> None:
        if not 0 <= options.min_confidence <= 1:
            raise InputError("--min-confidence takes a number from 0 to 1.")
        options.language = parse_language_code(options.language)
        rows = self._load_messages(options.new)
        labelled = read_messages(load_table(options.labelled, MESSAGE_HEADINGS), labelled=True)
        has_prompts = all(
            any(message_row.row.prompt for message_row in table_rows)
            for table_rows in (rows, labelled)
        )
        new_by_prompt, labelled_by_prompt = (
            _group_messages(rows, has_prompts),
            _group_messages(labelled, has_prompts),
        )
        for prompt in new_by_prompt.keys() - labelled_by_prompt.keys():
            row = new_by_prompt[prompt][0].row
            raise InputError(
                f"{row.location}: no labelled row has the prompt {quote_cell(row.prompt)}."
            )

        predictions: dict[int, Prediction] = {}
        sizes = [
            len(new_by_prompt[prompt]) + len(labelled_by_prompt[prompt]) for prompt in new_by_prompt
        ]
        with self.show_progress("Classifying") as report_progress:
            for prompt, report_prompt_progress in split_progress(
                report_progress, list(new_by_prompt), sizes
            ):
                prompt_predictions = self._classify_messages(
                    options,
                    labelled_by_prompt[prompt],
                    new_by_prompt[prompt],
                    report_prompt_progress,
                )
                predictions.update(
                    zip(map(id, new_by_prompt[prompt]), prompt_predictions, strict=True)
                )
        ordered_predictions = [predictions[id(row)] for row in rows]
        if not options.events:
            read_rows = [message_row.row for message_row in (*rows, *labelled)]
            report_concerns(self, read_rows, language=options.language)
        if options.counts:
            self._write_counts(rows, ordered_predictions)
        else:
            self._write_labels(rows, ordered_predictions, options.explain, has_prompts)

    def _load_messages(self, path: Path) -> list[MessageRow]:
        contents = open_essays(path, MESSAGE_HEADINGS)
        if isinstance(contents, Table):
            return read_messages(contents)
        documents = read_members(self, path, contents)
        for document in documents:
            validate_message(document.text, f"{document.location}: the text")
        return [MessageRow(document, Message(document.text)) for document in documents]

    def _classify_messages(
        self,
        options: Namespace,
        labelled_rows: Sequence[MessageRow],
        new_rows: Sequence[MessageRow],
        report_progress: ProgressCallback,
    ) -> list[Prediction]:
        from scoring.estimators.classification.training import fit_classifier

        training_fraction = len(labelled_rows) / (len(labelled_rows) + len(new_rows))
        try:
            classifier = fit_classifier(
                [
                    LabelledExample(message_row.row.id, message_row.message, message_row.label)
                    for message_row in labelled_rows
                ],
                "events" if options.events else "text",
                options.language,
                lambda fraction, step: report_progress(training_fraction * fraction, step),
            )
        except InputError as error:
            prompt_suffix = (
                f", prompt {quote_cell(new_rows[0].row.prompt)}"
                if labelled_rows[0].row.prompt
                else ""
            )
            raise InputError(f"{options.labelled}{prompt_suffix}: {error}") from error
        self.add_message(
            f"Learnt {format_count(len(classifier.labels), 'label')}; left out one at a time, "
            f"{classifier.accuracy:.0%} of the examples get their own label."
        )
        return classifier.predict(
            [message_row.message for message_row in new_rows],
            options.min_confidence,
            lambda done_count: report_progress(
                training_fraction + (1 - training_fraction) * done_count / len(new_rows),
                "Labelling",
            ),
        )

    def _write_labels(
        self,
        rows: Sequence[MessageRow],
        predictions: Sequence[Prediction],
        explain: bool,
        has_prompts: bool,
    ) -> None:
        table = []
        for message_row, prediction in zip(rows, predictions, strict=True):
            cells: list[Cell] = [message_row.row.id, None, None]
            if prediction.candidates:
                cells[1:] = prediction.label or NONE_OF_THESE, prediction.confidence
            if explain:
                cells.append(
                    "; ".join(
                        f"{name} {probability:.2f}" for name, probability in prediction.candidates
                    )
                )
                cells.append("; ".join(example.id for example in prediction.nearest))
            table.append(cells + [message_row.row.prompt] * has_prompts)
        extra_columns = ["candidates", "nearest"] * explain + ["prompt"] * has_prompts
        self.write_table(["id", "label", "confidence", *extra_columns], table)

    def _write_counts(self, rows: Sequence[MessageRow], predictions: Sequence[Prediction]) -> None:
        counts = count_labels(
            (
                (message_row.message.conversation, message_row.message.speaker)
                for message_row in rows
            ),
            predictions,
        )
        self.write_table(
            ["conversation", "speaker", "label", "count"],
            [
                [*speaker_key, label, count]
                for speaker_key, label_counts in counts.items()
                for label, count in label_counts.items()
            ],
        )


def _group_messages(rows: Sequence[MessageRow], has_prompts: bool) -> dict[str, list[MessageRow]]:
    groups = defaultdict(list)
    for message_row in rows:
        groups[get_prompt_key(message_row.row.prompt) if has_prompts else ""].append(message_row)
    return dict(groups)
