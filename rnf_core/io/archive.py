"""Zip and gzip, within the limits. Nothing is ever extracted to disk."""

import copy
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

from rnf_core.base.errors import InputError
from rnf_core.base.limits import MEGABYTE, Limit

CHUNK = 1 << 18  # small enough to be worked on in the cache
_FAIR_SAMPLE_MB, _MARGIN = 100, 1.25
_DEFLATE64 = 9  # Windows packs large folders so; `zipfile` cannot unpack it
_KNOWN_PACKINGS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA, _DEFLATE64)


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        if not path.is_file():
            raise InputError(f"There is no file {path}. Check the path.")
        Limit.RNF_MAX_FILE_MB.check(path.stat().st_size / MEGABYTE, path.name)
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path and its rights.") from None


def read_file(path: Path) -> bytes:
    with opened(path) as file:
        return file.read()


def is_gzip(content: bytes) -> bool:
    return content.startswith(b"\x1f\x8b")


def unpacked_chunks(file: IO[bytes]) -> Iterator[bytes]:
    """The content in pieces, unpacked if it is gzip."""
    packed = is_gzip(file.read(2))
    size = file.seek(0, io.SEEK_END)
    file.seek(max(0, size - 4))
    declared = int.from_bytes(file.read(4), "little") / MEGABYTE  # but only of one part, and modulo 4 GB
    file.seek(0)
    stream = gzip.GzipFile(fileobj=file) if packed else file
    try:
        while chunk := stream.read(CHUNK):
            least = stream.tell() / MEGABYTE
            if packed and least > _FAIR_SAMPLE_MB:  # unpacking up to the limit would take many seconds
                at_this_rate = least * size / file.tell()
                least = max(least, at_this_rate / _MARGIN, min(declared, at_this_rate * _MARGIN))
            Limit.RNF_MAX_FILE_MB.check(least, "The unpacked file")
            yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError("The gzip file is damaged or cut short. Download or pack it again.") from None


def gunzip(content: bytes) -> bytes:
    """The content, unpacked if it is gzip."""
    if not is_gzip(content):
        return content
    for _ in unpacked_chunks(io.BytesIO(content)):
        pass  # only measures, so that a file past the limit never takes the memory
    return gzip.decompress(content)


def open_zip(file: Path | IO[bytes], subject: str) -> zipfile.ZipFile:
    """Declared sizes can be trusted: `zipfile` stops reading a member at its declared size."""
    try:
        Limit.RNF_MAX_FILES.check(_declared_files(file), subject)
        archive = zipfile.ZipFile(file)
    except InputError:
        raise
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        raise InputError(f"{subject} is damaged or cut short. Download or save it again.") from None
    members = archive.infolist()
    Limit.RNF_MAX_FILES.check(len(members), subject)
    Limit.RNF_MAX_UNPACKED_MB.check(sum(member.file_size for member in members) / MEGABYTE, subject)
    if any(member.flag_bits & 1 for member in members):
        raise InputError(f"{subject} has a password. Save it again without one.")
    return archive


def member_chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    if member.compress_type not in _KNOWN_PACKINGS:
        packing = zipfile.compressor_names.get(member.compress_type, f"method {member.compress_type}")  # type: ignore[attr-defined]
        raise InputError(
            f"{member.filename} is packed with {packing}, which is not read. Zip it with Deflate."
        )
    try:
        if member.compress_type == _DEFLATE64:
            yield from _inflated64(archive, member)
            return
        with archive.open(member) as stream:
            while chunk := stream.read(CHUNK):
                yield chunk
    except Exception as error:  # each decompressor has errors of its own
        raise InputError(f"{member.filename} is damaged in the zip. Pack it again.") from error


def _inflated64(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    import inflate64

    packed = copy.copy(member)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
    del packed.CRC  # it is the checksum of the unpacked bytes
    inflater, size, checksum = inflate64.Inflater(), 0, 0
    with archive.open(packed) as stream:
        while size <= member.file_size and (piece := stream.read(2_048)):  # may grow 20,000 times
            chunk = inflater.inflate(piece)
            size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
            yield chunk
    if (size, checksum) != (member.file_size, member.CRC):
        raise zipfile.BadZipFile


def _declared_files(file: Path | IO[bytes]) -> int:
    """The count in a large zip's last record. `zipfile` would first load the whole listing."""
    with file.open("rb") if isinstance(file, Path) else nullcontext(file) as stream:
        stream.seek(max(0, stream.seek(0, io.SEEK_END) - 2**16 - 128))
        tail = stream.read()
    start = tail.rfind(b"PK\x06\x06")
    is_record = start >= 0 and tail[start + 56 : start + 60] == b"PK\x06\x07"
    return int.from_bytes(tail[start + 32 : start + 40], "little") if is_record else 0
