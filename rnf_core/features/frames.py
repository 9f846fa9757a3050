"""From arrays and data frames to a dataset."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from rnf_core.base.errors import InputError
from rnf_core.base.limits import Limit
from rnf_core.features.dataset import Dataset, build_dataset, group_codes, with_codes_as_classes
from rnf_core.features.encode import with_matrix
from rnf_core.features.probabilities import class_probabilities
from rnf_core.features.texts.words import TextOptions
from rnf_core.io.arrays import WIDEST_AS_COLUMNS
from rnf_core.io.panels import panel_roles, stacked
from rnf_core.io.table import FRAME, Reading, Table, frame_table, unique_names
from rnf_core.schema.label_types import CLASS
from rnf_core.schema.roles import holds_vectors
from rnf_core.schema.survey import Plan

_PAIRED_BY_POSITION = (
    "X and y have different indexes. Their rows were paired by position, "
    "so align them first if that is wrong."
)


@dataclass(frozen=True)
class Frames:
    """X and y as the user gave them. `matrix` is X, where that is wide enough to be an embedding."""

    features: pd.DataFrame
    labels: pd.Series
    matrix: np.ndarray | None = None
    roles: Mapping[str, str] = field(default_factory=dict)  # of the columns that stacking a panel adds

    @classmethod
    def of(cls, features: Any, labels: ArrayLike) -> "Frames":
        features, labels = as_pandas(features), as_pandas(labels)
        if isinstance(labels, pd.DataFrame) and labels.shape[1] > 1:
            return cls._of_panel(features, labels)
        series, matrix = as_series(labels, "y"), None
        if features is None:
            cells = pd.DataFrame(index=series.index)
        elif isinstance(features, pd.DataFrame | pd.Series):
            cells = pd.DataFrame(features)
        else:
            cells = _array_cells(features)
            if len(cells) == len(series):
                cells.index = series.index
            if cells.shape[1] > WIDEST_AS_COLUMNS and all(kind.kind in "fiub" for kind in set(cells.dtypes)):
                matrix = cells.to_numpy()
        if len(cells) != len(series) or not len(series):
            raise InputError(
                f"X has {len(cells):,} rows and y has {len(series):,}. Give one label for each row."
            )
        has_own_index = isinstance(labels, pd.Series | pd.DataFrame)
        return cls(cells, series.copy(deep=False) if has_own_index else series.set_axis(cells.index), matrix)

    @classmethod
    def _of_panel(cls, features: Any, labels: pd.DataFrame) -> "Frames":
        """With a column of labels for each rater, there is a row for each rating."""
        own = cls.of(features, labels.iloc[:, 0]).features
        wide = frame_table(pd.concat([own.reset_index(drop=True), labels.reset_index(drop=True)], axis=1))
        long, places = stacked(wide, list(wide.cells.columns[own.shape[1] :]))
        cells = long.cells.set_axis(own.index[places.rows])
        return cls(cells.iloc[:, :-1], cells.iloc[:, -1], None, panel_roles(long))

    @property
    def warnings(self) -> list[str]:
        return [] if self.features.index.equals(self.labels.index) else [_PAIRED_BY_POSITION]

    def joined(self) -> pd.DataFrame:
        """X's columns and then the label, under X's index."""
        name = self.labels.name
        if name is None:
            name = unique_names(["label"], map(str, self.features.columns))[0]
        frame = self.features.copy(deep=False)
        values = pd.Series(self.labels.array, frame.index, dtype=self.labels.dtype)
        frame.insert(frame.shape[1], name, values, allow_duplicates=True)
        return frame

    def table(self) -> Table:
        """The label comes last."""
        cells = (self.features if self.matrix is None else self.features.iloc[:, :0]).reset_index(drop=True)
        *names, label = unique_names(
            [*cells.columns, "label" if self.labels.name is None else self.labels.name]
        )
        return Table(cells.set_axis(names, axis=1).assign(**{label: self.labels.array}), Reading(FRAME))

    def dataset(
        self,
        roles: Mapping[Any, str] | None = None,
        groups: ArrayLike | None = None,
        predictions: ArrayLike | None = None,
        choices: Plan | None = None,
        cache: Path | None = None,
    ) -> tuple[Dataset, Plan]:
        """Of the `choices`, those about the label's kind and the text model apply."""
        table, choices = self.table(), choices or Plan("")
        roles = {**self.roles, **{str(name): role for name, role in (roles or {}).items()}}
        plan = Plan(
            table.cells.columns[-1],
            roles=roles,
            kind=choices.kind,
            order=choices.order,
            text_model=choices.text_model,
        )
        dataset = build_dataset(table, plan, has_matrix=self.matrix is not None, texts=TextOptions(cache))
        rows = len(self.labels)
        dataset = replace(dataset, notes=[*dataset.notes, *self.warnings])
        if self.matrix is not None:
            dataset = replace(dataset, features=with_matrix(dataset.features, self.matrix))
        if groups is not None:
            dataset = replace(dataset, groups=group_codes(as_series(groups, "groups", rows)))
        is_matrix = predictions is not None and np.prod(np.shape(predictions)[1:]) > 1
        if is_matrix and not dataset.label_type.is_class and plan.kind is None and not plan.order:
            return self.dataset(roles, groups, predictions, replace(choices, kind=CLASS), cache)
        dataset = with_codes_as_classes(dataset, plan)
        if predictions is not None and dataset.label_type.is_class:
            columns = predictions if isinstance(predictions, pd.DataFrame) else _array_cells(predictions)
            as_series(columns.iloc[:, 0], "predictions", rows)
            titled = (
                columns
                if hasattr(predictions, "columns")
                else columns.set_axis(range(columns.shape[1]), axis=1)
            )
            dataset = dataset.with_predictions(
                class_probabilities(titled, dataset.label_type, dataset.labels)
            )
        elif predictions is not None:
            given = pd.to_numeric(as_series(predictions, "predictions", rows), errors="coerce")
            dataset = dataset.with_predictions(given.to_numpy(dtype=float, na_value=np.nan))
        return dataset, plan


