"""What a label is: how it is read, written, entered and compared, and which model suits it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rnf_core.base.plugins import registered
from rnf_core.base.wording import shown
from rnf_core.io.cells.numbers import NumberColumn, is_missing
from rnf_core.io.cells.spelling import NumberCells, Writer
from rnf_core.io.cells.style import NumberStyle
from rnf_core.schema.angles import FULL_TURN, is_angle
from rnf_core.schema.grades import word_key
from rnf_core.schema.roles import Column, Role

GRADE = "grade"
KINDS = ("number", GRADE)


class LabelType(NumberCells):
    """A number, in any notation that a column of features may have, durations included.

    Another type is a subclass that overrides what differs. `read` and `speller` turn cells into values and
    back; every value is a float, and NaN where a cell holds no label.
    """

    name = "number"  # it is stored with an audit, and `--role LABEL=name` chooses it
    description = ""  # the Data page gives it beside the label
    period: float | None = None  # where the values wrap round
    model = "rnf_core.detect.calibrated.passes:LinearFit"  # what the calibrated detector fits
    values: Sequence[float] = ()  # all that a label can be, lowest first, where those are few
    words: Sequence[str] = ()  # what the file writes for each of them, unless that is the number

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
    def kind(self) -> str:
        return GRADE if self.values else "number"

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

    name, model = GRADE, "rnf_core.detect.calibrated.ordinal:OrdinalFit"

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
        return Grade(label.grades)
    return registered(LABEL_TYPES, label.label_type if label else NUMBER.name, "label type")
