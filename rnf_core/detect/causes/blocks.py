"""Blocks of rows in another unit, also where no source or time names them.

Such rows share many features, so a model that has seen some of them takes the others for right. Each block
is therefore predicted with all of it held out, and in ratios, since a unit is a factor.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from heapq import nlargest

import numpy as np

from rnf_core.base.labels import distinct_values
from rnf_core.detect.causes.candidates import LEAST_GAP, SAME_ROWS, Block, Candidates, distinct, overlap
from rnf_core.detect.causes.cause import CauseKind
from rnf_core.detect.causes.companions import HALF_A_DECADE, companions, power_of_ten_odds
from rnf_core.detect.causes.finding import (
    Finding,
    Line,
    fits,
    is_plainly_converted,
    log_ratios,
    peer_gaps,
)
from rnf_core.detect.causes.layout import Layout
from rnf_core.detect.causes.repairs import (
    MOVED_POINT,
    TELLING_DIGITS,
    Repair,
    best_repair,
    moved_point_evidence,
)
from rnf_core.detect.causes.units import moved_point_odds
from rnf_core.detect.causes.windows import FEWEST_ROWS, SHORTEST, best_span, peak
from rnf_core.features.dataset import Dataset
from rnf_core.models.ridge.fit import Expectation, RidgeFit, Scale
from rnf_core.models.ridge.ratios import RatioBasis
from rnf_core.schema.roles import Role

_ROUNDS, _MOST_JUDGED = 4, 2
_FEWEST_VALUES = 3  # rows with equal labels may be copies, so they count as one
_SIGNIFICANT = 4.5  # in standard errors
_ASKED, _ASSERTED = 2.0, 8.0  # log odds against chance, for several columns that each fall on a power of ten
_MOST_INDICATORS = 40


def block_findings(dataset: Dataset, layout: Layout, labels: np.ndarray) -> list[Finding]:
    positive = np.where(labels > 0, labels, np.nan)
    if np.sum(labels > 0) < max(FEWEST_ROWS, 4 * int(np.sum(labels < 0))):
        return []
    found: list[Finding] = []
    search = _Search(dataset, layout, positive)
    for _ in range(_ROUNDS):
        judged = [finding for block in search.promising(found) if (finding := search.judged(block))]
        if not judged:
            break
        for finding in search.with_repeats(max(judged, key=lambda finding: finding.gain)):
            positive[finding.rows] = finding.corrected(positive)
            found.append(finding)
    return found


class _Search:
    """`labels` are positive or NaN, and the caller corrects them in place."""

    def __init__(self, dataset: Dataset, layout: Layout, labels: np.ndarray) -> None:
        self._dataset, self._layout, self._labels = dataset, layout, labels
        self._candidates = Candidates(dataset, layout.order.codes)
        self._scale = Scale(1e-6 * float(np.nanmin(labels)))  # a logarithm for every label
        self._measured = dataset.measurements
        categories = [column.name for column in dataset.columns if column.role is Role.CATEGORY]
        others = [column.name for column in dataset.columns if column.name not in categories]
        numbers = dict(self._measured)
        if dataset.time is not None:
            numbers[str(dataset.time_name)] = dataset.time - np.nanmean(dataset.time)
        indicators = dataset.features_without(others).values[:, :_MOST_INDICATORS]
        self._ratios = RatioBasis(numbers, indicators, labels)
        self._basis = self._ratios.columns()

    def promising(self, known: Sequence[Finding]) -> list[Block]:
        """The few candidates that lie furthest from what the other rows predict for them."""
        labels, logs = self._labels, np.log(self._labels)
        fit = self._fit(self._basis, ~np.isnan(labels))
        misses = log_ratios(labels, fit.held_out(self._layout.blocks))
        usual, middle = 1.48 * np.nanmedian(np.abs(misses)) + 0.01, np.nanmedian(logs)

        blocks = [*self._candidates.standing_out(misses), *self._candidates.standing_out(logs)]
        # Of blocks with the same rows the first is kept: a column's value names them best, and a blank worst.
        blocks.sort(
            key=lambda block: 1 if isinstance(block.place, Line) else 2 * (not block.peers[block.rows[0]])
        )
        blocks += filter(self._hang_together, self._candidates.clusters(labels))
        by_the_row: dict[Block, float] = {}
        with_companions: dict[Block, float] = {}
        for block in distinct(blocks, [each.rows for each in known]):
            if (count := distinct_values(labels[block.rows])) >= _FEWEST_VALUES:
                gap = np.nanmedian(logs[block.rows]) - middle
                is_whole = abs(gap) >= HALF_A_DECADE and bool(self._companions(block.rows))
                gap = gap if is_whole else fit.gap_without(block.rows)
                if abs(gap) >= max(LEAST_GAP, _SIGNIFICANT * usual * np.hypot(0.4, count**-0.5)):
                    (with_companions if is_whole else by_the_row)[block] = abs(gap) * count**0.25
        return [
            block
            for sizes in (by_the_row, with_companions)
            for block in nlargest(_MOST_JUDGED, sizes, sizes.__getitem__)
        ]

    def judged(self, block: Block) -> Finding | None:
        factors = self._companions(block.rows)
        basis = self._ratios.columns(list(factors), block.rows)
        for _ in range(3):  # a run's ends and its factor each sharpen the other
            if (fitted := self._fitted(block, basis)) is None:
                return None
            expected, repair, strength, peers = fitted
            if not isinstance(block.place, Line):
                break
            rows = self._grown(block.rows, self._gains(repair, expected, block.rows, factors))
            if len(rows) < SHORTEST or not set(factors) <= set(self._companions(rows)):
                return None
            is_settled, block = overlap(rows, block.rows) >= SAME_ROWS, self._candidates.run(rows)
            if is_settled:
                break
        rows = block.rows[~np.isnan(self._labels[block.rows])]
        if repair.unit is None or not rows.size or not fits(repair(self._labels[rows]), expected[rows]):
            return None
        if factors:
            odds = power_of_ten_odds(self._labels, block, repair.factor)
            odds += sum(
                power_of_ten_odds(self._measured[name], block, each) for name, each in factors.items()
            )
            is_asked = repair.unit.is_decimal and odds >= _ASKED and strength + repair.digits >= _SIGNIFICANT
            is_certain = is_asked and odds >= _ASSERTED
        else:
            is_certain = is_plainly_converted(repair, strength + repair.digits, peers)
            is_asked = is_certain or (
                repair.unit.is_common and strength >= _SIGNIFICANT and _is_alone(repair, peers)
            )
            is_certain &= repair.digits >= TELLING_DIGITS or not self._candidates.is_a_category(block)
        if not is_asked:
            return None
        gain = float(repair.gains(self._labels[rows], expected[rows]).sum())
        place = self._candidates.named(block).place
        return Finding(
            CauseKind.UNIT,
            place,
            block.rows,
            expected,
            gain,
            strength,
            is_certain,
            repair,
            companions=factors,
        )

    def with_repeats(self, finding: Finding) -> list[Finding]:
        """And the other runs whose last digits show the same mistake. A known mistake needs less proof."""
        assert finding.repair is not None
        found, cuts = [finding], np.arange(len(self._labels) + 1)
        if finding.repair.digits < MOVED_POINT or not isinstance(finding.place, Line):
            return found
        gains = self._gains(finding.repair, finding.expected, finding.rows, finding.companions)
        sizes = np.nan_to_num(finding.repair.gains(self._labels, finding.expected))
        while True:
            gains[found[-1].rows] = -1e6
            rows = cuts[best_span(gains, cuts)]
            by_size, by_digits = sizes[rows].sum(), (gains - sizes)[rows].sum()
            if len(rows) < SHORTEST or min(by_digits, gains[rows].sum()) < 2 * TELLING_DIGITS:
                return found
            found.append(replace(finding, rows=rows, gain=float(by_size)))

    def _fit(self, basis: np.ndarray, training: np.ndarray) -> RidgeFit:
        return RidgeFit(basis, self._labels, training, self._layout.subjects, self._scale)

    def _fitted(
        self, block: Block, basis: np.ndarray
    ) -> tuple[Expectation, Repair, float, np.ndarray] | None:
        """What a model without the block expects, the best repair, its strength, and the peers' gaps."""
        training = ~np.isnan(self._labels)
        rows = block.rows[training[block.rows]]
        training[rows] = False
        if (
            training.sum() < max(len(rows), FEWEST_ROWS / 2)
            or distinct_values(self._labels[rows]) < _FEWEST_VALUES
        ):
            return None
        fit = self._fit(basis, training)
        expected = fit.held_out(block.peers)
        ratios, usual = log_ratios(self._labels, expected), float(np.median(expected.width[rows]))
        gap, peers = np.median(ratios[rows]), peer_gaps(ratios, block.peers, rows)
        # Rows unlike the others are predicted less well. Their scatter round their gap says how much less.
        width = float(np.clip(np.quantile(np.abs(ratios[rows] - gap), 0.68), usual, max(usual, abs(gap) / 4)))
        expected = replace(expected, width=expected.width * width / usual)
        # A few peers cannot show how much such sets of rows differ.
        varies = np.linalg.norm([1.48 * np.median(np.abs(peers)), width / len(peers), (width - usual) / 2])
        leeway = float(np.hypot(varies / width, fit.standard_error(rows)))
        repair = best_repair(self._labels[rows], expected[rows], fit.inliers, leeway)
        strength = abs(gap) / width / np.hypot(leeway, distinct_values(self._labels[rows]) ** -0.5)
        return (expected, repair, float(strength), peers) if repair.factor > 0 else None

    def _gains(
        self, repair: Repair, expected: Expectation, rows: np.ndarray, factors: Mapping[str, float]
    ) -> np.ndarray:
        """How much likelier each row is with the mistake: by its label's size, and by last digits."""
        gains = np.nan_to_num(repair.gains(self._labels, expected))
        columns = [(self._measured[name], factor) for name, factor in factors.items()]
        if repair.unit is not None and repair.unit.is_decimal and not repair.is_rough:
            columns.append((self._labels, repair.factor))
        for values, factor in columns:
            if moved_point_evidence(values[rows], others := np.delete(values, rows), factor) >= MOVED_POINT:
                gains += moved_point_odds(values, others, factor)
        return gains

    def _grown(self, rows: np.ndarray, gains: np.ndarray) -> np.ndarray:
        """The run round these rows' middle with the largest gain."""
        middle, sums = rows[len(rows) // 2], np.r_[0, gains.cumsum()]
        return np.arange(middle - peak(-sums[middle::-1]), middle + peak(sums[middle:]))

    def _companions(self, rows: np.ndarray) -> dict[str, float]:
        return companions(self._labels, self._measured, rows)

    def _hang_together(self, cluster: Block) -> bool:
        """Whether its rows resemble each other. If they do not, the detector finds them one by one."""
        values, own = self._dataset.features.values, cluster.rows[:: 1 + len(cluster.rows) // 200]
        rest = np.setdiff1d(np.arange(0, len(values), 1 + len(cluster.rows) // 200), cluster.rows)
        pool = values[np.r_[rest, own]].astype(float)
        distances = (pool**2).sum(axis=1) - 2 * pool[len(rest) :] @ pool.T
        distances[np.arange(len(own)), len(rest) + np.arange(len(own))] = np.inf
        return bool(np.mean(distances.argmin(axis=1) >= len(rest)) > 0.5 + len(own) / len(pool) / 2)


def _is_alone(repair: Repair, peers: np.ndarray) -> bool:
    gap = abs(np.log(repair.factor))
    return bool(gap >= HALF_A_DECADE * 1.5 and np.sum(np.abs(peers) >= 0.7 * gap) <= 1)
