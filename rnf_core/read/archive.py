"""Zip and gzip, within the limits. Nothing is ever extracted to disk."""

import gzip
import io
import zipfile
import zlib
from pathlib import Path
from typing import IO

from rnf_core.base.errors import InputError
from rnf_core.base.limits import MEGABYTE, Limit


def read_file(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise InputError(f"There is no file {path}. Check the path.")
        Limit.RNF_MAX_FILE_MB.check(path.stat().st_size / MEGABYTE, path.name)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path and its rights.") from None


def is_gzip(content: bytes) -> bool:
    return content.startswith(b"\x1f\x8b")


def gunzip(content: bytes) -> bytes:
    """The content, unpacked if it is gzip."""
    if not is_gzip(content):
        return content
    try:
        # A first pass only measures, so that a file past the limit never takes the memory.
        with gzip.open(io.BytesIO(content)) as stream:
            while stream.read(1 << 22):
                Limit.RNF_MAX_FILE_MB.check(stream.tell() / MEGABYTE, "The unpacked file")
        return gzip.decompress(content)
    except (OSError, EOFError, zlib.error):
        raise InputError("The gzip file is damaged or cut short. Download or pack it again.") from None


def open_zip(file: Path | IO[bytes], subject: str) -> zipfile.ZipFile:
    """Declared sizes can be trusted: `zipfile` stops reading a member at its declared size."""
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        raise InputError(f"{subject} is damaged or cut short. Download or save it again.") from None
    members = archive.infolist()
    Limit.RNF_MAX_FILES.check(len(members), subject)
    Limit.RNF_MAX_UNPACKED_MB.check(sum(member.file_size for member in members) / MEGABYTE, subject)
    if any(member.flag_bits & 1 for member in members):
        raise InputError(f"{subject} has a password. Save it again without one.")
    return archive
