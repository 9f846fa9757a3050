"""Labels and features that once drew a confident wrong answer."""

import numpy as np
import pandas as pd
import pytest
from helpers import linear
from sklearn.metrics import average_precision_score

from rnf_core import audit
from rnf_core.bench.noise import PlantedTypo, mistype
from rnf_core.detect.settings import Settings
from rnf_core.features.dataset import build_dataset
from rnf_core.io.archive import read_file
from rnf_core.io.reading import read_table
from rnf_core.pipeline import rank
from rnf_core.schema.survey import Plan

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_gross_errors_do_not_mask_each_other():
    features, _ = linear(500)
    visits = np.random.default_rng(1).negative_binomial(2, 2 / (2 + np.exp(1.5 + 0.4 * features[:, 0])))
    visits[:8] = 100, 100, 110, 120, 120, 130, 150, 160
    result = audit(features, visits)
    assert set(np.argsort(-result.scores)[:8]) == set(range(8))


@pytest.mark.parametrize("zeros", [0, 0.4], ids=["long tail", "many zeros"])
def test_weak_features_do_not_lose_to_distance_from_the_median(zeros):
    features, _ = linear(600)
    rng = np.random.default_rng(2)
    truth = (rng.random(600) >= zeros) * np.exp(7 + 0.2 * features[:, 0] + rng.normal(0, 0.7, 600)).round()
    labels, planted = mistype(truth, [PlantedTypo.DOUBLED, PlantedTypo.POINT], 0.02, rng)
    ours, simple = audit(features, labels).scores, np.abs(labels - np.median(labels))
    assert (
        average_precision_score(planted != "", ours) >= average_precision_score(planted != "", simple) - 0.05
    )


def test_a_discount_that_the_features_explain_overrules_the_consensus():
    rng = np.random.default_rng(0)
    product, quantity = rng.integers(0, 20, 500), rng.integers(1, 14, 500)
    prices = rng.integers(20, 200, 20)[product] * np.where(quantity > 10, 0.8, 1)
    orders = pd.DataFrame({"product": [f"P{n}" for n in product], "quantity": quantity})
    assert audit(orders, prices.round(2)).likely_error.mean() < 0.02


def test_a_group_does_not_vote_for_itself_through_its_name():
    features, labels = linear(80)
    labels[0] += 15
    copies = np.repeat(np.arange(80), 8)
    frame = pd.DataFrame(features[copies]).assign(name=[f"item {n}" for n in copies])
    assert audit(frame, labels[copies].round(1), groups=copies).likely_error[:8].all()


def test_a_blank_best_feature_widens_the_range():
    features, labels = linear(300)
    row = features[:, 0].argmax()
    features[row, 0] = np.nan
    result = audit(features, labels)
    widths = result.high - result.low
    assert not result.likely_error[row]
    assert widths[row] > 3 * np.median(widths)


def test_a_right_label_at_the_edge_of_the_data_is_left_alone():
    rng = np.random.default_rng(0)
    discharge = np.r_[179, rng.normal(80, 14, 299)].round(1)
    admission = (discharge + rng.normal(0, 2.5, 300)).round(1)
    admission[1] *= 2
    assert np.flatnonzero(audit(discharge, admission).likely_error).tolist() == [1]


@pytest.mark.parametrize("code", [-7999, 4095.5])
def test_a_code_is_a_code_even_as_the_majority(code):
    features, labels = linear(600)
    dead = np.random.default_rng(1).random(600) < 0.87
    table = audit(features, np.where(dead, code, labels.round(1))).to_frame().sort_index()
    assert table["reason"][dead].str.contains("looks like a placeholder").all()
    assert table["likely_error"][~dead].sum() <= 1
    assert np.median(np.abs(table["suggested"] - labels)) < 2


@pytest.mark.parametrize(("seed", "sign"), [(1, 1), (2, 1), (3, -1), (4, -1)])
def test_a_value_past_a_clear_bound_leads(seed, sign):
    features, _ = linear(400)
    marks = (85 + 8 * features[:, 0] + np.random.default_rng(seed).normal(0, 10, 400)).clip(0, 100).round()
    row = np.argsort(features[:, 0])[-40]
    marks[row] = 118
    result = audit(features, sign * marks)
    assert result.scores.argmax() == row
    assert result.likely_error[row]
    assert (sign * result.suggested).max() <= 100


@pytest.mark.parametrize("start", [0, -180])
def test_an_angle_wraps_round(start):
    rng = np.random.default_rng(0)
    wind = rng.normal(start, 70, 300)
    wind[:2] = start + 1
    upper, lower = (((wind + rng.normal(0, 4, 300) - start) % 360 + start).round(1) for _ in range(2))
    lower[:3] = start + 300, start + 359, 999
    table = audit(pd.DataFrame({"wind_dir_top": upper}), pd.Series(lower, name="wind_dir")).to_frame()
    assert set(table.index[table["likely_error"]]) == {0, 2}
    assert table["suggested"].between(start, start + 360).all()
    assert (table["direction"][0], table["reason"][1][:6]) == ("too low", "Within")
    assert "too far anticlockwise" in table["reason"][0]
    assert "placeholder" in table["reason"][2]


def awkward(real_data, name, seed=0):
    table = pd.read_csv(real_data / "awkward" / f"{name}.csv").drop(columns="true_target")
    wrong, labels = table.pop("is_error") == 1, table.pop("target")
    return audit(table, labels, random_state=seed), labels.to_numpy(), wrong


@pytest.mark.parametrize("name", ["doctor_visits", "medical_claims"])
def test_real_counts_and_claims_rank_as_well_as_sorting_them(real_data, name):
    """One seed's figure varies by 0.03 with the forest's draws, and so with scikit-learn's version."""
    results, (labels, *_), (wrong, *_) = zip(
        *(awkward(real_data, name, seed) for seed in range(5)), strict=True
    )
    ours = np.mean([average_precision_score(wrong, result.scores) for result in results])
    assert ours >= average_precision_score(wrong, labels) - 0.04


def test_real_discounts_are_left_alone(real_data):
    assert awkward(real_data, "discounts")[0].likely_error.sum() <= 9


@pytest.mark.parametrize(
    "name",
    [
        "survey_feature_codes.csv",
        "lab_censored_feature.csv",
        "survey_codes.csv",
        "ids.jsonl",
        "icu_weight.csv",
        "wind.csv",
    ],
)
def test_reported_files_lead_with_their_errors(real_data, name):
    expected = pd.read_csv(real_data / "reported" / "expected.csv", index_col="file", dtype=str).loc[name]
    table = audit_file(real_data / "reported" / name, expected["label"])
    lead = set(map(int, expected["lead"].split()))
    assert lead <= set(table["row"][: len(lead) + 1])
    assert table["likely_error"].sum() <= int(expected["most_flagged"])
    if name == "survey_codes.csv":
        assert table["reason"][table["row"].isin(lead)].str.contains("placeholder").all()


def test_a_buoys_code_teaches_nothing(real_data):
    table = audit_file(real_data / "reported" / "buoy.txt", "WVHT")
    assert table["reason"][table["label"] == 99].str.contains("placeholder").all()
    assert table["suggested"].max() <= 5
    assert set(table["row"][table["label"] != 99][:2]) == {102, 300}


def audit_file(path, label):
    dataset = build_dataset(read_table(read_file(path)), Plan(label))
    return rank(dataset, Settings("auto")).table(dataset.cells)
