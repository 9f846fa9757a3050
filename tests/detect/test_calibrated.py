import numpy as np
import pandas as pd
import pytest
from helpers import linear
from scipy.optimize import approx_fprime
from sklearn.linear_model import Ridge

from rnf_core import audit
from rnf_core.detect.calibrated.detector import Detector
from rnf_core.detect.contract import Problem
from rnf_core.models.kernel import KernelModel
from rnf_core.report.figures import Overview


def test_clean_data_is_left_alone_twice():
    features, labels = linear(800, scatter=4)
    first = audit(features, labels)
    second = audit(features[~first.removed], labels[~first.removed])
    assert max(first.likely_error.mean(), second.likely_error.mean(), first.gamma) <= 0.005
    assert np.mean((first.low <= labels) & (labels <= first.high)) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize(
    "make",
    [
        lambda x, rng: rng.poisson(np.exp(0.7 * x)),
        lambda x, rng: np.maximum(0, x + rng.normal(size=len(x))),
        lambda x, rng: np.exp(x + rng.normal(0, 0.5, len(x))),
        lambda x, rng: np.round(3 + x + rng.normal(0, 0.7, len(x))).clip(1, 5),
        lambda x, rng: 1 * (x + rng.normal(0, 0.5, len(x)) > 0),
        lambda x, rng: (rng.random(len(x)) < 0.6) * np.exp(x + rng.normal(0, 0.4, len(x))),
        lambda x, rng: np.where(x > 0, 0, 100 + rng.normal(0, 5, len(x))),
        lambda x, rng: x + rng.normal(size=len(x)) * np.exp(x) / 3,
    ],
    ids=["counts", "floored", "ratios", "stars", "binary", "random zeros", "true zeros", "growing scatter"],
)
def test_right_labels_of_any_shape_are_not_flagged(make):
    features, _ = linear(700)
    assert audit(features, make(features[:, 0], np.random.default_rng(1))).likely_error.mean() < 0.02


def test_probabilities_add_up_to_the_errors():
    features, labels = linear(800)
    labels[:120] += np.random.default_rng(1).normal(0, 12, 120)
    result = audit(features, labels)
    assert result.error_interval[0] <= 120 <= result.error_interval[1] < 180
    assert np.flatnonzero(result.probability > 0.9).max() < 120


def test_a_flat_priced_ten_times_too_high_outranks_a_mansion():
    rng = np.random.default_rng(0)
    area = np.r_[25, 1500, np.exp(rng.uniform(3, 6.3, 400))]
    prices = np.round(3000 * area * np.exp(rng.normal(0, 0.15, 402)), -2)
    prices[0] *= 10
    result = audit(area, prices)
    assert result.scores.argmax() == 0
    assert result.suggested[0] == pytest.approx(75_000, rel=0.4)


def test_true_ends_of_a_bounded_label_are_not_over_flagged():
    features, _ = linear(800)
    rng = np.random.default_rng(1)
    labels = (0.5 + features @ [0.35, 0.3, 0.1] + rng.normal(0, 0.08, 800)).clip(0, 1)
    labels[:80] = rng.random(80)
    result, at_an_end = audit(features, labels), np.isin(labels, [0, 1])
    assert at_an_end.mean() > 0.25
    assert result.likely_error[at_an_end].mean() < 0.02
    assert result.likely_error[:80].mean() > 0.5
    assert 0 <= result.low.min() <= result.high.max() <= 1


def test_wild_ages_lead_without_disturbing_the_rest():
    features, labels = linear(202, scatter=4)
    ages = labels.round()
    without = audit(features[2:], ages[2:])
    ages[:2] = -31, 2014
    result = audit(features, ages)
    assert set(result.to_frame()["row"][:2]) == {0, 1}
    assert pd.Series(result.scores[2:]).corr(pd.Series(without.scores), method="spearman") > 0.9
    edges = Overview.of(result._ranking).bin_edges
    assert -10 < edges[0] < edges[-1] < 110


