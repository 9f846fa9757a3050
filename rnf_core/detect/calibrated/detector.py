"""The detector's front door: fit it to some rows, then score those or any others."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from rnf_core.base.errors import InputError
from rnf_core.detect.calibrated.angles import AngleFit
from rnf_core.detect.calibrated.passes import Fit
from rnf_core.detect.contract import Problem, Scoring


def score_calibrated(problem: Problem, *, model: Any) -> Scoring:
    return Detector.fit(problem, model).scoring()


@dataclass(frozen=True)
class Detector:
    _fitted: Fit | AngleFit

    @classmethod
    def fit(cls, problem: Problem, model: Any = None, *, trust: np.ndarray | None = None) -> "Detector":
        """`trust` is the chance that each label is right, if an earlier fit gave it. That saves a pass."""
        if len(np.unique(problem.groups)) < 2:
            raise InputError(
                "All rows are in one group, so nothing can judge them. Choose another group column."
            )
        # On small matrices, NumPy's and SciPy's thread pools only get in each other's way.
        is_heavy = problem.features.values.size > 1e6 and problem.features.values.shape[1] > 100
        with threadpool_limits(None if is_heavy else 1, "blas"):
            problem.progress(0, "Preparing the models")
            return cls((AngleFit if problem.period else Fit)(problem, model, trust))

    def scoring(self) -> Scoring:
        """Of the rows that it was fitted to, each predicted without its group."""
        with threadpool_limits(1, "blas"):
            return self._fitted.scoring()

    def score_new(self, batch: Problem) -> Scoring:
        """Of other rows, encoded alike. They influence neither the detector nor each other."""
        return self._fitted.scoring(batch)
