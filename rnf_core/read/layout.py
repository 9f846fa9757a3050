"""Where the table sits in a grid of cells: its header, its data rows, and the lines around them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rnf_core.base.errors import InputError, listed
from rnf_core.base.limits import Limit
from rnf_core.read.numbers import is_missing, is_number
from rnf_core.read.table import Reading, Table, unique_names

_SAMPLE_ROWS, _SAMPLE_COLUMNS = 300, 100
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt|average|mean|合计|合計", re.IGNORECASE)
_YEAR = re.compile(r"(18|19|20)\d\d")
_UNIT = re.compile(r"[(\[].*[)\]]")
_MOST_MISALIGNED = 0.1


class Grid:
    """Records of any length, held in Arrow: a million rows of Python strings would take gigabytes."""

    def __init__(self, records: Iterable[Sequence[str]]) -> None:
        chunks, cells, remaining = [], 0, iter(records)
        while chunk := list(islice(remaining, 2_000)):
            cells += sum(map(len, chunk))
            Limit.RNF_MAX_CELLS.check(cells, "The table")
            chunks.append(pa.array(chunk, type=pa.large_list(pa.large_string())))
        if not cells:
            raise InputError("The file is empty. Choose one that holds a table.")
        self._records = pa.concat_arrays(chunks)
        self._offsets = self._records.offsets.to_numpy()
        self.lengths = np.diff(self._offsets)
        content = pc.utf8_length(pc.utf8_trim_whitespace(self._records.values))
        self._filled = np.asarray(pc.greater(content, 0))
        self._filled_before = np.r_[np.int32(0), np.cumsum(self._filled, dtype=np.int32)]

    def record(self, index: int | np.integer) -> list[str]:
        return [cell.strip() for cell in self._records[int(index)].as_py()]

    def filled(self, start: int = 0) -> np.ndarray:
        """For each record, how many of its cells from position `start` on hold something."""
        ends = self._offsets[1:]
        return self._filled_before[ends] - self._filled_before[np.minimum(self._offsets[:-1] + start, ends)]

    def column(self, position: int, rows: np.ndarray) -> pa.Array:
        places = pa.array(self._offsets[rows] + position, mask=self.lengths[rows] <= position)
        return self._records.values.take(places).fill_null("")


@dataclass(frozen=True)
class Head:
    header: int | None  # index of the header record
    first_row: int  # index of the first record that may be data
    width: int  # how many cells a data record usually has
    numeric: Sequence[int]  # positions of the columns that hold numbers


def find_head(grid: Grid, header: int | None = None) -> Head:
    """Find the header below any titles and banners. `header` forces its index; -1 means there is none."""
    filled = grid.filled()
    used = np.flatnonzero(filled)
    if not used.size:
        raise InputError("The file holds only blank cells. Choose one that holds a table.")
    sample = {int(i): grid.record(i)[:_SAMPLE_COLUMNS] for i in used[:_SAMPLE_ROWS]}
    wide = [i for i in sample if filled[i] > 1] or list(sample)
    width = Counter(grid.lengths[wide[::-1]].tolist()).most_common(1)[0][0]
    numeric = _numeric_positions([sample[i] for i in wide[1:] or wide])
    if header is not None:
        if header >= len(filled):
            raise InputError("The header row lies past the end of the file. Choose an earlier row.")
        return Head(header if header >= 0 else None, header + 1, width, numeric)

    usual_fill = float(np.median(filled[wide]))
    counts = {i: _numbers_and_words(record, numeric) for i, record in sample.items()}
    solid = [i for i in wide if counts[i][0] > counts[i][1] and filled[i] >= 0.6 * usual_fill]
    if not solid:
        return Head(wide[0], wide[0] + 1, width, numeric)
    # A line of metadata such as "Rows, 200" can look like data, but then a header follows it.
    headings = [i for i in wide[:12] if counts[i] == (0, len(numeric)) and filled[i] >= usual_fill]
    start = next((i for i in solid if not headings or i > headings[0]), solid[0])
    above = [i for i in sample if i < start and not counts[i][0] > counts[i][1]]
    names = [i for i in above if filled[i] > usual_fill / 2 or (counts[i][1] and filled[i] >= usual_fill / 2)]
    names = [i for i in names if filled[i] > 1 or width <= 2]
    if names:
        # Banners repeat a name or leave gaps; a line of units comes after the names.
        best = max(names, key=lambda i: (min(filled[i], width) + len(set(sample[i][:width]) - {""}), -i))
        first = best + 1
        while first < start and _is_subheading(sample.get(first, []), numeric):
            first += 1
        return Head(best, first, width, numeric)
    if _is_numeric_header(sample[start], [sample[i] for i in solid if i > start], numeric):
        return Head(start, start + 1, width, numeric)
    return Head(None, next(i for i in wide if counts[i][0]), width, numeric)


def to_table(grid: Grid, head: Head, names: list[str], spans: np.ndarray, reading: Reading) -> Table:
    """The data rows under `head`. `spans` gives each record's range of lines."""
    rows = _data_rows(grid, head)
    if not rows.size:
        raise InputError("The file has a header but no data rows. Choose one that holds a table.")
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
    lines = spans[:, 0] + 1
    if len(misaligned) > max(1, _MOST_MISALIGNED * len(rows)):
        raise InputError(
            f"Lines {listed(lines[rows[misaligned]], 3)} have more cells than the {width} columns. "
            "Put quotes around cells that hold the separator, or choose the separator and header row."
        )
    if misaligned.size:
        notes.append(f"More cells than columns, so left unscored: line {listed(lines[rows[misaligned]])}.")
    if (short := rows[grid.lengths[rows] < len(names)]).size:
        notes.append(f"Fewer cells than columns, the rest read as blank: line {listed(lines[short])}.")
    skipped = np.setdiff1d(
        np.flatnonzero(grid.filled()), np.r_[rows, -1 if head.header is None else head.header]
    )
    if skipped.size:
        notes.append(f"Not data (a title, repeated header or footer): line {listed(lines[skipped])}.")

    names = names + [""] * (width - len(names))
    columns = {position: grid.column(position, rows) for position in range(width)}
    fields = [p for p, cells in columns.items() if names[p] or pc.any(pc.not_equal(cells, "")).as_py()]
    titles = unique_names(names[p] for p in fields)
    cells = pd.DataFrame({t: pd.array(columns[p], dtype="str") for t, p in zip(titles, fields, strict=True)})
    header_row = 0 if head.header is None else int(lines[head.header])
    return Table(cells, replace(reading, header_row=header_row, notes=notes), spans[rows], fields, misaligned)


