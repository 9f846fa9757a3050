"""Predict, judge, and predict again without the labels that look wrong."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from rnf_core.errors import InputError
from rnf_core.labels import precision
from rnf_core.parallel import run_tasks
from rnf_core.score.calibrated.ensemble import LARGE, Ensemble
from rnf_core.score.calibrated.label_scale import LabelScale, between_grades, candidate_scales
from rnf_core.score.calibrated.mixture import Mixture, Temper
from rnf_core.score.calibrated.placeholders import find_placeholders, stray_codes
from rnf_core.score.calibrated.right_labels import Guess
from rnf_core.score.contract import LIKELY, Evidence, Problem, Scoring

_MIXTURE_ROWS, _SCALE_ROWS = 8_000, 2_000
_BLOCK_ROWS = 20_000
_CERTAIN = 12.0  # log odds given to a placeholder, and taken from a label that a reviewer confirmed
_STRAY_CODE = 3.0  # log odds added for a label such as a lone 0 among positive ones


def score_calibrated(problem: Problem) -> Scoring:
    # On small matrices, NumPy's and SciPy's thread pools only get in each other's way.
    is_heavy = problem.features.values.size > 1e6 and problem.features.values.shape[1] > 100
    with threadpool_limits(None if is_heavy else 1, "blas"):
        return _score(problem)


def _score(problem: Problem) -> Scoring:
    labels, rng = problem.labels, np.random.default_rng(problem.seed)
    if len(np.unique(problem.groups)) < 2:
        raise InputError("All rows are in one group, so nothing can judge them. Choose another group column.")
    problem.progress(0, "Preparing the models")
    ensemble = Ensemble(problem, rng)
    placeholders = find_placeholders(labels, ensemble.views.trees)
    trusted = np.zeros(len(labels), dtype=bool) if problem.trusted is None else problem.trusted
    coded = np.isin(labels, list(placeholders)) & ~trusted
    sample = rng.permutation(np.flatnonzero(~coded))[:_MIXTURE_ROWS]
    strays = stray_codes(labels)
    step = precision(labels[~coded], share=0.55)
    off_scale = between_grades(labels, step)

    temper = Temper(repeats=ensemble.consensus is not None)
    scale = LabelScale.fitted(labels[~coded])
    trust = np.where((coded | (np.abs(scale.forward(labels)) > 8)) & ~trusted, 1e-6, 1.0)
    weights, rounds = trust, 3 if len(labels) <= LARGE else 2
    for round_ in range(rounds):
        problem.progress(
            (round_ + 0.3) / (rounds + 1),
            f"Predicting each label from the rest, pass {round_ + 1} of {rounds}",
        )
        scaled, final = scale.forward(labels), round_ == rounds - 1
        believed = scaled[_believed(trust)]
        target = scaled.clip(*np.quantile(believed, [0, 1] if round_ else [0.01, 0.99]))
        guess = Guess(
            *ensemble.predict(scale, target, weights, tune=round_ > 0 or rounds == 2, final=final), off_scale
        )
        if not final and not temper.repeats:
            scales = candidate_scales(labels[_believed(trust)], step)
            scale, guess = _best_scale(scales, scale, guess, labels, trust, step, sample[:_SCALE_ROWS])
        mixture = Mixture(
            labels[sample],
            guess[sample],
            trust[sample],
            scale,
            step,
            temper if final else replace(temper, iterations=15),
        )
        log_odds = _in_blocks(mixture.log_odds, labels, guess) + _STRAY_CODE * strays
        log_odds = np.where(trusted, -_CERTAIN, np.where(coded, np.maximum(log_odds, _CERTAIN), log_odds))
        trust = expit(-log_odds) + 1e-6
        centre, scatter = mixture.scatter.centre_and_width(guess)
        surprise = ((scale.forward(labels) - centre) / scatter).clip(-1e6, 1e6)
        weights = np.where(trusted, 1, trust * np.minimum(1, np.sqrt(13 / (12 + surprise**2)))) + 1e-6

    problem.progress(0.9, "Weighing the evidence")
    probability = expit(log_odds)
    believed = labels[_believed(trust)]
    below, above = np.quantile(surprise, [0.05, 0.95], weights=trust, method="inverted_cdf")
    low, suggested, high = (
        scale.inverse(value).clip(believed.min(), believed.max())
        for value in (centre + below * scatter, guess.mean, centre + above * scatter)
    )
    # The count of errors depends on how heavy right labels' tails are, and on how many errors are small.
    rivals = [
        Mixture(labels[sample], guess[sample], trust[sample], scale, step, rival)
        for rival in (
            replace(temper, tails=5, humility=0.4),
            replace(temper, tails=60, humility=0, learns_kinds=False),
        )
    ]
    open_rows = ~coded & ~trusted
    gaps = [
        expit(each.log_odds(labels[sample], guess[sample])).mean()
        - expit(mixture.log_odds(labels[sample], guess[sample])).mean()
        for each in rivals
    ]
    evidence = Evidence(
        log_density_right=lambda rows, values: mixture.log_right(values, guess[rows]),
        log_density_wrong=lambda rows: mixture.log_by_chance(labels[rows], guess[rows]),
        error_interval=_error_interval(probability, np.array(gaps) * open_rows.sum()),
        placeholders=placeholders,
        off_scale=off_scale,
        uses_ratios=scale.knee is not None,
    )
    return Scoring(
        score=np.logaddexp(0, log_odds),
        suggested=suggested,
        low=np.minimum(low, suggested),
        high=np.maximum(high, suggested),
        noise=np.where(probability >= LIKELY, probability, 0),
        probability=probability,
        evidence=evidence,
        rescore=lambda rows, values: np.logaddexp(0, mixture.log_odds(values, guess[rows])),
    )


def _believed(trust: np.ndarray) -> np.ndarray:
    return trust >= min(0.5, np.median(trust))


def _best_scale(
    scales: list[LabelScale],
    current: LabelScale,
    guess: Guess,
    labels: np.ndarray,
    trust: np.ndarray,
    step: float,
    rows: np.ndarray,
) -> tuple[LabelScale, Guess]:
    """The scale on which these predictions explain the labels best, and the predictions on it."""
    predicted = current.inverse(guess.mean)
    # A plain model can predict 0 or less for a cheap item, which a logarithm would make far too much of.
    raised = np.maximum(predicted, np.quantile(labels[rows], 0.02))

    def fit(scale: LabelScale) -> float:
        bare = Guess(scale.forward(raised[rows]), np.empty((len(rows), 0)), guess.off_scale[rows])
        mixture = Mixture(labels[rows], bare, trust[rows], scale, step, Temper(iterations=10))
        return mixture.log_likelihood(labels[rows], bare) + (0.01 if scale.knee is None else 0)

    best = max(scales, key=fit) if len(scales) > 1 else scales[0]
    return best, replace(guess, mean=best.forward(predicted if best.knee is None else raised))


def _in_blocks(
    judge: Callable[[np.ndarray, Guess], np.ndarray], labels: np.ndarray, guess: Guess
) -> np.ndarray:
    blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, len(labels), _BLOCK_ROWS)]
    return np.concatenate(run_tasks(judge, [(labels[rows], guess[rows]) for rows in blocks], local=True))


def _error_interval(probability: np.ndarray, rival_gaps: np.ndarray) -> tuple[float, float]:
    """The rivals' counts, widened by chance: which rows are wrong, and what share of rows is."""
    expected, variance = probability.sum(), probability @ (1 - probability)
    known_share = max(0.1, 1 - variance / max(expected * (1 - probability.mean()), 1e-9))
    margin = 1.645 * np.sqrt(variance / known_share)
    low, high = expected + min(0, rival_gaps.min()) - margin, expected + max(0, rival_gaps.max()) + margin
    return max(0.0, float(low)), min(float(len(probability)), float(high))
