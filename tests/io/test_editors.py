"""Random decisions on each format, read back by a library that did not write them."""

import datetime
import io
import json
import shutil
import subprocess
from dataclasses import replace
from decimal import Decimal
from functools import cache
from pathlib import PurePath

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from helpers import patch, zipped
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import arff
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from rnf_core import InputError
from rnf_core.export.frame import _corrected
from rnf_core.features.dataset import build_dataset
from rnf_core.io.cells.spelling import NumberCells
from rnf_core.io.changes import Changes, Risk
from rnf_core.io.patch import caveats, check_name, patched
from rnf_core.io.reading import read_table
from rnf_core.io.tables import table_bytes
from rnf_core.schema.survey import Plan

ROWS = 12
FRAME = pd.DataFrame(
    {"label": np.arange(ROWS) * 2.5 + 1, "x1": np.arange(ROWS) + 7.0, "x2": np.arange(ROWS) % 3 + 0.5}
)


@cache
def original(write, path):
    write(path)
    return path.read_bytes(), read_table(path.read_bytes())


def buffered(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def nested(frame):
    return [
        {"truth": {"label": a}, "x1": b, "runs": [{"x2": c, "by": "ann"}]}
        for a, b, c in frame.to_numpy().tolist()
    ]


def unnested(records):
    rows = ({"label": r["truth"]["label"], "x1": r["x1"], "x2": r["runs"][0]["x2"]} | r for r in records)
    return pd.DataFrame(rows, columns=None if records else list(FRAME)).drop(
        columns=["truth", "runs"], errors="ignore"
    )


def read_libsvm(path):
    features, labels = load_svmlight_file(str(path), zero_based=False)
    return pd.DataFrame(np.column_stack([labels, features.toarray()]), columns=list(FRAME))


def with_pyreadstat(kind, **options):
    return lambda path: getattr(pyreadstat, f"write_{kind}")(FRAME, path, **options)


def writing(text):
    return lambda path: path.write_text(text)


# No second library reads .sav, so that one is read back by the library that wrote it.
FORMATS = {
    "csv": (lambda path: FRAME.to_csv(path, index=False), pd.read_csv),
    "german": (
        lambda p: FRAME.to_csv(p, index=False, sep=";", decimal=","),
        lambda p: pd.read_csv(p, sep=";", decimal=","),
    ),
    "gzip": (
        lambda p: FRAME.to_csv(p, index=False, compression="gzip"),
        lambda p: pd.read_csv(p, compression="gzip"),
    ),
    "jsonl": (
        lambda p: FRAME.to_json(p, orient="records", lines=True),
        lambda p: pd.read_json(p, lines=True),
    ),
    "nested": (
        writing(json.dumps({"n": [1], "data": nested(FRAME)}, indent=1)),
        lambda p: unnested(json.loads(p.read_text())["data"]),
    ),
    "keyed": (lambda p: FRAME.to_json(p, orient="index"), lambda p: pd.read_json(p, orient="index")),
    "arff": (
        writing(
            "@relation r\n"
            + "".join(f"@attribute {n} real\n" for n in FRAME)
            + "@data\n"
            + FRAME.to_csv(index=False, header=False)
        ),
        lambda path: pd.DataFrame(arff.loadarff(path)[0]),
    ),
    "libsvm": (
        lambda p: dump_svmlight_file(FRAME[["x1", "x2"]], FRAME["label"], str(p), zero_based=False),
        read_libsvm,
    ),
    "parquet": (FRAME.to_parquet, lambda path: duckdb.read_parquet(str(path)).df()),
    "npz": (
        lambda p: p.write_bytes(buffered(lambda b: np.savez(b, **FRAME))),
        lambda p: duckdb.read_parquet(str(p)).df(),
    ),
    "xlsx": (
        lambda p: p.write_bytes(table_bytes(FRAME, "xlsx")),
        lambda p: pd.read_excel(p, engine="openpyxl"),
    ),
    "sav": (with_pyreadstat("sav", row_compress=True), lambda path: pyreadstat.read_sav(path)[0]),
    "por": (with_pyreadstat("por"), lambda path: pyreadstat.read_sav(path)[0].rename(columns=str.lower)),
    "dta": (lambda path: FRAME.to_stata(path, write_index=False), pd.read_stata),
    "xpt": (with_pyreadstat("xport", file_format_version=5), lambda path: pd.read_sas(path, format="xport")),
}
corrections = st.dictionaries(
    st.integers(0, ROWS - 1), st.integers(-9_999, 9_999).map(lambda n: n / 8), max_size=4
)


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=12)
@given(
    corrections,
    corrections,
    st.frozensets(st.integers(1, ROWS - 1), max_size=5),
    st.booleans(),
    st.booleans(),
)
def test_only_the_decided_cells_differ(tmp_path, name, labels, features, dropped, weigh, mark):
    write, read = FORMATS[name]
    content, table = original(write, tmp_path / "original")
    path = tmp_path / "cleaned"
    label, feature = (next(c for c in table.cells if c.lower().endswith(end)) for end in ("label", "x2"))
    weigh, mark = (each and name not in ("arff", "libsvm") for each in (weigh, mark))
    weights = np.arange(1, ROWS + 1) / 16 if weigh else None
    decimal = "," if name == "german" else "."
    path.write_bytes(
        patched(content, table, Changes(label, decimal, labels, dropped, weights, mark, {feature: features}))
    )

    expected = FRAME.assign(**{"weight": weights} if weigh else {})
    expected.loc[list(labels), "label"] = list(labels.values())
    expected.loc[list(features), "x2"] = list(features.values())
    if mark and dropped:
        expected["removed"] = expected.index.isin(dropped)
    expected, found = expected.drop(index=[] if mark else list(dropped)), read(path)
    assert list(found) == list(expected)
    np.testing.assert_allclose(found.to_numpy(float), expected.to_numpy(float), rtol=0, atol=1e-12)


