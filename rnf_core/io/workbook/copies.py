"""The copies of cells that a workbook keeps in other places, which must not outlive the cells."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from lxml.etree import XMLSyntaxError

from rnf_core.io.workbook.cells import Sheet, is_text
from rnf_core.io.workbook.formulas import Changed, Formulas
from rnf_core.io.workbook.package import WORKBOOK, Element, Package, detach, new_child
from rnf_core.io.workbook.references import Area

_CHART_CACHES = ("{*}numCache", "{*}strCache", "{*}multiLvlStrCache", "{*}dlblRangeCache", "{*}lvl")
_BEYOND_REACH = {"xl/model/": "data model", "xl/revisions/": "history of changes"}


@dataclass(eq=False)
class Pivot:
    """A pivot cache, which copies its source, and the cells that its tables fill from that copy."""

    part: str
    sources: list[str]  # as a formula would name them
    cells: list[tuple[Sheet, Element]]


def pivots(package: Package, formulas: Formulas) -> Iterator[Pivot]:
    tables = [
        (name, cache, Area.of(package[table].find("{*}location").get("ref")))
        for name, part in package.sheets().items()
        for _, kind, table in package.links(part)
        if kind == "pivotTable"
        for _, _, cache in package.links(table)
    ]
    for _, kind, part in package.links(WORKBOOK):
        if kind == "pivotCacheDefinition":
            sources = [
                "'{}'!{}".format(each.get("sheet", "").replace("'", "''"), each.get("ref"))
                if each.get("ref")
                else each.get("name", "")
                for each in package[part].iter("{*}worksheetSource", "{*}rangeSet")
            ]
            filled = [(formulas.sheet(name), area) for name, cache, area in tables if cache == part]
            yield Pivot(
                part, sources, [(sheet, cell) for sheet, area in filled for cell in sheet.within(area)]
            )


def empty_pivot(package: Package, pivot: Pivot, gone: Collection[str]) -> None:
    """A spreadsheet fills it again on opening. Its lists of items keep their length, as tables count on."""
    cache = package[pivot.part]
    cache.attrib.update({"refreshOnLoad": "1", "saveData": "0", "missingItemsLimit": "0"})
    for name in [name for name in cache.attrib if name.endswith(("}id", "recordCount"))]:
        del cache.attrib[name]
    for link, kind, part in package.links(pivot.part):
        if kind == "pivotCacheRecords":
            package.discard(link, part)
    for number, item in enumerate(cache.iter("{*}s"), 1):
        if item.get("v") in gone:
            item.set("v", f"(removed {number})")
    for _, cell in pivot.cells:
        cell.attrib.pop("t", None)
        del cell[:]


def forget_chart_values(package: Package, formulas: Formulas, changed: Changed) -> None:
    """A spreadsheet draws a chart from its cells, and needs no copy of them."""
    for part in package.in_folders("xl/charts"):
        sources = []
        with suppress(XMLSyntaxError):  # a damaged chart shows nothing
            sources = list(package[part].iter("{*}f"))
        for source in sources:
            if formulas.reaches(source.text or "", changed):
                for cache in list(source.itersiblings(*_CHART_CACHES)):
                    detach(cache)


def forget_filter_values(package: Package, sheet: Sheet, gone: Collection[str]) -> None:
    """A filter lists the values that it shows."""
    for part in (sheet.part, *(part for _, kind, part in package.links(sheet.part) if kind == "table")):
        for value in list(package[part].iter("{*}filter")):
            if value.get("val") in gone:
                detach(value if len(values := value.getparent()) > 1 else values.getparent())


def forget_preview(package: Package) -> None:
    """A picture of the first sheet as it was."""
    for link, kind, part in package.links(""):
        if kind == "thumbnail":
            package.discard(link, part)


def copies_beyond_reach(package: Package) -> list[str]:
    return [
        what for folder, what in _BEYOND_REACH.items() if any(n.startswith(folder) for n in package.sizes)
    ]


class SharedTexts:
    """The workbook's one list of texts, to which its cells point by number."""

    def __init__(self, package: Package) -> None:
        self._package = package
        parts = [part for _, kind, part in package.links(WORKBOOK) if kind == "sharedStrings"]
        self._items = [item for part in parts for item in package[part].iterfind("{*}si")]

    def of(self, cells: Iterable[Element]) -> set[str]:
        """The texts that these cells hold."""
        holders = (
            self._items[int(cell.findtext("{*}v"))] if _points(cell) else cell
            for cell in cells
            if is_text(cell)
        )
        return {"".join(piece.text or "" for piece in _pieces(each)) for each in holders}

    def forget_unused(self) -> None:
        """Each is left as an empty text, so that no other sheet has to change."""
        sheets = (part for _, kind, part in self._package.links(WORKBOOK) if kind.lower().endswith("sheet"))
        cells = (cell for part in sheets for cell in self._package[part].iter("{*}c"))
        used = {int(cell.findtext("{*}v")) for cell in cells if _points(cell)}
        for number, item in enumerate(self._items):
            if number not in used:
                del item[:]
                new_child(item, "t")
                item.getparent().attrib.pop("count", None)


def _points(cell: Element) -> bool:
    return cell.get("t") == "s" and bool(cell.findtext("{*}v"))


def _pieces(text: Element) -> Iterator[Element]:
    """Its runs, less the guides to pronunciation."""
    return (piece for piece in text.iter("{*}t", "{*}v") if not piece.getparent().tag.endswith("}rPh"))
