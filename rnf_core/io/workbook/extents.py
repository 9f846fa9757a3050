"""Keeps a sheet's cost to its filled cells. The reader takes memory for the whole rectangle around them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rnf_core.base.errors import InputError
from rnf_core.base.limits import Limit
from rnf_core.io.workbook.package import Package, column_letters, column_number

_OPENING = rb"<(?:\w+:)?c(?=[\s>/])"
_ADDRESS = rb"""[^>]*?\sr=["']([A-Z]{1,3})(\d{1,9})["']"""
_FILLED = re.compile(_OPENING + rb"(?:" + _ADDRESS + rb")?[^>]*+(?<!/)>")
_ANY = re.compile(_OPENING + _ADDRESS + rb"([^>]*)>")
_FORMULA = re.compile(
    _OPENING + _ADDRESS + rb"[^>]*>\s*<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</[^>]*>)\s*(?:<(?:\w+:)?v>([^<]*))?"
)
_HAS_FORMULA = re.compile(rb"</(?:\w+:)?f>|<f ")
_EMPTY_ODS_ROWS = re.compile(
    rb'(<table:table-row\b[^>]*?number-rows-repeated=")\d{3,}("[^>]*>(?:\s*<table:table-cell\b[^>]*/>)*\s*</table:table-row>)'
)
_CHEAP = 100_000  # cells
_MOST_WASTE = 20_000_000


@dataclass(frozen=True)
class Extent:
    """`rows` and `columns` give the real place, from 1, of each in a sheet that was closed up."""

    rows: Sequence[int] = ()
    columns: Sequence[int] = ()
    uncalculated: Sequence[int] = field(default_factory=list)  # columns of formulas with no results


def close_up_xlsx(package: Package, part: str) -> Extent:
    """Measures the sheet, and takes the empty rows and columns out of it if they would be most of it."""
    rows: set[bytes] = set()
    letters: Counter[bytes] = Counter()
    results: Counter[tuple[bytes, bytes | None]] = Counter()
    read = 0
    for chunk in _whole_cells(package.chunks(part)):
        cells = _FILLED.findall(chunk)
        letters.update(column for column, _ in cells)
        rows.update(row for _, row in cells)
        read += len(chunk)
        # Half of what the rest would hold at this rate: enough to stop early, and never a sheet that fits.
        expected = letters.total() * (1 + (package.sizes[part] - read) / max(read, 1) / 2)
        Limit.RNF_MAX_CELLS.check(expected, "The sheet")
        if _HAS_FORMULA.search(chunk):
            results.update((c, v if v in (b"", b"0") else None) for c, _, v in _FORMULA.findall(chunk))
    # Programs that cannot calculate store no result, or 0 for every one.
    nothing = (b"",) if any(result is None for _, result in results) else (b"", b"0")
    uncalculated = [
        column_number(column.decode())
        for column in letters
        if column and sum(results[column, result] for result in nothing) > letters[column] / 2
    ]
    used_rows = sorted({int(row) for row in rows if row})
    used_columns = sorted(column_number(column.decode()) for column in letters if column)
    area = max(used_rows, default=0) * max(used_columns, default=0)
    if b"" in letters or area <= 2 * len(used_rows) * len(used_columns) + _CHEAP:
        _check_rectangle(area, letters.total())
        return Extent(uncalculated=uncalculated)
    _check_rectangle(len(used_rows) * len(used_columns), letters.total())
    new_rows = {old: new for new, old in enumerate(used_rows, 1)}
    new_columns = {column_letters(old): column_letters(new) for new, old in enumerate(used_columns, 1)}

    def moved(cell: re.Match[bytes]) -> bytes:
        if cell[3].endswith(b"/"):
            return b""
        address = f"{new_columns[cell[1].decode()]}{new_rows[int(cell[2])]}".encode()
        return cell[0][: cell.start(1) - cell.start()] + address + cell[0][cell.end(2) - cell.start() :]

    package.replace(part, _ANY.sub(moved, package.read(part)))
    return Extent(used_rows, used_columns, uncalculated)


def close_up_ods(package: Package) -> bool:
    """Shortens long runs of empty rows, and says whether there were any before a filled one."""
    Limit.RNF_MAX_FILE_MB.check(package.sizes["content.xml"] / 1e6, "The unpacked workbook")
    content, shortened = _EMPTY_ODS_ROWS.subn(rb"\g<1>99\2", package.read("content.xml"))
    package.replace("content.xml", content)
    for sheet in content.split(b"</table:table>"):
        rows = sheet.count(b"<table:table-row") + sum(map(int, re.findall(rb'rows-repeated="(\d+)', sheet)))
        # Empty cells at the end of a row cost nothing.
        runs = re.findall(
            rb'cell\b[^>]*columns-repeated="(\d+)"[^>]*+(?:(?<!/)>|>(?=\s*<table:table-cell[^>]*+(?<!/)>))',
            sheet,
        )
        _check_rectangle(rows * max(map(int, runs), default=1), len(sheet))
    return bool(shortened)


def check_xlsb(package: Package) -> None:
    """Each sheet opens with a record of its first and last row and column."""
    for part, size in package.sizes.items():
        if part.startswith("xl/worksheets/") and part.endswith(".bin"):
            opening = next(package.chunks(part), b"")[:1_000]
            if record := re.search(rb"\x94\x01\x10(.{4})(.{4})(.{4})(.{4})", opening, re.DOTALL):
                top, bottom, left, right = (int.from_bytes(each, "little") for each in record.groups())
                _check_rectangle((bottom - top + 1) * (right - left + 1), size)


def _check_rectangle(area: int, filled_at_most: int) -> None:
    Limit.RNF_MAX_CELLS.check(area, "The sheet")
    if area > _MOST_WASTE + 20 * filled_at_most:
        raise InputError(
            "The sheet's cells lie so far apart that reading it would take gigabytes. "
            "Delete the stray cells, or copy the table to a new workbook."
        )


def _whole_cells(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The same bytes, cut only after a cell."""
    rest = b""
    for chunk in chunks:
        chunk = rest + chunk
        end = chunk.rfind(b"c>") + 2 if b"c>" in chunk else len(chunk)
        yield chunk[:end]
        rest = chunk[end:]
    yield rest
