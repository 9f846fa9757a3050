import json

import numpy as np
import pandas as pd
import pytest
from helpers import people, rnf, save

from rnf_core import InputError, audit, scan


def test_a_bad_cell_is_reported_once_under_its_own_column(tmp_path):
    table = people(150, wrong=0).astype({"tenure": object}).assign(member=[0, 1] * 75)
    right = table.loc[20, "pulse"]
    table.loc[[10, 40], "age"] *= 10
    table.loc[[20, 40], "pulse"] *= 10
    table.loc[[30, 31], "tenure"] = ["2O.5", "<9"]
    table.loc[31, ["age", "pulse"]] = [18, 182]
    table.to_csv(tmp_path / "people.csv", index=False)
    code, out, err = rnf("scan", tmp_path / "people.csv", "--out", tmp_path / "cells.csv", "--json")
    cells = pd.read_csv(tmp_path / "cells.csv")
    assert code == 0 and "'member'" in err
    assert list(cells) == ["row", "column", "value", "probability", "suggested", "reason", "row_name"]
    assert cells["row_name"].tolist() == [f"id {row:04}" for row in cells["row"]]
    found = cells.set_index(["row", "column"])
    assert sorted(found.index) == [(10, "age"), (20, "pulse"), (30, "tenure"), (40, "age"), (40, "pulse")]
    assert found.loc[(20, "pulse"), "suggested"] == right and cells["probability"].is_monotonic_decreasing
    assert json.loads(out)["columns"] == {"pulse": 2, "age": 2, "tenure": 1}


def test_a_copy_of_a_column_does_not_hide_its_errors():
    table = people(150, wrong=0)[["tenure", "pulse", "age"]]
    table.loc[5, "age"] += 45
    found = scan(table.assign(months=table["age"] * 12), ["age", "months"])
    assert sorted(found[["row", "column"]].itertuples(index=False)) == [(5, "age"), (5, "months")]


def test_a_second_label_is_refused_in_favour_of_the_scan(tmp_path):
    people(30).to_csv(tmp_path / "in.csv", index=False)
    code, _, err = rnf("audit", tmp_path / "in.csv", "--label", "age", "--label", "pulse")
    assert code == 2 and "rnf scan" in err
    assert rnf("audit", tmp_path / "in.csv", "--label", "age", "--label", "age", "--method", "regenn")[0] == 0


def test_the_commands_name_a_row_by_its_line(tmp_path):
    table = people(40, wrong=0)[["tenure", "age"]].astype({"age": object})
    table.loc[7, "age"] = "4O"
    table.to_csv(tmp_path / "in.csv", index=False)
    assert "line 9, 'age'" in rnf("scan", tmp_path / "in.csv", "--column", "age")[1]
    assert "line 9" in rnf("audit", tmp_path / "in.csv", "--label", "age", "--method", "regenn")[2]


def test_a_column_is_not_blamed_for_one_that_was_not_asked_for():
    table = people(100, wrong=0)[["tenure", "age"]]
    table.loc[5, "tenure"] *= 10
    found = scan(table, ["age"])
    assert found.empty and list(found)[:2] == ["row", "column"]


@pytest.mark.parametrize(
    ("columns", "words"), [(["town"], "too few different numbers"), (["height"], "no column 'height'")]
)
def test_a_column_that_cannot_be_scanned_is_refused(columns, words):
    with pytest.raises(InputError, match=words):
        scan(people(30), columns)


def test_corrections_to_several_columns_come_back_in_one_file(tmp_path):
    table, path, out = people(30), tmp_path / "people.csv", tmp_path / "cleaned.csv"
    ages, tenures = (
        save(path, table.to_csv(index=False), label=name, name=name, method="regenn")
        for name in ("age", "tenure")
    )
    ages.decide(0, "correct", 33)
    assert ages.siblings() == []
    tenures.decide([0, 1], "correct", [16.5, 7.5])
    tenures.decide(2, "remove")
    assert (
        "'tenure'" in rnf("export", "age", "--what", "cleaned", "--out", out)[2]
        and len(pd.read_csv(out)) == 30
    )
    assert rnf("export", "age", "--what", "cleaned", "--with", "tenure", "--out", out)[0] == 0
    table.loc[0, "age"], table.loc[[0, 1], "tenure"] = 33, [16.5, 7.5]
    assert out.read_text("utf-8") == table.drop(2).to_csv(index=False)
    assert ages.cleaned(including=["tenure"])["tenure"].tolist() == table["tenure"].drop(2).tolist()

    save(path, table.to_csv(index=False), label="pulse", name="other", method="regenn")
    with pytest.raises(InputError, match="other data"):
        ages.cleaned(including=["other"])


@pytest.mark.filterwarnings("ignore:30 rows")
def test_audits_of_one_frame_share_a_cleaned_frame():
    table = people(30).set_axis(np.arange(30) + 100)
    ages, pulses = (
        audit(table.drop(columns=name), table[name], method="regenn").save(name) for name in ("age", "pulse")
    )
    pulses.decide(3, "correct", 99)
    assert ages.cleaned(including="pulse").loc[103, "pulse"] == 99
