"""How a column's values are shown to a reviewer, and how what the reviewer types is understood."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.base.wording import shown
from rnf_core.io.cells.durations import clock_parts, read_duration, write_duration
from rnf_core.io.cells.notation import MAGNITUDES, normalised, read_cell, shape_of, shifted
from rnf_core.io.cells.numbers import is_missing, read_numbers
from rnf_core.io.cells.spelling import grouped, grouping_of

_GROUPED_FROM = 10_000  # so that years look like years
_USUAL_SHARE = 0.9  # a few wild labels do not set the style
_SAMPLE, _MOST_NAMED = 2_000, 30


@dataclass(frozen=True)
class NumberStyle:
    decimal: str = "."
    grouping: str = ""  # what stands between thousands, in every value or in none
    in_lakhs: bool = False  # 4,25,000
    clock_parts: int = 0  # for durations: 3 for h:mm:ss, 2 for m:ss
    unit: str = ""  # may be typed after a number
    multiplies: bool = False  # 1.2M may be typed
    words: Mapping[str, float] = field(default_factory=dict)  # shown and typed in place of their values
    grades: Sequence[float] = ()  # all that a label can be, where those are few
    is_class: bool = False  # they have no order

    @classmethod
    def of(cls, cells: pd.Series, decimal: str = ".") -> "NumberStyle":
        cells = cells.iloc[:: max(1, len(cells) // _SAMPLE)]
        column = read_numbers(cells, decimal)
        known = ~np.isnan(column.values)
        texts = cells[known].astype("str").str.strip().unique().tolist()
        if column.is_duration:
            return cls(decimal, clock_parts=max(map(clock_parts, texts), default=0) or 3)
        groupings = [grouping for text in texts if (grouping := grouping_of(text, decimal))[0]]
        separator, in_lakhs = max(groupings, key=lambda grouping: grouping[1], default=("", False))
        if not separator and texts and np.quantile(abs(column.values[known]), _USUAL_SHARE) >= _GROUPED_FROM:
            separator = "," if decimal == "." else "."
        units = [cell.unit for text in texts if (cell := read_cell(text)) and cell.unit]
        unit = max(sorted(set(units)), key=units.count, default="")
        return cls(decimal, separator, in_lakhs, 0, "" if column.powers else unit, bool(column.powers))

    def show(self, value: float) -> str:
        if not math.isfinite(value):
            return shown(value)
        if self.words:
            return min(self.words, key=lambda word: abs(self.words[word] - value))
        if self.clock_parts:
            text = write_duration(round(value, 3), "0:00:00" if self.clock_parts == 3 else "0:00")
            return text.replace(".", self.decimal)
        whole, point, fraction = shown(value).replace(",", "").partition(".")
        whole = whole if "e" in whole else grouped(whole, self.grouping, self.in_lakhs)
        return whole + (self.decimal if point else "") + fraction

    def is_blank(self, text: str) -> bool:
        """A word such as "none" may be a grade."""
        return is_missing(text) and text.strip().casefold() not in map(str.casefold, self.words)

    def read(self, text: str) -> float:
        if text in self.words:
            return self.words[text]
        text = normalised(text)
        if word := next((word for word in self.words if _loosely(word) == _loosely(text)), None):
            return self.words[word]
        if self.words and self.grades:
            raise InputError(self.refusal(text))
        value = self._duration(text) if self.clock_parts else self._number(text)
        if value is None or not math.isfinite(value):
            kind = "a duration" if self.clock_parts else "a number"
            example = self.show(3_723 if self.clock_parts == 3 else 262 if self.clock_parts else 1234.5)
            raise InputError(f"{text!r} is not {kind} as this file writes them. Type it like {example}.")
        return value

    def refusal(self, given: object) -> str:
        """For what is none of the grades or classes."""
        names = (
            listed(map(self.show, self.grades), _MOST_NAMED)
            if len(self.grades) <= _MOST_NAMED
            else f"the {len(self.grades):,} that the file has"
        )
        return f"{given!r} is not a {'class' if self.is_class else 'grade'}. Give one of {names}."

    def _number(self, text: str) -> float | None:
        if not (cell := read_cell(text)):
            return None
        multiplies = self.multiplies and cell.unit in MAGNITUDES
        if cell.unit not in ("", self.unit) and not multiplies:
            return None
        shape = shape_of(text, self.decimal)
        # 1,234 would be a thousand here, but a reviewer who is shown no such grouping may mean a fraction.
        if len(set(cell.values.values())) > 1 and shape and shape[2] and shape[2] != self.grouping:
            digits = shape[1].replace(shape[2], "")
            raise InputError(
                f"{text!r} can be read two ways. Type {digits} or {shape[1].replace(shape[2], self.decimal)}."
            )
        if self.decimal in cell.values:
            value = cell.values[self.decimal]
        elif self.grouping in (".", ",") or len(re.findall("[.,]", text)) > 1:
            return None
        else:  # a key pad has only one mark, and 4,5 can mean nothing else
            value = next(iter(cell.values.values()))
        return shifted(value, MAGNITUDES[cell.unit] if multiplies else 0)

    def _duration(self, text: str) -> float | None:
        if clock_parts(text) == 2 and self.clock_parts == 3:
            raise InputError(f"{text!r} can be read two ways. Type {text}:00 or 0:{text:0>5}.")
        if self.clock_parts == 2 and re.fullmatch(r"[0-5]?\d([.,]\d+)?", text):
            return float(text.replace(",", "."))
        return read_duration(text, among_durations=True)


def _loosely(word: str) -> str:
    return normalised(word).strip().casefold()
