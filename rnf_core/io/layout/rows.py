"""Which records under a header are the table's rows, and which only stand among them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from rnf_core.base.errors import InputError, listed
from rnf_core.base.limits import Limit
from rnf_core.io.cells.notation import read_cell
from rnf_core.io.cells.numbers import is_missing, is_number
from rnf_core.io.layout.grid import Grid
from rnf_core.io.layout.header import Head, numbers_and_words
from rnf_core.io.layout.totals import TOTAL, total_rows
from rnf_core.io.table import Reading, Table, unique_names

_MOST_MISALIGNED = 0.1


def to_table(
    grid: Grid, head: Head, names: list[str], spans: np.ndarray, reading: Reading, expected: int | None = None
) -> Table:
    """The data rows under `head`. `spans` gives each record's range of lines."""
    rows = _data_rows(grid, head)
    if rows.size:
        totals = rows[total_rows(grid, head, rows)]
        rows = _without_footers(grid, head, np.setdiff1d(rows, totals))
    if not rows.size:
        raise InputError("The file has a header but no data rows. Choose one that holds a table.")
    if head.width == 1:
        rows = _with_blank_rows(grid, head, rows, expected)
    notes = list(reading.notes)
    while names and not names[-1]:
        names = names[:-1]
    overflowing = grid.filled(len(names))[rows] > 0
    header_width = grid.lengths[head.header] if head.header is not None else head.width
    if reading.format == "text" and head.width - 1 == len(names) >= header_width and overflowing.mean() > 0.9:
        names = ["", *names]  # R leaves the row names' column out of the header
        notes.append("The header is one name short, so the first column was read as row names.")
    width = max(len(names), min(head.width, header_width))
    Limit.RNF_MAX_CELLS.check(width * len(rows), "The table")
    misaligned = np.flatnonzero(grid.filled(width)[rows])
    if reading.separator == " ":
        misaligned = misaligned[[not _only_remarks(grid, head, rows[m], width) for m in misaligned]]
    lines = spans[:, 0] + 1
    if len(misaligned) > max(1, _MOST_MISALIGNED * len(rows)):
        raise InputError(
            f"Lines {listed(lines[rows[misaligned]], 3)} have more cells than the {width} columns. "
            "Put quotes around cells that hold the separator, or choose the separator and header row."
        )
    if misaligned.size:
        notes.append(f"More cells than columns, so left unscored: line {listed(lines[rows[misaligned]])}.")
    if head.width > 1 and (short := rows[grid.lengths[rows] < len(names)]).size:
        notes.append(f"Fewer cells than columns, the rest read as blank: line {listed(lines[short])}.")
    skipped = np.setdiff1d(
        np.flatnonzero(grid.filled()), np.r_[rows, totals, -1 if head.header is None else head.header]
    )
    if totals.size:
        notes.append(f"Totals, so not audited, and kept as they are: line {listed(lines[totals])}.")
    if skipped.size:
        notes.append(f"Not data (a title, repeated header or footer): line {listed(lines[skipped])}.")

    names = names + [""] * (width - len(names))
    columns = {position: grid.column(position, rows) for position in range(width)}
    fields = [p for p, cells in columns.items() if names[p] or pc.any(pc.not_equal(cells, "")).as_py()]
    titles = unique_names(names[p] for p in fields)
    cells = pd.DataFrame({t: pd.array(columns[p], dtype="str") for t, p in zip(titles, fields, strict=True)})
    header_row = 0 if head.header is None else int(lines[head.header])
    reading = replace(reading, header_row=header_row, notes=notes, totals=lines[totals].tolist())
    return Table(cells, reading, spans[rows], fields, misaligned)


def _with_blank_rows(grid: Grid, head: Head, rows: np.ndarray, expected: int | None) -> np.ndarray:
    """In a lone column, a blank line is a row whose value is missing, unless the file is double-spaced."""
    blank = np.flatnonzero(grid.filled() == 0)
    if expected == len(rows):
        return rows
    quoted = blank[grid.lengths[blank] > 0]  # pandas writes ""
    end, top = max([rows[-1], *quoted[-1:]]), -1 if head.header is None else head.header
    start = min([rows[0], *quoted[quoted > top][:1]])
    inner = np.union1d(rows, blank[(blank >= start) & (blank <= end)])
    from_the_top = np.union1d(inner, blank[(blank > top) & (blank <= end)])
    to_the_end = np.union1d(rows, blank[blank > top])
    if expected == len(inner):
        return inner
    if expected and len(from_the_top) <= expected <= len(to_the_end):
        return to_the_end[:expected]
    return rows if len(rows) > 2 and (np.diff(rows) == 2).all() else inner


def _only_remarks(grid: Grid, head: Head, index: int, width: int) -> bool:
    """Whether the extra cells of a line are words after its last number, such as "Provisional"."""
    record = grid.record(index)
    in_place = width - 1 in head.numeric and not numbers_and_words(record, head.numeric)[1]
    return in_place and all(cell.isalpha() and not is_missing(cell) for cell in record[width:])


def _data_rows(grid: Grid, head: Head) -> np.ndarray:
    filled = grid.filled()
    everything = np.arange(len(filled))
    is_data = (filled > 0) & (everything >= head.first_row)
    first_cells, lone = pc.utf8_trim_whitespace(grid.column(0, everything)), _lone(grid, head)
    commented = np.asarray(pc.starts_with(first_cells, "#"))
    is_data &= ~(commented & (grid.lengths < head.width))
    if head.header is not None and (header := grid.record(head.header)):
        for index in np.flatnonzero(is_data & np.asarray(pc.equal(first_cells, header[0]))):
            if filled[index] == filled[head.header] and grid.record(index)[: len(header)] == header:
                is_data[index] = False
                is_data[index - 1] &= not lone[index - 1]  # the second table's title
    return np.flatnonzero(is_data)


def _lone(grid: Grid, head: Head) -> np.ndarray:
    """The records that hold a first cell and nothing else, in a table that is wider."""
    return (grid.filled() == 1) & (grid.filled(1) == 0) & (head.width > 1)


def _without_footers(grid: Grid, head: Head, rows: np.ndarray) -> np.ndarray:
    end, lone, filled = len(rows), _lone(grid, head), grid.filled()
    while end > 1 and _is_footer(grid, head, rows[end - 1], lone, filled):
        end -= 1
    return rows[:end]


def _is_footer(grid: Grid, head: Head, index: int, lone: np.ndarray, filled: np.ndarray) -> bool:
    record = grid.record(index)
    text = next(cell for cell in record if cell)
    if TOTAL.fullmatch(text) and record[0] in (text, ""):
        return not any(grid.record(i)[:1] == record[:1] != [""] for i in range(max(0, index - 50), index))
    if is_number(text) or is_missing(text):
        return False
    if len(record) < head.width and not numbers_and_words(record, head.numeric)[0]:
        return True
    if head.width == 1:
        return not filled[index - 1] and (":" in text or len(text.split()) > 3) and read_cell(text) is None
    set_apart = not filled[index - 1] or lone[index - 1]
    return bool(lone[index] and (set_apart or 0 in head.numeric or ":" in text or len(text.split()) > 3))
