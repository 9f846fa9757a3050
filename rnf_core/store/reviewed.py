"""An audit's data as its review has left it, for whatever takes its labels to be right."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rnf_core.features.dataset import Dataset
from rnf_core.review.decisions import Action
from rnf_core.store.saved import SavedAudit


class Reviewed(NamedTuple):
    dataset: Dataset  # every row, with the corrections in place
    rows: np.ndarray  # those to rely on
    trusted: np.ndarray  # for each row, whether a reviewer confirmed its label
    usable: np.ndarray  # for each row that was not removed, whether it has a label


def reviewed(audit: SavedAudit) -> Reviewed:
    dataset, outcomes = audit.dataset, audit.outcomes().reindex(range(len(audit.labels)))
    trusted = outcomes["action"].isin([Action.KEEP, Action.CORRECT]).to_numpy()
    is_removed = (outcomes["action"] == Action.REMOVE).to_numpy()
    labels = outcomes["value"].fillna(pd.Series(dataset.labels)).to_numpy(dtype=float)
    # A source that is wrong as a whole would teach the models that its mistake is right.
    left_out = is_removed | (audit.chosen_ranking().by_cause & ~trusted)
    rows = np.flatnonzero(~np.isnan(dataset.labels) & ~left_out)
    return Reviewed(replace(dataset, labels=labels), rows, trusted, ~np.isnan(labels[~is_removed]))
