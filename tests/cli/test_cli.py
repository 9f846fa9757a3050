import gzip
import io
import os
import resource
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import RNF, linear, people, rnf, save, summary

from rnf_core import Audit
from rnf_core.cli import main


@pytest.fixture
def table(tmp_path):
    people().to_csv(tmp_path / "people.csv", index=False)
    return tmp_path / "people.csv"


@pytest.mark.parametrize(
    ("suffix", "read"), [("csv", pd.read_csv), ("parquet", pd.read_parquet), ("xlsx", pd.read_excel)]
)
def test_writes_the_ranked_table(table, suffix, read):
    code, out, _ = rnf("audit", table, "--label", " AGE", "--out", table.with_name(f"out.{suffix}"))
    ranked = read(table.with_name(f"out.{suffix}"))
    assert code == 0
    assert "not a count of wrong labels" in out
    assert set(ranked["row"][:10]) == set(range(10))
    assert list(ranked)[13:] == list(people())


def test_json_summary(table):
    result = summary(table, "--label", 4, "--gamma", 0.1)
    assert {key: result[key] for key in ("rows", "scored", "method", "gamma", "removed")} == {
        "rows": 200,
        "scored": 200,
        "method": "auto",
        "gamma": 0.1,
        "removed": 20,
    }
    assert result["label_mean"] == pytest.approx(people()["age"].mean())
    assert result["estimated_errors"] == pytest.approx(10, abs=3)
    assert "estimated_errors" not in summary(table, "--label", "age", "--method", "rnf")


def test_feature_matrix_beside_a_table_of_labels(tmp_path):
    features, labels = linear()
    labels[7] += 40
    np.save(tmp_path / "x.npy", features)
    pd.DataFrame({"y": labels}).to_csv(tmp_path / "y.csv", index=False)
    summary(
        tmp_path / "y.csv", "--label", "y", "--features", tmp_path / "x.npy", "--out", tmp_path / "out.csv"
    )
    assert pd.read_csv(tmp_path / "out.csv")["row"][0] == 7
    np.save(tmp_path / "x.npy", features[1:])
    assert (
        "399 rows and the table 400"
        in rnf("audit", tmp_path / "y.csv", "--label", "y", "--features", tmp_path / "x.npy")[2]
    )


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", [], "empty"),
        (b"a,age\n", [], "no data rows"),
        (b"a,age\n1,2\n3,4\n", [], "Too few rows"),
        (b"a,age\n" + b"1,x\n2,y\n" * 9, ["--kind", "number"], "holds no numbers. Choose one of 'a'"),
        (b"a,b\n1,2\n", [], "no column 'age'"),
        (b"%PDF-1.4 ...", [], "a PDF"),
        (b"PK\x03\x04broken", [], "damaged"),
        (gzip.compress(b"a,age\n" * 99, mtime=0)[:-9], [], "cut short"),
        (b"a,age\n1,2\n", ["--encoding", "klingon"], "not a text encoding"),
        (b"a,age\n1,2\n", ["--out", "ranked.pdf"], ".csv, .parquet or .xlsx"),
        (b"a,age\n1,2\n", ["--out", "nowhere/ranked.csv"], "does not exist"),
        (b"a,age\n1,2\n", ["--gamma", "nan"], "at least 0"),
        (b"a,age\n1,2\n", ["--role", "a=colour"], "not a role"),
        (b"a,age\n1,2\n", ["--grid", "neighbours=few"], "not a number"),
        (None, [], "no file"),
    ],
)
def test_bad_input_exits_2_with_one_message(tmp_path, content, options, message):
    if content is not None:
        (tmp_path / "in.csv").write_bytes(content)
    code, out, err = rnf("audit", tmp_path / "in.csv", "--label", "age", *options)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_no_output_overwrites_its_input(table):
    before = table.read_bytes()
    table.with_name("link.csv").symlink_to(table)
    assert rnf("audit", table, "--label", "age", "--out", table.with_name("link.csv"))[0] == 2
    save(table)
    assert "would be overwritten" in rnf("export", "people", "--what", "ranked", "--out", table)[2]
    assert table.read_bytes() == before


def test_a_saved_name_is_not_replaced(table):
    save(table)
    assert "exists already" in rnf("audit", table, "--label", "age", "--save", "people")[2]


def test_a_full_disk_leaves_old_output_and_saved_work_whole(table, workspace):
    save(table)
    out = table.with_name("out.csv")
    out.write_text("old")

    def full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_000, 2_000))

    for options in (["--out", out], ["--save", "second"]):
        run = subprocess.run(
            [*RNF, "audit", table, "--label", "age", "--method", "rnf", *options],
            preexec_fn=full_disk,
            capture_output=True,
            text=True,
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        )
        assert run.returncode == 2
        assert "free space" in run.stderr
    assert out.read_text() == "old"
    assert not list(table.parent.rglob("*.part"))
    assert workspace.names() == ["people"]
    assert Audit.open("people").ranking.scored == 200


def test_a_workspace_that_cannot_be_written_is_named(table):
    code, _, err = rnf(
        "audit", table, "--label", "age", "--save", "x", "--workspace", table / "inside a file"
    )
    assert code == 2
    assert "is writable" in err


def test_app_refuses_a_busy_port_and_sharing_without_a_sign_in():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "another --port" in rnf("app", "--port", busy.getsockname()[1])[2]
    for options in (["--host", "0.0.0.0"], ["--allowed-host", "audit.example"]):
        assert "needs a sign-in" in rnf("app", *options)[2]


def test_help_imports_no_heavy_library():
    run = subprocess.run(
        [RNF[0], "-X", "importtime", *RNF[1:], "--help"], capture_output=True, text=True, check=True
    )
    assert "audit" in run.stdout
    assert not any(f" {name}\n" in run.stderr for name in ("numpy", "pandas", "streamlit"))


def test_a_pipe_with_a_windows_code_page_gets_utf8(tmp_path, monkeypatch):
    people().to_csv(tmp_path / "in.csv", index=False)
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert main(["audit", str(tmp_path / "in.csv"), "--label", "age", "--method", "rnf"]) == 0
    assert "γ" in pipe.buffer.getvalue().decode()
