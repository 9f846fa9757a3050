"""Single values that hold many rows, such as a true 0 or a cap. No smooth curve fits them."""

import numpy as np

from rnf_core.base.labels import robust_spread
from rnf_core.detect.calibrated.prediction import Spline

_MOST_MASSES, _CANDIDATES = 3, 10
_LEAST_ROWS, _LEAST_SHARE = 10, 0.03
_INNER_SPIKE = 4  # away from the ends, a value must be this many times as frequent as any near it
_PILE_OVER_STRAYS, _MOST_STRAYS = 20, 0.005  # as a multiple of the rows past it, and their share of all
_PRIOR_ROWS = 0.5  # Jeffreys' prior


def past_a_cap(labels: np.ndarray) -> list[float]:
    """The few values beyond one at which the others pile up and stop, such as 118 among marks out of 100."""
    values, counts = np.unique(labels, return_counts=True)
    found = []
    for ordered, held in ((values, counts), (values[::-1], counts[::-1])):
        beyond = np.cumsum(held) - held
        is_pile = held >= np.maximum(max(_LEAST_ROWS, _LEAST_SHARE * len(labels)), _PILE_OVER_STRAYS * beyond)
        cap = int(is_pile.argmax())
        is_rare = beyond[cap] <= max(1, _MOST_STRAYS * len(labels))
        if is_rare and held[cap] > held[cap + 1 : cap + 4].max(initial=0):
            found += ordered[:cap].tolist()
    return found


class PointMasses:
    """The chance of each such value, as a function of the prediction. Index −1 is for all other labels."""

    def __init__(self, labels: np.ndarray, means: np.ndarray, trust: np.ndarray) -> None:
        values, counts = np.unique(labels, return_counts=True)
        reach = 0.5 * robust_spread(labels)

        def stands_out(index: int) -> bool:
            nearby = (np.abs(values - values[index]) <= reach) | (np.abs(np.arange(len(values)) - index) == 1)
            rival = np.delete(counts * nearby, index).max(initial=0)
            return bool(counts[index] >= rival * (1 if index in (0, len(values) - 1) else _INNER_SPIKE))

        frequent = np.argsort(-counts, kind="stable")[:_CANDIDATES]
        frequent = frequent[counts[frequent] >= max(_LEAST_ROWS, _LEAST_SHARE * len(labels))]
        largest = np.array([i for i in frequent if stands_out(i)][:_MOST_MASSES], dtype=int)
        enough_left = len(values) - len(largest) >= 3 and len(labels) - counts[largest].sum() >= _LEAST_ROWS
        self._values = values[largest] if enough_left else values[:0]
        self._members = np.eye(len(self._values) + 1)[self.which(labels)]
        self.shares = np.average(self._members, axis=0, weights=trust)
        self._spline = Spline(means, np.linspace(0.05, 0.95, 10), least_gap=0.05)
        self._basis = self._spline.basis(means)
        self.update(trust)

    def which(self, labels: np.ndarray) -> np.ndarray:
        return (labels[:, None] == self._values) @ np.arange(1, len(self._values) + 1) - 1

    def chances(self, means: np.ndarray | None = None) -> np.ndarray:
        """A line for each of these predictions, or for each row that was fitted."""
        return (self._basis if means is None else self._spline.basis(means)) @ self._chances + 1e-12

    def update(self, weights: np.ndarray) -> None:
        counts = (self._basis.T * weights) @ self._members + _PRIOR_ROWS * self.shares
        self._chances = counts / counts.sum(axis=1, keepdims=True)
