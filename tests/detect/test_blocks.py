"""Mistakes that a block of rows shares where no source or time names it, and accounts that are no mistake."""

import numpy as np
import pandas as pd
import pytest
from helpers import dataset_of
from hypothesis import given, settings
from hypothesis import strategies as st

from rnf_core.detect.causes.stage import examine
from rnf_core.detect.settings import Settings
from rnf_core.pipeline import rank

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
ROWS, RUN = 500, np.arange(200, 260)


def trees():
    """Heights in centimetres that span two decades, and follow the diameter."""
    rng = np.random.default_rng(0)
    size = rng.normal(0, 1, ROWS)
    return pd.DataFrame(
        {
            "diameter": np.exp(4.5 + size + rng.normal(0, 0.1, ROWS)).round(),
            "leaves": np.exp(1 + size + rng.normal(0, 0.5, ROWS)).round(2),
            "soil": rng.choice(["clay", "sand", "loam"], ROWS),
            "y": np.exp(6 + size + rng.normal(0, 0.15, ROWS)).round(),
        }
    )


def weather():
    rng = np.random.default_rng(0)
    warmth = rng.normal(0, 1, ROWS)
    return pd.DataFrame(
        {
            "pressure": (1010 - 4 * warmth + rng.normal(0, 5, ROWS)).round(),
            "y": (20 + 4 * warmth + rng.normal(0, 1, ROWS)).round(1),
            "humidity": (65 - 6 * warmth + rng.normal(0, 5, ROWS)).round(),
        }
    )


def causes_of(table):
    return examine(dataset_of(table)).causes


def test_a_run_that_the_features_give_away_is_predicted_without_itself():
    table = trees().assign(year=np.random.default_rng(1).integers(1994, 2002, ROWS))
    truth = table["y"].to_numpy(copy=True)
    table.loc[RUN, "y"], table.loc[RUN, "leaves"] = truth[RUN] / 100, np.nan
    ranking = rank(dataset_of(table), Settings())
    (cause,) = ranking.causes
    assert (cause.id, cause.is_question) == ("unit-rows-200-259", False)
    assert np.array_equal(cause.repaired, truth[RUN])
    assert ranking.likely_error[RUN].all() and ranking.flagged <= len(RUN) + 2
    assert ranking.error_interval[0] <= len(RUN) <= ranking.error_interval[1]


def test_whole_rows_in_another_unit_are_found_in_each_of_their_runs_and_columns():
    table, rows = trees(), np.r_[RUN, 480:500]
    table.loc[rows, ["y", "diameter"]] /= 10
    dataset = dataset_of(table)
    examination = examine(dataset)
    assert [(cause.id, cause.is_question) for cause in examination.causes] == [
        ("unit-rows-200-259", False),
        ("unit-rows-480-499", False),
    ]
    assert "'diameter' looks 10 times too small" in examination.causes[0].message
    corrected = examination.corrected_dataset(dataset)
    assert np.allclose(corrected.labels, trees()["y"])
    assert np.allclose(corrected.numbers["diameter"], trees()["diameter"])


def test_things_that_are_truly_smaller_in_every_column_are_no_cause():
    table = trees()
    table.loc[RUN, ["y", "diameter"]] = (table.loc[RUN, ["y", "diameter"]] / 10).round().clip(lower=1)
    assert [cause.message for cause in causes_of(table) if not cause.is_question] == []


def test_a_category_that_could_be_real_is_asked_about_and_follows_the_suspects_uncounted():
    table = trees().assign(kind=np.random.default_rng(1).choice(list("abcdefghijkl"), ROWS))
    rows, typo = np.flatnonzero(table["kind"] == "c"), int(np.flatnonzero(table["kind"] == "a")[0])
    table.loc[rows, "y"] *= 1000
    table.loc[typo, "y"] *= 10
    ranking = rank(dataset_of(table), Settings())
    assert [(cause.id, cause.is_question) for cause in ranking.causes] == [("unit-kind-c", True)]
    assert ranking.estimated_errors < 5 and not ranking.likely_error[rows].any()
    assert ranking.listing[0] == typo and ranking.ranks[rows].max() <= len(rows) + 5
    assert (np.diff(ranking.column("score")[ranking.order]) <= 0).all()


def sites(spread):
    rng = np.random.default_rng(2)
    site = np.repeat(np.arange(100), 5)
    level = np.exp(7 + spread * rng.standard_t(3, 100).clip(-4, 4))
    level[7] = np.exp(7)
    table = pd.DataFrame({"site": [f"S{each}" for each in site], "rain": rng.normal(0, 1, ROWS).round(2)})
    return table.assign(y=(level[site] * np.exp(0.2 * table["rain"] + rng.normal(0, 0.1, ROWS))).round())


@pytest.mark.parametrize(("spread", "is_asserted"), [(0.05, True), (0.45, False)])
def test_a_factor_is_asserted_only_if_no_other_sources_come_near_it(spread, is_asserted):
    table = sites(spread)
    table.loc[table["site"] == "S7", "y"] *= 10
    assert [cause.id for cause in causes_of(table) if not cause.is_question] == ["unit-site-s7"] * is_asserted


