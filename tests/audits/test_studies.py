import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, people, save
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

from rnf_core import InputError
from rnf_core.audits.gain import measure_gain
from rnf_core.audits.studies import compare_methods, compared_methods, run_study
from rnf_core.base.progress import silent
from rnf_core.report.gain import Gain, GainFinding


def test_the_audits_own_method_is_compared_with_its_own_options(tmp_path):
    options = ("--parts", 8, "--neighbours", 7, "--rounds", 4)
    audit = save(tmp_path / "in.csv", people(wrong=30).to_csv(index=False), *options)
    methods = compare_methods(audit.dataset, audit.run.settings, silent).set_index("method")
    assert len(methods) == 6
    assert methods.loc["RNF", "gamma"] == audit.ranking.gamma
    assert "parts = 8" in methods.loc["RNF", "options"]
    assert methods.loc["Calibrated detector", "gamma"] == pytest.approx(0.15, abs=0.02)


def test_the_comparison_counts_a_shared_cause_as_tune_does(tmp_path):
    table = pd.read_csv(ROOT / "docs" / "clinics.csv").sample(300, random_state=0)
    audit = save(tmp_path / "in.csv", table.to_csv(index=False), label="weight", method="auto")
    run_study(audit, "methods", silent)
    assert audit.ranking.causes and audit.ranking.gamma > 0.1
    for methods in (audit.study("methods"), compared_methods(audit)):
        assert methods.set_index("method").loc["Calibrated detector", "gamma"] == audit.ranking.gamma


def test_the_gain_is_found_on_held_out_rows_that_keep_their_errors(tmp_path):
    table = people(400, wrong=40)
    audit = save(tmp_path / "in.csv", table.to_csv(index=False))
    audit.decide(range(40), "correct", table["age"][:40] - 30)
    gain = measure_gain(audit, model=KNeighborsRegressor())
    assert gain.table["finding"][["reviewed", "dropped"]].tolist() == [GainFinding.GAIN] * 2
    assert gain.table.loc["random", "finding"] != GainFinding.GAIN
    assert gain.table["error"].min() > 0.1 * 30  # neither γ nor the corrections touched a test row
    assert gain.curve["gamma"].is_monotonic_increasing
    assert (Gain.of(audit).verdict, gain.outdated(audit)) == (gain.verdict, "")
    assert gain.verdict in audit.export("report").decode()
    audit.decide(50, "remove")
    assert "decisions have changed" in gain.outdated(audit)


def test_a_trusted_test_set_shows_the_whole_gain(tmp_path):
    audit = save(tmp_path / "in.csv", people(wrong=30).to_csv(index=False))
    (trusted := people(wrong=0, seed=1)).to_csv(tmp_path / "trusted.csv", index=False)
    of_file, of_frame = (
        measure_gain(audit, test, model=Ridge()) for test in (tmp_path / "trusted.csv", trusted)
    )
    pd.testing.assert_frame_equal(of_file.table, of_frame.table)
    assert of_file.best["low"] > 0.4
    assert "Ridge was trained on 200 rows and tested on 200 trusted rows from trusted.csv" in of_file.method
    with pytest.raises(InputError, match="no column 'pulse'"):
        measure_gain(audit, trusted.drop(columns="pulse"))
    with pytest.raises(InputError, match="at least 30"):
        measure_gain(audit, trusted[:10])


def test_no_gain_is_claimed_on_shuffled_labels_though_trimming_steadies_the_model(tmp_path):
    table = people(600).assign(age=np.random.default_rng(0).lognormal(3, 1, 600).round())
    gain = measure_gain(save(tmp_path / "in.csv", table.to_csv(index=False)), model=KNeighborsRegressor())
    assert gain.table.loc["dropped", "low"] > 0
    assert not gain.helped
    assert gain.verdict.startswith("No measurable gain.")


def test_diamonds_with_slipped_prices_gain(real_data, tmp_path):
    table = pd.read_csv(real_data / "tables" / "diamonds.csv.gz").sample(600, random_state=0)
    table["target"] *= np.random.default_rng(0).choice([1, 10, 0.1], len(table), p=[0.95, 0.025, 0.025])
    audit = save(tmp_path / "in.csv", table.to_csv(index=False), label="target", method="auto")
    assert audit.measure_gain().best["low"] > 0.1
