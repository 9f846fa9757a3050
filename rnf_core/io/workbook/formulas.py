"""A workbook's formulas: what each reads, and which results an edit outdates."""

import re
from bisect import insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from rnf_core.io.workbook.cells import Sheet
from rnf_core.io.workbook.package import WORKBOOK, Element, Package, detach
from rnf_core.io.workbook.references import (
    LAST_COLUMN,
    LAST_ROW,
    Area,
    Reference,
    arguments,
    filled_over,
    joins_ranges,
    references,
)

_HAS_FORMULAS = re.compile(rb"<(?:\w+:)?(?:f|formula\d?)[\s>]")
_NAME = re.compile(r'"[^"]*"|(?<![\w.\]])([^\W\d][\w.]*+|(?=\[))(?!!)(\[(?:[^\[\]]|\[[^\]]*\])*\])?')
READS_ANYWHERE = re.compile(r"\b(?:INDIRECT|OFFSET)\(", re.IGNORECASE)
_KNOWS_PLACES = re.compile(r"\b(?:ROW|CELL|FORMULATEXT)\(", re.IGNORECASE)
_RESIZES = re.compile(r"\b(?:SUMIF|AVERAGEIF|LOOKUP)\(", re.IGNORECASE)
_RELATIVE = re.compile(r"!(?:[A-Z]{1,3}[$\d:]|\$[A-Z]{1,3}\d)")
_CALL = re.compile(r'"[^"]*"|(?<![\w.])([^\W\d_][\w.]*)\(')  # newer functions start with _xlfn
_MOST_PASSES = 8


@dataclass(eq=False)
class Formula:
    sheet: Sheet
    element: Element
    text: str  # spelt out, even where the file stores it once for many cells
    area: Area  # the cells that it fills
    reads: list[Reference]  # the cells that it names
    reach: list[Reference] | None  # those that its result may depend on; None if they may be any

    @property
    def address(self) -> str:
        return f"{self.sheet.name}!{self.area}"

    @property
    def is_array(self) -> bool:
        return self.area[:2] != self.area[2:]

    @property
    def group(self) -> tuple[str, str] | None:
        """What the cells of one filled-down formula have in common."""
        return (self.sheet.name, self.element.get("si")) if self.element.get("t") == "shared" else None


class Changed:
    """The cells of a workbook whose values change."""

    def __init__(self, sheet: Sheet, cells: Iterable[tuple[int, int]], removed: Sequence[int] = ()) -> None:
        self.sheet, self.removed = sheet, removed
        self._rows: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        self._rows[sheet.name.casefold()][0] = list(removed)  # column 0 stands for every column
        self.add(sheet, sorted(cells))

    def add(self, sheet: Sheet, cells: Iterable[tuple[int, int]]) -> None:
        for row, column in cells:
            insort(self._rows[sheet.name.casefold()][column], row)

    def is_within(self, reach: Iterable[Reference] | None) -> bool:
        return reach is None or any(
            read.area.count(rows)
            for read in reach
            for column, rows in self._rows[read.sheet].items()
            if not column or read.area.left <= column <= read.area.right
        )

    def outdates(self, formula: Formula) -> bool:
        if self.removed and _KNOWS_PLACES.search(formula.text):
            places = [read.area for read in formula.reads if read.sheet == self.sheet.name.casefold()]
            if any(
                self.removed[0] < area.top for area in places + [formula.area] * (formula.sheet is self.sheet)
            ):
                return True
        return self.is_within(formula.reach)


