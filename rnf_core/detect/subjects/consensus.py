"""One label for each item that several people rated, and the items that most need one more rating."""

import numpy as np
import pandas as pd

from rnf_core.detect.subjects.panel import Panel, panel_codes, rater_column
from rnf_core.features.dataset import Dataset
from rnf_core.models.confusions import Confusions, Ratings
from rnf_core.models.ridge.basis import basis
from rnf_core.models.ridge.fit import RidgeFit
from rnf_core.models.text_ridge import TextRidge
from rnf_core.models.votes import Votes

_LABELS_PER_CELL = 2  # of a rater's table of confusions. With fewer, only their bias and scatter are learnt
_FEWEST_ITEMS = 30  # to learn from their features


def has_consensus(dataset: Dataset) -> bool:
    """Subjects that are measured again, by nobody in particular, are no panel."""
    rows = np.flatnonzero(~np.isnan(dataset.labels))
    is_rated = bool(dataset.label_type.values or rater_column(dataset))
    return is_rated and panel_codes(dataset, rows) is not None


def consensus(dataset: Dataset) -> pd.DataFrame | None:
    """A line for each item, in the file's order: `item`, `consensus`, its `standard_error`, the number of
    `labels`, and `rate_next`, which is 1 for the item that most needs another. Grades also get a `mean`,
    and classes have the consensus's `probability` in place of its standard error."""
    subjects, scale = dataset.subjects, dataset.label_type
    if subjects is None or dataset.subject_name is None:
        return None
    is_usable = np.isin(dataset.labels, scale.values) if scale.values else ~np.isnan(dataset.labels)
    rows = np.flatnonzero(is_usable & (subjects >= 0))
    if not rows.size or (codes := panel_codes(dataset, rows)) is None:
        return None
    if scale.is_class:
        items = _of_classes(dataset, rows, *codes).set_axis(pd.unique(subjects[rows]))
    elif scale.values and len(rows) >= _LABELS_PER_CELL * len(scale.values) ** 2 * (codes[1].max() + 1):
        items = _of_grades(dataset, rows, *codes).set_axis(pd.unique(subjects[rows]))
    else:
        items = Panel(dataset, rater_column(dataset)).items()
        if scale.values:
            means = items["consensus"].to_numpy()
            items = items.assign(consensus=scale.spelt(scale.nearest(means)), mean=means)
    names = dataset.level_names(dataset.subject_name)
    items.insert(0, "item", [names[code] for code in items.index])
    need = (
        (1 - items["probability"] if scale.is_class else items["standard_error"])
        .round(9)
        .rank(method="min", ascending=False)
        .astype(int)
    )
    return items.assign(rate_next=need).reset_index(drop=True)


def _of_classes(dataset: Dataset, rows: np.ndarray, items: np.ndarray, raters: np.ndarray) -> pd.DataFrame:
    scale = dataset.label_type
    truth = Votes(
        Ratings(items, raters, scale.places(scale.merged(dataset.labels[rows]))), len(scale.values)
    ).truth
    likeliest = scale.spelt(np.array(scale.values)[truth.argmax(axis=1)])
    return pd.DataFrame(
        {"consensus": likeliest, "probability": truth.max(axis=1), "labels": np.bincount(items)}
    )


def _of_grades(dataset: Dataset, rows: np.ndarray, items: np.ndarray, raters: np.ndarray) -> pd.DataFrame:
    values = np.array(dataset.label_type.values)
    ratings = Ratings(items, raters, np.searchsorted(values, dataset.labels[rows]))
    panel = Confusions(ratings, len(values), _hints(dataset, rows, items))
    # What one more rater, a usual one, would say. Its median is the grade that is least often far off.
    said, means = panel.truth @ panel.usual, panel.usual @ values
    mean = panel.truth @ means
    return pd.DataFrame(
        {
            "consensus": dataset.label_type.spelt(values[(said.cumsum(axis=1) < 0.5).sum(axis=1)]),
            "standard_error": np.sqrt(np.maximum(panel.truth @ means**2 - mean**2, 0)),
            "labels": np.bincount(items),
            "mean": mean,
        }
    )


def _hints(dataset: Dataset, rows: np.ndarray, items: np.ndarray) -> np.ndarray | None:
    """Each item's mean label, as its features predict it without its own labels."""
    first = rows[np.unique(items, return_index=True)[1]]
    features = dataset.features_without([str(dataset.subject_name), *dataset.sources]).take(first)
    if len(first) < _FEWEST_ITEMS or not (features.values.size or features.words.size):
        return None
    means, each = np.bincount(items, dataset.labels[rows]) / np.bincount(items), np.arange(len(first))
    extra = np.empty((len(first), 0))
    if features.words.size:
        extra = TextRidge(features.words, each).fit(means, np.ones(len(first)))[0][:, None]
        if not features.values.size:
            return extra[:, 0]
    return RidgeFit(basis(features, means, extra), means, each >= 0, None).held_out(each).predicted
