"""Other readings of RNF's step 4: noise that grows with both d and s, more strongly with d."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from common import parser, show
from joblib import Parallel, delayed
from sklearn.metrics import average_precision_score

from rnf_core import select_ratio
from rnf_core.bench.noise import PAPER_NOISES
from rnf_core.bench.runner import load_tables
from rnf_core.bench.trial import Trial, paper_trial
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
            "none": (np.zeros(len(distance)), np.zeros(len(distance), bool)),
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


if __name__ == "__main__":
    tables = load_tables(parser(__doc__).parse_args().data / "tables")
    # Every table meets every noise, and the four rates take turns.
    trials = (
        paper_trial(*tables[table], 600, table, noise, (1 + (t + n) % 4) / 10, 0)
        for (t, table), (n, noise) in product(enumerate(tables), enumerate(PAPER_NOISES))
    )
    means = (
        pd.DataFrame([line for lines in Parallel(-1)(map(delayed(compare), trials)) for line in lines])
        .groupby("reading", sort=False)
        .mean()
    )
    show(
        "Readings of step 4; MSE as a share of the unfiltered",
        means.assign(MSE=means["MSE"] / means.loc["none", "MSE"]),
    )
