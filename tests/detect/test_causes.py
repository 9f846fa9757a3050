import json

import numpy as np
import pandas as pd
import pytest
from helpers import dataset_of, people
from hypothesis import given, settings
from hypothesis import strategies as st
from planted_causes import CASES, DAYS, POUNDS, ROWS, SITE, TRUTH, planted, table_of

from rnf_core.demos.clinics import clinics, true_weights
from rnf_core.detect.causes.stage import examine
from rnf_core.detect.settings import Settings
from rnf_core.pipeline import rank
from rnf_core.report.cause_figures import cause_figure

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def causes_of(table, **plan):
    return examine(dataset_of(table, **plan)).causes


def overlap(found, rows):
    return 2 * len(np.intersect1d(found, rows)) / (len(found) + len(rows))


@pytest.mark.parametrize("case", CASES)
def test_each_kind_is_located_named_repaired_and_drawn(case):
    rows, change, kind, is_question, words, error = CASES[case]
    (cause,) = causes_of(planted(rows, change))
    assert (cause.kind, cause.is_question) == (kind, is_question)
    assert overlap(cause.rows, rows) > 0.9
    assert words in cause.message
    if error is None:
        assert cause.repaired is None
    else:
        assert np.nanquantile(np.abs(cause.repaired - TRUTH[cause.rows]), 0.95) <= error
    json.dumps(cause.picture, allow_nan=False)
    assert len(cause_figure(cause, "y").data) == (2 if error is None else 3)


@pytest.mark.parametrize("case", [name for name, case in CASES.items() if case[3]])
def test_a_question_that_was_called_a_mistake_is_still_worded(case):
    dataset = dataset_of(planted(*CASES[case][:2]))
    (asked,) = examine(dataset).causes
    (certain,) = examine(dataset, answers={asked.id: False}).causes
    assert (certain.id, certain.is_question) == (asked.id, False)
    assert certain.statement == asked.statement and not certain.statement.endswith("?")


@pytest.mark.parametrize("case", ["pounds", "cents", "a quarter more"])
def test_a_repair_spares_rows_that_are_right_and_rows_that_it_would_not_make_right(case):
    rows, change = CASES[case][:2]
    table, (code, *right) = planted(rows, change), rows[[5, 12, 20, 30]]
    table.loc[right, "y"], table.loc[code, "y"] = TRUTH[right], -999
    (cause,) = causes_of(table)
    repaired = pd.Series(cause.repaired, cause.rows).dropna()
    assert code not in repaired and len(repaired) >= len(rows) - 4
    assert case == "a quarter more" or not set(right) & set(cause.rows)
    assert np.median(np.abs(repaired - TRUTH[repaired.index])) <= CASES[case][5]


def test_fahrenheit_is_named_and_undone():
    table = table_of().assign(y=(TRUTH - 45).round(1))
    (cause,) = causes_of(planted(SITE, lambda y: (1.8 * y + 32).round(1), table.copy()))
    assert (cause.kind, cause.is_question) == ("offset", False)
    assert "°F" in cause.message
    assert np.array_equal(cause.repaired, table["y"][SITE])


def test_crossing_causes_among_slips_are_all_found_and_repaired_exactly():
    table = planted([3, 40, 200, 260], lambda y: y + 30)
    truth = table["y"].to_numpy(copy=True)
    table = planted(DAYS, lambda y: y * 10, planted(SITE, lambda y: y * POUNDS, table))
    examination = examine(dataset_of(planted(np.arange(10, 30), lambda y: 61.3, table)))
    assert sorted(cause.kind for cause in examination.causes) == ["stuck", "unit", "unit"]
    assert np.array_equal(examination.corrected[30:], truth[30:])


def test_file_order_stands_in_for_a_date():
    (cause,) = causes_of(planted(DAYS, lambda y: y / 10, table_of(dated=False)))
    assert cause.id == "unit-rows-120-169"


def test_the_last_digits_say_which_of_two_sites_is_in_pounds():
    table = table_of("AAB")
    larger = np.flatnonzero(table["site"] == "A")
    (cause,) = causes_of(planted(larger, lambda y: (y * POUNDS).round(1), table))
    assert (cause.id, cause.is_question) == ("unit-site-a", False)


