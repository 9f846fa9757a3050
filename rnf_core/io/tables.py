"""The tables that we compose, written so that no spreadsheet runs a cell as a formula."""

import io
import traceback
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.io.cells.notation import read_cell
from rnf_core.io.cells.numbers import is_missing, is_number, plain_number, read_numbers
from rnf_core.io.scratch import scratch_folder

FORMATS = ("csv", "parquet", "xlsx")
_FORMULA_START = r"\s*[=+\-@]|[\t\r]"
_ALWAYS_TEXT = ("reviewer", "note", "reason")
_ID = r"\s*(?:[-+]?0\d|\+\d{7}|-?\d{16})"  # as a number, it would lose digits
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH = 1_048_576, 16_384, 32_767


def table_format(path: PurePath) -> str:
    if (suffix := path.suffix.lower().lstrip(".")) not in FORMATS:
        raise InputError(f"Cannot tell the format of {path.name}. End its name in .csv, .parquet or .xlsx.")
    return suffix


def table_bytes(frame: pd.DataFrame, kind: str, decimal: str = ".") -> bytes:
    """`decimal` settles cells such as 1,234 where their own column does not."""
    if kind == "parquet":
        typed = {name: _as_numbers(frame[name], decimal) for name in frame if name not in _ALWAYS_TEXT}
        return frame.assign(**typed).to_parquet(index=False)
    frame = frame.reset_index(drop=True).apply(
        lambda cells: cells.map(_flat) if cells.dtype == object else cells
    )
    if kind == "xlsx":
        return _workbook(frame, decimal)
    header = _defused(pd.Series(frame.columns, dtype="str")).tolist()
    # With CR LF between rows, the writer quotes a cell that holds either.
    return frame.apply(_defused).to_csv(index=False, header=header, lineterminator="\r\n").encode()


def fits_a_sheet(frame: pd.DataFrame) -> bool:
    return len(frame) < _SHEET_ROWS and frame.shape[1] <= _SHEET_COLUMNS


def _as_numbers(cells: pd.Series, decimal: str) -> pd.Series:
    """A column of text becomes numbers if every cell is one, and none is an id such as 007."""
    if not isinstance(cells.dtype, pd.StringDtype) or cells.str.match(_ID).any():
        return cells
    if any(not is_missing(text) and read_cell(text) is None for text in cells.dropna().iloc[:5]):
        return cells  # spares reading every cell of a column of words
    column = read_numbers(cells, fallback=decimal)
    if column.blank.all() or column.unreadable.any() or column.is_duration:
        return cells
    numbers = pd.Series(column.values, cells.index)
    return numbers.astype("Int64") if cells[~column.blank].str.fullmatch(r"-?\d+").all() else numbers


def _flat(cell: Any) -> Any:
    """NumPy would print a long vector with its middle left out."""
    return str(cell.tolist()) if isinstance(cell, np.ndarray) else cell


def _defused(cells: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(cells) or pd.api.types.is_datetime64_any_dtype(cells):
        return cells
    texts = cells.astype("str")
    risky = texts[texts.str.match(_FORMULA_START)]
    formulas = [
        text for text in risky.unique() if text.strip() != "-" and ("=" in text or not is_number(text))
    ]
    return texts.mask(texts.isin(formulas), "'" + texts)


def _workbook(frame: pd.DataFrame, decimal: str) -> bytes:
    import xlsxwriter

    if not fits_a_sheet(frame):
        raise InputError("The table is larger than an Excel sheet. Write it as .csv or .parquet.")
    options = {"strings_to_formulas": False, "strings_to_urls": False, "constant_memory": True}
    with scratch_folder() as folder:
        workbook = xlsxwriter.Workbook(buffer := io.BytesIO(), options | {"tmpdir": str(folder)})
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        for row, cells in enumerate([frame.columns, *frame.itertuples(index=False)]):
            for column, value in enumerate((_sheet_value(c, decimal) for c in cells) if row else cells):
                if isinstance(value, str):  # `write` would still take {=…} for a formula
                    sheet.write_string(row, column, value)
                else:
                    sheet.write(row, column, value)
        try:
            workbook.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            traceback.clear_frames(error.args[0].__traceback__)  # closes its zip while the buffer is open
            raise error.args[0] from None
    return buffer.getvalue()


def _sheet_value(cell: Any, decimal: str) -> str | float | bool | None:
    """Text becomes a number only if that loses nothing: `12.5` does, and `007` does not."""
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    if cell is None or cell is pd.NA or cell != cell or (text := str(cell)) == "":
        return None
    if len(text) > _CELL_LENGTH:
        raise InputError("A cell is longer than Excel allows. Write the table as .csv or .parquet.")
    try:
        number = float(text)
    except ValueError:
        return text
    is_grouped = decimal == "," and len(text.partition(".")[2]) == 3
    is_as_written = plain_number(number) == text and abs(number) < 1e15 and not is_grouped
    exact = isinstance(cell, float | np.floating) or is_as_written
    return number if exact and np.isfinite(number) else text
