"""Finds a table's header among titles, comments, a logger's station line and lines of units."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rnf_core.base.errors import InputError
from rnf_core.io.cells.numbers import is_missing, is_number
from rnf_core.io.layout.grid import Grid

COMMENT_MARKS = ("#", "%", "//", "!")
_SAMPLE_ROWS, _SAMPLE_COLUMNS = 300, 100
_LONGEST_PREAMBLE = 5_000
_RUN = 3  # this many rows of numbers on end are data, not metadata
_YEAR = re.compile(r"(18|19|20)\d\d\W{0,2}")
_UNIT_SIGN = re.compile(r"[/%°]|^[(\[-]|^deg")
_UNIT = re.compile(r"[(\[].*[)\]]")


@dataclass(frozen=True)
class Head:
    header: int | None  # index of the header record
    first_row: int  # index of the first record that may be data
    width: int  # how many cells a data record usually has
    numeric: Sequence[int]  # positions of the columns that hold numbers


def find_head(grid: Grid, header: int | None = None) -> Head:
    """`header` forces the header's index; -1 means there is none."""
    filled = grid.filled()
    used = np.flatnonzero(filled)
    if not used.size:
        raise InputError("The file holds only blank cells. Choose one that holds a table.")
    if header is not None and header >= len(filled):
        raise InputError("The header row lies past the end of the file. Choose an earlier row.")
    body = _typical_records(grid, used if header is None else used[used >= min(header, used[-1])], filled)
    width = Counter(grid.lengths[list(body)[::-1]].tolist()).most_common(1)[0][0]
    numeric = _numeric_positions([record for i, record in body.items() if i != min(body)] or [*body.values()])
    if header is not None:
        return Head(header if header >= 0 else None, header + 1, width, numeric)

    opening = _Opening(grid, width, numeric, float(np.median(filled[list(body)])))
    if not opening.solid:
        first = next((i for i in opening.wide if grid.lengths[i] == width), opening.wide[0])
        return Head(first, first + 1, width, numeric)
    start, records = opening.first_data_row(), opening.records
    if (best := opening.names_above(start)) is not None:
        first = best + 1
        while first < start and _is_subheading(records.get(first, []), numeric, width):
            first += 1
        return Head(best, first, width, numeric)
    if _is_numeric_header(records[start], [records[i] for i in opening.solid if i > start], numeric):
        return Head(start, start + 1, width, numeric)
    first = next((i for i in opening.wide if opening.counts[i][0] and opening.fits(i)), start)
    return Head(None, min(first, start), width, numeric)


