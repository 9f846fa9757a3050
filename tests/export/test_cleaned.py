import csv
import gzip
import io
import json
import re

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from helpers import decide, patch, people, rnf, save
from hypothesis import given
from hypothesis import strategies as st

from rnf_core.io.reading import read_table


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            'Title\r\n\r\nid,v\r\n007,1\r\n"a,""b""\n", 34 \r\nz,3',
            'Title\r\n\r\nid,v\r\n007,1\r\n"a,""b""\n", 1043.5 \r\nz,3',
        ),
        ("k;v\na;1,5\nb;2,25\n", "k;v\na;1,5\nb;1043,50\n"),
        ('k,v\na,"1,5"\nb,2\n', 'k,v\na,"1,5"\nb,"1043,5"\n'),
        ('k,v\na,"$1,200"\nb,$80\n', 'k,v\na,"$1,200"\nb,"$1,043.5"\n'),
        ("k,v\na,1\nb\nc,2\n", "k,v\na,1\nb,1043.5\nc,2\n"),
        ('k   v\n"a b"   1\n"c d"\t2  \n', 'k   v\n"a b"   1\n"c d"\t1043.5  \n'),
        (
            '{"v":1}\n{ "k": {"v": 2.50}, "v" : 2, "é": 1e3 }\n',
            '{"v":1}\n{ "k": {"v": 2.50}, "v" : 1043.5, "é": 1e3 }\n',
        ),
        ('{"v":1},\n{"v":2},\n', '{"v":1},\n{"v":1043.5},\n'),
        ('{"v":1}\n{"k":1}\n', '{"v":1}\n{"k":1, "v": 1043.5}\n'),
        (
            "@relation r\n@attribute k string\n@attribute v real\n@data\na,1\n% c\n'b,c',?\n",
            "@relation r\n@attribute k string\n@attribute v real\n@data\na,1\n% c\n'b,c',1043.5\n",
        ),
    ],
)
def test_one_correction_changes_one_cell(before, after):
    assert patch(before.encode(), {1: 1043.5}).decode() == after


@given(st.sampled_from([None, 2]), st.sets(st.integers(0, 4)), st.text('a"}],{', max_size=5))
def test_a_json_array_is_edited_in_its_own_layout(indent, dropped, text):
    records = [{"k": text, "nested": {"v": [n]}, "v": n} for n in range(5)]
    before = json.dumps(records, indent=indent).encode()
    records[2]["v"] = 9.5
    left = [record for n, record in enumerate(records) if n not in dropped]
    if left:
        assert patch(before, {2: 9.5}, dropped).decode() == json.dumps(left, indent=indent)
    weighted = patch(before, {2: 9.5}, dropped, np.ones(5))
    assert json.loads(weighted) == [record | {"weight": 1} for record in left]


def test_libsvm_gzip_and_a_named_encoding():
    assert patch(b"1 1:2\n3 2:4 \n5 1:1\n", {1: 7}, [0], label="label") == b"7 2:4 \n5 1:1\n"
    assert gzip.decompress(patch(gzip.compress(b"k,v\na,1\nb,2\n"), {1: 7})) == b"k,v\na,1\nb,7\n"
    assert patch("名,v\n甲,1\n乙,2\n".encode("gbk"), {1: 7}, encoding="gbk") == "名,v\n甲,1\n乙,7\n".encode(
        "gbk"
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("k;v;\r\na;1,5;\r\nb;2\r\n", "k;v;weight;\r\na;1,5;1;\r\nb;2;0,25\r\n"),
        (
            "v\nr1,1\nr2,2\n".replace("v", "x,v").replace(",1", ",5,1").replace(",2", ",6,2"),
            "x,v,weight\nr1,5,1,1\nr2,6,2,0.25\n",
        ),
        ('{"v":1}\n{"v":2,"weight":9}\n', '{"v":1, "weight_2": 1}\n{"v":2,"weight":9, "weight_2": 0.25}\n'),
    ],
)
def test_a_weight_column_follows_the_files_style(before, after):
    assert patch(before.encode(), weights=np.array([1, 0.25])).decode() == after


