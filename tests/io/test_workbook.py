import datetime
import io
import re
import zipfile

import numpy as np
import openpyxl
import pytest
import xlsxwriter
from helpers import patch, zipped
from hypothesis import given
from hypothesis import strategies as st

from rnf_core import InputError
from rnf_core.io.reading import read_table
from rnf_core.io.workbook.references import Removal

SHEET = "xl/worksheets/sheet1.xml"


def parts(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def opened(content):
    return openpyxl.load_workbook(io.BytesIO(content))


def lived_in():
    """Eight rows (2 to 9) with formulas, a table, notes, rules and a chart; and a sheet that sums them."""
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        data, totals = book.add_worksheet("Ann's data"), book.add_worksheet("Totals")
        data.add_table("A1:D9", {"columns": [{"header": name} for name in ("k", "v", "twice", "running")]})
        for n in range(1, 9):
            data.write_row(n, 0, [f"r{n}", n])
            data.write_formula(n, 2, f"=B{n + 1}*2", None, 2 * n)
            data.write_formula(n, 3, f"=D{n}+B{n + 1}" if n > 1 else "=B2", None, n * (n + 1) // 2)
        data.write_comment("A3", "goes")
        data.write_comment("A6", "stays")
        data.write_url("A3", "https://example.org", string="r2")
        data.conditional_format("B2:B9", {"type": "formula", "criteria": "=$B2>3"})
        data.data_validation("B3", {"validate": "integer", "criteria": ">", "value": 0})
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "='Ann''s data'!$B$2:$B$9"})
        data.insert_chart("G12", chart)
        book.define_name("labels", "='Ann''s data'!$B$2:$B$9")
        totals.write_formula("A1", "=SUM('Ann''s data'!B2:B9)+B9")
    return buffer.getvalue()


def test_a_workbook_keeps_its_other_sheets_types_and_styles():
    book = openpyxl.Workbook()
    for row in [
        ["Title"],
        ["id", "day", "v"],
        *([f"00{n}", datetime.datetime(2020, 1, n + 1), n] for n in range(5)),
    ]:
        book.active.append(row)
    book.active["C5"].number_format = "0.00"
    book.create_sheet("Notes")["A1"] = "kept"
    book.save(buffer := io.BytesIO())
    after = openpyxl.load_workbook(io.BytesIO(patch(buffer.getvalue(), {2: 9.5}, [0, 3])))
    assert [(row[0], row[2]) for row in after.active.values] == [
        ("Title", None),
        ("id", "v"),
        ("001", 1),
        ("002", 9.5),
        ("004", 4),
    ]
    assert (after.active["B4"].value, after.active["C4"].number_format, after["Notes"]["A1"].value) == (
        datetime.datetime(2020, 1, 3),
        "0.00",
        "kept",
    )


def test_a_correction_changes_nothing_else_but_the_results_that_it_outdates():
    before = lived_in()
    old, new = parts(before), parts(patch(before, {4: 50}))
    assert list(new) == list(old)
    for name in old:
        expected = old[name].replace('"B6"><v>5<', '"B6"><v>50<')
        expected = re.sub(r'(r="(?:C6|D[6-9]|A1)"[^>]*><f>[^<]*</f>)<v>\d+</v>', r"\1", expected)
        expected = re.sub("<c:numCache>.*</c:numCache>", "", expected)
        assert new[name].partition("?>")[2].strip() == expected.partition("?>")[2].strip()


def test_everything_follows_its_rows_when_some_are_removed():
    content = patch(lived_in(), dropped=[0, 1, 7])
    book = opened(content)
    data = book["Ann's data"]
    assert list(data.values)[1:3] == [("r3", 3, "=B2*2", 6), ("r4", 4, "=B3*2", "=D2+B3")]
    assert book["Totals"]["A1"].value == "=SUM('Ann''s data'!B2:B6)+B9"
    assert book.defined_names["labels"].value == "'Ann''s data'!$B$2:$B$6"
    assert data.tables["Table1"].ref == data.tables["Table1"].autoFilter.ref == data.dimensions == "A1:D6"
    assert [(c.coordinate, c.comment.text) for c in data["A"] if c.comment] == [("A4", "stays")]
    assert [(str(each.sqref), each.rules[0].formula) for each in data.conditional_formatting] == [
        ("B2:B6", ["$B2>3"])
    ]
    files = parts(content)
    assert not re.search("<hyperlinks|<dataValidations", files[SHEET])
    assert "!$B$2:$B$6<" in files["xl/charts/chart1.xml"]
    assert re.findall(r"<xdr:row>(\d+)", files["xl/drawings/drawing1.xml"])[0] == "8"
    assert re.findall(r"<x:Row>(\d+)", files["xl/drawings/vmlDrawing1.vml"]) == ["3"]


