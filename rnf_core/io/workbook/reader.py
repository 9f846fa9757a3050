"""Excel and OpenDocument workbooks."""

import datetime
import io
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rnf_core.base.errors import InputError, listed
from rnf_core.io.archive import gunzip
from rnf_core.io.cells.durations import read_duration, write_duration
from rnf_core.io.cells.notation import shifted
from rnf_core.io.cells.numbers import plain_number
from rnf_core.io.layout.grid import Grid
from rnf_core.io.layout.header import find_head
from rnf_core.io.layout.rows import to_table
from rnf_core.io.table import Reading, ReadOptions, Table, folded
from rnf_core.io.workbook.extents import Extent, check_xlsb, close_up_ods, close_up_xlsx
from rnf_core.io.workbook.package import WORKBOOK, Package, column_letters

UNCALCULATED = "Open the workbook in a spreadsheet program and save it, so that they are worked out."
_FAR = 20  # blank rows, past which a lone cell is a stray
_FULL = 0.8  # columns that fill this share of the table's rows are part of it


def read_workbook(content: bytes, options: ReadOptions, expected: int | None) -> Table:
    try:
        content, extents = closed_up(content, options.sheet)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = workbook.sheet_names
        load = cache(partial(workbook.get_sheet_by_name, load_merged_cells=False))
        name = _named(names, options.sheet) if options.sheet else _fullest_in_numbers(workbook, load)
        rows, (top, left) = load(name).to_python(), load(name).start or (0, 0)
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in the reader's Rust is no Exception
        raise InputError(
            f"The file is damaged, locked or no workbook ({error}). Save it again as xlsx, with no password."
        ) from None
    extent = extents.get(name, Extent())
    used = [n for n, row in enumerate(rows) if row.count("") < len(row)]
    if not used:
        fix = UNCALCULATED if extent.uncalculated else f"Choose one of {listed(map(repr, names))}."
        raise InputError(f"The sheet {name!r} is empty, or holds only formulas with no results. {fix}")
    lines = np.array([extent.rows[top + n] - 1 if extent.rows else top + n for n in used])
    places = np.arange(left, left + len(rows[0]))
    places = np.array(extent.columns)[places] - 1 if extent.columns else places
    notes = []
    if len(names) > 1 and not options.sheet:
        notes.append(f"Read the sheet {name!r}, of {listed(map(repr, names))}.")
    reading = Reading("xlsx" if extents else "workbook", sheet=name, sheets=names, notes=notes)
    return _table([rows[n] for n in used], lines, places, extent, reading, options.header_row, expected)


def closed_up(content: bytes, wanted: str | None) -> tuple[bytes, dict[str, Extent]]:
    """The workbook as the reader can afford it; and for xlsx, each sheet's extent."""
    if not content.startswith(b"PK"):
        return content, {}
    package, extents, changed = Package(content), {}, False
    if WORKBOOK in package.sizes:
        parts = package.sheets()
        chosen = [_named(list(parts), wanted)] if wanted else list(parts)
        extents = {name: close_up_xlsx(package, parts[name]) for name in chosen}
        changed = any(extent.rows for extent in extents.values())
    elif "content.xml" in package.sizes:
        changed = close_up_ods(package)
    elif "xl/workbook.bin" in package.sizes:
        check_xlsb(package)
    elif any(name.startswith(("word/", "ppt/")) for name in package.sizes):
        raise InputError("The file is a Word or PowerPoint document. Copy its table to a workbook or a CSV.")
    return package.to_bytes(zipfile.ZIP_STORED) if changed else content, extents


def _table(
    rows: list[list[Any]],
    lines: np.ndarray,
    places: np.ndarray,
    extent: Extent,
    reading: Reading,
    header: int | None,
    expected: int | None,
) -> Table:
    """`lines` and `places` say where each row and column is in the sheet, from 0."""
    filled = np.array([[cell != "" for cell in row] for row in rows])
    outside = filled & _outside(filled, lines, places, np.isin(places + 1, extent.uncalculated))
    strays = [
        f"{_text(rows[r][c])[:30]!r} in column {column_letters(places[c] + 1)}"
        for r, c in np.argwhere(outside)
    ]
    notes = [*reading.notes, *[f"Apart from the table, so not used: {listed(strays, 4)}."] * bool(strays)]
    filled &= ~outside
    columns = np.flatnonzero(filled.any(axis=0)).tolist()
    kept = {int(lines[n]): rows[n] for n in np.flatnonzero(filled.any(axis=1))}
    # One blank row stands for a run of them, but in a lone column each is a missing value.
    blanks = range(max(kept) + 1 + (expected or 0)) if len(columns) == 1 else [0, *(n + 1 for n in kept)]
    numbers = sorted({*kept, *blanks})
    blank = [] if len(columns) == 1 else [""] * len(columns)
    grid = Grid([_text(kept[n][c]) for c in columns] if n in kept else blank for n in numbers)
    if header is not None:
        header = len(numbers) if header > max(kept) + 1 else int(np.searchsorted(numbers, header)) - 1
    head = find_head(grid, header)
    names = [] if head.header is None else grid.record(head.header)
    spans = np.array(numbers)[:, None] + np.array([0, 1])
    table = to_table(grid, head, names, spans, replace(reading, notes=notes), expected)
    fields = [int(places[columns[field]]) for field in table.fields]
    empty = [
        name for name, field in zip(table.cells, fields, strict=True) if field + 1 in extent.uncalculated
    ]
    notes = [*table.reading.notes]
    if empty:
        notes.append(f"The formulas in {listed(map(repr, empty))} have no results. {UNCALCULATED}")
    return replace(table, fields=fields, reading=replace(table.reading, notes=notes, uncalculated=empty))


