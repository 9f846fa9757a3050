import datetime
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnf_core import audit
from rnf_core.detect.methods import scorer
from rnf_core.detect.problem import scored_problem
from rnf_core.detect.settings import Settings
from rnf_core.explain import digits
from rnf_core.explain.rows import odd_cell_note, row_table
from rnf_core.explain.typos import ErrorKind, plausible_typos
from rnf_core.features.dataset import build_dataset
from rnf_core.io.cells.numbers import plain_number
from rnf_core.io.table import Reading, Table
from rnf_core.schema.survey import Plan


def measured(name, mean, deviation, rows=300):
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=rows).clip(-2.5, 2.5)
    hidden[0] = 0.5
    labels = np.round(mean + deviation * (hidden + rng.normal(0, 0.08, rows) * (np.arange(rows) > 0)))
    return pd.DataFrame({"hint": hidden, "other": rng.normal(500, 10, rows).round()}), pd.Series(
        labels, name=name
    )


def first_row(features, labels):
    return audit(features, labels).to_frame().loc[0]


@pytest.mark.parametrize(
    ("name", "mean", "deviation", "typo", "words"),
    [
        ("price", 400, 80, lambda v: v * 10, "ten times too large"),
        ("price", 400, 80, lambda v: v / 10, "ten times too small"),
        ("age", 40, 12, lambda v: -v, "minus sign"),
        ("code", 2500, 600, lambda v: 8200, "swapped digits"),
        ("code", 2500, 600, lambda v: 22_800, "typed twice"),
        ("height", 66, 4, lambda v: round(v * 2.54), "centimetres instead of inches"),
        ("weightKg", 70, 10, lambda v: round(v * 2.20462), "pounds instead of kilograms"),
        ("age", 40, 12, lambda v: datetime.date.today().year - v, "birth year"),
    ],
)
def test_a_slip_is_named_and_repaired(name, mean, deviation, typo, words):
    features, labels = measured(name, mean, deviation)
    truth, labels[0] = labels[0], typo(labels[0])
    row = first_row(features, labels)
    assert words in row["reason"]
    assert row["suggested"] == truth
    assert row["low"] <= truth <= row["high"]


@pytest.mark.parametrize(("code", "rows"), [(0, 30), (999, 1), (-200, 90)])
def test_placeholders_are_named_however_many(code, rows):
    features, labels = measured("level", 80, 10)
    labels[:rows] = code
    top = audit(features, labels).to_frame()[:rows]
    assert top["reason"].str.contains(f"{code} looks like a placeholder").all()
    assert top["suggested"].min() > 50


def test_a_value_swapped_with_another_column():
    features, labels = measured("level", 80, 10)
    truth = labels[0]
    labels[0], features.loc[0, "other"] = features.loc[0, "other"], truth
    row = first_row(features, labels)
    assert "swapped with the column 'other'" in row["reason"]
    assert row["suggested"] == truth


def test_a_duplicate_row_with_another_label():
    features, labels = measured("level", 80, 10)
    features.loc[0], labels[0] = features.loc[7], labels[7] + 17
    row = first_row(features, labels)
    assert "duplicate of row 7" in row["reason"]
    assert row["suggested"] == labels[7]


@pytest.mark.parametrize("cell", [-40, 35])
def test_a_wild_feature_is_blamed_before_the_label(cell):
    features, labels = measured("level", 80, 10)
    features.loc[0, "hint"] = cell
    row = first_row(features, labels)
    assert row["high"] - row["low"] > 10
    assert row["reason"].startswith(f"Check the column 'hint' first: its {cell} is far from")


def test_long_tails_are_not_taken_for_wild_features():
    features, labels = measured("level", 80, 10)
    tails = np.random.default_rng(1).lognormal(0, 2, (300, 12))
    tails[0, 0], labels[0] = 1e5, 131
    row = first_row(features.join(pd.DataFrame(tails).add_prefix("tail")), labels)
    assert row["likely_error"]
    assert row["reason"].startswith("131 is too high")


def test_a_value_between_grades():
    features, labels = measured("stars", 3, 0.8)
    labels[0] = 4.37
    assert "between the steps" in first_row(features, labels)["reason"]


def test_random_errors_are_rarely_given_a_name():
    features, labels = measured("height", 66, 15, rows=1000)
    labels[:200] += np.random.default_rng(1).normal(0, 30, 200).round()
    table = audit(features, labels).to_frame()
    reasons = table.loc[table["likely_error"], "reason"]
    assert len(reasons) > 120
    assert reasons.str.contains("looks").mean() < 0.05
    assert (
        reasons.str.fullmatch(
            r"-?\d+ is too (high|low): rows like this one have about \d+ \(\d+ to \d+\)\."
        ).mean()
        > 0.9
    )


@given(st.decimals(-99_999, 99_999, places=2))
def test_digit_swaps_are_those_of_the_written_label(label):
    text = plain_number(float(label))
    spots = [i for i, character in enumerate(text) if character.isdigit()][:4]
    expected = [
        float(text[:a] + text[b] + text[a + 1 : b] + text[a] + text[b + 1 :])
        for a, b in pairwise(spots)
        if text[a] != text[b] and not (a == spots[0] and "0" in (text[a], text[b]))
    ]
    values, chances = digits.swapped(np.array([float(label)]), 0.01)
    assert values[chances > 0].tolist() == pytest.approx(expected)


