"""Edits to delimited text, ARFF and LIBSVM."""

import re
from collections.abc import Callable

import numpy as np

from rnf_core.base.errors import listed
from rnf_core.io.cells.numbers import plain_number
from rnf_core.io.cells.spelling import write_like
from rnf_core.io.changes import Caveat, Edits, Risk
from rnf_core.io.decoding import split_lines
from rnf_core.io.table import Table
from rnf_core.io.text.delimited import field_spans

TextEdit = Callable[[str, Table, Edits], str]
_ARFF_FIELD = re.compile(r"""(?:^|(?<=,))\s*(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")?[^,\r\n]*""")
_STAND_INS = 0xF0000  # a plane of private characters, which none of those encodings can spell


class TextEditor:
    def __init__(self, content: bytes, table: Table, edits: Edits, edit: TextEdit | None = None) -> None:
        """`edit` gives the new text of a format that is text, but not delimited."""
        self._content, self._table, self._edits, self._edit = content, table, edits, edit or _edited_text
        self._encoding = table.reading.encoding or "utf-8"

    @property
    def caveats(self) -> list[Caveat]:
        if not self._table.reading.totals:
            return []
        stale = _stale_totals(self._content.decode(self._encoding), self._table, self._edits)
        text = f"The totals on line {listed(stale)} are kept as they are, and will no longer add up."
        return [Caveat(text, Risk.LOSS)] * bool(stale)

    def to_bytes(self) -> bytes:
        spellings = _Spellings(self._content, self._encoding)
        edited = self._edit(spellings.text, self._table, self._edits)
        return spellings.encoded("\ufeff" * spellings.text.startswith("\ufeff") + edited)


def _edited_text(text: str, table: Table, edits: Edits) -> str:
    lines, kind, separator = split_lines(text), table.reading.format, table.reading.separator or ","

    def record(row: int) -> str:
        return "".join(lines[slice(*table.spans[row])])

    def put(row: int, new: str) -> None:
        start, end = table.spans[row]
        lines[start:end] = [new] + [""] * (end - start - 1)

    blank = "?" if kind == "arff" else "NA" if separator == " " else ""
    for column in edits.corrections:
        place = column.place
        for row, value in column.values.items():
            if kind == "libsvm":
                put(row, _with_feature(record(row), column.name, value))
            else:
                put(
                    row,
                    _with_field(
                        record(row),
                        place,
                        column.spelt(row) or blank,
                        separator,
                        kind,
                        column.label_type.writes_padding,
                    ),
                )
    for place, (name, values) in enumerate(edits.added.items(), max(table.fields) + 1):
        for row, value in enumerate(values.tolist()):
            put(row, _with_last_field(record(row), place, write_like(value, "", edits.decimal), separator))
        if number := table.reading.header_row:
            is_one_short = len(field_spans(lines[number - 1], separator)) == place - 1
            lines[number - 1] = _with_last_field(lines[number - 1], place - is_one_short, name, separator)
    for row in edits.dropped:
        put(row, "")
    return "".join(lines)


def _stale_totals(text: str, table: Table, edits: Edits) -> list[int]:
    """The lines of totals, from 1, that hold a number in a column that changes."""
    lines, changing = split_lines(text), edits.changing_fields(table)

    def is_stale(line: str) -> bool:
        spans = field_spans(line, table.reading.separator or ",")
        return any(re.search(r"\d", line[slice(*spans[field])]) for field in changing if field < len(spans))

    return [number for number in table.reading.totals if is_stale(lines[number - 1])]


def _with_feature(record: str, name: str, value: float) -> str:
    """A LIBSVM line is a label, then index:value in order, with zeros left out."""
    if name == "label":
        return _with_field(record, 0, plain_number(value), " ")
    index, data = int(name.removeprefix("x")), record.partition("#")[0].rstrip()
    later = next((pair for pair in re.finditer(r"\s(\d+):\S+", data) if int(pair[1]) >= index), None)
    start = later.start() if later else len(data)
    end = later.end() if later and int(later[1]) == index else start
    return f"{record[:start]} {index}:{plain_number(value)}{record[end:]}"


def _with_field(
    record: str, field: int, new: str, separator: str, kind: str = "text", is_padded: bool = False
) -> str:
    def spans_of(text: str) -> list[tuple[int, int]]:
        return (
            [m.span() for m in _ARFF_FIELD.finditer(text)] if kind == "arff" else field_spans(text, separator)
        )

    if (short := field + 1 - len(spans_of(record))) > 0:
        body = record.rstrip("\r\n")
        record = body + (" NA" if separator == " " else separator) * short + record[len(body) :]
    start, end = spans_of(record)[field]
    old = record[start:end]
    if old.strip().startswith('"') or any(sign in new for sign in (separator, '"', "\n", "\r")):
        new = '"{}"'.format(new.replace('"', '""'))
    return (
        record[:start]
        + (
            old.replace(old.strip(), new)
            if old.strip() and not (is_padded and kind == "text" and separator != " ")
            else new
        )
        + record[end:]
    )


def _with_last_field(record: str, field: int, new: str, separator: str) -> str:
    spans = field_spans(record, separator)
    if len(spans) < field:
        return _with_field(record, field, new, separator)
    end = spans[field - 1][1]
    return record[:end] + separator + (f'"{new}"' if separator in new else new) + record[end:]


class _Spellings:
    """Text that goes back to the very bytes that it came from.

    Some encodings have two spellings of a letter: cp932 has some 400, such as 髙, and a codec writes only
    one. `text` is the content decoded, with a stand-in for the rarer.
    """

    def __init__(self, content: bytes, encoding: str) -> None:
        self.text, self._encoding = content.decode(encoding), encoding
        self._bytes: dict[str, bytes] = {}
        usual = self.text.encode(encoding)
        if usual == content or len(usual) != len(content):
            return
        codes = np.frombuffer(self.text.encode("utf-32-le"), "<u4").copy()
        letters, places = np.unique(codes, return_inverse=True)
        sizes = np.array([len(chr(letter).encode(encoding)) for letter in letters])[places]
        if sizes.sum() != len(content):  # the encoding has states, so a letter has no bytes of its own
            return
        ends, differing = np.cumsum(sizes), np.frombuffer(usual, np.uint8) != np.frombuffer(content, np.uint8)
        for letter in np.unique(codes[np.searchsorted(ends, np.flatnonzero(differing), "right")]):
            own = np.flatnonzero(codes == letter)
            spelt = np.array([content[ends[at] - sizes[at] : ends[at]] for at in own], object)
            spellings, counts = np.unique(spelt, return_counts=True)
            for rank, spelling in enumerate(spellings[np.argsort(-counts)]):
                code = _STAND_INS + len(self._bytes) if rank else letter
                self._bytes[chr(code)], codes[own[spelt == spelling]] = spelling, code
        self.text = codes.tobytes().decode("utf-32-le")

    def encoded(self, text: str) -> bytes:
        pieces = re.split(f"([{re.escape(''.join(self._bytes))}])", text) if self._bytes else [text]
        return b"".join(self._bytes.get(piece) or piece.encode(self._encoding) for piece in pieces)
