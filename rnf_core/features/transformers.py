"""How one column becomes features. `fit` gives a transformer and its rows' block; a call encodes others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.io.arrays import is_vector, read_vectors
from rnf_core.schema.angles import FULL_TURN
from rnf_core.schema.dates import parse_dates, read_dates
from rnf_core.schema.levels import Levels, read_levels

_MOST_LEVELS = 24
_BLOCK_CELLS = 250_000
_GAPS_MARKED_FROM = 0.02
_CYCLE_DAYS = (365.25, 7.0, 1.0)


@dataclass(frozen=True)
class Centring:
    """Centred in float64, then float32; gaps take the mean. Scaled as a whole, which keeps the geometry."""

    centre: np.ndarray
    scale: float

    @classmethod
    def fit(cls, matrix: np.ndarray) -> tuple[Self, np.ndarray]:
        total, count = np.zeros(matrix.shape[1]), np.zeros(matrix.shape[1])
        for block in _blocks(matrix):
            known = np.isfinite(matrix[block])
            total += matrix[block].sum(axis=0, dtype=float, where=known)
            count += known.sum(axis=0)
        centre = total / np.maximum(count, 1)
        result, squares = _less(matrix, centre)
        scale = float(np.sqrt(squares / matrix.size)) if squares else 1.0
        result /= np.float32(scale)
        return cls(centre, scale), result

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        return _less(matrix, self.centre)[0] / np.float32(self.scale)


@dataclass(frozen=True)
class NumberTransformer:
    median: float = 0.0
    bounds: tuple[float, float] = (-np.inf, np.inf)
    reach: float = 1.0
    centring: Centring | None = None  # None for a column with no numbers
    marks_gaps: bool = False

    @classmethod
    def fit(cls, values: np.ndarray) -> tuple[Self, np.ndarray]:
        gaps = np.isnan(values)
        if gaps.all():
            return cls(), _no_columns(values)
        low, median, high = np.quantile(values[~gaps], [0.02, 0.5, 0.98])
        transformer = cls(median, marks_gaps=bool(gaps.mean() > _GAPS_MARKED_FROM))
        if high > low:  # one wild cell must not flatten the column
            transformer = replace(transformer, bounds=(low - (high - low), high + (high - low)))
        offsets = transformer._offsets(values)
        reach = np.abs(offsets).max() or 1.0
        centring, scaled = Centring.fit(offsets / reach)
        return replace(transformer, reach=reach, centring=centring), transformer._with_gaps(scaled, values)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if self.centring is None:
            return _no_columns(values)
        # A column that was nearly constant has no bounds, and float32 must not overflow.
        return self._with_gaps(self.centring((self._offsets(values) / self.reach).clip(-1e6, 1e6)), values)

    def _offsets(self, values: np.ndarray) -> np.ndarray:
        return (np.where(np.isnan(values), self.median, values).clip(*self.bounds) - self.median)[:, None]

    def _with_gaps(self, scaled: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.column_stack([scaled, np.isnan(values)]).astype(np.float32) if self.marks_gaps else scaled


@dataclass(frozen=True)
class AngleTransformer:
    centring: Centring

    @classmethod
    def fit(cls, degrees: np.ndarray) -> tuple[Self, np.ndarray]:
        centring, block = Centring.fit(_on_circle(degrees))
        return cls(centring), block

    def __call__(self, degrees: np.ndarray) -> np.ndarray:
        return self.centring(_on_circle(degrees))


@dataclass(frozen=True)
class CategoryTransformer:
    """Codes the `levels.codes` of a column."""

    levels: Levels
    shares: np.ndarray
    binary: bool

    @classmethod
    def fit(cls, cells: pd.Series) -> tuple[Self, np.ndarray]:
        """The transformer, and the codes of these cells."""
        levels, codes = read_levels(cells)
        binary = len(levels.keys) == 2 and bool(codes.min() == 0)
        shares = np.bincount(codes[codes >= 0]) / len(codes)
        return cls(levels, shares[1:] if binary else shares[:_MOST_LEVELS], binary), codes

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        if self.binary:
            return np.where(codes[:, None] < 0, 0, 1.5 * (codes[:, None] - self.shares)).astype(np.float32)
        return ((codes[:, None] == np.arange(len(self.shares))) - self.shares).astype(np.float32)


@dataclass(frozen=True)
class DateTransformer:
    day_first: bool
    passed: NumberTransformer
    periods: Sequence[float]

    @classmethod
    def fit(cls, cells: pd.Series, day_first: bool | None = None) -> tuple[Self, np.ndarray]:
        days, day_first = parse_dates(cells, day_first)
        known = days[~np.isnan(days)]
        periods = [
            period
            for period in _CYCLE_DAYS
            if known.size and np.ptp(known) > 1.5 * period and np.ptp(known % period) > period / 4
        ]
        transformer = cls(day_first, NumberTransformer.fit(days)[0], periods)
        return transformer, transformer._of_days(days)

    def __call__(self, cells: pd.Series) -> np.ndarray:
        return self._of_days(read_dates(cells, self.day_first))

    def _of_days(self, days: np.ndarray) -> np.ndarray:
        angles = [np.nan_to_num(days) * 2 * np.pi / period for period in self.periods]
        cycles = [0.5 * wave(angle) for angle in angles for wave in (np.sin, np.cos)]
        return np.column_stack([self.passed(days), *cycles]).astype(np.float32)


@dataclass(frozen=True)
class VectorTransformer:
    centring: Centring

    @classmethod
    def fit(cls, cells: pd.Series) -> tuple[Self, np.ndarray]:
        centring, block = Centring.fit(read_vectors(cells))
        return cls(centring), block

    def __call__(self, cells: pd.Series) -> np.ndarray:
        width = len(self.centring.centre)
        if not any(is_vector(cell) and len(cell) for cell in cells):
            return np.zeros((len(cells), width), np.float32)
        matrix = read_vectors(cells)
        if matrix.shape[1] != width:
            raise InputError(
                f"The cells of {cells.name!r} have {matrix.shape[1]} numbers, and the audited data's "
                f"had {width}. Make them in the same way."
            )
        return self.centring(matrix)


def _on_circle(degrees: np.ndarray) -> np.ndarray:
    radians = np.radians(degrees % FULL_TURN)
    return np.column_stack([np.sin(radians), np.cos(radians)])


def _no_columns(rows: np.ndarray | pd.Series) -> np.ndarray:
    return np.empty((len(rows), 0), np.float32)


def _blocks(matrix: np.ndarray) -> list[slice]:
    step = max(1, _BLOCK_CELLS // max(1, matrix.shape[1]))
    return [slice(start, start + step) for start in range(0, len(matrix), step)]


def _less(matrix: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, float]:
    """The differences from the centre, and the sum of their squares."""
    result, squares = np.empty(matrix.shape, np.float32), 0.0
    for block in _blocks(matrix):
        part = matrix[block] - centre
        part[~np.isfinite(part)] = 0
        squares += float(np.vdot(part, part))
        result[block] = part
    return result, squares