@given(st.integers(10, 9_999_999), st.data())
def test_a_doubled_or_dropped_digit_can_be_undone(truth, data):
    text = str(truth)
    at = data.draw(st.integers(0, len(text) - 1))
    for undo, typed in (
        (digits.doubled, text[: at + 1] + text[at:]),
        (digits.dropped, text[:at] + text[at + 1 :]),
    ):
        if typed[0] != "0":
            values, chances = undo(np.array([float(typed)]), 1)
            assert truth in values[chances > 0]


def test_a_named_repair_is_exact_where_other_labels_are_round():
    features, labels = measured("price", 2_800, 760)
    labels *= 100
    labels[0] = 3_183_100
    row = first_row(features, labels)
    assert "ten times too large" in row["reason"]
    assert row["suggested"] == 318_310


def test_a_repair_stays_within_the_bounds():
    features, labels = measured("percentage", 95, 10)
    labels = labels.clip(upper=100)
    labels[0] = 1_010
    assert first_row(features, labels)["suggested"] <= 100


def test_a_label_copied_from_the_row_above():
    features, labels = measured("price", 40_000, 8_000)
    rows = np.flatnonzero(labels.diff().abs() > 15_000)[::10]
    labels[rows] = labels[rows - 1].to_numpy()
    assert audit(features, labels).to_frame()["reason"][rows].str.contains("copied from the row above").all()


def test_copies_that_fit_their_rows_get_a_fair_probability_and_a_reason():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(1_500, 2))
    labels = (100 + 8 * features[:, 0] + rng.normal(0, 8, 1_500)).round()
    copied = np.arange(1, 1_500, 16)
    labels[copied] = labels[copied - 1]
    table = audit(features, labels).to_frame().sort_index()
    repeats = table[table["label"].diff().eq(0) & table["label"].between(table["low"], table["high"])]
    assert repeats["probability"].mean() == pytest.approx(repeats.index.isin(copied).mean(), abs=0.15)
    assert not table["reason"][table["likely_error"]].str.startswith("Within").any()


def test_no_factor_is_named_for_an_ordinary_rating():
    features, labels = measured("rating", 12, 4, rows=600)
    labels = labels.clip(1, 25)
    labels[np.random.default_rng(1).random(600) < 0.04] = 1
    assert not audit(features, labels).to_frame()["reason"].str.contains("times too|left out").any()


def test_coarse_features_make_no_duplicates():
    rng = np.random.default_rng(0)
    survey = pd.DataFrame({"years": rng.integers(0, 45, 400), "children": rng.integers(0, 5, 400)})
    ages = survey["years"] + 20 + rng.integers(0, 3, 400)
    ages[:20] += 25
    table = audit(survey, ages).to_frame()
    assert table["likely_error"].sum() >= 20
    assert not table["reason"].str.contains("duplicate").any()


@pytest.mark.parametrize(
    ("name", "has_units"),
    [
        *(
            (name, False)
            for name in ("price_in_usd", "price_per_kg", "weight_class", "check_in", "file_size")
        ),
        *(
            (name, True)
            for name in ("height_in", "weightKg", "body weight (lbs)", "length_of_wing", "max_temp")
        ),
    ],
)
def test_units_are_tried_only_for_what_the_name_measures(name, has_units):
    assert any(typo.kind is ErrorKind.UNIT for typo in plausible_typos(name, 400, 1)) == has_units


def test_a_feature_off_by_ten_is_blamed_and_not_the_label():
    features, labels = measured("weight", 1_000, 300)
    features["wing"] = (350 + 45 * features.pop("hint")).round(1)
    features.loc[0, "wing"] /= 10
    row = first_row(features, labels)
    assert row["reason"].startswith("Check the column 'wing' first: its 37.25 is far from the 37")


def test_only_a_sure_suggestion_is_earned():
    features, labels = measured("price", 400, 80)
    labels[0] *= 10
    labels[1] += 35
    features.loc[2, "hint"] = 30
    dataset = build_dataset(Table(features.assign(price=labels), Reading("frame")), Plan("price"))
    problem, rows = scored_problem(dataset, Settings("auto"))
    table = row_table(dataset, problem, scorer("auto")(problem), rows)
    assert np.flatnonzero(table["is_safe"]).tolist() == [0]
    assert table["remark"][0].startswith("4400 looks ten times too large (×10): 440")
    assert "row 2" in odd_cell_note(table)[0]


def test_no_label_is_both_too_high_and_within_its_range():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=300)
    ranking = audit(signal, (3 + signal + rng.normal(0, 1, 300)).round().clip(1, 5), kind="number")._ranking
    said = set(zip(ranking.directions(ranking.listing), ranking.reasons(ranking.listing), strict=True))
    assert {direction for direction, _ in said} == {"", "too high", "too low"}
    for direction, reason in said:
        assert f" is {direction}:" in reason if direction else reason.startswith("Within the range")