def test_a_code_in_a_converted_site_is_left_alone():
    (cause,) = causes_of(planted(SITE[:3], lambda y: -999, planted(SITE, lambda y: y * POUNDS)))
    assert np.array_equal(cause.rows, SITE[3:])


def test_an_ordinary_category_is_named_only_for_an_unmistakable_factor():
    def found(change):
        return causes_of(planted(SITE, change).rename(columns={"site": "district"}))

    assert found(lambda y: (y * 1.9).round(1)) == []
    assert [cause.id for cause in found(lambda y: y * POUNDS)] == ["unit-district-c"]


def test_a_lenient_annotator_of_embeddings_is_found():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(ROWS, 6)) @ rng.normal(size=(6, 40))
    table = table_of(dated=False).rename(columns={"site": "annotator"})[["annotator"]]
    table["y"] = (40 + 3 * vectors[:, 0] + rng.normal(0, 3, ROWS)).round()
    table["picture"] = [json.dumps(vector) for vector in vectors.round(2).tolist()]
    assert [cause.id for cause in causes_of(planted(SITE, lambda y: y + 9, table))] == ["offset-annotator-c"]


SOUND = {
    "as it is": lambda table: table,
    "sites differ": lambda table: table.assign(y=TRUTH + 1.5 * pd.factorize(table["site"])[0]),
    "sites see other rows": lambda table: table.assign(site=pd.qcut(table["a"], 6, labels=list("ABCDEF"))),
    "sorted by the label": lambda table: table.drop(columns="day").assign(y=TRUTH.round(-1)).sort_values("y"),
    "a steady trend": lambda table: table.assign(y=(TRUTH + np.linspace(0, 30, ROWS)).round(1)),
    "seasons": lambda table: table.assign(y=(TRUTH + 8 * np.sin(np.arange(ROWS) / 15)).round(1)),
    "a run of codes": lambda table: planted(DAYS, lambda y: 999, table),
    "mostly zero": lambda table: table.assign(y=np.maximum(TRUTH - 68, 0).round(1)),
}


@pytest.mark.parametrize("case", SOUND)
def test_nothing_is_found_in_sound_data(case):
    assert [cause.message for cause in causes_of(SOUND[case](table_of()))] == []


def test_the_checks_say_what_was_examined():
    def statuses(table):
        return [check.status for check in examine(dataset_of(table)).checks]

    assert statuses(table_of()) == ["pass", "pass"]
    assert statuses(planted(SITE, lambda y: y * 10)) == ["warning", "pass"]
    assert statuses(table_of(dated=False).drop(columns="site").sort_values("y")) == ["not run", "not run"]
    assert statuses(table_of()[:20]) == ["not run", "not run"]


def test_a_cause_flags_its_rows_and_a_slip_within_it_stays_a_suspect():
    inside, outside = SITE[5], np.setdiff1d(np.arange(ROWS), SITE)[7]
    dataset = dataset_of(planted(SITE, lambda y: y * POUNDS, planted([inside, outside], lambda y: y + 25)))
    ranking = rank(dataset, Settings())
    table = ranking.table(dataset.cells).sort_index()
    assert set(ranking.single_suspects[:2]) == {inside, outside}
    assert table["likely_error"][SITE].all()
    assert table["removed"][SITE].all()
    assert ranking.flagged <= len(SITE) + 3
    assert ranking.error_interval[0] <= ranking.estimated_errors <= ranking.error_interval[1]
    assert np.array_equal(table["label"], dataset.labels)
    assert np.array_equal(np.flatnonzero(table["shared_cause"] == "unit-site-c"), SITE)
    assert np.array_equal(np.delete(table["suggested"][SITE], 5), np.delete(TRUTH[SITE], 5))
    assert np.array_equal(ranking.column("is_safe")[SITE], inside != SITE)
    assert "still looks wrong" in table["reason"][inside]
    assert ranking.summary()["causes"][0]["rows"] == len(SITE)


def test_a_question_flags_its_rows_only_once_it_is_called_a_mistake():
    dataset = dataset_of(planted(SITE, lambda y: y + 12))
    asked = rank(dataset, Settings())
    ids = [cause.id for cause in asked.causes]
    wrong, real = (
        rank(dataset, Settings(), answers=dict.fromkeys(ids, is_real)) for is_real in (False, True)
    )
    assert ids == ["offset-site-c"]
    assert wrong.likely_error[SITE].all()
    assert max(asked.likely_error[SITE].sum(), real.likely_error[SITE].sum()) <= 1
    assert real.causes == []


