"""Which labels are classes, and what the detector says of them."""

import numpy as np
import pandas as pd
import pytest
from helpers import ANIMALS, animals, dataset_of, linear, rnf, summary
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.svm import LinearSVC

from rnf_core import InputError, NoiseFilter, audit
from rnf_core.features.frames import Frames
from rnf_core.schema.label_types import Classes


def audited(table, **options):
    return audit(table.drop(columns="animal"), table["animal"], **options)


def test_wrong_classes_are_flagged_with_the_right_one_and_no_talk_of_amounts():
    table, right = animals()
    result = audited(table)
    top = result.to_frame().head(8)
    assert result.kind == "class" and np.flatnonzero(result.likely_error).tolist() == list(range(8))
    assert top["suggested"].tolist() == right[top["row"]].tolist()
    assert top["label"].tolist() == table["animal"][top["row"]].tolist()
    assert result.to_frame()[["low", "high", "direction"]].isna().all(axis=None)
    assert result.error_interval[0] <= 8 <= result.error_interval[1] and result.removed[:8].all()
    said = " ".join([*result.to_frame()["reason"], *(c.message for c in result.checks), result._repr_html_()])
    assert not any(word in said for word in ("too high", "too low", "units", "range", "nan"))


@pytest.mark.parametrize(
    ("name", "labels", "kind"),
    [
        ("y", ["yes", "no"], "class"),
        ("y", [0, 1], "class"),
        ("y", [0, 1] * 60 + [-999], "class"),
        ("y", ["red", "green", "blue"], "class"),
        ("y", ["mild", "moderate", "severe"], "grade"),
        ("y", [1, 2, 3, 4, 5], "grade"),
        ("digit", [1, 2, 3, 4, 5], "class"),
        ("visits", [0] * 100 + [1] * 30 + [2], "number"),
    ],
)
def test_the_kind_is_proposed_from_the_column(name, labels, kind):
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=400), name: np.resize(labels, 400)})
    assert dataset_of(table, name).label_type.kind == kind


def test_codes_are_classes_where_neighbouring_ones_are_no_more_alike_than_others():
    pixels, digits = load_digits(return_X_y=True)
    features, amounts = linear(1_000)

    def kind(X, y, **choices):
        return Frames.of(X, y).dataset(**choices)[0].label_type.kind

    assert kind(pixels, digits) == kind(np.tile(pixels, 5), digits) == "class"
    assert kind(features, np.round(amounts)) == "number"
    assert kind(features, pd.qcut(amounts, 5, labels=False)) == "grade"
    assert kind(features, np.round(12 * np.arctan2(*features.T[:2]) / np.pi) + 30) == "number"  # like hours


def test_classes_that_are_numbers_stay_numbers_and_a_stray_code_is_flagged():
    table, right = animals(300, 4, names=(0, 1))
    table.loc[9, "animal"] = -999
    result = audited(table)
    assert np.flatnonzero(result.likely_error).tolist() == [0, 1, 2, 3, 9]
    assert result.suggested[:10].tolist() == right[:10].tolist() and result.suggested.dtype == float
    assert "none of the classes" in result.to_frame()["reason"].iloc[0]
    assert audited(table.drop(9), method="cdf").removed[:4].all()


@pytest.mark.filterwarnings("ignore:The features give")
@pytest.mark.parametrize("apart", [0, 1.5])
def test_classes_that_overlap_are_not_taken_for_errors(apart):
    result = audited(animals(900, 0, apart, ANIMALS[:2])[0])
    assert result.likely_error.mean() < 0.04 and np.sum(result.probability >= 0.8) <= 3
    assert (result.estimated_errors is None) == (not apart)


def test_a_wrong_label_is_told_from_an_ambiguous_row_and_from_one_of_no_class():
    table, _ = animals(600, 6, 4.0)
    table.loc[10] = [2.1, 1.9, 0, 0, "dog"]
    table.loc[11] = [-9, -9, 14, 14, "fox"]
    result = audited(table)
    reasons = result.to_frame().set_index("row")["reason"]
    assert reasons[0].startswith("This looks like") and "could be either" in reasons[10]
    assert not result.likely_error[10] and "none of the classes" in reasons[11]
    assert any("perhaps of no class: row 11" in warning for warning in result.warnings)


