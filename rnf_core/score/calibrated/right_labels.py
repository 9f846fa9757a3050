"""How right labels fall around their predictions: the lumps, the overall shape, and the scatter."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import gammaln, stdtrit

from rnf_core.base.labels import robust_spread
from rnf_core.score.calibrated.label_scale import LabelScale

_REACH, _CELLS_PER_UNIT = 8, 50  # the grid on which the shape is kept, in standardised units
_CELLS = 2 * _REACH * _CELLS_PER_UNIT + 1
_NODES = 16
_MOST_LUMPS = 3


@dataclass(frozen=True)
class Guess:
    """Out-of-fold predictions on the modelling scale, and a line of hints at how far off each may be."""

    mean: np.ndarray
    hints: np.ndarray
    off_scale: np.ndarray  # the row's label lies between the grades of an ordinal scale

    def __getitem__(self, rows: np.ndarray | slice) -> "Guess":
        return Guess(self.mean[rows], self.hints[rows], self.off_scale[rows])


class Lumps:
    """Single values that hold many rows, such as a true 0 or a cap. No smooth curve fits them, so the
    chance of each is learnt apart, as a function of the prediction."""

    def __init__(self, labels: np.ndarray, guess: Guess, trust: np.ndarray) -> None:
        values, counts = np.unique(labels, return_counts=True)
        reach = 0.5 * robust_spread(labels)

        def stands_out(index: int) -> bool:
            nearby = (np.abs(values - values[index]) <= reach) | (np.abs(np.arange(len(values)) - index) == 1)
            rival = np.delete(counts * nearby, index).max(initial=0)
            return bool(counts[index] >= rival * (1 if index in (0, len(values) - 1) else 4))

        frequent = [
            i for i in np.argsort(-counts, kind="stable")[:10] if counts[i] >= max(10, 0.03 * len(labels))
        ]
        largest = np.array([i for i in frequent if stands_out(i)][:_MOST_LUMPS], dtype=int)
        enough_left = len(values) - len(largest) >= 3 and len(labels) - counts[largest].sum() >= 10
        self._values = values[largest] if enough_left else values[:0]
        # The last entry, which `which` addresses as −1, is for all other labels.
        self.shares = np.average(self._members(labels), axis=0, weights=trust)
        self._knots = _knots(guess.mean, np.linspace(0.05, 0.95, 10), least_gap=0.05)
        self._chances = np.tile(self.shares, (len(self._knots), 1))
        self.learn(labels, guess, trust)

    def which(self, labels: np.ndarray) -> np.ndarray:
        return (labels[:, None] == self._values) @ np.arange(1, len(self._values) + 1) - 1

    def chance(self, which: np.ndarray, guess: Guess) -> np.ndarray:
        if not self._values.size:
            return np.ones(len(which))
        return np.einsum("ik,ki->i", _hats(guess.mean, self._knots), self._chances[:, which]) + 1e-12

    def learn(self, labels: np.ndarray, guess: Guess, weights: np.ndarray) -> None:
        if self._values.size:
            counts = (_hats(guess.mean, self._knots).T * weights) @ self._members(labels) + 0.5 * self.shares
            self._chances = counts / counts.sum(axis=1, keepdims=True)

    def _members(self, labels: np.ndarray) -> np.ndarray:
        return np.eye(len(self._values) + 1)[self.which(labels)]


class Shape:
    """The labels' own distribution, and the tilt that makes the modelled labels add up to it. The tilt
    is how bounds and skew are learnt."""

    def __init__(self, scaled: np.ndarray, trust: np.ndarray, step: float) -> None:
        self._blur = _CELLS_PER_UNIT * max(0.12, 0.6 * step)
        # Less one row's worth, so that a stray label cannot make itself look usual.
        others = np.maximum(self._smoothed(scaled, trust) - 1, 0)
        self._usual = others * _CELLS_PER_UNIT / (trust.sum() * self._blur * np.sqrt(2 * np.pi))
        self._usual[[0, -1]] = 0
        lower, upper = np.quantile(scaled, [0.25, 0.75])
        self._fences = lower - 1.5 * (upper - lower), upper + 1.5 * (upper - lower)
        self._tilt = np.ones(_CELLS)

    def usual(self, scaled: np.ndarray) -> np.ndarray:
        return self._usual[_cell(scaled)]

    def bulk(self, scaled: np.ndarray) -> np.ndarray:
        return self.usual(scaled) * ((self._fences[0] <= scaled) & (scaled <= self._fences[1]))

    def tilt(self, scaled: np.ndarray) -> np.ndarray:
        return self._tilt[_cell(scaled)]

    def learn(
        self, scaled: np.ndarray, weights: np.ndarray, nodes: np.ndarray, node_weights: np.ndarray
    ) -> None:
        seen = self._smoothed(scaled, weights)
        implied = self._smoothed(nodes.ravel(), (node_weights * weights[:, None]).ravel())
        tilt = np.log(self._tilt)
        # Capped above, or a cluster of wrong labels would be learnt as right.
        self._tilt = np.exp((tilt + (seen - implied - 5 * tilt) / ((seen + implied) / 2 + 5)).clip(-4, 1))

    def _smoothed(self, scaled: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Roughly, the weight of the rows near each cell."""
        density = gaussian_filter1d(np.bincount(_cell(scaled), weights, _CELLS), self._blur, mode="constant")
        return density * self._blur * np.sqrt(2 * np.pi)


