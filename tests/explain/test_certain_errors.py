"""Errors that need no model: cells that are no labels, and copies of a picture that disagree."""

import io

import numpy as np
import pandas as pd
import pytest
from helpers import encoded, people, picture, save, zipped

from rnf_core import audit
from rnf_core.base.mentions import mentioned, with_row_names
from rnf_core.review.stopping import queue_order, spot_check_rows

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
CELLS = {
    "154 lb": 69.9,
    "7O.5 kg": 70.5,
    "70..5": 70.5,
    "70500 g": 70.5,
    "Ask For Price": np.nan,
    "3-9": np.nan,
    "9-Mar": np.nan,
}
ROWS = list(range(20, 20 + len(CELLS)))


def weights(unit):
    table = people(120, wrong=2)
    table["weight"] = [f"{40 + 0.83 * age:.1f}{unit}" for age in table.pop("age")]
    table.loc[[*ROWS, 40, 41], "weight"] = [*CELLS, "", "n/a"]
    return table


@pytest.mark.parametrize(("method", "unit"), [("auto", " kg"), ("auto", ""), ("rnf", " kg")])
def test_a_filled_cell_that_is_no_label_leads_with_its_reading(method, unit):
    table = weights(unit)
    result = audit(table.drop(columns="weight"), table["weight"], method=method)
    ranked = result.to_frame()
    assert ranked["row"].tolist()[: len(ROWS)] == ROWS
    assert ranked["row"].tolist()[-2:] == [40, 41]
    assert ranked["rank"].tolist() == list(range(1, 121))
    np.testing.assert_array_equal(result.suggested[ROWS], list(CELLS.values()))
    assert np.isnan(result.scores[ROWS]).all()
    assert not result.removed[ROWS].any()
    assert len(result.curve) == 120 - len(ROWS) - 2
    if method == "auto":
        assert result.likely_error[ROWS].all()
        assert len(ROWS) <= result.error_interval[0] <= result.estimated_errors


def test_such_cells_are_queued_and_counted_until_they_are_decided(tmp_path):
    saved = save(tmp_path / "a.csv", weights(" kg").to_csv(index=False), label="weight", method="auto")
    ranking, before = saved.ranking, saved.tally
    assert queue_order(ranking)[: len(ROWS)].tolist() == ROWS
    assert len(queue_order(ranking)) == len(set(queue_order(ranking))) == 118
    assert set(spot_check_rows(ranking, np.empty(0), 0)).isdisjoint([*ranking.suspect_rows, 40, 41])
    assert before.outlook.remaining.low >= len(ROWS)
    saved.decide([20], "correct", 69.9)
    saved.decide([24], "remove")
    after = saved.tally
    assert (after.found, after.undecided) == (2, before.undecided - 2)
    assert saved.cleaned()["weight"].iloc[20] == "69.9 kg"
    assert pd.read_csv(io.BytesIO(saved.export("cleaned")))["weight"][20] == "69.9 kg"


@pytest.mark.parametrize(
    ("spelt", "wrong", "right"),
    [("{:.1f} kg", "154 lb", "69.5 kg"), ("{:.1f}", "154 lb", "69.5"), ("${:.2f}", "<5", "$69.50")],
)
def test_a_correction_takes_the_columns_unit_and_not_that_of_the_wrong_cell(tmp_path, spelt, wrong, right):
    table = people(120, wrong=2).assign(age=lambda rows: rows["age"].map(spelt.format))
    table.loc[20, "age"] = wrong
    from_frame = audit(table.drop(columns="age"), table["age"], method="rnf").save("frame")
    for saved in (from_frame, save(tmp_path / "a.csv", table.to_csv(index=False))):
        saved.decide(20, "correct", 69.5)
        assert saved.cleaned()["age"].astype("str")[20] == right
    assert pd.read_csv(io.BytesIO(saved.export("cleaned")), dtype="str")["age"][20] == right


def test_a_correction_in_a_frame_of_thousands_and_millions_keeps_its_size():
    table = people(120)
    sizes = [f"{age / 10:.1f}M" if age > 50 else f"{age * 10:.0f}K" for age in table.pop("age")]
    saved = audit(table, pd.Series(sizes, name="size"), method="rnf").save("frame")
    saved.decide(row := sizes.index(next(size for size in sizes if "M" in size)), "correct", 450_000)
    assert saved.cleaned()["size"][row] == "450K"


def photos(ages, copies):
    """`copies` gives each further photo's original and its age."""
    lines = [*enumerate(ages), *copies]
    files = {f"p{n}.jpg": encoded(picture(seed)) for n, (seed, _) in enumerate(lines)}
    return files, pd.DataFrame({"file": list(files), "age": [age for _, age in lines]})


def saved_album(path, files, table, method="auto"):
    content = zipped(files | {"labels.csv": table.to_csv(index=False)})
    return save(path / "a.zip", content, "--image-model", "classical", method=method)


@pytest.mark.parametrize("method", ["auto", "regenn"])
def test_copies_of_a_photo_that_disagree_are_announced_queued_and_counted(tmp_path, method):
    ages = [39, 45, 50, 33, *np.random.default_rng(0).integers(20, 80, 36)]
    saved = saved_album(tmp_path, *photos(ages, [(0, 69), (1, 47), (2, 50), (2, 60), (3, 33)]), method)
    ranking = saved.ranking
    assert ranking.notes[0].startswith("3 pictures have copies with different labels")
    suspects = set(ranking.suspect_rows)
    assert suspects >= {0, 40, 1, 41, 43} if method == "auto" else suspects & {0, 40} and suspects & {1, 41}
    assert suspects.isdisjoint([2, 42, 3, 44])
    assert ranking.column("suggested")[43] == 50
    assert f"labelled 69 in {mentioned([40])}" in ranking.reasons(np.array([0]))[0]
    assert "At least 3 errors remain" in saved.tally.outlook.remaining_sentence()


def test_a_photo_for_each_rater_is_no_conflict(tmp_path):
    rng = np.random.default_rng(0)
    files, table = photos(rng.integers(30, 40, 15), enumerate(rng.integers(30, 40, 15)))
    saved = saved_album(tmp_path, files, table.assign(rater=["ann"] * 15 + ["bo"] * 15))
    assert not saved.ranking.certain.any()


def test_a_mention_of_rows_takes_the_files_own_names():
    text = f"See {mentioned(range(10))}, a duplicate of row 3, whose cell says 'row 7'."
    named = with_row_names(text, lambda rows: [f"line {row + 2}" for row in rows])
    assert named.startswith("See line 2, line 3,")
    assert named.endswith("line 9 and 2 more, a duplicate of line 5, whose cell says 'row 7'.")
