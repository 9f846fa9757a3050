from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rnf_core.base.errors import InputError
from rnf_core.features.dataset import build_dataset
from rnf_core.features.encode import with_matrix
from rnf_core.features.new_rows import batch_dataset
from rnf_core.io.table import Reading, Table
from rnf_core.schema.survey import Plan

N = np.arange(60)
RANDOM = np.random.default_rng(0)
WORDS = [f"word{n}" for n in range(40)]
MATRIX = RANDOM.normal(5, 3, (60, 4))
CELLS = pd.DataFrame(
    {
        "size": np.where(N % 10, N * 1.5, np.nan),
        "vector": [f"[{n}, {n % 4}]" for n in N],
        "cost": [f"{n * 7 % 13},{n % 4 * 25}" for n in N],
        "colour": ["red", "blue", "green"] * 20,
        "flag": N % 3 == 1,
        "shop_id": N % 5 * 11.0,
        "sold": [f"{n % 28 + 1}/{n % 12 + 1}/{2020 + n % 3}" for n in N],
        "note": [" ".join(RANDOM.choice(WORDS, 5)) for _ in N],
        "y": N % 7,
    }
)


def table(cells):
    return Table(cells.reset_index(drop=True), Reading("frame"))


def assert_same(found, expected):
    for name in ("values", "categories", "mirrored"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))
    np.testing.assert_allclose(found.words, expected.words, atol=1e-5)
    assert found.embedded == expected.embedded


@pytest.fixture(scope="module")
def reference():
    return replace(build_dataset(table(CELLS), Plan("y")), fitted=None)  # as read from storage


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 59), min_size=1, max_size=4), st.booleans())
def test_a_row_is_encoded_the_same_in_any_batch(reference, rows, as_text):
    cells = CELLS.iloc[rows, ::-1].assign(extra=1).rename(columns={"size": "Size"})
    if as_text:
        cells = cells.astype({"shop_id": int, "flag": int}).astype("str")
    batch, same = batch_dataset(reference, table(cells)), reference.take(rows)
    assert_same(batch.features, same.features)
    assert batch.labels.tolist() == same.labels.tolist()


def test_new_levels_and_blanks_are_unknown(reference):
    cells = pd.DataFrame([dict.fromkeys(CELLS, "") | {"colour": "pink", "size": "1e300"}])
    batch = batch_dataset(reference, table(cells))
    assert batch.features.categories.tolist() == [[-1, -1, -1]]
    assert np.abs(batch.features.values).max() < 10
    assert batch.unscored == {0: "The label is blank."}


@pytest.mark.parametrize(
    ("cost", "size", "read"),
    [
        (["1,250", "2.5"], ["1,250", "2,5"], [1250, 1.25]),  # each column's own cells
        (["1,250", "2"], ["1.250", "2"], [1.25, 1.25]),  # spelt as the reference is
        (["1,250", "2,5"], ["1.250", "2"], [1.25, 1.25]),
        (["1.250", "2"], ["1,250", "2,5"], [1250, 1.25]),  # another column shows that the spelling changed
        (["1.250", "2.500"], ["1,250", "2,500"], [1.25, 1.25]),  # the nearer to the reference's values
    ],
)
def test_a_batch_is_read_by_its_own_spelling(reference, cost, size, read):
    numbers = batch_dataset(reference, table(CELLS.iloc[:2].assign(cost=cost, size=size))).numbers
    assert [numbers["cost"][0], numbers["size"][0]] == read


def test_a_missing_column_is_named(reference):
    with pytest.raises(InputError, match="no column 'colour'"):
        batch_dataset(reference, table(CELLS.drop(columns="colour")))


def test_a_matrix_takes_the_references_centring(reference):
    whole = replace(reference, features=with_matrix(reference.features, MATRIX, -MATRIX))
    batch, given = table(CELLS.iloc[:1]), {"matrix": MATRIX[:1], "mirrored": -MATRIX[:1]}
    assert_same(batch_dataset(whole, batch, **given).features, whole.take([0]).features)
    with pytest.raises(InputError, match="4 numbers for each row"):
        batch_dataset(whole, batch)

    old = replace(whole, features=replace(whole.features, matrix_centre=None, matrix_scale=None))
    with pytest.raises(InputError, match="earlier version"):
        batch_dataset(old, batch, **given)


def test_leaving_columns_out_equals_ignoring_them(reference):
    names = ["colour", "sold", "vector", "note"]
    whole = replace(reference, features=with_matrix(reference.features, MATRIX, -MATRIX))
    ignoring = build_dataset(table(CELLS), Plan("y", ignore=names))
    assert_same(whole.features_without(names), with_matrix(ignoring.features, MATRIX, -MATRIX))


def test_taken_rows_keep_why_they_are_unscored(reference):
    assert reference.without({5: "Why."}).take(N >= 4).unscored == {1: "Why."}
