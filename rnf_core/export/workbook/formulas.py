"""A workbook's formulas: what each reads, and which results an edit outdates."""

import re
from bisect import insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rnf_core.export.workbook.cells import Sheet
from rnf_core.export.workbook.references import LAST_COLUMN, Area, Reference, filled_over, references
from rnf_core.read.package import WORKBOOK, Element, Package, detach

_HAS_FORMULAS = re.compile(rb"<(?:\w+:)?(?:f|formula\d?)[\s>]")
_NAME = re.compile(r'"[^"]*"|(?<![\w.\]])([^\W\d][\w.]*+|(?=\[))(?![(!])(\[(?:[^\[\]]|\[[^\]]*\])*\])?')
READS_ANYWHERE = re.compile(r"\b(?:INDIRECT|OFFSET)\(", re.IGNORECASE)
_KNOWS_ITS_ROW = re.compile(r"\bROW\(\)", re.IGNORECASE)
_MOST_PASSES = 8


@dataclass(eq=False)
class Formula:
    sheet: Sheet
    element: Element
    text: str  # spelt out, even where the file stores it once for many cells
    area: Area  # the cells that it fills
    reads: list[Reference]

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


class Formulas:
    def __init__(self, package: Package, edited: str) -> None:
        parts = package.sheets()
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

    def spell_out(self, formulas: Iterable[Formula]) -> None:
        """Gives each cell in these formulas' groups its own copy, so that one can change alone."""
        groups = {formula.group for formula in formulas} - {None}
        for formula in [formula for formula in self.all if formula.group in groups]:
            formula.element.attrib.clear()
            formula.element.text = formula.text

    def outdated(self, sheet: Sheet, cells: Iterable[tuple[int, int]], removed: list[int]) -> list[Formula]:
        """The formulas that depend, however indirectly, on these cells or removed rows."""
        changed: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for row, column in sorted(cells):
            changed[sheet.name.casefold()][column].append(row)
        changed[sheet.name.casefold()][0] = removed  # column 0 stands for every column

        def is_outdated(formula: Formula) -> bool:
            moves = formula.sheet is sheet and removed and removed[0] < formula.area.top
            if READS_ANYWHERE.search(formula.text) or (moves and _KNOWS_ITS_ROW.search(formula.text)):
                return True
            return any(
                read.area.count(rows)
                for read in formula.reads
                for column, rows in changed[read.sheet].items()
                if not column or read.area.left <= column <= read.area.right
            )

        found, left = [], self.all
        for _ in range(_MOST_PASSES):
            waiting = []
            for formula in left:
                if not is_outdated(formula):
                    waiting.append(formula)
                    continue
                found.append(formula)
                for row, column in _places(formula.area):
                    insort(changed[formula.sheet.name.casefold()][column], row)
            if len(waiting) == len(left):
                return found
            left = waiting
        return self.all  # a long chain that runs upwards: any of them may be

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
            yield Formula(sheet, element, text, area, list(self._reads(text, sheet.name, area.top, set())))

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
