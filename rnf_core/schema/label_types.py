"""What a label is: how it is read, written, entered and compared, and which model suits it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from rnf_core.base.plugins import registered
from rnf_core.base.wording import shown
from rnf_core.io.cells.numbers import NumberColumn, is_missing
from rnf_core.io.cells.spelling import NumberCells, Writer
from rnf_core.io.cells.style import NumberStyle
from rnf_core.schema.angles import FULL_TURN, is_angle
from rnf_core.schema.classes import class_key, class_keys
from rnf_core.schema.grades import word_key
from rnf_core.schema.roles import Column, Role

GRADE, CLASS = "grade", "class"
KINDS = ("number", GRADE, CLASS)


class LabelType(NumberCells):
    """A number, in any notation that a column of features may have, durations included.

    Another type is a subclass that overrides what differs. `read` and `speller` turn cells into values and
    back; every value is a float, and NaN where a cell holds no label.
    """

    name = "number"  # it is stored with an audit, and `--role LABEL=name` chooses it
    kind = "number"  # one of KINDS
    description = ""  # the Data page gives it beside the label
    period: float | None = None  # where the values wrap round
    model = "rnf_core.detect.calibrated.passes:LinearFit"  # what the calibrated detector fits
    values: Sequence[float] = ()  # all that a label can be, lowest first, where those are few

    def recognises(self, name: str, cells: pd.Series, numbers: np.ndarray) -> bool:
        """Whether a column is of this type. `numbers` are its cells read as numbers, less missing codes."""
        return False

    def style(self, cells: pd.Series, decimal: str) -> NumberStyle:
        """How a reviewer is shown a value, and enters one."""
        return NumberStyle.of(cells, decimal)

    def difference(self, values: np.ndarray, others: np.ndarray | float) -> np.ndarray:
        """The signed distance from the others, the short way round."""
        gaps, period = values - others, self.period
        return gaps if period is None else (gaps + period / 2) % period - period / 2

    @property
    def is_class(self) -> bool:
        return self.kind == CLASS

    def merged(self, labels: np.ndarray) -> np.ndarray:
        """With one value for all the spellings of a class."""
        return labels

    def places(self, labels: np.ndarray) -> np.ndarray:
        """Each label's place among the `values`, or −1."""
        values = np.array(self.values)
        at = np.searchsorted(values, labels - 1e-9).clip(max=len(values) - 1)
        return np.where(np.abs(values[at] - labels) < 2e-9, at, -1)

    def show(self, value: float) -> str:
        """For a sentence."""
        return (
            repr(self.words[self.values.index(self.nearest(np.array(value)))]) if self.words else shown(value)
        )

    def nearest(self, values: np.ndarray) -> np.ndarray:
        """The nearest that a label can be. NaN stays."""
        if not self.values:
            return values
        grades = np.array(self.values)
        return np.where(
            np.isnan(values), np.nan, grades[np.searchsorted((grades[1:] + grades[:-1]) / 2, values)]
        )

    def spelt(self, values: np.ndarray) -> np.ndarray:
        """As tables give labels: the file's words, with None for NaN; or else the numbers."""
        if not self.words:
            return values
        return np.array([*self.words, None], dtype=object)[np.searchsorted(self.values, self.nearest(values))]

    def describe_miss(self, difference: float) -> str:
        """The words that follow "50 is" in a reason."""
        return "too high" if difference > 0 else "too low"


class Angle(LabelType):
    name, description, period = "angle", "an angle, so 359 is next to 1", FULL_TURN
    model = "rnf_core.detect.calibrated.angles:CircularFit"

    def recognises(self, name: str, cells: pd.Series, numbers: np.ndarray) -> bool:
        return is_angle(name, numbers)

    def describe_miss(self, difference: float) -> str:
        return f"{shown(abs(difference))}° too far {'clockwise' if difference > 0 else 'anticlockwise'}"


