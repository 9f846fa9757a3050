import numpy as np
import pandas as pd
import pytest
from helpers import linear, people, summary
from imblearn.pipeline import make_pipeline
from scipy.sparse import csr_array
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import OneHotEncoder

from rnf_core import InputError, NoiseFilter, audit
from rnf_core.explain.ranking import RANKED_COLUMNS


def test_blank_labels_are_kept_and_listed():
    features, labels = linear(100)
    labels[[3, 50, 99]] = np.nan
    result = audit(features, labels)
    table = result.to_frame()
    assert np.isfinite(result.scores).sum() == 97
    assert table["row"].tolist()[-3:] == [3, 50, 99]
    assert table["rank"].tolist() == list(range(1, 101))
    assert table["reason"].iloc[-1] == "Not scored. The label is blank."
    assert any("row 3, 50, 99" in warning for warning in result.warnings)
    assert not result.removed[[3, 50, 99]].any()


@pytest.mark.parametrize("method", ["auto", "rnf"])
def test_mixed_columns_go_in_as_they_are(method):
    table, rng = people(), np.random.default_rng(1)
    table = table.assign(
        flag=rng.random(200) < 0.5,
        gappy=np.where(rng.random(200) < 0.3, np.nan, 1.5),
        day=pd.date_range("2020-01-01", periods=200, tz="UTC"),
        mixed=[True, "x", 2.5, None] * 50,
        kind=pd.Categorical(["a", None] * 100),
        nullable=pd.array([1, None] * 100, dtype="Int64"),
        same=1,
        nothing=None,
    )
    result = audit(table.drop(columns="age"), table["age"], method=method)
    assert np.isfinite(result.scores).all()
    assert result.removed[:10].sum() >= 8


def test_results_keep_an_index_with_gaps():
    table = people().iloc[::2]
    ranked = audit(table[["tenure", "pulse"]], table["age"]).to_frame()
    assert ranked.index.tolist() == table.index[ranked["row"]].tolist()
    assert ranked["label"].equals(table.loc[ranked.index, "age"].astype(float).rename("label"))
    assert ranked["tenure"].equals(table.loc[ranked.index, "tenure"])


def test_ranked_table_has_the_promised_columns_and_keeps_clashing_ones():
    features, labels = linear(80)
    frame = pd.DataFrame(features, columns=["score", "score_input", "rank"])
    table = audit(frame, labels).to_frame()
    assert tuple(table.columns[: len(RANKED_COLUMNS)]) == RANKED_COLUMNS
    assert table.columns.is_unique
    assert (table.iloc[:, 13:].to_numpy() == features[table["row"]]).all()


@pytest.mark.parametrize("method", ["auto", "rnf"])
def test_a_seed_repeats_and_ten_seeds_agree_on_gamma(method):
    table = people(1000 if method == "rnf" else 300, wrong=40)
    runs = [
        audit(table[["tenure", "pulse"]], table["age"], method=method, random_state=seed)
        for seed in [0, *range(10)]
    ]
    pd.testing.assert_frame_equal(runs[0].to_frame(), runs[1].to_frame())
    assert not np.array_equal(runs[1].scores, runs[2].scores)
    assert np.ptp([run.gamma for run in runs]) <= 0.03


def test_python_and_the_command_line_agree(tmp_path):
    table = people().assign(flag=[True, False] * 100)
    table.to_csv(tmp_path / "in.csv", index=False)
    summary(tmp_path / "in.csv", "--label", "age", "--seed", 3, "--out", tmp_path / "out.parquet")
    ours = audit(table.drop(columns="age"), table["age"], random_state=3).to_frame().reset_index(drop=True)
    pd.testing.assert_frame_equal(ours.iloc[:, :12], pd.read_parquet(tmp_path / "out.parquet").iloc[:, :12])


def test_curve_peaks_at_gamma_and_gamma_can_be_set():
    table = people()
    result = audit(table[["tenure"]], table["age"], method="rnf")
    assert list(result.curve) == ["gamma", "sample_size", "noise_level", "objective"]
    assert result.curve["gamma"][result.curve["objective"].idxmax()] == result.gamma
    assert (
        audit(table[["tenure"]], table["age"], method="rnf", gamma=0.25).to_frame()["removed"].tolist()
        == [True] * 50 + [False] * 150
    )


