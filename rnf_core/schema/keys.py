"""Knowing a row again in another file: by a key column, or by a fingerprint of its cells."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.io.arrays import is_vector, read_vectors
from rnf_core.io.cells.numbers import read_numbers
from rnf_core.schema.dates import read_dates
from rnf_core.schema.levels import level_key
from rnf_core.schema.names import Name, vocabulary, words
from rnf_core.schema.roles import MEASURED_ROLES, Column, Role, counts_rows

_NUMBER_ROLES = (*MEASURED_ROLES, Role.LABEL, Role.PREDICTIONS)
_POSITIONS = vocabulary("unnamed index idx row rowid rownames rownum rownumber line column level")
_DIGITS = 12  # fewer than a spreadsheet keeps
_LONGEST_KEY = 200
_ONE_SPELLING = r"[A-Za-z_-]*[0-9][A-Za-z0-9_-]*"  # most ids: but for their case, they need no tidying
_PADDED = r"-?0[0-9]*"
_PLAIN_NUMBER = r"[-+]?[0-9]*\.?[0-9]+"


def propose_key(cells: pd.DataFrame, columns: Sequence[Column]) -> str | None:
    """The column that best identifies rows: unique, complete, and neither a measurement nor a position."""
    merits = {column.name: _merit(column, cells[column.name]) for column in columns}
    ranked = sorted(filter(merits.get, merits), key=lambda name: -merits[name])
    return next((name for name in ranked if is_key(cells[name])), None)


def is_key(cells: pd.Series) -> bool:
    """Whether every row has a value of its own, spelling aside."""
    return (keys := pd.Series(key_texts(cells))).is_unique and bool((keys != "").all())


def key_texts(cells: pd.Series) -> np.ndarray:
    """Each cell in one spelling, with "" for a blank. `007`, `7.0` and 7 agree; long ids stay exact."""
    if pd.api.types.is_integer_dtype(cells):
        return cells.astype("str").fillna("").to_numpy(dtype=object)
    rows, distinct = pd.factorize(cells.astype("str").fillna(""))
    texts = pd.Series(distinct, dtype="str")
    if (loose := ~texts.str.fullmatch(_ONE_SPELLING)).any():
        texts[loose] = np.array([level_key(text) or "" for text in texts[loose].tolist()], dtype=object)
        texts = texts.mask(texts == "true", "1").mask(texts == "false", "0")
    texts = texts.str.lower()
    plain = texts.str.fullmatch(_PLAIN_NUMBER) & loose | texts.str.fullmatch(_PADDED)
    numbers = texts[plain].str.replace(r"\.0+$|(\.[0-9]*[1-9])0+$", r"\1", regex=True)
    texts[plain] = numbers.str.replace(r"^(?:\+|(-))?0*", r"\1", regex=True).replace(["", "-"], "0")
    return texts.to_numpy(dtype=object)[rows]


def fingerprints(cells: pd.DataFrame, columns: Sequence[Column], decimal: str = ".") -> np.ndarray:
    """A 64-bit number for each row, the same wherever these columns hold the same values.

    Give both files the same `columns`, as the roles say how cells are read. `decimal` is this file's mark,
    for columns that do not show their own. Fingerprints are for comparing, not for storing.
    """
    if missing := [repr(column.name) for column in columns if column.name not in cells]:
        raise InputError(f"There is no column {listed(missing)} to match rows by.")
    if not columns or not len(cells):
        return np.zeros(len(cells), dtype=np.uint64)
    ordered = sorted(columns, key=lambda column: column.name)
    return _by_row(pd.DataFrame({c.name: _hashes(cells[c.name], c.role, decimal) for c in ordered}))


def _merit(column: Column, cells: pd.Series) -> int:
    if column.role is Role.IMAGE:
        return 2
    if column.role in (Role.LABEL, Role.PREDICTIONS, Role.VECTOR, Role.DATE, Role.ANGLE):
        return 0
    name, parts = Name.of(column.name), words(column.name)
    named = name.identifies or name.head == "id"
    if not named and column.role is not Role.IGNORED:
        return 0
    if (read := read_numbers(cells)).unreadable.mean() > 0.5:
        return (
            0 if cells.astype("str").str.len().max() > _LONGEST_KEY else 4 if "id" in parts else 1 + 2 * named
        )
    # A frame's index is numbered afresh at every save, and a whole-number `heat_index` is a measurement.
    if not named or not _POSITIONS.isdisjoint(parts) or (read.values % 1 > 0).any():
        return 0
    return 4 if "id" in parts else 0 if counts_rows("", read.values) else 3


def _hashes(cells: pd.Series, role: Role, decimal: str) -> np.ndarray:
    if role is Role.VECTOR and any(is_vector(cell) and len(cell) for cell in cells):
        return _by_row(pd.DataFrame(read_vectors(cells) + 0.0))
    values = np.full(len(cells), np.nan)
    if role is Role.DATE:
        values = np.round(read_dates(cells) * 86_400)
    elif role in _NUMBER_ROLES:
        cells = cells.astype("str") if str(cells.dtype).lower() == "float32" else cells  # 0.1 is 0.1
        values = _rounded(read_numbers(cells, fallback=decimal).values)
    hashes = pd.util.hash_array(values + 0.0)
    if (rest := np.isnan(values)).any():
        hashes[rest] = pd.util.hash_array(key_texts(cells[rest]))
    return hashes


def _rounded(values: np.ndarray) -> np.ndarray:
    """Without the last digits, which programs write differently. Whole numbers keep theirs."""
    with np.errstate(all="ignore"):
        scale = 10.0 ** (_DIGITS - 1 - np.floor(np.log10(np.abs(values))))
        rounded = np.round(values * scale) / scale
    return np.where(np.isfinite(rounded) & (values % 1 != 0), rounded, values)


def _by_row(frame: pd.DataFrame) -> np.ndarray:
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()