def task(number, *annotations):
    answers = [
        {"was_cancelled": age is None, "completed_by": 1, "result": [
            *[{"from_name": "sex", "type": "choices", "value": {"choices": ["f"]}}] * (number % 2),
            {"from_name": "age", "to_name": "image", "type": "number", "value": {"number": age}},
        ][: 0 if age is None else 2]}
        for age in annotations
    ]  # fmt: skip
    return {"id": number, "data": {"image": f"{number}.jpg"}, "annotations": answers, "project": 4}


def test_label_studios_tasks_are_read_by_question_and_corrected_in_place():
    content = json.dumps([task(0, 20), task(1, 31, 33), task(2, None, 42), task(4), task(6, 50)]).encode()
    table = read_table(content)
    assert table.cells[["age", "age 2"]].to_numpy().T.tolist() == [
        ["20", "31", "42", "", "50"],
        ["", "33", "", "", ""],
    ]
    assert "project" in table.reading.notes[0]
    after = json.loads(patch(content, {1: 13, 2: 24, 3: 7}, label="age"))
    assert after[:3] == [task(0, 20), task(1, 13, 33), task(2, None, 24)]
    assert after[3]["annotations"] == [{"result": task(4, 7)["annotations"][0]["result"]}]


@pytest.mark.parametrize(
    ("before", "label", "after"),
    [
        (
            '{"g": {"_cls": "R", "v": 1}}\n{"g": null}\n',
            "v",
            '{"g": {"_cls": "R", "v": 1}}\n{"g": {"_cls": "R", "v": 9}}\n',
        ),
        ('{"g": {"v": 1}}\n{"g": {"k": 2} }\n', "g.v", '{"g": {"v": 1}}\n{"g": {"k": 2, "v": 9} }\n'),
        (
            '{"g.v": 1, "g": {"v": 2}}\n' * 2,
            "g.v_2",
            '{"g.v": 1, "g": {"v": 2}}\n{"g.v": 1, "g": {"v": 9}}\n',
        ),
        (
            '[{"v": [{"number": 1}]}, {"v": [{"number":2}]}]',
            "v",
            '[{"v": [{"number": 1}]}, {"v": [{"number":9}]}]',
        ),
        ('{"a.jpg": 1, "b.jpg": 2}', "value", '{"a.jpg": 1, "b.jpg": 9}'),
        ('{"v": "4:22"}\n{"v": null}\n', "v", '{"v": "4:22"}\n{"v": "0:09"}\n'),
        (
            'v,k\n"[{""number"": 1}]",a\n"[{""number"": 2}]",b\n',
            "v",
            'v,k\n"[{""number"": 1}]",a\n"[{""number"": 9}]",b\n',
        ),
        ("v\n1\n\n3\n", "v", "v\n1\n9\n3\n"),
    ],
)
def test_a_value_goes_to_its_place_in_its_neighbours_form(before, label, after):
    table = read_table(before.encode())
    changes = Changes(build_dataset(table, Plan(label)).label_name, ".", {1: 9}, frozenset())
    assert patched(before.encode(), table, changes).decode() == after


