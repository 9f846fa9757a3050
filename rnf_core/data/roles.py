"""What each column is for, and why."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from rnf_core.data.dates import read_dates
from rnf_core.data.levels import category_codes
from rnf_core.read.matrix import is_vector
from rnf_core.read.numbers import NumberColumn, is_missing

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|index|key|no|nr)\W*$|^unnamed: ?0$|^row)|[a-z](Id|ID)$")
_DATE_NAME = re.compile(r"date|datum|fecha|timestamp", re.IGNORECASE)
_DATE_LIKE = re.compile(r"\d+\D{1,2}\d+\D{1,2}\d+|\d+\W*[^\W\d]{3,}\W*\d+|[^\W\d]{3,}\W+\d+\w*\W+\d+")


class Role(StrEnum):
    NUMBER = "number"
    CATEGORY = "category"
    DATE = "date"
    TEXT = "text"
    VECTOR = "vector"
    IGNORED = "ignored"
    LABEL = "label"
    GROUP = "group"
    IMAGE = "image"
    PREDICTIONS = "predictions"
    SOURCE = "source"
    SUBJECT = "subject"
    ANGLE = "angle"


FEATURE_ROLES = (Role.NUMBER, Role.CATEGORY, Role.DATE, Role.TEXT, Role.VECTOR, Role.SOURCE, Role.SUBJECT)
TIME = "time"  # set like a role, though the column stays a date or a number as well
SETTABLE_ROLES = (*map(str, FEATURE_ROLES), TIME, str(Role.IGNORED))


@dataclass(frozen=True)
class Column:
    name: str
    role: Role
    reason: str
    unreadable: int = 0  # cells of a number column that are neither numbers nor blank
    is_angle: bool = False  # a label that wraps at 360; a feature that does has the role ANGLE
    is_time: bool = False  # it says when each row was measured
    codes: Sequence[float] = ()  # values of a number column that stand for "unknown"

    @property
    def used_as(self) -> str:
        """The role as it is shown and set."""
        return TIME if self.is_time else str(self.role)


def holds_vectors(cells: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(cells):
        return False
    sample = [cell for cell in cells.dropna().iloc[:20] if not (isinstance(cell, str) and is_missing(cell))]
    return bool(sample) and sum(map(is_vector, sample)) > len(sample) / 2


def infer_role(name: str, cells: pd.Series, numbers: NumberColumn) -> Column:
    present = int((~numbers.blank).sum())
    unreadable = int(numbers.unreadable.sum())
    if not present or (present < 3 and len(cells) > 10):
        return Column(name, Role.IGNORED, "Blank, or nearly so")
    if unreadable <= 0.2 * present and not pd.api.types.is_bool_dtype(cells):
        return _number_role(name, numbers.values, unreadable)
    codes = category_codes(cells)
    levels = int(codes.max()) + 1
    if levels == 1 and present == len(cells):
        return Column(name, Role.IGNORED, "The same in every row")
    sample = cells[~numbers.blank].iloc[:: max(1, present // 200)].astype("str")
    date_like = sample.map(lambda text: len(text) < 40 and bool(_DATE_LIKE.search(text))).mean() > 0.8
    if date_like and np.isfinite(read_dates(sample)).mean() > 0.8:
        return Column(name, Role.DATE, "Used as time passed, season, weekday and hour")
    if levels > present / 2 and sample.str.count(r"\s+\S").mean() >= 1.5:
        return Column(name, Role.TEXT, "Free text: the calibrated detector reads its words")
    if levels > 0.9 * present and present > 10:
        return Column(name, Role.IGNORED, "Nearly every row has its own value, so it identifies rows")
    return Column(name, Role.CATEGORY, f"{levels:,} different values")


def counts_rows(name: str, values: np.ndarray) -> bool:
    """Whether these are the rows' positions, under a name that does not call them identifiers."""
    known = values[~np.isnan(values)]
    if len(known) <= 10 or known.min() not in (0, 1) or np.ptp(known) != len(known) - 1:
        return False
    return not _ID_NAME.search(name) and bool((np.diff(np.sort(known)) == 1).all())


def _number_role(name: str, values: np.ndarray, unreadable: int) -> Column:
    known = values[~np.isnan(values)]
    if known.min() == known.max() and len(known) == len(values):
        return Column(name, Role.IGNORED, "The same in every row")
    if _DATE_NAME.search(name) and known.min() > 15_000 and known.max() < 70_000:
        return Column(name, Role.DATE, "A spreadsheet's day numbers")
    if len(known) > 10 and (known == np.round(known)).all():
        distinct = len(np.unique(known))
        if _ID_NAME.search(name) and distinct > 0.9 * len(known):
            return Column(name, Role.IGNORED, "Its name and its values say that it identifies rows")
        if counts_rows(name, values):
            return Column(name, Role.IGNORED, "It counts the rows, so it identifies them")
        if _ID_NAME.search(name) and distinct > 2:
            return Column(name, Role.CATEGORY, f"A code with {distinct:,} different values")
    blanks = len(values) - len(known)
    return Column(name, Role.NUMBER, f"{blanks:,} gaps take the median" if blanks else "Scaled", unreadable)
