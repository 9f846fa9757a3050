"""Loggers', agencies' and accountants' files give the same table as a plain one."""

import io
import struct

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from helpers import zipped

from rnf_core import InputError
from rnf_core.io.cells.numbers import read_numbers
from rnf_core.io.reading import read_table
from rnf_core.io.source import open_source
from rnf_core.io.table import ReadOptions

NAMES = ["record", "temp", "rain", "wind"]
VALUES = np.random.default_rng(0).uniform(1, 90, (40, 3)).round(1)
ROWS = [[n + 1, *row] for n, row in enumerate(VALUES.tolist())]


def lines(separator, rows=ROWS):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def remarks(mark, count):
    sentences = [
        "Data are provisional, and may change",
        "Use at own risk",
        'A 6" gauge; height 2 m',
        "See: notes",
    ]
    return "".join(f"{mark}{sentences[n % 4]}\n" for n in range(count))


HEADER = ",".join(NAMES) + "\n"
LOGGERS = {
    "campbell": '"TOA5","Hill","CR1000","4711","CR1000.Std.32","CPU:met.CR1","2201","Hourly"\n'
    + HEADER + '"RN","Deg C","mm","m/s"\n"","Avg","Tot","Avg"\n' + lines(","),
    "campbell, as wide as its table": "TOA5,Hill,CR1000,Hourly\n"
    + HEADER + "RN,C,mm,m/s\n,Avg,Tot,Avg\n" + lines(","),
    "station line": '690150,"TWENTYNINE PALMS",CA,-8.0,34.3,-116.1,626\n' + HEADER + lines(","),
    "station line of the same width": "Hill,51.5,-0.4,25\n" + HEADER + lines(","),
    "site table above": "latitude,longitude,elevation,zone\n52.5,13.4,38.0,1\n\n" + HEADER + lines(","),
    "wider site table": "source,id,city,lat,lon,zone\nNSRDB,5,-,39.7,-105.2,-7\n" + HEADER + lines(","),
    "keys and values": "".join(f"setting {n},{n}\n" for n in range(30)) + HEADER + lines(","),
    "river gauge": remarks("# ", 700) + lines("\t", [NAMES, ["5s", "14n", "14n", "10s"], *ROWS]),
    "comments": remarks("# ", 500) + HEADER + lines(","),
    "comments, spaces": remarks("# ", 500) + lines("  ", [NAMES, *ROWS]),
    "commented header": remarks("# ", 350) + "# " + lines("  ", [NAMES, *ROWS]),
    "unmarked prose": remarks("", 400) + "-END HEADER-\n" + HEADER + lines(","),
    "unmarked prose, spaces": remarks("", 401) + lines("  ", [NAMES, ["-", "degC", "mm", "m/s"], *ROWS]),
    "met office": "Heathrow (London Airport)\nEstimated data is marked with a * after the value.\n"
    + lines("  ", [NAMES, ["degC", "mm", "m/s"], *([n, f"{t}*", f"{r}#", w] for n, t, r, w in ROWS[:9])])
    + lines("  ", ([*row, "Provisional"] if row[0] > 30 else row for row in ROWS[9:])),
    "flags in the first row": HEADER + lines(",", [[1, *(f"{v} p" for v in VALUES[0])], *ROWS[1:]]),
}  # fmt: skip


@pytest.mark.parametrize("name", LOGGERS)
def test_a_loggers_file_gives_the_plain_table(name):
    table = read_table(LOGGERS[name].encode())
    assert list(table.cells) == NAMES
    assert np.array_equal(np.column_stack([read_numbers(table.cells[n]).values for n in NAMES]), ROWS)
    assert not table.misaligned.size


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("t,a,b,c\nq,1,2,3\nz,no,none given,refused\n" + "x,1,2,3\n" * 9, ["t", "a", "b", "c"], 11),
        ("t,a,b,c\n" + "x,,,1\n" * 400 + "x,1,2,3\n" * 600, ["t", "a", "b", "c"], 1_000),
        ("colour,v\n" + "#ff0000,1\n" * 9, ["colour", "v"], 9),
        ("5K,10K\n" + "20:01,41:30\n" * 9, ["5K", "10K"], 9),
        ("# KNMI, daily\n#\n# STN,  TG\n\n" + "  260,  3\n" * 9, ["STN", "TG"], 9),
        ("age\n1,5\n2\n3,25\n", ["age"], 3),
        ("Our labels\n\nage\n" + "7\n8\n" * 4 + "\nSource: the office\n", ["age"], 8),
        ("a,b\n1,2\n3,4\n\x1a", ["a", "b"], 2),
    ],
    ids=range(8),
)
def test_data_is_not_taken_for_a_preamble(text, names, rows):
    cells = read_table(text.encode()).cells
    assert (list(cells), len(cells)) == (names, rows)