def _outside(filled: np.ndarray, lines: np.ndarray, places: np.ndarray, formulas: np.ndarray) -> np.ndarray:
    """Notes and small tables beyond a blank column, and lone cells far below."""
    outside, used = np.zeros_like(filled), np.flatnonzero(filled.any(axis=0))
    blocks = np.split(used, np.flatnonzero(np.diff(places[used]) > 1) + 1)
    main = max(blocks, key=lambda block: filled[:, block].sum())
    height = filled[:, main].any(axis=1).sum()
    for block in blocks:
        rows = np.flatnonzero(filled[:, block].any(axis=1))
        # One column with gaps may be labels that are not finished.
        is_small = len(rows) < 3 or (len(block) > 1 and np.ptp(rows) < 2 * len(rows))
        outside[:, block] = (
            block is not main and len(rows) < _FULL * height and is_small and not formulas[block].any()
        )
    inside = filled & ~outside
    rows = np.flatnonzero(inside.any(axis=1))
    end = len(rows)
    while end > 1 and inside[rows[end - 1]].sum() == 1 and lines[rows[end - 1]] - lines[rows[end - 2]] > _FAR:
        end -= 1
    outside[rows[end:]] = True
    return outside


def _named(names: Sequence[str], wanted: str) -> str:
    for name in names:
        if folded(name) == folded(wanted):
            return name
    raise InputError(f"There is no sheet {wanted!r}. Choose one of {listed(map(repr, names))}.")


def _fullest_in_numbers(workbook: CalamineWorkbook, load: Callable[[str], CalamineSheet]) -> str:
    """The first visible sheet that is not a cover page or notes beside a far larger one."""
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = [sheet for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    counts = {
        sheet.name: sum(
            not isinstance(cell, str) or cell[:1].isdigit()
            for row in load(sheet.name).to_python(nrows=200)
            for cell in row
        )
        for sheet in visible or sheets
    }
    if not counts:
        raise InputError("The workbook has no sheets. Choose one that holds a table.")
    return next(name for name, count in counts.items() if count >= max(counts.values()) / 2)


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return plain_number(cell)
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(sep=" ")
    if isinstance(cell, datetime.timedelta):
        return write_duration(cell.total_seconds())
    if isinstance(cell, str) and cell.startswith("PT") and (seconds := read_duration(cell)) is not None:
        return write_duration(seconds)  # how OpenDocument stores a day or more
    return str(cell)


def with_percent_signs(table: Table, content: bytes) -> Table:
    """The table of an xlsx file, with each cell that is formatted as a percentage written as one.

    A workbook stores 12% as 0.12. Only the cell's format says which of the two was typed.
    """
    import openpyxl  # it is slow to load, and nothing else here needs it

    if table.cells.empty:
        return table
    workbook = openpyxl.load_workbook(io.BytesIO(gunzip(content)), read_only=True, data_only=True)
    rows = {int(line) + 1: row for row, line in enumerate(table.spans[:, 0])}
    columns, cells = {field + 1: n for n, field in enumerate(table.fields)}, table.cells.copy()
    for line in workbook[str(table.reading.sheet)].iter_rows(min(rows), max(rows), 1, max(columns)):
        for cell in line:
            is_fraction = type(cell.value) in (int, float) and "%" in cell.number_format
            if is_fraction and cell.row in rows and cell.column in columns:
                # A workbook's number is never grouped, and the last zero keeps 1.234% from looking so.
                digits = plain_number(shifted(cell.value, 2))
                digits += "0" * (len(digits.partition(".")[2]) == 3)
                cells.iat[rows[cell.row], columns[cell.column]] = f"{digits}%"
    return replace(table, cells=cells)
