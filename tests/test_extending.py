import json
import os
import subprocess

import pandas as pd
import pytest
from helpers import RNF, rnf
from plugins import install, pupils

from rnf_core import Audit, InputError


@pytest.fixture
def with_plugins(tmp_path):
    environment = os.environ | install(tmp_path / "site")

    def run(*arguments, code=0):
        done = subprocess.run(
            [*RNF, *map(str, arguments)], env=environment, capture_output=True, cwd=tmp_path
        )
        assert done.returncode == code, done.stderr.decode()
        return json.loads(done.stdout) if "--json" in arguments else None

    return run


def test_a_label_type_a_format_and_a_method_are_added_from_outside(with_plugins, tmp_path):
    truth, batch = pupils(), pupils(seed=1, rows=30)
    truth.assign(grade=["F", *truth["grade"][1:]]).to_feather(tmp_path / "in.feather")
    options = ("--label", "grade", "--method", "ridge", "--save", "pupils", "--out", "ranked.csv", "--json")
    found = with_plugins("audit", "in.feather", *options)
    assert (found["method"], found["scored"], found["roles"]) == ("ridge", 200, {"grade": "letter-grade"})
    assert found["error_interval"][0] <= found["likely_errors"] == 1 <= found["error_interval"][1]

    ranked = pd.read_csv(tmp_path / "ranked.csv")
    assert ranked.loc[0, ["row", "label", "suggested"]].tolist() == [0, 0, 5]
    ranked.assign(grade=["A", *ranked["grade"][1:]]).to_csv(tmp_path / "ranked.csv", index=False)
    with_plugins("import", "ranked.csv", "--into", "pupils")
    with_plugins("export", "pupils", "--what", "cleaned", "--out", "out.feather")
    pd.testing.assert_frame_equal(pd.read_feather(tmp_path / "out.feather"), truth)

    batch.assign(grade=["F", *batch["grade"][1:]]).to_csv(tmp_path / "batch.csv", index=False)
    verdict = with_plugins("check", "pupils", "batch.csv", "--json", code=1)
    assert (verdict["method"], [each["row"] for each in verdict["suspects"]]) == ("ridge", [0])

    # This process has no plugins.
    assert "Arrow or Feather" in rnf("audit", tmp_path / "in.feather", "--label", "grade")[2]
    with pytest.raises(InputError, match="ridge"):
        Audit.open("pupils").cleaned()
    assert "pupils" in rnf("list")[1]
