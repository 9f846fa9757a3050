from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsRegressor

from rnf_core import audit
from rnf_core.detect.contract import Problem
from rnf_core.detect.methods import scorer
from rnf_core.features.encode import centred
from rnf_core.models.folds import assign_folds
from rnf_core.models.neighbours import nearest, nearest_others


@pytest.mark.parametrize(
    ("rows", "columns", "parts", "k", "rounds"),
    [(200, 3, 5, 3, 1), (2_500, 4, 4, 2, 2), (600, 80, 5, 3, 5), (90, 2, 9, 7, 1)],
)
def test_matches_the_formula_on_scikit_learn(rows, columns, parts, k, rounds):
    rng = np.random.default_rng(0)
    values, labels = rng.normal(size=(rows, columns)).astype(np.float32), rng.normal(size=rows)
    rng, expected = np.random.default_rng(9), []
    for _ in range(rounds):
        dealt = assign_folds(np.arange(rows), parts, rng)
        predictions = [
            KNeighborsRegressor(k).fit(values[dealt == p], labels[dealt == p]).predict(values)
            for p in range(parts)
        ]
        low, high = np.min(predictions, axis=0), np.max(predictions, axis=0)
        expected.append(np.abs(labels - (low + high) / 2) * np.sqrt((high - low) / 2))
    ours = scorer("rnf", parts=parts, neighbours=k, rounds=rounds)(Problem.of(values, labels, seed=9))
    assert ours.score == pytest.approx(np.mean(expected, axis=0))


def test_mirror_images_take_part():
    rng = np.random.default_rng(0)
    problem = Problem.of(rng.normal(size=(100, 3)), rng.normal(size=100))
    flipped = replace(problem, features=replace(problem.features, mirrored=-problem.features.values))
    assert scorer("rnf")(flipped).score.shape == (100,)
    assert not np.allclose(scorer("rnf")(flipped).score, scorer("rnf")(problem).score)


def test_wide_data_far_from_the_origin_keeps_its_neighbours():
    values = np.random.default_rng(0).normal(size=(300, 500)) + 1e5
    assert np.array_equal(
        nearest(centred(values), centred(values), 4), cdist(values, values).argsort(axis=1)[:, :4]
    )


def test_a_wide_matrix_searched_against_itself_gives_the_neighbours_of_a_plain_search():
    values = np.random.default_rng(0).normal(size=(4_200, 1_024))
    assert np.array_equal(nearest(values, values, 12), nearest(values, values.copy(), 12))


def test_a_row_is_not_its_own_neighbour_even_among_duplicates():
    found = nearest_others(np.zeros((30, 2), np.float32), 5)
    assert found.shape == (30, 5)
    assert (found != np.arange(30)[:, None]).all()


def test_an_approximate_search_says_so_with_its_recall():
    values = np.random.default_rng(0).normal(size=(61_000, 6))
    (note,) = [
        w for w in audit(values, values[:, :3].sum(axis=1), method="rnf").warnings if "approximate" in w
    ]
    assert int(note.split("finds ")[1].split("%")[0]) >= 95
