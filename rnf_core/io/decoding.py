"""Bytes to lines of text, and back."""

import codecs
import io
import re
from collections.abc import Sequence

from rnf_core.base.errors import InputError

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_WESTERN, _EAST_ASIAN, _CYRILLIC = "cp1252", ("gb18030", "cp932"), "cp1251"
_OTHER_ALPHABETS = ("koi8-r", "cp1253", "cp1255", "cp1256", "cp874")  # too easily mistaken to be used unasked
_WORD = re.compile(rb"[A-Za-z\x80-\xff]+")
_FOREIGN_WORD = re.compile(rb"[\x80-\xff]{2,}")
_IN_SMALL_LETTERS = re.compile(
    rb"[\xc0-\xff][\xb3\xb8\xba\xbf\xe0-\xff]{3,}"
)  # as Chinese, these would be rare signs
_WESTERN_WORD = re.compile(rb"[\xc0-\xff]?(?:[A-Za-z]++[\xdf-\xff]{0,2})++")
# Word processors leave these in pasted text, and the detector would take them for a binary file.
_PASTED_CONTROLS = bytes.maketrans(bytes(range(0x13, 0x1B)) + b"\x1c\x1d", b" " * 10)
_SAMPLE = 1 << 20


def guess_encoding(content: bytes, among: Sequence[str]) -> str | None:
    import chardet  # opening a saved audit need not wait for it

    found = chardet.detect(
        content, max_bytes=len(content) or 1, include_encodings=among, no_match_encoding=None
    )
    return found["encoding"]


def decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, with its byte-order mark if it has one, and an encoding that gives the bytes back."""
    encoding = encoding or _encoding_of(content.rstrip(b"\x1a"))  # DOS ends a file so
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


def _encoding_of(content: bytes) -> str:
    """A table has too few words for the detector alone, so their shape narrows its choice.

    Western words mix accented letters with plain ones; those of another alphabet have no plain ones.
    """
    words = [word for word in set(_WORD.findall(content, 0, _SAMPLE)) if not word.isascii()]
    foreign = sum(bool(_FOREIGN_WORD.fullmatch(word)) and word[0] >= 0xC0 for word in words)
    if sum(bool(_IN_SMALL_LETTERS.fullmatch(word)) for word in words) > len(words) / 2:
        others: Sequence[str] = (_CYRILLIC, *_OTHER_ALPHABETS)
    elif foreign > len(words) / 2:
        others = (_CYRILLIC, *_OTHER_ALPHABETS, *_EAST_ASIAN)
    elif words and all(map(_WESTERN_WORD.fullmatch, words)):
        others = (_WESTERN,)
    else:
        others = (_WESTERN, *_EAST_ASIAN)
    found = guess_encoding(content.translate(_PASTED_CONTROLS), [*_UNICODE, *others])
    if found is None or (name := codecs.lookup(found).name) in _OTHER_ALPHABETS:
        examples = "cp1251 or euc_kr" if found is None else f"{name}, which it resembles"
        raise InputError(
            "The file is not text in an encoding that can be told. If it is a table, "
            f"name its encoding (--encoding), such as {examples}."
        )
    return found


def split_lines(text: str) -> list[str]:
    """Lines with their ends, less the byte-order mark. Unlike `str.splitlines`, only CR and LF end one."""
    return io.StringIO(text.removeprefix("\ufeff"), newline="").readlines()
