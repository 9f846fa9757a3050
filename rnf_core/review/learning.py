"""Scoring again, with corrected labels in place and kept ones trusted."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rnf_core.base.progress import Progress, silent
from rnf_core.data.dataset import Dataset
from rnf_core.findings.pipeline import rank
from rnf_core.findings.ranking import Ranking
from rnf_core.score.settings import Settings


def rank_with_verdicts(
    dataset: Dataset, settings: Settings, outcomes: pd.DataFrame, progress: Progress = silent
) -> Ranking:
    """The ranking still shows each label as the file has it, so that decisions keep their meaning."""
    rows = {action: outcomes.index[outcomes["action"] == action] for action in ("keep", "correct", "remove")}
    labels = dataset.labels.copy()
    labels[rows["correct"]] = outcomes.loc[rows["correct"], "value"]
    labels[np.isnan(dataset.labels)] = np.nan
    trusted = np.isin(np.arange(len(labels)), rows["keep"].union(rows["correct"]))
    revised = replace(dataset, labels=labels).without(dict.fromkeys(rows["remove"], "A reviewer removed it."))
    ranking = rank(revised, settings, trusted=trusted, progress=progress)
    too_high = np.where(
        labels == dataset.labels, ranking.column("too_high"), dataset.labels > ranking.column("suggested")
    )
    shown_rows = ranking.rows.assign(label=dataset.labels, too_high=too_high)
    return replace(ranking, rows=shown_rows, learnt_rows=[int(row) for each in rows.values() for row in each])
