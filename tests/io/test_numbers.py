import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnf_core.io.cells.numbers import read_numbers
from rnf_core.io.cells.spelling import Speller, write_like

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
        (["5k", "7k", "900"], [5000, 7000, 900]),
        (["884.54K", "1.21M", "2B", "-", "12"], [884_540, 1_210_000, 2e9, NAN, 12]),
        (["$1.5m", "$12m"], [1.5e6, 12e6]),
        (["1,5 Mio. €", "800 Tsd. €"], [1.5e6, 8e5]),
        (["45 Lac", "1.2 Cr", "3.5万"], [45e5, 12e6, 35_000]),
        (["1.8 m", "1.75m", "180"], [1.8, 1.75, NAN]),
        (["293 K", "301 K"], [293, 301]),
        (["5 kg", "7 kg", "500 g", "2 t"], [5, 7, NAN, NAN]),
        (
            ["63.6 p", "51.3#", "7*", "8 bep", "9", "10", "4[2]", "5 (e)", "6.5¹", ":"],
            [63.6, 51.3, 7, 8, 9, 10, 4, 5, 6.5, NAN],
        ),
        (["1 p", "2 p", "3 e", "10³"], [1, 2, 3, NAN]),
        (
            ["4:22", "59:59.5", "1:02:03", "1 day, 0:00:01", "4:75", "240"],
            [262, 3599.5, 3723, 86_401, NAN, NAN],
        ),
        (["58.31", "59.9", "1:00.21"], [58.31, 59.9, 60.21]),
        (["1h 23m", "45m", "2h", "PT4M22S"], [4980, 2700, 7200, 262]),
        (["120", "130", "4:22"], [120, 130, NAN]),
        (['[{"number": 68}]', '[{"rating":4.5}]', "7", '[{"number": 1}, {"number": 2}]'], [68, 4.5, 7, NAN]),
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
    assert (read_numbers(cells).values[0], read_numbers(cells).ambiguous) == (1234, "1,234")
    assert (read_numbers(cells, ",").values[0], read_numbers(cells, ",").ambiguous) == (1.234, None)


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


@pytest.mark.parametrize(
    ("cells", "value", "written"),
    [
        (["8.84M", "164.23K"], 884_540, "884.54K"),
        (["164.23K", "1.21M"], 1_642_300, "1.6423M"),
        (["5k", "900"], 50, "50"),
        (["63.6 p", "60.1", "61.0"], 36.6, "36.6 p"),
        (["", "51.3#"], 5, "5.0"),
        (["51.3#", "50.0"], 15.3, "15.3#"),
        (["3:56:00", "4:00:00"], 90_061, "25:01:01"),
        (["04:22", "05:00"], 61.5, "01:01.5"),
        (["59:30", "1:02:03"], 3_700, "1:01:40"),
        (["DNF", "1:00,21"], 75.3, "1:15,30"),
        (["58.31", "1:00.21"], 61, "1:01.00"),
        (["1h 23m", "45m"], 7_260, "2h 1m"),
        (["PT4M22S"], 3_601, "PT1H0M1S"),
        (["0 days 01:00:00"], 90_000, "1 days 01:00:00"),
        (["", '[{"number": 68}]'], 4.5, '[{"number": 4.5}]'),
    ],
)
def test_a_correction_is_written_as_its_neighbours_are(cells, value, written):
    assert Speller.of(pd.Series(cells), ".").write(value, cells[0]) == written
    assert read_numbers(pd.Series([written, *cells[1:]])).values[0] == value


def test_a_notation_that_was_interpreted_is_told():
    remarks = [read_numbers(pd.Series([cell])).remark for cell in ("1.2M", "4:22", "5 kg", "$7")]
    assert remarks == ["'1.2M' is read as 1200000", "'4:22' is read as 262 seconds", None, None]
