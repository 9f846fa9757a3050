import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rnf_core.base.errors import InputError
from rnf_core.features.dataset import build_dataset
from rnf_core.features.new_rows import batch_dataset
from rnf_core.io.table import Reading, Table
from rnf_core.schema.dates import read_dates
from rnf_core.schema.missing_codes import find_codes
from rnf_core.schema.survey import Plan

N = np.arange(200)
RANDOM = np.random.default_rng(0)
YEARS = RANDOM.integers(0, 45, 200).astype(float)
WAVES = RANDOM.gamma(4, 0.4, 200).round(2)
TURN = RANDOM.uniform(0, 360, 200).round()


def table(columns):
    cells = pd.DataFrame(columns)
    return Table(cells.assign(y=cells.get("y", np.arange(len(cells)) % 7)), Reading("frame"))


def dataset(columns, label="y", **plan):
    return build_dataset(table(columns), Plan(label, **plan))


@pytest.mark.parametrize(
    ("real", "codes"),
    [
        (YEARS, {-9: 4, 99: 4}),
        (YEARS, {97: 2, 98: 3, 99: 30}),
        (YEARS, {9999: 1}),
        (YEARS + 45, {99: 40}),
        (np.r_[YEARS, 4100], {999: 8}),
        (WAVES, {99: 900}),
        (WAVES, {-1: 5}),
        (WAVES - 2, {-7999: 1400}),
        (WAVES, {float(np.float32(999.9)): 5}),
        (YEARS % 5 + 1, {9: 6}),
        (YEARS % 2, {-9: 6}),
    ],
)
def test_codes_are_found(real, codes):
    assert find_codes(np.r_[real, np.repeat(list(codes), list(codes.values()))]) == tuple(codes)


@pytest.mark.parametrize(
    "values",
    [
        np.r_[N % 100, [99] * 60],
        np.r_[YEARS + 100, [0] * 50],
        np.repeat([80, 90, 95, 99], 20),
        np.repeat([-1, 0, 1], 20),
        np.repeat([1, 3, 9], 20),
        N % 12 - 1,
        np.repeat([19, 29, 39, 49, 59, 69, 79, 129, 999], 10),
        np.r_[RANDOM.lognormal(4, 1, 200).round().clip(0, 700), 999],
    ],
)
def test_real_values_are_no_codes(values):
    assert find_codes(values.astype(float)) == ()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(-120, 1_010), st.integers(2, 150), st.integers(1, 9))
def test_an_unbroken_scale_has_no_codes(start, length, times):
    assert find_codes(np.repeat(np.arange(start, start + length, dtype=float), times)) == ()


def test_codes_are_blank_and_named_also_in_a_batch():
    read = dataset({"worked": np.r_[-9, -9, 99, 99, YEARS[4:]]})
    assert np.flatnonzero(np.isnan(read.numbers["worked"])).tolist() == [0, 1, 2, 3]
    assert "-9, 99" in read.columns[0].reason
    assert "-9, 99 in 'worked'" in read.notes[0]
    assert np.isnan(batch_dataset(read, table({"worked": ["99.00"]})).numbers["worked"]).all()


def test_a_label_and_a_site_keep_their_values():
    read = dataset({"site": np.where(N % 9, N % 9, 99), "y": np.where(N % 9, YEARS, 999)})
    assert (read.numbers["site"].max(), read.labels.max(), read.notes) == (99, 999, [])


def test_censored_cells_are_numbers():
    limits = ["<5", "≤ 0.1", "<LOD", "n.d.", ">200"]
    read = dataset({"zinc": [*limits * 20, *map(str, YEARS[:100] * 4 + 6)]})
    assert (read.columns[0].role, read.columns[0].unreadable) == ("number", 0)
    assert "only a limit (100)" in read.columns[0].reason
    values, lowest = read.numbers["zinc"], read.numbers["zinc"][100:].min()
    assert values[:4].tolist() == [2.5, 0.05, lowest / 2, lowest / 2]
    assert 200 < values[4] < 250
    assert batch_dataset(read, table({"zinc": limits})).numbers["zinc"].tolist() == values[:5].tolist()


def test_a_limit_far_from_zero_is_not_halved():
    assert 1980 < dataset({"built": ["<1990", *map(str, YEARS + 1990)]}).numbers["built"][0] < 1990


def test_bands_stay_a_category():
    assert dataset({"income": ["<=50K", ">50K"] * 20}).columns[0].role == "category"


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("WindDir", TURN, "angle"),
        ("wind_deg", np.where(N % 2, TURN, 999), "angle"),
        ("yaw", TURN - 180, "angle"),
        ("angle_of_attack", np.r_[YEARS, 300], "number"),
        ("oven_deg", TURN, "number"),
        ("director_films", TURN, "number"),
        ("bearing_load", TURN * 5, "number"),
    ],
)
def test_angles_are_proposed(name, values, role):
    assert dataset({name: values}).columns[0].role == role
    assert dataset({name: values}, label=name).label_type.period == (360 if role == "angle" else None)


def test_359_is_next_to_1():
    points = dataset({"a": np.r_[359, 1, 180, TURN]}, roles={"a": "angle"}).features.values
    assert np.linalg.norm(points[0] - points[1]) < 0.03 * np.linalg.norm(points[0] - points[2])


def test_the_user_says_whether_the_label_is_an_angle():
    assert dataset({"x": YEARS}, roles={"y": "angle"}).label_type.period == 360
    assert dataset({"heading": TURN}, label="heading", roles={"heading": "number"}).label_type.period is None


@pytest.mark.parametrize("never", ["9999-12-31", "31/12/9999", "0001-01-01"])
@pytest.mark.parametrize("count", [1, 120])
def test_a_date_that_stands_for_never_is_blank(never, count):
    read = dataset({"ended": [never] * count + list(pd.date_range("2020", periods=80).astype("str"))})
    assert read.columns[0].role == "date"
    assert np.isnan(read_dates(read.cells["ended"])).sum() == count
    assert read.features.values[count:, 0].std() > 0.8


def test_labels_past_the_cap_are_told_so():
    assert "1e100" in dataset({"x": YEARS, "y": np.r_[1e300, YEARS[1:]]}).unscored[0]
    with pytest.raises(InputError, match="1e100"):
        dataset({"x": YEARS, "y": (YEARS + 1) * 1e300})
