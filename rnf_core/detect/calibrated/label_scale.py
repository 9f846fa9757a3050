"""The scale on which labels are modelled: plain, logarithmic, or in between."""

from dataclasses import dataclass, replace

import numpy as np

from rnf_core.base.labels import robust_spread

_KNEES = (1, 0.3, 0.1, 0.02)  # as shares of the median positive label
_LEAST_RATIO = 1.8  # over a narrower span a logarithm is nearly straight
_NEAR = 5  # in standardised units
_LONG_TAIL = 2  # the 90% point lies this many times as far above the median as the 10% point below


@dataclass(frozen=True)
class LabelScale:
    """asinh(label / knee), standardised. Above the knee it is a logarithm, so that errors are ratios;
    unlike a logarithm it also takes zero and negative labels. With no knee it is linear."""

    knee: float | None
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def fitted(cls, labels: np.ndarray, knee: float | None = None) -> "LabelScale":
        bent = cls(knee).forward(labels)
        return cls(knee, float(np.median(bent)), robust_spread(bent))

    def reaching(self, labels: np.ndarray) -> "LabelScale":
        """Wide enough that these labels are not far out."""
        return replace(self, spread=self.spread * max(1, np.abs(self.forward(labels)).max(initial=0) / _NEAR))

    def forward(self, labels: np.ndarray) -> np.ndarray:
        return ((labels if self.knee is None else np.arcsinh(labels / self.knee)) - self.centre) / self.spread

    def inverse(self, values: np.ndarray) -> np.ndarray:
        bent = values * self.spread + self.centre
        return bent if self.knee is None else np.sinh(bent.clip(-300, 300)) * self.knee

    def slope(self, labels: np.ndarray) -> np.ndarray:
        return (np.ones_like(labels) if self.knee is None else 1 / np.hypot(labels, self.knee)) / self.spread


def candidate_scales(labels: np.ndarray, step: float) -> list[LabelScale]:
    """The plain scale first. Logarithms are tried where the labels are mostly positive and span a ratio."""
    scales = [LabelScale.fitted(labels)]
    low, high = np.quantile(labels, [0.05, 0.95])
    if np.mean(labels >= 0) > 0.7 and high > max(0, _LEAST_RATIO * low):
        median = float(np.median(labels[labels > 0]))
        # A knee below the precision would stretch the gap between 0 and 1 beyond all the rest.
        knees = sorted({max(median * share, step) for share in _KNEES})
        scales += [LabelScale.fitted(labels, knee) for knee in knees]
    return scales


def starting_scale(labels: np.ndarray, step: float) -> LabelScale:
    """Before any prediction, a long upper tail is the only sign that a logarithm is wanted."""
    scales, (low, middle, high) = candidate_scales(labels, step), np.quantile(labels, [0.1, 0.5, 0.9])
    return scales[-1 if high - middle > _LONG_TAIL * (middle - low) else 0]
