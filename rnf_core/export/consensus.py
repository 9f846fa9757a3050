"""One label for each item that several raters judged."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.detect.subjects.panel import consensus
from rnf_core.export.cleaned import plan_cleaning
from rnf_core.store.saved import SavedAudit


def consensus_table(audit: SavedAudit) -> pd.DataFrame:
    """With corrections in place, and without the removed rows."""
    changes, labels = plan_cleaning(audit).changes, audit.labels.copy()
    labels[list(changes.corrections)] = list(changes.corrections.values())
    labels[list(changes.dropped)] = np.nan
    if (table := consensus(replace(audit.dataset, labels=labels))) is None:
        raise InputError(
            "A consensus needs several raters of each item. "
            "Give the rater's column the role source, and the item's the role subject (--role)."
        )
    return table