def _numeric_positions(records: list[list[str]]) -> list[int]:
    numbers, present = Counter[int](), Counter[int]()
    for record in records:
        present.update(p for p, cell in enumerate(record) if not is_missing(cell))
        numbers.update(p for p, cell in enumerate(record) if is_number(cell))
    return sorted(p for p in numbers if numbers[p] > present[p] / 2 and present[p] > len(records) / 10)


def _numbers_and_words(record: list[str], numeric: Sequence[int]) -> tuple[int, int]:
    cells = [record[p] for p in numeric if p < len(record) and not is_missing(record[p])]
    numbers = sum(map(is_number, cells))
    return numbers, len(cells) - numbers


def _is_subheading(record: list[str], numeric: Sequence[int]) -> bool:
    numbers, words = _numbers_and_words(record, numeric)
    cells = [cell for cell in record if cell]
    ruler = all(set(cell) <= set("-=:") for cell in cells)
    only_over_numbers = len(record) > len(numeric) and all(
        p in numeric for p, cell in enumerate(record) if cell
    )
    return not numbers and (words > 1 or ruler or only_over_numbers or any(map(_UNIT.fullmatch, cells)))


def _is_numeric_header(record: list[str], below: list[list[str]], numeric: Sequence[int]) -> bool:
    """Whether a first row of numbers names the columns: 0, 1, 2…, years, or words among numbers."""
    if len(set(record)) < len(record) or not below:
        return False
    places = [p for p in numeric if p < len(record) and is_number(record[p])]
    numbers = [record[p] for p in places]
    if len(numbers) > 2 and numbers in ([str(n + s) for n in range(len(numbers))] for s in (0, 1)):
        return True
    years_below = np.mean([bool(_YEAR.fullmatch(row[p])) for row in below for p in places if p < len(row)])
    if all(map(_YEAR.fullmatch, numbers)) and years_below < 0.5:
        return True
    return _numbers_and_words(record, numeric)[1] > sum(_numbers_and_words(r, numeric)[1] for r in below)


def _data_rows(grid: Grid, head: Head) -> np.ndarray:
    filled = grid.filled()
    everything = np.arange(len(filled))
    is_data = (filled > 0) & (everything >= head.first_row)
    first_cells = pc.utf8_trim_whitespace(grid.column(0, everything))
    lone = (filled == 1) & (grid.lengths > 0) & np.asarray(pc.not_equal(first_cells, "")) & (head.width > 1)
    commented = np.asarray(pc.starts_with(first_cells, "#"))
    is_data &= ~(commented & (grid.lengths < head.width))
    if head.header is not None and (header := grid.record(head.header)):
        for index in np.flatnonzero(is_data & np.asarray(pc.equal(first_cells, header[0]))):
            if filled[index] == filled[head.header] and grid.record(index)[: len(header)] == header:
                is_data[index] = False
                is_data[index - 1] &= not lone[index - 1]  # the second table's title
    rows = np.flatnonzero(is_data)
    end = len(rows)
    while end > 1 and _is_footer(grid, head, rows[end - 1], lone, filled):
        end -= 1
    return rows[:end]


def _is_footer(grid: Grid, head: Head, index: int, lone: np.ndarray, filled: np.ndarray) -> bool:
    record = grid.record(index)
    text = next(cell for cell in record if cell)
    if _TOTAL.fullmatch(text) and record[0] in (text, ""):
        return not any(grid.record(i)[:1] == record[:1] != [""] for i in range(max(0, index - 50), index))
    if is_number(text) or is_missing(text):
        return False
    if len(record) < head.width and not _numbers_and_words(record, head.numeric)[0]:
        return True
    set_apart = not filled[index - 1] or lone[index - 1]
    return bool(lone[index] and (set_apart or 0 in head.numeric or ":" in text or len(text.split()) > 3))
