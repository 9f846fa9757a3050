"""SPSS system files, as the PSPP developers' guide describes them."""

import io
import struct
import sys
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate, count

import numpy as np

from rnf_core.io.statistical.records import Records, as_column

_HEADER = 176
_VARIABLE, _VALUE_LABELS, _LABELLED, _DOCUMENT, _EXTENSION, _END = 2, 3, 4, 6, 7, 999
_DISPLAY, _LONG_NAMES, _LONG_TEXTS, _ROW_COUNT = 11, 13, 14, 16  # kinds of extension
_AS_IT_IS, _SPACES, _MISSING = 253, 254, 255  # codes of the packing; 1 to 251 are small whole numbers
_LAST_SMALL, _ZLIB_BLOCK, _SEGMENT = 251, 0x3FF000, 252
_TEXT_FORMAT, _NUMBER_FORMAT = 1 << 16, 5 << 16 | 8 << 8  # A, and F8


@dataclass
class _Record:
    """An entry of the dictionary. `kind` is its type, or for an extension its type and subtype."""

    kind: int | tuple[int, int]
    content: bytes


class SpssRecords(Records):
    """A row is a run of slots of 8 bytes, and the dictionary has a variable record for each slot."""

    def __init__(self, content: bytes, rows: int) -> None:
        self._header = bytearray(content[:_HEADER])
        self._sign = "<" if content[64] else ">"
        self._packing, _, _, self._bias = self._unpack("3id", content, 72)
        file = io.BytesIO(content)
        file.seek(_HEADER)
        self._records = [self._next_record(file)]
        while self._records[-1].kind != _END:
            self._records.append(self._next_record(file))
        self._slots = [each for each in self._records if each.kind == _VARIABLE]
        self._variables = self._grouped()
        data = self._inflated(content, file.tell()) if self._packing == 2 else file.read()
        data = self._unpacked(data) if self._packing else data
        self._split(data, rows, [8 * len(slots) for slots in self._variables])

    def write_numbers(self, variable: int, values: Mapping[int, float]) -> None:
        self.columns[variable][list(values)] = as_column(np.array([*values.values()]), f"{self._sign}f8")

    def write_texts(self, variable: int, texts: Mapping[int, bytes]) -> None:
        slots, width = self._variables[variable], max(map(len, texts.values()))
        if width > self._width(slots[0]):
            old, shown = slots[0].content, _TEXT_FORMAT | width << 8
            slots[0].content = old[:4] + self._pack("i", width) + old[8:16] + self._pack("2i", shown, shown)
            slots[0].content += old[24:]
        while 8 * len(slots) < width:
            slots.append(_Record(_VARIABLE, self._pack("6i8s", _VARIABLE, -1, 0, 0, 0, 0, b" " * 8)))
        self._put(variable, texts, b" ", 8 * len(slots))

    def append(self, name: str, values: np.ndarray) -> None:
        taken = {self._name(slots[0]) for slots in self._variables}
        short = next(each for each in (f"RNF{n}".encode() for n in count(1)) if each not in taken)
        shown = _NUMBER_FORMAT | (3 if values.dtype.kind == "f" else 0)
        content = self._pack("6i8s", _VARIABLE, 0, 0, 0, shown, shown, short.ljust(8))
        if display := self._extension(_DISPLAY):
            described = sum(self._width(slot) >= 0 for slots in self._variables for slot in slots)
            has_widths = len(display) == 12 * described
            scale = self._pack("3i", 3, 8, 1) if has_widths else self._pack("2i", 3, 1)
            self._set_extension(_DISPLAY, 4, display + scale)
        names = self._extension(_LONG_NAMES)
        self._set_extension(_LONG_NAMES, 1, names + b"\t" * bool(names) + short + b"=" + name.encode())
        self._variables.append([_Record(_VARIABLE, content)])
        self.columns.append(as_column(values, f"{self._sign}f8"))

    def to_bytes(self) -> bytes:
        slots, rows = [slot for variable in self._variables for slot in variable], len(self.columns[0])
        places = {id(slot): place for place, slot in enumerate(slots, 1)}
        moved = [0, *(places[id(slot)] for slot in self._slots)]  # a text that widens moves those after it
        weighting = moved[self._unpack("i", self._header, 76)[0]]
        self._header[68:84] = self._pack("4i", len(slots), self._packing, weighting, rows)
        if self._extension(_ROW_COUNT):
            self._set_extension(_ROW_COUNT, 8, self._pack("2q", 1, rows))
        pieces = [bytes(self._header), *(slot.content for slot in slots)]
        for record in self._records:
            if record.kind == _LABELLED:
                labelled = np.array(moved)[np.frombuffer(record.content[8:], f"{self._sign}i4")]
                pieces.append(record.content[:8] + labelled.astype(f"{self._sign}i4").tobytes())
            elif record.kind != _VARIABLE:
                pieces.append(record.content)
        dictionary, matrix = b"".join(pieces), np.hstack(self.columns)
        is_number = np.array([self._width(slot) == 0 for slot in slots])
        data = self._packed(matrix, is_number) if self._packing else matrix.tobytes()
        return dictionary + (self._deflated(data, len(dictionary)) if self._packing == 2 else data)

    def _next_record(self, file: io.BytesIO) -> _Record:
        def numbers(many: int) -> tuple[int, ...]:
            return self._unpack(f"{many}i", file.read(4 * many))

        start, (kind, first) = file.tell(), numbers(2)
        if kind == _VARIABLE:
            has_label, codes, *_ = numbers(6)
            file.read(-(-numbers(1)[0] // 4) * 4 if has_label else 0)
            file.read(8 * abs(codes))
        elif kind == _VALUE_LABELS:
            for _ in range(first):
                file.read(file.read(9)[8] // 8 * 8 + 7)
        elif kind == _EXTENSION:
            size, many = numbers(2)
            file.read(size * many)
        else:
            file.read(first * {_LABELLED: 4, _DOCUMENT: 80, _END: 0}[kind])
        size = file.tell() - file.seek(start)
        return _Record((kind, first) if kind == _EXTENSION else kind, file.read(size))

    def _grouped(self) -> list[list[_Record]]:
        """Each variable's slots. A text of over 255 bytes is stored as several variables."""
        pairs = (
            each.partition(b"=") for each in self._extension(_LONG_TEXTS).replace(b"\0", b"").split(b"\t")
        )
        segments = {name.upper(): -(-int(width) // _SEGMENT) for name, _, width in pairs if width}
        variables: list[list[_Record]] = []
        left = 0
        for slot in self._slots:
            if self._width(slot) >= 0:
                if not left:
                    variables.append([])
                    left = segments.get(self._name(slot), 1)
                left -= 1
            variables[-1].append(slot)
        return variables

    def _unpacked(self, data: bytes) -> bytes:
        """Each word of eight codes is followed by the slots that have no code."""
        words = np.frombuffer(data, np.uint8, len(data) // 8 * 8).reshape(-1, 8)
        steps, is_codes, place = ((words == _AS_IT_IS).sum(axis=1, dtype=np.uint8) + 1).tobytes(), [], 0
        while place < len(steps):
            is_codes.append(place)
            place += steps[place]
        codes = words[is_codes].ravel()
        codes = codes[codes > 0]
        slots = self._meanings()[codes]
        plain = np.delete(words, is_codes, axis=0).view(np.uint64)[:, 0]
        slots[np.flatnonzero(codes == _AS_IT_IS)[: len(plain)]] = plain
        return slots.tobytes()

    def _packed(self, matrix: np.ndarray, is_number: np.ndarray) -> bytes:
        slots, meanings = matrix.ravel().view(np.uint64), self._meanings()
        is_number = np.tile(is_number, len(matrix))
        with np.errstate(invalid="ignore"):
            small = np.nan_to_num(slots.view(f"{self._sign}f8") + self._bias).clip(1, _LAST_SMALL)
        codes = np.where(is_number, small.astype(np.uint8), np.uint8(_SPACES))
        codes[is_number & (slots == meanings[_MISSING])] = _MISSING
        codes[meanings[codes] != slots] = _AS_IT_IS
        plain = slots[codes == _AS_IT_IS]
        words = np.pad(codes, (0, -len(codes) % 8)).reshape(-1, 8)
        before = np.r_[0, np.cumsum((words == _AS_IT_IS).sum(axis=1))][:-1]
        return np.insert(plain, before, words.view(np.uint64)[:, 0]).tobytes()

    def _meanings(self) -> np.ndarray:
        """The slot that each code stands for."""
        numbers = np.r_[np.arange(_MISSING) - self._bias, -sys.float_info.max]
        meanings = numbers.astype(f"{self._sign}f8").view(np.uint64)
        meanings[_SPACES] = int.from_bytes(b" " * 8)
        return meanings

    def _inflated(self, content: bytes, start: int) -> bytes:
        _, trailer, size = self._unpack("3q", content, start)
        blocks = struct.iter_unpack(f"{self._sign}2q2i", content[trailer + 24 : trailer + size])
        return b"".join(zlib.decompress(content[place : place + packed]) for _, place, _, packed in blocks)

    def _deflated(self, data: bytes, start: int) -> bytes:
        places = range(0, len(data), _ZLIB_BLOCK)
        blocks = [zlib.compress(data[place : place + _ZLIB_BLOCK]) for place in places]
        *starts, end = accumulate(map(len, blocks), initial=start + 24)
        trailer = self._pack("2q2i", -int(self._bias), 0, _ZLIB_BLOCK, len(blocks)) + b"".join(
            self._pack("2q2i", start + place, at, min(_ZLIB_BLOCK, len(data) - place), len(block))
            for place, at, block in zip(places, starts, blocks, strict=True)
        )
        return b"".join([self._pack("3q", start, end, len(trailer)), *blocks, trailer])

    def _extension(self, subtype: int) -> bytes:
        return next((each.content[16:] for each in self._records if each.kind == (_EXTENSION, subtype)), b"")

    def _set_extension(self, subtype: int, size: int, body: bytes) -> None:
        kinds, kind = [each.kind for each in self._records], (_EXTENSION, subtype)
        if kind not in kinds:
            kinds.insert(-1, kind)
            self._records.insert(-1, _Record(kind, b""))
        self._records[kinds.index(kind)].content = self._pack("4i", *kind, size, len(body) // size) + body

    def _width(self, slot: _Record) -> int:
        """0 for a number, and -1 where a text runs on."""
        return self._unpack("i", slot.content, 4)[0]

    def _name(self, slot: _Record) -> bytes:
        return slot.content[24:32].rstrip().upper()

    def _pack(self, layout: str, *values: object) -> bytes:
        return struct.pack(self._sign + layout, *values)

    def _unpack(self, layout: str, content: bytes | bytearray, start: int = 0) -> tuple[int, ...]:
        return struct.unpack_from(self._sign + layout, content, start)
