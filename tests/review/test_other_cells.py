"""A correction that changes a second cell, through every feature that handles decisions."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from helpers import decide, invoices, rnf, save, stations

from rnf_core import Audit, InputError
from rnf_core.screens.review import ReviewBackend

ROW, TRUTH = 40, stations()
LON = {"lon": TRUTH["lon"][ROW]}


def swapped():
    table = stations()
    table.loc[ROW, ["lat", "lon"]] = TRUTH.loc[ROW, ["lon", "lat"]].to_numpy()
    return table.assign(id=[f"S{n}" for n in table.index])


@pytest.fixture
def saved(tmp_path):
    return save(tmp_path / "stations.csv", swapped().to_csv(index=False), label="lat", method="auto")


def cleaned(audit, **options):
    return pd.read_csv(io.BytesIO(audit.export("cleaned", **options)))[list(TRUTH)]


def answer(audit, reviewer, **event):
    event = {"id": reviewer, "action": "correct", "items": [[ROW, TRUTH["lat"][ROW]]], **event}
    assert ReviewBackend(audit, reviewer).answer({"id": 1, "events": [event]})["stored"] == [reviewer]


def test_accepting_mends_both_cells_and_typing_the_value_only_the_label(saved):
    answer(saved, "ann")
    assert cleaned(saved).compare(TRUTH).columns.get_level_values(0).unique().tolist() == ["lon"]
    answer(saved, "bob", accepts=saved.state.run)
    assert cleaned(saved).equals(TRUTH) and saved.cleaned()[["lat", "lon"]].equals(TRUTH[["lat", "lon"]])
    assert "Cells of 'lon' changed: 1." in saved.cleaning().summary()
    assert f"lon: {LON['lon']}".encode() in saved.export("report")
    saved.undo("bob")
    assert not saved.cleaning().changes.others


def test_a_safe_suggestion_is_written_whole(saved):
    assert cleaned(saved, unreviewed="suggest").equals(TRUTH)


def test_a_dispute_changes_neither_cell_until_it_is_settled(saved):
    saved.decide(ROW, "correct", TRUTH["lat"][ROW], cells=LON, reviewer="ann")
    saved.decide(ROW, "keep", reviewer="bob")
    assert cleaned(saved).equals(swapped()[list(TRUTH)])
    decide(saved, ROW, "correct", TRUTH["lat"][ROW], "cy", settles=True)
    assert not saved.cleaning().changes.others
    decide(saved, ROW, "correct", TRUTH["lat"][ROW], "cy", settles=True, cells=json.dumps(LON))
    assert cleaned(saved).equals(TRUTH)


def test_the_log_and_the_bundle_carry_it(saved, tmp_path):
    other = save(tmp_path / "stations.csv", swapped().to_csv(index=False), label="lat", name="other")
    saved.decide(ROW, "correct", TRUTH["lat"][ROW], cells=LON)
    for name in ("log.csv", "log.xlsx"):
        saved.export_to(tmp_path / name, "decisions")
    assert [other.import_decisions(tmp_path / name).added for name in ("log.xlsx", "log.csv")] == [1, 0]
    assert cleaned(other).equals(TRUTH)
    assert cleaned(Audit.from_bundle(io.BytesIO(saved.export("audit")), "copy")).equals(TRUTH)
    broken = pd.read_csv(tmp_path / "log.csv").assign(cells='{"longitude": 1}', reviewer="bob")
    assert "no other column 'longitude'" in other.import_decisions(broken).problems()[0]


def test_a_later_version_keeps_it_unless_the_row_has_changed_since(saved):
    saved.decide(ROW, "correct", TRUTH["lat"][ROW], cells=LON)
    later = saved.next_version(swapped()[::-1], name="later", key="id")
    assert later.cleaned().loc[ROW, ["lat", "lon"]].tolist() == TRUTH.loc[ROW, ["lat", "lon"]].tolist()
    edited = swapped()
    edited.loc[ROW, "lon"] = -100.5
    assert saved.next_version(edited, name="edited", key="id").cleaned().loc[ROW, "lon"] == -100.5


def test_an_audit_of_the_other_column_has_the_last_word(saved, tmp_path):
    other = save(tmp_path / "stations.csv", swapped().to_csv(index=False), label="lon", name="lon")
    saved.decide(ROW, "correct", TRUTH["lat"][ROW], cells=LON)
    assert cleaned(other, including=["people"]).equals(TRUTH)
    other.decide(ROW, "correct", -100.5)
    assert (
        cleaned(saved, including=["lon"])["lon"][ROW]
        == cleaned(other, including=["people"])["lon"][ROW]
        == -100.5
    )


@pytest.mark.parametrize(
    ("action", "value", "cells", "words"),
    [
        ("keep", None, LON, "Only a correction"),
        ("correct", 40, {"lat": 1}, "no other column 'lat'"),
        ("correct", 40, {"lon": "west"}, "needs a number"),
        ("correct", 40, {"lon": np.nan}, "needs a number"),
    ],
)
def test_cells_that_cannot_be_written_are_refused(saved, action, value, cells, words):
    with pytest.raises(InputError, match=words):
        saved.decide(ROW, action, value, cells=cells)
    assert saved.decisions().empty


def test_a_feature_alone_is_mended_and_the_gate_holds_batches_to_the_rule(tmp_path):
    table = invoices(260)
    table.loc[30, "freight"] *= 100
    saved = save(tmp_path / "invoices.csv", table[:200].to_csv(index=False), label="total", method="auto")
    saved.decide(30, "correct", table["total"][30], cells=json.loads(saved.ranking.other_cells([30])[0]))
    assert saved.cleaned().equals(invoices(260)[:200])
    batch = table[200:].copy()
    assert saved.check(batch).passed
    batch.loc[210, "total"] += 0.5
    result = saved.check(batch)
    assert not result.passed and "total = goods + freight + duty" in result.to_frame()["reason"].iloc[0]


def test_a_cause_moves_both_columns_back_in_one_step(tmp_path):
    table = stations()
    table.loc[100:139, ["lat", "lon"]] = TRUTH.loc[100:139, ["lon", "lat"]].to_numpy()
    saved = save(tmp_path / "stations.csv", table.to_csv(index=False), label="lat", method="auto")
    decision = saved.decide_cause("columns-rows-100-139", "repair")
    assert cleaned(saved).equals(TRUTH)
    saved.undo(decision)
    assert cleaned(saved).equals(table)


def test_the_benchmark_of_corrected_errors_runs_beside_its_peers(tmp_path):
    (folder := tmp_path / "tables").mkdir()
    swapped().assign(is_error=(TRUTH.index == ROW) * 1).to_csv(folder / "stations.csv", index=False)
    assert "marks an error" not in rnf("bench", folder, "--corrected", "--label", "lat", "--out", tmp_path)[2]
    (line,) = pd.read_csv(tmp_path / "corrected.csv").to_dict("records")
    assert (line["table"], line["auto"], line["log distance"], line["false causes"]) == ("stations", 1, 1, 0)
    swapped().to_csv(folder / "stations.csv", index=False)
    assert "marks an error" in rnf("bench", folder, "--corrected", "--label", "lat", "--out", tmp_path)[2]
