"""Suspect cells across a table's number columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.base.progress import Progress, silent
from rnf_core.base.wording import counted
from rnf_core.detect.problem import FEWEST_ROWS
from rnf_core.features.dataset import Dataset, build_dataset
from rnf_core.features.inputs import Inputs
from rnf_core.io.cells.numbers import read_numbers
from rnf_core.io.table import Table, find_column, frame_table, unique_names
from rnf_core.scanning.blame import suspect_cells
from rnf_core.schema.censored import censored_sides
from rnf_core.schema.roles import MEASURED_ROLES, Role
from rnf_core.schema.row_names import RowNames
from rnf_core.schema.survey import Plan

COLUMNS = ["row", "column", "value", "probability", "suggested", "reason"]
_MOST_COLUMNS = 100  # each costs an audit
_MOST_CORRELATED = 6  # columns that were not asked for, but may be to blame


@dataclass(frozen=True)
class Scan:
    cells: pd.DataFrame
    columns: Sequence[str]
    rows: int
    notes: Sequence[str]

    def counts(self) -> dict[str, int]:
        """Suspect cells in each scanned column, most first."""
        found = self.cells["column"].value_counts()
        return {
            name: int(found.get(name, 0)) for name in sorted(self.columns, key=lambda n: -found.get(n, 0))
        }

    def summary(self) -> dict[str, Any]:
        """As `rnf scan --json` prints it."""
        cells = self.cells.astype(object).where(self.cells.notna(), None).to_dict("records")
        found = {"message": self.sentence(), "rows": self.rows, "columns": self.counts()}
        return found | {"cells": cells, "warnings": list(self.notes)}

    def sentence(self) -> str:
        scope = f"{counted(len(self.columns), 'column')} of {counted(self.rows, 'row')}"
        return f"Scanned {scope}: {counted(len(self.cells), 'suspect cell')}."


def scan(data: Any, columns: Sequence[Any] | None = None) -> pd.DataFrame:
    """The suspect cells of a data frame's or a file's number columns, most suspect first.

    Parameters
    ----------
    data : data frame or path
    columns : list, optional
        The columns to scan. By default, every number column.

    Returns
    -------
    data frame
        With `row` (a position), `column`, `value`, `probability`, `suggested`, `reason` and `row_name`, which
        is the row's key or its line in the file.

    Examples
    --------
    >>> from plotly.data import iris
    >>> flowers = iris()
    >>> flowers.loc[70, "sepal_width"] = 32
    >>> scan(flowers).iloc[0][["row_name", "column"]].tolist()
    ['row 70', 'sepal_width']
    """
    asked = (
        [columns]
        if isinstance(columns, str)
        else [str(name) for name in ([] if columns is None else columns)]
    )
    if isinstance(data, str | Path):
        return scan_file(Inputs(str(data)), asked).cells
    if np.ndim(data) != 2:
        raise InputError("Give a data frame, a two-dimensional array or a file's path.")
    return scan_table(frame_table(pd.DataFrame(data)), Plan(""), asked).cells


def scan_file(inputs: Inputs, columns: Sequence[str] = (), progress: Progress = silent) -> Scan:
    progress(0, "Reading the data")
    source = inputs.open()
    pictures = () if source.image_column is None else (source.image_column,)
    plan = replace(inputs.plan, ignore=(*inputs.plan.ignore, *pictures))
    return scan_table(source.table, plan, columns, progress)


def scan_table(table: Table, plan: Plan, columns: Sequence[str] = (), progress: Progress = silent) -> Scan:
    asked = list(dict.fromkeys(find_column(table.cells.columns, name) for name in columns))
    dataset = _unlabelled(table, plan, asked)
    # A regression on all of the texts' components would be too slow to repeat for every column.
    dataset = replace(dataset, features=replace(dataset.features, words=dataset.features.leading_words))
    usable = [c.name for c in dataset.columns if c.role in MEASURED_ROLES and _varies(dataset, c.name)]
    if lacking := [repr(name) for name in asked if name not in usable]:
        raise InputError(f"There are too few different numbers to scan in {listed(lacking)}. Leave it out.")
    if not (names := asked or usable):
        raise InputError(
            f"There is no number column to scan. One needs {FEWEST_ROWS} rows and 3 different values."
        )
    if len(names) > _MOST_COLUMNS:
        raise InputError(
            f"A scan takes at most {_MOST_COLUMNS} columns, not {len(names):,}. Name some (--column)."
        )
    found = suspect_cells(dataset, [*names, *_most_correlated(dataset, names, usable)], progress)
    parts = [found[found["column"].isin(names)], *(_strays(table.cells[name], plan) for name in names)]
    cells = pd.concat(
        [part.reindex(columns=COLUMNS) for part in parts if len(part)] or [pd.DataFrame(columns=COLUMNS)]
    )
    kinds = dict(zip(COLUMNS, (int, "str", float, float, float, "str"), strict=True))
    cells = cells.astype(kinds).sort_values(
        ["probability", "row"], ascending=[False, True], ignore_index=True
    )
    cells["row_name"] = pd.array(RowNames.of(table, dataset.columns[:-1]).names(cells["row"]), dtype="str")
    return Scan(cells, names, len(table.cells), [*dataset.notes, *_skipped_note(dataset, usable, asked)])


def _unlabelled(table: Table, plan: Plan, asked: Sequence[str]) -> Dataset:
    """Every column is a feature, so the label is a stand-in."""
    label = unique_names(["label"], table.cells.columns)[0]
    table = replace(table, cells=table.cells.assign(**{label: 0.0}))
    dataset = build_dataset(table, plan := replace(plan, label=label, kind=None, order=()))
    if others := [c.name for c in dataset.columns if c.name in asked and c.role not in MEASURED_ROLES]:
        return build_dataset(table, replace(plan, roles={**plan.roles, **dict.fromkeys(others, Role.NUMBER)}))
    return dataset


def _varies(dataset: Dataset, name: str) -> bool:
    values = dataset.numbers[name][~np.isnan(dataset.numbers[name] + dataset.labels)]
    return len(values) >= FEWEST_ROWS and len(np.unique(values)) > 2


def _most_correlated(dataset: Dataset, names: Sequence[str], usable: Sequence[str]) -> list[str]:
    """The other columns that go most closely with these."""
    if not (others := [name for name in usable if name not in names]):
        return []
    ranks = pd.DataFrame(dataset.numbers).iloc[:: max(1, len(dataset.labels) // 2_000)].rank()
    closeness = pd.concat([ranks[others].corrwith(ranks[name]).abs() for name in names], axis=1).max(axis=1)
    return closeness.nlargest(_MOST_CORRELATED).index.tolist()


def _strays(cells: pd.Series, plan: Plan) -> pd.DataFrame:
    """Cells such as `1O.5`. A limit, such as `<5`, is no mistake."""
    read = read_numbers(cells, plan.decimal)
    rows = np.flatnonzero(read.unreadable & (censored_sides(cells, read) == 0))
    reasons = [f"{str(text)[:60]!r} is not a number." for text in cells.iloc[rows]]
    return pd.DataFrame({"row": rows, "column": cells.name, "probability": 1.0, "reason": reasons})


def _skipped_note(dataset: Dataset, usable: Sequence[str], asked: Sequence[str]) -> list[str]:
    skipped = [repr(c.name) for c in dataset.columns if c.role in MEASURED_ROLES and c.name not in usable]
    return (
        [f"Not scanned, having too few different numbers: {listed(skipped)}."]
        if skipped and not asked
        else []
    )
