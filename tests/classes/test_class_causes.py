"""Mistakes that many class labels share."""

import numpy as np
import pandas as pd
import pytest
from helpers import animals, save

from rnf_core import audit

SWAP = {"cat": "dog", "dog": "cat"}


def by_annotators(names="ABCD", rows=600, apart=5.0):
    table, right = animals(rows, 6, apart)
    return table.assign(annotator=np.random.default_rng(1).choice(list(names), rows)), right


def audited(table):
    return audit(table.drop(columns="animal"), table["animal"])


@pytest.mark.parametrize(
    ("mistake", "words"), [(SWAP, "swapped. Swap them back?"), ({"fox": "dog"}, "labels 'fox' as 'dog'.")]
)
def test_an_annotator_who_confuses_two_classes_is_named_and_repaired_in_one_step(mistake, words):
    table, right = by_annotators()
    is_own = (table["annotator"] == "C") & (table.index >= 6)
    table.loc[is_own, "animal"] = table["animal"].replace(mistake)
    result = audited(table)
    (cause,) = result.causes
    assert cause.kind == "confused" and cause.message.startswith("Annotator C") and words in cause.message
    assert (result.likely_error == (table["animal"] != right)).mean() > 0.995
    saved = result.save("animals")
    decision = saved.decide_cause(cause.id, "repair")
    assert np.sum(saved.cleaned()["animal"][6:] != right[6:]) <= 1
    assert saved.tally.undecided in (5, 6) and b"Annotator C" in saved.export("report")
    saved.undo(decision)
    assert saved.cleaned()["animal"].equals(table["animal"])


def test_a_period_in_which_two_classes_were_swapped_is_named():
    table, right = animals(600, 0)
    table.insert(0, "day", pd.date_range("2024-01-01", periods=600).astype("str"))
    table.loc[200:319, "animal"] = table["animal"].replace(SWAP)
    saved = audited(table := table.sample(frac=1, random_state=0)).save("days")
    (state,) = saved.causes
    assert state.statement.startswith("Day 2024-07") and "swapped" in state.statement
    saved.decide_cause(state.id, "repair")
    assert (saved.cleaned()["animal"].sort_index() == right).all()


def test_two_annotators_who_contradict_each_other_raise_a_question():
    table, _ = by_annotators("AAB")
    table.loc[table["annotator"] == "B", "animal"] = table["animal"].replace(SWAP)
    (cause,) = audited(table).causes
    assert cause.message.startswith("Annotator B") and cause.message.endswith("Is that real?")


@pytest.mark.parametrize("apart", [2.0, 5.0])
def test_a_site_that_lacks_a_class_or_alone_has_one_is_no_cause(apart):
    table, right = by_annotators(rows=900, apart=apart)
    table.loc[right == "owl", "annotator"] = "D"
    table = table[(table["annotator"] != "A") | (right != "cat")]
    assert not audited(table).causes and not audited(table.sort_values("animal")).causes


def test_the_spellings_of_a_class_are_one_repair_and_no_wrong_labels(tmp_path):
    table, right = animals()
    clean = table.to_csv(index=False)
    cats, dogs = (table.index[(table["animal"] == name) & (table.index > 8)] for name in ("cat", "dog"))
    table.loc[[*cats[:5], *dogs[:2]], "animal"] = ["Cat", "Cat", "cat ", " CAT", "cat.", "Dog", "dog "]
    table.loc[0, "animal"] = table.loc[0, "animal"].title()
    saved = save(tmp_path / "a.csv", table.to_csv(index=False), label="animal", method="auto")
    (state,) = saved.causes
    assert (
        state.cause.kind == "spelling"
        and "8 rows" in state.statement
        and "'Cat' for 'cat'" in state.statement
    )
    assert sorted(saved.ranking.suspect_rows) == list(range(8))
    assert saved.ranking.table(saved.cells).sort_values("row")["label"].tolist() == table["animal"].tolist()
    saved.decide_cause("spelling", "repair")
    assert saved.export("cleaned").decode() == clean
    assert (saved.tally.undecided, saved.tally.found) == (8, 0)
    saved.decide(0, "correct", right[0].upper())
    assert saved.cleaned()["animal"][0] == right[0]


def test_a_mistyped_class_is_offered_unless_its_rows_look_like_another_or_it_is_called_real():
    table, right = animals(400, 0, names=("kitten", "puppy", "mitten", "owl"))
    table.loc[np.flatnonzero(right == "kitten")[:2], "animal"] = "kiten"
    table.loc[np.flatnonzero(right == "owl")[:2], "animal"] = "guppy"
    saved = audited(table).save("typos")
    (state,) = saved.causes
    assert "'kiten' for 'kitten'" in state.statement
    saved.decide_cause(state.id, "real")
    assert not saved.ranking.causes and saved.cleaned()["animal"].equals(table["animal"])
