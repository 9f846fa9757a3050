"""Labels that are grades. Each grade gets a probability, so a floor or a ceiling is no surprise."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit

from rnf_core.detect.calibrated.ensemble import Ensemble
from rnf_core.detect.calibrated.grade_mixture import GradeMixture
from rnf_core.detect.calibrated.label_scale import LabelScale
from rnf_core.detect.calibrated.prediction import Prediction
from rnf_core.detect.calibrated.totals import error_interval, expected_noise, removal_count
from rnf_core.detect.contract import LIKELY, Evidence, GradeEvidence, Problem, Scoring
from rnf_core.models.confusions import Confusions, Ratings
from rnf_core.models.forest import Forest
from rnf_core.schema.missing_codes import looks_like_code

_MIXTURE_ROWS, _BLOCK_ROWS = 6_000, 20_000
_OFF_THE_SCALE, _CONFIRMED = 30.0, -12.0  # log odds
_DOUBTED_GAP = 3.0  # in widths. Doubt about a prediction excuses no label further off than this
_RANGE = (0.05, 0.95)
_FOREST_PRIOR = 0.1  # the weight of the overall shares in a forest's estimate

Terms = Callable[[np.ndarray], np.ndarray]  # of some rows: (rows, grades, terms)


class OrdinalFit:
    def __init__(self, problem: Problem, model: Any) -> None:
        self._problem, self._values = problem, np.array(problem.label_type.values)
        self._grades = problem.label_type.places
        grades, rng = self._grades(problem.labels), np.random.default_rng(problem.seed)
        self._trusted = np.zeros(len(grades), dtype=bool) if problem.trusted is None else problem.trusted
        is_graded = grades >= 0
        target = np.where(is_graded, problem.labels, np.median(self._values))
        self._scale = LabelScale(None, float(target.mean()), float(target.std()) or 1.0)
        self._shares = (np.bincount(grades[is_graded], minlength=len(self._values)) + 0.5) / (
            is_graded.sum() + 1
        )
        sample = rng.permutation(np.flatnonzero(is_graded))[:_MIXTURE_ROWS]
        trust = np.where(is_graded, 1 if problem.prior is None else problem.prior, 0) + 1e-6
        others = self._by_the_others(grades)
        has_features = (
            problem.features.values.size or problem.features.words.size or problem.predictions is not None
        )
        ensemble = Ensemble(problem, model, rng) if has_features else None
        passes = 1 if ensemble is None else 2
        for number in range(1, passes + 1):
            problem.progress(
                number / (passes + 1) - 0.25,
                f"Predicting each label from the rest, pass {number} of {passes}",
            )
            hints, prediction = [] if others is None else [others], None
            if ensemble is not None:
                scaled, is_last = self._scale.forward(target), number == passes
                prediction, self._predict = ensemble.fit(
                    self._scale, scaled, trust, tune=is_last, final=is_last
                )
                self._usual = (
                    prediction.covariates.mean(axis=0),
                    np.median(np.abs(scaled - prediction.mean)) + 0.05,
                )
                hints.append(self._by_forest(ensemble, grades, scaled, trust, rng))
            terms = self._terms(prediction, hints)
            self._mixture = GradeMixture(
                terms(sample), grades[sample], self._start(prediction, hints), self._trusted[sample]
            )
            self._chances = self._all_chances(terms, len(grades))
            trust = (
                np.where(self._trusted & is_graded, 1, expit(-self._log_odds(self._chances, problem.labels)))
                + 1e-6
            )

    def scoring(self, batch: Problem | None = None) -> Scoring:
        own = np.where(self._trusted, _CONFIRMED, self._log_odds(self._chances, self._problem.labels))
        is_inlier = (expit(own) <= max(LIKELY, expit(own).min())) & (self._grades(self._problem.labels) >= 0)
        inliers = self._problem.labels[is_inlier]
        labels, chances, log_odds = self._problem.labels, self._chances, own
        if batch is not None:
            labels = batch.labels
            chances = self._all_chances(
                self._terms(self._predict(batch), [self._forest_at(batch)]), len(labels)
            )
            log_odds = self._log_odds(chances, labels)
        grades, probability, score = self._grades(labels), expit(log_odds), np.logaddexp(0, log_odds)
        errors = self._mixture.errors()[:, :, grades]
        if_wrong = np.where(grades[:, None] < 0, chances, chances * errors.sum(axis=0).T)
        # The likeliest grade of a suspect is the likeliest one that its error could have come from.
        suggested = self._values[
            np.where(probability >= LIKELY, if_wrong.argmax(axis=1), chances.argmax(axis=1))
        ]
        if batch is None:
            suggested = np.where(self._trusted & (grades >= 0), labels, suggested)
        low, high = (
            self._values[(chances.cumsum(axis=1) < end).sum(axis=1).clip(max=len(self._values) - 1)]
            for end in _RANGE
        )
        spread = inliers.std() or 1.0
        scatter = float(np.sqrt(np.mean((inliers - self._chances[is_inlier] @ self._values) ** 2))) / spread
        noise = expected_noise(probability, (np.abs(labels - suggested) / spread).clip(max=1e6), scatter)
        codes, counts = np.unique(labels[grades < 0], return_counts=True)
        kinds = np.einsum("nt,ktn->nk", chances, errors) + 1e-300

        def log_density_right(rows: np.ndarray, values: np.ndarray) -> np.ndarray:
            at = self._grades(values)
            return np.log(np.where(at < 0, 1e-30, chances[rows, at] / np.diff(self._values).min()))

        evidence = Evidence(
            log_density_right=log_density_right,
            log_density_wrong=lambda rows: (
                -np.log(
                    np.pi * spread * (1 + ((labels[rows] - inliers.mean()) / spread).clip(-1e9, 1e9) ** 2)
                )
            ),
            error_interval=error_interval(probability, np.zeros(1)),
            placeholders={
                c: n
                for c, n in zip(codes.tolist(), counts.tolist(), strict=True)
                if n > 1 and looks_like_code(c)
            },
            off_scale=grades < 0,
            uses_ratios=False,
            bounds=(self._values[0], self._values[-1]),
            inliers=inliers,
            inlier_numbers={name: values[is_inlier] for name, values in self._problem.numbers.items()},
            repeat_surprise=np.zeros(len(labels)),
            is_batch=batch is not None,
            grades=GradeEvidence(chances, kinds / kinds.sum(axis=1, keepdims=True)),
        )
        return Scoring(
            score,
            suggested,
            np.minimum(low, suggested),
            np.maximum(high, suggested),
            noise,
            removal_count(score, noise) if batch is None else int(np.sum(probability >= LIKELY)),
            probability,
            evidence,
            lambda rows, values: np.logaddexp(0, self._log_odds(chances[rows], values)),
        )

    def _log_odds(self, chances: np.ndarray, labels: np.ndarray) -> np.ndarray:
        grades = self._grades(labels)
        right, wrong = self._mixture.densities(chances, grades)
        return np.where(grades < 0, _OFF_THE_SCALE, np.log(wrong.sum(axis=1) / right))

    def _all_chances(self, terms: Terms, rows: int) -> np.ndarray:
        blocks = np.array_split(np.arange(rows), 1 + rows // _BLOCK_ROWS)
        return np.vstack([self._mixture.chances(terms(block)) for block in blocks])

    def _by_the_others(self, grades: np.ndarray) -> np.ndarray | None:
        """In a panel, the chance of each grade given the item's other labels."""
        if self._problem.panel is None:
            return None
        (items, raters), chances = self._problem.panel, np.tile(self._shares, (len(grades), 1))
        rows = np.flatnonzero(grades >= 0)
        chances[rows] = Confusions(
            Ratings(items[rows], raters[rows], grades[rows]), len(self._values)
        ).by_the_others()
        return chances

    def _by_forest(
        self,
        ensemble: Ensemble,
        grades: np.ndarray,
        target: np.ndarray,
        trust: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """The grades of like rows, which may fall in two camps where a mean would lie between them."""
        marks = (np.arange(len(self._values))[:, None] == grades).astype(float)
        forest = Forest(
            ensemble.views.trees,
            target,
            trust,
            self._problem.groups,
            trees=ensemble.effort.final_trees // 2,
            leaf=3,
            rng=rng,
        )

        def tempered(shares: np.ndarray) -> np.ndarray:
            return shares.T + _FOREST_PRIOR * self._shares

        self._forest_at = lambda batch: tempered(
            forest.smooth_at(ensemble.views_of(batch).trees, marks, trust)
        )
        return tempered(forest.smooth(marks, trust))

    def _terms(self, prediction: Prediction | None, hints: list[np.ndarray]) -> Terms:
        """A constant for each grade; each hint's log odds; and the grade's distance from the prediction,
        alone and times what makes a prediction less sure."""
        size = len(self._values)

        def of_rows(rows: np.ndarray) -> np.ndarray:
            parts = [np.broadcast_to(np.eye(size), (len(rows), size, size))]
            parts += [np.log(hint[rows] / self._shares)[..., None] for hint in hints]
            if prediction is not None:
                (covariates, miss), mean = self._usual, prediction.mean[rows, None]
                steps = self._scale.forward(self._values)
                gaps = np.abs(steps - mean) / np.sqrt(
                    (1.5 * miss) ** 2 + prediction.extra_variance[rows, None]
                )
                doubts = (prediction.covariates[rows] - covariates).clip(-2, 2)
                parts += [
                    np.stack([-(gaps**2) / 2, -gaps, steps * mean], axis=2),
                    -gaps.clip(max=_DOUBTED_GAP)[..., None] * doubts[:, None],
                ]
            return np.concatenate(parts, axis=2)

        return of_rows

    def _start(self, prediction: Prediction | None, hints: list[np.ndarray]) -> np.ndarray:
        of_prediction = [] if prediction is None else [0.3, 0.3, 0, *[0] * prediction.covariates.shape[1]]
        return np.r_[np.log(self._shares), [1 if prediction is None else 0.5] * len(hints), of_prediction]
