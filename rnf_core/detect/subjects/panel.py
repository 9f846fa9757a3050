"""Several raters of each item: every rater's bias and reliability, and a consensus label."""

from typing import Any

import numpy as np
import pandas as pd

from rnf_core.base.labels import precision, robust_spread
from rnf_core.features.dataset import Dataset
from rnf_core.models.confusions import Ratings
from rnf_core.models.ridge.others import robust_weights
from rnf_core.models.votes import Votes

_ROUNDS = 6
_PRIOR_LABELS = 3  # a rater starts as the usual one, with the weight of this many labels
_CLEARLY = 3.0  # in standard errors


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


def panel_codes(dataset: Dataset, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """These labelled rows' items and raters, from 0, if items were rated several times.

    With no column of raters, all the labels count as one rater's. Subjects that are followed in time change
    between their labels, so they make no panel.
    """
    name, subjects = rater_column(dataset), dataset.subjects
    if subjects is None or (name is None and dataset.time is not None):
        return None
    items = pd.factorize(np.where(subjects[rows] >= 0, subjects[rows], -1 - rows))[0]
    if np.mean(np.bincount(items)[items] > 1) < 0.5:
        return None
    return items, np.zeros(len(rows), dtype=int) if name is None else pd.factorize(
        dataset.sources[name][rows]
    )[0]


def unanimous(dataset: Dataset) -> np.ndarray:
    """Whether each label is one that all of its item's raters gave, where there are several."""
    if rater_column(dataset) is None or dataset.subjects is None:
        return np.zeros(len(dataset.labels), dtype=bool)
    by_item = pd.Series(dataset.labels).groupby(dataset.subjects)
    is_shared = (by_item.transform("count") > 1) & (by_item.transform("min") == by_item.transform("max"))
    return is_shared.to_numpy() & (dataset.subjects >= 0) & ~np.isnan(dataset.labels)


def raters(dataset: Dataset) -> pd.DataFrame | None:
    """A line for each rater, the least reliable first, or None where there is no panel.

    `bias` is how much higher they rate than the others, `scatter` the deviation of what is left,
    `reliability` their rank correlation with the others' consensus, and `weight` their say in it.
    """
    if (name := rater_column(dataset)) is None:
        return None
    if dataset.label_type.is_class:
        return _raters_of_classes(dataset, name)
    panel = Panel(dataset, name)
    table = panel.raters.assign(rater=[dataset.level_names(name)[code] for code in panel.raters.index])
    columns = ["rater", "labels", "bias", "scatter", "reliability", "reversed", "weight"]
    return table[columns].sort_values("reliability", kind="stable", ignore_index=True)


def _raters_of_classes(dataset: Dataset, name: str) -> pd.DataFrame | None:
    """Their `reliability` is how often they give the class on which the others agree."""
    classes = dataset.label_type.places(dataset.label_type.merged(dataset.labels))
    rows = np.flatnonzero((classes >= 0) & (dataset.sources[name] >= 0))
    if (codes := panel_codes(dataset, rows)) is None:
        return None
    others = Votes(Ratings(*codes, classes[rows]), len(dataset.label_type.values)).by_the_others
    agrees = pd.Series(others.argmax(axis=1) == classes[rows], dtype=float).where(
        np.bincount(codes[0])[codes[0]] > 1
    )
    table = agrees.groupby(np.array(dataset.level_names(name))[dataset.sources[name][rows]]).agg(
        labels="size", reliability="mean"
    )
    return (
        table.rename_axis("rater").reset_index().sort_values("reliability", kind="stable", ignore_index=True)
    )


def rater_summaries(dataset: Dataset) -> list[dict[str, Any]]:
    """The raters as `--json` gives them. A figure that cannot be measured is None."""
    if (table := raters(dataset)) is None:
        return []
    table = (
        table.rename(columns={"rater": "name"})
        .reindex(columns=["name", "labels", "bias", "reliability"])
        .round(4)
    )
    return table.astype(object).where(table.notna(), None).to_dict("records")


class Panel:
    """Judges the raters by the others' consensus and the consensus by the raters, in turn."""

    def __init__(self, dataset: Dataset, name: str | None) -> None:
        assert dataset.subjects is not None
        rows = np.flatnonzero((dataset.subjects >= 0) & ~np.isnan(dataset.labels))
        self._item = dataset.subjects[rows]
        self._rater = np.zeros(len(rows), dtype=int) if name is None else dataset.sources[name][rows]
        self._labels = self._fair = dataset.labels[rows]
        self._floor = max(0.02 * robust_spread(self._labels), 0.3 * precision(self._labels))
        middle = pd.Series(self._labels).groupby(self._item).transform("median").to_numpy()
        self._weights = robust_weights(self._labels - middle, np.ones(len(rows), dtype=bool)) + 0.01
        for _ in range(_ROUNDS):
            self._judge_raters()

    def items(self) -> pd.DataFrame:
        terms = {"mass": self._weights, "total": self._weights * self._fair, "labels": 1}
        sums = pd.DataFrame(terms).groupby(self._item, sort=False).sum()
        error = np.minimum(self._usual / np.sqrt(sums["mass"]), robust_spread(self._fair))
        on_the_scale = (sums["total"] / sums["mass"]).clip(self._labels.min(), self._labels.max())
        return pd.DataFrame({"consensus": on_the_scale, "standard_error": error, "labels": sums["labels"]})

    def _judge_raters(self) -> None:
        total, mass, count = (
            np.bincount(self._item, each)[self._item] - each
            for each in (self._weights * self._fair, self._weights, np.ones(len(self._item)))
        )
        others = pd.Series(np.where(count > 0, total / np.maximum(mass, 1e-12), np.nan))
        labels = pd.Series(self._labels)
        own = labels.where(others.notna())
        overlap = self._of_rater(own, "count")
        reliability = self._correlation(own, others)
        is_reversed = reliability * np.sqrt(overlap) < -_CLEARLY
        upright = labels.where(
            ~is_reversed, np.quantile(labels, [0.01, 0.99], method="nearest").sum() - labels
        )
        gaps = upright - others
        middle = self._of_rater(gaps, "median")
        reach = 2.5 * max(float((gaps - middle).abs().quantile(0.68)), self._floor)
        bias = self._of_rater(middle + (gaps - middle).clip(-reach, reach), "mean")
        bias = ((bias - bias.median()) * overlap / (overlap + _PRIOR_LABELS)).fillna(0)
        misses = (gaps - bias).abs()
        self._usual = max(float(misses.quantile(0.68)), self._floor)
        squares = self._of_rater(np.minimum(misses, 3 * self._of_rater(misses, "median") + reach) ** 2, "sum")
        scatter = np.sqrt((squares + _PRIOR_LABELS * self._usual**2) / (overlap + _PRIOR_LABELS)).clip(
            self._floor
        )
        weight = (scatter.median() / scatter) ** 2
        self._fair = (upright - bias).to_numpy()
        self._weights = (
            weight / (1 + (misses.fillna(0) / (2.5 * scatter)).clip(0, 1e3) ** 4)
        ).to_numpy() + 1e-6
        columns = {"bias": bias, "scatter": scatter, "reliability": reliability, "reversed": is_reversed}
        by_row = pd.DataFrame(columns | {"weight": weight, "labels": self._of_rater(labels, "size")})
        self.raters = by_row.groupby(self._rater).first().drop(index=-1, errors="ignore")

    def _of_rater(self, values: pd.Series, statistic: str) -> pd.Series:
        return values.groupby(self._rater).transform(statistic)

    def _correlation(self, left: pd.Series, right: pd.Series) -> pd.Series:
        """Of ranks, within each rater, so that one typo does not decide it."""
        left, right = (each.groupby(self._rater).rank() for each in (left, right))
        left, right = (each - self._of_rater(each, "mean") for each in (left, right))
        spread = np.sqrt(self._of_rater(left**2, "sum") * self._of_rater(right**2, "sum"))
        return self._of_rater(left * right, "sum") / spread.where(spread > 0)
