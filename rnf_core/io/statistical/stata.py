"""Stata's dta files from Stata 8 on, as `help dta` describes them."""

import re
from collections.abc import Mapping
from typing import Literal

import numpy as np

from rnf_core.io.statistical.records import Records, as_column

FIRST_EDITABLE, _FIRST_TAGGED, FIRST_IN_UNICODE = 113, 117, 118
_KINDS = ("i1", "i2", "i4", "f4", "f8")  # byte, int, long, float and double
# The bits of `.` in each kind, and the step to each of .a to .z. No value is as large.
_MISSING = {
    "i1": (101, 1),
    "i2": (32_741, 1),
    "i4": (2_147_483_621, 1),
    "f4": (0x7F << 24, 1 << 11),
    "f8": (0x7FE << 52, 1 << 40),
}
_LONG_TEXT = 32_768  # the type strL, whose cells point into a list after the rows
_TAGS_BEFORE_SIZES = re.compile(rb"<stata_dta><header><release>\d+</release><byteorder>(.)SF</byteorder><K>")


def release_of(content: bytes) -> int:
    return int(named[1]) if (named := re.search(rb"<release>(\d+)", content[:40])) else content[0]


class StataRecords(Records):
    def __init__(self, content: bytes, rows: int) -> None:
        self._content, self._at, self._release = content, 0, (release := release_of(content))
        tags = _TAGS_BEFORE_SIZES.match(content)
        is_big = tags[1] == b"M" if tags else content[1] == 1
        self._order: Literal["big", "little"] = "big" if is_big else "little"
        self._sign = ">" if is_big else "<"
        self._codes = dict(zip(_KINDS, range(65_530, 0, -1) if tags else range(251, 256), strict=False))
        is_new, counting = release >= FIRST_IN_UNICODE, 4 if release in (119, 121) else 2
        name = 129 if is_new else 33
        self._widths = {
            "variable_types": 2 if tags else 1,
            "varnames": name,
            "sortlist": counting,
            "formats": 57 if is_new else 12 if release == FIRST_EDITABLE else 49,
            "value_label_names": name,
            "variable_labels": 321 if is_new else 81,
        }
        self._variable_bytes = 4 if not is_new else counting // 2 + 1  # of a pointer's 8

        self._opening = self._take(tags.end() if tags else 4)
        count = self._number(counting)
        self._take(len(self._tag("/K") + self._tag("N")) + (8 if is_new else 4))
        start = self._at
        if tags:
            self._at += len(b"</N><label>")
            self._take(self._number(2 if is_new else 1))
            self._at = content.index(b"<map>", self._at)
        else:
            self._at += 81 + 18  # the label and the time stamp
        self._header = content[start : self._at]
        self._take(len(b"<map></map>") + 14 * 8 if tags else 0)
        self._lists: dict[str, list[bytes]] = {}
        for title, width in self._widths.items():
            self._take(len(self._tag(title)))
            self._lists[title] = [self._take(width) for _ in range(count + (title == "sortlist"))]
            self._take(len(self._tag(f"/{title}")))
        self._characteristics = self._read_characteristics()
        self._take(len(self._tag("data")))
        widths = [self._width(variable) for variable in range(count)]
        self._split(self._take(rows * sum(widths)), rows, widths)
        self._take(len(self._tag("/data") + self._tag("strls")))
        self._texts = self._read_long_texts() if tags else {}
        self._take(len(self._tag("/strls")))
        self._value_labels = content[self._at :]

    def write_numbers(self, variable: int, values: Mapping[int, float]) -> None:
        kind = str(self._kind(variable))
        if not all(_holds(kind, value) for value in values.values()):
            self._widen(variable, kind)
            kind = "f8"
        self.columns[variable][list(values)] = as_column(np.array([*values.values()]), self._sign + kind)
        self._unsort(variable)

    def write_texts(self, variable: int, texts: Mapping[int, bytes]) -> None:
        if self._type(variable) == _LONG_TEXT:
            pointers = {row: self._pointer(variable + 1, len(self.columns[0]) + 1 + row) for row in texts}
            self._texts |= {pointers[row]: b"\x82" + self._sized(text + b"\0") for row, text in texts.items()}
            self._put(variable, pointers, b"\0")
        else:
            self._put(variable, texts, b"\0")
            self._set_type(variable, self.columns[variable].shape[1])
        self._unsort(variable)

    def append(self, name: str, values: np.ndarray) -> None:
        entries = {"varnames": name.encode(), "formats": b"%10.0g"}
        for title, width in self._widths.items():
            self._lists[title].append(entries.get(title, b"").ljust(width, b"\0"))
        self._set_type(len(self.columns), self._codes["f8"])
        self.columns.append(as_column(values, f"{self._sign}f8"))

    def to_bytes(self) -> bytes:
        columns, texts = self._with_long_texts()
        rows = len(columns[0]).to_bytes(8 if self._release >= FIRST_IN_UNICODE else 4, self._order)
        count = len(columns).to_bytes(self._widths["sortlist"], self._order)
        head = self._opening + count + self._tag("/K") + self._tag("N") + rows + self._header
        sections = [
            *(self._within(title, b"".join(entries)) for title, entries in self._lists.items()),
            self._characteristics,
            self._within("data", np.hstack(columns).tobytes()),
            self._within("strls", texts),
            self._value_labels,
        ]
        if self._release >= _FIRST_TAGGED:
            *starts, end = np.cumsum([0, len(head), len(b"<map></map>") + 14 * 8, *map(len, sections)])
            places = np.array([*starts, end - len(b"</stata_dta>"), end], f"{self._sign}u8")
            head += self._within("map", places.tobytes())
        return b"".join([head, *sections])

    def _widen(self, variable: int, kind: str) -> None:
        """To double, with each missing value keeping its letter."""
        column = np.ascontiguousarray(self.columns[variable])
        bits = column.view(f"{self._sign}i{kind[1]}")[:, 0].astype(np.int64)
        (first, step), (wide_first, wide_step) = _MISSING[kind], _MISSING["f8"]
        missing = bits >= first
        wide = column.view(self._sign + kind)[:, 0].astype(np.float64)
        wide.view(np.int64)[missing] = wide_first + (bits[missing] - first) // step * wide_step
        self.columns[variable] = as_column(wide, f"{self._sign}f8")
        self._set_type(variable, self._codes["f8"])

    def _unsort(self, variable: int) -> None:
        """Stata trusts the list of what the rows are sorted by, which now holds only up to this variable."""
        keys = self._lists["sortlist"]
        if (own := (variable + 1).to_bytes(len(keys[0]), self._order)) in keys:
            place = keys.index(own)
            keys[place:] = [bytes(len(own))] * (len(keys) - place)

    def _read_characteristics(self) -> bytes:
        """Notes, panel settings and the like."""
        start = self._at
        if self._release < _FIRST_TAGGED:
            while self._number(1):
                self._take(self._number(4))
            self._take(4)
        else:
            self._take(len(b"<characteristics>"))
            while self._content.startswith(b"<ch>", self._at):
                self._take(len(b"<ch>"))
                self._take(self._number(4) + len(b"</ch>"))
            self._take(len(b"</characteristics>"))
        return self._content[start : self._at]

    def _read_long_texts(self) -> dict[bytes, bytes]:
        """Each one's kind, length and bytes, by the pointer that leads to it."""
        texts = {}
        while self._content.startswith(b"GSO", self._at):
            self._take(3)
            pointer = self._pointer(self._number(4), self._number(8 if self._variable_bytes < 4 else 4))
            texts[pointer] = self._take(1) + self._sized(self._take(self._number(4)))
        return texts

    def _with_long_texts(self) -> tuple[list[np.ndarray], bytes]:
        """A text is called after the first cell that holds it, so it changes its name as rows go."""
        columns, pieces, renamed = list(self.columns), [], {bytes(8): bytes(8)}
        variables = [n for n in range(len(columns)) if self._type(n) == _LONG_TEXT]
        for variable in variables:
            columns[variable] = columns[variable].copy()
        for row in range(len(columns[0]) if variables else 0):
            for variable in variables:
                if (old := columns[variable][row].tobytes()) not in renamed:
                    renamed[old] = self._pointer(variable + 1, row + 1)
                    place = (row + 1).to_bytes(8 if self._variable_bytes < 4 else 4, self._order)
                    pieces += [b"GSO", (variable + 1).to_bytes(4, self._order), place, self._texts[old]]
                columns[variable][row] = np.frombuffer(renamed[old], np.uint8)
        return columns, b"".join(pieces)

    def _pointer(self, variable: int, row: int) -> bytes:
        size = self._variable_bytes
        return variable.to_bytes(size, self._order) + row.to_bytes(8 - size, self._order)

    def _type(self, variable: int) -> int:
        return int.from_bytes(self._lists["variable_types"][variable], self._order)

    def _set_type(self, variable: int, code: int) -> None:
        self._lists["variable_types"][variable] = code.to_bytes(self._widths["variable_types"], self._order)

    def _kind(self, variable: int) -> str | None:
        """None for text, whose type is its width."""
        return next((kind for kind, code in self._codes.items() if code == self._type(variable)), None)

    def _width(self, variable: int) -> int:
        if kind := self._kind(variable):
            return int(kind[1])
        return 8 if self._type(variable) == _LONG_TEXT else self._type(variable)

    def _take(self, size: int) -> bytes:
        self._at += size
        return self._content[self._at - size : self._at]

    def _number(self, size: int) -> int:
        return int.from_bytes(self._take(size), self._order)

    def _sized(self, content: bytes) -> bytes:
        return len(content).to_bytes(4, self._order) + content

    def _tag(self, name: str) -> bytes:
        """Before Stata 13, the same sections had no tags around them."""
        return f"<{name}>".encode() if self._release >= _FIRST_TAGGED else b""

    def _within(self, name: str, content: bytes) -> bytes:
        return self._tag(name) + content + self._tag(f"/{name}")


def _holds(kind: str, value: float) -> bool:
    """As it is written: a float holds 5.1, though not exactly."""
    if kind.startswith("i"):
        return value % 1 == 0 and -(2 ** (8 * int(kind[1]) - 1)) < value < _MISSING[kind][0]
    return kind == "f8" or (abs(value) < 1e38 and float(str(np.float32(value))) == value)
