"""The names of the files in a zip or a folder."""

import os
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from rnf_core.base.limits import Limit
from rnf_core.io.decoding import guess_encoding

_GARBLED = re.compile("[\\ufffd\\u2500-\\u259f]")  # no name holds the pieces that DOS drew boxes with
_UTF8_FLAG, _UNICODE_PATH = 0x800, 0x7075
# macOS writes UTF-8 without saying so, and Windows the code page of its language.
_NAME_ENCODINGS = ("utf-8", "cp850", "cp866", "gb18030", "cp932", "cp949")


def is_system_file(name: str) -> bool:
    parts = PurePosixPath(name).parts
    hidden = any(part == "__MACOSX" or (part.startswith((".", "~$")) and part != "..") for part in parts)
    return hidden or name.lower().endswith(("thumbs.db", "desktop.ini"))


def zip_files(archive: zipfile.ZipFile) -> Iterator[tuple[list[str], zipfile.ZipInfo]]:
    """Each file's spellings, the likeliest first. A zip need not say how its names are encoded."""
    declared = {member: name for member in archive.infolist() if (name := _unicode_path(member))}
    raw = {
        member: member.orig_filename.encode("cp437")
        for member in archive.infolist()
        if not member.flag_bits & _UTF8_FLAG and not member.orig_filename.isascii() and member not in declared
    }
    together = b"\n".join(raw.values())
    possible = [each for each in _NAME_ENCODINGS if not _GARBLED.search(together.decode(each, "replace"))]
    likeliest = guess_encoding(together, possible or _NAME_ENCODINGS) if raw else None
    likeliest = likeliest or next(iter(possible), "cp437")
    for member in archive.infolist():
        spellings = []
        for encoding in (likeliest, *_NAME_ENCODINGS) if member in raw else ():
            with suppress(UnicodeError):
                spellings.append(raw[member].decode(encoding))
        names = [name.replace("\\", "/") for name in spellings or [declared.get(member, member.filename)]]
        if not names[0].endswith("/"):
            yield names, member


def _unicode_path(member: zipfile.ZipInfo) -> str | None:
    """The name in Info-ZIP's extra field, unless a program that ignores it has since renamed the file."""
    stored = member.orig_filename.encode("utf-8" if member.flag_bits & _UTF8_FLAG else "cp437")
    extra = member.extra
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<2H", extra)
        field, extra = extra[4 : 4 + size], extra[4 + size :]
        if kind == _UNICODE_PATH and field[:5] == struct.pack("<BI", 1, zlib.crc32(stored)):
            return field[5:].decode(errors="replace")
    return None


def folder_files(folder: Path) -> Iterator[tuple[str, Path | None]]:
    """Each file's name and path. A link that leads out of the folder has no path."""
    root, count = folder.resolve(), 0
    for parent, folders, files in os.walk(root):
        Limit.RNF_MAX_FILES.check(count := count + len(files), folder.name)
        links = [name for name in folders if Path(parent, name).is_symlink()]
        for path in (Path(parent, name) for name in (*files, *links)):
            is_inside = not path.is_symlink() or (path.is_file() and path.resolve().is_relative_to(root))
            name = path.relative_to(root).as_posix().encode(errors="replace").decode()
            yield name, path if is_inside else None
