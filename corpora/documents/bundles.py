"""Listing of the documents in a bundle: a zip file, a directory or an upload."""

import os
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from corpora import archives, limits
from corpora.documents.file_names import parse_download_name
from corpora.documents.reader import ExtractedDocument, read_document
from corpora.errors import FileError

_SYSTEM_FILE_NAMES = frozenset({"__macosx", "thumbs.db", "desktop.ini", "icon\r"})
_UTF8_NAME_FLAG = 0x800


@dataclass(frozen=True)
class BundleMember:
    """A lazily loaded file of a bundle, which lets the caller report progress per file."""

    # The path relative to the bundle, with forward slashes.
    name: str
    load_bytes: Callable[[], bytes]

    def extract_document(self, *, source: bool = False) -> ExtractedDocument | FileError:
        """Return the document, or its `FileError`, so that one error does not stop a batch."""
        try:
            return read_document(self.name, self.load_bytes(), source=source)
        except FileError as error:
            return error.with_traceback(None)


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def list_upload_members(name: str, data: bytes) -> list[BundleMember]:
    """Return the members of `data` if `name` is a zip file, or else `data` as the only member."""
    return (
        _list_zip_members(name, data)
        if is_zip(name)
        else [BundleMember(_normalize_name(name), lambda: data)]
    )


def list_path_members(path: Path) -> list[BundleMember]:
    """Return the files under a directory or in a zip file, or else `path` as the only member."""
    if not path.is_dir():
        max_bytes = limits.MAX_ZIP_BYTES if is_zip(path.name) else limits.MAX_DOCUMENT_BYTES
        return list_upload_members(path.name, limits.read_bytes(path, max_bytes))
    members = []
    for directory, subdirectories, file_names in os.walk(path):
        subdirectories[:] = [name for name in subdirectories if not _is_system_file(name)]
        for file in (Path(directory, name) for name in file_names if not _is_system_file(name)):
            if file.is_file():
                load = partial(limits.read_bytes, file, limits.MAX_DOCUMENT_BYTES)
                members.append(
                    BundleMember(_normalize_name(file.relative_to(path).as_posix()), load)
                )
        _check_file_count(str(path), len(members))
    return _sort_members(str(path), members)


def _list_zip_members(name: str, data: bytes) -> list[BundleMember]:
    limits.check_size(name, len(data), limits.MAX_ZIP_BYTES)
    # Parsing takes time per entry, so count the entry signatures first. The divisor allows for the
    # extra entry that macOS adds per file, and for the 12 to 24 entries of an uncompressed DOCX.
    _check_file_count(name, data.count(b"PK\x01\x02") // 40)
    archive = archives.open_zip(name, data)
    files = [
        (path, member)
        for member in archive.infolist()
        if not (path := _decode_member_name(member)).endswith("/")
        and not any(map(_is_system_file, PurePosixPath(path).parts))
    ]
    _check_file_count(name, len(files))
    size = sum(member.file_size for _, member in files)
    archives.check_unpacked_size(name, size, limits.MAX_UNPACKED_BYTES)
    members = [
        BundleMember(
            path, partial(archives.read_member, path, archive, member, limits.MAX_DOCUMENT_BYTES)
        )
        for path, member in files
    ]
    return _sort_members(name, members)


def _decode_member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _UTF8_NAME_FLAG:
        # zipfile assumed CP437. macOS writes unflagged UTF-8, and Western Windows CP850.
        with suppress(UnicodeEncodeError):
            name_bytes = name.encode("cp437")
            name = name_bytes.decode("cp850")
            with suppress(UnicodeDecodeError):
                name = name_bytes.decode("utf-8")
    return _normalize_name(name.replace("\\", "/"))


def _normalize_name(name: str) -> str:
    """Return `name` in NFC (macOS decomposes accents), with undecodable bytes replaced."""
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def _is_system_file(name: str) -> bool:
    # Word creates a "~$" lock file for each open document.
    return name.lower() in _SYSTEM_FILE_NAMES or (name.startswith((".", "~$")) and name != "..")


def _check_file_count(name: str, file_count: int) -> None:
    if file_count > limits.MAX_FILES:
        raise FileError(name, "too_large", f"it holds over {limits.MAX_FILES:,} files.")


def _sort_members(name: str, members: Iterable[BundleMember]) -> list[BundleMember]:
    sorted_members = sorted(members, key=lambda member: (member.name.casefold(), member.name))
    if not sorted_members:
        raise FileError(name, "empty", "it holds no files.")
    return sorted_members


def derive_essay_ids(names: Sequence[str]) -> list[str]:
    """Return a unique id for each file in `names`.

    The id is the student's name in a Moodle or Canvas download, or else the file's stem. The
    directory, the extension and a counter are added as needed to make it unique.
    """
    downloads = [parse_download_name(name) for name in names]
    writer_counts = Counter(download.name for download in downloads if download)
    paths = [
        PurePosixPath(
            f"{download.name}.id" if download and writer_counts[download.name] == 1 else name
        )
        for name, download in zip(names, downloads, strict=True)
    ]
    stem_counts = Counter(path.stem for path in paths)
    directory_stem_counts = Counter((path.parent, path.stem) for path in paths)
    ids = [
        path.stem
        if stem_counts[path.stem] == 1
        else str(
            path.parent / path.stem if directory_stem_counts[path.parent, path.stem] == 1 else path
        )
        for path in paths
    ]
    id_counts: Counter[str] = Counter()
    for index, essay_id in enumerate(ids):
        id_counts[essay_id] += 1
        ids[index] = essay_id if id_counts[essay_id] == 1 else f"{essay_id} ({id_counts[essay_id]})"
    return ids
