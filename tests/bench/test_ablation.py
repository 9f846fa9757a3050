from pkgutil import resolve_name

import pandas as pd
import pytest
from helpers import people, rnf

from rnf_core.bench.parts import PARTS


@pytest.mark.parametrize("part", PARTS)
def test_a_switch_replaces_something_that_is_there(part):
    name, replacement = PARTS[part]
    assert callable(resolve_name(name)) == callable(replacement)


def test_a_part_is_measured_on_planted_errors_and_on_a_tables_own(tmp_path):
    (tables := tmp_path / "tables").mkdir()
    right = people(150, wrong=0).drop(columns="id")
    right.to_csv(tables / "right.csv", index=False)
    is_error = right.index % 5 < 3  # the code is the majority, so only knowing it for a code helps
    coded = right.assign(is_error=is_error.astype(int), target=right.pop("age").mask(is_error, -200))
    coded.to_csv(tables / "coded.csv", index=False)
    code, out, _ = rnf("bench", tables, "--out", tmp_path / "out", "--ablate", "missing-codes")
    assert code == 0 and "missing-codes" in out
    found = pd.read_csv(tmp_path / "out" / "ablation.csv").pivot(
        index="suite", columns="without", values="F1"
    )
    assert found.loc["own errors", "nothing"] == 1 > 0.5 > found.loc["own errors", "missing-codes"]
    assert found.loc["typos", "nothing"] == found.loc["typos", "missing-codes"] > 0.5

    code, _, said = rnf("bench", tables, "--out", tmp_path / "out", "--ablate", "magic")
    assert code == 2 and "no part 'magic'" in said