class Grade(LabelType):
    """Numbers stand for themselves, and words for 1, 2, 3 and so on."""

    name, kind, model = GRADE, GRADE, "rnf_core.detect.calibrated.ordinal:OrdinalFit"

    def __init__(self, grades: Sequence[str]) -> None:
        numbers = pd.to_numeric(pd.Series(grades, dtype=object), errors="coerce")
        self.words = () if np.isfinite(numbers).all() else tuple(grades)
        self.values = tuple(map(float, range(1, len(grades) + 1) if self.words else sorted(numbers)))
        self.description = f"a grade from {grades[0]} to {grades[-1]}"

    def read(self, cells: pd.Series, decimal: str | None) -> NumberColumn:
        if not self.words:
            return super().read(cells, decimal)
        codes, texts = pd.factorize(cells.astype("str").fillna(""))
        known = dict(zip(map(word_key, self.words), self.values, strict=True))
        values = np.array([known.get(word_key(text), np.nan) for text in texts])
        return NumberColumn(
            values[codes], (np.isnan(values) & np.array([*map(is_missing, texts)], dtype=bool))[codes]
        )

    def style(self, cells: pd.Series, decimal: str) -> NumberStyle:
        style = NumberStyle(decimal) if self.words else super().style(cells, decimal)
        return replace(style, words=dict(zip(self.words, self.values, strict=False)), grades=self.values)

    def speller(self, cells: pd.Series, decimal: str, multiplies: bool = True) -> Writer:
        return self if self.words else super().speller(cells, decimal, multiplies)

    def write(self, value: float, old: str) -> str:
        return str(self.spelt(np.array(value)))


class Classes(Grade):
    """Values with no order. Each spelling has a value of its own, so that it can be repaired."""

    name, kind, model = CLASS, CLASS, "rnf_core.detect.classes.fit:ClassFit"
    writes_padding = True

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(names)
        self._keys = class_keys(self.words) or list(map(str, self.values))
        self._first = dict(zip(self._keys[::-1], self.values[::-1], strict=True))
        self.description = f"one of {len(self._first):,} classes"

    def merged(self, labels: np.ndarray) -> np.ndarray:
        places = self.places(labels)
        return np.where(places < 0, labels, np.array([self._first[key] for key in self._keys])[places])

    def difference(self, values: np.ndarray, others: np.ndarray | float) -> np.ndarray:
        return np.sign(np.abs(self.merged(np.asarray(values)) - self.merged(np.asarray(others))))

    def show(self, value: float) -> str:
        return repr(self.words[int(value) - 1]) if self.words else shown(value)

    def read(self, cells: pd.Series, decimal: str | None) -> NumberColumn:
        if not self.words:
            return super().read(cells, decimal)
        codes, texts = pd.factorize(cells.astype("str").fillna(""))
        exact = dict(zip(self.words, self.values, strict=True))
        keys = (
            class_keys([self.words[0], self.words[-1], text])[-1]
            if len(self._first) == 2
            else class_key(text)
            for text in texts
        )
        values = np.array(
            [exact.get(text, self._first.get(key, np.nan)) for text, key in zip(texts, keys, strict=True)]
        )
        return NumberColumn(
            values[codes], (np.isnan(values) & np.array([*map(is_missing, texts)], dtype=bool))[codes]
        )

    def style(self, cells: pd.Series, decimal: str) -> NumberStyle:
        style = replace(super().style(cells, decimal), grades=sorted(self._first.values()), is_class=True)
        return replace(style, words={"False": 0.0, "True": 1.0}) if cells.dtype.kind == "b" else style


NUMBER = LabelType()
LABEL_TYPES = {each.name: each for each in (NUMBER, Angle())}


def recognised_type(name: str, cells: pd.Series, numbers: np.ndarray) -> LabelType:
    """A later type comes before an earlier one, so that a plugin can refine a built-in type."""
    return next(
        (each for each in reversed(LABEL_TYPES.values()) if each.recognises(name, cells, numbers)), NUMBER
    )


def type_of_label(columns: Sequence[Column]) -> LabelType:
    label = next((column for column in columns if column.role is Role.LABEL), None)
    if label is not None and label.grades:
        return _with_values(label.label_type, tuple(label.grades))
    return registered(LABEL_TYPES, label.label_type if label else NUMBER.name, "label type")


@lru_cache(maxsize=16)
def _with_values(name: str, values: tuple[str, ...]) -> Grade:
    return Classes(values) if name == CLASS else Grade(values)
