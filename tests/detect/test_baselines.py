"""Each filter against a slow, plain version of its formula, and against a case worked out by hand."""

import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import digamma
from sklearn.dummy import DummyRegressor

from rnf_core import audit
from rnf_core.detect.contract import Problem
from rnf_core.detect.filters.committee import ask_committee
from rnf_core.detect.filters.discenn import best_bins
from rnf_core.detect.filters.mi import left_out_information
from rnf_core.detect.methods import METHODS, scorer
from rnf_core.models import neighbours

LINE = np.array([[0.0], [1], [2.1], [3.3], [4.6], [6], [7.5], [9.1]])


@pytest.fixture(params=range(3))
def data(request):
    rng = np.random.default_rng(request.param)
    values = rng.normal(size=(90, 2)).astype(np.float32)
    return values, values[:, 0] + rng.normal(0, 0.1, 90) + (rng.random(90) < 0.2) * rng.normal(0, 2, 90)


def neighbours_of(values, row, among, k):
    return sorted((j for j in among if j != row), key=lambda j: math.dist(values[row], values[j]))[:k]


@pytest.mark.parametrize("alpha", [5, 1, 0.3])
def test_regenn_plain(data, alpha):
    values, labels = data
    present = set(range(90))
    for row in range(90):
        around = labels[neighbours_of(values, row, present, 9)]
        if abs(labels[row] - around.mean()) > alpha * around.std(ddof=1):
            present.remove(row)
    assert set(np.flatnonzero(~scorer("regenn", threshold=alpha)(Problem.of(*data)).removed)) == present


def test_regenn_worked():
    # Row 0's neighbours are 1, 2, 1: 48.7 from their mean, with a deviation of 0.58. Once it has gone,
    # row 1's are 2, 1, 9, which pass it; row 4's are 1, 2, 2, and 7.3 > 5 · 0.58.
    problem = Problem.of(LINE, np.array([50.0, 1, 2, 1, 9, 2, 1, 2]))
    assert np.flatnonzero(scorer("regenn", neighbours=3)(problem).removed).tolist() == [0, 4]


def test_discenn_plain(data):
    values, labels = data

    def entropy(count):
        sizes = np.histogram(labels, count)[0]
        return (
            -sum(n * math.log((n - 1) / (np.ptp(labels) / count)) for n in sizes)
            if sizes.min() > 1
            else math.inf
        )

    bins = np.digitize(labels, np.histogram(labels, min(range(1, 11), key=entropy))[1][1:-1])
    votes = [np.bincount(bins[neighbours_of(values, row, range(90), 9)], minlength=10) for row in range(90)]
    assert scorer("discenn")(Problem.of(*data)).removed.tolist() == [
        v.max() > v[own] for v, own in zip(votes, bins, strict=True)
    ]


def test_discenn_worked():
    # One bin scores −8·ln 7 = −15.6, and two score −(6·ln 10 + 2·ln 2) = −15.2: one bin, so no row can lose.
    assert best_bins(np.array([0.0, 0, 0, 0, 0, 0, 1, 1])).max() == 0
    # With ten against two, two bins win: −(10·ln 18 + 2·ln 2) = −30.3 against −12·ln 11 = −28.8.
    labels = np.array([0.0, 0, 1, 0, 0, 0, 0, 0, 0, 1, 0, 0])
    problem = Problem.of(np.arange(12.0)[:, None] ** 1.1, labels)
    assert np.flatnonzero(scorer("discenn", neighbours=3)(problem).removed).tolist() == [2, 9]


def kraskov(values, labels, k):
    by_x, by_y = cdist(values, values), np.abs(labels[:, None] - labels)
    radius = np.sort(np.maximum(by_x, by_y), axis=1)[:, [k]]
    return (
        digamma(k)
        + digamma(len(labels))
        - np.mean(digamma((by_x < radius).sum(axis=1)) + digamma((by_y < radius).sum(axis=1)))
    )


def test_mi_plain(data):
    values, labels = data
    scaled = labels / labels.std() * np.sqrt(values.var(axis=0).mean())
    left_out = np.array([kraskov(np.delete(values, row, 0), np.delete(scaled, row), 9) for row in range(90)])
    assert left_out_information(values, scaled, 9) == pytest.approx(left_out)
    m = (left_out - left_out.min()) / np.ptp(left_out)
    expected = [
        all(m[row] - m[j] > 0.05 for j in neighbours_of(values, row, range(90), 9)) for row in range(90)
    ]
    assert any(expected)
    assert scorer("mi")(Problem.of(*data)).removed.tolist() == expected


def test_mi_worked():
    # Without the last row, label and feature are equal: no row lies strictly within another's radius,
    # so the estimate is ψ(1) + ψ(4) − 2ψ(1) = 1 + 1/2 + 1/3.
    information = left_out_information(np.array([[0.0], [1], [3], [7], [2]]), np.array([0.0, 1, 3, 7, 30]), 1)
    assert information[4] == pytest.approx(11 / 6)
    assert information.argmax() == 4


def test_cdf_plain(data):
    problem, labels, n = Problem.of(*data), data[1], 90
    predictions = ask_committee(problem, **METHODS["cdf"].defaults).predictions[0]
    low, high = predictions.min(axis=0), predictions.max(axis=0)
    d, inside = np.abs(labels - (low + high) / 2), (low <= labels) & (labels <= high)
    covering = np.where(inside, (d + (high - low) / 2) / 2, d)
    outside = sorted(np.flatnonzero(~inside), key=lambda row: -covering[row])
    c = max(np.mean((line - labels) ** 2) for line in predictions) / np.mean(covering**2)

    def epsilon(m):
        return 1 / (1 - math.sqrt((0.1 * n * (math.log(m / (0.1 * n)) + 1) - math.log(0.05)) / m))

    def gain(t):
        return (c + 1) * epsilon(n) - (
            c + np.mean(np.delete(covering, outside[:t]) ** 2) / np.mean(covering**2)
        ) * epsilon(n - t)

    best = max(range(len(outside) + 1), key=gain)
    assert best > 0
    assert set(np.flatnonzero(scorer("cdf")(problem).removed)) == set(outside[:best])


def test_cdf_worked():
    # Every model says 0, so the zeros are covered and R is |label|. With n = 100, C = 1 and ε = 2.50, 2.52
    # and 2.53 for 100, 99 and 98 rows: (C + T)·ε falls from 5.0 to 2.52 at the first removal, and the
    # second, of a label 1,000 times smaller, gains less than it costs.
    problem = Problem.of(
        np.arange(100.0)[:, None],
        np.r_[1000.0, 1, np.zeros(98)],
    )
    assert np.flatnonzero(
        scorer("cdf", model=DummyRegressor(strategy="constant", constant=0))(problem).removed
    ).tolist() == [0]


def test_filters_share_one_search(data, monkeypatch):
    searches, search = [], neighbours.nearest_others
    monkeypatch.setattr(
        neighbours, "nearest_others", lambda *arguments: searches.append(1) or search(*arguments)
    )
    problem = Problem.of(*data)
    for method in ("regenn", "discenn", "mi"):
        scorer(method)(problem)
    assert len(searches) == 1


def test_the_framework_picks_a_filters_setting(data):
    # α = 1000 removes nothing and α = 0.01 nearly everything; the objective lies between.
    result = audit(*data, method="regenn", grid={"threshold": [1000, 1.5, 0.01]})
    assert "The framework chose threshold = 1.5." in result.warnings
    assert np.array_equal(result.removed, audit(*data, method="regenn", threshold=1.5).removed)