class Formulas:
    def __init__(self, package: Package, edited: str) -> None:
        self._package, parts = package, package.sheets()
        self._has_macros = any(kind == "vbaProject" for _, kind, _ in package.links(WORKBOOK))
        self._order = [name.casefold() for name in parts]
        self.sheets = {
            name: Sheet(name, part, package[part])
            for name, part in parts.items()
            if name == edited or _HAS_FORMULAS.search(package.read(part))
        }
        self._names: dict[str, list[str]] = defaultdict(list)
        for name in package[WORKBOOK].iter("{*}definedName"):
            self._names[name.get("name").casefold()].append(name.text or "")
        self._tables = {
            package[table].get("displayName", "").casefold(): (name.casefold(), package[table])
            for name, part in parts.items()
            for _, kind, table in package.links(part)
            if kind == "table"
        }
        self.all = [formula for sheet in self.sheets.values() for formula in self._on(sheet)]

    def sheet(self, name: str) -> Sheet:
        if name not in self.sheets:
            self.sheets[name] = Sheet(name, part := self._package.sheets()[name], self._package[part])
        return self.sheets[name]

    def spell_out(self, formulas: Iterable[Formula]) -> None:
        """Gives each cell in these formulas' groups its own copy, so that one can change alone."""
        groups = {formula.group for formula in formulas} - {None}
        for formula in [formula for formula in self.all if formula.group in groups]:
            formula.element.attrib.clear()
            formula.element.text = formula.text

    def outdated(self, changed: Changed) -> list[Formula]:
        """The formulas that depend, however indirectly, on the changes. Their cells join the changes."""
        found: list[Formula] = []
        left = self.all
        for passes in count():
            waiting = []
            for formula in left:
                # In a long chain that runs upwards, any of them may.
                if passes < _MOST_PASSES and not changed.outdates(formula):
                    waiting.append(formula)
                else:
                    found.append(formula)
                    changed.add(formula.sheet, _places(formula.area))
            if len(waiting) == len(left):
                break
            left = waiting
        return found

    def reaches(self, text: str, changed: Changed) -> bool:
        """For the source of a chart or a pivot table, which names its own sheets."""
        return changed.is_within(self._traced(text, "", 1)[1])

    def sheets_in(self, span: str) -> list[str]:
        """`jan:mar` names every sheet from one to the other."""
        ends = [self._order.index(name) for name in span.split(":") if name in self._order]
        return self._order[min(ends) : max(ends) + 1] if ends else []

    def _on(self, sheet: Sheet) -> Iterator[Formula]:
        firsts: dict[str, tuple[str, Area]] = {}
        for element in sheet.root.iterfind("{*}sheetData/{*}row/{*}c/{*}f"):
            text, area = element.text or "", Area.of(element.getparent().get("r"))
            if element.get("t") != "shared":
                area = Area.of(element.get("ref")) if element.get("ref") else area
            elif text:
                firsts[element.get("si")] = text, area
            elif first := firsts.get(element.get("si")):
                text = filled_over(first[0], area.top - first[1].top, area.left - first[1].left)
            reads, reach = self._traced(text, sheet.name, area.top)
            # A what-if table has no text: it works out other formulas with other inputs.
            yield Formula(
                sheet, element, text, area, reads, None if element.get("t") == "dataTable" else reach
            )

    def _traced(self, text: str, sheet: str, row: int) -> tuple[list[Reference], list[Reference] | None]:
        """What the formula names, and what it may reach, which a few functions and the colon extend."""
        names: set[str] = set()
        reads = list(self._reads(text, sheet, row, names))
        meanings = " ".join(meaning for name in names for meaning in self._names[name])
        text = f"{text} {meanings}"
        if READS_ANYWHERE.search(text) or _RELATIVE.search(meanings) or self._calls_a_macro(text):
            return reads, None
        reach = list(reads)
        for call in _RESIZES.finditer(text):  # the third range takes the shape of an earlier one
            given = [list(self._reads(each, sheet, row, set())) for each in arguments(text, call.end())]
            for third in given[2] if len(given) == 3 else ():
                reach += [_shaped_like(third, read.area) for read in (*given[0], *given[1])]
        # start:Data!A9 looks like a span of sheets.
        is_joined = joins_ranges(text) or any(f"{name}:" in text.casefold() for name in names)
        for home in {read.sheet for read in reach} if is_joined else ():
            tops, lefts, bottoms, rights = zip(
                *(read.area for read in reach if read.sheet == home), strict=True
            )
            reach.append(
                Reference(home, Area(min(tops), min(lefts), max(bottoms), max(rights)), is_fixed=False)
            )
        return reads, reach

    def _calls_a_macro(self, text: str) -> bool:
        if not self._has_macros:
            return False
        from openpyxl.utils import FORMULAE

        return any(name and name.upper() not in FORMULAE for name in _CALL.findall(text))

    def _reads(self, text: str, sheet: str, row: int, seen: set[str]) -> Iterator[Reference]:
        for read in references(text, sheet):
            yield from (read._replace(sheet=name) for name in self.sheets_in(read.sheet))
        for name, columns in _NAME.findall(text) if self._names or self._tables else ():
            if (name := name.casefold()) in self._names and name not in seen:
                seen.add(name)
                for meaning in self._names[name]:
                    yield from self._reads(meaning, sheet, row, seen)
            for title, (home, table) in self._tables.items():
                if title == name or (columns and not name and home == sheet.casefold()):
                    yield Reference(home, _table_area(table, columns, row), is_fixed=False)


def forget_results(formula: Formula) -> None:
    """LibreOffice and pandas would show an old result as if it still held."""
    for row, column in _places(formula.area):
        cell = formula.sheet.find(row, column) if formula.is_array else formula.element.getparent()
        if cell is not None and (formula.is_array or cell.find("{*}f") is not None):
            cell.attrib.pop("t", None)
            for result in list(cell.iterchildren("{*}v", "{*}is")):
                detach(result)


def _shaped_like(read: Reference, shape: Area) -> Reference:
    top, left = read.area[:2]
    bottom, right = min(top + shape.height - 1, LAST_ROW), left + shape.right - shape.left
    return read._replace(area=Area(top, left, bottom, right))


def _places(area: Area) -> Iterator[tuple[int, int]]:
    columns = range(area.left, min(area.right, LAST_COLUMN) + 1)
    return ((row, column) for row in range(area.top, area.bottom + 1) for column in columns)


def _table_area(table: Element, columns: str, row: int) -> Area:
    """What a reference such as Sales[[#This Row],[price]] reads."""
    area, columns = Area.of(table.get("ref")), columns.casefold()
    names = [each.get("name", "").casefold() for each in table.iter("{*}tableColumn")]
    if named := [n for n, name in enumerate(names) if f"[{name}]" in columns or f"[@{name}]" in columns]:
        area = area._replace(left=area.left + named[0], right=area.left + named[-1])
    return area._replace(top=row, bottom=row) if "#this row" in columns or "[@" in columns else area