def test_a_rare_class_is_not_flagged_for_being_rare():
    table, _ = animals(400, 12)
    table.loc[20, "animal"] = "lynx"
    table.loc[21:23] = [[7, 7, 0, 0, "emu"], [7.5, 6, 0, 1, "emu"], [6, 7, -1, 0, "emu"]]
    result = audited(table)
    assert result.likely_error[:12].all() and not result.likely_error[20:24].any()


def test_hundreds_of_classes_work():
    table, right = animals(2_400, 20, 4.0, [f"kind {n}" for n in range(300)])
    result = audited(table)
    assert set(result.to_frame()["row"][:24]) >= set(range(18))
    assert np.mean(result.suggested[:20] == right[:20]) >= 0.9


def test_identifiers_are_refused_with_the_reason():
    table, _ = animals()
    with pytest.raises(InputError, match="240 different values in 240 rows, so it identifies rows"):
        audited(table.assign(animal=[f"tag-{n:x}z" for n in range(240)]))
    with pytest.raises(InputError, match="identifies rows"):
        audited(table.assign(animal=range(240)), kind="class")


def test_a_column_that_renames_the_classes_is_left_out():
    table, _ = animals()
    with pytest.warns(UserWarning, match="Left out for copying the label: 'code'"):
        assert audited(table.assign(code=table["animal"].str.upper() + "-7")).likely_error[:8].all()


def test_rnf_has_a_reading_for_classes_and_the_filters_that_need_an_order_say_so():
    table, right = animals()
    result = audited(table, method="rnf")
    assert set(result.to_frame()["row"][:8]) == set(range(8)) and result.removed[:8].all()
    assert result.suggested[:8].tolist() == right[:8].tolist()
    kept = NoiseFilter().fit_resample(table.drop(columns="animal"), table["animal"])[1]
    assert kept.index.min() == 8
    with pytest.raises(InputError, match=r"with an order\. For classes, use auto or rnf"):
        audited(table, method="regenn")


@pytest.mark.parametrize("model", [LogisticRegression(), LinearSVC(), Ridge()], ids=repr)
def test_the_users_own_model_judges_classes(model):
    table, right = animals()
    result = audited(table, model=model)
    assert set(result.to_frame()["row"][:8]) == set(range(8))
    assert result.suggested.tolist() == right.tolist() and result.likely_error.sum() >= 6


def test_the_users_probabilities_are_matched_to_the_classes_by_name_or_in_sorted_order(tmp_path):
    table, right = animals()
    features, labels = table.drop(columns="animal"), table["animal"]
    chances = cross_val_predict(LogisticRegression(), features, labels, method="predict_proba")
    named = pd.DataFrame(chances, columns=ANIMALS).iloc[:, ::-1]
    expected = audit(None, labels, predictions=chances)
    assert expected.suggested[:8].tolist() == right[:8].tolist() and expected.likely_error.sum() == 8
    assert np.allclose(audit(None, labels, predictions=named).probability, expected.probability)
    codes = pd.factorize(labels, sort=True)[0] * 10
    assert np.allclose(audit(None, codes, predictions=chances).probability, expected.probability)
    named.add_prefix("p_").assign(animal=labels).to_csv(path := tmp_path / "scores.csv", index=False)
    assert summary(path, "--label", "animal", "--predictions", "p_*", "--save", "a")["likely_errors"] == 8
    assert rnf("audit", path, "--previous", "a")[0] == rnf("check", "a", path, "--max-errors", "9")[0] == 0
    with pytest.raises(InputError, match="3 columns do not match the 4 classes"):
        audit(None, labels, predictions=chances[:, :3])
    with pytest.raises(InputError, match="probabilities from 0 to 1"):
        audit(None, labels, predictions=np.log(chances))
    seen = RandomForestClassifier(30, random_state=0).fit(features, labels).predict_proba(features)
    with pytest.warns(UserWarning, match="repeat the labels"):
        assert audit(features, labels, predictions=seen).likely_error[:8].all()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("aAbyYnN -_.1é", min_size=1, max_size=4), min_size=2, max_size=6, unique=True))
def test_every_spelling_of_a_class_is_read_and_written_as_itself(names):
    classes = Classes([*names, "other"])
    values = classes.read(pd.Series(names), None).values
    assert classes.spelt(values).tolist() == [classes.write(value, "") for value in values] == names
    assert (classes.merged(classes.merged(values)) == classes.merged(values)).all()