def as_pandas(data: Any) -> Any:
    """A frame or a column of polars or Arrow keeps its types. Anything else stays as it is."""
    return data.to_pandas() if hasattr(type(data), "to_pandas") else data


def as_series(values: Any, name: str, length: int | None = None) -> pd.Series:
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if not isinstance(values, pd.Series):
        array = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
        if array.ndim == 0 or array.size != len(array):
            raise InputError(f"{name} must hold one value for each row.")
        values = pd.Series(array.ravel()).infer_objects()
    if length is not None and len(values) != length:
        raise InputError(f"{name} has {len(values):,} values for {length:,} rows. Give one for each row.")
    return values


def plain_cells(cells: pd.DataFrame) -> pd.DataFrame:
    """Numbers, vectors and text only, as a file would have them, so that any frame's cells can be stored."""

    def plain(column: pd.Series) -> pd.Series:
        if isinstance(column.dtype, pd.SparseDtype):
            column = column.sparse.to_dense()
        if column.dtype.kind in "fiub":
            return column
        if holds_vectors(column):
            return column.map(lambda cell: str(np.ravel(cell).tolist()) if np.ndim(cell) else cell).astype(
                "str"
            )
        return column.astype("str")

    return pd.DataFrame({name: plain(column) for name, column in cells.items()})


def _array_cells(features: Any) -> pd.DataFrame:
    if issparse(features):
        Limit.RNF_MAX_CELLS.check(features.shape[0] * features.shape[1], "X")
        features = features.toarray()
    array = np.asarray(features, dtype=None if hasattr(features, "dtype") else object)
    if array.ndim == 0 or not array.size:
        raise InputError("X is empty. Give a data frame or an array with a row for each label.")
    array = array.reshape(len(array), -1)
    names = getattr(features, "columns", [f"x{j}" for j in range(array.shape[1])])
    return pd.DataFrame(array, columns=list(names), copy=False).infer_objects()