def _typical_records(grid: Grid, used: np.ndarray, filled: np.ndarray) -> Mapping[int, list[str]]:
    """Records that are mostly the table's own, however much text comes before it."""
    picks = used
    if len(used) > _SAMPLE_ROWS:
        picks = np.union1d(used[:: len(used) // (_SAMPLE_ROWS // 3)], used[-_SAMPLE_ROWS // 3 :])
    records = {int(i): grid.record(i)[:_SAMPLE_COLUMNS] for i in picks}
    plain = {i: record for i, record in records.items() if not record[0].startswith(COMMENT_MARKS)}
    records = plain if len(plain) > 1 else records
    if sum(len(record) == 1 and is_number(record[0]) for record in records.values()) <= len(records) / 2:
        records = {i: record for i, record in records.items() if filled[i] > 1} or records
    counted = {i: sum(map(is_number, record)) for i, record in records.items()}
    last = [i for i in records if counted[i]][-10 * _RUN :]
    if len(last) < 10 * _RUN:
        return records
    # Prose above the table has few numbers; the table starts where they become as usual as at its end.
    usual = np.median([counted[i] for i in last])
    start = next(n for n, i in enumerate(records) if counted[i] >= 0.6 * usual)
    return dict(list(records.items())[max(0, start - 1) :])


class _Opening:
    """The records from the top of the file to well inside the table."""

    def __init__(self, grid: Grid, width: int, numeric: Sequence[int], usual_fill: float) -> None:
        self._lengths, self._filled = grid.lengths, grid.filled()
        self._width, self._numeric, self._usual_fill = width, numeric, usual_fill
        self.records: dict[int, list[str]] = {}
        self.counts: dict[int, tuple[int, int]] = {}
        self.solid: list[int] = []  # records that look like data
        for i in np.flatnonzero(self._filled)[: _LONGEST_PREAMBLE if numeric else _SAMPLE_ROWS].tolist():
            self.records[i] = grid.record(i)[:_SAMPLE_COLUMNS]
            numbers, words = self.counts[i] = numbers_and_words(self.records[i], numeric)
            full = self._filled[i] >= max(0.6 * usual_fill, min(2, usual_fill))
            if numbers > words and full and (self.fits(i) or not self._is_comment(i)):
                self.solid.append(i)
            if len(self.solid) >= _SAMPLE_ROWS // 3:
                break
        self._openers = Counter(record[0] for record in self.records.values())
        self.wide = [i for i in self.records if self._filled[i] >= min(2, usual_fill)] or list(self.records)

    def fits(self, index: int) -> bool:
        """Whether it has as many cells as the rows do, give or take row names and a last separator."""
        return abs(self._lengths[index] - self._width) <= 1

    def first_data_row(self) -> int:
        """A line of metadata such as "Rows, 200" can look like data, but then a header follows it."""
        places = {i: place for place, i in enumerate(self.wide)}
        runs = zip(self.solid, self.solid[_RUN - 1 :], strict=False)
        run = next((a for a, b in runs if places[b] - places[a] < _RUN and self.fits(a)), self.solid[-1])
        headings = [i for i in self.wide if (i < run or places[i] < 12) and self._is_heading(i)]
        fitting = [i for i in headings if self.fits(i) and not self._is_comment(i)] or headings
        heading = next(iter(fitting), -1)
        for later in (i for i in fitting[1:] if i < run and self.records[i] != self.records[heading]):
            # The first belonged to a small table about the site, if that is wider or stands apart.
            if self._filled[heading] > self._filled[self.solid[-_RUN:]].max() or not self._filled[later - 1]:
                heading = later if any(heading < i < later for i in self.solid) else heading
        return next((i for i in self.solid if i > heading), self.solid[0])

    def names_above(self, start: int) -> int | None:
        filled, half = self._filled, self._usual_fill / 2
        names = [
            i
            for i, (numbers, words) in self.counts.items()
            if i < start
            and numbers <= words
            and (filled[i] > half or (words and filled[i] >= half))
            and (filled[i] > 1 or self._width <= 2)
        ]
        metadata = max((i for i in self.solid if i < start), default=-1)
        if self._width == 1:  # only a blank line tells a title from the name
            metadata = max((i - 1 for i in names if i and not filled[i - 1]), default=-1)
        names = [i for i in names if i > metadata] or names
        # A sentence may have as many words as the table has columns, but more prose follows it.
        prose = max(
            (i for i in names if not self.fits(i) and any(self.fits(j) for j in names[-12:] if j > i)),
            default=-1,
        )
        names = [i for i in names if i > prose or (self.fits(i) and len(names) <= _RUN)]
        return max(names, key=self._merit, default=None)

    def _merit(self, index: int) -> tuple[float, ...]:
        """Banners repeat a name or leave gaps, a station line holds numbers, and units come after names."""
        cells = self.records[index][: self._width]
        worth = min(self._filled[index], self._width) + len(set(cells) - {""})
        worth -= (
            self.counts[index][0] + any(is_number(cell) and not _YEAR.fullmatch(cell) for cell in cells) / 2
        )
        worth -= cells[0] in ("TOA5", "TOACI1")  # how Campbell's loggers open their station line
        if not self._is_remark(index):
            return self.fits(index), worth, -index
        # Of the comments, the header is the last that is not a line of units.
        return self.fits(index), worth - 0.25 - any(map(_UNIT_SIGN.search, cells[1:])) / 8, index

    def _is_remark(self, index: int) -> bool:
        """A comment mark and a space; `#YY` is a name."""
        first = self.records[index][0]
        stands_alone = first in COMMENT_MARKS and (
            self._lengths[index] > self._width or self._openers[first] > 1
        )
        return stands_alone or first.startswith(tuple(f"{mark} " for mark in COMMENT_MARKS))

    def _is_heading(self, index: int) -> bool:
        return self.counts[index] == (0, len(self._numeric)) and self._filled[index] >= self._usual_fill

    def _is_comment(self, index: int) -> bool:
        return self.records[index][0].startswith(COMMENT_MARKS)


def _numeric_positions(records: list[list[str]]) -> list[int]:
    numbers, present = Counter[int](), Counter[int]()
    for record in records:
        present.update(p for p, cell in enumerate(record) if not is_missing(cell))
        numbers.update(p for p, cell in enumerate(record) if is_number(cell))
    return sorted(p for p in numbers if numbers[p] > present[p] / 2 and present[p] > len(records) / 10)


def numbers_and_words(record: list[str], numeric: Sequence[int]) -> tuple[int, int]:
    cells = [record[p] for p in numeric if p < len(record) and not is_missing(record[p])]
    numbers = sum(map(is_number, cells))
    return numbers, len(cells) - numbers


def _is_subheading(record: list[str], numeric: Sequence[int], width: int) -> bool:
    numbers, words = numbers_and_words(record, numeric)
    cells = [cell for cell in record if cell]
    ruler = all(set(cell) <= set("-=:") for cell in cells)
    only_over_numbers = width > len(numeric) and all(p in numeric for p, cell in enumerate(record) if cell)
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
    return numbers_and_words(record, numeric)[1] > sum(numbers_and_words(r, numeric)[1] for r in below)