def test_filled_down_formulas_outlive_their_first_cell_and_the_chain_is_dropped():
    files = parts(lived_in())
    files[SHEET] = re.sub(r"<f>B[3-9]\*2</f>", '<f t="shared" si="0"/>', files[SHEET]).replace(
        "<f>B2*2", '<f t="shared" ref="C2:C9" si="0">B2*2'
    )
    files["xl/calcChain.xml"] = '<calcChain><c r="C9" i="1"/></calcChain>'
    for name, entry in (
        ("xl/_rels/workbook.xml.rels", '<Relationship Id="c" Type="x/calcChain" Target="calcChain.xml"/>'),
        ("[Content_Types].xml", '<Override PartName="/xl/calcChain.xml" ContentType="x"/>'),
    ):
        files[name] = files[name].replace("</", f"{entry}</")
    files["xl/workbook.xml"] = re.sub("<calcPr[^>]*>", "", files["xl/workbook.xml"])
    content = patch(zipped(files), {0: 7}, [1], label="twice")
    assert [cell.value for cell in opened(content).active["C"][:4]] == ["twice", 7, "=B3*2", "=B4*2"]
    assert "calcChain" not in str(parts(content))
    assert '</definedNames><calcPr fullCalcOnLoad="1"/>' in parts(content)["xl/workbook.xml"]


def test_cells_without_addresses_blank_labels_and_weights():
    files = parts(lived_in())
    files[SHEET] = re.sub(r' r="[A-D]?[2-4]"', "", files[SHEET].replace('<c r="B6"><v>5</v></c>', ""))
    cells = read_table(patch(zipped(files), {2: 20, 4: 50}, [0], np.arange(8) / 10)).cells
    assert cells["v"].tolist() == ["2", "20", "4", "50", "6", "7", "8"]
    assert cells["weight"].tolist() == [f"0.{n}" for n in range(1, 8)]


def test_a_damaged_part_gets_a_message():
    content = zipped(parts(lived_in()) | {"xl/charts/chart1.xml": "<cut"})
    assert read_table(patch(content, {0: 9})).cells["v"][0] == "9"
    with pytest.raises(InputError, match="too damaged to edit"):
        patch(content, dropped=[0])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("SUM($A$1:$B9)+data!C5+'Data'!5:6", "SUM($A$1:$B8)+data!C4+'Data'!4:5"),
        ("SUM(A5:INDEX(A:A,9))+SUM(INDEX(A:A,1):A5)", "SUM(A4:INDEX(A:A,9))+SUM(INDEX(A:A,1):A4)"),
        ("A3", None),
        *(
            (same, same)
            for same in (
                "SUM(A:A,A2:A1048576)",
                'LOG10(1E5)&"A5"&"say ""B7"""',
                "Other!A5:A9+'Q4 A5'!A5+[1]Data!A5+'Q4 A5'!total",
                "TAB9[[#This Row],[Q4]]+rate_Q4+Q4.sales",
            )
        ),
    ],
)
def test_only_references_to_the_sheet_move(before, after):
    assert Removal("Data", [3]).formula(before, on_sheet=True) == after


@given(st.sets(st.integers(1, 12)), st.integers(1, 12), st.integers(0, 6))
def test_a_range_holds_the_same_rows_less_those_removed(gone, first, more):
    left = [row for row in range(1, 20) if row not in gone]
    area = Removal("Data", sorted(gone)).area(f"A{first}:B{first + more}")
    top, bottom = map(int, re.findall(r"\d+", area or "1:0"))
    assert left[top - 1 : bottom] == [row for row in left if first <= row <= first + more]


