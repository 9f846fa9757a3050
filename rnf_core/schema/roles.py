"""What each column is for, and why."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import pandas as pd

from rnf_core.base.errors import listed
from rnf_core.io.arrays import is_vector
from rnf_core.io.cells.numbers import NumberColumn, is_missing, plain_number
from rnf_core.schema.censored import censored_sides
from rnf_core.schema.dates import read_dates
from rnf_core.schema.levels import category_codes
from rnf_core.schema.missing_codes import find_codes
from rnf_core.schema.names import speaks_of_dates

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|index|key|no|nr)\W*$|^unnamed: ?0$|"
    r"^row([\W_]|$|id|num|no|name|index))|[a-z](Id|ID)$"
)
_SPREADSHEET_DAYS = (15_000, 70_000)  # 1941 to 2091
_SPREADSHEET_NEVER = 2_958_465  # 9999-12-31
_NEVER = re.compile(r"\b(9999|0001)\b")
_SMILES_NAME = re.compile(r"(?i)(^|[\W_])smiles$")
_SMILES = re.compile(r"(?=.*[Cc])(\[[^\]\s]+\]|Cl|Br|[BCNOPSFIbcnops()=#/\\.%\d-])+")
_UNSPACED = re.compile("[\u0e00-\u0eff\u2e80-\u9fff]")  # scripts in which about two signs make a word
_FEWEST_SENTENCES = 20  # fewer that recur are the answers to a closed question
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
    MOLECULE = "molecule"


FEATURE_ROLES = (
    Role.NUMBER,
    Role.CATEGORY,
    Role.DATE,
    Role.TEXT,
    Role.MOLECULE,
    Role.VECTOR,
    Role.ANGLE,
    Role.SOURCE,
    Role.SUBJECT,
)
MEASURED_ROLES = (Role.NUMBER, Role.ANGLE)
TEXT_ROLES = (Role.TEXT, Role.MOLECULE)
TIME = "time"  # set like a role, though the column stays a date or a number as well
DATE_ORDERS = {"day-first": True, "month-first": False}  # a date, and the answer to how 01/02/2024 is read
SETTABLE_ROLES = (*map(str, FEATURE_ROLES), TIME, *DATE_ORDERS, str(Role.IGNORED))


@dataclass(frozen=True)
class Column:
    name: str
    role: Role
    reason: str
    unreadable: int = 0  # cells of a number column that are neither numbers nor blank
    label_type: str = "number"  # of the label. A feature that is an angle has the role ANGLE
    is_time: bool = False  # it says when each row was measured
    codes: Sequence[float] = ()  # values of a number column that stand for "unknown"
    copies_label: bool = False  # it was left out for that
    day_first: bool | None = None  # of a date. None, in older audits, is whatever a cell proves
    grades: Sequence[str] = ()  # of a label that is a grade, lowest first; or its classes
    text_model: str | None = None  # of a text or a molecule. None, in older audits, is the classical one
    names_items: bool = False  # of a text that recurs because several people rated it

    @property
    def used_as(self) -> str:
        """The role as it is shown and set."""
        return TIME if self.is_time else str(self.role)

    @property
    def listed_codes(self) -> str:
        return listed(plain_number(round(code, 3)) for code in self.codes)

    def because(self, reason: str) -> "Column":
        """With another reason, which still names the codes."""
        codes = f". Taken as codes for unknown, and so as blank: {self.listed_codes}" if self.codes else ""
        return replace(self, reason=reason + codes)

    def used_for(self, role: Role, reason: str) -> "Column":
        """In another role. Only a measurement has codes: site 99 is a site."""
        return replace(self, role=role, codes=self.codes if role in MEASURED_ROLES else ()).because(reason)

    def without_codes(self, values: np.ndarray) -> np.ndarray:
        if not self.codes:
            return values
        coded = np.isin(values.clip(-1e12, 1e12).round(3), np.round(self.codes, 3))  # float32 or not
        return np.where(coded, np.nan, values)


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
    censored = np.count_nonzero(censored_sides(cells, numbers)) if present - unreadable >= 3 else 0
    if unreadable - censored <= 0.2 * present and not pd.api.types.is_bool_dtype(cells):
        return _number_role(name, numbers.values, unreadable - int(censored), int(censored))
    codes = category_codes(cells)
    levels = int(codes.max()) + 1
    if levels == 1 and present == len(cells):
        return Column(name, Role.IGNORED, "The same in every row")
    sample = cells[~numbers.blank].iloc[:: max(1, present // 200)].astype("str")
    date_like = sample.map(lambda text: len(text) < 40 and bool(_DATE_LIKE.search(text))).mean() > 0.8
    if date_like and (np.isfinite(read_dates(sample)) | sample.map(_NEVER.search).notna()).mean() > 0.8:
        return Column(name, Role.DATE, "Used as time passed, season, weekday and hour")
    if _SMILES_NAME.search(name) or (levels > 10 and sample.map(_is_smiles).mean() > 0.8):
        return Column(name, Role.MOLECULE, "Molecules, as SMILES")
    gaps = (
        sample.str.count(r"\s+\S").mean() + sample.map(lambda text: len(_UNSPACED.findall(text))).mean() / 2
    )
    if (levels > present / 2 and gaps >= 1.5) or (levels > _FEWEST_SENTENCES and gaps >= 4):
        return Column(name, Role.TEXT, "Free text: the calibrated detector reads it")
    if levels > 0.9 * present and present > 10:
        return Column(name, Role.IGNORED, "Nearly every row has its own value, so it identifies rows")
    return Column(name, Role.CATEGORY, f"{levels:,} different values")


def _is_smiles(text: str) -> bool:
    """By its letters. It must have a branch, a ring or a bond, or a word such as NO would be one."""
    return bool(_SMILES.fullmatch(text.strip()) and re.search(r"[(=#]|([1-9]).+\1", text))


def counts_rows(name: str, values: np.ndarray) -> bool:
    """Whether these are the rows' positions, under a name that does not call them identifiers."""
    known = values[~np.isnan(values)]
    if len(known) <= 10 or known.min() not in (0, 1) or np.ptp(known) != len(known) - 1:
        return False
    return not _ID_NAME.search(name) and bool((np.diff(np.sort(known)) == 1).all())


def _number_role(name: str, values: np.ndarray, unreadable: int, censored: int) -> Column:
    known = values[~np.isnan(values)]
    if known.min() == known.max() and len(known) == len(values):
        return Column(name, Role.IGNORED, "The same in every row")
    days = known[known != _SPREADSHEET_NEVER] if speaks_of_dates(name) else known[:0]
    if days.size and _SPREADSHEET_DAYS[0] < days.min() and days.max() < _SPREADSHEET_DAYS[1]:
        return Column(name, Role.DATE, "A spreadsheet's day numbers")
    if len(known) > 10 and (known == np.round(known)).all():
        distinct = len(np.unique(known))
        if _ID_NAME.search(name) and distinct > 0.9 * len(known):
            return Column(name, Role.IGNORED, "Its name and its values say that it identifies rows")
        if counts_rows(name, values):
            return Column(name, Role.IGNORED, "It counts the rows, so it identifies them")
        if _ID_NAME.search(name) and distinct > 2:
            return Column(name, Role.CATEGORY, f"A code with {distinct:,} different values")
    blanks = len(values) - len(known) - censored
    reason = f"{blanks:,} gaps take the median" if blanks else "Scaled"
    if censored:
        reason += f". Cells that give only a limit ({censored:,}) count as a little past it"
    return Column(name, Role.NUMBER, reason, unreadable, codes=find_codes(known)).because(reason)
