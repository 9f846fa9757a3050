"""Files that cannot be edited. Only their table comes back, in another format."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass

import olefile
import pandas as pd
from python_calamine import CalamineWorkbook, SheetTypeEnum

from rnf_core.base.errors import listed
from rnf_core.io.arrays import read_arrays
from rnf_core.io.cells.numbers import is_plain, plain_number
from rnf_core.io.changes import Caveat, Correction, Edits, Risk
from rnf_core.io.table import Table
from rnf_core.io.tables import table_bytes
from rnf_core.io.workbook.package import Package
from rnf_core.io.workbook.reader import closed_up

_FORMULAS, _OBJECTS, _LINKS, _MACROS = "formulas", "notes, charts or pictures", "links", "macros"
_XLS_RECORDS = {0x0006: _FORMULAS, 0x001C: _OBJECTS, 0x005D: _OBJECTS, 0x01B8: _LINKS}
_XLSB_RECORDS = {**dict.fromkeys(range(8, 12), _FORMULAS), 494: _LINKS}
_ODS_MARKS = {
    b" table:formula=": _FORMULAS,
    b"<office:annotation": _OBJECTS,
    b"<draw:": _OBJECTS,
    b"<text:a ": _LINKS,
}
_PARTS = {"xl/comments": _OBJECTS, "xl/drawings/": _OBJECTS, "xl/vbaProject": _MACROS, "Basic/": _MACROS}


@dataclass(frozen=True)
class Rewriter:
    content: bytes
    table: Table
    edits: Edits
    kind: str  # of the file that comes back
    notice: str

    @property
    def caveats(self) -> list[Caveat]:
        lost = [] if self.kind == "csv" else _beyond_the_table(self.content, self.table)
        loss = Caveat(f"The cleaned file will lack {'; '.join(lost)}.", Risk.LOSS)
        return [Caveat(self.notice), *[loss] * bool(lost)]

    def to_bytes(self) -> bytes:
        cells, edits = self.table.cells.copy(), self.edits
        for column in edits.corrections:
            cells[column.name] = _corrected(cells[column.name], column)
        cells = cells.assign(**edits.added)[edits.kept(len(cells))]
        return cells.to_parquet(index=False) if self.kind == "parquet" else table_bytes(cells, self.kind)


def _corrected(old: pd.Series, column: Correction) -> pd.Series:
    new, is_numeric = old.astype(object), old.dtype.kind in "fiub"
    for row, value in column.values.items():
        is_number = (
            is_plain(column.texts.iloc[column.neighbour(row)])
            and not pd.isna(value)
            and not column.label_type.words
        )
        new.iloc[row] = value if is_numeric else plain_number(value) if is_number else column.spelt(row)
    are_whole = all(float(value).is_integer() and abs(value) < 2**53 for value in column.values.values())
    if old.dtype.kind == "b" and set(column.values.values()) <= {0, 1}:
        return new.astype(bool)
    return new.astype("int64" if old.dtype.kind in "iu" and are_whole else float if is_numeric else "str")


def _beyond_the_table(content: bytes, table: Table) -> list[str]:
    """What a NumPy file, or a workbook that is no xlsx, holds and loses when only the table comes back."""
    if table.reading.format == "numpy":
        used = {path[0] for path in table.reading.paths}
        return [f"the array {name!r}" for name in read_arrays(content) if used and name not in used]
    features = _in_package(Package(content)) if content.startswith(b"PK") else _in_xls(content)
    return [*_other_cells(content, table), *sorted(set(features))]


def _other_cells(content: bytes, table: Table) -> Iterator[str]:
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(closed_up(content, None)[0]))

    def filled(name: str) -> int:
        rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
        return sum(len(row) - row.count("") for row in rows)

    others = [
        repr(sheet.name)
        for sheet in workbook.sheets_metadata
        if sheet.name != table.reading.sheet and (sheet.typ != SheetTypeEnum.WorkSheet or filled(sheet.name))
    ]
    if others:
        yield f"the sheet{'s' * (len(others) > 1)} {listed(others, 4)}"
    names = sum(not name.startswith("column ") or not name[7:].isdecimal() for name in table.cells)
    inside = (table.cells != "").sum(axis=None) + (names if table.reading.header_row else 0)
    if filled(str(table.reading.sheet)) > inside:
        yield "titles, totals or other cells around the table"


def _in_xls(content: bytes) -> Iterator[str]:
    with olefile.OleFileIO(io.BytesIO(content)) as file:
        if file.exists("_VBA_PROJECT_CUR"):
            yield _MACROS
        stream = file.openstream("Workbook" if file.exists("Workbook") else "Book").read()
    place = 0
    while place + 4 <= len(stream):
        kind, size = struct.unpack_from("<2H", stream, place)
        place += 4 + size
        if kind in _XLS_RECORDS:
            yield _XLS_RECORDS[kind]


def _in_package(package: Package) -> Iterator[str]:
    for part in package.sizes:
        yield from (what for opening, what in _PARTS.items() if part.startswith(opening))
        if part == "content.xml":
            text = package.read(part)
            yield from (what for mark, what in _ODS_MARKS.items() if mark in text)
        elif part.startswith("xl/worksheets/sheet") and part.endswith(".bin"):
            yield from filter(None, map(_XLSB_RECORDS.get, _xlsb_kinds(io.BytesIO(package.read(part)))))


def _xlsb_kinds(sheet: io.BytesIO) -> Iterator[int]:
    """A record opens with its kind and its size, each in bytes of 7 bits and a flag that more follow."""

    def number() -> int:
        byte = sheet.read(1)[0]
        return byte if byte < 128 else byte - 128 + 128 * number()

    end = len(sheet.getvalue())
    while sheet.tell() < end:
        yield number()
        sheet.seek(number(), io.SEEK_CUR)
