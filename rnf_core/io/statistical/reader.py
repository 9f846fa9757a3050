"""SPSS, Stata and SAS files, whose declared missing codes are missing."""

import io
import re
import subprocess
import sys
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.base.limits import MEGABYTE, Limit
from rnf_core.io.cells.arrow import CALENDAR_SECONDS, FAR_DATES
from rnf_core.io.cells.numbers import plain_number
from rnf_core.io.table import Reading, Table, unique_names

PROGRAMS = {"sav": "SPSS", "por": "SPSS", "dta": "Stata", "sas7bdat": "SAS", "xport": "SAS"}
TICKS_A_SECOND = {"dta": 1_000}  # Stata counts time in milliseconds
_HAVE_CODES = ("sav", "dta", "sas7bdat")
_TRIAL = """import io, sys, pyreadstat
read = getattr(pyreadstat, f"read_{sys.argv[1]}")
file = io.BytesIO(sys.stdin.buffer.read())
read(file, output_format="dict", row_limit=100, disable_datetime_conversion=True)"""
_DAY = 86_400
_TIME_FORMATS = {
    "SAS": {
        "date": r"(?:WEEKDAT[EX]|(?:MMDDYY|DDMMYY|YYMMDD)[BCDNPS]?|DATE|(?:IS|E|B)8601DA)[\d.]*",
        "moment": r"(?:DATETIME|DTDATE|DATEAMPM|MDYAMPM|(?:IS|E|B)8601D[TN])[\d.]*",
        "duration": r"(?:TIME|HHMM|TOD|TIMEAMPM|(?:IS|E|B)8601TM)[\d.]*",
    },
    "SPSS": {"date": r"[AEJS]?DATE\d*", "moment": r"(?:DATETIME|YMDHMS)[\d.]*", "duration": r"D?TIME[\d.]*"},
    "Stata": {"date": r"%t?d|%td(?:D_m_Y|CCYY-NN-DD)", "duration": r"%tcHH:MM(?::SS)?", "moment": r"%t[cC]"},
}
_SIGNS = {
    "sav": re.compile(rb"\$FL[23]"),
    "por": re.compile(rb".{40}ASCII SPSS PORT FILE", re.DOTALL),
    "dta": re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01[\x00\x01]"),
    "sas7bdat": re.compile(rb"\0{12}\xc2\xea\x81\x60"),
    "xport": re.compile(rb"HEADER RECORD\*{7}LIB"),
}


def statistical_format(content: bytes) -> str | None:
    return next((kind for kind, sign in _SIGNS.items() if sign.match(content)), None)


def load(content: bytes, kind: str, encoding: str | None, **options: Any) -> tuple[pd.DataFrame, Any]:
    """The values as they are stored, with their missing codes; and pyreadstat's account of the file."""
    import pyreadstat

    if encoding and kind != "por":
        options["encoding"] = encoding
    try:
        read = partial(getattr(pyreadstat, f"read_{kind}"), disable_datetime_conversion=True, **options)
        frame, facts = read(io.BytesIO(content), **{"user_missing": True} if kind in _HAVE_CODES else {})
        # Beside lettered missing values, pyreadstat 1.3 gives a stray whole number for an ordinary one.
        if lettered := list(facts.missing_user_values):
            plain = read(io.BytesIO(content))[0]
            for name in lettered:
                frame[name] = frame[name].where(
                    frame[name].isin(facts.missing_user_values[name]), plain[name]
                )
    except Exception as error:  # its C library and the text codecs each have their own
        fix = (
            "Name its encoding (--encoding)"
            if re.search("encod|decod|charac", str(error))
            else "Save it again"
        )
        raise InputError(f"The {PROGRAMS[kind]} file cannot be read ({error}). {fix}.") from error
    return frame, facts


