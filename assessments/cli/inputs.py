"""Loading of the essays and other texts named on the command line."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from assessments.cli.command import FileCommand
from corpora import limits
from corpora.documents.bundles import BundleMember, derive_essay_ids, is_zip, list_path_members
from corpora.documents.reader import DOCUMENT_SUFFIXES, ExtractedDocument
from corpora.errors import FileError
from corpora.schemas.columns import guess_columns
from corpora.schemas.essays import EssayRow, get_prompt_key, read_essays
from corpora.tables.reader import TABLE_SUFFIXES, Table, has_essay_header, read_table
from scoring.errors import InputError


def load_texts(command: FileCommand, path: Path) -> list[EssayRow]:
    """Return the essays in a table, a directory, a zip file or a document, ignoring scores."""
    contents = open_essays(path)
    if isinstance(contents, Table):
        return read_essays(contents, guess_columns(contents, traits=()))
    return read_members(command, path, contents)


def is_bundle(path: Path) -> bool:
    return path.is_dir() or is_zip(path.name)


def open_essays(path: Path, expected: Sequence[str] = ()) -> Table | list[BundleMember]:
    """Return the table at `path`, or else its unread documents."""
    suffix = path.suffix.lower()
    if is_bundle(path):
        members = list_path_members(path)
        if len(members) == 1 and members[0].name.lower().endswith(TABLE_SUFFIXES):
            return read_table(_format_location(path, members[0]), members[0].load_bytes(), expected)
        return members
    data = limits.read_bytes(path, limits.MAX_TABLE_BYTES)
    # Excel saves tab-separated tables as .txt.
    is_table = suffix == ".txt" and has_essay_header(str(path), data)
    if suffix in (*DOCUMENT_SUFFIXES, ".doc") and not is_table:
        return [BundleMember(path.name, lambda: data)]
    return read_table(str(path), data, expected)


def read_members(
    command: FileCommand, path: Path, members: Sequence[BundleMember]
) -> list[EssayRow]:
    """Return a row per member. An unreadable file is reported, and its row has an empty text."""
    ids = derive_essay_ids([member.name for member in members])
    essays = []
    for essay_id, member in zip(ids, command.iter_with_progress("Reading", members), strict=True):
        location = _format_location(path, member)
        document = member.extract_document()
        if isinstance(document, FileError):
            essays.append(EssayRow(essay_id, "", location, error=document))
        else:
            essays.append(EssayRow(essay_id, document.text, location, markup=document.markup))
    for essay in essays:
        if essay.error:
            command.add_message(f"{essay.location}: {essay.error.cause}")
    return essays


def _format_location(path: Path, member: BundleMember) -> str:
    return str(path / member.name if is_bundle(path) else path)


def load_documents(path: Path, source: bool) -> list[ExtractedDocument]:
    """Return the documents in a file, directory or zip. Raise `FileError` if one is unreadable."""
    documents = []
    for member in list_path_members(path):
        document = member.extract_document(source=source)
        if isinstance(document, FileError):
            raise FileError(_format_location(path, member), document.reason, document.cause)
        documents.append(document)
    return documents


def group_by_prompt(essays: Iterable[EssayRow]) -> dict[str, list[EssayRow]]:
    """Group `essays` by prompt key. Raise `InputError` if only some of them have a prompt."""
    groups: dict[str, list[EssayRow]] = {}
    for essay in essays:
        groups.setdefault(get_prompt_key(essay.prompt), []).append(essay)
    if "" in groups and len(groups) > 1:
        raise InputError(f'{groups[""][0].location}: the "prompt" cell is empty.')
    return groups
