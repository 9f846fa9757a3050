import contextlib
import gzip
import io
import pickle

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import people, zipped
from hypothesis import given, settings
from hypothesis import strategies as st

from rnf_core import InputError
from rnf_core.features.dataset import build_dataset
from rnf_core.io.reading import read_table
from rnf_core.io.table import ReadOptions, find_column
from rnf_core.schema.survey import Plan

TABLE = people(30).assign(age=lambda t: t["age"] * 100 + 0.5)
CSV = TABLE.to_csv(index=False)
LINES = CSV.splitlines(keepends=True)
JSONL = TABLE.to_json(orient="records", lines=True, force_ascii=False)
ARFF = (
    "% note\n@RELATION t\n"
    + "".join(f"@attribute '{n}' string\n" for n in TABLE)
    + "@data\n"
    + TABLE.to_csv(index=False, header=False, quotechar="'")
)


def workbook(sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def arrays(**named):
    np.savez(buffer := io.BytesIO(), **named)
    return buffer.getvalue()


ROWS = [list(TABLE), *TABLE.to_numpy().tolist()]
VARIANTS = {
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "pipes": TABLE.to_csv(index=False, sep="|"),
    "spaces": TABLE.to_csv(index=False, sep=" "),
    "decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "money": TABLE.assign(age=TABLE["age"].map("${:,.2f}".format)).to_csv(index=False),
    "sep line": "sep=;\n" + TABLE.to_csv(index=False, sep=";"),
    "carriage returns": CSV.replace("\n", "\r"),
    "utf-8 mark": ("\ufeff" + CSV.replace("\n", "\r\n")),
    "utf-16": CSV.encode("utf-16"),
    "windows": CSV.encode("cp1252"),
    "gzip": gzip.compress(CSV.encode()),
    "title and footer": "Staff survey\nExported, 2024\n\n" + CSV + "\nSource: the office, third floor\n",
    "padded title": "Staff survey,,,,\n,,,,\n" + CSV + ",,,,\nTotal,1,2,,3\n",
    "banner": ",Body,Body,,\n" + CSV,
    "units": LINES[0] + ",years,bpm,,years\n" + "".join(LINES[1:]),
    "sparse units": LINES[0] + ",-,-,,$\n" + "".join(LINES[1:]),
    "category full stop": CSV.replace("Oslo", "Oslo.", 2),
    "json lines, commented": "// exported today\n" + JSONL.replace("}", ',"remark":"seen"}', 1),
    "repeated header": "".join([*LINES[:12], "\n", "Second part\n", LINES[0], *LINES[12:]]),
    "trailing separators": CSV.replace("\n", ",\n"),
    "padded names": CSV.replace("age", " Age ", 1),
    "short header": CSV.replace("id,", "", 1),
    "unnamed index": TABLE.set_index("id").rename_axis(None).to_csv(),
    "category case": CSV.replace("Oslo", " OSLO", 3),
    "json lines": JSONL,
    "json lines, trailing commas": JSONL.replace("\n", ",\n"),
    "json array": TABLE.to_json(orient="records"),
    "json array, pasted": f"```json\n// staff [2024]\n{TABLE.to_json(orient='records')}\n```\n",
    "json array, indented": "\ufeff" + TABLE.to_json(orient="records", indent=2).replace("\n", "\r\n"),
    "json lines, windows": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    "arff": ARFF,
    "parquet": TABLE.to_parquet(),
    "xlsx": workbook({"Data": ROWS}),
    "xlsx with a cover and a title": workbook(
        {"Read me": [["About"], ["Version", 2]], "Data": [["Title"], [], *ROWS]}
    ),
}


def dataset(content, label="age", **options):
    return build_dataset(
        read_table(content.encode() if isinstance(content, str) else content, ReadOptions(**options)),
        Plan(label),
    )


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_gives_the_clean_files_data(name):
    clean, variant = dataset(CSV), dataset(VARIANTS[name])
    assert np.array_equal(variant.labels, TABLE["age"])
    assert np.array_equal(variant.features.values, clean.features.values)


def test_cells_stay_text():
    assert read_table(b"id,v\n007,1.50\n 08 ,NA\n").cells.to_numpy().tolist() == [
        ["007", "1.50"],
        [" 08 ", "NA"],
    ]


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,red,2.5\n2,blue,3.5\n3,red,1\n", ["column 0", "column 1", "column 2"], 3),
        ("0,1,2\n1.5,2.5,3\n2,3,4.5\n", ["0", "1", "2"], 2),
        ("Country,2019,2020\nPeru,1.5,2\nChad,3,4\n", ["Country", "2019", "2020"], 2),
        ("v,v,w\n1,2,3\n4,5,6\n", ["v", "v_2", "w"], 2),
        ("a;b\n3,45;3,52\n2,78;2,91\n", ["a", "b"], 2),
        ("name,price\nbike,Ask\ncar,5\nvan,7\nbus,\n", ["name", "price"], 4),
        ("age\n3\n4\n", ["age"], 2),
        ('note,v\n"two\nlines",1\nx,2\n', ["note", "v"], 2),
        ("2.5 1:1 3:2\n1 2:4\n", ["label", "x1", "x2", "x3"], 2),
    ],
)
def test_finds_the_header_and_the_rows(text, names, rows):
    cells = read_table(text.encode()).cells
    assert (list(cells), len(cells)) == (names, rows)


