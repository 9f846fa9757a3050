"""What the explanations are given, and what they give back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from rnf_core.base.wording import shown
from rnf_core.detect.contract import Evidence
from rnf_core.explain.typos import ErrorKind


@dataclass(frozen=True)
class Explanation:
    kind: ErrorKind | None
    sentence: str
    repair: float | None = None
    certainty: float = 0.0  # the probability that the repair is the very value that was meant
    cells: Mapping[str, float] = field(default_factory=dict)  # the other cells that the repair changes
    evidence: float = 0.0  # the probability that the label is wrong, by this explanation alone


@dataclass(frozen=True)
class Suspects:
    """Everything is indexed by scored row. `rows` lists the suspects, worst first."""

    rows: np.ndarray
    label_name: str
    labels: np.ndarray
    probability: np.ndarray
    suggested: np.ndarray
    low: np.ndarray
    high: np.ndarray
    step: float
    numbers: Mapping[str, np.ndarray]
    evidence: Evidence

    def window(self, rows: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
        """The values that a repair may take: the expected range, twice as wide, but not past a bound."""
        margin = np.maximum((self.high[rows] - self.low[rows]) / 2, self.step)
        least, most = self.evidence.bounds
        return np.maximum(self.low[rows] - margin, least), np.minimum(self.high[rows] + margin, most)

    def fits(self, row: int, value: float) -> bool:
        low, high = self.window(row)
        return bool(low <= value <= high)

    def explained(self, row: int, kind: ErrorKind, finding: str) -> Explanation:
        """For a cause that does not tell the right value."""
        label, suggested = shown(self.labels[row]), shown(self.suggested[row])
        return Explanation(kind, f"{label} {finding}: rows like this one have about {suggested}.")
