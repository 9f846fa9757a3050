"""When each row was measured: which columns could say so, and their cells as numbers."""

import re
from collections.abc import Callable, Mapping
from enum import IntEnum

import numpy as np
import pandas as pd

from rnf_core.io.cells.numbers import read_numbers
from rnf_core.schema.dates import read_dates
from rnf_core.schema.names import Name, vocabulary, words
from rnf_core.schema.roles import Column, Role

_YEAR = vocabulary("year yr yy yyyy jahr annee ano anno jaar")
_MONTH = vocabulary("month mnth mo mm monat mois mes mese maand")
_WEEK = vocabulary("week wk woche semaine semana settimana")
_DAY = vocabulary("day dd dy jour dia giorno dag")
_HOUR = vocabulary("hour hr hh stunde heure hora")
_QUARTER = vocabulary("quarter qtr quartal trimestre")
_STAMPS = vocabulary("date datum fecha datetime timestamp timepoint timestep visit wave occasion followup")
_CLEAR = _YEAR | _WEEK | _DAY | _STAMPS
_UNITS = vocabulary("s sec secs seconds ms min mins minutes h hrs hours d days weeks months years point step")
# These also name durations, amounts and seasons, so the contents must bear them out.
_UNCLEAR = (
    _MONTH
    | _HOUR
    | _QUARTER
    | vocabulary(
        "time t ts zeit temps tiempo tag period session round cycle step epoch trial minute second seconds "
        "minutes hours days weeks months years doy season"
    )
)
_OF_MEASURING = vocabulary(
    "study survey visit follow up fiscal financial calendar school academic crop harvest "
    "measurement measured "
    "obs observation observed elapsed sample sampling collection report reporting record recorded reading "
    "test trial exam assessment treatment experiment sale sales order entry event log unix epoch iso data of"
)
_OF_SOMETHING_ELSE = vocabulary(
    "birth birthday birthdate born dob bday geburtsdatum naissance nacimiento death expiry expiration "
    "expires due deadline built founded"
)
# The columns that refine a unit, coarsest first: their names, their range and their size in that unit.
_FINER = (
    (_YEAR, ((_MONTH, 1, 12, 1 / 12), (_DAY, 1, 31, 1 / 372), (_HOUR, 0, 23, 1 / 8_928))),
    (_YEAR, ((_WEEK, 1, 53, 1 / 53),)),
    (_YEAR, ((_QUARTER, 1, 4, 1 / 4),)),
    (_MONTH, ((_DAY, 1, 31, 1 / 31), (_HOUR, 0, 23, 1 / 744))),
    (_DAY, ((_HOUR, 0, 23, 1 / 24),)),
)


class Claim(IntEnum):
    """How well a column's name and role say that it is the time."""

    NONE = 0
    UNCLEAR = 1
    CLEAR = 2
    DATE = 3


def time_claim(column: Column) -> Claim:
    parts = words(column.name)
    if column.role is Role.DATE:
        return Claim.DATE if _OF_SOMETHING_ELSE.isdisjoint(parts) else Claim.NONE
    if column.role is Role.TEXT or (column.role is Role.IGNORED and "id" in parts):
        return Claim.NONE
    while len(parts) > 1 and parts[-1] in _UNITS and "time" in parts[:-1]:
        parts.pop()
    if len(parts) == 3 and parts[1] == "of" and parts[2] in _OF_MEASURING:  # year of survey
        parts = parts[::-1]
    name = Name.of(" ".join(parts))
    if not name.modifiers <= _OF_MEASURING:
        return Claim.NONE
    return Claim.CLEAR if name.means(_CLEAR) else Claim.UNCLEAR if name.means(_UNCLEAR) else Claim.NONE


def speaks_of_time(name: str) -> bool:
    return not (_CLEAR | _UNCLEAR | {"weekday", "dow"}).isdisjoint(words(name))


def read_time(
    cells: pd.DataFrame, column: Column, numbers: Mapping[str, np.ndarray], day_first: bool | None = None
) -> np.ndarray:
    """Days since 1970 for a date, else the column's own units; NaN where unknown.

    Columns of finer units add a fraction: the month to a year, the hour to a day.
    """

    def values(name: str) -> np.ndarray:
        return numbers[name] if name in numbers else read_numbers(cells[name]).values

    if column.role is Role.DATE:
        time, unit = (
            read_dates(cells[column.name], column.day_first if day_first is None else day_first),
            "day",
        )
    else:
        time, unit = values(column.name), Name.of(column.name).head
        if np.isnan(time).mean() > 0.5:
            return _numbered(cells[column.name])
    if (time % 1 > 0).any():
        return time
    plain = {" ".join(words(name)): name for name in cells if name != column.name}
    for coarse, finer in _FINER:
        if unit in coarse and (fractions := _fractions(finer, plain, values)):
            return time + sum(fractions)
    return time


def _fractions(
    finer: tuple[tuple[frozenset[str], int, int, float], ...],
    plain: Mapping[str, str],
    values: Callable[[str], np.ndarray],
) -> list[np.ndarray]:
    found = []
    for spellings, first, last, size in finer:
        part = next((values(name) for word, name in plain.items() if word in spellings), None)
        if part is None or np.mean((part >= first) & (part <= last)) < 0.95:
            break
        found.append(np.nan_to_num(part - first).clip(0, last - first) * size)
    return found


def _numbered(cells: pd.Series) -> np.ndarray:
    """`Week 3` is 3. Cells with a year and a part of it, like `2020Q1`, are counted in their order."""
    rows, distinct = pd.factorize(cells.astype("str").fillna(""))
    keys = [tuple(re.findall(r"[0-9]{1,15}", text)) for text in distinct.tolist()]
    if all(len(key) <= 1 for key in keys):
        return np.array([float(key[0]) if key else np.nan for key in keys])[rows]
    ordered = [tuple(map(int, sorted(key, key=lambda digits: len(digits) != 4))) for key in keys]
    place = {key: at for at, key in enumerate(sorted(set(ordered) - {()}))}
    return np.array([place.get(key, np.nan) for key in ordered], dtype=float)[rows]
