"""New rows, read by their own spelling, with the roles and the encoder of data that was audited."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.features.dataset import Dataset, as_feature, assemble
from rnf_core.features.encode import Features, with_matrix
from rnf_core.features.transformers import Centring
from rnf_core.io.cells.numbers import read_numbers
from rnf_core.io.table import Table, find_column
from rnf_core.schema.censored import OTHER_MARK, read_with_mark
from rnf_core.schema.label_types import NUMBER
from rnf_core.schema.roles import FEATURE_ROLES, MEASURED_ROLES, Role

_SAMPLE_ROWS = 2_000


def batch_dataset(
    reference: Dataset,
    table: Table,
    *,
    decimal: str | None = None,
    matrix: np.ndarray | None = None,
    mirrored: np.ndarray | None = None,
) -> Dataset:
    """The batch, with features that compare with the reference's. Its columns take the reference's names.

    `decimal` is the mark that the user chose for it. `matrix` and `mirrored` are the batch's embedding, where
    the reference has one.
    """
    if not len(table.cells):
        raise InputError("The batch has no rows.")
    cells = _renamed(reference, table.cells)
    if table.reading.raters and (item := reference.subject_name):  # each file may number them from 1
        cells = cells.assign(**{item: "new " + cells[item].astype("str")})
    columns = [column for column in reference.columns if column.name in cells]
    known = {name: _decimal_mark(reference, name) for name in reference.numbers}
    known |= {c.name: reference.decimal for c in columns if c.role in (Role.LABEL, Role.PREDICTIONS)}
    marks, notes = (dict.fromkeys(known, decimal), []) if decimal else _own_marks(reference, cells, known)
    read = {name: read_with_mark(cells[name], mark) for name, mark in marks.items()}
    if reference.label_type is not NUMBER:
        label = reference.label_name
        read[label] = reference.label_type.read(cells[label], marks[label])
    for column in columns:
        if column.role in MEASURED_ROLES:
            name, measured = column.name, np.empty(0)
            if read[name].unreadable.any():  # only a censored cell needs them
                measured = read_with_mark(reference.cells[name], known[name]).values
            read[name] = as_feature(column, cells[name], read[name], marks[name], measured)
    table, mark = replace(table, cells=cells), marks[reference.label_name]
    batch = assemble(table, columns, read, mark, notes, reference.encoder)
    features = _embedded(reference, batch.features, matrix, mirrored)
    if encoder := reference.text_encoder:
        features = replace(features, words=encoder(cells))
    return replace(batch, features=features)


def _renamed(reference: Dataset, cells: pd.DataFrame) -> pd.DataFrame:
    known = {column.name for column in reference.columns}
    spare = [name for name in cells if name not in known]
    names = {}
    for column in reference.columns:
        if column.name not in cells and not column.name.isdecimal():  # digits would be taken for a position
            try:
                found = find_column(spare, column.name)
            except InputError:
                continue
            names[found] = column.name
            spare.remove(found)
    cells = cells.rename(columns=names)
    needed = [reference.label_name, *(c.name for c in reference.columns if c.role in FEATURE_ROLES)]
    if missing := [repr(name) for name in needed if name not in cells]:
        raise InputError(
            f"The batch has no column {listed(missing)}, which the audit used. "
            f"Its columns are {listed(map(repr, cells), 20)}."
        )
    return cells


def _decimal_mark(reference: Dataset, name: str) -> str:
    """The mark with which this column was read: the one that gives its numbers again."""
    step = max(1, len(reference.cells) // _SAMPLE_ROWS)
    cells, values = reference.cells[name].iloc[::step], reference.numbers[name][::step]
    likely = read_numbers(cells).decimal or reference.decimal
    return max(likely, OTHER_MARK[likely], key=lambda m: int((read_numbers(cells, m).values == values).sum()))


def _own_marks(
    reference: Dataset, cells: pd.DataFrame, known: Mapping[str, str]
) -> tuple[dict[str, str], list[str]]:
    """Each column's decimal mark, and notes on guesses. `known` holds the marks of the reference.

    A column's own cells decide, and then the other columns'. Where `1,446` is all there is, and the reference
    has no such decimal mark, it is read in the way that comes nearer to the reference's values.
    """
    proven = {name: mark for name in known if (mark := read_numbers(cells[name]).decimal)}
    is_respelt = len(set(proven.values())) == 1 and any(proven[name] != known[name] for name in proven)
    marks = {**(dict.fromkeys(known, *set(proven.values())) if is_respelt else known), **proven}
    notes = []
    for name in () if proven else known:
        other, texts = OTHER_MARK[known[name]], cells[name]
        if not pd.api.types.is_string_dtype(texts) or not texts.str.contains(other, regex=False).any():
            continue
        usual = _magnitude(reference.numbers.get(name, reference.labels))
        gaps = {m: abs(_magnitude(read_numbers(texts, m).values) - usual) for m in (known[name], other)}
        if gaps[other] < gaps[known[name]]:
            marks[name] = other
            notes.append(
                f"The numbers in {name!r} can be read two ways. The decimal mark {other!r} was assumed; "
                "if that is wrong, set the decimal mark (--decimal)."
            )
    return marks, notes


def _magnitude(values: np.ndarray) -> float:
    sizes = np.abs(values[np.abs(values) > 0])
    return float(np.log(np.median(sizes))) if sizes.size else np.inf


def _embedded(
    reference: Dataset, features: Features, matrix: np.ndarray | None, mirrored: np.ndarray | None
) -> Features:
    width = reference.features.values.shape[1] - reference.encoder.width
    if not width:
        if matrix is not None:
            raise InputError(
                "The audit used no pictures and no feature matrix. Give the batch's table alone."
            )
        return features
    rows = len(features.values)
    if matrix is None or matrix.shape != (rows, width):
        raise InputError(
            f"The audit used pictures or a feature matrix, with {width:,} numbers for each row. "
            f"Give the same for each of the batch's rows ({rows:,})."
        )
    centre, scale = reference.features.matrix_centre, reference.features.matrix_scale
    if centre is None or scale is None:
        raise InputError(
            "This audit was saved by an earlier version, which did not keep the scale of its pictures' or "
            "matrix's features. Audit the original data again, and check the batch against that."
        )
    return with_matrix(features, matrix, mirrored, Centring(centre, scale))
