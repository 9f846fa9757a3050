"""Dates as people write them, as days since 1970."""

import warnings

import numpy as np
import pandas as pd

_SPREADSHEET_1970 = 25_569
_REAL_DAYS = (-354_285, 106_000)  # the years 1000 to 2260: 0001-01-01 and 9999-12-31 stand for "none"
_DOTTED = r"\d{1,2}\.\d"  # always day first


def read_dates(cells: pd.Series, day_first: bool | None = None) -> np.ndarray:
    """Days since 1970, or NaN. Unless told, day comes before month only where some cell proves it."""
    return parse_dates(cells, day_first)[0]


def parse_dates(cells: pd.Series, day_first: bool | None = None) -> tuple[np.ndarray, bool]:
    """The days, and whether day was taken to come before month."""
    codes, distinct = pd.factorize(cells.astype("str").fillna(""))
    texts = pd.Series(distinct).str.strip().str.replace("[年月]", "-", regex=True).str.replace("日", " ")
    days = _days(pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True))
    serial = texts.str.fullmatch(r"[0-9]{5}(\.[0-9]+)?").to_numpy()
    days[serial] = texts[serial].astype(float) - _SPREADSHEET_1970
    rest = np.isnan(days)
    dotted = texts.str.match(_DOTTED).to_numpy()
    if day_first is None:
        leading = pd.to_numeric(texts[rest].str.extract(r"^([0-9]{1,2})[-/.]\d")[0])
        day_first = bool((leading > 12).any() or dotted[rest].any())
    for first in (True, False):
        if (part := rest & ((dotted | day_first) == first)).any():
            with warnings.catch_warnings(action="ignore"):  # pandas warns of each spelling it has to guess
                dates = pd.to_datetime(texts[part], format="mixed", dayfirst=first, errors="coerce", utc=True)
            days[part] = _days(dates)
    days[(days < _REAL_DAYS[0]) | (days > _REAL_DAYS[1])] = np.nan
    return days[codes], day_first


def _days(dates: pd.Series) -> np.ndarray:
    epoch = pd.Timestamp(0, tz="UTC").as_unit("s")  # in nanoseconds, a far date would overflow
    return (dates - epoch).dt.total_seconds().to_numpy() / 86_400