class Scatter:
    """A tilted Student-t around the prediction, whose width is regressed on the hints."""

    class Placed(NamedTuple):
        design: np.ndarray
        centre: np.ndarray
        width: np.ndarray
        free: np.ndarray  # the share of the variance that is not the floor set by the precision
        nodes: np.ndarray  # quantiles of the untilted t: the quadrature that normalises the tilt
        node_tilts: np.ndarray

    def __init__(
        self,
        scaled: np.ndarray,
        guess: Guess,
        scale: LabelScale,
        floors: tuple[float, float],
        shape: Shape,
        tails: float,
    ) -> None:
        """The width has two `floors`: the labels' precision, and one on the modelling scale."""
        self._step, self._finest = floors
        self._scale, self._shape, self._tails = scale, shape, tails
        self._quantiles = stdtrit(tails, (np.arange(_NODES) + 0.5) / _NODES)
        usual_miss = float(np.median(np.abs(scaled - guess.mean))) + 1e-6
        self._knots = _knots(guess.mean, np.array([0.1, 0.35, 0.65, 0.9, 1]), least_gap=usual_miss)
        self._usual_hints = guess.hints.mean(axis=0)
        self._log_width = np.r_[np.log(usual_miss / 0.75), np.zeros(len(self._knots) + guess.hints.shape[1])]
        self._shift = np.zeros(len(self._knots))

    def centre_and_width(self, guess: Guess) -> tuple[np.ndarray, np.ndarray]:
        return self._locate(guess)[1:3]

    def place(self, guess: Guess) -> Placed:
        design, centre, width, free = self._locate(guess)
        nodes = centre[:, None] + width[:, None] * self._quantiles
        return self.Placed(design, centre, width, free, nodes, self._shape.tilt(nodes))

    def log_density(self, scaled: np.ndarray, placed: Placed) -> np.ndarray:
        tails = self._tails
        peak = gammaln((tails + 1) / 2) - gammaln(tails / 2) - np.log(tails * np.pi) / 2
        student = peak - (tails + 1) * np.log(
            np.hypot(1, (scaled - placed.centre) / placed.width / np.sqrt(tails))
        )
        return student + np.log(self._shape.tilt(scaled) / (placed.width * placed.node_tilts.mean(axis=1)))

    def learn(self, scaled: np.ndarray, placed: Placed, weights: np.ndarray) -> None:
        """One Fisher scoring step each for the width, the centre and the tilt."""
        design, centre, width, free, nodes, node_tilts = placed
        node_weights = node_tilts / node_tilts.sum(axis=1, keepdims=True)
        surprise = ((scaled - centre) / width).clip(-1e9, 1e9)
        pull, node_pull = (
            ((self._tails + 1) * t / (self._tails + t**2)) for t in (surprise, self._quantiles)
        )
        node_stretch = node_pull * self._quantiles - np.mean(node_pull * self._quantiles)

        shrink = np.r_[0, np.full(design.shape[1] - 1, 10.0)]
        slope = design.T @ (weights * free * (pull * surprise - 1 - node_weights @ node_stretch))
        curvature = (design.T * (weights * free**2)) @ design * 2 * self._tails / (self._tails + 3)
        self._log_width += np.linalg.solve(
            curvature + np.diag(shrink + 0.5), slope - shrink * self._log_width
        ).clip(-1, 1)

        hats, stiffness = design[:, 1 : 1 + len(self._knots)], 5 / np.median(width) ** 2
        slope = hats.T @ (weights / width * (pull - node_weights @ node_pull))
        curvature = (hats.T * (weights / width**2)) @ hats + stiffness * np.eye(len(self._knots))
        self._shift += np.linalg.solve(curvature, slope - stiffness * self._shift)
        self._shape.learn(scaled, weights, nodes, node_weights)

    def _locate(self, guess: Guess) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        hats = _hats(guess.mean, self._knots)
        design = np.column_stack([np.ones(len(hats)), hats, guess.hints - self._usual_hints])
        learnt = np.exp(2 * (design @ self._log_width).clip(-12, 5))
        floor = (
            np.square(0.45 * self._step * self._scale.slope(self._scale.inverse(guess.mean)))
            + self._finest**2
        )
        return design, guess.mean + hats @ self._shift, np.sqrt(learnt + floor), learnt / (learnt + floor)


def _knots(predictions: np.ndarray, quantiles: np.ndarray, least_gap: float) -> np.ndarray:
    """Among rows with equal features, left-out predictions differ only by mirroring each row's own label.
    Knots too close together would let a curve read that label back."""
    knots = [predictions.min()]
    for candidate in np.quantile(predictions, quantiles):
        if candidate - knots[-1] >= least_gap:
            knots.append(candidate)
    return np.array(knots)


def _hats(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(values, knots, peak) for peak in np.eye(len(knots))])


def _cell(scaled: np.ndarray) -> np.ndarray:
    return ((scaled + _REACH) * _CELLS_PER_UNIT + 0.5).clip(0, _CELLS - 1).astype(int)
