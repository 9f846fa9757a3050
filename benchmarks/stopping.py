"""A truthful reviewer among planted errors: is "about N remain" right, before and after rescoring?"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import parser, show
from joblib import Memory, Parallel, delayed
from scipy.stats import betabinom

from rnf_core.base.labels import precision, round_to
from rnf_core.base.parallel import one_core
from rnf_core.bench.noise import corrupt
from rnf_core.bench.runner import load_tables
from rnf_core.bench.trial import seed_of
from rnf_core.data.dataset import Dataset
from rnf_core.data.encode import Features
from rnf_core.findings.pipeline import rank
from rnf_core.findings.ranking import Ranking
from rnf_core.review.decisions import Action, Via
from rnf_core.review.learning import rank_with_verdicts
from rnf_core.review.stopping import queue_order, spot_check_rows
from rnf_core.review.tally import tally
from rnf_core.score.settings import Settings

ROWS = 1_000
SMALL = 0.1  # in deviations of the label: far too small for any score to see
CASES = {  # each part is a noise, its share of the rows and its size
    "5% swap": [("swap", 0.05, 1)],
    "10% uniform-1.5": [("uniform-1.5", 0.1, 1)],
    "20% normal-1": [("normal-1", 0.2, 1)],
    "3% two-sided": [("two-sided", 0.03, 1)],
    "2% large, 5% small": [("two-sided", 0.02, 1), ("two-sided", 0.05, SMALL)],
    "4% large, 20% small": [("two-sided", 0.04, 1), ("two-sided", 0.2, SMALL)],
    "40% small": [("two-sided", 0.4, SMALL)],
}
STAGES = (0.025, 0.07, 0.14)  # the shares of the rows after which the estimate is taken
SPOT_CHECKS = 5  # drawn for each stage, since they cost no scoring
RESCORED_AT = 1  # the stage


class Reviewer:
    def __init__(self, truth: np.ndarray, labels: np.ndarray) -> None:
        self.truth, self.wrong = truth, labels != truth

    def log(self, rows: np.ndarray, spot_check: np.ndarray) -> pd.DataFrame:
        lines = {
            "row": rows,
            "action": np.where(self.wrong[rows], Action.CORRECT, Action.KEEP),
            "value": np.where(self.wrong[rows], self.truth[rows], np.nan),
            "via": np.where(np.isin(rows, spot_check), Via.SPOT_CHECK, Via.QUEUE),
        }
        return pd.DataFrame(lines).assign(reviewer="me", settles=False, undone=False, cause=None, note="")

    def estimate(self, ranking: Ranking, rows: np.ndarray, spot_check: np.ndarray) -> dict[str, float]:
        remaining = tally(ranking, self.log(rows, spot_check), spot_check=spot_check.tolist()).remaining
        assert remaining is not None
        left = np.delete(self.wrong, rows).sum()
        return {
            "holds": float(remaining.low <= left <= remaining.high),
            "width": remaining.high - remaining.low,
        }

    def reviews_to_find_most(self, order: np.ndarray) -> int:
        return int(np.searchsorted(self.wrong[order].cumsum(), 0.8 * self.wrong.sum())) + 1


def going_on(ranking: Ranking, reviewed: np.ndarray) -> np.ndarray:
    order = queue_order(ranking)
    return np.r_[reviewed, order[~np.isin(order, reviewed)]]


def scored(features: Features, labels: np.ndarray, method: str, log: pd.DataFrame | None) -> Ranking:
    dataset = Dataset(pd.DataFrame(index=range(len(labels))), "label", labels, {}, [], {}, features)
    score = partial(rank, settings=Settings(method))
    with one_core():
        return score(dataset) if log is None else rank_with_verdicts(dataset, log.set_index("row"), score)


def simulate(
    table: str, features: Features, labels: np.ndarray, case: str, seed: int, method: str, cache: Path | None
) -> list[dict[str, Any]]:
    rng = np.random.default_rng(seed_of(table, case, seed))
    rows = rng.permutation(len(labels))[:ROWS]
    noisy = truth = labels[rows]
    for noise, rate, size in CASES[case]:
        noisy = corrupt(noisy, noise, rate, rng, size * truth.std())
    step = precision(truth)
    moved = np.sign(noisy - truth) * np.maximum(np.abs(noisy - truth), step)  # or rounding would mend it
    noisy = np.where(noisy == truth, truth, round_to(truth + moved, step))
    score = partial(Memory(cache, verbose=0).cache(scored), features.take(rows), noisy, method)
    reviewer, ranking, lines = Reviewer(truth, noisy), score(None), []
    order, tops = queue_order(ranking), [round(share * len(rows)) for share in STAGES]

    for top in tops:
        for _ in range(SPOT_CHECKS):
            sample = spot_check_rows(ranking, order[:top], int(rng.integers(2**31)))
            reviewed = np.r_[order[:top], sample]
            # The same effort spent on a random sample, with Jeffreys' prior.
            found = reviewer.wrong[rng.permutation(len(rows))[: len(reviewed)]].sum()
            rest, shape = len(rows) - len(reviewed), (found + 0.5, len(reviewed) - found + 0.5)
            width = {"width, random sampling": np.ptp(betabinom.ppf([0.05, 0.95], rest, *shape))}
            lines.append({"when": "before"} | reviewer.estimate(ranking, reviewed, sample) | width)
        lines.append({"when": "no spot check"} | reviewer.estimate(ranking, order[:top], order[:0]))

    sample = spot_check_rows(ranking, order[: tops[RESCORED_AT]], int(rng.integers(2**31)))
    reviewed = np.r_[order[: tops[RESCORED_AT]], sample]
    learnt = score(reviewer.log(reviewed, sample))
    onward = going_on(learnt, reviewed)
    for number in range(SPOT_CHECKS):
        if number:  # the first was made before the rescoring, and the others after it
            sample = spot_check_rows(learnt, order[: tops[RESCORED_AT]], int(rng.integers(2**31)))
        so_far = np.r_[order[: tops[RESCORED_AT]], sample]
        for more in (0, tops[RESCORED_AT]):
            done = going_on(learnt, so_far)[: len(so_far) + more]
            lines.append({"when": "after"} | reviewer.estimate(learnt, done, sample))
    misses = [
        np.abs(each.column("suggested") - truth)[onward[len(reviewed) :]].mean() for each in (ranking, learnt)
    ]
    lines[0] |= {
        "errors": reviewer.wrong.sum(),
        "reviews": reviewer.reviews_to_find_most(going_on(ranking, reviewed)),
        "reviews, rescored": reviewer.reviews_to_find_most(onward),
        "reviews, random order": 0.8 * len(rows),
        "suggestions' miss, rescored": misses[1] / misses[0],
    }
    return [line | {"case": case} for line in lines]


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--seeds", type=int, nargs="+", default=[0])
    options.add_argument("--tables", nargs="+", help="only these")
    options.add_argument("--method", default="auto")
    options.add_argument(
        "--cache", type=Path, help="keep the scorings here; empty it when the scorer changes"
    )
    arguments = options.parse_args()
    runs = Parallel(-1)(
        delayed(simulate)(name, *data, case, seed, arguments.method, arguments.cache)
        for name, data in load_tables(arguments.data / "tables").items()
        if name in (arguments.tables or [name])
        for case in CASES
        for seed in arguments.seeds
    )
    results = pd.DataFrame([line for run in runs for line in run])
    results = pd.concat([results, results.assign(case="all")])
    holds = results.pivot_table("holds", "case", "when", sort=False)
    show("How often the 90% interval holds the remaining errors, before and after rescoring", holds)
    before = results[results["when"] == "before"].groupby("case", sort=False)
    show("Its median width", before[["width", "width, random sampling"]].median())
    efforts = ["errors", "reviews", "reviews, rescored", "reviews, random order"]
    show("Mean reviews to find 80% of the errors", before[efforts].mean())
    show(
        "The suggestions' miss after rescoring, as a share of before",
        before["suggestions' miss, rescored"].mean(),
    )
