import io

import numpy as np
import pandas as pd
import pytest
from helpers import graded_reviews, panel, rnf, summary

from rnf_core import Audit, InputError, audit

RATERS, ROLES = list("abcd"), {"id": "subject", "who": "source"}
FORMATS = {
    "csv": (lambda table, path: table.to_csv(path, index=False), pd.read_csv),
    "xlsx": (lambda table, path: table.to_excel(path, index=False), pd.read_excel),
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "json": (lambda table, path: table.to_json(path, orient="records"), pd.read_json),
    "dta": (lambda table, path: table.to_stata(path, write_index=False), pd.read_stata),
}


def long_form(wide):
    return wide.melt("id", var_name="who", value_name="grade")


def saved(path, *options):
    summary(path, *options, "--save", "panel")
    return Audit.open("panel")


def consensus(opened):
    return pd.read_csv(io.BytesIO(opened.export("consensus")))


def test_wide_and_long_forms_give_the_same_answers():
    wide, _ = panel()
    wide.loc[7, RATERS] = 5, 5, 1, 5
    long = long_form(wide)
    stacked, given = audit(wide[["id"]], wide[RATERS]), audit(long[["id", "who"]], long["grade"], roles=ROLES)
    assert stacked.raters == given.raters
    assert stacked.probability.reshape(-1, 4).T.ravel() == pytest.approx(given.probability, abs=1e-6)
    assert np.flatnonzero(stacked.likely_error).tolist() == [7 * 4 + 2]


def test_a_careless_and_a_reversed_rater_are_named_and_no_good_one():
    wide, _ = panel(raters="abcdef")
    wide["e"], wide["f"] = np.random.default_rng(0).permutation(wide["e"]), 6 - wide["f"]
    result = audit(None, wide[list("abcdef")])
    named = {cause.kind: [r for r in "abcdef" if f"Rater {r}," in cause.message] for cause in result.causes}
    assert named == {"scatter": ["e"], "reversed": ["f"]}
    assert [rater.name for rater in result.raters[:2]] == ["f", "e"]


def test_a_careless_rater_is_named_where_most_labels_are_alike():
    rng = np.random.default_rng(0)
    truth = np.where(rng.random(400) < 0.8, 5, rng.integers(1, 5, 400))
    wide = pd.DataFrame({name: np.where(rng.random(400) < 0.75, truth, 5) for name in "abcde"})
    assert audit(None, wide).causes == []
    (cause,) = audit(None, wide.assign(c=rng.permutation(wide["c"]))).causes
    assert (cause.kind, "Rater c," in cause.message) == ("scatter", True)


@pytest.mark.parametrize("kind", FORMATS)
def test_decisions_go_back_to_each_raters_column(kind, tmp_path):
    (wide, _), (write, read) = panel(40), FORMATS[kind]
    write(wide, path := tmp_path / f"in.{kind}")
    opened = saved(path, "--raters", "a,b,c,d")
    opened.decide(4 * 3 + 1, "correct", new := wide["b"][3] % 5 + 1)
    opened.decide(4 * 5 + 2, "remove")
    opened.export_to(out := tmp_path / f"out.{kind}", "cleaned")
    expected = wide[RATERS].astype(float)
    expected.loc[3, "b"], expected.loc[5, "c"] = new, np.nan
    assert read(out)[RATERS].astype(float).equals(expected)
    with pytest.raises(InputError, match="several ratings in a row"):
        opened.export("cleaned", unreviewed="weight")


def test_a_list_in_a_cell_needs_no_option(tmp_path):
    wide, _ = panel(60)
    wide.loc[0, RATERS], wide.loc[1, RATERS] = [5, 1, 5, 5], [2, 2, 2, 2]
    table = pd.DataFrame({"id": wide["id"], "votes": wide[RATERS].to_numpy().tolist()}).astype(str)
    table.to_csv(path := tmp_path / "in.csv", index=False)
    opened = saved(path, "--label", "votes")
    assert opened.ranking.order[0] == 1
    opened.decide(1, "correct", 5)
    opened.decide(7, "remove")
    table.loc[[0, 1], "votes"] = "[5, 5, 5, 5]", "[2, 2, 2]"
    assert opened.export("cleaned").decode() == table.to_csv(index=False)


