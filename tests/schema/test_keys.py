import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rnf_core.base.errors import InputError
from rnf_core.io.table import Reading, Table
from rnf_core.schema.keys import fingerprints, key_texts, propose_key
from rnf_core.schema.roles import Column, Role
from rnf_core.schema.survey import Plan, assign_roles, survey_columns

N = np.arange(30)


@pytest.mark.parametrize(
    ("columns", "key"),
    [
        ({"Unnamed: 0": N, "tag": [f"A{n}Z" for n in N], "order_id": N + 1}, "order_id"),
        ({"n": N, "tag": [f"A{n}Z" for n in N]}, "tag"),
        ({"Invoice number": N * 7 + 500}, "Invoice number"),
        ({"post_id": (N + 1_500_000_000_000_000_001).astype(str)}, "post_id"),
        ({"index": N, "No": N + 1, "price": N * 13 + 5, "weight": N * 1.1}, None),
        ({"id": np.r_[N[1:], 1]}, None),
        ({"id": ["", *(f"a{n}" for n in N[1:])]}, None),
        ({"id": ["A1 ", *(f"a{n}" for n in N[1:])]}, None),
    ],
)
def test_a_key_is_unique_complete_and_no_measurement(columns, key):
    cells = pd.DataFrame(columns | {"y": N})
    assert propose_key(cells, assign_roles(survey_columns(Table(cells, Reading("frame"))), Plan("y"))) == key


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(-(10**18), 10**18))
def test_a_whole_number_has_one_spelling(number):
    spellings = pd.Series([f"{number}.0", f" {number:+022d}", f"{number}"])
    assert set(key_texts(spellings)) == set(key_texts(pd.Series([number]))) == {str(number)}


def test_fingerprints_ignore_spelling_and_order_but_not_values():
    roles = {"x": "number", "town": "category", "on": "date", "v": "vector", "ok": "category", "f": "number"}
    columns = [Column(name, Role(role), "") for name, role in roles.items()]
    typed = pd.DataFrame(
        {
            "x": [1200.0, 0.1 + 0.2, np.nan],
            "town": ["New York", "Oslo", None],
            "on": pd.to_datetime(["2021-03-25", "2021-03-04", None]),
            "v": [[1, 2], [3, 4], [5, 6]],
            "ok": [True, False, True],
            "f": np.float32([0.1, 2, 3]),
        }
    )
    saved = pd.DataFrame(
        {
            "x": ["1.200,00", "0,3", "NA"],
            "town": [" new  york", "OSLO", ""],
            "on": ["25/03/2021", "04/03/2021", ""],
            "v": ["[1.0, 2.0]", "[3,4]", "[5 6]"],
            "ok": ["1", "0", "1.0"],
            "f": ["0.1", "2", "3"],
        }
    )
    expected = fingerprints(typed, columns)
    assert fingerprints(saved[::-1], columns[::-1]).tolist() == expected[::-1].tolist()
    for name in roles:
        swapped = saved.assign(**{name: saved[name].to_numpy()[[1, 0, 2]]})
        assert (fingerprints(swapped, columns) == expected).tolist() == [False, False, True]
    with pytest.raises(InputError, match="'town'"):
        fingerprints(saved.drop(columns="town"), columns)
