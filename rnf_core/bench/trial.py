"""One trial of the paper's protocol: split a table, corrupt the training labels, filter, train, test."""

import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import pearsonr
from sklearn.metrics import average_precision_score

from rnf_core.base.parallel import one_core
from rnf_core.bench.models import predict
from rnf_core.bench.noise import corrupt
from rnf_core.detect.contract import Problem, Scoring
from rnf_core.detect.methods import scorer
from rnf_core.detect.selection import noise_levels, objective
from rnf_core.features.encode import Features

Lines = list[dict[str, Any]]
SWEEP_GAMMAS = np.arange(26) / 50


@dataclass(frozen=True)
class Trial:
    """`problem` holds the corrupted training labels. Test labels are never corrupted or filtered."""

    problem: Problem
    truth: np.ndarray
    test_values: np.ndarray
    test_labels: np.ndarray

    @property
    def corrupted(self) -> np.ndarray:
        return self.problem.labels != self.truth

    def error(self, model: str, removed: np.ndarray) -> float:
        values, labels = self.problem.features.values[~removed], self.problem.labels[~removed]
        predicted = predict(model, values, labels, self.test_values, self.problem.seed)
        return float(np.square(predicted - self.test_labels).mean())


def seed_of(*parts: object) -> int:
    """The same wherever and in whatever order a trial runs."""
    return zlib.crc32(repr(parts).encode())


def split(rows: int, most: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Training and test rows, 70 to 30, from a sample of at most `most`."""
    sample = np.random.default_rng(seed).permutation(rows)[:most]
    return sample[: round(0.7 * len(sample))], sample[round(0.7 * len(sample)) :]


def paper_trial(
    features: Features, labels: np.ndarray, most_rows: int, table: str, noise: str, rate: float, repeat: int
) -> Trial:
    """Features and label are scaled so that the training rows span [−1, 1]."""
    train, test = split(len(labels), most_rows, seed_of(table, repeat))

    def scaled(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        low, high = values[train].min(axis=0), values[train].max(axis=0)
        return (2 * values[rows] - low - high) / np.where(high > low, high - low, 1)

    seed, truth = seed_of(table, noise, rate, repeat), scaled(labels, train)
    noisy = corrupt(truth, noise, rate, np.random.default_rng(seed))
    training = replace(features.take(train), values=scaled(features.values, train), mirrored=None)
    return Trial(
        Problem(training, noisy, np.arange(len(train)), seed),
        truth,
        scaled(features.values, test),
        scaled(labels, test),
    )


def compare_filters(trial: Trial, methods: Sequence[str], models: Sequence[str]) -> Lines:
    lines, corrupted = [], trial.corrupted
    with one_core():
        for method in methods:
            facts: dict[str, Any] = {"seconds": 0.0}
            if method in ("nof", "oracle"):
                removed = corrupted & (method == "oracle")
            else:
                # A fresh problem, so that no filter's time is flattered by another's neighbour search.
                score, problem = scorer(method), replace(trial.problem)
                start = time.perf_counter()
                scoring = score(problem)
                removed = scoring.removed
                facts = {"seconds": time.perf_counter() - start}
                if corrupted.any():
                    facts["average_precision"] = average_precision_score(corrupted, scoring.score)
                if method == "rnf":
                    facts |= _correlations(trial, scoring)
            hits = (removed & corrupted).sum()
            facts |= {
                "gamma": removed.mean(),
                "precision": hits / removed.sum() if removed.any() else None,
                "recall": hits / max(1, corrupted.sum()),
            }
            lines += [
                {"method": method, "model": model, "mse": trial.error(model, removed), **facts}
                for model in models
            ]
    return lines


def sweep_gamma(trial: Trial, models: Sequence[str]) -> Lines:
    """Test error and RNF's objective at each γ: the paper's Figure 2."""
    with one_core():
        score = scorer("rnf")(trial.problem).score
        order = np.argsort(-score, kind="stable")
        levels, place = noise_levels(score[order]), np.argsort(order)
        cuts = np.round(SWEEP_GAMMAS * len(score)).astype(int)
        return [
            {
                "gamma": gamma,
                "objective": objective(cut / len(score), levels[cut]),
                "model": model,
                "mse": trial.error(model, place < cut),
            }
            for gamma, cut in zip(SWEEP_GAMMAS, cuts, strict=True)
            for model in models
        ]


def _correlations(trial: Trial, scoring: Scoring) -> dict[str, float]:
    """How the true size of the noise goes with d and with s: the paper's Table 2."""
    size, facts = np.abs(trial.problem.labels - trial.truth), {}
    for name, values in (
        ("d", np.abs(trial.problem.labels - scoring.suggested)),
        ("s", scoring.high - scoring.low),
    ):
        if np.ptp(size) and np.ptp(values):
            facts[f"r_{name}"], facts[f"p_{name}"] = pearsonr(size, values)
    return facts