def test_eight_rows_run_with_a_warning():
    with pytest.warns(UserWarning, match="too small to trust"):
        result = audit(*linear(8))
    assert np.isfinite(result.scores).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.ones(60)}, "Nothing to audit"),
        ({"y": ["many"] * 60}, "every label is 'many'"),
        ({"y": ["many", "few"] * 30, "kind": "number"}, "holds no numbers"),
        ({"y": [1, 2, 3] + [None] * 57}, "Too few rows"),
        ({"y": np.ones(59)}, "60 rows and y has 59"),
        ({"y": np.ones((60, 2))}, "one value for each row"),
        ({"X": np.ones((60, 2))}, "No usable features"),
        ({"method": "magic"}, "no method 'magic'"),
        ({"gamma": 1.5}, "below 1"),
        ({"parts": 1}, "parts must be"),
        ({"groups": [1] * 60}, "one group"),
        ({"groups": [1, 2]}, "2 values for 60 rows"),
        ({"model": "ridge"}, "scikit-learn regressor"),
        ({"random_state": -1}, "seed"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    features, labels = linear(60)
    with pytest.raises(InputError, match=message):
        audit(**{"X": features, "y": labels} | change)


@pytest.mark.parametrize("method", ["auto", "rnf"])
def test_own_model_is_seeded_and_left_unfitted(method):
    table, model = people(), RandomForestRegressor(10)
    first, second = (
        audit(table[["tenure", "pulse"]], table["age"], method=method, model=model) for _ in range(2)
    )
    assert np.array_equal(first.scores, second.scores)
    assert first.removed[:10].sum() >= 9
    assert not hasattr(model, "estimators_")


def test_own_predictions_need_no_features():
    _, truth = linear()
    labels = truth + np.random.default_rng(1).normal(size=400) + 25 * (np.arange(400) < 10)
    assert np.flatnonzero(audit(None, labels, predictions=truth).likely_error).tolist() == list(range(10))


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, csr_array, pd.DataFrame])
def test_filter_returns_the_type_it_was_given(form):
    features, labels = linear(100)
    labels[:3] = 500, 400, np.nan
    kept_features, kept_labels = NoiseFilter(gamma=0.02).fit_resample(form(features), labels)
    assert type(kept_features) is type(form(features))
    assert np.array_equal(kept_labels, labels[3:])


def test_filter_works_in_an_imbalanced_learn_pipeline():
    features, truth = linear()
    labels = truth + 80 * (np.arange(400) < 40)
    pipeline = clone(make_pipeline(NoiseFilter(), LinearRegression())).set_params(noisefilter__method="rnf")
    assert (
        pipeline.fit(features, labels).score(features, truth)
        > 0.95
        > LinearRegression().fit(features, labels).score(features, truth)
    )


@pytest.mark.parametrize("method", ["auto", "rnf"])
def test_a_pipeline_may_pick_columns_by_name(method):
    table = people().set_index("id")
    table.loc["0050", "age"] = None
    picked = make_column_transformer((OneHotEncoder(), ["town"]), ("passthrough", ["tenure", "pulse"]))
    model = make_pipeline(picked, LinearRegression())
    result = audit(table.drop(columns="age"), table["age"], method=method, model=model)
    assert set(result.to_frame()["row"][:10]) == set(range(10))


def test_the_filter_takes_predictions_with_the_rows():
    features, truth = linear(100)
    labels, predictions = truth + 30 * (np.arange(100) < 3), features @ [8, 5, -3] + 50
    kept_features, kept = NoiseFilter().fit_resample(None, labels, predictions=predictions)
    assert (kept_features, kept.tolist()) == (None, labels[3:].tolist())
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(NoiseFilter(), LinearRegression()).fit(
            features, labels, predictions=predictions
        )
    assert "Your predictions" in {check.name for check in pipeline[0].result_.checks}


def test_weights_that_a_pipeline_cannot_filter_are_refused_with_the_way_round():
    features, labels = linear(100)
    with config_context(enable_metadata_routing=True), pytest.raises(InputError, match="sample_indices_"):
        model = LinearRegression().set_fit_request(sample_weight=True)
        make_pipeline(NoiseFilter("rnf"), model).fit(features, labels, sample_weight=np.ones(100))


@pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng])
def test_a_generator_seeds_the_audit(generator):
    first, again, other = (
        audit(*linear(60), method="rnf", random_state=generator(seed)).scores for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_metadata_routing_passes_groups_to_the_filter():
    features, labels = linear(100)
    groups, pipeline = np.arange(100) // 10, make_pipeline(NoiseFilter("rnf"), LinearRegression())
    with config_context(enable_metadata_routing=True):
        routed = pipeline.fit(features, labels, groups=groups)[0].result_.scores
    assert np.array_equal(routed, audit(features, labels, method="rnf", groups=groups).scores)
    assert not np.array_equal(routed, audit(features, labels, method="rnf").scores)