def test_a_nested_object_is_ignored_by_its_name():
    table = read_table(
        b"".join(b'{"m": {"a": %d, "b": %d}, "v": %d}\n' % (n % 3, n % 4, n) for n in range(9))
    )
    assert [str(c.role) for c in build_dataset(table, Plan("v", ignore=["m"])).columns] == ["ignored"] * 2 + [
        "label"
    ]


def test_tables_stored_by_the_first_release_are_patched_as_it_read_them():
    content = b'{"m": {"v": 1}, " v": "884.54K"}\n{"m": {"v": 2}, " v": "1.5K"}\n'
    table = read_table(content)
    cells = pd.DataFrame({"m": ['{"v": 1}', '{"v": 2}'], "v": ["884.54K", "1.5K"]}, dtype="str")
    stored = replace(table, cells=cells, reading=replace(table.reading, paths=(), multiplies=False))
    assert patched(content, stored, Changes("v", ".", {0: 88.45}, frozenset())) == content.replace(
        b"884.54", b"88.45"
    )


def parquet(table, **options):
    return buffered(lambda buffer: pq.write_table(table, buffer, **options))


def told(content, changes):
    return " ".join(caveat.text for caveat in caveats(content, read_table(content), changes))


def test_parquet_of_every_type_is_audited_and_comes_back_whole():
    columns = [
        ("v", pa.array([1.0, 2.0, 3.0])),
        ("v", pa.array([4, 5, 6])),
        ("picture", pa.array([{"bytes": b"\xff" * 99, "path": "a"}] * 3)),
        ("id", pa.array([b"\xff\x00", b"\xfe", None])),
        ("tags", pa.array([[("a", 1)], [], None], pa.map_(pa.string(), pa.int8()))),
        ("words", pa.array([["a"], ["b", "c"], []])),
        ("view", pa.array(["a", "b", "a"], pa.string_view())),
        ("money", pa.array([Decimal("1.50")] * 3)),
        ("uuid", pa.array([bytes([200 + n]) * 16 for n in range(3)], pa.uuid())),
        (
            "when",
            pa.array(
                [datetime.datetime(9999, 12, 31), None, datetime.datetime(2020, 1, 1)], pa.timestamp("ms")
            ),
        ),
    ]
    before = pa.table([c for _, c in columns], [name for name, _ in columns], metadata={"owner": "ann"})
    content = parquet(before, compression="zstd")
    table = read_table(content)
    assert table.cells.to_parquet() and "'picture.bytes'" in table.reading.notes[0]
    assert build_dataset(table, Plan("v_2")).labels.tolist() == [4, 5, 6]
    changes = Changes("v_2", ".", {0: 9}, frozenset({2}))
    after, original = (
        pq.ParquetFile(io.BytesIO(each)) for each in (patched(content, table, changes), content)
    )
    assert after.read().equals(
        original.read().set_column(1, "v", pa.array([9, 5, 6]))[:2], check_metadata=True
    )
    assert (after.metadata.row_group(0).column(0).compression, told(content, changes)) == ("ZSTD", "")


@pytest.mark.parametrize(
    "moment", [np.datetime64("9999-12-31", "us"), np.datetime64("2020-01-01T00:00:00.000000001")]
)
def test_sparks_time_stamps_stay_as_they_are(moment):
    before = pa.table({"until": np.array([moment] * 2), "v": [1.0, 2.0]})
    content = patch(parquet(before, use_deprecated_int96_timestamps=True, store_schema=False), {0: 5})
    after = pq.ParquetFile(io.BytesIO(content), coerce_int96_timestamp_unit=before["until"].type.unit)
    assert after.read()["until"] == before["until"]
    assert after.schema.column(0).physical_type == "INT96"


