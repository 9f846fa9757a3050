"""The levels of a category, whatever their spelling."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

import numpy as np
import pandas as pd

from rnf_core.io.cells.numbers import is_missing
from rnf_core.io.table import folded

_TRUTH = dict.fromkeys(["true", "yes", "y", "t"], "true") | dict.fromkeys(["false", "no", "n", "f"], "false")
_TRUTH_AS_NUMBER = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Levels:
    """A level's code is its position: the most frequent comes first."""

    keys: Sequence[str]
    names: Sequence[str]  # as first spelled in the file

    def codes(self, cells: pd.Series) -> np.ndarray:
        """The codes of other cells; -1 for a blank or a new level. `7.0` finds `7`."""
        exact = {key: code for code, key in enumerate(self.keys)}
        by_value = {_value(key): code for key, code in reversed(exact.items())}
        rows, distinct = pd.factorize(cells.astype("str").fillna(""))
        keys = map(level_key, distinct.tolist())
        found = [-1 if key is None else exact.get(key, by_value.get(_value(key), -1)) for key in keys]
        return np.array(found, dtype=int)[rows]


def read_levels(cells: pd.Series) -> tuple[Levels, np.ndarray]:
    rows, distinct = pd.factorize(cells.astype("str").fillna(""))
    texts = distinct.tolist()
    merged, keys = pd.factorize(np.array([level_key(text) for text in texts], dtype=object))
    codes = merged[rows]
    order = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")
    first = np.flatnonzero(merged >= 0)[np.unique(merged[merged >= 0], return_index=True)[1]]
    whole = pd.api.types.is_float_dtype(cells)  # a blank turns a frame's 7 into 7.0
    names = [texts[at].removesuffix(".0") if whole else texts[at].strip() for at in first[order].tolist()]
    return Levels(keys[order].tolist(), names), np.r_[np.argsort(order), -1][codes]


def category_codes(cells: pd.Series) -> np.ndarray:
    """From 0, most frequent value first; -1 for blanks. Case, spacing and a full stop do not count."""
    return read_levels(cells)[1]


def level_key(text: str) -> str | None:
    """The cell without the differences that people do not mean, or None for a blank."""
    if is_missing(text):
        return None
    simple = folded(text).removesuffix(".")
    return _TRUTH.get(simple, simple)


def _value(key: str) -> Decimal | str:
    try:
        number = Decimal(_TRUTH_AS_NUMBER.get(key, key))
    except InvalidOperation:
        return key
    return number if number.is_finite() else key
