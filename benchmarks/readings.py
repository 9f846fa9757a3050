"""Other readings of RNF's step 4: noise that grows with both d and s, more strongly with d."""

from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from common import parser, show
from joblib import Parallel, delayed
from sklearn.metrics import average_precision_score

from rnf_core import select_ratio
from rnf_core.base.parallel import one_core
from rnf_core.bench.models import MODELS
from rnf_core.bench.noise import PAPER_NOISES
from rnf_core.bench.runner import Protocol, Tables, load_tables
from rnf_core.bench.trial import Trial, paper_trial
from rnf_core.detect.methods import scorer

READINGS = {
    "d · √s (default)": lambda d, s: d * np.sqrt(s),
    "d · s": lambda d, s: d * s,
    "d · s^¼": lambda d, s: d * s**0.25,
    "d · log(1 + s)": lambda d, s: d * np.log1p(s),
    "d + s/2": lambda d, s: d + s / 2,
    "√(d² + s²/3)": lambda d, s: np.sqrt(d**2 + s**2 / 3),
    "d alone (ignores s)": lambda d, s: d,
}


def compare(trial: Trial) -> list[dict[str, Any]]:
    wrong = trial.corrupted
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
                "average precision": average_precision_score(wrong, score) if wrong.any() else np.nan,
                "γ": removed.mean(),
                "MSE": np.mean([trial.error(m, removed) for m in MODELS]),
            }
            for name, (score, removed) in found.items()
        ]


def means(tables: Tables, trials: Iterable[tuple[str, str, float, int]]) -> pd.DataFrame:
    made = (paper_trial(*tables[place[0]], Protocol().most_rows, *place) for place in trials)
    lines = [line for lines in Parallel(-1)(map(delayed(compare), made)) for line in lines]
    table = pd.DataFrame(lines).groupby("reading", sort=False).mean()
    return table.assign(MSE=table["MSE"] / table.loc["nof", "MSE"]).dropna(axis=1)


if __name__ == "__main__":
    loaded = load_tables(parser(__doc__).parse_args().data / "tables")
    # Every table meets every noise, and the four rates take turns.
    noisy = [
        (table, noise, (1 + (t + n) % 4) / 10, 0)
        for (t, table), (n, noise) in product(enumerate(loaded), enumerate(PAPER_NOISES))
    ]
    show("Readings of step 4; MSE as a share of the unfiltered", means(loaded, noisy))
    show("With no noise added", means(loaded, product(loaded, ["normal-1"], [0], range(2))))
