"""The options that describe a writing task, for one prompt or for a table of them."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from assessments.cli.inputs import load_documents
from corpora.limits import MAX_SOURCE_CHARACTERS, check_length
from corpora.schemas.essays import EssayRow, get_prompt_key
from corpora.schemas.letters import LetterScale, parse_scale
from corpora.schemas.rubrics import Rubric
from corpora.tables.headings import HEADINGS_BY_ROLE
from corpora.tables.reader import TABLE_SUFFIXES, Table, load_table, normalize_cell, quote_cell
from scoring.errors import InputError
from scoring.scale import Scale
from scoring.task import MAX_TEXT_CHARACTERS, Task
from scoring.text.languages import LANGUAGES, parse_language_code

# The table headings that correspond to each option.
_OPTION_HEADINGS = {
    "prompt": ("prompt_text", "question_text", "wording", "instructions"),
    "source": ("source_text", "source"),
    "reference": ("reference", "reference_answer", "model_answer"),
    "background": ("background",),
    "key_sentences": ("key_sentences",),
    "notions": ("notions",),
    "keywords": ("keywords",),
}
_SCALE_HEADINGS = (("min", "minimum", "min_score"), ("max", "maximum", "max_score"), ("step",))
_LONG_TEXT_OPTIONS = ("source", "background")
_MATERIAL_OPTIONS = {
    "--reference": "A model answer.",
    "--background": "A text on the subject, which the writers were not given.",
    "--key-sentences": "The source's most important sentences, one on each line.",
    "--notions": "Short passages on the key concepts, with a blank line between them.",
    "--keywords": "One topic keyword on each line, with its synonyms after commas.",
}


def add_task_arguments(parser: ArgumentParser, source_help: str) -> None:
    add = parser.add_argument_group("the task").add_argument
    add("--prompt", type=Path, metavar="FILE", help="The task, as the writers saw it.")
    add("--source", type=Path, action="append", default=[], metavar="FILE", help=source_help)
    add(
        "--prompts",
        type=Path,
        metavar="TABLE",
        help="For essays with a prompt column, a row for each prompt: prompt, and any of "
        "prompt_text, source_text, reference, min, max, step.",
    )
    add("--language", default="en", metavar="CODE", help=f"One of {', '.join(LANGUAGES)}.")


def add_kind_argument(parser: ArgumentParser) -> None:
    kinds = ("essay", "short")
    parser.add_argument("--kind", choices=kinds, default="essay", help="Essays or short answers.")


def add_material_arguments(
    parser: ArgumentParser, options: Iterable[str] = _MATERIAL_OPTIONS
) -> None:
    add = parser.add_argument_group("what to judge by").add_argument
    for option in options:
        description = f"{_MATERIAL_OPTIONS[option]} Repeats."
        add(option, type=Path, action="append", default=[], metavar="FILE", help=description)


@dataclass(frozen=True)
class PromptConfig:
    """The task, source names and scale of one prompt."""

    # Its `traits` are empty.
    task: Task
    # Parallel to `task.sources`.
    source_names: tuple[str, ...]
    scale: Scale | LetterScale | None = None

    def apply_default_scale(self, rubric: Rubric) -> Rubric:
        """Return `rubric` with this prompt's scale for each trait that has none."""
        return {trait: scale or self.scale for trait, scale in rubric.items()}


@dataclass(frozen=True)
class OptionText:
    """A text supplied by a command-line option."""

    option: str
    name: str
    text: str


@dataclass(frozen=True)
class PromptConfigSet:
    """The texts and scales that the options supply for all prompts."""

    base_task: Task
    # By prompt key. The texts under "" apply to every prompt.
    texts_by_prompt: Mapping[str, list[OptionText]]
    scales: Mapping[str, Scale | LetterScale]

    def get_config(self, essay: EssayRow) -> PromptConfig:
        """Return the configuration for the prompt of `essay`, or raise `InputError`."""
        key = get_prompt_key(essay.prompt)
        if any(self.texts_by_prompt) and not key:
            raise InputError(
                f"{essay.location}: the task is given for each prompt, so the essay needs "
                f'a "prompt".'
            )
        if any(self.texts_by_prompt) and key not in self.texts_by_prompt:
            raise InputError(
                f"{essay.location}: no task is given for the prompt {quote_cell(essay.prompt)}."
            )
        return self.build_config(key)

    def build_config(self, key: str) -> PromptConfig:
        """Return the configuration for the prompt `key`, with whatever the options give for it."""
        option_texts = [
            text for name in dict.fromkeys(("", key)) for text in self.texts_by_prompt.get(name, ())
        ]

        def get_texts(option: str) -> tuple[str, ...]:
            return tuple(
                option_text.text for option_text in option_texts if option_text.option == option
            )

        keywords = (
            _strip_nonempty(line.split(","))
            for line in _split_texts(get_texts("keywords"), "[\r\n]")
        )
        task = replace(
            self.base_task,
            prompt="\n\n".join(get_texts("prompt")),
            sources=get_texts("source"),
            references=get_texts("reference"),
            background=get_texts("background"),
            key_sentences=_split_texts(get_texts("key_sentences"), "[\r\n]"),
            notions=_split_texts(get_texts("notions"), r"\n[^\S\n]*\n"),
            keywords=tuple(tuple(words) for words in keywords if words),
        )
        names = tuple(
            option_text.name for option_text in option_texts if option_text.option == "source"
        )
        return PromptConfig(task, names, self.scales.get(key))


