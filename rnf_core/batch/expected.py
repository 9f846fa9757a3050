"""Where each row's right label should lie, and how far other values miss it."""

from dataclasses import dataclass

import numpy as np

from rnf_core.schema.label_types import LabelType


@dataclass(frozen=True)
class Expected:
    """What right labels would be. `leeway` is the miss that each row's odd features excuse."""

    suggested: np.ndarray
    low: np.ndarray
    high: np.ndarray
    leeway: np.ndarray
    finest: float  # no range is taken as narrower
    label_type: LabelType

    def gaps(self, labels: np.ndarray) -> np.ndarray:
        return self.label_type.difference(labels, self.suggested)

    def excused(self, labels: np.ndarray) -> np.ndarray:
        """The labels, each moved towards its suggestion by its leeway."""
        gaps = self.gaps(labels)
        moved = labels - gaps.clip(-self.leeway, self.leeway)
        if self.label_type.values:  # a grade moves by whole steps, and what is no grade has no excuse
            moved = np.where(np.isin(labels, self.label_type.values), self.label_type.nearest(moved), labels)
        return np.where(self.leeway > 0, moved, labels)

    def misses(self, labels: np.ndarray) -> np.ndarray:
        """Signed, and 1 at either end of the range."""
        gaps = self.gaps(self.excused(labels))
        side = np.where(gaps > 0, self.high - self.suggested, self.suggested - self.low)
        return gaps / np.maximum(np.maximum(side, (self.high - self.low) / 4), self.finest)
