"""Were the user's predictions made out of fold? A model that has seen a label repeats it, wrong or not."""

import numpy as np

from rnf_core.base.checks import Check, CheckName, Status
from rnf_core.base.errors import InputError
from rnf_core.base.labels import robust_spread
from rnf_core.detect.contract import LIKELY, Problem, Scoring
from rnf_core.detect.methods import scorer
from rnf_core.explain import class_checks
from rnf_core.features.encode import Features

_SAMPLE_ROWS = 4_000
# Set on the development labels.
_FEWEST_FLAGGED, _FEWEST_AGREED = 5, 3
_LEAST_PULL = 0.2  # of the way from our prediction to a flagged label
_OF_USUAL_PULL, _AGREED_OF_USUAL_PULL = 0.75, 0.5
_LEAST_CORRELATION, _LEAST_OVERSHOOT = 0.3, 0.2

_FITTED = (
    "Your predictions repeat the labels, wrong ones too, as those of a model fitted to the same rows do. "
    "Make them out of fold, as scikit-learn's cross_val_predict does."
)


def check_predictions(problem: Problem, scoring: Scoring) -> Check:
    """`scoring` used the problem's predictions. The built-in models give a second opinion."""
    assert problem.predictions is not None and scoring.probability is not None
    rows = np.sort(np.random.default_rng(0).permutation(len(problem.labels))[:_SAMPLE_ROWS])
    labels, features = problem.labels[rows], problem.features.take(rows)
    has_features = bool(features.values.size or features.words.size)
    if not has_features and problem.label_type.is_class:
        message = "With no features, nothing can show whether they have seen their own labels."
        return Check(CheckName.PREDICTIONS, Status.NOT_RUN, message)
    if not has_features:  # wild labels can still be told
        features = Features.of(np.zeros((len(rows), 1), np.float32))
    groups = np.unique(problem.groups[rows], return_inverse=True)[1]
    own = scorer()(Problem(features, labels, groups, problem.seed, label_type=problem.label_type))
    assert own.probability is not None
    if problem.label_type.is_class:
        were_fitted = class_checks.were_fitted(problem, own, rows)
    else:
        ours, theirs = (
            labels - problem.label_type.difference(labels, each)
            for each in (own.suggested, problem.predictions[rows])
        )
        flags = own.probability >= LIKELY, scoring.probability[rows] >= LIKELY
        were_fitted = _were_fitted(labels, ours, theirs, *flags)
    if not were_fitted:
        return Check(CheckName.PREDICTIONS, Status.PASS, "They show no sign of having seen their own labels.")
    if not has_features:
        raise InputError(_FITTED)
    return Check(CheckName.PREDICTIONS, Status.WARNING, f"{_FITTED} The built-in models were used instead.")


def _were_fitted(
    labels: np.ndarray, ours: np.ndarray, theirs: np.ndarray, we_flag: np.ndarray, they_flag: np.ndarray
) -> bool:
    if np.allclose(labels, theirs, rtol=1e-6, atol=1e-6 * robust_spread(labels)):
        return True
    return _follow_errors(labels - ours, labels - theirs, we_flag, they_flag) or _overshot(
        labels[~we_flag], ours[~we_flag], theirs[~we_flag]
    )


def _follow_errors(ours: np.ndarray, theirs: np.ndarray, we_flag: np.ndarray, they_flag: np.ndarray) -> bool:
    """Given each model's misses. A better model comes nearer than ours to right labels, and a model that has
    seen the labels comes as much nearer to the wrong ones."""
    we_flag = we_flag & (ours != 0)
    if we_flag.sum() < _FEWEST_FLAGGED or we_flag.all():
        return False
    usual = 1 - np.median(np.abs(theirs[~we_flag])) / (np.median(np.abs(ours[~we_flag])) or np.inf)
    pull, agreed = 1 - theirs[we_flag] / ours[we_flag], they_flag[we_flag]
    # With columns that we lack, it rightly explains some of our flags, but not those that it shares.
    if agreed.sum() >= _FEWEST_AGREED and np.median(pull[agreed]) < _AGREED_OF_USUAL_PULL * usual:
        return False
    return bool(np.median(pull) > max(_LEAST_PULL, _OF_USUAL_PULL * usual))


def _overshot(labels: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether the labels keep lying beyond their predictions, as seen from ours. Each of those then holds a
    share of its own label. Honest predictions can gain from ours being added, but not taken away."""
    if min(np.ptp(each) for each in (labels, ours, theirs)) == 0:
        return False
    if np.corrcoef(labels, ours)[0, 1] < _LEAST_CORRELATION:
        return False
    first, second = (each - np.polyval(np.polyfit(theirs, each, 1), theirs) for each in (labels, ours))
    scale = np.linalg.norm(first) * np.linalg.norm(second)
    return bool(first @ second < -max(_LEAST_OVERSHOOT, 4 / np.sqrt(len(labels))) * scale)