@pytest.mark.parametrize("method", ["auto", "rnf"])
def test_whole_number_suggestions_are_rounded_not_floored(method):
    features, labels = linear(600)
    result = audit(features, labels.round(), method=method)
    assert (result.suggested % 1 == 0).all()
    assert abs(np.mean(result.suggested - labels.round())) < 0.25


def test_a_group_cannot_vouch_for_itself():
    features, labels = linear(150)
    labels[0] += 15
    copies = np.repeat(np.arange(150), 8)
    result = audit(features[copies], labels[copies], groups=copies)
    assert result.likely_error[:8].all()
    assert result.suggested[:8] == pytest.approx(labels[0] - 15, abs=4)


def test_repeated_reports_are_judged_by_their_consensus():
    rng = np.random.default_rng(0)
    flights = np.repeat(np.arange(40), 12)
    truth = rng.integers(0, 1440, 40)[flights]
    labels = truth + (rng.random(480) < 0.15) * rng.integers(4, 20, 480)
    top = np.argsort(-audit(pd.DataFrame({"flight": [f"F{n}" for n in flights]}), labels).scores)[
        : (labels != truth).sum()
    ]
    assert (labels != truth)[top].mean() > 0.9


def test_free_text_is_read():
    rng = np.random.default_rng(0)
    good = rng.random(300) < 0.5
    filler = [" ".join(f"word{n}" for n in rng.integers(0, 40, 3)) for _ in good]
    reviews = pd.DataFrame({"review": np.where(good, "lovely superb ", "awful broken ") + pd.Series(filler)})
    ratings = np.where(good, 80, 20) + rng.normal(0, 4, 300)
    ratings[0] = 100 - ratings[0]
    assert audit(reviews, ratings).scores.argmax() == 0


@pytest.mark.parametrize("basis", [100, 30], ids=["exact", "inducing points"])
@pytest.mark.parametrize("group_size", [1, 3, 40])
def test_kernel_predictions_ignore_the_groups_own_labels(basis, group_size):
    features, labels = linear(90)
    target, groups = (labels - 50) / 10, np.arange(90) // group_size
    model = KernelModel(features.astype(np.float32), 0, groups, basis, np.random.default_rng(0))
    altered = target + 5 * (groups == 0)
    before, after = (model.predict(each, np.ones(90))[0] for each in (target, altered))
    assert np.abs(after - before)[groups == 0].max() < 1e-3 < np.abs(after - before)[groups != 0].max()


def test_kernel_gradient():
    features, labels = linear(40)
    model = KernelModel(features.astype(np.float32), 2, np.arange(40), 100, np.random.default_rng(0))
    data, at = (features, (labels - 50) / 10, np.linspace(0.3, 1, 40)), model._start + 0.3
    assert model._loss(at, *data)[1] == pytest.approx(
        approx_fprime(at, lambda p: model._loss(p, *data)[0]), abs=1e-4
    )


@pytest.mark.parametrize(("rows", "model"), [(300, None), (2_100, None), (300, Ridge())])
def test_new_rows_are_judged_alone(rows, model):
    features, labels = linear(rows + 200)
    labels[rows] += 15
    detector = Detector(Problem.of(features[:rows], labels[:rows], prior=np.ones(rows)), model)
    before = detector.scoring().score
    together = detector.score_new(Problem.of(features[rows:], labels[rows:]))
    alone = detector.score_new(Problem.of(features[rows : rows + 1], labels[rows : rows + 1]))
    assert together.probability[0] > 0.9 > together.probability[1:].max()
    assert alone.score[0] == pytest.approx(together.score[0], rel=1e-4)
    assert alone.removed.all()
    covered = (together.low <= labels[rows:]) & (labels[rows:] <= together.high)
    assert covered.mean() == pytest.approx(0.9, abs=0.07)
    assert np.array_equal(detector.scoring().score, before)
