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


@pytest.mark.parametrize("name", RUNS)
def test_each_method_gives_the_released_ranking_and_summary(name, tmp_path):
    found = json.loads(audit_summary(RECORDED / "staff.csv", name, tmp_path / "ranked.csv"))
    assert_holds_the_recorded_table(tmp_path / "ranked.csv", f"{name}.csv")
    expected = json.loads((RECORDED / f"{name}.json").read_text("utf-8"))
    for key in ("checks", "warnings"):
        assert [item for item in expected.pop(key) if item not in found[key]] == []
    for key, value in expected.items():
        assert found[key] == (value if isinstance(value, str) else pytest.approx(value, rel=1e-4)), key


@pytest.mark.parametrize("bundle", ["staff", "album"])
def test_a_released_bundle_gives_the_released_exports(bundle, tmp_path):
    run("import", RECORDED / f"{bundle}.rnf")
    for what in EXPORTS:
        export(bundle, what, out := tmp_path / f"{what}.csv")
        if what.startswith("cleaned"):
            expected = (RECORDED / f"{bundle}-{what}.csv").read_bytes()
            if (bundle, what) == ("staff", "cleaned-weight"):
                # A corrected result: the unsure row and the disputed one used to get next to no weight.
                expected = re.sub(rb"(?m)^(000[34],.*),[\d.]+$", rb"\1,0.5", expected)
            assert out.read_bytes() == expected, what
        else:
            assert_holds_the_recorded_table(out, f"{bundle}-{what}.csv")
