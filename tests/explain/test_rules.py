"""Rules that a table keeps, and cells that stand in the wrong column."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import dataset_of, invoices, stations
from hypothesis import given, settings
from hypothesis import strategies as st

from rnf_core.detect.rules.formulas import find_formula
from rnf_core.detect.rules.growth import find_growth
from rnf_core.detect.settings import Settings
from rnf_core.pipeline import rank

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
RNG = np.random.default_rng(0)
COLUMNS = {
    "weight": RNG.normal(75, 12, 300).round(1),
    "height": RNG.normal(172, 9, 300).round(),
    "price": RNG.lognormal(3, 1, 300).round(2),
    "count": RNG.integers(1, 40, 300).astype(float),
}
FORMULAS = {
    "y = weight + price − count": lambda c: (c["weight"] + c["price"] - c["count"]).round(2),
    "y = price × count": lambda c: (c["price"] * c["count"]).round(2),
    "y = 10,000 × weight ÷ height^2": lambda c: (1e4 * c["weight"] / c["height"] ** 2).round(1),
    "y = 100 − 0.5 × weight − count": lambda c: 100 - c["weight"] / 2 - c["count"],
}


def ranked(table, label, method="auto"):
    dataset = dataset_of(table, label)
    ranking = rank(dataset, Settings(method))
    return ranking, ranking.table(dataset.cells)


def rules_of(ranking):
    return next((check for check in ranking.checks if check.name == "Rules"), None)


@pytest.mark.parametrize("words", FORMULAS)
def test_a_formula_is_found_among_wild_cells_and_put_in_words(words):
    labels, columns = FORMULAS[words](COLUMNS), {name: values.copy() for name, values in COLUMNS.items()}
    labels[[3, 50]] *= [1000, 1.2]
    for name in columns:
        columns[name][70] *= 100
    formula = find_formula(labels, columns)
    assert formula.in_words("y") == words
    assert np.flatnonzero(formula.breaks(labels, columns)).tolist() == [3, 50, 70]


@pytest.mark.parametrize("scatter", [0.03, 0.3, 3])
def test_a_good_predictor_is_no_formula(scatter):
    columns = {"weight": (COLUMNS["weight"] / 0.7).round(2), "price": COLUMNS["price"]}
    labels = sum(columns.values()) + np.random.default_rng(1).normal(0, scatter, 300)
    assert find_formula(labels.round(3), columns) is None


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from([-2, -1, 0, 1, 0.5]), min_size=4, max_size=4).filter(any), st.integers(0, 299)
)
def test_any_plain_sum_names_the_one_row_that_breaks_it(weights, row):
    labels = np.round(np.dot(weights, list(COLUMNS.values())), 4)
    labels[row] += 3
    assert np.flatnonzero(find_formula(labels, COLUMNS).breaks(labels, COLUMNS)).tolist() == [row]


def test_rows_that_break_a_sum_lead_with_the_cell_that_would_mend_each():
    table, truth = invoices(), invoices()
    table.loc[10, "total"] += 0.07  # far too small for any model
    table.loc[20, "total"] += 90
    table.loc[30, "freight"] *= 100
    ranking, lines = ranked(table, "total")
    assert lines["row"][:3].tolist() == [20, 10, 30] and ranking.suspects == 3
    assert lines["suggested"][:3].tolist() == pytest.approx(truth["total"][[20, 10, 30]].tolist())
    assert ranking.likely_error[[20, 10, 30]].tolist() == [True, True, False]
    assert [json.loads(each or "{}") for each in ranking.other_cells([20, 30])] == [
        {},
        {"freight": truth["freight"][30]},
    ]
    assert "total = goods + freight + duty in the other rows" in lines["reason"].iloc[0]
    assert "The likeliest mistake is in 'freight'" in lines["reason"].iloc[2]
    assert rules_of(ranking).message == "total = goods + freight + duty, but 3 rows break that."


def test_a_filter_lists_those_rows_too_and_a_sound_table_only_states_its_rule():
    table = invoices()
    assert rules_of(ranked(table, "total")[0]).status == "pass"
    assert rules_of(ranked(table.drop(columns="duty"), "total")[0]) is None
    table.loc[10, "total"] += 0.07
    assert 10 in ranked(table, "total", "regenn")[0].suspect_rows


def test_rows_of_one_kind_with_a_formula_of_their_own_break_nothing():
    table = invoices().assign(customer=lambda table: np.where(table.index % 20, "shop", "staff"))
    table.loc[table["customer"] == "staff", "total"] -= 5
    assert ranked(table, "total")[0].suspects == 0


def test_a_part_that_falls_is_found_although_its_total_carries_the_same_slip():
    counts = np.random.default_rng(0).poisson(np.random.default_rng(1).gamma(1, 300, (200, 3))).cumsum(axis=0)
    table = pd.DataFrame(counts, columns=["north", "south", "west"])
    table.loc[120, "south"] = table["south"][117] - 150
    table = table.assign(total=table.sum(axis=1), date=pd.date_range("2021-01-01", periods=200))
    ranking, lines = ranked(table.sample(frac=1, random_state=0).reset_index(), "total")
    assert ranking.suspects == 1 and lines["index"].iloc[0] == "120"
    south = json.loads(ranking.other_cells(ranking.listing[:1])[0])["south"]
    assert counts[119, 1] <= south <= counts[121, 1]
    assert lines["suggested"].iloc[0] == counts[120, 0] + south + counts[120, 2]
    assert lines["reason"].iloc[0].startswith("south never falls as date goes on")


def test_a_series_that_only_mostly_rises_has_no_such_rule():
    steps = np.random.default_rng(0).normal(2.4, 1, 1_000)
    assert (steps < 0).sum() > 2
    assert find_growth(steps.cumsum(), np.arange(1_000.0), None) is None


def test_an_id_that_repeats_with_a_rising_age_is_a_child_who_does_not_shrink():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": np.repeat(np.arange(101, 141), 12), "age": np.tile(np.arange(4, 16), 40)})
    growth = rng.gamma(1.5, 4, (40, 12)).cumsum(axis=1) + rng.normal(100, 8, (40, 1))
    table["height"] = growth.ravel().round(1)
    table.loc[30, "height"] = table["height"][29] - 1.5
    dataset = dataset_of(table, "height")
    assert (dataset.subject_name, dataset.time_name) == ("id", "age")
    ranking = rank(dataset, Settings())
    assert ranking.listing[0] == 30
    assert rules_of(ranking).message.startswith("height never falls as age goes on, within one id")
    assert dataset_of(table.assign(id=rng.permutation(480)), "height").time_name is None


@pytest.mark.parametrize(
    ("sources", "kind", "cells"),
    [
        ({"lat": "lon", "lon": "lat"}, "swapped columns", ["lon"]),
        ({"lat": "zone"}, None, []),
        ({"lat": "depth"}, "copied from another column", []),
        ({"lon": "lat", "lat": "depth", "depth": "lon"}, "shifted columns", ["lon"]),
    ],
)
def test_cells_in_the_wrong_column_are_named(sources, kind, cells):
    table, truth = stations(), stations()
    table.loc[40, list(sources)] = truth.loc[40, list(sources.values())].to_numpy()
    ranking, lines = ranked(table, "lat")
    assert ranking.suspect_rows.tolist() == [40]
    if kind:
        assert ranking.column("error_kind")[40] == kind
    if cells:
        assert lines["suggested"].iloc[0] == truth["lat"][40]
        assert all(
            truth[name][40] == value for name, value in json.loads(ranking.other_cells([40])[0]).items()
        )


def test_a_swap_that_lost_a_minus_sign_is_found_though_the_label_looks_possible():
    table = stations()
    table.loc[40, ["lat", "lon", "zone"]] = 70.312, 41.25, -5
    ranking, _ = ranked(table, "lat")
    assert ranking.likely_error[40] and ranking.column("suggested")[40] == 41.25
    assert json.loads(ranking.other_cells([40])[0]) == {"lon": -70.312}
