"""What removing rows would do to a workbook beyond taking those rows out."""

import re
from collections.abc import Collection, Iterator, Sequence

from rnf_core.base.errors import listed
from rnf_core.io.changes import Caveat, Risk
from rnf_core.io.workbook.cells import Sheet
from rnf_core.io.workbook.formulas import READS_ANYWHERE, Formula, Formulas
from rnf_core.io.workbook.package import WORKBOOK, Package, column_letters
from rnf_core.io.workbook.references import LAST_ROW, Area, Removal, references
from rnf_core.io.workbook.removal import loses_its_cells, outlives

_LOOKS_UP = re.compile(r"LOOKUP\(|MATCH\(")
_PAIRS_RANGES = re.compile(
    r"(?:SUMPRODUCT|IFS?|CORREL|PEARSON|SLOPE|INTERCEPT|RSQ|COVAR[\w.]*|LOOKUP|MATCH|LINEST|FILTER|SUMX\w+)\("
)


def removal_hazards(
    package: Package,
    formulas: Formulas,
    sheet: Sheet,
    removal: Removal,
    lines: Sequence[int],
    columns: Sequence[int],
    corrected: Collection[Formula],
) -> Iterator[Caveat]:
    """`lines` and `columns` are the audited table's. The corrections outdate the `corrected` formulas."""
    staying = [each for each in formulas.all if outlives(each, sheet, removal)]
    tables = [
        Area.of(package[part].get("ref")) for _, kind, part in package.links(sheet.part) if kind == "table"
    ]
    apart = _other_tables(package, formulas, sheet, lines, columns, tables)
    beside = [
        f"{column_letters(column)}{row}"
        for row in removal.rows
        for column in sheet.filled(row)
        if column not in columns or any(area.holds(row, column) for area in apart)
    ]
    merged = [Area.of(each.get("ref")) for each in sheet.root.iterfind("{*}mergeCells/{*}mergeCell")]
    frozen = [each for each in staying if loses_its_cells(each, sheet, removal)]
    has_result = {each: _has_result(each) and each not in corrected for each in frozen}
    found = {
        ("Removing the rows would also delete {}, which stands beside the table.", Risk.UNSAFE): beside,
        ("Removing the rows would cut the array formula in {}.", Risk.UNSAFE): [
            each.address for each in staying if each.sheet is sheet and _is_cut(each, removal)
        ],
        ("Removing the rows would put the ranges that {} pairs up out of step.", Risk.UNSAFE): [
            each.address for each in staying if _falls_out_of_step(each, sheet, removal)
        ],
        ("Removing the rows would delete the value of the merged cells {}.", Risk.UNSAFE): [
            str(area)
            for area in merged
            if area.top in removal.rows and area.count(removal.rows) < area.height
        ],
        ("Removing the rows would leave the Excel table {} with none.", Risk.UNSAFE): [
            str(area) for area in tables if 0 < area.count(removal.rows) == area.count(lines)
        ],
        ("The formula in {} reads a removed row, and has no result to keep instead.", Risk.UNSAFE): [
            each.address for each in frozen if not has_result[each]
        ],
        ("The formula in {} reads a removed row, so it is replaced by its last result.", Risk.AVOIDABLE): [
            each.address for each in frozen if has_result[each]
        ],
        (
            "The formula in {} finds cells by position, and may find others once rows are gone.",
            Risk.AVOIDABLE,
        ): [each.address for each in staying if _goes_by_position(each, formulas, sheet)],
    }
    return (Caveat(text.format(listed(places, 3)), risk) for (text, risk), places in found.items() if places)


def _other_tables(
    package: Package,
    formulas: Formulas,
    sheet: Sheet,
    lines: Sequence[int],
    columns: Sequence[int],
    tables: Sequence[Area],
) -> list[Area]:
    """Lists, such as of rates, that were read as columns of the data but only share its rows."""
    name = sheet.name.casefold()
    ends: dict[int, int] = {}  # the last row that each column fills
    for row in lines:
        ends.update(dict.fromkeys(sheet.filled(row), row))
    rules = [*package[WORKBOOK].iter("{*}definedName"), *sheet.root.iter("{*}formula1")]
    named = {read for rule in rules for read in references(rule.text or "", name)}
    named |= {read for each in formulas.all for read in each.reads if read.is_fixed}
    looked_up = {
        read.area
        for each in formulas.all
        if _LOOKS_UP.search(each.text)
        for read in each.reads
        if read.sheet == name and read.area.height > 1
    }
    starts = [column for column in columns if column - 1 not in columns]
    stops = [column for column in columns if column + 1 not in columns]
    blocks = [Area(1, left, LAST_ROW, right) for left, right in zip(starts, stops, strict=True)]

    def end_of(area: Area) -> int:
        return max((row for column, row in ends.items() if area.left <= column <= area.right), default=0)

    found = [
        area
        for area in {*tables, *(read.area for read in named if read.sheet == name)}
        if end_of(area) <= area.bottom < lines[-1]
    ]
    found += [area for area in {*looked_up, *blocks} if end_of(area) < lines[-1]]
    # Beyond a blank column, what is looked up is a table of its own however long it is.
    main = max(blocks, key=lambda block: (end_of(block), block.right - block.left))
    return found + [area for area in looked_up if area.left > main.right + 1 or area.right < main.left - 1]


def _has_result(formula: Formula) -> bool:
    return bool(formula.element.getparent().findtext("{*}v")) or formula.element.getparent().get("t") == "str"


def _is_cut(formula: Formula, removal: Removal) -> bool:
    """An array may lose rows only if it works row by row, on those same rows."""
    area = formula.area
    if formula.element.get("t") == "dataTable":
        return area.bottom >= removal.rows[0]
    if not formula.is_array or not area.count(removal.rows):
        return False
    tall = [read for read in formula.reads if read.area.height > 1]
    own = formula.sheet.name.casefold()
    in_line = all(
        read.sheet == own and read.area.count(removal.rows) == area.count(removal.rows) for read in tall
    )
    reorders = re.search(
        r"(?:SORT\w*|UNIQUE|FILTER|TRANSPOSE|MMULT|FREQUENCY|LINEST|SMALL|LARGE)\(|\{", formula.text
    )
    return not tall or not in_line or bool(reorders)


def _falls_out_of_step(formula: Formula, sheet: Sheet, removal: Removal) -> bool:
    """Ranges of one height that are paired row by row, of which only some would shrink."""
    if formula.element.get("t") != "array" and not _PAIRS_RANGES.search(formula.text):
        return False
    name = sheet.name.casefold()
    areas = [(read.sheet == name, read.area) for read in formula.reach or formula.reads]
    areas.append((formula.sheet is sheet, formula.area))
    losses: dict[int, set[int]] = {}
    for is_ours, area in areas:
        if 1 < area.height < LAST_ROW:
            losses.setdefault(area.height, set()).add(area.count(removal.rows) if is_ours else 0)
    return any(len(counts) > 1 for counts in losses.values())


def _goes_by_position(formula: Formula, formulas: Formulas, sheet: Sheet) -> bool:
    name = sheet.name.casefold()
    if READS_ANYWHERE.search(formula.text):
        return formula.sheet is sheet or name in formula.text.casefold() or "INDIRECT" in formula.text.upper()
    spans = (read.sheet for read in references(formula.text, "") if ":" in read.sheet)
    return "!" in formula.text and any(name in formulas.sheets_in(span) for span in spans)
