"""Tables with known errors, for the benchmarks of counts and of stopping."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from labels import DEVELOPMENT, HELD_OUT, Source, load

from rnf_core.base.labels import precision, robust_spread, round_to
from rnf_core.bench.noise import PlantedTypo, corrupt, mistype
from rnf_core.bench.trial import seed_of
from rnf_core.features.dataset import Dataset
from rnf_core.features.encode import Features

TABLES = {
    "development": DEVELOPMENT
    | {"rated: politeness": Source("real_errors/politeness_wiki.csv")}
    | {name: Source(f"tables/{name}.csv.gz") for name in ("airfoil", "power_plant")},
    "held out": HELD_OUT
    | {
        "rated: product reviews": Source("rated/product_reviews.csv.gz"),
        "rated: severity of abuse": Source("rated/abuse_panel.csv", "severity"),
    },
}
SMALL = 0.1  # in deviations of the label: far too small for most scores to see
ERRORS = {  # each part is a noise, its share of the rows and its size
    "none": [],
    "3% swapped": [("swap", 0.03, 1)],
    "10% swapped": [("swap", 0.1, 1)],
    "5% typos": [("typos", 0.05, 1)],
    "3% two-sided": [("two-sided", 0.03, 1)],
    "10% uniform-1.5": [("uniform-1.5", 0.1, 1)],
    "20% normal-1": [("normal-1", 0.2, 1)],
    "2% large, 5% small": [("two-sided", 0.02, 1), ("two-sided", 0.05, SMALL)],
    "4% large, 20% small": [("two-sided", 0.04, 1), ("two-sided", 0.2, SMALL)],
}
BLURRED = ("3% swapped", "5% typos", "10% uniform-1.5")  # these run again with noise added to the features
_BLUR = 1.5  # in deviations of each feature


class Case(NamedTuple):
    table: str
    errors: str
    is_blurred: bool
    dataset: Dataset
    truth: np.ndarray


def cases(part: str, folder: Path, seed: int = 0) -> Iterator[Case]:
    for name, source in TABLES[part].items():
        clean = load(name, source, folder)
        for errors, is_blurred in [*((each, False) for each in ERRORS), *((each, True) for each in BLURRED)]:
            rng = np.random.default_rng(seed_of(name, errors, is_blurred, seed))
            dataset = replace(clean, labels=_with_errors(clean.labels, errors, rng))
            yield Case(
                name, errors, is_blurred, _blurred(dataset, rng) if is_blurred else dataset, clean.labels
            )


def _with_errors(truth: np.ndarray, errors: str, rng: np.random.Generator) -> np.ndarray:
    """At the labels' own precision, since further digits would give an error away."""
    noisy, step = truth, precision(truth)
    for noise, rate, size in ERRORS[errors]:
        if noise == "typos":
            noisy = mistype(noisy, list(PlantedTypo), rate, rng)[0]
        else:
            noisy = corrupt(noisy, noise, rate, rng, size * robust_spread(truth))
    moved = np.sign(noisy - truth) * np.maximum(np.abs(noisy - truth), step)  # or rounding would correct it
    return np.where(noisy == truth, truth, round_to(truth + moved, step))


def _blurred(dataset: Dataset, rng: np.random.Generator) -> Dataset:
    values = np.hstack([dataset.features.values, dataset.features.words])
    values = values + _BLUR * values.std(axis=0) * rng.normal(size=values.shape)
    cells = pd.DataFrame(index=dataset.cells.index)
    return Dataset(
        cells, dataset.label_name, dataset.labels, {}, [], {}, Features.of(values.astype("float32"))
    )
