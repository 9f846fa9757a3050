"""A ramp that starts from nothing, and lasts to the line's end or to a recalibration."""

import numpy as np
from scipy.optimize import minimize

from rnf_core.detect.causes.cause import CauseKind
from rnf_core.detect.causes.repairs import Repair
from rnf_core.detect.causes.windows import peak
from rnf_core.models.ridge.fit import Expectation

_SAMPLE_ROWS = 500
_SEARCH = {"initial_simplex": [[0.3, 1], [0.7, 1], [0.3, 0.7]], "xatol": 3e-3, "fatol": 0.05}


def best_drift(
    labels: np.ndarray, at: np.ndarray, expected: Expectation, span: slice, cuts: np.ndarray
) -> tuple[slice, Repair, float]:
    """Its span, correct and gain. `span` is where a constant shift fits best: the ramp's upper part."""
    near = np.arange(max(0, 2 * span.start - span.stop - len(at) // 20), span.stop)
    near = near[:: 1 + len(near) // _SAMPLE_ROWS]
    nearby, middle, last = expected[near], (span.start + span.stop) // 2, at[span.stop - 1]
    duration = last - at[span.start] or 1
    height = 1.3 * float(np.median((labels - expected.predicted)[middle : span.stop]))

    def ramp(times: np.ndarray, longer: float, higher: float) -> np.ndarray:
        return height * higher * np.maximum(1 + (times - last) / (duration * np.exp(min(longer, 3))), 0)

    def loss(shape: np.ndarray) -> float:
        return -float(nearby.log_density(labels[near] - ramp(at[near], *shape)).sum())

    shifts = ramp(at, *minimize(loss, [0.3, 1], method="Nelder-Mead", options=_SEARCH).x)
    gains = Repair(CauseKind.DRIFT, shift=shifts).gains(labels, expected)
    start, ends = int((shifts != 0).argmax()), cuts[cuts > middle]
    found = slice(start, max(start + 1, ends[peak(np.r_[0, gains.cumsum()][ends])]))
    return found, Repair(CauseKind.DRIFT, shift=shifts[found]), float(gains[found].sum())
