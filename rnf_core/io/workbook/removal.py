"""Takes rows out of a sheet. Whatever points at the rows below follows them."""

from rnf_core.io.workbook.cells import Sheet
from rnf_core.io.workbook.formulas import Formula, Formulas
from rnf_core.io.workbook.package import WORKBOOK, Element, Package, detach
from rnf_core.io.workbook.references import Removal

_RULES = ("{*}formula", "{*}formula1", "{*}formula2", "{*}calculatedColumnFormula", "{*}totalsRowFormula")
_ADDRESSES = "*[local-name() = 'hyperlinks']/*/@*[local-name() = 'id']"  # each is kept in another part
_MAY_BE_EMPTY = ("commentList", "ThreadedComments")  # the schema wants a child in every other list


def remove_rows(package: Package, formulas: Formulas, sheet: Sheet, removal: Removal) -> None:
    _move_cell_formulas(formulas, sheet, removal)
    for number in removal.rows:
        if number in sheet.rows:
            detach(sheet.rows.pop(number))
    for number, row in sheet.rows.items():
        if number > removal.rows[0]:
            row.set("r", new := str(removal.row(number)))
            for cell in row.iterfind("{*}c"):
                cell.set("r", cell.get("r").rstrip("0123456789") + new)
    sheet.rows = {removal.row(number): row for number, row in sheet.rows.items()}

    for part in (
        WORKBOOK,
        *package.in_folders("xl/charts"),
        *(each.part for each in formulas.sheets.values()),
    ):
        _move_rules(package[part], removal, on_sheet=part == sheet.part)
    addresses = set(sheet.root.xpath(_ADDRESSES))
    _move_areas(sheet.root, removal)
    package.unlink(sheet.part, addresses.difference(sheet.root.xpath(_ADDRESSES)))
    for page_break in sheet.root.iterfind("{*}rowBreaks/{*}brk"):
        page_break.set("id", str(removal.row(int(page_break.get("id", 0)) + 1) - 1))
    for _, kind, part in package.links(sheet.part):
        if kind in ("table", "comments", "threadedComment"):
            _move_rules(package[part], removal, on_sheet=True)
            _move_areas(package[part], removal)
        elif kind == "pivotTable":
            place = package[part].find("{*}location")
            place.set("ref", removal.area(place.get("ref")) or place.get("ref"))
        elif kind in ("drawing", "vmlDrawing"):
            _move_anchors(package[part], removal)
    for source in _pivot_sources(package, sheet):
        source.set("ref", removal.area(source.get("ref")) or source.get("ref"))


def _pivot_sources(package: Package, sheet: Sheet) -> list[Element]:
    parts = [part for part in package.in_folders("xl/pivotCache") if "Records" not in part]
    return [
        each
        for part in parts
        for each in package[part].xpath("//*[@sheet = $name and @ref]", name=sheet.name)
    ]


def outlives(formula: Formula, sheet: Sheet, removal: Removal) -> bool:
    return formula.sheet is not sheet or formula.area.count(removal.rows) < formula.area.height


def loses_its_cells(formula: Formula, sheet: Sheet, removal: Removal) -> bool:
    """Whether it reads, somewhere, only cells that are removed."""
    may = any(read.area.count(removal.rows) == read.area.height for read in formula.reads)
    return may and removal.formula(formula.text, on_sheet=formula.sheet is sheet) is None


def _move_cell_formulas(formulas: Formulas, sheet: Sheet, removal: Removal) -> None:
    moved = {each: removal.formula(each.text, on_sheet=each.sheet is sheet) for each in formulas.all}
    formulas.spell_out(
        each
        for each, text in moved.items()
        if text != each.text or (each.sheet is sheet and each.area.bottom >= removal.rows[0])
    )
    for formula, text in moved.items():
        element, area = formula.element, formula.area
        if not outlives(formula, sheet, removal):
            continue
        if text is None:
            element.getparent().attrib.pop("cm", None)
            detach(element)  # the cell keeps its last value, where a spreadsheet would leave #REF!
            continue
        if text != formula.text:
            element.text = text
        if formula.is_array and formula.sheet is sheet and area._replace(bottom=area.top).count(removal.rows):
            # An array is stored in its first cell.
            row = min(set(range(area.top, area.bottom + 1)).difference(removal.rows))
            first = sheet.cell(row, area.left)
            first.attrib.update({name: value for name, value in element.getparent().items() if name == "cm"})
            first.insert(0, element)


def _move_rules(part: Element, removal: Removal, *, on_sheet: bool) -> None:
    """Formulas outside cells: names, charts, colouring, validation and links."""
    for element in part.iter("{*}f", "{*}definedName", *_RULES):
        if element.text and not element.getparent().tag.endswith("}c"):
            element.text = removal.formula(element.text, on_sheet=on_sheet, slide=on_sheet) or "#REF!"
    for link in part.iterfind("{*}hyperlinks/{*}hyperlink[@location]"):
        link.set("location", removal.formula(link.get("location"), on_sheet=on_sheet, slide=True))


def _move_areas(part: Element, removal: Removal) -> None:
    """Merged cells, filters, links, rules and notes follow their rows, or go with them."""

    def left_of(areas: str) -> str:
        return " ".join(filter(None, map(removal.area, areas.split())))

    for element in part.xpath("//*[@ref or @sqref][local-name() != 'selection']"):
        name = "ref" if "ref" in element.attrib else "sqref"
        left = left_of(element.get(name))
        if left and not (element.tag.endswith("}mergeCell") and len(set(left.split(":"))) == 1):
            element.set(name, left)
        else:
            _discard(element)
    for element in list(part.iter("{*}sqref")):
        element.text = left_of(element.text or "")
        if not element.text:
            _discard(element.getparent())


def _discard(element: Element) -> None:
    if (parent := element.getparent()) is None:
        return
    parent.remove(element)
    if "count" in parent.attrib:
        parent.set("count", str(len(parent)))
    if not len(parent) and not parent.tag.endswith((*_MAY_BE_EMPTY, "}autoFilter")):
        _discard(parent.getparent() if parent.tag.endswith("}sparklines") else parent)


def _move_anchors(drawing: Element, removal: Removal) -> None:
    """Charts, pictures and the boxes of notes, whose rows count from 0."""
    for anchor in list(drawing.iter("{*}row", "{*}Row")):
        row = int(anchor.text) + 1
        anchor.text = str(removal.row(row) - 1)
        if anchor.tag.endswith("}Row") and removal.area(f"A{row}") is None:
            detach(anchor.getparent().getparent())
