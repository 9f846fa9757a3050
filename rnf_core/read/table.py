"""A table as it was read, and the options that steer reading."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """None means: work it out from the file. `header_row` counts from 1, and 0 means no header."""

    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Reading:
    """How a file was read."""

    format: str
    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    sheets: Sequence[str] = ()
    notes: Sequence[str] = ()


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
    """The column that a user means: by name, then by loosely typed name, then by position from 0."""
    names, text = list(columns), str(wanted)
    if text in names:
        return text
    for simplify in (folded, lambda name: "".join(filter(str.isalnum, folded(name)))):
        matches = [name for name in names if simplify(name) == simplify(text) != ""]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f"{text!r} could mean {listed(map(repr, matches))}. Give the exact name.")
    if text.isdecimal() and int(text) < len(names):
        return names[int(text)]
    raise InputError(
        f"There is no column {text!r}. Give one of {listed(map(repr, names), 20)}, or a position from 0."
    )
