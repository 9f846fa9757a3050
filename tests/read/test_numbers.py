import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnf_core.read.numbers import read_numbers, write_like

NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,800", "4,25,000", "12,5", "Ask For Price"], [1800, 425000, 12.5, NAN]),
        (
            ["3-9", "9-Mar", "1/2", "1.2.3", "12 34", "5", "inf", "1e999", "1_000"],
            [NAN] * 5 + [5] + [NAN] * 3,
        ),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1,234.5", "2.000", "3,000"], [1234.5, 2, 3000]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1 234,5 €", "1\u202f000", "1'200", "CHF 3,5"], [1234.5, 1000, 1200, 3.5]),
        (
            ["(1,200.50)", "−3", "4-", "-$5", "$-6", "+7", " 8 ", "9%", "1E3", ".5", "１２", "'13"],
            [-1200.5, -3, -4, -5, -6, 7, 8, 9, 1000, 0.5, 12, 13],
        ),
        (["45,000 kms", "40 kms", "12", "3 miles"], [45000, 40, 12, NAN]),
        (["5k", "7k", "900"], [5, 7, NAN]),
    ],
)
def test_reads_numbers_as_people_write_them(cells, values):
    np.testing.assert_array_equal(read_numbers(pd.Series(cells)).values, values)


def test_blank_words_are_told_from_other_text():
    column = read_numbers(pd.Series(["", "N/A", " ? ", "#DIV/0!", None, "soon", "1"]))
    assert column.blank.tolist() == [True] * 5 + [False] * 2
    assert column.unreadable.tolist() == [False] * 5 + [True, False]


def test_an_ambiguous_cell_is_reported_and_can_be_settled():
    cells = pd.Series(["1,234", "15"])
    assert (read_numbers(cells).values[0], read_numbers(cells).doubt) == (1234, "1,234")
    assert (read_numbers(cells, ",").values[0], read_numbers(cells, ",").doubt) == (1.234, None)


STYLES = [
    ("12", "."),
    ("$1,800.00", "."),
    ("4,25,000", "."),
    ("1.234,5 €", ","),
    ("1\u00a0234,50", ","),
    ("12%", "."),
    ("40 kms", "."),
]


@given(st.decimals(-1e9, 1e9, places=3).map(float), st.sampled_from(STYLES))
def test_a_written_number_reads_back(value, style):
    assert read_numbers(pd.Series([write_like(value, *style)]), style[1]).values[0] == value


def test_writing_follows_the_example():
    assert [write_like(1234567.5, *style) for style in STYLES] == [
        "1234567.5",
        "$1,234,567.50",
        "12,34,567.5",
        "1.234.567,5 €",
        "1\u00a0234\u00a0567,50",
        "1234567.5%",
        "1234567.5 kms",
    ]