def read_statistical(content: bytes, kind: str, encoding: str | None) -> Table:
    _try_apart(content, kind)
    if kind == "xport" and content.count(b"HEADER RECORD*******MEMB") > 1:
        raise InputError("The SAS transport file holds several data sets. Save the one to audit by itself.")
    facts = load(content, kind, encoding, metadataonly=True)[1]
    most_rows = int(Limit.RNF_MAX_CELLS.most // max(1, facts.number_columns)) + 1
    rows = max(facts.number_rows or 0, 0)
    Limit.RNF_MAX_CELLS.check(rows * facts.number_columns, "The table")
    Limit.RNF_MAX_UNPACKED_MB.check(rows * sum(facts.variable_storage_width.values()) / MEGABYTE, "The table")
    # Some of these formats do not say how many rows they hold.
    frame, facts = load(content, kind, encoding, row_limit=0 if rows else min(most_rows, len(content)))
    Limit.RNF_MAX_CELLS.check(frame.size, "The table")

    cells, declared, far, orders = {}, [], [], {}
    for name, title in zip(frame, unique_names(frame.columns), strict=True):
        missing = is_code(frame[name], facts, name)
        if missing.any():
            codes = (c if isinstance(c, str) else plain_number(c) for c in frame[name][missing].unique())
            declared.append(f"{title!r} ({listed(codes, 4)})")
        cells[title] = frame[name].mask(missing).infer_objects()
        if facts.readstat_variable_types[name] != "string" and name in facts.variable_value_labels:
            orders[title] = [
                plain_number(code)
                for code in sorted(c for c in facts.variable_value_labels[name] if not isinstance(c, str))
            ]
        if (meaning := _time_meaning(facts, name, kind)) is not None:
            numbers, cells[title] = cells[title], _as_times(cells[title].astype(float), meaning, kind)
            far += [repr(title)] * int(cells[title].isna().sum() > numbers.isna().sum())
        elif facts.readstat_variable_types[name] == "float" and cells[title].dtype.kind == "f":
            # Stata's usual type has seven digits: 5.1 is not to be shown as 5.0999999.
            cells[title] = pd.Series(cells[title].to_numpy(np.float32).astype(str).astype(float))
    notes = [f"Codes that the file declares missing were read as missing: {listed(declared)}."] * bool(
        declared
    )
    notes += [FAR_DATES.format(listed(far))] * bool(far)
    return Table(
        pd.DataFrame(cells), Reading(kind, encoding, notes=notes, orders=orders), fields=range(len(cells))
    )


def _time_meaning(facts: Any, name: str, kind: str) -> str | None:
    if facts.readstat_variable_types[name] == "string":
        return None
    shown, formats = facts.original_variable_types[name] or "", _TIME_FORMATS[PROGRAMS[kind]]
    return next((meaning for meaning, pattern in formats.items() if re.fullmatch(pattern, shown)), None)


def _as_times(values: pd.Series, meaning: str, kind: str) -> pd.Series:
    """pyreadstat would turn missing codes into dates too, fail on a far one, and wrap durations at a day."""
    is_spss = PROGRAMS[kind] == "SPSS"
    seconds = values * _DAY if meaning == "date" and not is_spss else values / TICKS_A_SECOND.get(kind, 1)
    if meaning == "duration":
        return pd.to_timedelta(seconds.where(seconds.abs() < pd.Timedelta.max.total_seconds()), unit="s")
    origin = np.datetime64("1582-10-14" if is_spss else "1960-01-01", "s").astype(np.int64)
    seconds = (seconds + origin).where((seconds + origin).between(*CALENDAR_SECONDS))
    moments = pd.Series((seconds * 1e6).round().to_numpy().astype("datetime64[us]"))
    return moments.dt.date.where(moments.notna(), np.nan) if meaning == "date" else moments


def _try_apart(content: bytes, kind: str) -> None:
    """One wrong byte in a header can crash pyreadstat's C library, and the dashboard with it."""
    trial = subprocess.run([sys.executable, "-P", "-c", _TRIAL, kind], input=content, capture_output=True)
    if trial.returncode not in (0, 1):  # 1 is an exception, which the real reading will report
        raise InputError(f"The {PROGRAMS[kind]} file is damaged. Save it again.")


def is_code(values: pd.Series, facts: Any, name: str) -> np.ndarray:
    """SPSS declares values and ranges; Stata and SAS have letters, such as .a"""
    ranges, letters = facts.missing_ranges.get(name, ()), facts.missing_user_values.get(name, ())
    found = values.isin([*letters, *(each["lo"] for each in ranges)]).to_numpy()
    for each in ranges if pd.api.types.is_numeric_dtype(values) else ():
        low, high = np.nan_to_num(each["lo"], nan=-np.inf), np.nan_to_num(each["hi"], nan=np.inf)
        found = found | values.between(low, high).to_numpy()
    return found
