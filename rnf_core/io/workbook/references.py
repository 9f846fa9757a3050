"""The references in a formula, such as `Data!$C$2:$C$90`, and where they point after an edit."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from rnf_core.io.workbook.package import column_letters, column_number

LAST_ROW, LAST_COLUMN = 1_048_576, 16_384
_COLUMN, _ROW = r"\$?[A-Z]{1,3}", r"\$?\d+"
_QUOTED = r"'(?:[^']|'')*'"
_SHEET = rf"{_QUOTED}|(?:\[\d+\])?(?!{_COLUMN}{_ROW}:)[\w.]+(?::[\w.]+)?"
# The later alternatives step over text, names and table columns that only look like references.
_TOKEN = re.compile(
    rf"(?<![\w.!$])(?:(?P<sheet>{_SHEET})!)?"
    rf"(?:(?P<first>{_COLUMN}{_ROW})(?::(?:(?:{_SHEET})!)?(?P<last>{_COLUMN}{_ROW}))?"
    rf"|(?P<from>{_COLUMN}(?=:\$?[A-Z])|{_ROW}(?=:\$?\d)):(?P<to>{_COLUMN}|{_ROW}))(?![\w.(\[!$])"
    rf"""|"[^"]*"|{_QUOTED}|\[(?:'.|[^\]'])*\]"""
)
_END = re.compile(r"(\$?)([A-Z]*)(\$?)(\d*)")


class Area(NamedTuple):
    """Rows and columns count from 1."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def of(cls, text: str) -> "Area":
        rows = [int(digits) for digits in re.findall(r"\d+", text)] or [1, LAST_ROW]
        columns = [column_number(letters) for letters in re.findall("[A-Z]+", text)] or [1, LAST_COLUMN]
        return cls(min(rows), min(columns), max(rows), max(columns))

    def __str__(self) -> str:
        first, last = (
            f"{column_letters(c)}{r}" for r, c in ((self.top, self.left), (self.bottom, self.right))
        )
        return first if first == last else f"{first}:{last}"

    @property
    def height(self) -> int:
        return self.bottom - self.top + 1

    def holds(self, row: int, column: int) -> bool:
        return self.top <= row <= self.bottom and self.left <= column <= self.right

    def count(self, rows: Sequence[int]) -> int:
        """How many of these sorted rows it crosses."""
        return bisect_right(rows, self.bottom) - bisect_left(rows, self.top)


class Reference(NamedTuple):
    sheet: str  # case-folded; `jan:mar` for several
    area: Area
    is_fixed: bool  # its rows stay the same when the formula is filled down


def references(formula: str, own_sheet: str) -> Iterator[Reference]:
    for token in _TOKEN.finditer(formula):
        if ends := [token[name] for name in _ends(token)]:
            is_fixed = all(re.search(r"\$\d", end) for end in ends)
            yield Reference(_sheet_of(token) or own_sheet.casefold(), Area.of(":".join(ends)), is_fixed)


def joins_ranges(formula: str) -> bool:
    """Whether a colon makes a range of something other than two cells, as in A2:INDEX(C:C, 9)."""
    return ":" in _TOKEN.sub("", formula)


def arguments(formula: str, opening: int) -> list[str]:
    """Those of the function whose bracket opens before this position."""
    masked, depth, edges = _TOKEN.sub(lambda token: " " * len(token[0]), formula), 0, [opening - 1]
    for mark in re.compile(r"[(){},]").finditer(masked, opening):
        if not depth and mark[0] in ",)":
            edges.append(mark.start())
        depth += (mark[0] in "({") - (mark[0] in ")}")
        if depth < 0:
            break
    return [formula[start + 1 : end] for start, end in pairwise(edges)]


def filled_over(formula: str, down: int, right: int) -> str:
    """The formula as it reads when copied this far."""

    def moved(end: str) -> str:
        fixed_column, letters, fixed_row, digits = _END.fullmatch(end).groups()  # type: ignore[union-attr]
        if letters and not fixed_column:
            letters = column_letters((column_number(letters) + right - 1) % LAST_COLUMN + 1)
        if digits and not (fixed_row if letters else fixed_column):
            digits = str((int(digits) + down - 1) % LAST_ROW + 1)
        return f"{fixed_column}{letters}{fixed_row}{digits}"

    return _TOKEN.sub(lambda token: _with_ends(token, [moved(token[name]) for name in _ends(token)]), formula)


@dataclass(frozen=True)
class Removal:
    sheet: str
    rows: Sequence[int]  # sorted, and counted from 1

    def row(self, number: int) -> int:
        """A removed row's place goes to the next one left."""
        return number - bisect_left(self.rows, number)

    def area(self, area: str) -> str | None:
        """None if all its rows are gone."""
        if not (numbers := [int(digits) for digits in re.findall(r"\d+", area)]):
            return area
        first, last = self.row(min(numbers)), max(numbers)
        last -= 0 if last == LAST_ROW else bisect_right(self.rows, last)
        ends = iter((first, last))
        return re.sub(r"\d+", lambda _: str(next(ends)), area) if first <= last else None

    def formula(self, formula: str, *, on_sheet: bool, slide: bool = False) -> str | None:
        """None if it reads only removed cells somewhere, unless it may `slide` on to the next row."""
        pieces, position = [], 0
        for token in _TOKEN.finditer(formula):
            ends = ":".join(token[name] for name in _ends(token))
            if ends and (_sheet_of(token) == self.sheet.casefold() if token["sheet"] else on_sheet):
                area = self.area(ends)
                # The start of a range such as B2:INDEX(…) passes to the next row, as any range's does.
                if area is None and (slide or formula.startswith(":", token.end())):
                    area = re.sub(r"\d+", lambda digits: str(self.row(int(digits[0]))), ends)
                if area is None:
                    return None
                pieces += [formula[position : token.start()], _with_ends(token, area.split(":"))]
                position = token.end()
        return "".join(pieces) + formula[position:]


def _ends(token: re.Match[str]) -> list[str]:
    return [name for name in ("first", "last", "from", "to") if token[name]]


def _with_ends(token: re.Match[str], ends: Sequence[str]) -> str:
    text = token[0]
    for name, new in reversed(list(zip(_ends(token), ends, strict=True))):
        text = text[: token.start(name) - token.start()] + new + text[token.end(name) - token.start() :]
    return text


def _sheet_of(token: re.Match[str]) -> str:
    sheet = token["sheet"] or ""
    return (sheet[1:-1].replace("''", "'") if sheet.startswith("'") else sheet).casefold()
