"""SAS transport files, as SAS's record layouts for versions 5 and 8 describe them."""

import math
import re
import struct
from collections.abc import Mapping
from itertools import accumulate

import numpy as np

from rnf_core.io.statistical.records import Records

_LINE, _DESCRIPTION = 80, 140
_BEFORE_DESCRIPTIONS = 8 * _LINE
_BEFORE_ROWS = re.compile(rb"HEADER RECORD\*{7}OBS(V8|  )   HEADER RECORD!{7}")


class TransportRecords(Records):
    def __init__(self, content: bytes, rows: int) -> None:
        self._head = bytearray(content[:_BEFORE_DESCRIPTIONS])
        starts = [_BEFORE_DESCRIPTIONS + n * _DESCRIPTION for n in range(int(self._head[-27:-22]))]
        self._descriptions = [bytearray(content[start : start + _DESCRIPTION]) for start in starts]
        end = _BEFORE_DESCRIPTIONS + len(_in_lines(b"".join(self._descriptions)))
        opening = next(_BEFORE_ROWS.finditer(content, end))
        self._is_new = opening[1] == b"V8"
        self._long_labels = content[end : opening.start()]
        self._opening = content[opening.start() : opening.start() + _LINE]
        widths = [int.from_bytes(each[4:6]) for each in self._descriptions]
        self._split(content[opening.start() + _LINE :], rows, widths)

    def write_numbers(self, variable: int, values: Mapping[int, float]) -> None:
        """A number may be stored without its last bytes, which count as zeros."""
        self._put(variable, {row: _ibm(value).rstrip(b"\0") for row, value in values.items()}, b"\0")

    def write_letters(self, variable: int, letters: Mapping[int, str]) -> None:
        """Special missing values, such as A for .A"""
        self._put(variable, {row: letter.upper().encode() for row, letter in letters.items()}, b"\0")

    def write_texts(self, variable: int, texts: Mapping[int, bytes]) -> None:
        self._put(variable, texts, b" ")

    def append(self, name: str, values: np.ndarray) -> None:
        short, long = name.encode()[:8].ljust(56), name.encode().ljust(32) * self._is_new
        fields = (1, 0, 8, len(self.columns) + 1, short, b" " * 8, long)
        self._descriptions.append(bytearray(struct.pack(">4H56s8x8s8x52s", *fields)))
        self.columns.append(np.frombuffer(b"".join(map(_ibm, values.tolist())), np.uint8).reshape(-1, 8))

    def to_bytes(self) -> bytes:
        widths = [column.shape[1] for column in self.columns]
        places = accumulate(widths, initial=0)
        for description, width, place in zip(self._descriptions, widths, places, strict=False):
            description[4:6], description[84:88] = width.to_bytes(2), place.to_bytes(4)
        self._head[-27:-22] = b"%05d" % len(widths)
        opening = self._opening
        if self._is_new and opening[48:63].strip(b"0 "):  # it may count the rows
            opening = opening[:48] + b"%15d" % len(self.columns[0]) + opening[63:]
        descriptions, rows = b"".join(self._descriptions), np.hstack(self.columns).tobytes()
        return b"".join([self._head, _in_lines(descriptions), self._long_labels, opening, _in_lines(rows)])


def _in_lines(content: bytes) -> bytes:
    return content + b" " * (-len(content) % _LINE)


def _ibm(value: float) -> bytes:
    """A sign, a power of 16 and a fraction of 56 bits, which hold all 53 of a double."""
    fraction, twos = math.frexp(abs(value))
    sixteens = -(-twos // 4)
    first = (value < 0) << 7 | sixteens + 64
    if not -64 <= sixteens < 64:
        raise OverflowError(value)
    return (
        bytes([first]) + int(math.ldexp(fraction, 56 + twos - 4 * sixteens)).to_bytes(7)
        if value
        else bytes(8)
    )
