import datetime
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnf_core import audit
from rnf_core.findings.slips import plausible_slips
from rnf_core.read.numbers import plain_number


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
    ("name", "mean", "deviation", "slip", "words"),
    [
        ("price", 400, 80, lambda v: v * 10, "ten times too large"),
        ("price", 400, 80, lambda v: v / 10, "ten times too small"),
        ("age", 40, 12, lambda v: -v, "minus sign"),
        ("code", 2500, 600, lambda v: 8200, "swapped digits"),
        ("height", 66, 4, lambda v: round(v * 2.54), "centimetres instead of inches"),
        ("weightKg", 70, 10, lambda v: round(v * 2.20462), "pounds instead of kilograms"),
        ("age", 40, 12, lambda v: datetime.date.today().year - v, "birth year"),
    ],
)
def test_a_slip_is_named_and_repaired(name, mean, deviation, slip, words):
    features, labels = measured(name, mean, deviation)
    truth, labels[0] = labels[0], slip(labels[0])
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
    assert row["likely_error"]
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
    swaps = [slip for slip in plausible_slips("v", 1) if slip.kind == "swapped digits"]
    found = np.concatenate([slip.undo(np.array([float(label)]))[0] for slip in swaps])
    assert found[~np.isnan(found)].tolist() == pytest.approx(expected)
