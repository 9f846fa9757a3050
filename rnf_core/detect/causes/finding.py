"""Where causes are looked for, and what the search hands on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from rnf_core.detect.causes.cause import CauseKind
from rnf_core.detect.causes.repairs import TELLING_DIGITS, Repair
from rnf_core.models.ridge.fit import Expectation

_MISFIT = 2.0  # in widths
_STILL_WRONG = 6.0  # in widths
_RIGHT_ALREADY = 4.0  # the log odds by which a label must fit better than its repair
_CLEAR_STRENGTH = 7.0
_CLEAR_FACTOR, _CLEAR_ERROR = 9.0, 0.025
_MANY_PEERS = 20  # a gap that is only roughly known must stand out among so many
FEWEST_OF_A_LEVEL = 4


@dataclass(frozen=True, eq=False)
class Grouping:
    """A column whose levels are compared."""

    name: str
    codes: np.ndarray  # -1 where blank
    levels: Sequence[str]

    @cached_property
    def members(self) -> list[np.ndarray]:
        order = np.argsort(self.codes, kind="stable")
        return np.split(order, np.searchsorted(self.codes[order], np.arange(len(self.levels))))[1:]


@dataclass(frozen=True, eq=False)
class Level:
    grouping: Grouping
    code: int

    @property
    def rows(self) -> np.ndarray:
        return self.grouping.members[self.code]


@dataclass(frozen=True, eq=False)
class Line:
    """Rows in the order of a time column, or of the file, with the kinds of cause to look for along it."""

    name: str | None
    rows: np.ndarray
    at: np.ndarray  # the time of every row of the data, or its position
    kinds: frozenset[CauseKind]
    within: Level | None = None


@dataclass(frozen=True, eq=False)
class Finding:
    kind: CauseKind
    place: Level | Line
    rows: np.ndarray  # in a line's order
    expected: Expectation
    gain: float  # in log likelihood
    strength: float
    is_certain: bool
    repair: Repair | None = None
    donors: np.ndarray | None = None  # of slipped labels: the row that holds each row's label, or -1
    companions: Mapping[str, float] = field(default_factory=dict)  # other columns that are off, and by what
    sources: Mapping[str, str] = field(default_factory=dict)  # by column, the one that holds its values
    moved: np.ndarray | None = None  # the labels of `rows`, as another column holds them

    def corrected(self, labels: np.ndarray) -> np.ndarray:
        """What belongs in `rows`, NaN where the labels do not tell."""
        if self.moved is not None:
            return self.moved
        if self.donors is not None:
            return np.where(self.donors >= 0, labels[self.donors], np.nan)
        if self.repair is None or self.repair.is_rough:
            return np.full(len(self.rows), np.nan)
        return self.repair(labels[self.rows])

    def right_already(self, labels: np.ndarray, repaired: np.ndarray) -> np.ndarray:
        """The rows that escaped the mistake, as kilograms may among a site's pounds."""
        if self.repair is None:
            return self.rows[:0]
        expected, given = self.expected[self.rows], labels[self.rows]
        fits_better = expected.surprise(repaired[self.rows]) - expected.surprise(given) > _RIGHT_ALREADY
        return self.rows[fits_better & (np.abs(expected.residuals(given)) < _STILL_WRONG / 2)]

    def still_wrong(self, rows: np.ndarray, repaired: np.ndarray) -> np.ndarray:
        """Whether each of these rows has a fault of its own, which the repair would only disguise."""
        return np.abs(self.expected[rows].residuals(repaired[rows])) > _STILL_WRONG


def peer_gaps(ratios: np.ndarray, codes: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The median log ratio of each set of rows that shares a code, without the rows `own`."""
    known = np.isfinite(ratios) & (codes >= 0)
    known[own] = False
    levels = pd.Series(ratios[known]).groupby(codes[known]).agg(["median", "size"])
    return levels["median"][levels["size"] >= min(FEWEST_OF_A_LEVEL, levels["size"].max())].to_numpy()


def log_ratios(labels: np.ndarray, expected: Expectation) -> np.ndarray:
    """Of each label to its prediction, and NaN unless they have one sign."""
    with np.errstate(all="ignore"):
        return np.log(labels / expected.predicted)


def is_plainly_converted(repair: Repair, strength: float, peers: np.ndarray) -> bool:
    """No real difference is likely to match a named conversion this well. `peers` are the gaps of like sets
    of rows: where several lie half as far out, by other factors, this one is only the end of a long tail."""
    if repair.unit is None or repair.digits >= TELLING_DIGITS:
        return repair.unit is not None
    gap = np.log(repair.factor)
    rivals = (np.abs(peers) >= abs(gap) / 2) & (np.abs(peers - gap) > abs(gap) / 10)
    is_huge = abs(gap) >= np.log(_CLEAR_FACTOR) and repair.error <= abs(gap) / 10
    is_exact = repair.error <= _CLEAR_ERROR * (4 if repair.unit.shift else 1)
    is_alone = bool(repair.unit.shift) or rivals.sum() <= 1
    is_alone &= len(peers) >= _MANY_PEERS or not repair.is_rough
    return bool(repair.unit.is_common and strength >= _CLEAR_STRENGTH and (is_huge or is_exact) and is_alone)


def fits(labels: np.ndarray, expected: Expectation) -> bool:
    """Whether most of these labels are about as near their predictions as right labels are."""
    return bool(np.quantile(np.abs(expected.residuals(labels)), 0.68) <= _MISFIT)


def location(residuals: np.ndarray) -> float:
    """One step from the median towards the mean: nearly as precise as the mean, and as safe as the median."""
    middle = np.median(residuals)
    return float(middle + (residuals - middle).clip(-2, 2).mean())


def least_difference(expected: Expectation) -> float:
    """In widths, how much any two sets of rows are taken to differ for no bad reason."""
    return float(np.hypot(0.1, 0.02 * expected.spread / np.median(expected.width)))
