"""Cells that give only a limit, such as `<5`, `>200` or `<LOD`, as values of a feature."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rnf_core.base.labels import robust_spread
from rnf_core.io.cells.numbers import NumberColumn, read_numbers

OTHER_MARK = {".": ",", ",": "."}
_BELOW = r"(?:<=?|≤|≦|＜|less than|below|under)"
_ABOVE = r"(?:>=?|≥|≧|＞|more than|greater than|above|over)"
_LIMIT = r"\s*(?:[-+$€£]?[.,]?\d.*|[lu]?l?o[dq]|[mlr]?[drq]l|(?:the )?detection limit)"
_UNDETECTED = r"n\.?d\.?|bdl|bl[dq]|bql|lod|not detected|non-?detect|undetect(?:ed|able)|trace"


def censored_sides(cells: pd.Series, numbers: NumberColumn) -> np.ndarray:
    """-1 where a cell says "below a limit", 1 where it says "above", and 0 elsewhere."""
    sides, rows = np.zeros(len(cells), dtype=np.int8), np.flatnonzero(numbers.unreadable)
    if rows.size:
        texts = cells.iloc[rows].astype("str").str.strip().str.lower()
        sides[rows[texts.str.fullmatch(f"(?:{_BELOW}{_LIMIT}|{_UNDETECTED})").to_numpy()]] = -1
        sides[rows[texts.str.fullmatch(_ABOVE + _LIMIT).to_numpy()]] = 1
    return sides


def with_limits(cells: pd.Series, numbers: NumberColumn, mark: str, measured: np.ndarray) -> np.ndarray:
    """The values, with each censored cell a little past its limit: `<5` is 2.5, and `<1990` is near 1990.

    `measured` are real values of the column. They give its spread, and any limit that has only a name.
    """
    sides, measured = censored_sides(cells, numbers), measured[~np.isnan(measured)]
    if not sides.any() or not measured.size:
        return numbers.values
    rows = np.flatnonzero(sides)
    texts = cells.iloc[rows].astype("str").str.replace(rf"(?i)^\s*(?:{_BELOW}|{_ABOVE})", "", regex=True)
    limits = read_with_mark(texts, mark).values
    limits = np.where(np.isnan(limits), np.where(sides[rows] < 0, measured.min(), measured.max()), limits)
    past = np.minimum(np.where(limits > 0, limits, np.inf), robust_spread(measured)) / 2
    values = numbers.values.copy()
    values[rows] = limits + sides[rows] * past
    return values


def read_with_mark(cells: pd.Series, mark: str) -> NumberColumn:
    """The other decimal mark serves only for cells that cannot be read with this one."""
    read = read_numbers(cells, mark)
    if not read.unreadable.any():
        return read
    other = read_numbers(cells, OTHER_MARK[mark])
    return replace(read, values=np.where(read.unreadable, other.values, read.values))
