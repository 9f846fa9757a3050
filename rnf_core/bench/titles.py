"""What readers see in place of the short names in a results table."""

import pandas as pd

from rnf_core.bench.models import MODELS
from rnf_core.detect.methods import METHODS

_TITLES = {
    **{name: method.title for name, method in METHODS.items()},
    "nof": "No filtering",
    "oracle": "Oracle",
    **MODELS,
    "all": "All models",
    "uniform-1": "U(−1, 1)",
    "uniform-1.5": "U(−1.5, 1.5)",
    "normal-1": "N(0, 1)",
    "normal-1.5": "N(0, 1.5)",
    "laplace-1": "Laplace(0, 1)",
    "laplace-1.5": "Laplace(0, 1.5)",
    "two-sided": "±N(1, 0.3)",
    "lopsided": "N(1, 0.1) or N(−1.2, 0.5)",
    "gamma": "Removed",
    "precision": "Precision",
    "recall": "Recall",
    "average_precision": "Average precision",
    "seconds": "Seconds",
}


def title(name: object) -> str:
    return _TITLES.get(str(name), str(name))


def titled(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(index=title, columns=title).rename_axis(index=None, columns=None)
