"""What a label is: how it is read, written, entered and compared, and which model suits it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rnf_core.base.plugins import registered
from rnf_core.base.wording import shown
from rnf_core.io.cells.spelling import NumberCells
from rnf_core.io.cells.style import NumberStyle
from rnf_core.schema.angles import FULL_TURN, is_angle
from rnf_core.schema.roles import Column, Role


class LabelType(NumberCells):
    """A number, in any notation that a column of features may have, durations included.

    Another type is a subclass that overrides what differs. `read` and `speller` turn cells into values and
    back; every value is a float, and NaN where a cell holds no label.
    """

    name = "number"  # it is stored with an audit, and `--role LABEL=name` chooses it
    description = ""  # the Data page gives it beside the label
    period: float | None = None  # where the values wrap round
    model = "rnf_core.detect.calibrated.passes:LinearFit"  # what the calibrated detector fits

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


NUMBER = LabelType()
LABEL_TYPES = {each.name: each for each in (NUMBER, Angle())}


def recognised_type(name: str, cells: pd.Series, numbers: np.ndarray) -> LabelType:
    """A later type comes before an earlier one, so that a plugin can refine a built-in type."""
    return next(
        (each for each in reversed(LABEL_TYPES.values()) if each.recognises(name, cells, numbers)), NUMBER
    )


def type_of_label(columns: Sequence[Column]) -> LabelType:
    name = next((column.label_type for column in columns if column.role is Role.LABEL), NUMBER.name)
    return registered(LABEL_TYPES, name, "label type")
