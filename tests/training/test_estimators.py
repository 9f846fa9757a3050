"""CleanRegressor and CleanClassifier, as scikit-learn users use them."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import ROOT, animals, linear, people
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMRegressor
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from rnf_core import CleanClassifier, CleanRegressor, InputError, audit, estimators
from rnf_core.base.treatment import Treatment
from rnf_core.schema.label_types import NUMBER, Classes
from rnf_core.store.workspace import Workspace
from rnf_core.training.treatments import Doubts

X, RIGHT = linear(200)
Y = np.where(np.arange(200) % 8, RIGHT, RIGHT + 30)
ROBUST = "neg_median_absolute_error"  # the test folds have wrong labels too


def miss(model, features=X):
    return np.abs(model.predict(features) - RIGHT).mean()


@pytest.fixture
def audits(monkeypatch):
    """The labels of each audit that is really made."""
    seen, original = [], estimators.audited
    monkeypatch.setattr(estimators, "_cache", {})
    monkeypatch.setattr(
        estimators, "audited", lambda X, y, *a, **k: seen.append(y) or original(X, y, *a, **k)
    )
    return seen


@pytest.mark.parametrize("model", [CleanRegressor(Ridge()), CleanClassifier(LogisticRegression())], ids=repr)
def test_scikit_learns_own_checks_pass(model):
    results = check_estimator(model, on_skip=None)
    assert sum(each["status"] == "passed" for each in results) > 40


@pytest.mark.parametrize("treatment", ["auto", "remove", "weight", "correct", "soften"])
def test_each_treatment_undoes_the_harm_of_wrong_labels(treatment):
    model = CleanRegressor(make_pipeline(StandardScaler(), Ridge()), treatment=treatment).fit(X, Y)
    assert miss(model) < 0.9 < 3 < miss(Ridge().fit(X, Y))
    assert model.audit_.likely_error.sum() == 25 and model.treatment_ in Treatment.__members__.values()


@pytest.mark.parametrize(
    "labels", [RIGHT, np.random.default_rng(0).permutation(RIGHT)], ids=["clean", "noise"]
)
def test_labels_that_cleaning_does_not_help_are_left_alone_and_it_says_so(labels):
    model = CleanRegressor(Ridge()).fit(X, labels)
    assert model.treatment_ == "none" and "left as they are" in model.summary_
    assert (model.predict(X) == Ridge().fit(X, labels).predict(X)).all()


def test_a_classifier_learns_the_right_classes_in_their_own_type():
    table, right = animals(240, 24)
    features, model = table.drop(columns="animal"), CleanClassifier(DecisionTreeClassifier(random_state=0))
    assert model.fit(features, table["animal"]).score(features, right) > 0.98
    assert model.predict_proba(features).shape == (240, len(model.classes_)) == (240, 4)
    assert model.audit_.kind == "class" and not hasattr(model, "decision_function")


def test_a_search_audits_each_training_fold_once_and_no_test_row(audits):
    folds, grid = KFold(2, shuffle=True, random_state=0), {"estimator__alpha": np.logspace(-2, 3, 6)}
    frame = pd.DataFrame(X).assign(kind=pd.Categorical(np.arange(200) % 3))
    search = GridSearchCV(CleanRegressor(Ridge()), grid, cv=folds, scoring=ROBUST)
    search.fit(frame.add_prefix("x"), Y)
    assert [each.tolist() for each in audits] == [
        *(Y[rows].tolist() for rows, _ in folds.split(X)),
        Y.tolist(),
    ]
    assert miss(search, frame.add_prefix("x")) < 0.9


def test_weights_and_groups_pass_through_a_pipeline_and_a_cross_validation(audits):
    weights, groups = (np.arange(200) >= 40).astype(float), np.arange(200) // 8
    steps = make_pipeline(StandardScaler(), CleanRegressor(Ridge()))
    steps.fit(
        X, Y + 500 * (1 - weights), cleanregressor__sample_weight=weights, cleanregressor__groups=groups
    )
    assert miss(pickle.loads(pickle.dumps(steps))) == miss(steps) < 0.9 and len(audits[0]) == 160
    with config_context(enable_metadata_routing=True):
        model = CleanRegressor(make_pipeline(StandardScaler(), KNeighborsRegressor()))
        scores = cross_val_score(
            model, X, Y, cv=GroupKFold(2), params={"groups": groups}, scoring=ROBUST, error_score="raise"
        )
    plain = cross_val_score(model.estimator, X, Y, groups=groups, cv=GroupKFold(2), scoring=ROBUST)
    assert (scores > plain).all()


def test_frames_of_pandas_and_polars_reach_the_model_with_their_categories_and_texts():
    kinds = np.resize(["oak", "ash", "elm"], 200)
    frame = pd.DataFrame(X, columns=[*"abc"]).assign(
        tree=pd.Categorical(kinds), note=[f"an old {k}" for k in kinds]
    )
    columns = make_column_transformer(
        (OneHotEncoder(), ["tree"]), (TfidfVectorizer(), "note"), remainder="passthrough"
    )
    for features, labels in ((frame, pd.Series(Y)), (pl.from_pandas(frame), pl.Series("y", Y))):
        model = CleanRegressor(make_pipeline(columns, Ridge()), treatment="remove").fit(features, labels)
        assert miss(model, features) < 0.9
    table, boosting = frame.drop(columns="note"), LGBMRegressor(min_child_samples=5, verbose=-1, n_jobs=1)
    assert miss(CleanRegressor(boosting).fit(table, Y), table) < 0.5 * miss(boosting.fit(table, Y), table)


def test_a_wrong_option_is_refused_and_too_few_rows_are_only_left_alone():
    for options in ({"treatment": "bleach"}, {"roles": {"x0": "hero"}}):
        with pytest.raises(InputError):
            CleanRegressor(Ridge(), **options).fit(X, Y)
    model = CleanRegressor(Ridge()).fit(X[:20], Y[:20])
    assert model.audit_ is None and "It takes 50 rows" in model.summary_


def test_a_result_is_cleaned_without_being_saved():
    table = people(wrong=0)
    result = audit(table.drop(columns="age"), table["age"].mask(table.index == 3, 10 * table["age"]))
    pd.testing.assert_frame_equal(result.cleaned(unreviewed="suggest"), table, check_like=True)
    assert not Workspace().entries()


def test_the_notebook_ends_with_a_better_model():
    cells, names = json.loads((ROOT / "docs" / "training.ipynb").read_text("utf-8"))["cells"], {}
    exec("\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"), names)
    assert names["cleaned_error"] < 0.7 * names["plain_error"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(*[st.integers(1, 3)] * 2, st.floats(0, 1), st.booleans()), min_size=1),
    st.sampled_from(Treatment),
)
def test_a_treatment_keeps_every_class_and_no_number_passes_its_suggestion(rows, treatment):
    labels, instead, probability, reach = (np.array(column) * 1.0 for column in zip(*rows, strict=True))
    numbers, classes = (
        Doubts(labels, probability, probability > 0.5, instead, instead, kind).treated(treatment, reach > 0)
        for kind in (NUMBER, Classes("abc"))
    )
    assert ((numbers.labels - labels) * (numbers.labels - instead) <= 1e-12).all()
    assert set(classes.labels[classes.weights > 0]) >= set(labels)
    for treated in (numbers, classes):
        assert (treated.labels == labels)[reach == 0].all() and (treated.weights[reach == 0] == 1).all()
