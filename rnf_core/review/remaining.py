"""How many wrong labels remain: the score's odds, as corrected by the fair samples so far.

The chance that a row is wrong is floor + (1 − floor) · σ(shift + slope · log odds), with a further shift for
the unlikely rows alone. The floor stands for errors that the score cannot see. docs/method.md says more.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import expit, logit, softmax

from rnf_core.findings.ranking import Ranking

NEXT_REVIEWS = 50
_BINS = np.linspace(-12, 12, 49)
_CURVES, _TIMID_CURVES, _DRAWS = 500, 150, 2_000
_KINDS = np.array([_CURVES, _TIMID_CURVES])
# After 0, evenly spaced quantiles of Jeffreys' prior, which lets a sample speak for itself.
_FLOORS = np.r_[0, np.sin((np.arange(100) + 0.5) * np.pi / 200) ** 2]
_NO_FLOOR, _NO_FLOOR_CHECKED = 0.97, 0.3  # prior chance that the score sees every error
_TIMID = 0.002  # and that it ranks many errors well, yet takes them for ordinary scatter
_TAKES_OVER = 20  # verdicts in the queue after which the score's own interval has no say
_MOST_EVIDENCE = 200  # the curve is never quite right, so a longer queue counts as this many verdicts
_FEWEST_CHECKS, _FEWEST_FINDS = 10, 2  # either makes a spot check worth reporting
_TAIL = 0.04  # a 92% interval of the model is what holds nine times in ten


@dataclass(frozen=True)
class Estimate:
    """A count and its 90% interval."""

    expected: int
    low: int
    high: int

    @classmethod
    def of(cls, expected: float, low: float, high: float) -> "Estimate":
        return cls(round(expected), round(min(low, expected)), round(max(high, expected)))

    def plus(self, known: int) -> "Estimate":
        return Estimate(self.expected + known, self.low + known, self.high + known)

    @property
    def figure(self) -> str:
        return f"≈ {self.expected:,}"

    @property
    def interval(self) -> str:
        return f"{self.low:,} to {self.high:,}"


@dataclass(frozen=True)
class Sample:
    """Rows that nobody chose for their looks, and whether each proved wrong."""

    rows: np.ndarray
    wrong: np.ndarray

    @property
    def is_telling(self) -> bool:
        return len(self.rows) >= _FEWEST_CHECKS or int(self.wrong.sum()) >= _FEWEST_FINDS


def errors_among(
    ranking: Ranking, open_rows: np.ndarray, queue: Sample, spot_check: Sample
) -> tuple[Estimate | None, int]:
    """The errors among `open_rows`, and among the first NEXT_REVIEWS of them.

    A method with no probabilities has no estimate until there are verdicts enough.
    """
    if not open_rows.size:
        return Estimate(0, 0, 0), 0
    own = _by_the_score(ranking, open_rows)
    say = 1.0 if spot_check.is_telling else min(1.0, len(queue.rows) / _TAKES_OVER)
    if own is None and say < 1:
        return None, 0
    figures = own if own is not None and not say else _by_the_verdicts(ranking, open_rows, queue, spot_check)
    if own is not None:
        figures = say * figures + (1 - say) * own
    estimate = Estimate.of(*figures[:3].tolist())
    return estimate, min(round(float(figures[3])), estimate.expected)


def _by_the_score(ranking: Ranking, rows: np.ndarray) -> np.ndarray | None:
    """The ranking's own estimate, and these rows' share of its doubt. For all rows, exactly what it says."""
    if ranking.probability is None or ranking.error_interval is None:
        return None
    chance, total = np.nan_to_num(ranking.probability), ranking.estimated_errors or 0.0
    if len(rows) == ranking.scored:
        return np.r_[total, ranking.error_interval, chance[rows[:NEXT_REVIEWS]].sum()]
    doubt, expected = chance * (1.01 - chance) + 1e-12, chance[rows].sum()
    interval = expected + (np.array(ranking.error_interval) - total) * np.sqrt(
        doubt[rows].sum() / doubt.sum()
    )
    return np.r_[expected, interval.clip(0, len(rows)), chance[rows[:NEXT_REVIEWS]].sum()]


def _by_the_verdicts(ranking: Ranking, rows: np.ndarray, queue: Sample, spot_check: Sample) -> np.ndarray:
    curves = _curves(1.0 if ranking.probability is not None else 2.5)

    def in_bins(some: np.ndarray) -> np.ndarray:
        nearest = np.rint((_log_odds(ranking, some) - _BINS[0]) / (_BINS[1] - _BINS[0]))
        return np.bincount(nearest.clip(0, len(_BINS) - 1).astype(int), minlength=len(_BINS))

    def log_likelihood(sample: Sample) -> np.ndarray:
        found, cleared = in_bins(sample.rows[sample.wrong]), in_bins(sample.rows[~sample.wrong])
        fit = (np.log1p(-curves) @ cleared)[:, None] + np.log1p(-_FLOORS) * cleared.sum()
        for each in np.flatnonzero(found):
            fit += found[each] * np.log(_FLOORS + (1 - _FLOORS) * curves[:, [each]])
        return fit

    checked, weight = log_likelihood(spot_check), min(1.0, _MOST_EVIDENCE / max(1, len(queue.rows)))
    by_both = softmax(checked + weight * log_likelihood(queue))
    sizes, upcoming = in_bins(rows), in_bins(rows[:NEXT_REVIEWS])

    def simulated(no_floor: float, timid: float = _TIMID, likelihood: np.ndarray = by_both) -> np.ndarray:
        rng = np.random.default_rng(0)
        prior = np.r_[no_floor, np.full(len(_FLOORS) - 1, (1 - no_floor) / (len(_FLOORS) - 1))]
        weights = (likelihood + 1e-300) * prior * np.repeat([1 - timid, timid] / _KINDS, _KINDS)[:, None]
        drawn = rng.choice(weights.size, _DRAWS, p=(weights / weights.sum()).ravel())
        curve, floor = np.unravel_index(drawn, weights.shape)
        chance = _FLOORS[floor, None] + (1 - _FLOORS[floor, None]) * curves[curve]
        counts = rng.binomial(sizes, chance).sum(axis=1)
        return np.r_[np.quantile(counts, [0.5, _TAIL, 1 - _TAIL]), np.median(chance @ upcoming)]

    if not spot_check.is_telling:
        return simulated(_NO_FLOOR)
    figures = simulated(_NO_FLOOR_CHECKED)
    # A rich queue need not mean a floor, nor that the score is as timid further down.
    without_queue = simulated(_NO_FLOOR_CHECKED, likelihood=softmax(checked))
    figures[1] = min(figures[1], simulated(_NO_FLOOR_CHECKED, 0.5)[1], without_queue[1])
    figures[2] = simulated(0)[2]  # the upper end is a promise, so no faith in the score may lower it
    return figures


def _log_odds(ranking: Ranking, rows: np.ndarray) -> np.ndarray:
    if ranking.probability is not None:
        return logit(ranking.probability[rows].clip(1e-9, 1 - 1e-9))
    # A method with no probability gives only its order.
    return 1.3 * (logit(0.04) - logit((ranking.column("place")[rows] + 0.5) / ranking.scored))


@lru_cache(maxsize=2)
def _curves(doubt: float) -> np.ndarray:
    """Draws from the prior, each giving the chance of a visible error in every bin."""
    rng = np.random.default_rng(0)
    shift = doubt * rng.standard_t(5, (_CURVES, 1))
    slope, tail = rng.normal(size=(2, _CURVES, 1))
    curves = expit(shift + np.exp(0.2 * doubt * slope) * _BINS + (tail - 0.7) * expit(-2 - _BINS))
    midpoint, steepness = rng.uniform([-8.5, -0.3], [-2.5, 1.4], (_TIMID_CURVES, 2)).T[..., None]
    timid = np.maximum(expit(_BINS), expit(np.exp(steepness) * (_BINS - midpoint)))
    return np.vstack([curves, timid]).clip(1e-9, 1 - 1e-3)
