"""A workbook stores 12% as 0.12. Only the cell's format says which of the two was typed."""

import io
from dataclasses import replace

import openpyxl

from rnf_core.io.archive import gunzip
from rnf_core.io.cells.notation import shifted
from rnf_core.io.cells.numbers import plain_number
from rnf_core.io.table import Table


def with_percent_signs(table: Table, content: bytes) -> Table:
    """The table of an xlsx file, with each cell that is formatted as a percentage written as one."""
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
