import io

import openpyxl
import pandas as pd
import pytest
from helpers import decide, people, save

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "{=A1}", "\t=1"]


@pytest.fixture
def audit(tmp_path):
    table = (
        people()
        .assign(**{"=column": [*FORMULAS, "-4.5", "<script>alert(1)</script>"] * 25})
        .rename(columns={"age": "<i>age"})
    )
    audit = save(tmp_path / "in.csv", table.to_csv(index=False), label="<i>age", name="<img src=x>")
    decide(audit, 0, "correct", -3, reviewer="=who", note="@note")
    return audit


def test_composed_csvs_hold_no_formula(audit):
    ranked, log = (pd.read_csv(io.BytesIO(audit.export(what))) for what in ("ranked", "decisions"))
    assert set(ranked["'=column"]) == {
        "'=1+1",
        "'+SUM(A1)",
        "'-2+3",
        "'@cmd",
        "{=A1}",
        "'\t=1",
        "-4.5",
        "<script>alert(1)</script>",
    }
    assert log.loc[0, ["row", "reviewer", "action", "value", "note"]].tolist() == [
        0,
        "'=who",
        "correct",
        -3,
        "'@note",
    ]


@pytest.mark.parametrize(
    ("what", "texts"), [("ranked", {*FORMULAS, "=column", "0007"}), ("decisions", {"=who"})]
)
def test_workbooks_hold_text_as_text(audit, what, texts):
    cells = [
        cell
        for row in openpyxl.load_workbook(io.BytesIO(audit.export(what, kind="xlsx"))).active
        for cell in row
    ]
    assert not [cell for cell in cells if cell.data_type == "f"]
    assert texts <= {cell.value for cell in cells}


def test_the_cleaned_file_keeps_the_users_own_cells(audit):
    assert set(FORMULAS) <= set(pd.read_csv(io.BytesIO(audit.export("cleaned")))["=column"])


def test_the_report_escapes_everything_and_holds_the_facts(audit):
    body = audit.export("report").decode().partition("</head>")[2]
    assert not any(tag in body for tag in ("<img src=x>", "<i>age", "<script>alert", ' src="http'))
    assert all(
        fact in body
        for fact in ("&lt;img src=x&gt;", audit.origin.hash, "Labels changed: 1", "Relative noise level")
    )
