"""Carries out the edits in an xlsx file, and says what else they bring about."""

import math
import re
from collections.abc import Mapping
from copy import copy
from dataclasses import replace

import numpy as np

from rnf_core.base.errors import listed
from rnf_core.io.cells.durations import DAY
from rnf_core.io.changes import Caveat, Correction, Edits, Risk
from rnf_core.io.table import Table, unique_names
from rnf_core.io.workbook.cells import is_text, is_typed_number
from rnf_core.io.workbook.copies import (
    Pivot,
    SharedTexts,
    copies_beyond_reach,
    empty_pivot,
    forget_chart_values,
    forget_filter_values,
    forget_preview,
    pivots,
)
from rnf_core.io.workbook.formulas import Changed, Formula, Formulas, forget_results
from rnf_core.io.workbook.hazards import removal_hazards
from rnf_core.io.workbook.package import WORKBOOK, Element, Package, column_letters, new_child
from rnf_core.io.workbook.references import Area, Removal, references
from rnf_core.io.workbook.removal import loses_its_cells, remove_rows

_BEFORE_CALCULATION = ("{*}sheets", "{*}functionGroups", "{*}externalReferences", "{*}definedNames")


class WorkbookEditor:
    """Makes the corrections and finds the caveats at once. The rest waits until the bytes are asked for."""

    def __init__(self, content: bytes, table: Table, edits: Edits) -> None:
        self.caveats: list[Caveat] = []
        self._package, self._table = Package(content), table
        self._formulas = Formulas(self._package, name := str(table.reading.sheet))
        self._sheet = self._formulas.sheets[name]
        self._lines: list[int] = (table.spans[:, 0] + 1).tolist()
        self._columns = [field + 1 for field in table.fields]
        self._removal = Removal(name, sorted(self._lines[row] for row in edits.dropped))
        self._written: set[tuple[int, int]] = set()
        self._erased: list[Element] = []  # the cells that go, as they were

        added = dict(edits.added)
        for column in edits.corrections:
            values = {row: value for row, value in column.values.items() if row not in edits.dropped}
            if aside := self._correct(replace(column, values=values), mark=edits.mark):
                title = unique_names([f"{column.name} corrected"], [*table.cells, *added])[0]
                added[title] = np.array([aside.get(row, np.nan) for row in range(len(self._lines))])
                self.caveats.append(
                    Caveat(f"Corrections inside an array formula are in the new column {title!r}.")
                )
        if self._removal.rows:
            self._erased += [cell for row in self._removal.rows for cell in self._sheet.cells(row)]
            corrections = Changed(self._sheet, self._written)
            corrected = set(self._formulas.outdated(corrections) if self._written else ())
            self.caveats += removal_hazards(
                self._package,
                self._formulas,
                self._sheet,
                self._removal,
                self._lines,
                self._columns,
                corrected,
            )
        self._added = added
        self._places = self._free_columns(list(added))
        lines = [table.reading.header_row or self._lines[0], *self._lines]
        new = {(line, place) for place in self._places.values() for line in lines}
        self._changed = Changed(self._sheet, self._written | new, self._removal.rows)
        self._outdated, self._pivots = self._follow_changes()
        self._tell_what_is_outdated([field + 1 for field in edits.changing_fields(table)])

    def to_bytes(self) -> bytes:
        for title, values in self._added.items():
            self._add_column(title, values)
        for formula in self._outdated:
            if not loses_its_cells(formula, self._sheet, self._removal):  # that one becomes its last result
                forget_results(formula)
        forget_chart_values(self._package, self._formulas, self._changed)
        forget_preview(self._package)
        if self._removal.rows:
            remove_rows(self._package, self._formulas, self._sheet, self._removal)
        self._forget_texts()
        for link, kind, part in self._package.links(WORKBOOK):
            if kind == "calcChain":  # a list of the formula cells: Excel rebuilds it, but rejects a stale one
                self._package.discard(link, part)
        if self._outdated:
            book = self._package[WORKBOOK]
            if (calculation := book.find("{*}calcPr")) is None:
                calculation = new_child(book, "calcPr")
                list(book.iterchildren(*_BEFORE_CALCULATION))[-1].addnext(calculation)
            calculation.set("fullCalcOnLoad", "1")
        return self._package.to_bytes()

    def _correct(self, column: Correction, *, mark: bool) -> Mapping[int, float]:
        """Gives back the corrections that cannot go in their own cells."""
        sheet, place = self._sheet, column.place + 1
        own = [f for f in self._formulas.all if f.sheet is sheet and f.area.left <= place <= f.area.right]
        arrays = [each.area for each in own if each.is_array]
        stuck = {
            row: v
            for row, v in column.values.items()
            if any(a.holds(self._lines[row], place) for a in arrays)
        }
        if stuck and not mark:
            cells = listed((f"{column_letters(place)}{self._lines[row]}" for row in stuck), 3)
            text = f"{cells} is part of an array formula, which would overwrite a correction."
            self.caveats.append(Caveat(text, Risk.UNSAFE))
        lines = {self._lines[row]: row for row in column.values if row not in stuck}
        if overwritten := [each for each in own if not each.is_array and each.area.top in lines]:
            # A filled-down formula is stored once, in its first cell.
            self._formulas.spell_out(each for each in overwritten if each.element.text)
            gone = set(overwritten)
            self._formulas.all = [each for each in self._formulas.all if each not in gone]
            cells = listed((each.area for each in overwritten), 3)
            self.caveats.append(
                Caveat(f"The formula in {cells} is replaced by the corrected value.", Risk.LOSS)
            )
        sample = self._lines[:: max(1, len(self._lines) // 200)]
        are_text = [
            is_text(cell) for line in sample if (cell := sheet.find(line, place)) is not None and len(cell)
        ]
        for line, row in lines.items():
            like = sheet.find(self._lines[column.neighbour(row)], place)
            value = column.unquoted(row)
            if math.isnan(column.values[row]) or (is_text(like) and sum(are_text) > len(are_text) / 2):
                value = column.spelt(row)
            elif column.as_read.is_duration:
                value = column.spelt(row) if is_text(like) else column.values[row] / DAY
            cell = sheet.find(line, place)
            self._erased += [copy(cell)] if cell is not None else []
            sheet.write(line, place, value, like if cell is None or not cell.get("s") else None)
            self._written.add((line, place))
        return stuck if mark else {}

    def _follow_changes(self) -> tuple[list[Formula], list[Pivot]]:
        """The formulas and pivot tables that are outdated. Each may read the other's cells."""
        reached: list[Pivot] = []
        left = list(pivots(self._package, self._formulas))
        while True:
            outdated = self._formulas.outdated(self._changed)
            new = [p for p in left if any(self._formulas.reaches(s, self._changed) for s in p.sources)]
            if not new:
                return outdated, reached
            for sheet, cell in (place for pivot in new for place in pivot.cells):
                self._changed.add(sheet, [Area.of(cell.get("r"))[:2]])
            reached, left = reached + new, [pivot for pivot in left if pivot not in new]

    def _forget_texts(self) -> None:
        """What was removed or overwritten is not to be found elsewhere in the file."""
        if not self._pivots and not any(map(is_text, self._erased)):
            return
        texts = SharedTexts(self._package)
        gone = texts.of(self._erased) - texts.of(self._sheet.root.iter("{*}c"))
        for pivot in self._pivots:
            empty_pivot(self._package, pivot, gone)
        forget_filter_values(self._package, self._sheet, gone)
        texts.forget_unused()

    def _tell_what_is_outdated(self, columns: list[int]) -> None:
        """`columns` are those whose totals change."""
        until_saved = "on opening; to other programs they are blank until the file is saved from there."
        totals = (self._sheet.find(line, column) for line in self._table.reading.totals for column in columns)
        typed = [cell.get("r") for cell in totals if cell is not None and is_typed_number(cell)]
        found = {
            f"The changes reach the formula in {{}}. A spreadsheet works the results out {until_saved}": [
                each.address for each in self._outdated
            ],
            f"The changes reach the pivot tables of {{}}. A spreadsheet fills them in {until_saved}": [
                source for pivot in self._pivots for source in pivot.sources
            ],
            "The totals in {} were typed, so they are kept as they are, and will no longer add up.": typed,
            "The workbook's {} cannot be edited, and may still hold the old values and rows.": (
                copies_beyond_reach(self._package) if columns else []
            ),
        }
        self.caveats += [
            Caveat(text.format(listed(each, 3)), Risk.LOSS) for text, each in found.items() if each
        ]

    def _free_columns(self, titles: list[str]) -> dict[str, int]:
        """Next to the table if there is room, and otherwise past all that stands beside it."""
        if not titles:
            return {}
        sheet, first = self._sheet, max(self._columns) + 1
        rows = [*self._lines, self._table.reading.header_row or 0]
        taken = {column for row in rows for column in sheet.filled(row)}
        taken |= {each.area.right for each in self._formulas.all if each.sheet is sheet and each.is_array}
        if not taken.isdisjoint(range(first, first + len(titles))):
            first = max(taken) + 1
            text = f"Other cells adjoin the table, so {titles[0]!r} is in column {column_letters(first)}."
            self.caveats.append(Caveat(text))
        return {title: place for place, title in enumerate(titles, first)}

    def _add_column(self, title: str, values: np.ndarray) -> None:
        sheet, header, last = self._sheet, self._table.reading.header_row, max(self._columns)
        place = self._places[title]
        for line, value in zip(self._lines, values.tolist(), strict=True):
            if not np.isnan(value):
                sheet.write(line, place, value, like=sheet.rows.get(line))
        if header:
            sheet.write(header, place, title, like=sheet.find(header, last))
        for dimension in sheet.root.iterfind("{*}dimension"):
            area = Area.of(dimension.get("ref"))
            dimension.set("ref", str(area._replace(right=max(area.right, place))))
        if place == last + 1:
            self._columns.append(place)
            self._widen_filters(last, title)

    def _widen_filters(self, last: int, title: str) -> None:
        def ends_here(area: Area) -> bool:
            return area.right == last and area.count(self._lines) > len(self._lines) / 2

        def widen(holder: Element) -> None:
            for element in (holder, *holder.iter("{*}autoFilter", "{*}sortState")):
                if element.get("ref") and ends_here(area := Area.of(element.get("ref"))):
                    element.set("ref", str(area._replace(right=last + 1)))

        widen(self._sheet.root)
        for _, kind, part in self._package.links(self._sheet.part):
            table = self._package[part] if kind == "table" else None
            if table is not None and ends_here(Area.of(table.get("ref"))):
                if table.get("tableType", "worksheet") != "worksheet":
                    continue  # a query fills it, and owns its columns
                widen(table)
                columns = table.find("{*}tableColumns")
                number = max(int(each.get("id")) for each in columns) + 1
                new_child(columns, "tableColumn", id=str(number), name=title)
                columns.set("count", str(len(columns)))
        for name in self._package[WORKBOOK].iterfind("{*}definedNames/*[@name='_xlnm._FilterDatabase']"):
            for read in references(name.text or "", ""):
                if read.sheet == self._sheet.name.casefold() and ends_here(read.area):
                    name.text = re.sub(r"[A-Z]+(?=\$?\d+$)", column_letters(last + 1), name.text)
