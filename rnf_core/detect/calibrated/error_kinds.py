"""The ways in which a label can be wrong, each with its density. EM learns how common each is."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rnf_core.detect.calibrated.residuals import student


class Miss(NamedTuple):
    """A label against its prediction."""

    size: np.ndarray  # their distance, in label standard deviations
    marginal: np.ndarray  # the density of that label among all, per standard deviation
    repeat_surprise: np.ndarray


class Stray(NamedTuple):
    """An error that leaves little trace of the right value. Its density is per standard deviation."""

    name: str
    prior: float
    density: Callable[[Miss], np.ndarray]


class Factor(NamedTuple):
    """The right value times `factor`, give or take the share `blur`. Its density is that of a right label
    at label / factor."""

    name: str
    prior: float
    factor: float
    blur: float = 0.0

    @property
    def leaves_zeros(self) -> bool:
        return self.factor >= 10 and not self.blur


def _normal(values: np.ndarray, deviation: float) -> np.ndarray:
    return np.exp(-0.5 * np.minimum(np.square(values / deviation), 1400)) / (deviation * np.sqrt(2 * np.pi))


def _wild(miss: Miss) -> np.ndarray:
    """Cauchy in the logarithm of the size: heavier than a right label's tail on any scale."""
    return student(np.arcsinh(miss.size / 2) / 1.5, 1) / (1.5 * np.hypot(miss.size, 2))


def _of_size(size: float) -> Stray:
    """Together these form a histogram of error sizes, with bins a factor of √2 apart."""
    return Stray(
        f"off by about {size}", 0.1, lambda miss: _normal(np.log(miss.size / size), 0.3) / (2 * miss.size)
    )


# The priors are relative weights. They are round guesses, which a handful of errors outweighs.
ROW_ABOVE = Stray("the row above", 0.2, lambda miss: miss.marginal * miss.repeat_surprise)
WILD = Stray("a wild value", 0.5, _wild)
STRAYS = (
    Stray("another row's label", 1, lambda miss: miss.marginal),
    ROW_ABOVE,
    Stray("a normal error", 1, lambda miss: _normal(miss.size, 1)),
    Stray("a wide normal error", 0.7, lambda miss: _normal(miss.size, 2)),
    WILD,
    *map(_of_size, (0.7, 1, 1.4, 2, 3)),
)
FACTORS = (
    Factor("point moved right", 0.3, 10),
    Factor("point moved two right", 0.15, 100),
    Factor("point moved three right", 0.1, 1_000),
    Factor("a digit too many", 0.3, 10, blur=0.15),
    Factor("point moved left, or a digit dropped", 0.4, 0.1, blur=0.15),
    Factor("point moved two left", 0.1, 0.01),
    Factor("doubled, or another unit", 0.03, 2, blur=0.08),
    Factor("halved, or another unit", 0.03, 0.5, blur=0.08),
)
