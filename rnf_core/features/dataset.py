"""The data under audit: original cells, labels, features and groups, row for row."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.features.encode import Encoder, Features
from rnf_core.features.probabilities import class_probabilities
from rnf_core.features.texts.presets import CLASSICAL, FINGERPRINTS, with_text_models
from rnf_core.features.texts.words import NO_MODEL, TextEncoder, TextOptions
from rnf_core.io.cells.numbers import NumberColumn, plain_number
from rnf_core.io.table import Table
from rnf_core.schema.censored import with_limits
from rnf_core.schema.classes import look_unordered
from rnf_core.schema.label_types import CLASS, GRADE, NUMBER, LabelType, type_of_label
from rnf_core.schema.levels import Levels, category_codes, read_levels
from rnf_core.schema.roles import FEATURE_ROLES, MEASURED_ROLES, TEXT_ROLES, Column, Role
from rnf_core.schema.survey import (
    Plan,
    assign_roles,
    code_notes,
    date_notes,
    group_notes,
    survey_columns,
    with_label_read,
    with_values,
)
from rnf_core.schema.timeline import read_time

_LARGEST_LABEL = 1e100  # its square must still be a number
_BLANK, _UNREADABLE = "The label is blank.", "The label {text!r} is {why}."
_PAST_THE_CAP = "beyond ±1e100, the largest label that can be scored"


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
    predictions: np.ndarray | None = None  # the user's own, made out of fold; a column a class
    decimal: str = "."  # the label's decimal mark
    notes: Sequence[str] = ()
    fitted: Encoder | None = field(default=None, repr=False, compare=False)  # None when read from storage
    texts: TextEncoder | TextOptions = field(default=NO_MODEL, repr=False, compare=False)
    """What made the features' `words`; or, when read from storage, how to fit that again."""

    @cached_property
    def encoder(self) -> Encoder:
        """The encoder that made `features`."""
        return self.fitted or Encoder.fit(self.cells, self.columns, self.numbers)[0]

    @cached_property
    def text_encoder(self) -> TextEncoder | None:
        if isinstance(self.texts, TextEncoder):
            return self.texts
        has_texts = any(column.role in TEXT_ROLES for column in self.columns)
        return TextEncoder(self.cells, self.columns, self.texts) if has_texts else None

    def with_words(self) -> "Dataset":
        """With its texts' features made afresh."""
        if (encoder := self.text_encoder) is None:
            return self
        return replace(self, features=replace(self.features, words=encoder.words), texts=encoder)

    @property
    def text_model(self) -> str | None:
        """The pretrained one, if any text has one."""
        models = [column.text_model or CLASSICAL for column in self.columns if column.role in TEXT_ROLES]
        return max(models, key=lambda model: (model not in (CLASSICAL, FINGERPRINTS), model), default=None)

    @property
    def unreadable(self) -> np.ndarray:
        """The rows that are unscored because their cell is filled with something that is no label."""
        opening = _UNREADABLE.partition("{")[0]
        rows = [row for row, why in self.unscored.items() if why.startswith(opening) and why != _BLANK]
        return np.array(sorted(rows), dtype=int)

    @property
    def label_type(self) -> LabelType:
        return type_of_label(self.columns)

    @cached_property
    def sources(self) -> Mapping[str, np.ndarray]:
        """For each source column, its rows' codes: from 0, and -1 where blank."""
        return {c.name: self._levels[c.name][1] for c in self.columns if c.role is Role.SOURCE}

    @property
    def subject_name(self) -> str | None:
        return next(
            (column.name for column in self.columns if column.role is Role.SUBJECT or column.names_items),
            None,
        )

    @property
    def subjects(self) -> np.ndarray | None:
        """Each row's subject: from 0, and -1 where blank."""
        return None if self.subject_name is None else self._levels[self.subject_name][1]

    @property
    def time_name(self) -> str | None:
        return next((column.name for column in self.columns if column.is_time), None)

    @cached_property
    def time(self) -> np.ndarray | None:
        """Days since 1970 for a date, else the column's own units; NaN where unknown."""
        column = next((column for column in self.columns if column.is_time), None)
        if column is None:
            return None
        dated = self.fitted if column.role is Role.DATE else None
        day_first = dated.transformer(column.name).day_first if dated else None
        return read_time(self.cells.drop(columns=self.label_name), column, self.numbers, day_first)

    @property
    def measurements(self) -> dict[str, np.ndarray]:
        """The number columns that are neither the time nor anyone's name."""
        return {c.name: self.numbers[c.name] for c in self.columns if c.role is Role.NUMBER and not c.is_time}

    def with_numbers(self, changed: Mapping[str, np.ndarray]) -> "Dataset":
        """With other values in these number columns, encoded as the file's own were."""
        if not changed:
            return self
        numbers, old = {**self.numbers, **changed}, self.features
        table = self.encoder.encode(self.cells, numbers).values
        values = np.hstack([table, old.values[:, table.shape[1] :]])
        mirrored = None if old.mirrored is None else np.hstack([table, old.mirrored[:, table.shape[1] :]])
        return replace(
            self,
            numbers=numbers,
            features=replace(old, values=values, mirrored=mirrored),
            fitted=self.encoder,
        )

    def level_names(self, name: str) -> Sequence[str]:
        """What each code of a source, subject or category stands for, as the file spells it."""
        return (self._levels.get(name) or read_levels(self.cells[name]))[0].names

    @cached_property
    def _levels(self) -> Mapping[str, tuple[Levels, np.ndarray]]:
        roles = (Role.SOURCE, Role.SUBJECT)
        return {
            c.name: read_levels(self.cells[c.name]) for c in self.columns if c.role in roles or c.names_items
        }

    def features_without(self, names: Collection[str]) -> Features:
        features = self.encoder.without(self.features, names) if names else self.features
        # The texts share their features, so those go only when all of them do.
        keeps_words = any(
            c.names_items or (c.role in TEXT_ROLES and c.name not in names) for c in self.columns
        )
        return features if keeps_words else replace(features, words=features.words[:, :0])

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
        gaps = np.flatnonzero(
            ~np.isfinite(predictions.reshape(len(predictions), -1)).all(axis=1) & ~np.isnan(self.labels)
        ).tolist()
        return replace(self, predictions=predictions).without(dict.fromkeys(gaps, "It has no prediction."))


