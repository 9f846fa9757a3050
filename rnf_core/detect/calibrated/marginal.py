"""The labels' own distribution, and the tilt that makes the modelled labels add up to it."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

_REACH, _CELLS_PER_UNIT = 8, 50  # the grid, in standardised units
_CELLS = 2 * _REACH * _CELLS_PER_UNIT + 1
_BANDWIDTH, _BANDWIDTH_IN_STEPS = 0.12, 0.6
_TILT_PRIOR_ROWS = 5
_LOG_TILT_LIMITS = (-4, 1)  # capped above, or a cluster of wrong labels would be learnt as right
_TAIL_SHARE = 0.03
_TAIL_PRIOR_ROWS = 1.0


class Marginal:
    """The tilt is how skew and bounds are learnt. In the tails it can only fall, so that gross errors
    cannot make each other look usual and a bound holds for every value past it."""

    def __init__(self, scaled: np.ndarray, trust: np.ndarray, step: float) -> None:
        self._bandwidth = _CELLS_PER_UNIT * max(_BANDWIDTH, _BANDWIDTH_IN_STEPS * step)
        self._half_step = min(_CELLS // 4, int(np.ceil(_CELLS_PER_UNIT * step / 2)))
        self._cells = _cell(scaled)
        # Less one row's worth, so that a stray label cannot make itself look usual.
        others = np.maximum(self._nearby(np.bincount(self._cells, trust, _CELLS)) - 1, 0)
        self._density = others * _CELLS_PER_UNIT / (trust.sum() * self._bandwidth * np.sqrt(2 * np.pi))
        self._density[[0, -1]] = 0
        shares = [_TAIL_SHARE, 0.25, 0.75, 1 - _TAIL_SHARE]
        least, lower, upper, most = np.quantile(scaled, shares, weights=trust, method="inverted_cdf")
        self._fences = lower - 1.5 * (upper - lower), upper + 1.5 * (upper - lower)  # Tukey's
        self._tails = slice(int(_cell(most)), None), slice(int(_cell(least)), None, -1)
        self._log_tilt, self._tilt = np.zeros(_CELLS), np.ones(_CELLS)

    def density(self, scaled: np.ndarray) -> np.ndarray:
        return self._density[_cell(scaled)]

    def bulk_density(self, scaled: np.ndarray) -> np.ndarray:
        return self.density(scaled) * ((self._fences[0] <= scaled) & (scaled <= self._fences[1]))

    def tilt(self, scaled: np.ndarray) -> np.ndarray:
        return self._tilt[_cell(scaled)]

    def update(self, weights: np.ndarray, nodes: np.ndarray, node_weights: np.ndarray) -> None:
        """`nodes` are each row's untilted quantiles, and `node_weights` their tilted shares."""
        cells, seen = _cell(nodes).ravel(), np.bincount(self._cells, weights, _CELLS)
        near = self._nearby(seen)
        implied = self._nearby(np.bincount(cells, (node_weights * weights[:, None]).ravel(), _CELLS))
        slope = near - implied - _TILT_PRIOR_ROWS * self._log_tilt
        self._log_tilt += slope / ((near + implied) / 2 + _TILT_PRIOR_ROWS)
        self._tilt = np.exp(self._log_tilt.clip(*_LOG_TILT_LIMITS, out=self._log_tilt))

        untilted = np.bincount(cells, np.repeat(weights, nodes.shape[1]), _CELLS) / nodes.shape[1]
        for tail in self._tails:
            found, expected = (
                np.cumsum(each[tail][::-1])[::-1] + _TAIL_PRIOR_ROWS for each in (seen, untilted)
            )
            found = np.r_[np.full(self._half_step, found[0]), found][: len(found)]  # a label fills its step
            ceiling = np.where(found < expected / 2, 2 * found / expected, np.inf)
            self._tilt[tail] = np.minimum.accumulate(np.minimum(self._tilt[tail], ceiling))

    def _nearby(self, weights: np.ndarray) -> np.ndarray:
        """Roughly, the weight of the rows near each cell."""
        return (
            gaussian_filter1d(weights, self._bandwidth, mode="constant")
            * self._bandwidth
            * np.sqrt(2 * np.pi)
        )


def _cell(scaled: np.ndarray) -> np.ndarray:
    return ((scaled + _REACH) * _CELLS_PER_UNIT + 0.5).clip(0, _CELLS - 1).astype(int)
