"""One sheet's rows and cells."""

from bisect import bisect_left

from rnf_core.io.cells.numbers import plain_number
from rnf_core.io.workbook.package import Element, column_letters, column_number, new_child
from rnf_core.io.workbook.references import Area


class Sheet:
    """Rows and columns count from 1."""

    def __init__(self, name: str, part: str, root: Element) -> None:
        self.name, self.part, self.root = name, part, root
        self.rows = _numbered_rows(root)

    def find(self, row: int, column: int) -> Element | None:
        address = f"{column_letters(column)}{row}"
        return next((cell for cell in self.cells(row) if cell.get("r") == address), None)

    def cells(self, row: int) -> list[Element]:
        return self.rows[row].findall("{*}c") if row in self.rows else []

    def filled(self, row: int) -> list[int]:
        """The columns that hold a value or a formula."""
        return [column_of(cell) for cell in self.cells(row) if len(cell)]

    def within(self, area: Area) -> list[Element]:
        cells = (cell for row in range(area.top, area.bottom + 1) for cell in self.cells(row))
        return [cell for cell in cells if area.left <= column_of(cell) <= area.right]

    def cell(self, row: int, column: int) -> Element:
        """Made if it is not there."""
        if (cell := self.find(row, column)) is not None:
            return cell
        if row not in self.rows:
            data = self.root.find("{*}sheetData")
            data.insert(bisect_left(sorted(self.rows), row), line := new_child(data, "row", r=str(row)))
            self.rows[row] = line
        line, place = self.rows[row], sum(column_of(each) < column for each in self.cells(row))
        line.insert(place, cell := new_child(line, "c", r=f"{column_letters(column)}{row}"))
        line.attrib.pop("spans", None)
        return cell

    def write(self, row: int, column: int, value: float | str, like: Element | None = None) -> None:
        """The cell keeps its style, or takes that of the cell it is to be `like`."""
        cell = self.cell(row, column)
        address, style = cell.get("r"), (cell if like is None else like).get("s")
        cell.clear()
        cell.attrib.update({"r": address} | ({"s": style} if style else {}))
        if value == "":
            return
        if isinstance(value, str):
            cell.set("t", "inlineStr")
            new_child(new_child(cell, "is"), "t").text = value
        else:
            cell.attrib.update({"t": "b"} if isinstance(value, bool) else {})
            new_child(cell, "v").text = plain_number(value)


def column_of(cell: Element) -> int:
    return column_number(cell.get("r").rstrip("0123456789"))


def is_text(cell: Element | None) -> bool:
    return cell is not None and cell.get("t") in ("s", "str", "inlineStr")


def is_typed_number(cell: Element) -> bool:
    return cell.find("{*}f") is None and not is_text(cell) and bool(cell.findtext("{*}v"))


def _numbered_rows(sheet: Element) -> dict[int, Element]:
    """The format lets a row or a cell leave out its place when it follows the one before."""
    rows, number = {}, 0
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        number = int(row.get("r", number + 1))
        rows[number], previous = row, None
        for cell in row.iterfind("{*}c"):
            if cell.get("r") is None:
                column = 1 if previous is None else column_of(previous) + 1
                cell.set("r", f"{column_letters(column)}{number}")
            previous = cell
    return rows
