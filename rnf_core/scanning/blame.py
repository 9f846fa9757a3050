"""Every column in turn, and then the blame: one bad cell makes its whole row look wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from rnf_core.base.progress import Progress
from rnf_core.detect.contract import LIKELY
from rnf_core.explain.reasons import plain_reason
from rnf_core.features.dataset import Dataset
from rnf_core.scanning.column import ColumnModel

# Log odds. Each column's detector takes the damage done by other columns' errors for errors of its own,
# and so expects too many. A usual value that only misfits its row is more often a rare row than a typo.
# Both were set on the benchmark's development tables.
_DISCOUNT, _USUAL_DISCOUNT = 3.0, 3.5
_OWN_WEIGHT = 3  # of a cell's own evidence, on a log scale, against what its repair leaves unexplained
_CANDIDATE_FROM = -1.0
_STRONGEST = 12.0  # beyond this, a detector's certainty says nothing more
_MOST_IN_A_ROW = 3


def suspect_cells(table: Dataset, names: Sequence[str], progress: Progress) -> pd.DataFrame:
    """`row`, `column`, `value`, `probability`, `suggested` and `reason`, in no order."""
    models = {}
    for number, name in enumerate(names):
        progress(0.95 * number / len(names), f"Scanning {name!r}: column {number + 1} of {len(names)}")
        models[name] = ColumnModel(table, name)
    progress(0.95, "Finding the column at fault")
    return explained(blamed(table, models), models)


def blamed(table: Dataset, models: Mapping[str, ColumnModel]) -> pd.DataFrame:
    """In each suspect row, the cell whose repair best clears the others; then any that it does not clear."""
    odds = pd.DataFrame({name: model.log_odds for name, model in models.items()})
    odds, found = odds.where(odds >= _CANDIDATE_FROM), []
    numbers = {name: values.copy() for name, values in table.numbers.items()}
    for _ in range(_MOST_IN_A_ROW):
        if (odds := odds[expit(odds.max(axis=1) - _DISCOUNT) >= LIKELY]).empty:
            break
        trials = odds.stack().dropna().rename_axis(["row", "column"]).rename("own").reset_index()
        after = _after_repairs(replace(table, numbers=numbers), models, trials, odds)
        unexplained = np.logaddexp(0, after.fillna(-np.inf).clip(upper=_STRONGEST)).sum(axis=1)
        trials["merit"] = (
            np.log1p(trials["own"].clip(0)) * _OWN_WEIGHT + trials["own"].clip(upper=0) - unexplained
        )
        best = trials.loc[trials.groupby("row")["merit"].idxmax()]
        for name, part in best.groupby("column"):
            rows = part["row"].to_numpy()
            discount = _DISCOUNT + _USUAL_DISCOUNT * models[name].is_usual[rows]
            discount[models[name].is_a_setting[rows]] = np.inf  # rare among its like, but no typo
            found.append(part.assign(probability=expit(part["own"] - discount)))
            numbers[name][rows] = models[name].expected[rows]
        odds = after.loc[best.index].set_axis(best["row"].to_numpy())
    cells = (
        pd.concat(found, ignore_index=True)
        if found
        else pd.DataFrame(columns=["row", "column", "probability"])
    )
    return cells[cells["probability"] >= LIKELY]


def explained(cells: pd.DataFrame, models: Mapping[str, ColumnModel]) -> pd.DataFrame:
    parts = []
    for name, part in cells.groupby("column"):
        rows = models[name].explained(part["row"].to_numpy())
        said = rows[["remark", "label", "suggested", "low", "high"]].itertuples(index=False)
        reasons = [remark or plain_reason(*values) for remark, *values in said]
        values = {"value": rows["label"].to_numpy(), "suggested": rows["suggested"].to_numpy()}
        parts.append(part.assign(**values, reason=reasons))
    return pd.concat(parts) if parts else cells


def _after_repairs(
    table: Dataset, models: Mapping[str, ColumnModel], trials: pd.DataFrame, odds: pd.DataFrame
) -> pd.DataFrame:
    """For each trial, the log odds of its row's other suspect cells once its own cell is as expected."""
    rows = trials["row"].to_numpy()
    repaired = table.take(rows)
    numbers = dict(repaired.numbers)
    for name, model in models.items():
        numbers[name] = np.where(trials["column"] == name, model.expected[rows], numbers[name])
    repaired = replace(repaired, numbers=numbers, features=table.encoder.encode(repaired.cells, numbers))
    after = pd.DataFrame(np.nan, trials.index, odds.columns)
    for name, model in models.items():
        before = odds.loc[rows, name].to_numpy()
        if (asked := ~np.isnan(before) & (trials["column"] != name).to_numpy()).any():
            after.loc[asked, name] = np.minimum(before[asked], model.log_odds_in(repaired.take(asked)))
    return after
