import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import people, save
from hypothesis import given, settings
from hypothesis import strategies as st

from rnf_core.detect.selection import noise_levels, select_ratio
from rnf_core.explain.ranking import Ranking
from rnf_core.report.overview import Overview, current_checks
from rnf_core.report.uncertainty import AS_GOOD, as_good_as, noise_band
from rnf_core.screens.tune import Digest


def calibrated(rows, seed=0):
    """A ranking whose probabilities are true, with errors of size 1."""
    rng = np.random.default_rng(seed)
    chance = np.sort(rng.beta(0.1, 0.9, rows))[::-1]
    labels = rng.normal(50, 10, rows).round()
    columns = {"label": labels, "suggested": labels, "score": chance, "probability": chance}
    table = pd.DataFrame(columns | {"place": np.arange(rows), "noise": np.sqrt(chance)})
    count = select_ratio(np.sqrt(chance)).count
    return Ranking(table, "auto", count, [], [], (chance.sum(), chance.sum()))


@settings(max_examples=15)
@given(st.integers(6, 200_000))
def test_a_bounded_number_of_cuts_is_described_exactly(rows):
    ranking = calibrated(rows)
    overview = Overview.of(ranking)
    cuts = overview.cuts
    assert len(cuts) <= 500
    assert len(overview.points) <= 2_000
    assert {0, ranking.count, rows - 1} <= set(cuts.tolist())
    assert overview.removed_by_bin(cuts).sum(axis=1).tolist() == cuts.tolist()
    assert [ranking.count_at(cut / rows) for cut in cuts] == cuts.tolist()


@given(st.lists(st.floats(0, 0.05), min_size=1, max_size=20), st.data())
def test_the_cuts_that_are_as_good_form_the_longest_run(values, data):
    objective, chosen = np.array(values), data.draw(st.integers(0, len(values) - 1))
    least, most = as_good_as(objective, chosen)
    is_good = np.r_[objective >= objective[chosen] - AS_GOOD, False]
    assert least <= chosen <= most
    assert is_good[least : most + 1].all()
    assert not is_good[[least - 1, most + 1]].any()


def test_the_band_holds_the_true_level_nine_times_in_ten():
    ranking, rng = calibrated(2_000), np.random.default_rng(1)
    band, cuts = noise_band(ranking), [ranking.count // 4, ranking.count]
    truths = np.array(
        [noise_levels(1.0 * (rng.random(2_000) < ranking.probability))[cuts] for _ in range(500)]
    )
    held = (band["low"][cuts] <= truths) & (truths <= band["high"][cuts])
    assert held.mean(axis=0) == pytest.approx(0.9, abs=0.04)
    wider = noise_band(replace(ranking, error_interval=(100, 400)))
    assert (wider["high"][cuts] > band["high"][cuts]).all()


def test_a_curve_that_counted_only_the_flagged_rows_gets_no_band():
    ranking = calibrated(100)
    rows = ranking.rows.assign(noise=ranking.rows["probability"].where(ranking.likely_error, 0))
    assert "low" not in Overview.of(replace(ranking, rows=rows)).curve


def test_label_bands_follow_gamma(tmp_path):
    chosen = save(tmp_path / "in.csv").chosen_ranking()
    changed = [check for check in current_checks(chosen.at(0.4), chosen.count) if check not in chosen.checks]
    assert [check.name for check in changed] == ["Label bands"]
    assert "against 40.0% overall" in changed[0].message


def test_the_digest_is_plain_json_and_a_verdict_overrules_the_score(tmp_path):
    table = people().astype({"age": str, "pulse": float})
    table.loc[20, "age"], table.loc[0, "pulse"] = "unknown", np.nan
    audit = save(tmp_path / "in.csv", table.to_csv(index=False), method="auto")
    first, second = audit.ranking.order[:2]
    audit.decide(first, "keep")
    audit.decide(second, "correct", 41)
    digest = json.loads(json.dumps(Digest(audit).whole, allow_nan=False))
    assert (digest["rows"], sum(digest["bins"]), len(digest["cards"])) == (199, 199, 199)
    assert [stop["wrong"] for stop in digest["stops"][:3]] == [0, 0, 1]
    assert [card["decision"] for card in digest["cards"][:3]] == ["Kept", "Set to 41", ""]
