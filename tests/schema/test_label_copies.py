import numpy as np
import pandas as pd
import pytest
from helpers import linear, people, save, summary
from hypothesis import given, settings
from hypothesis import strategies as st

from rnf_core import InputError, audit
from rnf_core.schema.label_copies import find_copy
from rnf_core.schema.roles import Role
from rnf_core.schema.survey import Plan

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
WRONG = set(range(10))
COPIES = {
    "the same": lambda kg: kg,
    "with tax": lambda kg: (kg * 1.19).round(2),
    "whole pounds": lambda kg: (kg * 2.20462).round(),
    "shifted": lambda kg: (kg * 1.8 + 32).round(1),
    "to the nearest five": lambda kg: (kg / 5).round() * 5,
    "single precision": lambda kg: (kg / 3).astype(np.float32).astype(float),
    "logarithm": lambda kg: np.log(kg).round(3),
}


def flagged(result):
    return set(np.flatnonzero(result.likely_error))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sampled_from(sorted(COPIES)), st.integers(0, 999), st.integers(0, 20))
def test_a_copy_is_found_with_the_rows_where_it_differs(kind, seed, differing):
    labels = np.random.default_rng(seed).normal(75, 14, 400).round(1)
    values = COPIES[kind](labels).copy()
    labels[:differing] += 25
    assert np.flatnonzero(find_copy(labels, values).differs).tolist() == list(range(differing))


@pytest.mark.parametrize("scatter", [0.3, 0.5, 1, 2])
def test_a_very_good_predictor_is_no_copy(scatter):
    rng = np.random.default_rng(0)
    dose, reading, noise = (
        rng.integers(1, 11, 400) * 1.0,
        rng.normal(50, 10, 400),
        rng.normal(0, scatter, 400),
    )
    assert find_copy((3 * dose + noise).round(2), dose) is None
    assert find_copy((reading + noise).round(), reading) is None


def test_columns_that_are_mostly_zero_together_are_no_copies():
    rng = np.random.default_rng(0)
    is_claim = rng.random(1000) < 0.1
    assert find_copy(*(is_claim * rng.gamma(2, 300, (2, 1000)).round(2))) is None


def test_a_copy_is_left_out_and_named_unless_it_is_asked_for():
    table = people().assign(months=lambda t: t["age"] * 12).drop(columns="id")
    features, labels = table.drop(columns="age"), table["age"]
    with pytest.warns(UserWarning, match="Left out for copying the label: 'months'"):
        assert flagged(audit(features, labels)) >= WRONG
    with pytest.warns(UserWarning, match="may leak through 'months'"):
        assert not flagged(audit(features, labels, roles={"months": "number"})) >= WRONG
    with pytest.raises(InputError, match="A copy of the label, as 'months' is"):
        audit(features[["months"]], labels)


def test_an_audit_that_was_saved_with_a_copy_is_scored_again_without_it(tmp_path, monkeypatch):
    table = people().assign(months=lambda t: t["age"] * 12)
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("rnf_core.schema.survey.find_copy", lambda labels, values: None)
        earlier_release.setattr("rnf_core.store.writing.__version__", "0.1.0")
        saved = save(tmp_path / "a.csv", table.to_csv(index=False), method="auto")
    assert not flagged(saved.ranking) >= WRONG
    saved.rescore()
    assert flagged(saved.ranking) >= WRONG


def test_a_copy_stays_out_when_scored_again_and_in_a_later_version(tmp_path):
    table = people().assign(months=lambda t: t["age"] * 12)
    first = save(tmp_path / "a.csv", table.to_csv(index=False))
    first.rescore(plan=Plan("age", ignore=["town"]))
    later = first.next_version(table, name="later")
    for each in (first, later):
        months = next(column for column in each.encoding.columns if column.name == "months")
        assert (months.role, months.copies_label) == (Role.IGNORED, True)
    assert any("'months'" in text for text in summary(tmp_path / "a.csv", "--label", "age")["warnings"])


def test_a_copy_hides_no_error_that_it_shares_and_shows_those_that_it_does_not():
    table = people().assign(months=lambda t: t["age"] * 12).drop(columns="id")
    table.loc[[50, 51, 52], "age"] += [2, -2, 2]  # too small for the other columns to see
    table.loc[60, "months"] = 9_000  # here the copy is the mistake
    result = audit(table.drop(columns="age"), table["age"])
    assert flagged(result) >= WRONG | {50, 51, 52}
    assert 60 not in flagged(result)
    line = result.to_frame().loc[50]
    assert line["suggested"] == table.loc[50, "months"] / 12
    assert "disagrees with 'months'" in line["reason"]
    assert result.to_frame()["score"].is_monotonic_decreasing


def test_a_discount_that_another_column_explains_is_no_disagreement():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"list_price": rng.uniform(20, 200, 300).round(2), "member": np.arange(300) < 30})
    paid = (frame["list_price"] * np.where(frame["member"], 0.8, 1)).round(2)
    assert len(flagged(audit(frame, paid))) <= 3


def test_a_copy_inside_a_wide_matrix_is_left_out_for_batches_too():
    features, labels = linear(300)
    labels[:10] += 25
    wide = np.c_[features @ np.random.default_rng(0).normal(size=(3, 300)), labels]
    result = audit(wide[:250], labels[:250])
    assert flagged(result) == WRONG
    assert any("column 300 (counted from 0) of the matrix" in text for text in result.warnings)
    labels[250] = wide[250, -1] = labels[250] + 25
    assert flagged(result.save("wide").check(wide[250:], labels[250:])) == {0}
