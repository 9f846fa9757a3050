"""Where a reference such as `Data!$C$2:$C$90` points once some rows are gone."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

_LAST_ROW = 1_048_576
_AREA = r"\$?[A-Z]{1,3}\$?\d+(?::\$?[A-Z]{1,3}\$?\d+)?|\$?\d+:\$?\d+"
_QUOTED = r"'(?:[^']|'')*'"
# The later alternatives step over text, names and table columns that only look like references.
_TOKEN = re.compile(
    rf"(?<![\w.!])(?:(?P<sheet>{_QUOTED}|(?:\[\d+\])?[\w.:]+)!)?(?P<area>{_AREA})(?![\w.(\[!])"
    rf'|"[^"]*"|{_QUOTED}|\[[^\]]*\]'
)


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
        last -= 0 if last == _LAST_ROW else bisect_right(self.rows, last)
        ends = iter((first, last))
        return re.sub(r"\d+", lambda _: str(next(ends)), area) if first <= last else None

    def formula(self, formula: str, *, on_sheet: bool, slide: bool = False) -> str | None:
        """None if it reads only removed cells somewhere, unless it may `slide` on to the next row."""
        pieces, position = [], 0
        for token in _TOKEN.finditer(formula):
            if token["area"] and (self._is_ours(token["sheet"]) if token["sheet"] else on_sheet):
                area = self.area(token["area"])
                if area is None and slide:
                    area = re.sub(r"\d+", lambda digits: str(self.row(int(digits[0]))), token["area"])
                if area is None:
                    return None
                pieces += [formula[position : token.start("area")], area]
                position = token.end()
        return "".join(pieces) + formula[position:]

    def _is_ours(self, sheet: str) -> bool:
        name = sheet[1:-1].replace("''", "'") if sheet.startswith("'") else sheet
        return name.casefold() == self.sheet.casefold()