def build_dataset(
    table: Table, plan: Plan, *, has_matrix: bool = False, texts: TextOptions = NO_MODEL
) -> Dataset:
    survey = survey_columns(table, plan.decimal)
    columns = assign_roles(survey, plan, has_matrix=has_matrix)
    label = next(column.name for column in columns if column.role is Role.LABEL)
    survey = with_label_read(survey, columns, plan.decimal)
    columns, text_notes = with_text_models(
        table.cells, columns, plan.text_model if texts.cache else CLASSICAL, has_matrix
    )
    if np.isnan(survey.numbers[label].values).all():
        usable = [repr(column.name) for column in survey.columns if column.role is Role.NUMBER]
        fix = f"Choose one of {listed(usable)}." if usable else "No column does: check the separator."
        raise InputError(f"The label {label!r} holds no numbers. {fix}")
    if not (np.abs(survey.numbers[label].values) <= _LARGEST_LABEL).any():
        raise InputError(f"Every value of {label!r} is {_PAST_THE_CAP}. Give the labels in a larger unit.")
    decimal = plan.decimal or survey.numbers[label].decimal or survey.decimal
    read = {
        column.name: survey.numbers[column.name]
        for column, surveyed in zip(columns, survey.columns, strict=True)
        if (column.role in (*MEASURED_ROLES, Role.LABEL, Role.PREDICTIONS) and column.name in survey.numbers)
        or (column.role in (Role.SOURCE, Role.SUBJECT) and surveyed.role is Role.NUMBER)
    }
    for column in columns:
        if column.role in MEASURED_ROLES:
            own = read[column.name]
            mark = plan.decimal or own.decimal or survey.decimal
            read[column.name] = as_feature(column, table.cells[column.name], own, mark, own.values)
    notes = [
        *survey.notes,
        *code_notes(columns),
        *date_notes(survey, columns, plan),
        *group_notes(survey, plan),
        *text_notes,
    ]
    return replace(assemble(table, columns, read, decimal, notes), texts=texts).with_words()