def test_a_factor_that_the_data_cannot_single_out_is_never_written():
    table = sites(0.35)
    table.loc[table["site"] == "S7", "y"] = (table["y"] / 365).round(1)
    (cause,) = [cause for cause in causes_of(table) if not cause.is_question]
    assert cause.id == "unit-site-s7" and cause.repaired is None
    assert "roughly" in cause.message and "Convert" not in cause.message


@pytest.mark.parametrize(
    ("sources", "words", "other"),
    [
        ({"y": "humidity", "humidity": "y"}, "'y' and 'humidity' were swapped", "humidity"),
        ({"pressure": "y", "y": "humidity", "humidity": "pressure"}, "looks shifted", "humidity"),
        ({"y": "humidity"}, "the very values of 'humidity'", None),
    ],
)
def test_a_run_of_cells_in_the_wrong_columns_is_named_and_moved_back(sources, words, other):
    table, truth = weather(), weather()
    table.loc[RUN, list(sources)] = truth.loc[RUN, list(sources.values())].to_numpy()
    dataset = dataset_of(table)
    (cause,) = examine(dataset).causes
    assert (cause.id, cause.is_question) == ("columns-rows-200-259", False) and words in cause.message
    if other is None:
        assert cause.repaired is None
    else:
        assert np.array_equal(cause.repaired, truth["y"][RUN])
        assert np.array_equal(cause.other_values(dataset, RUN)[other], truth[other][RUN])


def test_columns_that_trend_through_each_others_range_are_not_called_shifted():
    walks = np.exp(np.random.default_rng(0).normal(0.004, 0.01, (ROWS, 3)).cumsum(axis=0)) * [100, 250, 600]
    table = pd.DataFrame(walks.round(1), columns=["a", "y", "b"])
    assert [cause.message for cause in causes_of(table) if cause.kind == "columns"] == []


@pytest.mark.parametrize("seed", range(3))
def test_a_stretch_that_the_sort_order_explains_is_no_cause(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"code": np.sort(rng.integers(100, 140, 900)), "x": rng.normal(size=900).round(2)})
    table["y"] = (50 + 5 * table["x"] + rng.normal(0, 2, 900) + 7 * table["code"].between(111, 113)).round(1)
    assert causes_of(table) == []
    assert [cause.kind for cause in causes_of(table.drop(columns="code"))] == ["offset"]


@pytest.mark.parametrize("are_of_a_kind", [True, False])
def test_neighbours_of_one_kind_may_truly_share_a_value(are_of_a_kind):
    table = weather().assign(
        owner=np.random.default_rng(1).choice(["state", "church", "trust", "firm"], ROWS)
    )
    table.loc[RUN[:14], "y"] = 23.4
    if are_of_a_kind:
        table.loc[RUN[:14], "owner"] = "state"
    assert [(cause.kind, cause.is_question) for cause in causes_of(table)] == [("stuck", are_of_a_kind)]


def test_a_column_that_leads_the_others_in_an_ordered_file_is_at_most_asked_about():
    rng = np.random.default_rng(0)
    growth = rng.normal(3, 1, ROWS + 1).round(2)
    table = pd.DataFrame({"level": growth.cumsum()[1:].round(2), "growth": growth[1:]})
    table["y"] = (growth[:-1] + rng.normal(0, 0.2, ROWS)).round(2)
    assert [(cause.kind, cause.is_question) for cause in causes_of(table)] == [("slipped", True)]


@pytest.mark.parametrize("support", ["region", "zone"])
@pytest.mark.parametrize("eastern", [0.03, 0.08])
def test_a_far_value_that_its_own_row_supports_is_not_flagged(support, eastern):
    rng = np.random.default_rng(0)
    centres, is_east = np.r_[rng.uniform(-120, -70, 20), rng.uniform(70, 140, 3)], rng.random(800) < eastern
    place = np.where(is_east, rng.integers(20, 23, 800), rng.integers(0, 20, 800))
    columns = {"region": [f"R{each}" for each in place], "zone": (centres[place] / 15).round()}
    table = pd.DataFrame({support: columns[support], "y": (centres[place] + rng.normal(0, 2, 800)).round(3)})
    lost_sign = np.flatnonzero(~is_east)[:3]
    table.loc[lost_sign, "y"] *= -1
    is_flagged = rank(dataset_of(table), Settings()).likely_error
    assert is_flagged[lost_sign].all() and not is_flagged[is_east].any()


@settings(max_examples=25)
@given(
    st.sampled_from([0.0, 1e-9, 0.001, 0.1, 365.0, 1e12, -1.0, np.nan]),
    st.integers(0, 90),
    st.integers(1, 60),
    st.sets(st.sampled_from(["y", "diameter", "leaves"]), min_size=1),
)
def test_any_block_times_any_number_gives_sound_causes_or_none(factor, start, length, columns):
    table = trees()[:100].copy()
    table.loc[start : start + length, sorted(columns)] *= factor
    dataset = dataset_of(table)
    examination = examine(dataset)
    assert np.isfinite(examination.corrected_dataset(dataset).features.values).all()
    for cause in examination.causes:
        assert (
            cause.is_question
            or np.isin(cause.rows, np.arange(start, start + length + 1)).mean() > 0.5
            or length > 40
        )
        assert cause.repaired is None or not np.isinf(cause.repaired).any()
