"""Scoring again, with corrected labels in place and kept ones trusted."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from rnf_core.data.dataset import Dataset
from rnf_core.findings.ranking import Ranking
from rnf_core.review.decisions import FIRM, Action


def rank_with_verdicts(dataset: Dataset, outcomes: pd.DataFrame, rank: Callable[..., Ranking]) -> Ranking:
    """The ranking still shows each label as the file has it, so that decisions keep their meaning."""
    rows = {action: outcomes.index[outcomes["action"] == action] for action in FIRM}
    labels = dataset.labels.copy()
    labels[rows[Action.CORRECT]] = outcomes.loc[rows[Action.CORRECT], "value"]
    labels[np.isnan(dataset.labels)] = np.nan
    trusted = np.isin(np.arange(len(labels)), rows[Action.KEEP].union(rows[Action.CORRECT]))
    revised = replace(dataset, labels=labels).without(
        dict.fromkeys(rows[Action.REMOVE], "A reviewer removed it.")
    )
    ranking = rank(revised, trusted=trusted)
    too_high = np.where(
        labels == dataset.labels, ranking.column("too_high"), dataset.labels > ranking.column("suggested")
    )
    shown_rows = ranking.rows.assign(label=dataset.labels, too_high=too_high)
    return replace(ranking, rows=shown_rows, learnt_rows=[int(row) for each in rows.values() for row in each])
