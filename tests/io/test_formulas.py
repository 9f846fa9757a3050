"""Edited workbooks, as LibreOffice works them out; and the edits that are refused."""

import datetime
import io
import random
import re
import shutil
import subprocess
import zipfile

import numpy as np
import openpyxl
import pytest
import xlsxwriter
from helpers import zipped

from rnf_core import InputError
from rnf_core.io.changes import Changes, Risk
from rnf_core.io.patch import caveats, patched
from rnf_core.io.reading import read_table
from rnf_core.io.workbook.references import filled_over

SHEET = "xl/worksheets/sheet1.xml"
VALUES = [float(n * n + 1) for n in range(20)]  # in B2:B21


def parts(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def workbook(fill=lambda data, other: None):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        data, other = book.add_worksheet("Data"), book.add_worksheet("My Sheet")
        data.write_row(0, 0, ["k", "v", "w"])
        for n, value in enumerate(VALUES):
            data.write_row(n + 1, 0, [f"r{n}", value, n])
        book.define_name("labels", "=Data!$B$2:$B$21")
        fill(data, other)
    return buffer.getvalue()


def shared(content, column):
    """As Excel stores a filled-down formula: once."""
    files = parts(content)
    files[SHEET] = re.sub(
        rf'(r="{column}(?!2")\d+"[^>]*>)<f>[^<]*</f>', r'\1<f t="shared" si="0"/>', files[SHEET]
    )
    first = rf'\1<f t="shared" ref="{column}2:{column}21" si="0">'
    files[SHEET] = re.sub(rf'(r="{column}2"[^>]*>)<f>', first, files[SHEET])
    return zipped(files)


def edit(content, corrections=None, dropped=(), label="v", **more):
    table, changes = read_table(content), Changes(label, ".", corrections or {}, frozenset(dropped), **more)
    return lambda: patched(content, table, changes), caveats(content, table, changes)


def calculated(data, other):
    data.write_row(0, 3, ["both", "twice"])
    for n, value in enumerate(VALUES):
        data.write_formula(n + 1, 3, f"=SUM(B{n + 2}:INDEX(B{n + 2}:C{n + 2},2))", None, value + n)
    data.write_array_formula("E2:E21", "{=B2:B21*2}", None, 2)
    data.write_column("E3", [2 * value for value in VALUES[1:]])
    totals = [
        "SUM(Data!B2:Data!B21)",
        "SUM(labels)",
        "SUM(Data!D:D)",
        "SUM(Data!E2:E21)",
        "A1+A3",
        "SUM(Data!C2:C21)",
    ]
    for n, formula in enumerate(totals):
        other.write_formula(n, 0, formula, None, 190 if n == 5 else -1)
    other.write_array_formula("A7", "{=SUM(Data!B2:B21*Data!C2:C21)}", None, -1)


def with_filter(data, other):
    calculated(data, other)
    data.autofilter("A1:E21")


def with_table(data, other):
    data.add_table(
        "A1:D21",
        {
            "name": "T",
            "columns": [
                *({"header": h} for h in "kvw"),
                {"header": "both", "formula": "=T[[#This Row],[v]]+T[[#This Row],[w]]"},
            ],
        },
    )
    for n, value in enumerate(VALUES):
        data.write_formula(n + 1, 3, "=T[[#This Row],[v]]+T[[#This Row],[w]]", None, value + n)
    other.write_formula("A1", "=SUM(T[both])", None, -1)


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffice_works_out_the_right_values(tmp_path):
    chance, expected = random.Random(0), {}
    for number in range(8):
        corrections = {row: chance.randrange(999) / 4 for row in chance.sample(range(20), 3)}
        dropped = {*chance.sample(range(20), number // 2 * 2), *[0, 19][: number // 3]}
        content = workbook(with_table) if number % 2 else shared(workbook(with_filter), "D")
        export, _ = edit(content, corrections, dropped, weights=np.ones(20) if number % 3 else None)
        (tmp_path / f"{number}.xlsx").write_bytes(export())
        expected[number] = [(corrections.get(n, v), n) for n, v in enumerate(VALUES) if n not in dropped]
    command = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    command += ["--convert-to", "xlsx", "--outdir", tmp_path / "out", *tmp_path.glob("*.xlsx")]
    subprocess.run(command, check=True, capture_output=True, timeout=300)

    for number, rows in expected.items():
        data, other = openpyxl.load_workbook(tmp_path / "out" / f"{number}.xlsx", data_only=True)
        v, w = np.array(rows).T
        found = np.array([row[1:] for row in data.values][1:], dtype=float).T.tolist()
        columns = [v, w, v + w, *[2 * v] * (1 - number % 2), *[np.ones(len(v))] * bool(number % 3)]
        assert found == [column.tolist() for column in columns], number
        totals = [v + w] if number % 2 else [v, v, v + w, 2 * v, 2 * v + w, w, v * w]
        assert [cell.value for cell in other["A"]] == [total.sum() for total in totals], number
        assert (data.tables["T"].ref if number % 2 else data.auto_filter.ref) == data.dimensions


def test_a_correction_leaves_other_formulas_and_their_results_alone():
    def fill(data, other):
        data.write(0, 3, "odd")
        for row in range(2, 22):
            data.write_formula(f"D{row}", f"=C{row}+'My Sheet'!#REF!", None, 7)
        other.write_formula("A1", "=SUM(Data!C2:C21)", None, 190)

    before = parts(content := shared(workbook(fill), "D"))
    export, told = edit(content, {3: 5})
    after = parts(export())
    assert (told, [name for name in before if before[name] != after[name]]) == ([], [SHEET])
    assert after[SHEET].partition("?>")[2].strip() == before[SHEET].partition("?>")[2].strip().replace(
        '"B5"><v>10<', '"B5"><v>5<'
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("SUM(B2:OFFSET(B2,0,1))", "SUM(C5:OFFSET(C5,0,1))"),
        ("C2+'My Sheet'!#REF!", "D5+'My Sheet'!#REF!"),
        ('$A2+A$2+SUM(A:$A,2:$9)&"A2"&T[A2]', '$A5+B$2+SUM(B:$A,5:$9)&"A2"&T[A2]'),
        (
            "SUM(Q1.x!A2:Q1.x!A9,A2:Data!A3,Jan:Mar!A2)+LOG10(2)",
            "SUM(Q1.x!B5:Q1.x!B12,B5:Data!B6,Jan:Mar!B5)+LOG10(2)",
        ),
    ],
)
def test_a_shared_formula_is_spelt_out_as_a_spreadsheet_would(before, after):
    assert filled_over(before, 3, 1) == after


def lookup(column):
    def fill(data, other):
        data.write_column(0, column, ["code", *"abcd"])
        data.write_column(0, column + 1, ["rate", 1, 2, 3, 4])
        first, last = "ABCDEFG"[column : column + 2]
        other.write_formula("A1", f'=VLOOKUP("b",Data!${first}$2:${last}$5,2,0)', None, 2)

    return fill


def choices(data, other):
    data.write_column("D1", ["choice", *"abc"])
    data.data_validation("A2:A21", {"validate": "list", "source": "=$D$2:$D$4"})


def whole_columns(data, other):
    lookup(3)(data, other)
    other.write_formula("A1", '=VLOOKUP("b",Data!D:E,2,0)', None, 2)


UNSAFE = {
    "list of choices": (choices, "also delete D3"),
    "lookup in whole columns": (whole_columns, "also delete D3, E3"),
    "lookup table": (lookup(5), "also delete F3, G3"),
    "lookup table with no gap": (lookup(3), "also delete D3, E3"),
    "array": (
        lambda data, other: data.write_array_formula("C2:C21", "{=TRANSPOSE('My Sheet'!A1:T1)}"),
        "cut the array",
    ),
    "paired": (
        lambda data, other: other.write_formula("A1", "=SUMPRODUCT(Data!B2:B21,B1:B20)"),
        "out of step",
    ),
    "merged": (lambda data, other: data.merge_range("A3:A5", "one"), "merged cells A3:A5"),
    "no result": (lambda data, other: other.write_formula("A1", "=Data!B3", None, ""), "no result to keep"),
}


@pytest.mark.parametrize("name", UNSAFE)
def test_an_unsafe_removal_is_told_and_refused_and_marking_is_safe(name):
    fill, words = UNSAFE[name]
    content = workbook(fill)
    export, told = edit(content, dropped=[1])
    assert [words in each.text for each in told if each.risk is Risk.UNSAFE] == [True]
    with pytest.raises(InputError, match=f"{words}.*mark the rows instead"):
        export()
    export, told = edit(content, dropped=[1], mark=True)
    assert not told
    before, after = (
        openpyxl.load_workbook(io.BytesIO(each), data_only=True).active for each in (content, export())
    )
    (marks,) = (column for column in after.iter_cols(values_only=True) if column[0] == "removed")
    assert marks[1:] == (0, 1, *[0] * 18)
    assert all(after[c.coordinate].value == c.value for row in before for c in row if c.value is not None)


@pytest.mark.parametrize(
    ("formula", "words"), [("=Data!B3*2", "its last result"), ('=INDIRECT("Data!B9")', "by position")]
)
def test_what_a_removal_does_to_a_formula_is_told_first(formula, words):
    _, told = edit(workbook(lambda data, other: other.write_formula("A1", formula, None, 4)), dropped=[1])
    assert [words in each.text for each in told if each.risk is Risk.AVOIDABLE] == [True]


def test_a_correction_inside_an_array_is_never_lost():
    content = workbook(calculated)
    with pytest.raises(InputError, match="E5 is part of an array formula"):
        edit(content, {3: 7}, label="twice")[0]()
    cells = read_table(edit(content, {3: 7}, label="twice", mark=True)[0]()).cells
    assert cells.loc[2:4, ["twice", "twice corrected"]].to_numpy().tolist() == [
        ["10", ""],
        ["20", "7"],
        ["34", ""],
    ]


def test_no_list_is_left_empty():
    def fill(data, other):
        data.ignore_errors({"number_stored_as_text": "A3"})
        data.unprotect_range("B3")
        data.add_sparkline("C3", {"range": "Data!B2:B9"})
        data.conditional_format("B3", {"type": "data_bar", "data_bar_2010": True})

    sheet = parts(edit(workbook(fill), dropped=[1])[0]())[SHEET]
    assert re.findall(r"<([\w:]+)", sheet.partition("</sheetData>")[2]) == ["pageMargins"]


def test_the_weight_column_joins_the_table_and_the_filter():
    files = parts(edit(workbook(with_table), weights=np.ones(20))[0]())
    table = files["xl/tables/table1.xml"]
    assert (table.count('ref="A1:E21"'), re.findall(r'<tableColumn id="5" name="(\w+)', table)) == (
        2,
        ["weight"],
    )
    assert (
        "Data!$A$1:$F$21" in parts(edit(workbook(with_filter), weights=np.ones(20))[0]())["xl/workbook.xml"]
    )


def test_durations_and_text_are_written_as_their_neighbours_are():
    book = openpyxl.Workbook()
    for row in [["time", "volume"], *([datetime.timedelta(hours=n), f"{n}.5K"] for n in range(1, 5))]:
        book.active.append(row)
    book.active["A3"], book.active["A3"].number_format = None, "General"
    book.active["CU1000000"] = "far"
    book.save(buffer := io.BytesIO())
    export, _ = edit(buffer.getvalue(), {0: 90_061, 1: 60}, label="time", others={"volume": {0: 2_250}})
    sheet = openpyxl.load_workbook(io.BytesIO(export())).active
    assert [sheet[address].value for address in ("A2", "A3", "B2", "CU1000000")] == [
        *(datetime.timedelta(seconds=90_061), datetime.timedelta(minutes=1), "2.25K", "far")
    ]


def with_formula(formula, name="Data!$C$2"):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        data, other = book.add_worksheet("Data"), book.add_worksheet("Other")
        for n, row in enumerate([["k", "v", "w"], *([f"r{n}", v, n] for n, v in enumerate(VALUES))]):
            data.write_row(n, 0, row)
        book.define_name("named", f"={name}")
        other.write_formula("A1", f"={formula}", None, 77)
        other.write_formula("A2", "=A1+1", None, 78)
    return buffer.getvalue()


def results(content):
    return [cell.value for cell in openpyxl.load_workbook(io.BytesIO(content), data_only=True)["Other"]["A"]]


@pytest.mark.parametrize(
    ("formula", "name"),
    [
        ('SUMIF(Data!A2:A21,"r,(9",Data!B2:B3)', "1"),
        ('AVERAGEIF(named,"r9",Data!B2)', "Data!$A:$A"),
        ("LOOKUP(9,Data!C2:C21,Data!B2:B3)", "1"),
        ("SUM(Data!A2:INDEX(Data!C2:C21,20))", "1"),
        ("SUM(named:Data!A21)", "Data!$C$2"),
        ("SUM(named)", "OFFSET(Data!$A$1,1,1,20,1)"),
        ("named", "Data!C1"),
        ("named(2)", "_xlfn.LAMBDA(_xlpm.x,_xlpm.x*SUM(Data!$B:$B))"),
    ],
)
def test_no_stale_result_remains_and_its_loss_is_told(formula, name):
    export, told = edit(with_formula(formula, name), {9: 5})
    assert [(each.risk, "Other!A1, Other!A2" in each.text) for each in told] == [(Risk.LOSS, True)]
    assert results(export()) == [None, None]


@pytest.mark.parametrize(
    "formula",
    ['SUMIF(Data!A2:A21,"r9",Data!C2)/Data!B2', "SUM(Data!C2:INDEX(Data!C:C,20))", "named*ROW(Data!A9)"],
)
def test_a_result_that_still_holds_is_kept_with_no_question(formula):
    export, told = edit(with_formula(formula), {9: 5}, weights=np.ones(20))
    assert (told, results(export())) == ([], [77, 78])


@pytest.mark.parametrize(
    ("formula", "changes"),
    [("ROW(Data!A9)", {"dropped": [3]}), ("COUNTA(Data!1:1)", {"weights": np.ones(20)})],
)
def test_moved_rows_and_added_columns_outdate_results_too(formula, changes):
    assert results(edit(with_formula(formula), **changes)[0]()) == [None, None]


def test_a_formula_is_not_frozen_at_a_result_that_a_correction_outdates():
    with pytest.raises(InputError, match="no result to keep"):
        edit(with_formula("Data!B3+Data!B11"), {9: 5}, [1])[0]()


def test_a_typed_total_beside_a_computed_one_is_a_loss():
    def fill(data, other):
        data.write_row("A22", ["Total", sum(VALUES)])
        data.write_formula("C22", "=SUM(C2:C21)", None, 190)

    (told,) = edit(workbook(fill), {0: 5})[1]
    assert told.risk is Risk.LOSS and "totals in B22" in told.text
