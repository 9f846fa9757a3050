"""One sheet's cells and rows."""

from openpyxl.formula.translate import Translator
from openpyxl.utils import column_index_from_string, get_column_letter

from rnf_core.export.workbook.package import Element, Package, detach, new_child
from rnf_core.export.workbook.references import Removal
from rnf_core.read.numbers import plain_number

_WORKBOOK = "xl/workbook.xml"
_BEFORE_CALCULATION = ("{*}sheets", "{*}functionGroups", "{*}externalReferences", "{*}definedNames")
_RULES = ("{*}formula", "{*}formula1", "{*}formula2")


class Sheet:
    """Rows and columns count from 1."""

    def __init__(self, content: bytes, name: str) -> None:
        self._package, self._name = Package(content), name
        (link_id,) = self._package[_WORKBOOK].xpath(
            "*/*[local-name() = 'sheet' and @name = $name]/@*[local-name() = 'id']", name=name
        )
        self._part = self._sheet_parts()[link_id]
        self._root = self._package[self._part]
        self._rows = _numbered_rows(self._root)
        _spell_out_shared_formulas(self._root)

    @property
    def width(self) -> int:
        return max(_column(cell) for row in self._rows.values() for cell in row.findall("{*}c")[-1:])

    def write(self, row: int, column: int, value: float | str) -> None:
        """The cell keeps its style."""
        line = self._rows[row]
        cells = line.findall("{*}c")
        cell = next((each for each in cells if _column(each) == column), None)
        if cell is None:
            cell = new_child(line, "c", r=f"{get_column_letter(column)}{row}")
            line.insert(sum(_column(each) < column for each in cells), cell)
            line.attrib.pop("spans", None)
        kept = {name: text for name, text in cell.items() if name in ("r", "s")}
        cell.clear()
        cell.attrib.update(kept)
        if isinstance(value, str):
            cell.set("t", "inlineStr")
            new_child(new_child(cell, "is"), "t").text = value
        else:
            new_child(cell, "v").text = plain_number(value)

    def remove_rows(self, rows: list[int]) -> None:
        removal = Removal(self._name, sorted(rows))
        for number in rows:
            detach(self._rows.pop(number))
        self._rows = {removal.row(number): row for number, row in self._rows.items()}
        for number, row in self._rows.items():
            row.set("r", str(number))
            for cell in row.iterfind("{*}c"):
                cell.set("r", f"{_letters(cell)}{number}")

        package = self._package
        for part in (_WORKBOOK, *package.in_folders("xl/charts"), *self._sheet_parts().values()):
            _move_formulas(package[part], removal, on_sheet=part == self._part)
        _move_areas(self._root, removal)
        for _, kind, part in package.links(self._part):
            if kind in ("table", "comments", "threadedComment"):
                _move_areas(package[part], removal)
            elif kind in ("drawing", "vmlDrawing"):
                _move_anchors(package[part], removal)
        for part in package.in_folders("xl/pivotCache"):
            for source in package[part].xpath("//*[@sheet = $name and @ref]", name=self._name):
                source.set("ref", removal.area(source.get("ref")) or source.get("ref"))

    def to_bytes(self) -> bytes:
        """The whole workbook, marked so that a spreadsheet works its formulas out again."""
        for link, kind, part in self._package.links(_WORKBOOK):
            if kind == "calcChain":  # a list of the formula cells: Excel rebuilds it, but rejects a stale one
                self._package.discard(link, part)
        book = self._package[_WORKBOOK]
        if (calculation := book.find("{*}calcPr")) is None:
            calculation = new_child(book, "calcPr")
            list(book.iterchildren(*_BEFORE_CALCULATION))[-1].addnext(calculation)
        calculation.set("fullCalcOnLoad", "1")
        for dimension in self._root.iterfind("{*}dimension"):
            dimension.set("ref", f"A1:{get_column_letter(self.width)}{max(self._rows)}")
        return self._package.to_bytes()

    def _sheet_parts(self) -> dict[str, str]:
        links = self._package.links(_WORKBOOK)
        return {link.get("Id"): part for link, kind, part in links if kind == "worksheet"}


def _letters(cell: Element) -> str:
    return cell.get("r").rstrip("0123456789")


def _column(cell: Element) -> int:
    return column_index_from_string(_letters(cell))


def _numbered_rows(sheet: Element) -> dict[int, Element]:
    """The format lets a row or a cell leave out its place when it follows the one before."""
    rows, number = {}, 0
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        number = int(row.get("r", number + 1))
        rows[number], previous = row, None
        for cell in row.iterfind("{*}c"):
            if cell.get("r") is None:
                column = 1 if previous is None else _column(previous) + 1
                cell.set("r", f"{get_column_letter(column)}{number}")
            previous = cell
    return rows


def _spell_out_shared_formulas(sheet: Element) -> None:
    """A filled-down formula is stored once, in a first cell that an edit may overwrite or remove."""
    firsts: dict[str, Translator] = {}
    for formula in sheet.iterfind("{*}sheetData/{*}row/{*}c/{*}f[@t='shared']"):
        place, group = formula.getparent().get("r"), formula.get("si")
        if formula.text:
            firsts[group] = Translator(f"={formula.text}", place)
        elif group in firsts:
            formula.text = firsts[group].translate_formula(place)[1:]
        formula.attrib.clear()


def _move_formulas(part: Element, removal: Removal, *, on_sheet: bool) -> None:
    if not on_sheet and part.find("{*}sheetData") is not None:
        _numbered_rows(part)
        _spell_out_shared_formulas(part)
    for element in list(part.iter("{*}f", "{*}definedName", *_RULES)):
        in_cell = element.getparent().tag.endswith("}c")
        moved = removal.formula(element.text or "", on_sheet=on_sheet, slide=on_sheet and not in_cell)
        if moved is None and in_cell:
            detach(element)  # the cell keeps its last value, where a spreadsheet would leave #REF!
        elif element.text:
            element.text = moved or "#REF!"


def _move_areas(part: Element, removal: Removal) -> None:
    """Merged cells, filters, links, rules and notes follow their rows, or go with them."""
    for element in part.xpath("//*[@ref or @sqref][local-name() != 'selection']"):
        name = "ref" if "ref" in element.attrib else "sqref"
        if left := " ".join(filter(None, map(removal.area, element.get(name).split()))):
            element.set(name, left)
        elif (parent := element.getparent()) is not None:
            parent.remove(element)
            parent.attrib.pop("count", None)
            if not len(parent) and parent.tag.endswith(("}mergeCells", "}hyperlinks", "}dataValidations")):
                detach(parent)
    for element in part.iter("{*}sqref"):
        element.text = " ".join(filter(None, map(removal.area, element.text.split()))) or element.text


def _move_anchors(drawing: Element, removal: Removal) -> None:
    """Charts, pictures and the boxes of notes, whose rows count from 0."""
    for anchor in list(drawing.iter("{*}row", "{*}Row")):
        row = int(anchor.text) + 1
        anchor.text = str(removal.row(row) - 1)
        if anchor.tag.endswith("}Row") and removal.area(f"A{row}") is None:
            detach(anchor.getparent().getparent())
