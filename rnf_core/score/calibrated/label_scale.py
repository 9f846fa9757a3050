"""The scale on which labels are modelled: plain, logarithmic, or in between."""

from dataclasses import dataclass

import numpy as np

from rnf_core.base.labels import robust_spread

_MOST_GRADES = 20


def between_grades(labels: np.ndarray, step: float) -> np.ndarray:
    """On a short scale of grades, the one-off labels that are neither a grade nor half a grade."""
    if not step:
        return np.zeros(len(labels), dtype=bool)
    on_scale = np.abs(2 * labels / step - np.round(2 * labels / step)) < 1e-6
    is_short_scale = np.ptp(np.quantile(labels[on_scale], [0.01, 0.99])) <= _MOST_GRADES * step
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    one_off = counts[codes] < 3
    # Fractions that recur, such as averages or converted units, show that the scale has no fixed grades.
    has_grades = is_short_scale and np.mean(~on_scale & ~one_off) < 0.01
    return ~on_scale & one_off & has_grades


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

    def forward(self, labels: np.ndarray) -> np.ndarray:
        return ((labels if self.knee is None else np.arcsinh(labels / self.knee)) - self.centre) / self.spread

    def inverse(self, values: np.ndarray) -> np.ndarray:
        bent = values * self.spread + self.centre
        return bent if self.knee is None else np.sinh(bent.clip(-300, 300)) * self.knee

    def slope(self, labels: np.ndarray) -> np.ndarray:
        return (np.ones_like(labels) if self.knee is None else 1 / np.hypot(labels, self.knee)) / self.spread


def candidate_scales(labels: np.ndarray, step: float) -> list[LabelScale]:
    """The plain scale first. Logarithms are tried where the labels are mostly positive."""
    scales = [LabelScale.fitted(labels)]
    if np.mean(labels >= 0) > 0.7 and (labels > 0).any():
        median = float(np.median(labels[labels > 0]))
        # A knee below the precision would stretch the gap between 0 and 1 beyond all the rest.
        knees = sorted({max(median * share, step) for share in (1, 0.3, 0.1, 0.02)})
        scales += [LabelScale.fitted(labels, knee) for knee in knees]
    return scales