@pytest.mark.parametrize(
    "index", [pd.RangeIndex(4, name="case"), pd.RangeIndex(10, 18, 2), pd.Index([*"abcd"], name="k")]
)
def test_pandas_index_and_types_outlive_a_removal_and_a_widening(index):
    frame = pd.DataFrame({"v": pd.array([1, 2, 3, 4], "Int64"), "c": pd.Categorical([*"xyxy"])}, index)
    frame.attrs = {"source": "lab"}
    content = frame.to_parquet()
    after = pd.read_parquet(io.BytesIO(patch(content, {0: 1.5}, [1])))
    pd.testing.assert_frame_equal(
        after, frame.assign(v=[1.5, 2, 3, 4]).drop(index[1]), check_index_type=False
    )
    assert after.attrs == frame.attrs
    assert "int64 becomes double" in told(content, Changes("v", ".", {0: 1.5}, frozenset()))


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (
            pa.array([None, (2.0, "a")], pa.struct({"v": pa.float64(), "k": pa.string()})),
            [{"v": 90.25, "k": None}, {"v": 2.0, "k": "a"}],
        ),
        (
            pa.array([1, 2], pa.duration("s")),
            [datetime.timedelta(seconds=90.25), datetime.timedelta(seconds=2)],
        ),
        (
            pa.array([1_000, 2_000], pa.time32("ms")),
            [datetime.time(0, 1, 30, 250_000), datetime.time(0, 0, 2)],
        ),
        (pa.array([Decimal("1.5"), Decimal("2.1")]), [Decimal("90.25"), Decimal("2.1")]),
        (pa.array([1, 2**60 + 1]), [90.25, 2**60 + 1]),
        (pa.array(["$1", "$2"], pa.string_view()), ["$90.25", "$2"]),
        (pa.array(["1:00", "2:00"]).dictionary_encode(), ["1:30.25", "2:00"]),
    ],
    ids=["struct", "duration", "time", "decimal", "long", "view", "dictionary"],
)
def test_a_parquet_label_of_any_type_takes_a_correction(column, expected):
    content = parquet(pa.table({"v": column}))
    table = read_table(content)
    after = patched(content, table, Changes(table.cells.columns[0], ".", {0: 90.25}, frozenset()))
    assert pq.read_table(io.BytesIO(after))["v"].to_pylist() == expected


def test_a_parquet_type_that_cannot_be_written_is_named(tmp_path):
    duckdb.sql("select 1.5::double as v, interval 3 day as stay").write_parquet(str(tmp_path / "a"))
    assert "'stay' keeps its values, but" in told(
        (tmp_path / "a").read_bytes(), Changes("v", ".", {0: 2}, frozenset())
    )


def test_the_ranked_table_in_parquet_holds_numbers_as_numbers():
    cells = {
        "id": ["007", "8"],
        "n": ["1", ""],
        "price": ["1.234", "7"],
        "mixed": ["1", "soon"],
        "note": ["1", "2"],
    }
    after = pq.read_table(io.BytesIO(table_bytes(pd.DataFrame(cells, dtype="str"), "parquet", ",")))
    assert after.to_pydict() == cells | {"n": [1, None], "price": [1234, 7]}


def test_a_full_disk_gets_a_message_when_a_workbook_is_composed(monkeypatch):
    def full(*arguments, **options):
        raise OSError(28, "No space left on device")

    for place in ("tempfile.gettempdir", "tempfile.mkstemp", "xlsxwriter.packager.Packager._create_package"):
        with monkeypatch.context() as patches, pytest.raises(InputError, match="No space left"):
            patches.setattr(place, full)
            table_bytes(FRAME, "xlsx")


def test_an_output_is_not_named_for_another_format():
    macros = zipped({"[Content_Types].xml": "application/vnd.ms-excel.sheet.macroEnabled.main+xml"})
    plain = buffered(openpyxl.Workbook().save)
    for content, kind, right, wrong in (
        (macros, "xlsx", "a.xlsm", "a.xlsx"),
        (plain, "workbook", "a.xlsx", "a.xls"),
        (b"", "joined", "a.zip", "a.csv"),
        (b"", "sas7bdat", "a.xpt", "a.sas7bdat"),
        (b"", "text", "a.data", "a.sav.gz"),
    ):
        check_name(content, kind, PurePath(right))
        with pytest.raises(InputError, match="keeps the input's format"):
            check_name(content, kind, PurePath(wrong))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["1", "2", "10", "20"], ["1", "2", "2.5", "10", "20"]),
        (["10", "2", "1", "none"], ["10", "2.5", "2", "1", "none"]),
        (["2", "10", "1"], ["2", "10", "1", "2.5"]),
    ],
)
def test_an_ordered_categorical_label_keeps_its_order(before, after):
    labels = pd.Series(pd.Categorical(["2", "10", "1", "2"], before, ordered=True), name="v")
    content = patch(labels.to_frame().to_parquet(), {0: 2.5, 1: 1}, [3])
    for found in (
        pd.read_parquet(io.BytesIO(content))["v"],
        _corrected(labels, {0: 2.5, 1: 1}, ".", NumberCells())[:3],
    ):
        assert (found.cat.ordered, list(found.cat.categories), list(found)) == (
            True,
            after,
            ["2.5", "1", "1"],
        )