@given(
    st.lists(
        st.tuples(st.text('abé ,;"\n=', max_size=6), st.integers(-99_999, 99_999), st.integers(0, 999)),
        min_size=5,
        max_size=25,
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from(".,"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "A title"]),
    st.integers(0, 4),
)
def test_any_dialect_reads_back_and_exports_unchanged(
    rows, separator, decimal, line_end, encoding, quoting, title, row
):
    def cells(rows):
        return [
            [f"x{text}", f"{value / 100:.2f}".replace(".", decimal), f"{code:03}"]
            for text, value, code in rows
        ]

    def written(rows):
        writer = csv.writer(
            buffer := io.StringIO(), delimiter=separator, lineterminator=line_end, quoting=quoting
        )
        writer.writerows([[title]] * bool(title) + [["name", "v", "code"], *cells(rows)])
        return buffer.getvalue().encode(encoding)

    content = written(rows)
    assert read_table(content).cells.to_numpy().tolist() == cells(rows)
    assert patch(content, {n: value / 100 for n, (_, value, _) in enumerate(rows)}) == content
    changed = [(text, 4321 if n == row else value, code) for n, (text, value, code) in enumerate(rows)]
    assert patch(content, {row: 43.21}, [len(rows) - 1] * (row != len(rows) - 1)) == written(
        changed if row == len(rows) - 1 else changed[:-1]
    )


@pytest.mark.parametrize(("value", "kind"), [(7, "int16"), (7.5, "double")])
def test_parquet_keeps_its_types_unless_a_value_would_be_lost(value, kind):
    frame = pd.DataFrame({"id": pd.array([2**60 + 1, None, 3], "Int64"), "v": np.array([1, 2, 3], "int16")})
    after = pq.read_table(io.BytesIO(patch(frame.to_parquet(), {1: value}, [2])))
    assert after.to_pydict() == {"id": [2**60 + 1, None], "v": [1, value]}
    assert str(after.schema.field("v").type) == kind


def test_choices_for_unreviewed_suspects(tmp_path):
    audit = save(tmp_path / "in.csv", method="auto")
    decide(audit, 0, "keep")
    decide(audit, 1, "unsure")
    decide(audit, 2, "remove")
    left, dropped, suggested, weighted = (
        pd.read_csv(io.BytesIO(audit.export("cleaned", unreviewed=u)), index_col="id")
        for u in ("leave", "drop", "suggest", "weight")
    )
    original = people()["age"].drop(2)
    assert left["age"].tolist() == original.tolist()
    unreviewed = sorted(set(np.flatnonzero(audit.ranking.likely_error)) - {0, 1, 2})
    assert unreviewed[:7] == list(range(3, 10))
    by_gamma = set(np.flatnonzero(audit.ranking.removed)) - {0, 1, 2}
    assert by_gamma >= set(range(3, 10))
    assert dropped.index.tolist() == original.index.difference(by_gamma).tolist()
    is_safe = [row for row in unreviewed if audit.ranking.column("is_safe")[row]]
    assert original.index[suggested["age"].to_numpy() != original].tolist() == is_safe
    assert set() < set(is_safe) <= set(range(3, 10))
    assert weighted["weight"][0] == 1 > 0.1 > weighted["weight"][3]


def test_a_label_is_not_overwritten_for_a_mistake_in_a_feature(tmp_path):
    table = people()
    table.loc[50, "pulse"] = 1500
    audit = save(tmp_path / "in.csv", table.drop(columns="tenure").to_csv(index=False), method="auto")
    assert audit.ranking.likely_error[50]
    out = tmp_path / "out.csv"
    err = rnf("export", "people", "--what", "cleaned", "--unreviewed", "suggest", "--out", out)[2]
    written = np.flatnonzero(pd.read_csv(out)["age"] != table["age"]).tolist()
    left = re.search(r"the label may be right: ([^.]+)", err)[1].replace("id ", "").split(", ")
    assert len(written) > 5
    flagged = np.flatnonzero(audit.ranking.likely_error).tolist()
    assert set(written) <= set(range(10)) <= set(flagged)
    assert sorted([*written, *map(int, left), 50]) == flagged
    assert "Left, because another cell may be the mistake: id 0050." in err


def test_the_command_leaves_a_dispute_and_says_so(tmp_path):
    audit = save(tmp_path / "in.csv")
    decide(audit, 5, "keep")
    decide(audit, 5, "correct", 1, reviewer="bob")
    code, _, err = rnf("export", "people", "--what", "cleaned", "--out", tmp_path / "out.csv")
    assert (code, (tmp_path / "out.csv").read_bytes()) == (0, (tmp_path / "in.csv").read_bytes())
    assert "Disputed, so left as they were until settled: id 0005" in err
    assert (
        "keeps the input's format"
        in rnf("export", "people", "--what", "cleaned", "--out", tmp_path / "out.xlsx")[2]
    )