def test_options_overrule_detection():
    table = read_table("a:b\n1:é\n3:4\n".encode("cp437"), ReadOptions("cp437", ":", header_row=0))
    assert table.cells.to_numpy().tolist() == [["a", "b"], ["1", "é"], ["3", "4"]]
    assert (
        read_table(
            VARIANTS["xlsx with a cover and a title"], ReadOptions(sheet="read me", header_row=1)
        ).cells.columns[0]
        == "About"
    )


def test_a_name_wins_over_a_position():
    assert [find_column(["a", "0", "Unit Price"], wanted) for wanted in ("0", "2", "unit_price")] == [
        "0",
        "Unit Price",
        "Unit Price",
    ]


def test_a_row_with_a_stray_separator_is_not_misread():
    read = dataset("".join([*LINES[:5], "9,1,2,Lima, PE,77\n", *LINES[5:]]))
    assert read.unscored == {4: "The line has more cells than columns."}
    assert any("line 6" in note for note in read.notes)


def test_an_ambiguous_number_is_reported():
    assert "'1,234' in 'age' can be read two ways" in dataset('x,age\n1,"1,234"\n2,17\n').notes[0]


@pytest.mark.parametrize(
    "spell", [str, lambda v: str(np.array(v)), list], ids=["text", "numpy text", "parquet list"]
)
def test_vector_columns_are_features_and_a_wrong_length_names_its_row(spell):
    def read(vectors):
        frame = pd.DataFrame({"embedding": [spell(v) for v in vectors], "age": range(len(vectors))})
        return dataset(frame.to_parquet() if spell is list else frame.to_csv(index=False))

    vectors = [[0.1 * n, 0.2] for n in range(9)]
    assert read(vectors).features.values.shape == (9, 2)
    with pytest.raises(InputError, match="Row 9 of 'embedding' has 3 numbers where the others have 2"):
        read([*vectors, [1.0, 2.0, 3.0]])


def test_npz_holds_features_and_labels():
    read = dataset(arrays(X=np.random.default_rng(0).random((20, 300)), y=np.arange(20.0)), "y")
    assert (read.features.values.shape, read.features.embedded) == ((20, 300), 300)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps(TABLE), "pickle"),
        (arrays(x=np.array([{}], dtype=object)), "never loaded"),
        (b'a,b\n1,"open\n2,3\n4,5\n', "opened on line 2"),
        (b'{"a": 1}\n{"a": \n', "Line 2"),
        (b'[\n{"a": 1},\n{"a": }]', "breaks off on line 3"),
        (b"7z\xbc\xaf\x27\x1c", "a 7z archive"),
        (b"SQLite format 3\0", "an SQLite database"),
        (b"RDX3\nX\n", "an R data file"),
        (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "a Word or"),
        (zipped({"[Content_Types].xml": "", "xl/workbook.bin": "\x83\x01"}), "damaged"),
        (TABLE.to_json().encode(), "orient='records'"),
    ],
    ids=range(11),
)
def test_refusals_name_the_cause(content, message):
    with pytest.raises(InputError, match=message):
        read_table(content)


SEEDS = [v.encode() if isinstance(v, str) else v for v in VARIANTS.values()] + [
    b"2.5 1:1 3:2\n1 2:4\n" * 4,
    b'v,age\n"[1, 2]",3\n"[2, 5]",4\n',
    arrays(x=np.eye(4)),
]
edits = st.tuples(
    st.floats(0, 1),
    st.integers(0, 40),
    st.sampled_from([b"", b'"', b",", b";", b"\n", b"\r", b"\0", b"{", b"[", b"'", b"\\", b"1e999", b"\xff"])
    | st.binary(max_size=4),
)


@settings(max_examples=500)
@given(st.sampled_from(SEEDS), st.lists(edits, min_size=1, max_size=4), st.booleans())
def test_mutated_files_raise_nothing_but_input_error(content, changes, cut):
    for place, length, insert in changes:
        start = int(place * len(content))
        content = content[:start] + insert + (b"" if cut and length > 30 else content[start + length :])
    with contextlib.suppress(InputError):
        table = read_table(content)
        read = build_dataset(table, Plan(table.cells.columns[-1]))
        assert len(read.labels) == len(table.cells)
        assert np.isfinite(read.features.values).all()


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("вес", "cp1251"), ("Цена", "cp1251"), ("вага тіла", "cp1251"), ("Größe", "cp1252"), ("体重", "gbk")],
)
def test_one_word_is_enough_to_tell_the_encoding(name, encoding):
    assert read_table(f"id,{name}\n1,70\n2,81\n3,64\n".encode(encoding)).cells.columns[1] == name


def test_an_alphabet_that_is_easily_mistaken_is_asked_about():
    content = "όνομα,βάρος,ηλικία\nΜαρία,70,31\nΝίκος,81,45\n".encode("cp1253")
    with pytest.raises(InputError, match=r"\(--encoding\), such as cp1253"):
        read_table(content)
    assert read_table(content, ReadOptions("cp1253")).cells.columns[1] == "βάρος"


def test_control_characters_that_were_pasted_into_text_do_not_make_it_binary():
    content = "note,v\n" + "it\x19s a café\x1a,1\n" * 30
    assert read_table(content.encode()).cells["note"][0] == "it\x19s a café\x1a"
