"""How many wrong labels remain. docs/method.md gives the reasons.

The score gives a lower end. Only random rows can give an upper one, since a typo in a last digit looks
like any right label.
"""

from dataclasses import dataclass

import numpy as np

from rnf_core.explain.ranking import Ranking
from rnf_core.explain.summary import Estimate

NEXT_REVIEWS = 50
_RECENT = 100  # the queue's latest verdicts, which say most about the rows that follow
_PRIOR_ERRORS = 2  # the score's own say, against those verdicts
_FEWEST_CHECKS, _FEWEST_FINDS = 10, 2  # either makes a spot check worth reporting
_DRAWS = 4_000
_TAIL = 0.03  # 30 answers are coarse: with 0.05, the interval would fall well short at some rates of errors


@dataclass(frozen=True)
class Verdicts:
    """Rows that nobody chose for their looks, and whether each proved wrong."""

    rows: np.ndarray
    wrong: np.ndarray

    def __getitem__(self, which: np.ndarray | slice) -> "Verdicts":
        return Verdicts(self.rows[which], self.wrong[which])

    @property
    def is_informative(self) -> bool:
        return len(self.rows) >= _FEWEST_CHECKS or int(self.wrong.sum()) >= _FEWEST_FINDS


def errors_among(
    ranking: Ranking, open_rows: np.ndarray, queue: Verdicts, spot_check: Verdicts
) -> tuple[Estimate, int]:
    """The errors among `open_rows`, which are in the queue's order, and among the first NEXT_REVIEWS."""
    recent, ranks = queue[-_RECENT:], ranking.ranks
    chance, low = _by_the_score(ranking, open_rows, recent)
    high = None if open_rows.size else 0.0
    is_suspect, weights = ranks[open_rows] <= ranking.suspects, ranking.stands_for[open_rows]
    if spot_check.is_informative and open_rows.size:
        # A random row speaks for the rest only until the queue has passed it.
        reached = max(ranking.suspects, ranks[queue.rows].max(initial=0))
        ahead, others = spot_check[ranks[spot_check.rows] > reached].wrong, int(weights[~is_suspect].sum())
        least, most = _among(others, ahead)
        # Errors thin out along the queue, so its latest rows limit the rest as well, unless the sample says
        # otherwise.
        rate = ahead.mean() if ahead.size else 0.0
        if recent.wrong.sum() >= rate * len(recent.rows):
            most = min(most, _among(others, np.r_[ahead, recent.wrong])[1])
        low = max(low, least + _by_the_score(ranking, open_rows[is_suspect], recent)[1])
        high = most + weights[is_suspect].sum()
        seen = chance[~is_suspect] @ weights[~is_suspect]
        chance[~is_suspect] *= min(1.0, most / (seen or 1))
        chance[~is_suspect] += max(0.0, rate - seen / (others or 1))
    expected = max(chance @ weights, low)
    return Estimate.of(expected, low, high), round(chance[:NEXT_REVIEWS].sum())


def _by_the_score(ranking: Ranking, rows: np.ndarray, recent: Verdicts) -> tuple[np.ndarray, float]:
    """Each row's chance of being wrong, and the fewest errors that there can be among them."""
    found, certain = recent.wrong.sum(), float(ranking.certain[rows].sum())
    if ranking.probability is None:
        is_suspect = ranking.ranks[rows] <= ranking.suspects
        return np.maximum(ranking.certain[rows], is_suspect * (found + 1) / (len(recent.rows) + 2)), certain
    chance = np.nan_to_num(ranking.probability)
    factor = (found + _PRIOR_ERRORS) / (chance[recent.rows].sum() + _PRIOR_ERRORS)
    corrected = np.minimum(1.0, factor * chance[rows])
    if ranking.error_interval is None:
        return corrected, certain
    # These rows' share of the variance of the ranking's count. A rich queue does not raise the lower end,
    # since gross errors can fill its head while the rest is clean.
    variance, expected = (chance * (1.01 - chance) + 1e-12) * ranking.stands_for, chance * ranking.stands_for
    shortfall = (expected.sum() - ranking.error_interval[0]) * np.sqrt(variance[rows].sum() / variance.sum())
    return corrected, max(certain, min(1.0, factor) * (expected[rows].sum() - shortfall))


def _among(rows: int, sample: np.ndarray) -> tuple[float, float]:
    """The 90% interval for the errors among so many rows like the sample's, with Jeffreys' prior."""
    rng, found, cleared = np.random.default_rng(0), sample.sum(), np.sum(~sample)
    counts = rng.binomial(rows, rng.beta(found + 0.5, cleared + 0.5, _DRAWS))
    low, high = np.quantile(counts, [_TAIL, 1 - _TAIL])
    return float(low) if found else 0.0, float(high) if cleared else float(rows)
