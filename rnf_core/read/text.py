"""Bytes to lines of text, and back."""

import codecs
import io

import charset_normalizer

from rnf_core.base.errors import InputError


def decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, with its byte-order mark if it has one, and an encoding that gives the bytes back."""
    if encoding is None:
        match = charset_normalizer.from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
        if match is None:
            raise InputError(
                "The file is not text in UTF-8, UTF-16 or Windows-1252. If it is a table, "
                "name its encoding (--encoding), such as gbk, shift_jis or cp1251."
            )
        encoding = match.encoding
    try:
        # These two codecs would swallow the mark, which an export has to write again.
        big_endian = content.startswith(codecs.BOM_UTF16_BE)
        exact = {"utf-16": "utf-16-be" if big_endian else "utf-16-le", "utf-8-sig": "utf-8"}
        name = codecs.lookup(encoding).name
        name = exact.get(name, name)
        return content.decode(name), name
    except LookupError:
        raise InputError(f"{encoding!r} is not a text encoding. Try utf-8, cp1252 or gbk.") from None
    except UnicodeError:
        raise InputError(f"The file is not valid {encoding}. Name another encoding (--encoding).") from None


def split_lines(text: str) -> list[str]:
    """Lines with their ends, less the byte-order mark. Unlike `str.splitlines`, only CR and LF end one."""
    return io.StringIO(text.removeprefix("\ufeff"), newline="").readlines()
