"""Dates as people write them, as days since 1970."""

import warnings

import numpy as np
import pandas as pd

_SPREADSHEET_1970 = 25_569
_REAL_DAYS = (-354_285, 106_000)  # the years 1000 to 2260: 0001-01-01 and 9999-12-31 stand for "none"
_DOTTED = r"\d{1,2}\.\d"  # always day first
_SLASHED = r"^([0-9]{1,2})[-/]([0-9]{1,2})[-/][0-9]"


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


def date_order(cells: pd.Series) -> tuple[bool, str | None]:
    """Whether day comes before month; and, if that is only assumed, a cell that can be read two ways.

    Where no cell proves it, the spacing does: dates come at even steps, and the wrong reading bunches them.
    """
    texts = pd.Series(cells.astype("str").dropna().unique(), dtype="str").str.strip()
    numbers = texts.str.extract(_SLASHED).astype(float)
    two_ways = texts[numbers[0].notna() & (numbers[0] != numbers[1])]
    if (is_proven := parse_dates(texts)[1]) or (numbers[1] > 12).any() or two_ways.empty:
        return is_proven, None
    as_day, as_month = (_in_gaps(read_dates(texts, first)) for first in (True, False))
    if abs(as_day - as_month) > 0.5:
        return as_day < as_month, None
    return bool((numbers[0].dropna() == 1).all()), two_ways.iloc[0]  # monthly figures bear the 1st


def _in_gaps(days: np.ndarray) -> float:
    """The share of the span that the usual step from one date to the next does not account for."""
    steps = np.diff(np.unique(days[~np.isnan(days)]))
    return float(1 - np.sort(steps)[(len(steps) - 1) // 2] * len(steps) / steps.sum()) if len(steps) else 0.0


def _days(dates: pd.Series) -> np.ndarray:
    epoch = pd.Timestamp(0, tz="UTC").as_unit("s")  # in nanoseconds, a far date would overflow
    return (dates - epoch).dt.total_seconds().to_numpy() / 86_400
