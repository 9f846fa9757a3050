"""One number column, judged as a label by all the others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rnf_core.detect.contract import Scoring
from rnf_core.detect.methods import DEFAULT_METHOD, fit
from rnf_core.detect.problem import scored_problem
from rnf_core.detect.rescoring import log_odds_of, new_problem, with_log_odds
from rnf_core.detect.settings import Settings
from rnf_core.explain.rows import row_table
from rnf_core.features.dataset import Dataset
from rnf_core.schema.label_copies import find_copy
from rnf_core.schema.roles import Role

_FITTED_ROWS = 3_000  # the others are judged as new rows, which costs far less
_UNUSUAL_SHARE = 0.02  # at each end
_SETTING_SHARE, _SETTING_ROWS = 0.1, 10


def as_label(table: Dataset, name: str, copies: Sequence[str]) -> Dataset:
    """`table` has every number column among its features. The `copies` of this one are left out."""
    columns = [
        replace(column, role=Role.LABEL, label_type="angle" if column.role is Role.ANGLE else "number")
        if column.name == name
        else column
        for column in table.columns
        if column.role is not Role.LABEL
    ]
    features = table.features_without([name, *copies])
    if not (features.values.size or features.words.size):  # alone, it can still hold wild values
        features = replace(features, values=np.zeros((len(table.labels), 1), np.float32))
    return replace(
        table,
        label_name=name,
        labels=np.where(np.isnan(table.labels), np.nan, table.numbers[name]),
        unscored={},
        columns=columns,
        numbers={other: values for other, values in table.numbers.items() if other != name},
        features=features,
    )


class ColumnModel:
    """`log_odds` and `expected` have an entry for each row: -inf and NaN where the cell is blank."""

    def __init__(self, table: Dataset, name: str) -> None:
        self.name, self._copies = name, _copies_of(table, name)
        self._dataset = as_label(table, name, self._copies)
        rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(self._dataset.labels)))
        own, rest = np.sort(rows[:_FITTED_ROWS]), np.sort(rows[_FITTED_ROWS:])
        self._problem = scored_problem(self._dataset.take(own), Settings())[0]
        self._detector = fit(DEFAULT_METHOD, self._problem)
        self._parts = [(own, self._problem, self._detector.scoring())]
        if len(rest):
            problem = new_problem(self._problem, self._dataset.take(rest))
            self._parts.append((rest, problem, self._detector.score_new(problem)))
        self.log_odds, self.expected = np.full(len(table.labels), -np.inf), np.full(len(table.labels), np.nan)
        for part, _, scoring in self._parts:
            self.log_odds[part], self.expected[part] = log_odds_of(scoring), scoring.suggested

    @property
    def is_usual(self) -> np.ndarray:
        """Whether each cell lies within the usual range of its column."""
        values = self._dataset.labels
        return values == values.clip(*np.nanquantile(values, [_UNUSUAL_SHARE, 1 - _UNUSUAL_SHARE]))

    @property
    def is_a_setting(self) -> np.ndarray:
        """Whether each cell holds a value that many rows share, as an experiment's settings do."""
        _, which, counts = np.unique(self._dataset.labels, return_inverse=True, return_counts=True)
        return counts[which] >= max(_SETTING_ROWS, _SETTING_SHARE * len(which))

    def log_odds_in(self, table: Dataset) -> np.ndarray:
        """The log odds that this column's cells in other rows are wrong."""
        rows = as_label(table, self.name, self._copies)
        return log_odds_of(self._detector.score_new(new_problem(self._problem, rows)))

    def explained(self, rows: np.ndarray) -> pd.DataFrame:
        """These rows of a `Ranking` in which they are the only suspects."""
        tables = []
        for part, problem, scoring in self._parts:
            is_suspect = np.isin(part, rows)
            flagged = with_log_odds(scoring, np.where(is_suspect, self.log_odds[part].clip(0), -np.inf))
            labels = np.where(np.isin(np.arange(len(self.expected)), part), self._dataset.labels, np.nan)
            table = row_table(
                replace(self._dataset, labels=labels), replace(problem, numbers={}), _alone(flagged), part
            )
            tables.append(table.loc[part[is_suspect]])
        return pd.concat(tables).loc[rows]


def _copies_of(table: Dataset, name: str) -> list[str]:
    """The columns that repeat this one on every row, and so would hide its errors."""
    own = table.numbers[name]
    copies = {other: find_copy(own, values) for other, values in table.numbers.items() if other != name}
    return [other for other, copy in copies.items() if copy and not copy.differs.any()]


def _alone(scoring: Scoring) -> Scoring:
    """Which cell is at fault is settled, so no reason should point to another column or row."""
    assert scoring.evidence is not None
    return replace(scoring, evidence=replace(scoring.evidence, inlier_numbers={}, is_batch=True))
