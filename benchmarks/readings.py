"""Other readings of RNF's step 4: noise that grows with both d and s, more strongly with d."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from common import parser, show
from joblib import Parallel, delayed
from sklearn.metrics import average_precision_score

from rnf_core import select_ratio
from rnf_core.bench.noise import PAPER_NOISES
from rnf_core.bench.runner import Tables, load_tables
from rnf_core.bench.trial import Trial, compare_filters, paper_trial
from rnf_core.methods import scorer
from rnf_core.parallel import one_core

READINGS = {
    "d · √s (default)": lambda d, s: d * np.sqrt(s),
    "d · s": lambda d, s: d * s,
    "d · s^¼": lambda d, s: d * s**0.25,
    "d · log(1 + s)": lambda d, s: d * np.log1p(s),
    "d + s/2": lambda d, s: d + s / 2,
    "√(d² + s²/3)": lambda d, s: np.sqrt(d**2 + s**2 / 3),
    "d alone (ignores s)": lambda d, s: d,
}
MODELS = ("knn", "svr", "gp", "forest")


def compare(trial: Trial) -> list[dict[str, Any]]:
    with one_core():
        rnf, cdf = scorer("rnf")(trial.problem), scorer("cdf")(trial.problem)
        distance, radius = np.abs(trial.problem.labels - rnf.suggested), (rnf.high - rnf.low) / 2
        scores = {name: reading(distance, radius) for name, reading in READINGS.items()}
        found = {name: (score, select_ratio(score).removed) for name, score in scores.items()}
        found |= {
            "CDF": (cdf.score, cdf.removed),
            "nof": (np.zeros(len(distance)), np.zeros(len(distance), bool)),
        }
        return [
            {
                "reading": name,
                "average precision": average_precision_score(trial.corrupted, score),
                "γ": removed.mean(),
                "MSE": np.mean([trial.error(m, removed) for m in MODELS]),
            }
            for name, (score, removed) in found.items()
        ]


def with_and_without(trial: Trial) -> list[dict[str, Any]]:
    lines = compare_filters(trial, ("nof", "rnf"), MODELS)
    return [{"reading": line["method"], "MSE": line["mse"]} for line in lines]


def means(tables: Tables, rows: int, experiment: Callable[[Trial], list[dict[str, Any]]]) -> pd.DataFrame:
    """Every table meets every noise, and the four rates take turns."""
    trials = (
        paper_trial(*tables[table], rows, table, noise, (1 + (t + n) % 4) / 10, 0)
        for (t, table), (n, noise) in product(enumerate(tables), enumerate(PAPER_NOISES))
    )
    lines = [line for lines in Parallel(-1)(map(delayed(experiment), trials)) for line in lines]
    table = pd.DataFrame(lines).groupby("reading", sort=False).mean()
    return table.assign(MSE=table["MSE"] / table.loc["nof", "MSE"])


if __name__ == "__main__":
    loaded = load_tables(parser(__doc__).parse_args().data / "tables")
    show(
        "Readings of step 4, 600 rows a table; MSE as a share of the unfiltered", means(loaded, 600, compare)
    )
    show("The default reading, 1,500 rows a table", means(loaded, 1_500, with_and_without))