def with_codes_as_classes(dataset: Dataset, plan: Plan) -> Dataset:
    """Once its matrix or pictures are in, a label of numbers may prove to be codes. Its values stay."""
    label = next(column for column in dataset.columns if column.role is Role.LABEL)
    is_open = not (plan.kind or plan.order or label.name in plan.roles or dataset.label_type.words)
    if not is_open or label.label_type not in (NUMBER.name, GRADE) or dataset.predictions is not None:
        return dataset
    if not look_unordered(
        dataset.labels,
        dataset.features.values[:, dataset.features.values.shape[1] - dataset.features.embedded :],
    ):
        return dataset
    codes = list(map(plain_number, np.unique(dataset.labels[~np.isnan(dataset.labels)])))
    return replace(
        dataset, columns=[with_values(c, CLASS, codes) if c is label else c for c in dataset.columns]
    )


def as_feature(
    column: Column, cells: pd.Series, read: NumberColumn, mark: str, measured: np.ndarray
) -> NumberColumn:
    """With codes blank and censored cells valued. `measured` are the audited data's values, as read."""
    values = column.without_codes(read.values)
    if read.unreadable.any():
        values = np.where(
            read.unreadable, with_limits(cells, read, mark, column.without_codes(measured)), values
        )
    return replace(read, values=values)


def assemble(
    table: Table,
    columns: Sequence[Column],
    read: Mapping[str, NumberColumn],
    decimal: str,
    notes: Sequence[str],
    encoder: Encoder | None = None,
) -> Dataset:
    """The dataset of a table whose roles are settled. Without an encoder, one is fitted to it.

    `read` holds the columns that are used as numbers, and no others.
    """
    label = next(column.name for column in columns if column.role is Role.LABEL)
    labels, unscored = _usable_labels(table.cells[label], read[label], type_of_label(columns))
    numbers = {c.name: read[c.name].values for c in columns if c.name in read and c.role in FEATURE_ROLES}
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
    if names := [column.name for column in columns if column.role is Role.PREDICTIONS]:
        if dataset.label_type.is_class:
            dataset = dataset.with_predictions(
                class_probabilities(table.cells[names], dataset.label_type, labels)
            )
        elif len(names) > 1 or names[0] not in read:
            raise InputError("Only classes have several predictions for a row. Give one column of numbers.")
        else:
            dataset = dataset.with_predictions(read[names[0]].values)
    return dataset.without(dict.fromkeys(table.misaligned.tolist(), "The line has more cells than columns."))


def _usable_labels(
    cells: pd.Series, numbers: NumberColumn, kind: LabelType
) -> tuple[np.ndarray, dict[int, str]]:
    """The labels, and why each NaN among them cannot be scored."""
    labels = np.where(np.abs(numbers.values) <= _LARGEST_LABEL, numbers.values, np.nan)
    unscored = dict.fromkeys(np.flatnonzero(numbers.blank).tolist(), _BLANK)
    rows = np.flatnonzero(np.isnan(labels) & ~numbers.blank)
    for row, text in zip(rows.tolist(), cells.iloc[rows], strict=True):
        why = (
            (
                f"not one of the {'classes' if kind.is_class else 'grades'}"
                if kind.words
                else "not a usable number"
            )
            if np.isnan(numbers.values[row])
            else _PAST_THE_CAP
        )
        unscored[row] = _UNREADABLE.format(text=str(text)[:60], why=why)
    return labels, unscored


def group_codes(cells: pd.Series) -> np.ndarray:
    """A code from 0 for each group. A row with a blank cell is a group of its own."""
    codes = category_codes(cells)
    return np.where(codes >= 0, codes, codes.max() + np.cumsum(codes < 0))
