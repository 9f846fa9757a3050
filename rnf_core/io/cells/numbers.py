"""A column of numbers as people write them: decimal commas, grouping, units, magnitudes and durations."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rnf_core.base.errors import listed
from rnf_core.io.cells.durations import clock_parts, read_duration
from rnf_core.io.cells.notation import (
    DURATION,
    FLAG_LETTERS,
    MAGNITUDE_LETTERS,
    MAGNITUDES,
    MISSING_WORDS,
    Cell,
    read_cell,
    shifted,
)

_PLAIN = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?$"
_COULD_BE_GROUPED = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"
_NEVER_UNITS = frozenset({"", "b", "e", "p", "r", "u", "be", "bp", "ep"})  # flags that may fill a column


@dataclass(frozen=True)
class NumberColumn:
    """`values` is NaN where a cell is blank or not a number; `blank` tells the two apart."""

    values: np.ndarray
    blank: np.ndarray
    decimal: str | None = None  # the mark that the column's own cells prove
    ambiguous: str | None = None  # a cell that reads either way, where nothing in the column settles it
    is_duration: bool = False  # the values are seconds
    powers: Mapping[str, int] = field(default_factory=dict)  # suffixes read as powers of ten, such as k
    remark: str | None = None  # how its notation was understood, where a reader might wonder

    @property
    def unreadable(self) -> np.ndarray:
        return np.isnan(self.values) & ~self.blank


def is_missing(text: str) -> bool:
    return text.strip().lower() in MISSING_WORDS


def is_number(text: str) -> bool:
    """Whether the text is a number, perhaps with a currency sign or a footnote flag but with no unit."""
    cell = read_cell(text)
    return cell is not None and (not cell.suffix or (cell.suffix[0] == " " and cell.unit in _NEVER_UNITS))


def is_plain(text: str) -> bool:
    """Whether the text is a number as programs write them."""
    return bool(re.match(_PLAIN, text))


def plain_number(value: float) -> str:
    """The shortest exact spelling, with no exponent and no trailing `.0`."""
    return np.format_float_positional(value + 0.0, trim="-")


def read_numbers(cells: pd.Series, decimal: str | None = None, *, fallback: str = ".") -> NumberColumn:
    """Read a column. `decimal` forces the mark; `fallback` settles `1,234` where the column cannot."""
    if cells.dtype.kind == "m":
        values = cells.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan)
        return NumberColumn(values, np.isnan(values), is_duration=True)
    if pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_complex_dtype(cells):
        values = cells.to_numpy(dtype=float, na_value=np.nan)
        return NumberColumn(np.where(np.isfinite(values), values, np.nan), np.isnan(values))
    texts = pc.utf8_trim_whitespace(pa.array(cells.astype("str").fillna(""), type=pa.large_string()))
    plain = pc.match_substring_regex(texts, _PLAIN)
    dotted = pc.and_(plain, pc.match_substring(texts, "."))
    groupable = pc.match_substring_regex(texts.filter(dotted), _COULD_BE_GROUPED)
    values = np.asarray(pc.cast(pc.if_else(plain, texts, None), pa.float64())).copy()

    others = ~np.asarray(plain)
    codes, found = pd.factorize(texts.filter(pc.invert(plain)).to_pandas())
    distinct = found.tolist()
    parsed = _read_cells(distinct)
    counts = np.bincount(codes, minlength=len(distinct))
    votes = Counter({".": len(groupable) - (pc.sum(groupable).as_py() or 0)})
    units = Counter({"": int((~others).sum())})
    for cell, count in zip(parsed, counts, strict=True):
        if cell:
            units[cell.unit] += count
            votes[next(iter(cell.values))] += count * (len(cell.values) == 1)
    proven = None if not votes.total() else "," if votes[","] > votes["."] else "."
    mark = decimal or proven or fallback
    if mark == ",":
        grouped = np.flatnonzero(np.asarray(dotted))[np.asarray(groupable, dtype=bool)]
        values[grouped] = np.round(values[grouped] * 1000)

    powers = _magnitudes(parsed, units)
    usable = _usable_units(units, powers)
    readings = [shifted(_value(c, mark, decimal), powers.get(c.unit, 0)) if c else np.nan for c in parsed]
    if units[DURATION] and units[""] and any(clock_parts(text) == 2 for text in distinct):
        bare = np.r_[values, [r for r, c in zip(readings, parsed, strict=True) if c and not c.unit]]
        if not (bare >= 60).any():  # a time under a minute is written with no colon
            usable = {"", DURATION}
    if "" not in usable:
        values[:] = np.nan
    is_usable = np.array([cell is not None and cell.unit in usable for cell in parsed], dtype=bool)
    values[others] = np.where(is_usable, readings, np.nan)[codes]
    values[np.isinf(values)] = np.nan
    blank = np.zeros(len(values), dtype=bool)
    blank[others] = np.array([is_missing(text) for text in distinct], dtype=bool)[codes]

    ambiguous = None
    if not decimal and not (proven and len(+votes) == 1):
        two_ways = [t for t, c in zip(distinct, parsed, strict=True) if c and len(set(c.values.values())) > 1]
        if mark == "," and pc.any(groupable).as_py():
            two_ways.append(texts.filter(dotted).filter(groupable)[0].as_py())
        ambiguous = next(iter(two_ways), None)
    examples = {c.unit: (t, r) for t, c, r in zip(distinct, parsed, readings, strict=True) if c}
    remark = _remark({unit: examples[unit] for unit in examples if unit and unit in usable}, powers)
    return NumberColumn(values, blank, proven, ambiguous, DURATION in usable, powers, remark)


def _read_cells(texts: Sequence[str]) -> list[Cell | None]:
    parsed = [read_cell(text) for text in texts]
    if any(cell and cell.unit == DURATION and ":" not in t for t, cell in zip(texts, parsed, strict=True)):
        for place, text in enumerate(texts):  # beside 1h 23m, 45m is no length
            if (seconds := read_duration(text, among_durations=True)) is not None:
                parsed[place] = Cell({".": seconds, ",": seconds}, DURATION)
    return parsed


def _value(cell: Cell, mark: str, forced: str | None) -> float:
    return cell.values.get(mark, np.nan if forced else next(iter(cell.values.values())))


def _magnitudes(parsed: Sequence[Cell | None], units: Counter[str]) -> dict[str, int]:
    """The column's suffixes that multiply. `1.8 m`, `293 K` and `5 t` alone are units."""
    powers = {unit: MAGNITUDES[unit] for unit in units if unit in MAGNITUDES}
    scaled = sum(units[unit] for unit in powers)
    if not powers or scaled < units.total() - units[""] - scaled:
        return {}
    proven = len(set(powers.values())) > 1 or any(
        cell.is_money or cell.unit not in MAGNITUDE_LETTERS or cell.suffix in ("k", " k", "K", "M")
        for cell in parsed
        if cell and cell.unit in powers
    )
    return powers if proven else {}


def _usable_units(units: Counter[str], powers: Mapping[str, int]) -> set[str]:
    """A column has one unit. Cells in any other would be misread, so they do not count as numbers."""
    usual = units.most_common(1)[0][0]
    if usual in powers or usual in _NEVER_UNITS:
        return {"", *powers, *filter(FLAG_LETTERS.fullmatch, units)}
    return {usual} if usual == DURATION or usual in MAGNITUDES else {usual, ""}


def _remark(examples: Mapping[str, tuple[str, float]], powers: Mapping[str, int]) -> str | None:
    """`examples` holds a cell and its value for each suffix that was read."""
    told = [
        f"{text!r} is read as {plain_number(value)}{' seconds' * (unit == DURATION)}"
        for unit, (text, value) in examples.items()
        if unit in powers or unit == DURATION or unit in _NEVER_UNITS or len(examples) > 1
    ]
    return listed(told, 3) or None
