"""Bytes to lines of text, and back."""

import codecs
import io
from collections.abc import Sequence

import chardet

from rnf_core.base.errors import InputError

# More would cost the common ones: a lone € is as likely a Cyrillic letter.
_RECOGNISED = (
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "cp1252",
    "gb18030",
    "cp932",
)


def guess_encoding(content: bytes, among: Sequence[str]) -> str | None:
    found = chardet.detect(
        content, max_bytes=len(content) or 1, include_encodings=among, no_match_encoding=None
    )
    return found["encoding"]


def decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, with its byte-order mark if it has one, and an encoding that gives the bytes back."""
    encoding = encoding or guess_encoding(content.rstrip(b"\x1a"), _RECOGNISED)  # DOS ends a file so
    if encoding is None:
        raise InputError(
            "The file is not text in a known encoding. If it is a table, "
            "name its encoding (--encoding), such as cp1251 or euc_kr."
        )
    try:
        # These two codecs would swallow the mark, which an export has to write again.
        big_endian = content.startswith(codecs.BOM_UTF16_BE)
        exact = {"utf-16": "utf-16-be" if big_endian else "utf-16-le", "utf-8-sig": "utf-8"}
        name = codecs.lookup(encoding).name
        name = (exact | {"ascii": "utf-8"}).get(name, name)
        return content.decode(name), name
    except LookupError:
        raise InputError(f"{encoding!r} is not a text encoding. Try utf-8, cp1252 or gbk.") from None
    except UnicodeError:
        raise InputError(f"The file is not valid {encoding}. Name another encoding (--encoding).") from None


def split_lines(text: str) -> list[str]:
    """Lines with their ends, less the byte-order mark. Unlike `str.splitlines`, only CR and LF end one."""
    return io.StringIO(text.removeprefix("\ufeff"), newline="").readlines()
