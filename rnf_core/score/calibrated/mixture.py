"""Right and wrong labels as a mixture, fitted by EM. docs/method.md gives the model."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from rnf_core.base.labels import robust_spread
from rnf_core.score.calibrated.label_scale import LabelScale
from rnf_core.score.calibrated.right_labels import Guess, Lumps, Scatter, Shape

_ERROR_SIZES = (0.7, 1, 1.4, 2, 3)  # in label standard deviations
_ERROR_RATIOS = (2, 10)
# Prior weights of: another row's label, a normal slip, a wild one, any ratio, each ratio, each size.
_KINDS_PRIOR = np.array([1, 1, 0.5, 0.3, *[0.1] * len(_ERROR_RATIOS), *[0.1] * len(_ERROR_SIZES)]) / 3.5
_RIGHT_OFF_SCALE = 0.002
_FINEST_SCATTER = 0.005  # no model is trusted to finer than this share of the labels' spread
_TINY = 1e-300


@dataclass(frozen=True)
class Temper:
    """`tails` is the degrees of freedom of right labels. `humility` is the share of right labels that
    would owe nothing to the prediction, were the features useless."""

    tails: float = 12
    humility: float = 0.2
    iterations: int = 25
    learns_kinds: bool = True
    repeats: bool = False  # the predictions are the consensus of repeated reports


def believed_labels(labels: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """Those more likely right than wrong, and never fewer than half."""
    return labels[trust >= min(0.5, np.median(trust))]


class Mixture:
    def __init__(
        self,
        labels: np.ndarray,
        guess: Guess,
        trust: np.ndarray,
        scale: LabelScale,
        step: float,
        temper: Temper,
    ) -> None:
        """`trust` is the starting belief in each label, and `step` the labels' precision."""
        self._scale = scale
        believed = believed_labels(labels, trust)
        self._spread = max(
            robust_spread(believed), believed.clip(*np.quantile(believed, [0.005, 0.995])).std()
        )
        self._ratios = bool(np.mean(believed > 0) > 0.9)
        scaled = scale.forward(labels)
        variance = trust @ np.square(scaled - np.average(scaled, weights=trust))
        self._unexplained = min(1.0, trust @ np.square(scaled - guess.mean) / (variance + _TINY))
        self._unmodelled = temper.humility * max(0, self._unexplained - 0.3) / 0.7 + 1e-200

        finest, misses = _FINEST_SCATTER, np.abs(labels - scale.inverse(guess.mean))
        hit = misses < 1e-9 * self._spread
        if temper.repeats and not hit.all():
            # Among repeated reports a right label agrees exactly, and errors are on a scale of their own.
            finest, self._spread, self._ratios = 1e-6, 1.5 * float(np.median(misses[~hit])), False
        self._lumps = Lumps(labels, guess, trust)
        rest = self._lumps.which(labels) < 0
        self._shape = Shape(scaled[rest], trust[rest], step * float(np.median(scale.slope(labels[rest]))))
        self.scatter = Scatter(scaled[rest], guess[rest], scale, (step, finest), self._shape, temper.tails)
        self._kinds = _KINDS_PRIOR.copy()
        self.share = float(np.clip(1 - trust.mean(), 0.2, 0.4))
        self._wrong_off_scale = float(np.clip(guess.off_scale.mean() / self.share, _RIGHT_OFF_SCALE, 0.9))
        self._fit(labels, guess, temper)

    def log_right(self, labels: np.ndarray, guess: Guess) -> np.ndarray:
        return np.logaddexp(*self._right_parts(labels, guess, self.scatter.place(guess)))

    def log_wrong(self, labels: np.ndarray, guess: Guess) -> np.ndarray:
        return np.log(self._wrong_kinds(labels, guess) @ self._kinds + _TINY)

    def log_by_chance(self, labels: np.ndarray, guess: Guess) -> np.ndarray:
        """The density of a wrong label, were it not one of the ratios that are slips in their own right."""
        kinds = self._kinds.copy()
        kinds[4 : 4 + len(_ERROR_RATIOS)] = 0
        return np.log(self._wrong_kinds(labels, guess) @ kinds / kinds.sum() + _TINY)

    def log_odds(self, labels: np.ndarray, guess: Guess) -> np.ndarray:
        return self._prior_odds(guess) + self.log_wrong(labels, guess) - self.log_right(labels, guess)

    def log_likelihood(self, labels: np.ndarray, guess: Guess) -> float:
        right = np.log1p(-self.share) + self.log_right(labels, guess)
        return float(np.logaddexp(right, np.log(self.share) + self.log_wrong(labels, guess)).mean())

    def _fit(self, labels: np.ndarray, guess: Guess, temper: Temper) -> None:
        kinds, scaled = self._wrong_kinds(labels, guess), self._scale.forward(labels)
        rest = self._lumps.which(labels) < 0
        prior_errors = min(5, 0.5 + len(labels) / 150)
        for _ in range(temper.iterations):
            placed = self.scatter.place(guess)
            modelled, unmodelled = self._right_parts(labels, guess, placed)
            right, wrong = np.logaddexp(modelled, unmodelled), kinds @ self._kinds + _TINY
            is_wrong = expit(self._prior_odds(guess) + np.log(wrong) - right)

            # With useless features any share of errors fits about as well, so doubtful rows count for less.
            convincing = is_wrong @ (1 - 0.4 * self._unexplained**8 * (1 - is_wrong))
            self.share = min(0.49, (convincing + prior_errors) / (len(labels) + 10))
            off_scale = (is_wrong @ guess.off_scale) / (is_wrong.sum() + 1e-9)
            self._wrong_off_scale = float(np.clip(off_scale, _RIGHT_OFF_SCALE, 0.9))
            counts = is_wrong @ (kinds * self._kinds / wrong[:, None]) + 5 * _KINDS_PRIOR
            # Weak features cannot tell a swapped or slightly wrong label from a right one: hold those back.
            counts[:2] *= 1 - 0.15 * self._unexplained**2
            self._kinds = counts / counts.sum() if temper.learns_kinds else self._kinds
            self._lumps.learn(labels, guess, 1 - is_wrong)
            self.scatter.learn(scaled, placed, rest * (1 - is_wrong) * np.exp(modelled - right))

    def _prior_odds(self, guess: Guess) -> np.ndarray:
        between = np.log(self._wrong_off_scale / _RIGHT_OFF_SCALE)
        on_a_grade = np.log((1 - self._wrong_off_scale) / (1 - _RIGHT_OFF_SCALE))
        return logit(self.share) + np.where(guess.off_scale, between, on_a_grade)

    def _right_parts(
        self, labels: np.ndarray, guess: Guess, placed: Scatter.Placed
    ) -> tuple[np.ndarray, np.ndarray]:
        """Log densities of a right label that follows the prediction, and of one that does not."""
        scaled, lump = self._scale.forward(labels), self._lumps.which(labels)
        stretch, chance = np.log(self._scale.slope(labels)), np.log(self._lumps.chance(lump, guess))
        modelled = np.where(lump < 0, self.scatter.log_density(scaled, placed) + stretch, 0)
        unmodelled = np.where(lump < 0, np.log(self._shape.bulk(scaled) + _TINY) + stretch, 0)
        return np.log1p(-self._unmodelled) + chance + modelled, np.log(self._unmodelled) + chance + unmodelled

    def _wrong_kinds(self, labels: np.ndarray, guess: Guess) -> np.ndarray:
        predicted, lump = self._scale.inverse(guess.mean), self._lumps.which(labels)
        size = (np.abs(labels - predicted) / self._spread).clip(1e-9, 1e100)
        positive = (labels > 0) & (predicted > 0) & self._ratios
        top = np.where(positive, labels, 1)
        log_ratio = np.abs(np.log(top) - np.log(np.where(positive, predicted, 1)))
        kinds = np.column_stack(
            [
                self._shape.usual(self._scale.forward(labels)) * self._scale.slope(labels),
                _normal(size, 1) / self._spread,
                1 / (2 * np.pi * (1 + np.square(size / 2)) * self._spread),
                positive * _normal(log_ratio, 1.5) / top,
                *(positive * _normal(log_ratio - np.log(ratio), 0.15) / (2 * top) for ratio in _ERROR_RATIOS),
                *(_normal(np.log(size / each), 0.3) / (2 * size * self._spread) for each in _ERROR_SIZES),
            ]
        )
        # Only another row's label is likely to hit a lump exactly.
        kinds[lump >= 0] = np.r_[1, np.full(kinds.shape[1] - 1, 0.03)]
        kinds[:, 0] *= self._lumps.shares[lump]
        kinds[lump >= 0, 1:] *= self._lumps.shares[lump[lump >= 0], None]
        return kinds


def _normal(values: np.ndarray, deviation: float) -> np.ndarray:
    return np.exp(-0.5 * np.minimum(np.square(values / deviation), 1400)) / (deviation * np.sqrt(2 * np.pi))
