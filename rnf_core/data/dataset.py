"""The data under audit: original cells, labels, features and groups, row for row."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.data.encode import Encoder, Features
from rnf_core.data.levels import category_codes
from rnf_core.data.roles import (
    COUNTER,
    FEATURE_ROLES,
    Column,
    Role,
    holds_vectors,
    infer_role,
)
from rnf_core.read.numbers import NumberColumn, read_numbers
from rnf_core.read.table import Table, find_column

_LARGEST_LABEL = 1e100  # its square must still be a number


@dataclass(frozen=True)
class Plan:
    """The user's choices about columns. Names may be typed loosely, or be positions."""

    label: str
    ignore: Sequence[str] = ()
    group: str | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    decimal: str | None = None
    predictions: str | None = None


@dataclass(frozen=True)
class Dataset:
    """A label is NaN where the row cannot be scored, and `unscored` says why."""

    cells: pd.DataFrame
    label_name: str
    labels: np.ndarray
    unscored: Mapping[int, str]
    columns: Sequence[Column]
    numbers: Mapping[str, np.ndarray]  # the number columns in their own units
    features: Features
    groups: np.ndarray | None = None
    copies: np.ndarray | None = None  # shared by rows that show the same picture
    predictions: np.ndarray | None = None  # the user's own, made out of fold
    decimal: str = "."  # the label's decimal mark
    notes: Sequence[str] = ()
    fitted: Encoder | None = field(default=None, repr=False, compare=False)  # None when read from storage

    @cached_property
    def encoder(self) -> Encoder:
        """The encoder that made `features`."""
        return self.fitted or Encoder.fit(self.cells, self.columns, self.numbers)[0]

    @property
    def period(self) -> float | None:
        """Where the label wraps round, if it is an angle."""
        return 360.0 if any(c.role is Role.LABEL and c.is_angle for c in self.columns) else None

    def features_without(self, names: Collection[str]) -> Features:
        return self.encoder.without(self.features, names) if names else self.features

    def take(self, rows: np.ndarray) -> "Dataset":
        """These rows, given as positions or a mask, numbered from 0 and encoded as they were."""
        rows = np.arange(len(self.labels))[rows]
        unscored = np.flatnonzero(np.isin(rows, list(self.unscored))).tolist()
        return replace(
            self,
            cells=self.cells.iloc[rows].reset_index(drop=True),
            labels=self.labels[rows],
            unscored={at: self.unscored[rows[at]] for at in unscored},
            numbers={name: values[rows] for name, values in self.numbers.items()},
            features=self.features.take(rows),
            groups=None if self.groups is None else self.groups[rows],
            copies=None if self.copies is None else self.copies[rows],
            predictions=None if self.predictions is None else self.predictions[rows],
            fitted=self.encoder,
        )

    def without(self, reasons: Mapping[int, str]) -> "Dataset":
        """The same data with these rows left unscored."""
        labels = self.labels.copy()
        labels[list(reasons)] = np.nan
        return replace(self, labels=labels, unscored={**self.unscored, **reasons})

    def with_predictions(self, predictions: np.ndarray) -> "Dataset":
        gaps = np.flatnonzero(~np.isfinite(predictions) & ~np.isnan(self.labels)).tolist()
        return replace(self, predictions=predictions).without(dict.fromkeys(gaps, "It has no prediction."))


@dataclass(frozen=True)
class Survey:
    """What each column holds. The Data page shows it before anything is encoded."""

    columns: Sequence[Column]
    numbers: Mapping[str, NumberColumn]
    decimal: str
    notes: Sequence[str]


def survey_columns(table: Table, decimal: str | None = None) -> Survey:
    cells = table.cells
    vectors = {name for name in cells if holds_vectors(cells[name])}
    numbers = {name: read_numbers(cells[name], decimal) for name in cells if name not in vectors}
    marks = [column.decimal for column in numbers.values()]
    # In a comma-separated file, quoted decimal commas in one column say little about the others.
    commas_rule = marks.count(",") > marks.count(".") and table.reading.separator not in (",", None)
    if commas_rule and not decimal:
        for name in [name for name, column in numbers.items() if column.decimal is None]:
            numbers[name] = read_numbers(cells[name], fallback=",")
    columns = [
        Column(name, Role.VECTOR, "Each cell is a list of numbers")
        if name in vectors
        else infer_role(name, cells[name], numbers[name])
        for name in cells
    ]
    mark = decimal or ("," if commas_rule else ".")
    notes = []
    for name, column in numbers.items():
        if column.doubt and column.unreadable.mean() < 0.5:
            used = "comma" if (column.decimal or mark) == "," else "point"
            notes.append(
                f"{column.doubt!r} in {name!r} can be read two ways. A decimal {used} was assumed; "
                "if that is wrong, set the decimal mark (--decimal)."
            )
    return Survey(columns, numbers, mark, notes)


