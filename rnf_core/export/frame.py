"""The cleaned data as a data frame."""

import decimal
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa

from rnf_core.features.frames import plain_cells
from rnf_core.io.cells.numbers import plain_number, read_numbers
from rnf_core.io.cells.spelling import NumberCells
from rnf_core.io.changes import Changes, Edits, category_order
from rnf_core.io.table import FRAME, unique_names
from rnf_core.io.tables import table_bytes
from rnf_core.schema.roles import TEXT_ROLES, Role
from rnf_core.store.frames import read_frame
from rnf_core.store.saved import SavedAudit


def cleaned_frame(audit: SavedAudit, changes: Changes) -> pd.DataFrame:
    """The user's own frame, or a file's cells under their row numbers, changed only where decided."""
    is_frame, edits = audit.origin.reading.format == FRAME, Edits.of(audit.table, changes)
    frame = read_frame(audit.source) if is_frame else _typed_cells(audit)
    for column in edits.corrections:
        place = frame.shape[1] - 1 if is_frame and column.name == changes.label else column.position
        frame.isetitem(
            place, _corrected(frame.iloc[:, place], column.values, column.decimal, column.label_type)
        )
    for name, values in edits.added.items():
        frame[name] = values
    return frame[edits.kept(len(frame))] if edits.dropped else frame


def frame_file(frame: pd.DataFrame, kind: str) -> bytes:
    """Parquet keeps the index and types where it can hold them. Otherwise the index becomes columns."""
    if kind == "parquet":
        with suppress(pa.ArrowException, ValueError, TypeError):
            return frame.to_parquet()
    is_numbering = frame.index.names == [None] and pd.api.types.is_integer_dtype(frame.index)
    flat = frame.reset_index(drop=is_numbering, allow_duplicates=True)
    return table_bytes(plain_cells(flat.set_axis(unique_names(flat.columns), axis=1)), kind)


def _typed_cells(audit: SavedAudit) -> pd.DataFrame:
    """A number column's text becomes numbers, unless that would lose a cell such as `<5`."""
    frame, encoding = audit.cells.copy(deep=False), audit.encoding
    for column in encoding.columns:
        cells = frame[column.name]
        if pd.api.types.is_numeric_dtype(cells) or column.role in (Role.VECTOR, *TEXT_ROLES, Role.IMAGE):
            continue
        numbers = read_numbers(cells, audit.run.inputs.plan.decimal, fallback=encoding.decimal)
        is_identifier = column.role not in (Role.LABEL, Role.NUMBER, Role.ANGLE, Role.PREDICTIONS)
        if numbers.unreadable.any() or numbers.blank.all():
            continue
        if is_identifier and [*map(plain_number, numbers.values)] != cells.tolist():
            continue  # such as 007, or more digits than a float holds
        is_whole = np.all((numbers.values % 1 == 0) & (np.abs(numbers.values) < 2**53))
        frame[column.name] = numbers.values.astype(np.int64) if is_whole else numbers.values
    return frame


def _corrected(
    labels: pd.Series, corrections: Mapping[int, float], mark: str, label_type: NumberCells
) -> pd.Series:
    """The type stays, unless a correction does not fit it: then it widens, rather than lose a digit."""
    rows, kind = list(corrections), labels.dtype
    cells = labels.to_numpy(dtype=object, copy=True)
    is_label = ~np.isnan(label_type.read(labels, mark).values)
    first = cells[np.argmax(is_label)]
    speller = cache(lambda: label_type.speller(labels.astype("str").fillna(""), mark))
    for row, value in corrections.items():
        example = cells[row] if is_label[row] else first
        if isinstance(example, str):
            cells[row] = speller().write(value, example if is_label[row] else "")
        elif label_type.words:  # such as True among blanks, or a number among words
            word = speller().write(value, "")
            cells[row] = next((cell for cell in labels.unique() if str(cell) == word), word)
        else:
            cells[row] = _like(value, example)
    values = pd.Series(cells, labels.index, dtype=object)
    if isinstance(kind, pd.CategoricalDtype):
        added = pd.Index(list(dict.fromkeys(cells[rows]))).difference(kind.categories)
        categories = kind.categories.append(added) if len(added) else kind.categories
        order = category_order(pd.Series(categories), len(kind.categories), mark)
        return values.astype(pd.CategoricalDtype(categories[order], kind.ordered))
    with suppress(TypeError, ValueError, OverflowError), np.errstate(over="ignore"):
        same = values.astype(kind)
        if not pd.api.types.is_numeric_dtype(kind) or _holds(same.iloc[rows], list(corrections.values())):
            return same
    is_whole = kind.kind in "iu" and all(isinstance(cell, int) for cell in cells[rows])
    wider = "int64" if is_whole else "float64"
    return values.astype(wider if isinstance(kind, np.dtype) else wider.capitalize())


def _holds(stored: pd.Series, values: list[float]) -> bool:
    """As they are written: a float32 holds 4.1, though not exactly."""
    return [float(cell if stored.dtype.kind == "b" else str(cell)) for cell in stored.array] == values


def _like(value: float, example: object) -> object:
    if isinstance(example, decimal.Decimal):
        return decimal.Decimal(plain_number(value))
    is_whole = value % 1 == 0 and abs(value) < 2**63 and not isinstance(example, float | np.floating)
    return int(value) if is_whole else value
