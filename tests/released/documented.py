"""A program that uses each Python name in the manual of the second release, commit 8f67b49.

With that commit first on the path, `python documented.py FOLDER` recorded the bundles and their exports in
tests/fixtures/version-2/bundles. Never record them again.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from rnf_core import Audit, AuditResult, InputError, NoiseFilter, audit, scan, select_ratio


def tables():
    """Site C wrote pounds, and the first weight and the first heading are wrong."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 2)).round(2), columns=["east", "north"])
    table["site"] = rng.choice(list("ABCDE"), 200)
    weight = (70 + 9 * table["east"] + rng.normal(0, 1, 200)).round(1).rename("weight")
    given = weight.mask(table["site"] == "C", (weight * 2.20462).round(1))
    heading = (np.degrees(np.arctan2(table["east"], table["north"])).round() % 360).rename("heading")
    given[0], heading[0] = 10 * weight[0], (heading[0] + 180) % 360
    return table, weight, given, heading


def run(workspace):
    table, weight, given, heading = tables()
    result = audit(table, given, method="auto", random_state=0, roles={"site": "source"})
    assert isinstance(result, AuditResult) and issubclass(InputError, ValueError)
    for name in ("scores", "removed", "suggested", "low", "high", "probability", "likely_error"):
        assert len(getattr(result, name)) == 200
    assert result.error_interval[0] <= result.estimated_errors <= result.error_interval[1]
    assert list(result.curve) == ["gamma", "sample_size", "noise_level", "objective"]
    assert result.method == "auto" and 0 < result.gamma < 1 and result.warnings
    assert {check.status for check in result.checks} <= {"pass", "warning", "not run"}
    assert all(check.name and check.message for check in result.checks)
    (cause,) = result.causes
    assert (cause["kind"], cause["rows"]) == ("unit", sum(table["site"] == "C"))
    assert result.to_frame()["row"].iloc[0] == 0

    saved = result.save("weights", workspace=workspace)
    saved.undo(saved.decide([1, 2], "remove", reviewer="ann", note="by mistake"))
    saved.decide([0], "correct", weight[0], reviewer="ann")
    saved.decide_cause(cause["id"], "repair", reviewer="bob")
    saved = Audit.open(saved.name, workspace=workspace)
    assert saved.cleaned(unreviewed="leave", including=())["weight"].equals(weight)
    imported = saved.import_decisions(saved.decisions(), reviewer=None)
    assert (imported.added, len(imported.unmatched)) == (0, 0) and imported.known
    good, bad = (
        saved.check(table[:30], weight[:30], max_errors=0),
        saved.check(table[:30], weight[:30] * 1000),
    )
    assert (good.passed, bad.passed, bad.off, len(bad.unlike)) == (True, False, "unit", 30) and bad.message
    later = saved.next_version(table[:150], given[:150], name="later", key=None)
    assert set(later.comparison()["change"]) == {"carried", "gone"}
    gain = saved.measure_gain(test=None, model=Ridge())
    assert gain.helped and gain.verdict and len(gain.table) and len(gain.curve)

    numbers = table[["east", "north"]]
    filtered = audit(numbers, weight, method="rnf", parts=4, neighbours=3, rounds=2, gamma=0.1, model=Ridge())
    assert filtered.removed.sum() == 20 and filtered.probability is None
    assert audit(numbers, weight, method="regenn", grid={"threshold": [1, 2]}, groups=table.index).gamma < 1
    assert audit(None, given, predictions=weight + numbers["north"]).likely_error[0]
    assert 0 not in NoiseFilter().fit_resample(table, given, groups=table.index)[1].index
    selection = select_ratio(np.abs(given - weight))
    assert (
        selection.count == selection.removed.sum() == round(200 * selection.gamma) and selection.order[0] == 0
    )
    assert (
        len({len(getattr(selection, name)) for name in ("gammas", "sample_size", "noise_level", "objective")})
        == 1
    )
    assert scan(numbers.assign(weight=weight.mask(weight.index == 0, given)), columns=None)["row"][0] == 0

    angles = audit(numbers, heading).save("headings", workspace=workspace)
    angles.decide([0], "unsure")
    return saved, later, angles


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for each in run(scratch):
            for what, suffix in (
                ("audit", ".rnf"),
                *((w, f"-{w}.csv") for w in ("cleaned", "ranked", "decisions")),
            ):
                each.export_to(Path(sys.argv[1], each.name + suffix), what)
