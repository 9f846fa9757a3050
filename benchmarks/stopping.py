"""A truthful reviewer on tables with planted errors: is "about N remain" right, and does learning help?"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import parser, show
from joblib import Parallel, delayed
from scipy.stats import betabinom

from rnf_core.base.labels import precision, round_to
from rnf_core.base.parallel import one_core
from rnf_core.bench.noise import corrupt
from rnf_core.bench.runner import load_tables
from rnf_core.bench.trial import seed_of
from rnf_core.data.dataset import Dataset
from rnf_core.data.encode import Features
from rnf_core.findings.pipeline import rank
from rnf_core.review.learning import rank_with_verdicts
from rnf_core.review.stopping import remaining_errors, spot_check_rows
from rnf_core.score.settings import Settings

ROWS = 1_000
CASES = [("swap", 0.05), ("uniform-1.5", 0.1), ("normal-1", 0.2), ("two-sided", 0.03)]
RESCORE_AFTER = (0.5, 1, 2)  # reviews, as multiples of the number of errors


def simulate(
    table: str, features: Features, labels: np.ndarray, noise: str, rate: float, seed: int
) -> list[dict[str, Any]]:
    rng = np.random.default_rng(seed_of(table, noise, seed))
    rows = rng.permutation(len(labels))[:ROWS]
    truth = labels[rows]
    noisy = corrupt(truth, noise, rate, rng, truth.std())
    noisy = np.where(noisy == truth, truth, round_to(noisy, precision(truth)))
    wrong, lines = noisy != truth, []
    dataset = Dataset(pd.DataFrame(index=range(len(rows))), "label", noisy, {}, [], {}, features.take(rows))

    def verdicts(reviewed: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(
            {"action": np.where(wrong[reviewed], "correct", "keep"), "value": truth[reviewed]}, reviewed
        )

    def reviews_to_find_most(order: np.ndarray) -> int:
        return int(np.searchsorted(wrong[order].cumsum(), 0.8 * wrong.sum())) + 1

    with one_core():
        ranking = rank(dataset, Settings())
        for top in (len(rows) // 40, len(rows) // 14, len(rows) // 7):
            reviewed = np.r_[ranking.order[:top], spot_check_rows(ranking, ranking.order[:top], seed)]
            estimate, left = remaining_errors(ranking, verdicts(reviewed)), np.delete(wrong, reviewed).sum()
            # The same effort spent on a random sample, with Jeffreys' prior.
            found = wrong[rng.permutation(len(rows))[: len(reviewed)]].sum()
            low, high = betabinom.ppf(
                [0.05, 0.95], len(rows) - len(reviewed), found + 0.5, len(reviewed) - found + 0.5
            )
            lines.append(
                {
                    "interval holds": float(estimate.low <= left <= estimate.high),
                    "width": estimate.high - estimate.low,
                    "width, random sampling": high - low,
                }
            )
        order = ranking.order
        for multiple in RESCORE_AFTER:
            reviewed = order[: round(multiple * wrong.sum())]
            if reviews_to_find_most(order) > len(reviewed):
                learnt = rank_with_verdicts(
                    dataset, verdicts(reviewed), partial(rank, settings=Settings())
                ).order
                order = np.r_[reviewed, learnt[~np.isin(learnt, reviewed)]]
    lines[0] |= {
        "errors": wrong.sum(),
        "reviews": reviews_to_find_most(ranking.order),
        "reviews, learning": reviews_to_find_most(order),
        "reviews, random order": 0.8 * len(rows),
    }
    return [line | {"case": f"{rate:.0%} {noise}"} for line in lines]


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--seed", type=int, default=0)
    arguments = options.parse_args()
    tables = load_tables(arguments.data / "tables")
    runs = Parallel(-1)(
        delayed(simulate)(name, *data, *case, arguments.seed)
        for name, data in tables.items()
        for case in CASES
    )
    results = pd.DataFrame([line for run in runs for line in run])
    results = pd.concat([results, results.assign(case="all")]).groupby("case")
    show(
        "The 90% interval for remaining errors",
        results.agg({"interval holds": "mean", "width": "median", "width, random sampling": "median"}),
    )
    show(
        "Mean reviews to find 80% of the errors",
        results[["errors", "reviews", "reviews, learning", "reviews, random order"]].mean(),
    )
