"""Excel and OpenDocument workbooks."""

import datetime
import io
import re
import zipfile
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from rnf_core.base.errors import InputError, listed
from rnf_core.base.limits import Limit
from rnf_core.read.archive import open_zip
from rnf_core.read.layout import Grid, find_head, to_table
from rnf_core.read.numbers import plain_number
from rnf_core.read.table import Reading, ReadOptions, Table, folded


def read_workbook(content: bytes, options: ReadOptions) -> Table:
    is_xlsx = zipfile.is_zipfile(io.BytesIO(content)) and _check_xlsx(content)
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = workbook.sheet_names
        sheet = _named(names, options.sheet) if options.sheet else _fullest_in_numbers(workbook)
        rows = workbook.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(
            f"The file is damaged or locked ({error}). Save it again, with no password."
        ) from None
    grid = Grid([_text(cell) for cell in row] for row in rows)
    head = find_head(grid, None if options.header_row is None else options.header_row - 1)
    notes = []
    if len(names) > 1 and not options.sheet:
        notes.append(f"Read the sheet {sheet!r}, of {listed(map(repr, names))}.")
    reading = Reading("xlsx" if is_xlsx else "workbook", sheet=sheet, sheets=names, notes=notes)
    spans = np.arange(len(rows))[:, None] + np.array([0, 1])
    return to_table(grid, head, [] if head.header is None else grid.record(head.header), spans, reading)


def _check_xlsx(content: bytes) -> bool:
    """Whether this is xlsx. Checks the size first: the reader allocates every cell of a sheet's range."""
    with open_zip(io.BytesIO(content), "The workbook") as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                Limit.RNF_MAX_CELLS.check(_extent(archive, name), "The workbook")
        return "xl/workbook.xml" in archive.namelist()


def _extent(archive: zipfile.ZipFile, sheet: str) -> int:
    rows = columns = 0
    try:
        with archive.open(sheet) as xml:
            while chunk := xml.read(1 << 22):
                if cells := re.findall(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>', chunk):
                    letters = max({column for column, _ in cells}, key=lambda column: (len(column), column))
                    columns = max(columns, sum((c - 64) * 26**i for i, c in enumerate(letters[::-1])))
                    rows = max(rows, int(cells[-1][1]))
    except Exception as error:  # each decompressor has errors of its own
        raise InputError("The workbook is damaged. Save it again.") from error
    return rows * columns


def _named(names: list[str], wanted: str) -> str:
    for name in names:
        if folded(name) == folded(wanted):
            return name
    raise InputError(f"There is no sheet {wanted!r}. Choose one of {listed(map(repr, names))}.")


def _fullest_in_numbers(workbook: CalamineWorkbook) -> str:
    """The first visible sheet that is not a cover page or notes beside a far larger one."""
    visible = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    counts = {
        name: sum(
            isinstance(cell, int | float) or (isinstance(cell, str) and cell[:1].isdigit())
            for row in workbook.get_sheet_by_name(name).to_python(nrows=200)
            for cell in row
        )
        for name in visible or workbook.sheet_names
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
    return str(cell)
