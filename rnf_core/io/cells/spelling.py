"""A new value for a cell, spelt as its column spells them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd

from rnf_core.io.cells.durations import clock_parts, read_duration, write_duration
from rnf_core.io.cells.notation import (
    FLAG_LETTERS,
    IN_JSON,
    normalised,
    parts_of,
    read_cell,
    shape_of,
    shifted,
    split_footnote,
)
from rnf_core.io.cells.numbers import NumberColumn, plain_number, read_numbers

_SAMPLE = 500
_HOUR = 3_600


@dataclass(frozen=True)
class Speller:
    decimal: str
    model: str  # a cell as large as any, which shows how digits are grouped
    is_duration: bool = False
    magnitudes: Mapping[int, str] = field(default_factory=dict)  # a cell for each power of ten in use
    with_hours: str = ""  # a duration that shows how an hour or more is written
    unreadable: frozenset[str] = frozenset()  # no examples: 154 lb would lend its unit to kilograms

    @classmethod
    def of(cls, cells: pd.Series, decimal: str, *, multiplies: bool = True) -> "Speller":
        """Without `multiplies`, a K after a number is only a unit."""
        column = read_numbers(cells, decimal)
        texts = cells[~np.isnan(column.values)].astype("str")
        sample = texts.iloc[:_SAMPLE].tolist()
        if column.is_duration:
            hours = texts[texts.str.count(":") == 2]
            model = next((text for text in sample if read_duration(text.strip()) is not None), "0:00:00")
            return cls(decimal, model, is_duration=True, with_hours=next(iter(hours), ""))
        magnitudes: dict[int, str] = {}
        for text in texts.unique() if multiplies and column.powers else ():
            if cell := read_cell(text):
                magnitudes.setdefault(column.powers.get(cell.unit, 0), _unflagged(text, column.powers))
        bare = [text for text in sample if (cell := read_cell(text)) and not cell.unit] or sample
        model = max(bare, key=lambda text: len(re.findall(r"[,.' \u00a0\u202f]\d", text)), default="")
        unreadable = frozenset(cells[column.unreadable].astype("str"))
        return cls(decimal, split_footnote(model)[0], magnitudes=magnitudes, unreadable=unreadable)

    def write(self, value: float, old: str) -> str:
        """`old` is the cell that the value replaces. Its footnote marks stay."""
        if self.is_duration:
            return self._duration(value, old)
        if not self.magnitudes:
            is_example = read_cell(old) and old not in self.unreadable
            return write_like(value, old if is_example else self.model, self.decimal, grouped_like=self.model)
        fitting = [power for power in self.magnitudes if abs(value) >= 10**power]
        power = max(fitting, default=min(self.magnitudes))
        return write_like(shifted(value, -power), self.magnitudes[power], self.decimal)

    def _duration(self, value: float, old: str) -> str:
        old, marks = split_footnote(old)
        example = old if read_duration(old) is not None else self.model.strip()
        if shape_of(old, self.decimal) and old[-1].isdigit() and 0 <= value < 60:
            return write_like(value, old, self.decimal) + marks
        if clock_parts(example) == 2 and abs(value) >= _HOUR and self.with_hours:
            example = self.with_hours.strip()
        return write_duration(value, example) + marks


class Writer(Protocol):
    def write(self, value: float, old: str) -> str:
        """The text of the cell that replaces `old`."""


class NumberCells:
    """From a column's cells to values, and back. A label type may do either in its own way."""

    words: Sequence[str] = ()  # what the file writes for each value, unless that is the number
    writes_padding = False  # the spaces round a cell are part of what its speller writes

    def read(self, cells: pd.Series, decimal: str | None) -> NumberColumn:
        return read_numbers(cells, decimal)

    def speller(self, cells: pd.Series, decimal: str, multiplies: bool = True) -> Writer:
        return Speller.of(cells, decimal, multiplies=multiplies)


def write_like(value: float, example: str, decimal: str, grouped_like: str = "") -> str:
    """Spell `value` the way the cell `example` is spelled, never dropping a digit.

    An example below 1,000 cannot show how digits are grouped; then `grouped_like` does.
    """
    if wrapped := IN_JSON.fullmatch(example):
        return example[: wrapped.start(1)] + plain_number(value) + example[wrapped.end(1) :]
    example, marks = split_footnote(example)
    whole, _, fraction = plain_number(abs(value)).partition(".")
    prefix = suffix = ""
    if written := parts_of(example):
        prefix, suffix = written["prefix"] or "", (written["unit"] or "") + (written["symbol"] or "")
        # Taken from the cell itself, since normalising may have changed a space or a symbol.
        suffix = example[-len(suffix) :] if suffix and normalised(example).endswith(suffix) else suffix
        suffix = "" if re.search(r"\d", suffix[:1]) else suffix
    if shape := shape_of(example, decimal):
        fraction = fraction.ljust(len(shape[3] or ""), "0")
    model = example if shape and len(shape[1]) > 3 else grouped_like
    whole = grouped(whole, *grouping_of(model, decimal, grouped_like))
    number = f"{whole}{decimal if fraction else ''}{fraction}"
    return f"{'-' if value < 0 else ''}{prefix}{number}{suffix}{marks if written else ''}"


def grouping_of(cell: str, decimal: str, larger: str = "") -> tuple[str, bool]:
    """The cell's group separator, if any, and whether it or a `larger` one groups in lakhs: 4,25,000."""
    if not (shape := shape_of(cell, decimal)) or not shape[2]:
        return "", False
    as_typed = re.search(r"\d([\u00a0\u202f’])\d", cell)
    return as_typed[1] if as_typed else shape[2], bool(re.search(r",\d{2},", f"{shape[1]} {larger}"))


def grouped(digits: str, separator: str, in_lakhs: bool) -> str:
    spot = r"(?<=\d)(?=(\d{2})*\d{3}$)" if in_lakhs else r"(?<=\d)(?=(\d{3})+$)"
    return re.sub(spot, separator, digits)


def _unflagged(text: str, powers: Mapping[str, int]) -> str:
    """Another cell's footnote does not belong to the new value."""
    text = split_footnote(text)[0]
    cell = read_cell(text)
    is_flagged = cell and cell.unit not in powers and FLAG_LETTERS.fullmatch(cell.unit)
    return text.removesuffix(cell.suffix) if cell and is_flagged else text