def load_prompt_configs(options: Namespace) -> PromptConfigSet:
    language, kind = parse_language_code(options.language), vars(options).get("kind", "essay")
    texts_by_prompt: dict[str, list[OptionText]] = {}
    for option in _OPTION_HEADINGS:
        paths = vars(options).get(option) or []
        for path in [paths] if isinstance(paths, Path) else paths:
            if path.suffix.lower() in TABLE_SUFFIXES:
                table = load_table(path, _OPTION_HEADINGS[option])
                column = table.find_column([*_OPTION_HEADINGS[option], "text"])
                if column is None:
                    raise table.create_missing_column_error(_OPTION_HEADINGS[option][0])
                # An "id" column names a source, but in a table of reference answers it names the
                # prompt.
                keys = [
                    *HEADINGS_BY_ROLE["prompt"],
                    *([] if option in _LONG_TEXT_OPTIONS else ["id"]),
                ]
                _add_rows(texts_by_prompt, table, table.find_column(keys), {option: column})
            else:
                documents = load_documents(path, source=option in _LONG_TEXT_OPTIONS)
                texts_by_prompt.setdefault("", []).extend(
                    OptionText(option, document.name, document.text) for document in documents
                )
    scales = _load_prompt_table(texts_by_prompt, options.prompts) if options.prompts else {}
    return PromptConfigSet(Task((), language=language, kind=kind), texts_by_prompt, scales)


def _load_prompt_table(
    texts_by_prompt: dict[str, list[OptionText]], path: Path
) -> dict[str, Scale | LetterScale]:
    """Add the texts in the table at `path` to `texts_by_prompt`, and return its scales."""
    table = load_table(
        path, [name for names in (*_OPTION_HEADINGS.values(), *_SCALE_HEADINGS) for name in names]
    )
    key_column = table.find_column([*HEADINGS_BY_ROLE["prompt"], "id"])
    if key_column is None:
        raise table.create_missing_column_error("prompt")
    option_columns = {
        option: table.find_column(names) for option, names in _OPTION_HEADINGS.items()
    }
    _add_rows(
        texts_by_prompt,
        table,
        key_column,
        {key: column for key, column in option_columns.items() if column is not None},
    )
    columns = [
        column
        for column in map(table.find_column, [["scale"], *_SCALE_HEADINGS])
        if column is not None
    ]
    scales = {}
    for row in table.rows:
        try:
            if scale_text := ":".join(_strip_nonempty(row.cells[column] for column in columns)):
                scales[get_prompt_key(normalize_cell(row.cells[key_column]))] = parse_scale(
                    scale_text
                )
        except InputError as error:
            raise InputError(f"{table.format_location(row)}: {error}") from error
    return scales


def _add_rows(
    texts_by_prompt: dict[str, list[OptionText]],
    table: Table,
    key_column: int | None,
    columns: Mapping[str, int],
) -> None:
    if not table.rows:
        raise InputError(f"{table.name}: the table has a header but no rows.")
    name_column = table.find_column(["id"], [key_column])
    for row in table.rows:
        prompt = "" if key_column is None else normalize_cell(row.cells[key_column])
        name = "" if name_column is None else normalize_cell(row.cells[name_column])
        option_texts = texts_by_prompt.setdefault(get_prompt_key(prompt), [])
        for option, column in columns.items():
            max_characters = (
                MAX_SOURCE_CHARACTERS if option in _LONG_TEXT_OPTIONS else MAX_TEXT_CHARACTERS
            )
            check_length(table.format_location(row), row.cells[column], max_characters)
            if row.cells[column].strip():
                location = f"{Path(table.name).name}, {row.label}"
                option_texts.append(OptionText(option, name or location, row.cells[column]))


def _strip_nonempty(values: Iterable[str]) -> list[str]:
    return [value.strip() for value in values if value.strip()]


def _split_texts(texts: Iterable[str], separator: str) -> tuple[str, ...]:
    return tuple(
        segment for text in texts for segment in _strip_nonempty(re.split(separator, text))
    )
