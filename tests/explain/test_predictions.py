import numpy as np
import pytest
from helpers import linear
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.model_selection import cross_val_predict
from sklearn.tree import DecisionTreeRegressor

from rnf_core import InputError, audit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FOREST = RandomForestRegressor(20, random_state=0)


@pytest.fixture(scope="module")
def data():
    features, truth = linear(250)
    return features, truth + np.r_[np.tile([20, -20], 6), np.zeros(238)]


def status(result):
    return next(check.status for check in result.checks if check.name == "Your predictions")


@pytest.mark.parametrize(
    "model", [FOREST, DecisionTreeRegressor(), HistGradientBoostingRegressor(min_samples_leaf=5, max_iter=40)]
)
def test_predictions_fitted_to_the_same_rows_are_not_used(data, model):
    with pytest.warns(UserWarning, match="fitted to the same rows"):
        result = audit(*data, predictions=model.fit(*data).predict(data[0]))
    assert np.flatnonzero(result.likely_error).tolist() == list(range(12))


def test_with_nothing_else_to_go_on_they_are_refused(data):
    with pytest.raises(InputError, match="out of fold"):
        audit(None, data[1], predictions=DecisionTreeRegressor().fit(*data).predict(data[0]))


def test_out_of_fold_predictions_are_used(data):
    assert status(audit(*data, predictions=cross_val_predict(FOREST, *data))) == "pass"


@pytest.mark.parametrize("seen", [slice(0, 3), slice(1, 3), slice(0, 0)])
def test_a_better_model_than_ours_is_used_whatever_more_it_knew(data, seen):
    features, labels = data
    result = audit(features[:, seen] if seen.stop else None, labels, predictions=50 + features @ [8, 5, -3])
    assert status(result) == "pass"
    assert result.likely_error[:12].all()
