"""A table as it was read, and the options that steer reading."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed

FRAME = "frame"

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """None means: work it out from the file. `header_row` counts from 1, and 0 means no header."""

    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    raters: tuple[str, ...] | None = None  # columns of ratings, to be stacked
    table: str | None = None  # of a database
    query: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "raters", tuple(self.raters or ()) or None)  # a list, from JSON or a form


@dataclass(frozen=True)
class Reading:
    """How a file was read. It is stored as JSON, so a default must describe audits stored without it."""

    format: str
    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    sheets: Sequence[str] = ()
    notes: Sequence[str] = ()
    multiplies: bool = False  # K and M after a number were read as thousands and millions
    paths: Sequence[Sequence[str | int]] = ()  # each column's place in a nested record, or in NumPy's arrays
    root: Sequence[str] = ()  # the keys that lead to the records of a JSON document
    totals: Sequence[int] = ()  # the lines, from 1, that add up others
    uncalculated: Sequence[str] = ()  # columns of formulas whose results the workbook does not hold
    parts: Sequence[Mapping[str, Any]] = ()  # the files that were joined into this table
    matrix: str | None = None  # the file of features that goes with it, row for row
    orders: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of columns whose values have one
    raters: Sequence[str] = ()  # the columns whose ratings were stacked, a row for each
    database: Mapping[str, Any] = field(default_factory=dict)  # its engine, table, key and columns' own names
    is_folder: bool = False  # of Parquet files


@dataclass(frozen=True)
class Table:
    """The data rows with their cells as the file has them: text stays text, so `007` is not `7`.

    `spans[i]` is the range of lines (or sheet rows) that row i came from, and `fields[j]` the place of
    column j within a line. Exports use them to patch the original. `misaligned` rows hold more cells
    than there are columns.
    """

    cells: pd.DataFrame
    reading: Reading
    spans: np.ndarray = field(default_factory=lambda: np.empty((0, 2), dtype=int))
    fields: Sequence[int] = ()
    misaligned: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=int))


def frame_table(frame: pd.DataFrame) -> Table:
    """A user's data frame, without its index and with a name of its own for each column."""
    return Table(frame.reset_index(drop=True).set_axis(unique_names(frame.columns), axis=1), Reading(FRAME))


def line_table(cells: pd.DataFrame, reading: Reading, numbers: Sequence[int]) -> Table:
    """A table whose every row came from one line."""
    spans = np.array(numbers, dtype=int)[:, None] + np.array([0, 1])
    return Table(cells, reading, spans, range(cells.shape[1]))


def unique_names(names: Iterable[object], taken: Iterable[str] = ()) -> list[str]:
    """Trimmed names. A blank one is called after its position, and a repeated one gets a suffix."""
    wanted = [" ".join(str(name).split()) or f"column {position}" for position, name in enumerate(names)]
    used, reserved = set(taken), set(wanted)
    result = []
    for name in wanted:
        candidate, copy = name, 1
        while candidate in used or (copy > 1 and candidate in reserved):
            copy += 1
            candidate = f"{name}_{copy}"
        used.add(candidate)
        result.append(candidate)
    return result


def folded(text: str) -> str:
    """The text without the differences that people do not mean: case, spacing, Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\u200b", "").split())


def find_column(columns: Iterable[str], wanted: str | int) -> str:
    """The column that a user means: by name, loosely typed name, part of a nested name or position from 0."""
    names, text = list(columns), str(wanted)
    if text in names:
        return text
    for fits in (
        lambda name: folded(name) == folded(text) != "",
        lambda name: _letters(name) == _letters(text) != "",
        lambda name: not text.isdecimal() and f".{folded(text)}." in f".{folded(name)}.",
    ):
        matches = list(filter(fits, names))
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f"{text!r} could mean {listed(map(repr, matches))}. Give the exact name.")
    if text.isdecimal() and int(text) < len(names):
        return names[int(text)]
    raise InputError(
        f"There is no column {text!r}. Give one of {listed(map(repr, names), 20)}, or a position from 0."
    )


def find_columns(columns: Iterable[str], wanted: str | int) -> list[str]:
    """As `find_column`, but a nested object's name stands for its fields, and `p_*` for all that start so."""
    names = list(columns)
    start = str(wanted).removesuffix("*") if str(wanted).endswith("*") else f"{wanted}."
    inside = [] if wanted in names else [name for name in names if name.startswith(start)]
    return inside or [find_column(names, wanted)]


def has_column(table: Table, name: str) -> bool:
    try:
        find_column(table.cells.columns, name)
    except InputError:
        return False
    return True


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, folded(name)))