def assign_roles(survey: Survey, plan: Plan, *, has_matrix: bool = False) -> list[Column]:
    """The surveyed roles, overruled by the user's choices."""
    names = [column.name for column in survey.columns]
    chosen = {find_column(names, name): _role(role) for name, role in plan.roles.items()}
    chosen |= {find_column(names, name): Role.IGNORED for name in plan.ignore}
    if plan.group is not None:
        chosen[find_column(names, plan.group)] = Role.GROUP
    if plan.predictions is not None:
        chosen[find_column(names, plan.predictions)] = Role.PREDICTIONS
    label = find_column(names, plan.label)
    if chosen.get(label) in (Role.GROUP, Role.PREDICTIONS, Role.IMAGE):
        raise InputError(
            f"{label!r} cannot be both the label and the {chosen[label]}. Choose another column."
        )
    chosen[label] = Role.LABEL
    reasons = {
        Role.LABEL: "The values being audited",
        Role.GROUP: "Rows that share a value never vouch for each other",
        Role.IMAGE: "Names each row's picture",
        Role.PREDICTIONS: "Your own out-of-fold predictions",
    }
    columns = []
    for column in survey.columns:
        role = chosen.get(column.name, column.role)
        if (role is Role.VECTOR) != (column.role is Role.VECTOR) and role is not Role.IGNORED:
            holds = "holds lists" if column.role is Role.VECTOR else "does not hold lists of numbers"
            raise InputError(f"{column.name!r} {holds}, so it cannot be a {role}. Choose another column.")
        if role is not column.role:
            column = replace(column, role=role, reason=reasons.get(role, "Your choice"))
        columns.append(column)
    if not has_matrix and not any(column.role in FEATURE_ROLES for column in columns):
        # With nothing else to go on, a counter is the position in a series.
        columns = [
            replace(c, role=Role.NUMBER, reason="The position in the series") if c.reason == COUNTER else c
            for c in columns
        ]
    return columns


def build_dataset(table: Table, plan: Plan, *, has_matrix: bool = False) -> Dataset:
    survey = survey_columns(table, plan.decimal)
    columns = assign_roles(survey, plan, has_matrix=has_matrix)
    label = next(column.name for column in columns if column.role is Role.LABEL)
    if np.isnan(survey.numbers[label].values).all():
        usable = [repr(column.name) for column in survey.columns if column.role is Role.NUMBER]
        fix = f"Choose one of {listed(usable)}." if usable else "No column does: check the separator."
        raise InputError(f"The label {label!r} holds no numbers. {fix}")
    decimal = plan.decimal or survey.numbers[label].decimal or survey.decimal
    return assemble(table, columns, survey.numbers, decimal, survey.notes)


def assemble(
    table: Table,
    columns: Sequence[Column],
    read: Mapping[str, NumberColumn],
    decimal: str,
    notes: Sequence[str],
    encoder: Encoder | None = None,
) -> Dataset:
    """The dataset of a table whose roles are settled. Without an encoder, one is fitted to it."""
    label = next(column.name for column in columns if column.role is Role.LABEL)
    labels, unscored = _usable_labels(table.cells[label], read[label])
    numbers = {c.name: read[c.name].values for c in columns if c.role is Role.NUMBER}
    if encoder is None:
        encoder, features = Encoder.fit(table.cells, columns, numbers)
    else:
        features = encoder.encode(table.cells, numbers)
    group = next((column.name for column in columns if column.role is Role.GROUP), None)
    dataset = Dataset(
        cells=table.cells,
        label_name=label,
        labels=labels,
        unscored=unscored,
        columns=columns,
        numbers=numbers,
        features=features,
        groups=None if group is None else group_codes(table.cells[group]),
        decimal=decimal,
        notes=[*table.reading.notes, *notes],
        fitted=encoder,
    )
    for column in columns:
        if column.role is Role.PREDICTIONS:
            dataset = dataset.with_predictions(read[column.name].values)
    return dataset.without(dict.fromkeys(table.misaligned.tolist(), "The line has more cells than columns."))


def _usable_labels(cells: pd.Series, numbers: NumberColumn) -> tuple[np.ndarray, dict[int, str]]:
    """The labels, and why each NaN among them cannot be scored."""
    labels = np.where(np.abs(numbers.values) <= _LARGEST_LABEL, numbers.values, np.nan)
    unscored = dict.fromkeys(np.flatnonzero(numbers.blank).tolist(), "The label is blank.")
    rows = np.flatnonzero(np.isnan(labels) & ~numbers.blank)
    for row, text in zip(rows.tolist(), cells.iloc[rows], strict=True):
        unscored[row] = f"The label {str(text)[:60]!r} is not a usable number."
    return labels, unscored


def group_codes(cells: pd.Series) -> np.ndarray:
    """A code from 0 for each group. A row with a blank cell is a group of its own."""
    codes = category_codes(cells)
    return np.where(codes >= 0, codes, codes.max() + np.cumsum(codes < 0))


def _role(name: str) -> Role:
    allowed = (*FEATURE_ROLES, Role.IGNORED, Role.IMAGE)
    if name not in allowed:
        raise InputError(f"{name!r} is not a role. Choose one of {listed(allowed[:-1])}.")
    return Role(name)
