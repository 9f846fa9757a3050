"""Whether 01/02/2024 is in January or in February."""

import numpy as np
import pandas as pd
import pytest
from helpers import people, save

from rnf_core.schema.dates import date_order


def spelt(start, periods, step, day_first):
    dates = pd.Series(pd.date_range(start, periods=periods, freq=step))
    return dates.dt.strftime("%d/%m/%Y %H:%M" if day_first else "%m/%d/%Y %H:%M")


@pytest.mark.parametrize("day_first", [True, False])
@pytest.mark.parametrize(
    "series",
    [
        ("2022-02-01", 30, "MS"),
        ("2023-11-01", 4, "MS"),
        ("2020-01-01", 12, "QS"),
        ("2024-03-01", 200, "h"),
        ("2024-01-01", 60, "D"),
    ],
)
def test_spacing_or_a_cell_settles_the_order(series, day_first):
    assert date_order(spelt(*series, day_first).sample(frac=1, random_state=0)) == (day_first, None)


@pytest.mark.parametrize("day_first", [True, False])
def test_the_months_of_one_year_are_assumed_and_asked_about(day_first):
    cells = spelt("2024-02-01", 10, "MS", day_first)
    assert date_order(cells) == (day_first, cells[0])


@pytest.mark.parametrize("cells", [["2024-01-02", "2024-01-03"], ["01/01/2023", "01/01/2024", ""], [None]])
def test_dates_that_read_one_way_raise_no_question(cells):
    assert date_order(pd.Series(cells)) == (False, None)


@pytest.mark.parametrize(
    ("months", "options", "span", "is_asked"),
    [(20, [], 578, False), (10, [], 274, True), (10, ["--role", "when=month-first"], 9, False)],
)
def test_an_audit_follows_the_spacing_or_asks_and_takes_the_answer(tmp_path, months, options, span, is_asked):
    when = pd.date_range("2024-01-01", periods=months, freq="MS").strftime("%d/%m/%Y").repeat(200 // months)
    first = save(tmp_path / "in.csv", people().assign(when=when).to_csv(index=False), *options)
    for audit in (first, first.next_version(tmp_path / "in.csv", name="later")):
        assert np.ptp(audit.dataset.time) == span
        assert audit.dataset.encoder.transformer("when").day_first == (span > 9)
        assert any("role month-first" in note for note in audit.ranking.notes) == is_asked
