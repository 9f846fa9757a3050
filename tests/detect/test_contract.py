import numpy as np
import pandas as pd
import pytest
from helpers import linear
from hypothesis import given, settings
from hypothesis import strategies as st

from rnf_core import InputError, audit
from rnf_core.detect.contract import Problem
from rnf_core.detect.methods import METHODS, scorer
from rnf_core.detect.selection import curve_frame, noise_levels
from rnf_core.models.folds import assign_folds


@pytest.mark.parametrize("method", METHODS)
def test_every_scorer_keeps_the_contract(method):
    features, labels = linear(300)
    labels[5] += 100
    before = features.copy(), labels.copy()
    first, second = (scorer(method)(Problem.of(features, labels, seed=4)) for _ in range(2))
    assert np.array_equal(first.score, second.score)
    assert np.isfinite([first.score, first.suggested, first.low, first.high]).all()
    assert first.score.min() >= 0
    assert (first.low <= first.suggested + 1e-9).all()
    assert (first.suggested <= first.high + 1e-9).all()
    assert (first.score > first.score[5]).mean() < 0.2
    if first.noise is not None:
        assert (
            first.removed.sum() == curve_frame(noise_levels(first.noise[first.order]))["objective"].argmax()
        )
    assert np.array_equal(features, before[0])
    assert np.array_equal(labels, before[1])


awkward = st.sampled_from([0.0, 0.0, 1.0, 1.0, -1.0, 2.5, 999.0, 1e-9, 1e12, np.nan])


@pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")
@settings(max_examples=150)
@given(
    st.lists(st.tuples(awkward, awkward, awkward), min_size=6, max_size=60), st.sampled_from(list(METHODS))
)
def test_awkward_numbers_give_a_ranking_or_a_message(rows, method):
    data = np.array(rows)
    try:
        result = audit(data[:, :2], data[:, 2], method=method)
    except InputError:
        # Only these excuse a refusal: too few labels, one label, or no column that varies among them.
        known = pd.DataFrame(data[np.isfinite(data[:, 2])]).nunique()
        assert np.isfinite(data[:, 2]).sum() < 6 or known[2] < 2 or known[:2].max() < 2
        return
    assert np.array_equal(np.isfinite(result.scores), np.isfinite(data[:, 2]))
    assert result.to_frame()["removed"].is_monotonic_decreasing
    assert result.gamma < 1


@given(st.lists(st.integers(0, 30), min_size=1), st.integers(2, 6))
def test_dealing_keeps_groups_whole_and_fills_every_part(groups, parts):
    dealt = assign_folds(np.array(groups), parts, np.random.default_rng(0))
    assert len(set(zip(groups, dealt, strict=True))) == len(set(groups))
    assert len(set(dealt)) == min(parts, len(set(groups)))