def report(title, *, first=False, add=np.sum):
    rows = []
    for region, block in zip("NSEW", np.split(VALUES, 4), strict=True):
        group = [[region, f"shop {n}", *row] for n, row in enumerate(block.tolist())]
        group.insert(0 if first else 10, [*(part.format(region) for part in title), *add(block, 0).round(2)])
        rows += group
    return "region,shop,a,b,c\n" + lines(",", rows)


@pytest.mark.parametrize(
    "text",
    [
        report(["{} Total", ""]) + lines(",", [["Grand Total", "", *VALUES.sum(0).round(1)]]),
        report(["{}", "Subtotal"]),
        report(["Summe {}", "alle"]),
        report(["{}", "Total"], first=True),
        report(["{} Average", "all"], add=np.mean),
        report(["", ""]),
        report(["{} Total", ""], add=lambda block, axis: block.sum(axis) + 40),
        report(["{} 小計", ""]),
    ],
    ids=["pivot", "second column", "german", "above", "means", "nameless", "stale", "japanese"],
)
def test_subtotals_are_skipped_and_listed(text):
    table = read_table(text.encode())
    assert table.cells["a"].astype(float).tolist() == VALUES[:, 0].tolist()
    assert len(table.reading.totals) == text.count("\n") - 41
    assert "Totals, so not audited" in table.reading.notes[0]


def test_a_name_is_no_total():
    names = ["Shell", "BP", "Total", "Total Recall", "Eni", "Mean Streets", "Sum 41", *"abcdefghijklm"]
    text = "name,a,b,c\n" + lines(",", ([name, *row] for name, row in zip(names, VALUES, strict=False)))
    assert read_table(text.encode()).cells["name"].tolist() == names


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("n;v\n" + "a;12,50 €\n" * 30, "cp1252"),
        ("n,v\n" + "a,€7\n" * 30, "cp1252"),
        ("n,v\nÅsa,1\nŠtefan,3\nµg/m³,4\n½,5\nœ,6\n", "cp1252"),
        ("n,v\n" + "abc,1\n" * 50_000 + "Zürich,2\n", "cp1252"),
        ("温度,天气\n" + "1,晴朗的天空\n3,多云转小雨\n" * 20, "gbk"),
    ],
    ids=range(5),
)
def test_an_older_encoding_is_recognised_and_named(text, encoding):
    table = read_table(text.encode(encoding))
    assert table.cells.equals(read_table(text.encode()).cells)
    assert "--encoding" in table.reading.notes[-1]


def workbook(fill):
    book = openpyxl.Workbook()
    for row in [NAMES, *ROWS]:
        book.active.append(row)
    fill(book)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("sheet", "address"),
    [("Sheet", "CU1000000"), ("Sheet", "XFD3"), ("Sheet", "B900000"), ("Other", "XFD1048576")],
)
def test_a_far_cell_is_listed_and_changes_nothing(sheet, address):
    def fill(book):
        book.create_sheet("Other")["A1"] = "about"
        book[sheet][address] = "remember"

    plain, table = read_table(workbook(lambda book: None)), read_table(workbook(fill))
    assert table.cells.equals(plain.cells)
    assert (table.fields, table.spans.tolist()) == (plain.fields, plain.spans.tolist())
    assert ("'remember' in column" in str(table.reading.notes)) == (sheet == "Sheet")


def test_a_small_table_beside_the_data_is_not_read_as_columns():
    def fill(book):
        for row, cells in enumerate([("code", "rate"), ("a", 1), ("b", 2), ("c", 3)], 1):
            book.active.cell(row, 6, cells[0]), book.active.cell(row, 7, cells[1])

    assert list(read_table(workbook(fill)).cells) == NAMES


def test_an_open_document_with_a_far_cell():
    def row(*cells):
        kinds = ('"string"' if isinstance(c, str) else f'"float" office:value="{c}"' for c in cells)
        return "".join(
            f"<table:table-cell office:value-type={kind}><text:p>{cell}</text:p></table:table-cell>"
            for kind, cell in zip(kinds, cells, strict=True)
        )

    gap = '<table:table-cell table:number-columns-repeated="900"/>'
    body = "".join(f"<table:table-row>{row(*cells)}</table:table-row>" for cells in [NAMES, *ROWS])
    body += f'<table:table-row table:number-rows-repeated="999000">{gap}</table:table-row>'
    body += f"<table:table-row>{gap}{row('remember')}</table:table-row>"
    files = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": f'<table:table table:name="S">{body}</table:table>',
    }
    assert read_table(zipped(files)).cells.astype(float).to_numpy().tolist() == ROWS


