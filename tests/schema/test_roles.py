import numpy as np
import pandas as pd
import pytest

from rnf_core.features.dataset import build_dataset
from rnf_core.io.table import Reading, Table
from rnf_core.schema.dates import read_dates
from rnf_core.schema.survey import Plan

N = np.arange(40)


def dataset(columns, **plan):
    return build_dataset(Table(pd.DataFrame(columns | {"y": N % 7}), Reading("frame")), Plan("y", **plan))


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("size", N * 1.5, "number"),
        ("size", ["?", "broken", *map(str, N[2:] * 1.5)], "number"),
        ("colour", ["red", "Blue "] * 20, "category"),
        ("flag", [True, False] * 20, "category"),
        ("shop_id", N % 5 * 11, "category"),
        ("day", [f"{n % 28 + 1}/03/2021" for n in N], "date"),
        ("start date", N * 3 + 44_000, "date"),
        ("enddate", np.r_[2_958_465, N[1:] * 3 + 44_000], "date"),
        ("candidate_salary", N * 300 + 44_000, "number"),
        ("sales_to_date", N * 300 + 44_000, "number"),
        ("rowing_strokes", N * 17 + 100, "number"),
        ("note", [f"the {n} quick foxes" for n in N], "text"),
        ("code", [f"AB{n}X" for n in N], "ignored"),
        ("customerId", N * 17 + 1000, "ignored"),
        ("n", N + 1, "ignored"),
        ("same", ["x"] * 40, "ignored"),
        ("blank", [""] * 40, "ignored"),
    ],
)
def test_roles(name, cells, role):
    assert dataset({name: cells, "other": N % 3}).columns[0].role == role


def test_a_counter_is_used_when_there_is_nothing_else():
    assert dataset({"n": N}).columns[0].role == "number"


def test_the_user_overrules_a_role():
    read = dataset({"zip": N % 4, "a": N * 1.5}, roles={"ZIP": "category"}, ignore=["a"])
    assert read.features.values.shape == (40, 4)


def test_date_spellings_agree():
    days = read_dates(
        pd.Series(
            [
                "2021-03-25",
                "25/03/2021",
                "25.03.2021",
                "Mar 25, 2021",
                "25-Mar-21",
                "2021/3/25",
                "44280",
                "2021年3月25日",
                "soon",
            ]
        )
    )
    assert days[:-1].tolist() == [18711] * 8
    assert np.isnan(days[-1])


def test_one_wild_cell_does_not_flatten_its_column():
    values = np.r_[1e12, np.linspace(0, 1, 199)]
    read = build_dataset(
        Table(pd.DataFrame({"x": values, "y": np.arange(200) % 7}), Reading("frame")), Plan("y")
    )
    assert read.features.values[1:].std() > 0.8
