"""Tests of reading zip files and directories of documents."""

import unicodedata
import zipfile

import pytest

from corpora import limits
from corpora.documents.bundles import derive_essay_ids, list_path_members, list_upload_members
from corpora.errors import FileError
from tests.support.document_samples import build_zip

FILES = {
    f"class/{unicodedata.normalize('NFD', 'Zoë')}.txt": "Rivers flow.",
    "class/blank.txt": "",
    "class/.DS_Store": "x",
    "class/~$open.docx": "x",
    "__MACOSX/class/._blank.txt": "x",
}


def test_zip_and_directory_list_same_members_without_system_files(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    for members in (list_path_members(tmp_path), list_upload_members("All.ZIP", build_zip(FILES))):
        assert [member.name for member in members] == ["class/blank.txt", "class/Zoë.txt"]
        blank, essay = (member.extract_document() for member in members)
        assert (blank.reason, essay.text) == ("empty", "Rivers flow.")


@pytest.mark.parametrize("encoding", ["utf-8", "cp850"])
def test_unflagged_non_ascii_member_name_is_decoded(encoding):
    name_bytes = "João".encode(encoding)
    data = build_zip({"x" * len(name_bytes) + ".txt": "Hi"}).replace(
        b"x" * len(name_bytes), name_bytes
    )
    assert list_upload_members("a.zip", data)[0].name == "João.txt"


def test_encrypted_or_bzip2_member_returns_error():
    data = bytearray(build_zip({"a.txt": "Hi"}))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    assert list_upload_members("a.zip", bytes(data))[0].extract_document().reason == "locked"
    bzip2_archive = build_zip({"a.txt": "Hi"}, zipfile.ZIP_BZIP2)
    assert list_upload_members("a.zip", bzip2_archive)[0].extract_document().reason == "unsupported"


def test_member_larger_than_declared_size_is_rejected():
    data = bytearray(build_zip({"a.txt": "a" * 1_000_000}))
    offset = data.index(b"PK\x01\x02") + 24
    data[offset : offset + 4] = (10).to_bytes(4, "little")
    assert list_upload_members("a.zip", bytes(data))[0].extract_document().reason == "damaged"


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_UNPACKED_BYTES", "MAX_ZIP_BYTES"])
def test_zip_over_limit_is_rejected(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(FileError) as caught:
        list_upload_members("a.zip", build_zip(FILES))
    assert caught.value.reason == "too_large"


def test_derived_essay_ids_are_unique():
    names = ["x/ann.docx", "x/bo.pdf", "y/bo.pdf", "cy.pdf", "cy.txt", "cy.txt"]
    assert derive_essay_ids(names) == ["ann", "x/bo", "y/bo", "cy.pdf", "cy.txt", "cy.txt (2)"]