def with_pivot(files):
    """A pivot table of v by k, on the second sheet."""
    main, kinds = "http://schemas.openxmlformats.org/", "officeDocument/2006/relationships"
    spaces = f'xmlns="{main}spreadsheetml/2006/main" xmlns:r="{main}{kinds}"'
    cache, table = "xl/pivotCache/pivotCacheDefinition1.xml", "xl/pivotTables/pivotTable1.xml"
    records = "xl/pivotCache/pivotCacheRecords1.xml"
    files[cache] = (
        f'<pivotCacheDefinition {spaces} r:id="p" recordCount="3"><cacheSource type="worksheet">'
        '<worksheetSource ref="A1:B4" sheet="Data"/></cacheSource><cacheFields count="2">'
        '<cacheField name="k"><sharedItems><s v="ann"/><s v="secret"/><s v="cy"/></sharedItems></cacheField>'
        '<cacheField name="v"><sharedItems/></cacheField></cacheFields></pivotCacheDefinition>'
    )
    files[records] = f'<pivotCacheRecords {spaces}><r><x v="1"/><n v="4242"/></r></pivotCacheRecords>'
    files[table] = (
        f'<pivotTableDefinition {spaces} name="P" cacheId="1" dataCaption="Values">'
        '<location ref="A1:B5" firstHeaderRow="1" firstDataRow="1" firstDataCol="1"/><pivotFields count="2">'
        '<pivotField axis="axisRow"><items><item x="0"/><item x="1"/><item x="2"/><item t="default"/></items>'
        '</pivotField><pivotField dataField="1"/></pivotFields><rowFields><field x="0"/></rowFields>'
        '<dataFields><dataField name="Sum" fld="1"/></dataFields></pivotTableDefinition>'
    )
    for source, part, kind in (
        ("xl/workbook.xml", cache, "pivotCacheDefinition"),
        (cache, records, "pivotCacheRecords"),
        ("xl/worksheets/sheet2.xml", table, "pivotTable"),
        (table, cache, "pivotCacheDefinition"),
    ):
        listing = re.sub(r"([^/]+)$", r"_rels/\1.rels", source)
        link = f'<Relationship Id="p" Type="{main}{kinds}/{kind}" Target="/{part}"/></'
        empty = f'<Relationships xmlns="{main}package/2006/relationships"></Relationships>'
        files[listing] = files.get(listing, empty).replace("</", link)
    listed = '<pivotCaches><pivotCache cacheId="1" r:id="p"/></pivotCaches></workbook>'
    return files | {"xl/workbook.xml": files["xl/workbook.xml"].replace("</workbook>", listed)}


def with_secrets():
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        data, summary = book.add_worksheet("Data"), book.add_worksheet("Summary")
        for n, row in enumerate(
            [["k", "v", "note"], ["ann", 1, "twice"], ["secret", 4242, "twice"], ["cy", "secret?"]]
        ):
            data.write_row(n, 0, row)
            summary.write_row(n, 0, row[:2])
        data.write_url("A3", "mailto:secret@example.org", string="secret")
        data.write_comment("B3", "a secret")
        data.autofilter("A1:C4")
        data.filter_column_list("A", ["ann", "secret", "cy"])
        summary.write_formula("D1", "=CONCATENATE(B3)", None, "4242")
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"categories": "=Data!$A$2:$A$4", "values": "=Data!$B$2:$B$4"})
        summary.insert_chart("F1", chart)
    return zipped(with_pivot(parts(buffer.getvalue())))


def test_what_is_removed_or_overwritten_is_nowhere_in_the_file():
    before = with_secrets()
    assert sum("secret" in text for text in parts(before).values()) == 6
    after = patch(before, {2: 3}, [1], sheet="Data")
    assert [name for name, text in parts(after).items() if "secret" in text or "4242" in text] == []
    assert list(opened(after)["Data"].values) == [("k", "v", "note"), ("ann", 1, "twice"), ("cy", 3, None)]
    assert 'refreshOnLoad="1"' in parts(after)["xl/pivotCache/pivotCacheDefinition1.xml"]
