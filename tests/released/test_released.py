"""What the first release gave, held against today's code. New columns and keys may join the recorded ones."""

import json
import re

import pandas as pd
import pytest
from helpers import ROOT
from released.recording import EXPORTS, RUNS, audit_summary, export, run

RECORDED = ROOT / "tests" / "fixtures" / "released"


def assert_holds_the_recorded_table(path, name):
    expected, found = pd.read_csv(RECORDED / name), pd.read_csv(path)
    assert [column for column in found if column in expected] == list(expected)
    pd.testing.assert_frame_equal(found[list(expected)], expected, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("name", [name for name in RUNS if name.startswith("auto")])
def test_the_detector_keeps_the_released_columns_keys_and_finds(name, tmp_path):
    """Its scores have been corrected since: the release missed two of these planted errors."""
    found = json.loads(audit_summary(RECORDED / "staff.csv", name, tmp_path / "ranked.csv"))
    expected = json.loads((RECORDED / f"{name}.json").read_text("utf-8"))
    assert {key: type(found[key]) for key in expected} == {
        key: type(value) for key, value in expected.items()
    }
    assert {check["name"] for check in expected["checks"]} <= {check["name"] for check in found["checks"]}
    old, new = pd.read_csv(RECORDED / f"{name}.csv"), pd.read_csv(tmp_path / "ranked.csv")
    assert new.drop(columns="shared_cause").dtypes.equals(old.dtypes)
    assert set(new["row"][new["likely_error"]]) == {0, 1, 2, 3, 4, 5, 20}


@pytest.mark.parametrize("name", [name for name in RUNS if not name.startswith("auto")])
def test_each_filter_gives_the_released_ranking_and_summary(name, tmp_path):
    found = json.loads(audit_summary(RECORDED / "staff.csv", name, tmp_path / "ranked.csv"))
    assert_holds_the_recorded_table(tmp_path / "ranked.csv", f"{name}.csv")
    expected = json.loads((RECORDED / f"{name}.json").read_text("utf-8"))
    # The wording of checks and warnings is free to change.
    statuses = {check["name"]: check["status"] for check in found["checks"]}
    for check in expected.pop("checks"):
        # A corrected result: the release planted negative ages.
        assert statuses[check["name"]] == check["status"] or check["name"] == "Smallest mistake caught"
    assert all(
        any("row 21" in text for text in each) for each in (expected.pop("warnings"), found["warnings"])
    )
    for key, value in expected.items():
        assert found[key] == (value if isinstance(value, str) else pytest.approx(value, rel=1e-4)), key


@pytest.mark.parametrize("bundle", ["staff", "album"])
def test_a_released_bundle_gives_the_released_exports(bundle, tmp_path):
    run("import", RECORDED / f"{bundle}.rnf")
    for what in EXPORTS:
        export(bundle, what, out := tmp_path / f"{what}.csv")
        if what.startswith("cleaned"):
            # A corrected result: these audits cannot tell which suggestions are safe, so none is written.
            expected = (RECORDED / f"{bundle}-{what.replace('suggest', 'leave')}.csv").read_bytes()
            if (bundle, what) == ("staff", "cleaned-weight"):
                # A corrected result: the unsure row and the disputed one used to get next to no weight.
                expected = re.sub(rb"(?m)^(000[34],.*),[\d.]+$", rb"\1,0.5", expected)
            assert out.read_bytes() == expected, what
        else:
            assert_holds_the_recorded_table(out, f"{bundle}-{what}.csv")
