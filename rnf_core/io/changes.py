"""What is to change in the user's file, and what they should hear before it does."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from rnf_core.io.cells.numbers import NumberColumn, is_plain, read_numbers
from rnf_core.io.cells.spelling import NumberCells, Writer
from rnf_core.io.table import Table, unique_names


@dataclass(frozen=True)
class Changes:
    """With `mark`, no row is removed: a new column says which would have been."""

    label: str
    decimal: str
    corrections: Mapping[int, float]
    dropped: frozenset[int]
    weights: np.ndarray | None = None
    mark: bool = False
    others: Mapping[str, Mapping[int, float]] = field(default_factory=dict)  # corrections to other columns
    types: Mapping[str, NumberCells] = field(default_factory=dict)  # by column, where one is no plain number
    is_a_part: bool = False  # of changes that mark some rows, so it needs that column even if it marks none

    def split(self, sizes: Sequence[int]) -> list["Changes"]:
        """For each of the files that the rows run through, its share, with its rows counted from 0."""
        starts = np.cumsum([0, *sizes]).tolist()

        def shares(values: Mapping[int, float]) -> list[dict[int, float]]:
            found: list[dict[int, float]] = [{} for _ in sizes]
            for row, value in values.items():
                part = bisect_right(starts, row) - 1
                found[part][row - starts[part]] = value
            return found

        labels, dropped = shares(self.corrections), shares(dict.fromkeys(self.dropped, 0))
        others = {name: shares(values) for name, values in self.others.items()}
        return [
            replace(
                self,
                corrections=labels[part],
                others={name: each[part] for name, each in others.items() if each[part]},
                dropped=frozenset(dropped[part]),
                weights=None if self.weights is None else self.weights[starts[part] : starts[part + 1]],
                is_a_part=bool(self.dropped),
            )
            for part in range(len(sizes))
        ]

    def type_of(self, column: str) -> NumberCells:
        return self.types.get(column) or NumberCells()


class Risk(StrEnum):
    NOTICE = "notice"  # worth knowing, and there is no other way
    AVOIDABLE = "avoidable"  # a loss, unless rows are marked
    LOSS = "loss"  # something that the source held is lost or goes stale, so the user must agree first
    UNSAFE = "unsafe"  # refused, unless rows are marked


@dataclass(frozen=True)
class Caveat:
    text: str
    risk: Risk = Risk.NOTICE


class Editor(Protocol):
    """It is made from a file's bytes, its table and the `Edits`."""

    @property
    def caveats(self) -> Sequence[Caveat]:
        """What the edited file cannot keep."""

    def to_bytes(self) -> bytes: ...


@dataclass(frozen=True)
class Correction:
    """New values for one column, by row. NaN empties the cell."""

    name: str
    values: Mapping[int, float]
    table: Table
    decimal: str
    label_type: NumberCells

    @property
    def position(self) -> int:
        return list(self.table.cells.columns).index(self.name)

    @property
    def place(self) -> int:
        """Within a line of the file."""
        return self.table.fields[self.position]

    @cached_property
    def texts(self) -> pd.Series:
        return self.table.cells[self.name].astype("str").fillna("")

    @cached_property
    def speller(self) -> Writer:
        return self.label_type.speller(self.texts, self.decimal, self.table.reading.multiplies)

    @cached_property
    def as_read(self) -> NumberColumn:
        return self.label_type.read(self.table.cells[self.name], self.decimal)

    @cached_property
    def _readable(self) -> np.ndarray:
        return np.flatnonzero(~np.isnan(self.as_read.values))

    def spelt(self, row: int) -> str:
        value = self.values[row]
        return "" if np.isnan(value) else self.speller.write(value, self.texts.iloc[row])

    def unquoted(self, row: int) -> bool | float | str:
        """For a cell that is not to be text: the value, or the truth value or number that its word spells."""
        if not self.label_type.words:
            return (
                bool(self.values[row]) if self.table.cells[self.name].dtype.kind == "b" else self.values[row]
            )
        word = self.spelt(row)
        return float(word) if is_plain(word) else {"true": True, "false": False}.get(word.lower(), word)

    def neighbour(self, row: int) -> int:
        """The row itself if it holds a number, or else the next that does."""
        if not self._readable.size:
            return row
        return int(self._readable[min(int(np.searchsorted(self._readable, row)), len(self._readable) - 1)])


@dataclass(frozen=True)
class Edits:
    """The changes as every format sees them."""

    corrections: list[Correction]
    added: Mapping[str, np.ndarray]
    dropped: frozenset[int]
    decimal: str
    mark: bool

    @classmethod
    def of(cls, table: Table, changes: Changes) -> "Edits":
        corrections = [
            Correction(
                changes.label, changes.corrections, table, changes.decimal, changes.type_of(changes.label)
            )
        ]
        for name, values in changes.others.items():
            decimal = read_numbers(table.cells[name]).decimal or changes.decimal
            corrections.append(Correction(name, values, table, decimal, changes.type_of(name)))
        added = {} if changes.weights is None else {"weight": changes.weights}
        if changes.mark and (changes.dropped or changes.is_a_part):
            added["removed"] = np.isin(np.arange(len(table.cells)), list(changes.dropped)).astype(int)
        added = dict(zip(unique_names(added, table.cells.columns), added.values(), strict=True))
        dropped = frozenset() if changes.mark else changes.dropped
        return cls(
            [each for each in corrections if each.values], added, dropped, changes.decimal, changes.mark
        )

    def __bool__(self) -> bool:
        return bool(self.corrections or self.added or self.dropped)

    def kept(self, rows: int) -> np.ndarray:
        return ~np.isin(np.arange(rows), list(self.dropped))

    def changing_fields(self, table: Table) -> list[int]:
        """The places, within a line, of the columns whose totals these edits change."""
        return list(table.fields) if self.dropped else [column.place for column in self.corrections]


def category_order(categories: pd.Series, old: int, decimal: str) -> np.ndarray:
    """Where the first `old` categories rise or fall, the new ones go between them; otherwise after them."""
    numbers = read_numbers(categories, decimal).values
    steps = np.diff(numbers[:old][~np.isnan(numbers[:old])])
    if old == len(categories) or not ((steps > 0).all() or (steps < 0).all()):
        return np.arange(len(categories))
    # A category that is no number, such as "unknown", stays after the one that it followed.
    rising = pd.Series(numbers if (steps > 0).all() else -numbers).ffill().fillna(-np.inf)
    return np.argsort(rising.to_numpy(), kind="stable")