def test_an_answer_holds_when_a_stretchs_ends_move():
    dataset = dataset_of(planted(DAYS, lambda y: y * 10))
    assert examine(dataset, answers={"unit-rows-123-171": True}).causes == []
    assert len(examine(dataset, answers={"unit-rows-10-60": True}).causes) == 1


def test_other_methods_report_causes_and_flag_nothing_for_them():
    ranking = rank(dataset_of(planted(SITE, lambda y: y * POUNDS)), Settings("regenn"))
    assert [cause.id for cause in ranking.causes] == ["unit-site-c"]
    assert not ranking.by_cause.any()


def test_a_level_name_stays_text_in_the_figure():
    table = planted(SITE, lambda y: y * 10).replace({"site": {"C": "<b>%{x}$"}})
    drawn = cause_figure(causes_of(table)[0], "<i>").to_plotly_json()
    shown = [*(trace["name"] for trace in drawn["data"]), *drawn["layout"]["xaxis"]["ticktext"]]
    assert not any(mark in text for text in shown for mark in ("<", "%{", "$"))


def test_the_demos_site_converts_to_the_true_weights(tmp_path):
    clinics(tmp_path, np.random.default_rng(0))
    (cause,) = causes_of(pd.read_csv(tmp_path / "clinics.csv"), label="weight")
    assert np.array_equal(
        cause.repaired, true_weights(np.random.default_rng(0)).query("site == 'C'")["weight"]
    )


def test_the_thermometers_stuck_stretch_and_drift_are_named(real_data):
    table = pd.read_csv(real_data / "awkward" / "thermometer.csv").drop(columns=["true_target", "is_error"])
    drift, stuck = causes_of(table, label="target")
    assert (drift.kind, stuck.kind) == ("drift", "stuck")
    assert min(overlap(drift.rows, np.arange(1700, 2000)), overlap(stuck.rows, np.arange(600, 648))) > 0.95


awkward = st.sampled_from([0.0, 1.0, -1.0, 2.5, 7.0, 999.0, 1e-9, 1e12, -1e90, np.nan])
run = st.tuples(awkward, st.integers(1, 25), st.sampled_from([0, 0.1]), st.sampled_from(["A", "B", "C", ""]))


@settings(max_examples=20)
@given(st.lists(run, min_size=3, max_size=12), st.sampled_from(["day", "item", "a"]))
def test_awkward_labels_give_sound_causes_or_none(runs, dropped):
    values, lengths, scatters, sites = zip(*runs, strict=True)
    table = table_of()[: sum(lengths) + 1].assign(
        item=lambda table: table.index % 9, site=["A", *np.repeat(sites, lengths)]
    )
    table["y"] = np.r_[3, np.repeat(values, lengths)] * (
        1 + np.r_[0, np.repeat(scatters, lengths)] * table["a"]
    )
    roles = {name: role for name, role in (("site", "source"), ("item", "subject")) if name != dropped}
    causes = causes_of(table.drop(columns=dropped), roles=roles)
    assert len({cause.id for cause in causes}) == len(causes)
    for cause in causes:
        assert (np.diff(cause.rows) > 0).all()
        assert cause.repaired is None or not np.isinf(cause.repaired).any()
        json.dumps([cause.picture, cause.strength], allow_nan=False)


def test_a_tiny_table_of_noise_is_hardly_ever_called_misaligned():
    tables = (np.random.default_rng(seed).normal(size=(34, 20)).round(2) for seed in range(200, 400))
    found = [causes_of(pd.DataFrame(table).add_prefix("x"), label="x0") for table in tables]
    assert np.mean([any(cause.kind == "slipped" for cause in causes) for causes in found]) <= 0.02


@pytest.mark.parametrize(("step", "blanks"), [(2, 1), (3, 2), (5, 3), (7, 4)])
def test_labels_that_are_blank_at_even_steps_are_examined(step, blanks):
    table = people(150, wrong=0).drop(columns="id")
    table["y"] = table.pop("age").mask(table.index % step < blanks)
    assert causes_of(table) == []