def test_the_consensus_is_on_the_scale_and_names_the_item_to_rate_next(tmp_path):
    wide, truth = panel()
    wide.loc[9, RATERS] = 1, np.nan, np.nan, 5
    wide.to_csv(path := tmp_path / "in.csv", index=False)
    table = consensus(opened := saved(path, "--raters", "a,b,c,d"))
    assert np.mean(table["consensus"] == truth) > np.mean(wide["a"] == truth) + 0.1
    assert table["item"][table["rate_next"].idxmin()] == "i9"
    assert b"The file's raters" in opened.export("report")


def test_a_text_that_recurs_is_one_item_with_no_rater_column():
    table, right = graded_reviews(120, wrong=0)
    table = pd.concat([table] * 3, ignore_index=True)
    row = int(np.argmax(right == "Excellent"))
    table.loc[row, "rating"] = "Poor"
    result = audit(table[["review"]], table["rating"], text_model="classical")
    assert np.flatnonzero(result.likely_error).tolist() == [row]


def test_a_later_version_and_a_batch_are_read_as_the_panel_was(tmp_path):
    wide, _ = panel(100)
    wide[:80].to_csv(path := tmp_path / "in.csv", index=False)
    saved(path, "--raters", "a,b,c,d").decide(5, "remove")
    wide.to_csv(path, index=False)
    assert summary(path, "--previous", "panel", "--save", "later")["rows"] == 400
    assert Audit.open("later").decisions()[["row", "action"]].to_numpy().tolist() == [[5, "remove"]]
    wide[80:].to_csv(path, index=False)
    assert rnf("check", "panel", path)[0] == 0
    wide.loc[80, RATERS] = 5, 5, 55, 5
    wide[80:].to_csv(path, index=False)
    assert np.flatnonzero(Audit.open("panel").check(path).likely_error).tolist() == [2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--raters", "a"], "two raters or more"),
        (["--raters", "a,z"], "'z'"),
        (["--raters", "a,b", "--label", "c"], "not both"),
    ],
)
def test_wrong_raters_are_explained(options, message, tmp_path):
    panel()[0].to_csv(path := tmp_path / "in.csv", index=False)
    code, _, said = rnf("audit", path, *options)
    assert (code, message in said) == (2, True)


def test_a_reversed_rater_of_words_is_mirrored_in_their_own_column(tmp_path):
    wide, words = panel(raters="abcde")[0], np.array(["", "never", "rarely", "sometimes", "often", "always"])
    right = wide.assign(**{name: words[wide[name]] for name in "abcde"})
    right.assign(e=words[6 - wide["e"]]).to_csv(path := tmp_path / "in.csv", index=False)
    (cause,) = (opened := saved(path, "--raters", "a,b,c,d,e")).ranking.causes
    opened.decide_cause(cause.id, "repair")
    cleaned = pd.read_csv(io.BytesIO(opened.export("cleaned")))
    assert cleaned.drop(columns="e").equals(right.drop(columns="e"))
    assert np.mean(cleaned["e"] == right["e"]) > 0.9
    assert set(consensus(opened)["consensus"]) == set(words[1:])


def test_a_lenient_raters_repair_stays_on_the_scale(tmp_path):
    wide, truth = panel(200, raters="abcde")
    wide.assign(e=(wide["e"] + 1).clip(1, 5)).to_csv(path := tmp_path / "in.csv", index=False)
    (cause,) = (opened := saved(path, "--raters", "a,b,c,d,e")).ranking.causes
    opened.decide_cause(cause.id, "repair")
    repaired = pd.read_csv(io.BytesIO(opened.export("cleaned")))["e"]
    assert set(repaired) <= {1, 2, 3, 4, 5}
    assert abs(np.mean(repaired - truth)) < 0.3
