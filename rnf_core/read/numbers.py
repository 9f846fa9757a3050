"""Numbers as people write them: decimal commas, digit grouping, currency, percent signs and units."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "nil", "missing", "unknown"}
    | {"?", "-", "--", "–", "—", ".", "..", "\\n", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|INR|JPY|CNY|CAD|AUD|Rs\.?|kr\.?|zł|円|元)"
_WRITTEN = re.compile(
    rf"""(?P<open>\()?(?P<sign>[-+])?\s?(?P<prefix>{_CURRENCY}\s?)?(?P<inner_sign>-)?
    (?P<digits>[.,]?[0-9](?:[0-9.,'\ ]*[0-9])?\.?)(?P<exponent>[eE][-+]?[0-9]{{1,3}})?
    (?:(?P<symbol>\s?(?:%|{_CURRENCY}))|(?P<unit>\s?(?:°|[^\W\d_])[^\d\s()]{{0,9}}[23]?))?
    (?(open)\)|(?P<last_sign>-)?)""",
    re.VERBOSE,
)
_PLAIN = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?$"
_COULD_BE_GROUPED = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"
_READINGS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ])(?:\d{3}\2|\d{2}\2)*\d{3})(?:\.(\d*))?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ])(?:\d{3}\2)*\d{3})(?:,(\d+))?"),
}
_MULTIPLIERS = frozenset({"k", "m", "mn", "b", "bn", "lakh", "lakhs", "crore", "thousand", "million", "万"})
_TYPOGRAPHY = str.maketrans("−–’٫٬٠١٢٣٤٥٦٧٨٩", "--'.,0123456789")
_LONGEST_NUMBER = 64


class _Cell(NamedTuple):
    values: dict[str, float]  # by decimal mark; a mark that cannot read the cell is absent
    unit: str


@dataclass(frozen=True)
class NumberColumn:
    """`values` is NaN where a cell is blank or not a number; `blank` tells the two apart."""

    values: np.ndarray
    blank: np.ndarray
    decimal: str | None = None  # the mark that the column's own cells prove
    doubt: str | None = None  # a cell that reads either way, where nothing in the column settles it

    @property
    def unreadable(self) -> np.ndarray:
        return np.isnan(self.values) & ~self.blank


def is_missing(text: str) -> bool:
    return text.strip().lower() in MISSING_WORDS


def is_number(text: str) -> bool:
    """Whether the text is a number, perhaps with a currency or percent sign but with no unit."""
    cell = _read_cell(text)
    return cell is not None and not cell.unit


def read_numbers(cells: pd.Series, decimal: str | None = None, *, fallback: str = ".") -> NumberColumn:
    """Read a column. `decimal` forces the mark; `fallback` settles `1,234` where the column cannot."""
    if pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_complex_dtype(cells):
        values = cells.to_numpy(dtype=float, na_value=np.nan)
        return NumberColumn(np.where(np.isfinite(values), values, np.nan), np.isnan(values))
    texts = pc.utf8_trim_whitespace(pa.array(cells.astype("str").fillna(""), type=pa.large_string()))
    plain = pc.match_substring_regex(texts, _PLAIN)
    dotted = pc.and_(plain, pc.match_substring(texts, "."))
    groupable = pc.match_substring_regex(texts.filter(dotted), _COULD_BE_GROUPED)
    values = np.array(pc.cast(pc.if_else(plain, texts, None), pa.float64()), dtype=float)

    others = ~np.asarray(plain)
    codes, distinct = pd.factorize(texts.filter(pc.invert(plain)).to_pandas())
    parsed = [_read_cell(text) for text in distinct]
    counts = np.bincount(codes, minlength=len(distinct))
    votes = Counter({".": len(groupable) - (pc.sum(groupable).as_py() or 0)})
    for cell, count in zip(parsed, counts, strict=True):
        if cell and len(cell.values) == 1:
            votes[next(iter(cell.values))] += count
    proven = None if not votes.total() else "," if votes[","] > votes["."] else "."
    mark = decimal or proven or fallback

    units = _usable_units(parsed, counts, bare=int((~others).sum()))
    readings = [_value(cell, mark, decimal) if cell and cell.unit in units else np.nan for cell in parsed]
    if "" not in units:
        values[:] = np.nan
    elif mark == ",":
        dotted_rows = np.flatnonzero(np.asarray(dotted))
        grouped = dotted_rows[np.asarray(groupable, dtype=bool)]
        values[grouped] = np.round(values[grouped] * 1000)
    values[others] = np.array(readings, dtype=float)[codes]
    values[np.isinf(values)] = np.nan
    blank = np.zeros(len(values), dtype=bool)
    blank[others] = np.array([is_missing(text) for text in distinct], dtype=bool)[codes]

    doubt = None
    if not decimal and not (proven and len(+votes) == 1):
        two_ways = [t for t, c in zip(distinct, parsed, strict=True) if c and len(set(c.values.values())) > 1]
        if mark == "," and pc.any(groupable).as_py():
            two_ways.append(texts.filter(dotted).filter(groupable)[0].as_py())
        doubt = next(iter(two_ways), None)
    return NumberColumn(values, blank, proven, doubt)


def plain_number(value: float) -> str:
    """The shortest exact spelling, with no exponent and no trailing `.0`."""
    return np.format_float_positional(value + 0.0, trim="-")


def write_like(value: float, example: str, decimal: str, grouped_like: str = "") -> str:
    """Spell `value` the way the cell `example` is spelled, never dropping a digit.

    An example below 1,000 cannot show how digits are grouped; then `grouped_like` does.
    """
    whole, _, fraction = plain_number(abs(value)).partition(".")
    prefix = suffix = ""
    if written := _WRITTEN.fullmatch(_normalised(example)):
        prefix, suffix = written["prefix"] or "", written["symbol"] or written["unit"] or ""
        # Taken from the cell itself, since normalising may have changed a space or a symbol.
        suffix = (
            example.strip()[-len(suffix) :] if suffix and _normalised(example).endswith(suffix) else suffix
        )
        suffix = "" if re.search(r"\d", suffix[:1]) else suffix
    if shape := _shape(example, decimal):
        fraction = fraction.ljust(len(shape[3] or ""), "0")
    model = example if shape and len(shape[1]) > 3 else grouped_like
    if (shape := _shape(model, decimal)) and (separator := shape[2]):
        indian = re.search(r",\d{2},", shape[1] + " " + grouped_like)
        spot = r"(?<=\d)(?=(\d{2})*\d{3}$)" if indian else r"(?<=\d)(?=(\d{3})+$)"
        as_typed = re.search(r"\d([\u00a0\u202f’])\d", model)
        whole = re.sub(spot, as_typed[1] if as_typed else separator, whole)
    return f"{'-' if value < 0 else ''}{prefix}{whole}{decimal if fraction else ''}{fraction}{suffix}"


def _shape(text: str, decimal: str) -> re.Match[str] | None:
    """The whole part, its group separator and the fraction."""
    written = _WRITTEN.fullmatch(_normalised(text))
    return _READINGS[decimal].fullmatch(written["digits"]) if written else None


def _normalised(text: str) -> str:
    # A leading apostrophe and ="…" are how spreadsheets mark a number as text.
    text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).strip("\u200b\u200e\u200f\ufeff \t")
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text.removeprefix("'")


def _read_cell(text: str) -> _Cell | None:
    written = _WRITTEN.fullmatch(_normalised(text)) if len(text) <= _LONGEST_NUMBER else None
    if not written:
        return None
    negative = written["sign"] == "-" or written["open"] or written["inner_sign"] or written["last_sign"]
    values = {}
    for mark, reading in _READINGS.items():
        if shape := reading.fullmatch(written["digits"]):
            whole = shape[1].replace(shape[2] or " ", "")
            value = float(f"{whole}.{shape[3] or 0}{written['exponent'] or ''}")
            values[mark] = -value if negative else value
    return _Cell(values, (written["unit"] or "").strip().lower()) if values else None


def _value(cell: _Cell, mark: str, forced: str | None) -> float:
    return cell.values.get(mark, np.nan if forced else next(iter(cell.values.values())))


def _usable_units(parsed: list[_Cell | None], counts: np.ndarray, bare: int) -> set[str]:
    """A column has one unit. Cells in any other would be misread, so they do not count as numbers."""
    units = Counter({"": bare})
    for cell, count in zip(parsed, counts, strict=True):
        if cell:
            units[cell.unit] += count
    unit = units.most_common(1)[0][0]
    return {unit} if unit in _MULTIPLIERS else {unit, ""}