def binary_workbook(last_row=39, last_column=3):
    def record(kind, body=b""):
        return (
            (bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7]))
            + bytes([len(body)])
            + body
        )

    def text(words):
        return struct.pack("<I", len(words)) + words.encode("utf-16-le")

    sheet = record(0x81) + record(0x94, struct.pack("<4I", 0, last_row, 0, last_column)) + record(0x91)
    for number, cells in enumerate(ROWS):
        sheet += record(0, struct.pack("<I", number) + bytes(13))
        sheet += b"".join(record(5, struct.pack("<IId", n, 0, cell)) for n, cell in enumerate(cells))
    book = record(0x9C, bytes(8) + text("rId1") + text("Data")) + record(0x90) + record(0x84)
    link = '<Relationships><Relationship Id="{}" Type="{}" Target="{}"/></Relationships>'
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
    return zipped(
        {
            "_rels/.rels": link.format("rId1", f"{kinds}officeDocument", "xl/workbook.bin"),
            "xl/workbook.bin": book,
            "xl/_rels/workbook.bin.rels": link.format("rId1", f"{kinds}worksheet", "worksheets/sheet1.bin"),
            "xl/worksheets/sheet1.bin": sheet + record(0x92) + record(0x82),
        }
    )


def test_a_binary_workbook_is_read_unless_its_cells_lie_too_far_apart(tmp_path):
    (tmp_path / "a.xlsb").write_bytes(binary_workbook())
    assert (
        open_source(tmp_path / "a.xlsb", ReadOptions()).table.cells.astype(float).to_numpy().tolist() == ROWS
    )
    with pytest.raises(InputError, match="Delete the stray cells"):
        read_table(binary_workbook(999_999, 99))


@pytest.mark.parametrize("result", ["", 0])
def test_formulas_with_no_results_are_named(tmp_path, result):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for n, row in enumerate([NAMES, *ROWS]):
            sheet.write_row(n, 0, row)
            sheet.write_formula(n, 4, f"=B{n + 1}*2", None, result) if n else sheet.write(0, 4, "twice")
    assert "'twice' have no results" in open_source(tmp_path / "a.xlsx", ReadOptions()).table.reading.notes[0]
    with pytest.raises(InputError, match=r"'twice' holds formulas with no results\. Open the workbook"):
        open_source(tmp_path / "a.xlsx", ReadOptions(), label="twice")


def test_a_sheets_durations_are_seconds():
    def fill(book):
        book.active["E1"] = "time"
        for row in range(2, 42):
            book.active.cell(row, 5, row / 24).number_format = "[h]:mm:ss"

    seconds = read_numbers(read_table(workbook(fill)).cells["time"]).values
    assert seconds.tolist() == [3_600 * row for row in range(2, 42)]


def test_a_matrix_and_its_labels_come_in_either_order(tmp_path):
    np.save(tmp_path / "x.npy", matrix := np.random.default_rng(0).random((6, 8), np.float32))
    np.save(tmp_path / "y.npy", np.arange(6.0))
    np.savetxt(tmp_path / "x.csv", matrix, delimiter=",")
    pd.DataFrame({"id": range(6), "age": range(6)}).to_csv(tmp_path / "y.csv", index=False)
    for pair, label in ((("x.npy", "y.csv"), "age"), (("x.csv", "y.csv"), "age"), (("x.npy", "y.npy"), "x")):
        for first, second, named in (
            (*pair, None),
            (*pair[::-1], None),
            (*pair, label),
            (*pair[::-1], label),
        ):
            source = open_source(tmp_path / first, ReadOptions(), features=tmp_path / second, label=named)
            assert (source.name, source.label(named)) == (pair[1], label)
            assert np.array_equal(source.matrix, matrix)


@pytest.mark.parametrize("name", ["labels", "mass"])
def test_the_label_of_an_npz_is_proposed(tmp_path, name):
    np.savez(tmp_path / "a.npz", **{name: np.arange(9.0)}, features=np.ones((9, 128)))
    assert open_source(tmp_path / "a.npz", ReadOptions()).likely_label == name


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("age\n1\n\n3\n4\n\n", ["1", "", "3", "4"]),
        ("age\n\n2\n3\n\n\n", ["", "2", "3", ""]),
        ('age\n1\n2\n3\n""\n', ["1", "2", "3", ""]),
        ("1\r\r\n2\r\r\n3\r\r\n4\r\r\n", ["1", "2", "3", "4"]),
        ("age\n\n1\n2\n\n3\n4\n", ["1", "2", "3", "4"]),
    ],
)
def test_blank_lines_in_a_lone_column_keep_it_in_step_with_its_matrix(tmp_path, text, labels):
    (tmp_path / "y.csv").write_bytes(text.encode())
    np.save(tmp_path / "x.npy", np.eye(4))
    source = open_source(tmp_path / "y.csv", ReadOptions(), features=tmp_path / "x.npy")
    assert source.table.cells.iloc[:, 0].tolist() == labels
