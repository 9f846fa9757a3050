"""Several raters of each item: every rater's bias and reliability, and a consensus label."""

import numpy as np
import pandas as pd

from rnf_core.data.dataset import Dataset


def rater_column(dataset: Dataset) -> str | None:
    """The source whose levels label the same subjects, most of them once each, if there is one."""
    if dataset.subjects is None:
        return None
    for name, codes in dataset.sources.items():
        known = (dataset.subjects >= 0) & (codes >= 0) & ~np.isnan(dataset.labels)
        pairs = pd.unique(dataset.subjects[known].astype(np.int64) * (codes.max() + 1) + codes[known])
        items = pairs // (codes.max() + 1)
        if len(pairs) >= 0.8 * known.sum() > 0 and np.mean(np.bincount(items)[items] >= 2) >= 0.5:
            return name
    return None
