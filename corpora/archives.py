"""Size-limited access to zip archives, including DOCX, ODT and XLSX files."""

import io
import zipfile
import zlib

from corpora.errors import FileError, create_damaged_error, create_locked_error
from corpora.limits import MEGABYTE

ZIP_SIGNATURE = b"PK\x03\x04"
# The signature of Office 97-2003 files, and of later ones that are password-protected.
COMPOUND_SIGNATURE = b"\xd0\xcf\x11\xe0"

_ENCRYPTED_FLAG = 0x1
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ValueError,
    NotImplementedError,
    OSError,
)


def open_zip(name: str, data: bytes) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(io.BytesIO(data))
    except _CORRUPTION_ERRORS as error:
        raise create_damaged_error(name) from error


def read_member(
    name: str, archive: zipfile.ZipFile, member: zipfile.ZipInfo, max_bytes: int
) -> bytes:
    """Return the decompressed bytes of `member`.

    Raise `FileError` if it is encrypted, corrupt, compressed with an unsupported method, or larger
    than `max_bytes`.
    """
    if member.flag_bits & _ENCRYPTED_FLAG:
        raise create_locked_error(name)
    # zipfile limits the output size for these two methods only.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        cause = "the compression is unusual. Zip it again with the standard settings."
        raise FileError(name, "unsupported", cause)
    check_unpacked_size(name, member.file_size, max_bytes)
    try:
        with archive.open(member) as file:
            # Reading by the declared size detects a member that holds more than it declares.
            return file.read(member.file_size + 1)
    except _CORRUPTION_ERRORS as error:
        raise create_damaged_error(name) from error


def check_unpacked_size(name: str, size: int, max_bytes: int) -> None:
    if size > max_bytes:
        cause = f"the file unpacks to more than the limit of {max_bytes // MEGABYTE} MB."
        raise FileError(name, "too_large", cause)


def has_office_password(data: bytes) -> bool:
    return data.startswith(COMPOUND_SIGNATURE) and "EncryptedPackage".encode("utf-16-le") in data
