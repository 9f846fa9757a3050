"""One source against the others, allowing for how much those differ among themselves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rnf_core.base.labels import rank_agreement
from rnf_core.detect.causes.cause import CauseKind
from rnf_core.detect.causes.finding import (
    FEWEST_OF_A_LEVEL,
    Finding,
    Grouping,
    Level,
    fits,
    is_plainly_converted,
    least_difference,
    log_ratios,
    peer_gaps,
)
from rnf_core.detect.causes.repairs import TELLING_DIGITS, Repair, best_repair, scatter_log_density
from rnf_core.models.ridge.fit import Expectation, RidgeFit

_SUSPICIOUS, _SIGNIFICANT, _BEYOND_DOUBT = 2.8, 4.2, 8.0  # in standard errors
_MOST_SUSPECTS = 60
_MISFIT_RANGE = (-2.0, 3.0)
_CARELESS = 0.7  # a rater's correlation with the consensus, over the panel's. Above it, they only differ
_LEAST_MISFIT = 0.04  # how much sources' mean misfits are taken to differ at least
_FEW_PEERS = 0.15  # added to either leeway, over the number of peers: a few cannot show how much they differ


@dataclass(frozen=True)
class _Table:
    """A statistic of every level and its standard error. The peers are the levels with enough rows."""

    values: np.ndarray
    errors: np.ndarray
    peers: np.ndarray
    least: float  # how much levels are taken to differ at least

    def against_peers(self, code: int) -> tuple[float, float]:
        """The level's gap from the other levels, and how much such gaps vary beyond chance."""
        peers = self.peers[self.peers != code]
        error = np.median(self.errors[peers])
        values = self.values[peers[self.errors[peers] <= 2 * error]]
        middle, count = np.median(values), len(values)
        spread = min(1.48 * np.median(np.abs(values - middle)), values.std()) * count / max(count - 0.8, 1)
        excess = max(0.0, spread**2 - error**2) * (1 + 2 / count)
        return self.values[code] - middle, np.sqrt(excess + self.least**2 + (_FEW_PEERS / count) ** 2)

    def strength(self, code: int) -> float:
        gap, leeway = self.against_peers(code)
        return gap / float(np.hypot(leeway, self.errors[code]))

    def rough_strengths(self) -> np.ndarray:
        gaps = self.values[self.peers] - np.median(self.values[self.peers])
        return gaps / np.hypot(self.least, self.errors[self.peers])