def test_parquet_with_nanoseconds_and_infinite_dates_is_read_and_kept(tmp_path):
    duckdb.sql(
        "select *, [day] as days from (values (1.0::double, date 'infinity', timestamp '-infinity', "
        "timestamptz 'infinity', time '24:00'), (2, '2020-01-02', '2020-01-02', null, '1:00')) "
        "t(v, day, a, b, c)"
    ).write_parquet(str(tmp_path / "a"))
    before = pq.read_table(tmp_path / "a").append_column("lap", pa.array([1_500_000_001, 2], pa.time64("ns")))
    table = read_table(content := parquet(before))
    assert table.cells["day"].tolist()[1] == datetime.date(2020, 1, 2)
    assert table.cells[["day", "a", "b"]].iloc[0].isna().all() and "'day', 'a', 'b'" in table.reading.notes[0]
    assert build_dataset(table, Plan("lap")).labels[0] == pytest.approx(1.5)
    after = pq.read_table(io.BytesIO(patch(content, {0: 7}, label="lap")))
    assert after.equals(before.set_column(6, "lap", pa.array([7 * 10**9, 2], pa.time64("ns"))))


@pytest.mark.parametrize(
    "layout", ["v,名前\n1,{0}\n2,{1}\n3,{1}\n", '[{{"{1}":1,"k":"{0}"}},{{"{1}":2,"k":"{1}"}}]']
)
def test_letters_with_two_spellings_keep_their_bytes(layout):
    """cp932 has 髙 among IBM's letters and among NEC's."""
    ibm, nec = b"\xfb\xfc", b"\xee\xe0"
    content = layout.format("#", "@").encode("cp932").replace(b"#", nec).replace(b"@", ibm)
    label = "v" if layout.startswith("v") else "髙"
    assert patch(content, {0: 7}, label=label, encoding="cp932") == content.replace(b"1", b"7")


def losses(content, label="v", dropped=()):
    changes = Changes(label, ".", {0: 9}, frozenset(dropped))
    return " ".join(c.text for c in caveats(content, read_table(content), changes) if c.risk is Risk.LOSS)


def test_a_total_is_a_loss_only_if_it_goes_stale():
    content = b"k,v,w\na,1,5\nb,2,6\nc,4,7\nTotal,7,\n"
    assert "totals on line 5" in losses(content) and "totals on line 5" in losses(content, "w", [1])
    assert not losses(content, "w")


def test_an_array_that_does_not_come_back_is_a_loss():
    assert not losses(buffered(lambda file: np.savez(file, v=np.ones(9), x=np.ones((9, 2)))))
    assert "'classes'" in losses(buffered(lambda file: np.savez(file, v=np.ones(9), classes=np.ones(2))))


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
@pytest.mark.parametrize("kind", ["xls", "ods"])
def test_what_a_workbook_holds_beyond_its_table_is_a_loss(tmp_path, kind):
    additions = {
        "": lambda book: book.create_sheet("Empty"),
        "the sheet 'Rates'": lambda book: book.create_sheet("Rates").append(["kept"]),
        "formulas": lambda book: book.active.append(["z", "=B2*2"]),
        "totals or other cells": lambda book: book.active.append(["Total", 15]),
        "notes": lambda book: setattr(book.active["A2"], "comment", openpyxl.comments.Comment("odd", "ann")),
    }
    for number, add in enumerate(additions.values()):
        book = openpyxl.Workbook()
        for row in [["k", "v"], *([f"r{n}", n] for n in range(1, 6))]:
            book.active.append(row)
        add(book)
        book.save(tmp_path / f"{number}.xlsx")
    command = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    command += ["--convert-to", kind, "--outdir", tmp_path, *tmp_path.glob("*.xlsx")]
    subprocess.run(command, check=True, capture_output=True, timeout=300)
    for number, words in enumerate(additions):
        lost = losses((tmp_path / f"{number}.{kind}").read_bytes())
        assert words in lost and bool(words) == bool(lost) and ";" not in lost
