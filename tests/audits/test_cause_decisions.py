import io

import numpy as np
import pandas as pd
import pytest
from helpers import rnf, save

from rnf_core import Audit, InputError
from rnf_core.audits.causes import changes_the_ranking, open_causes
from rnf_core.demos.clinics import true_weights


@pytest.fixture
def truth():
    return true_weights(np.random.default_rng(1)).iloc[:320]


@pytest.fixture
def audit(truth, tmp_path):
    table = truth.assign(
        weight=truth["weight"].mask(truth["site"] == "F", (truth["weight"] * 2.20462).round(1))
    )
    return save(tmp_path / "in.csv", table.to_csv(index=False), label="weight", method="auto")


def test_a_repair_is_one_entry_that_spares_single_decisions_and_travels_in_a_bundle(audit, truth):
    (cause,) = open_causes(audit)
    audit.decide([cause.rows[0]], "remove")
    decision = audit.decide_cause(cause.id, "repair", reviewer="ann")
    moved = Audit.from_bundle(io.BytesIO(audit.export("audit")))
    pd.testing.assert_frame_equal(moved.cleaned(), truth.drop(index=cause.rows[0]))
    assert (open_causes(moved), changes_the_ranking(moved)) == ([], False)
    assert moved.tally.found == len(cause.rows)
    assert moved.tally.outlook.in_next < 5
    with pytest.raises(InputError, match="decided already"):
        audit.decide_cause(cause.id, "remove")

    audit.undo(decision)
    assert [each.id for each in open_causes(audit)] == [cause.id]
    assert audit.cleaning().changes.corrections == {}
    audit.decide_cause(cause.id, "remove")
    assert set(audit.cleaned()["site"]) == set("ABCDEGH")


def test_a_cause_called_real_is_spared_at_once_and_never_asked_again(audit):
    (cause,) = open_causes(audit)
    decision = audit.decide_cause(cause.id, "real", rescore=False)
    for unreviewed in ("drop", "suggest"):
        changes = audit.cleaning(unreviewed).changes
        assert np.isin(cause.rows, [*changes.dropped, *changes.corrections]).mean() < 0.1
    assert changes_the_ranking(audit)
    audit.rescore()
    assert (open_causes(audit), changes_the_ranking(audit)) == ([], False)
    assert audit.ranking.likely_error[cause.rows].mean() < 0.1
    audit.undo(decision)
    assert [each.id for each in open_causes(audit)] == [cause.id] and not changes_the_ranking(audit)


def test_a_panels_consensus_is_exported_and_other_data_has_none(tmp_path):
    rng = np.random.default_rng(0)
    quality = rng.uniform(2, 8, 40)
    panel = pd.DataFrame(
        [
            (f"essay {n}", f"r{r}", round(q + rng.normal(0, 0.3), 1))
            for n, q in enumerate(quality)
            for r in range(4)
        ],
        columns=["item", "rater", "score"],
    )
    panel.loc[0, "score"] = 90
    saved = save(tmp_path / "in.csv", panel.to_csv(index=False), label="score")
    saved.decide([0], "remove")
    assert rnf("export", "people", "--what", "consensus", "--out", tmp_path / "out.csv")[0] == 0
    found = pd.read_csv(tmp_path / "out.csv").set_index("item").loc[panel["item"].unique()]
    assert found["consensus"].to_numpy() == pytest.approx(quality, abs=0.7)
    assert found["labels"].tolist() == [3] + [4] * 39
    with pytest.raises(InputError, match="several raters"):
        save(tmp_path / "other.csv", name="other").export("consensus")


def test_weights_follow_the_verdicts(tmp_path):
    saved = save(
        tmp_path / "in.csv",
        "x,age\n" + "".join(f"{n // 4 + n % 3},{n if n > 2 else ''}\n" for n in range(40)),
    )
    saved.decide([0, 10], "keep")
    saved.decide([1], "correct", 1)
    saved.decide([11], "unsure")
    assert saved.cleaned("weight")["weight"][[0, 1, 2, 10, 11]].tolist() == [0, 1, 0, 1, 0.5]


@pytest.mark.parametrize("answer", ["repair", "remove", "mistake"])
def test_the_thermometer_is_scored_again_after_each_answer_on_its_drift(real_data, tmp_path, answer):
    table = pd.read_csv(real_data / "awkward" / "thermometer.csv").drop(columns=["true_target", "is_error"])
    saved = save(tmp_path / "in.csv", table.to_csv(index=False), label="target", method="auto")
    drift = next(cause for cause in open_causes(saved) if cause.kind == "drift")
    saved.decide_cause(drift.id, answer)
    assert not changes_the_ranking(saved)
    assert saved.ranking.likely_error[drift.rows].mean() > 0.5
    assert b"drift" in saved.export("report")