class Comparison:
    """`units` is shared by rows that are not independent of each other, such as one patient's."""

    def __init__(
        self, grouping: Grouping, labels: np.ndarray, fit: RidgeFit, units: np.ndarray | None
    ) -> None:
        self._grouping, self._labels, self._fit = grouping, labels, fit
        self._expected = fit.held_out(grouping.codes + 1)
        self._rows = np.flatnonzero(~np.isnan(labels) & (grouping.codes >= 0))
        self._codes = grouping.codes[self._rows]
        self._sizes = self._counts = np.bincount(self._codes, minlength=len(grouping.levels))
        self._peers = np.flatnonzero(self._sizes >= FEWEST_OF_A_LEVEL)
        if units is not None:
            distinct = pd.unique(units[self._rows].astype(np.int64) * len(self._sizes) + self._codes)
            self._counts = np.bincount(distinct % len(self._sizes), minlength=len(self._sizes))

    def suspects(self, *, is_panel: bool) -> list[Level]:
        """The levels worth a closer look, the furthest out first."""
        if len(self._peers) < 2:
            return []
        others = [self._misfits, *([self._strays] if is_panel else [])]
        rough = np.max(
            [np.abs(self._shifts.rough_strengths()), *(each.rough_strengths() for each in others)], axis=0
        )
        if len(self._peers) == 2:  # each is as far from the other, so the smaller is suspected
            codes = self._peers[1:]
        else:
            codes = self._peers[np.argsort(-rough)[: min(_MOST_SUSPECTS, (rough > _SUSPICIOUS / 2).sum())]]
        strengths = {
            code: max(abs(self._shifts.strength(code)), *(each.strength(code) for each in others))
            for code in codes
        }
        worst = sorted(strengths, key=strengths.__getitem__, reverse=True)
        return [Level(self._grouping, int(code)) for code in worst if strengths[code] >= _SUSPICIOUS]

    def finding(self, level: Level, *, is_panel: bool) -> Finding | None:
        """In a panel the other sources rated the same items, so no difference comes from the items."""
        code, rows = level.code, level.rows[~np.isnan(self._labels[level.rows])]
        labels, expected = self._labels[rows], self._expected[rows]
        gap, leeway = self._shifts.against_peers(code)
        leeway = float(np.hypot(leeway, self._fit.standard_error(rows)))
        repair = best_repair(labels, expected, self._fit.inliers, leeway)
        misfit = self._misfits.strength(code)
        strength = abs(gap) / float(np.hypot(leeway, self._shifts.errors[code]))
        strays = self._strays.strength(code) if is_panel else 0.0
        misfit = max(misfit, strays)
        if repair.kind is CauseKind.SCATTER or (
            strays >= _SIGNIFICANT and repair.kind is not CauseKind.REVERSED
        ):
            return self._scatter(level, labels, expected, misfit, is_panel=is_panel)
        if repair.kind is CauseKind.REVERSED:
            strength = max(strength, misfit)
        if repair.digits >= TELLING_DIGITS:
            strength = float(np.hypot(strength, np.sqrt(2 * repair.digits)))
        if strength < _SIGNIFICANT + 0.3 * np.log10(len(self._peers)):
            return None
        is_certain = self._is_certain(repair, rows, strength, is_panel=is_panel)
        gain = float(repair.gains(labels, expected).sum())
        return Finding(repair.kind, level, level.rows, self._expected, gain, strength, is_certain, repair)

    def _is_certain(self, repair: Repair, rows: np.ndarray, strength: float, *, is_panel: bool) -> bool:
        labels, expected = self._labels[rows], self._expected[rows]
        if not fits(repair(labels), expected):  # there is more to it than this
            return False
        if repair.kind is CauseKind.REVERSED:
            margin = (
                repair.log_density(labels, expected).sum() - scatter_log_density(labels, expected)[0].sum()
            )
            return bool(margin > TELLING_DIGITS and (is_panel or strength >= _BEYOND_DOUBT))
        peers = peer_gaps(log_ratios(self._labels, self._expected), self._grouping.codes, rows)
        return is_panel or is_plainly_converted(repair, strength, peers)

    def _scatter(
        self, level: Level, labels: np.ndarray, expected: Expectation, strength: float, *, is_panel: bool
    ) -> Finding | None:
        if strength < _SIGNIFICANT:
            return None
        if is_panel and rank_agreement(labels, expected.centre) >= _CARELESS * rank_agreement(
            self._labels[self._rows], self._expected[self._rows].centre
        ):
            return None
        densities, is_unrelated = scatter_log_density(labels, expected)
        gain = float((densities - expected.log_density(labels)).sum())
        is_certain = is_panel or (is_unrelated and strength >= _BEYOND_DOUBT)
        return Finding(CauseKind.SCATTER, level, level.rows, self._expected, gain, strength, is_certain)

    @cached_property
    def _shifts(self) -> _Table:
        residuals = self._expected[self._rows].residuals(self._labels[self._rows])
        middles = pd.Series(residuals).groupby(self._codes).transform("median").to_numpy()
        return self._table(middles + (residuals - middles).clip(-2, 2), least_difference(self._expected))

    @cached_property
    def _misfits(self) -> _Table:
        """How much better a label would suit any row, or a wider scatter, than it suits its own row."""
        expected, labels = self._expected[self._rows], self._labels[self._rows]
        careless = np.logaddexp(
            expected.log_density_of_any_row(labels), expected.log_density(labels, 2) - 1.5
        )
        return self._table((careless - expected.log_density(labels)).clip(*_MISFIT_RANGE), _LEAST_MISFIT)

    @cached_property
    def _strays(self) -> _Table:
        """How little a rater follows the others. Where most labels are alike, a careless one's still fit."""
        values = np.zeros(len(self._sizes))
        for code, at in pd.Series(self._codes).groupby(self._codes).indices.items():
            values[code] = -rank_agreement(
                self._labels[self._rows[at]], self._expected[self._rows[at]].centre
            )
        return _Table(values, np.maximum(self._sizes, 1) ** -0.5, self._peers, _LEAST_MISFIT)

    def _table(self, values: np.ndarray, least: float) -> _Table:
        def by_level(terms: np.ndarray) -> np.ndarray:
            return np.bincount(self._codes, terms, len(self._sizes))

        means = by_level(values) / np.maximum(self._sizes, 1)
        variances = by_level((values - means[self._codes]) ** 2)[self._peers] / (self._sizes[self._peers] - 1)
        # The median would be too low for levels of a few rows, and the mean too high beside a careless one.
        usual = np.minimum(variances, 3 * np.median(variances)).mean()
        return _Table(means, np.sqrt(usual / np.maximum(self._counts, 1)) + 1e-9, self._peers, least)
