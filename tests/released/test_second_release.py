import pandas as pd
import pytest
from helpers import ROOT, rnf
from released import documented

from rnf_core import Audit

BUNDLES = ROOT / "tests" / "fixtures" / "version-2" / "bundles"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_program_that_follows_its_manual_still_runs(tmp_path):
    assert [each.name for each in documented.run(tmp_path)] == ["weights", "later", "headings"]


@pytest.mark.parametrize("name", ["weights", "later", "headings"])
def test_its_bundle_opens_whole_and_is_scored_again(name, tmp_path):
    assert rnf("import", BUNDLES / f"{name}.rnf")[0] == 0
    for what in ("cleaned", "ranked", "decisions"):
        assert rnf("export", name, "--what", what, "--out", tmp_path / "out.csv")[0] == 0
        expected = pd.read_csv(BUNDLES / f"{name}-{what}.csv")
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv")[list(expected)], expected)
    saved = Audit.open(name)
    assert saved.label_type.name == ("angle" if name == "headings" else "number")
    cleaned = saved.cleaned()
    saved.rescore()
    assert saved.cleaned().equals(cleaned)
    assert b"What was done" in saved.export("report")
