"""Does each 90% interval hold nine times in ten? A truthful reviewer works among planted errors."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import parser, show
from joblib import Memory, Parallel, delayed
from planted import TABLES, Case, cases

from rnf_core.base.parallel import one_core
from rnf_core.bench.trial import seed_of
from rnf_core.detect.selection import noise_levels
from rnf_core.detect.settings import Settings
from rnf_core.explain.ranking import Ranking
from rnf_core.explain.summary import Estimate
from rnf_core.pipeline import rank
from rnf_core.report.uncertainty import noise_band
from rnf_core.review.decisions import Action, Via
from rnf_core.review.learning import with_verdicts
from rnf_core.review.outlook import Outlook
from rnf_core.review.stopping import queue_order, spot_check_rows
from rnf_core.review.tally import tally

STAGES = (0, 0.025, 0.07, 0.14, 0.4)  # the shares of the rows after which the estimate is taken
SPOT_CHECKED_AT = 2  # the stage whose spot check is kept while the reviewer goes on
RESCORED = ("10% swapped", "5% typos", "4% large, 20% small")
Line = dict[str, Any]


class Reviewer:
    def __init__(self, case: Case) -> None:
        self.truth, self.wrong = case.truth, case.dataset.labels != case.truth

    def log(self, rows: np.ndarray, spot_check: np.ndarray) -> pd.DataFrame:
        lines = {
            "row": rows,
            "action": np.where(self.wrong[rows], Action.CORRECT, Action.KEEP),
            "value": np.where(self.wrong[rows], self.truth[rows], np.nan),
            "via": np.where(np.isin(rows, spot_check), Via.SPOT_CHECK, Via.QUEUE),
        }
        return pd.DataFrame(lines).assign(reviewer="me", settles=False, undone=False, cause=None, note="")

    def outlook(self, ranking: Ranking, rows: np.ndarray, spot_check: np.ndarray) -> Outlook:
        return tally(ranking, self.log(rows, spot_check), spot_check=spot_check.tolist()).outlook

    def remaining(self, when: str, ranking: Ranking, rows: np.ndarray, spot_check: np.ndarray) -> Line:
        left = np.delete(self.wrong, rows).sum()
        return _judged(f"remaining, {when}", self.outlook(ranking, rows, spot_check).remaining, left)

    def reviews_to_find_most(self, order: np.ndarray) -> int:
        return int(np.searchsorted(self.wrong[order].cumsum(), 0.8 * self.wrong.sum())) + 1


def _judged(what: str, estimate: Estimate | None, errors: int, covered: int | None = None) -> Line:
    """`covered` is how many of the errors the upper end says that it covers, if not all."""
    line: Line = {"what": what, "errors": errors, "shown": estimate is not None}
    if estimate is None:
        return line
    high = np.inf if estimate.high is None else estimate.high
    holds = estimate.low <= errors and (errors if covered is None else covered) <= high
    width = np.nan if estimate.high is None else high - estimate.low
    return line | {"holds": float(holds), "low": estimate.low, "width": width}


def going_on(ranking: Ranking, reviewed: np.ndarray) -> np.ndarray:
    order = queue_order(ranking)
    return np.r_[reviewed, order[~np.isin(order, reviewed)]]


def scored(case: Case, method: str, log: pd.DataFrame | None) -> Ranking:
    with one_core():
        plain = rank(case.dataset, Settings(method))
        return plain if log is None else with_verdicts(plain, case.dataset, log.set_index("row"))


def before_any_verdict(ranking: Ranking, reviewer: Reviewer) -> list[Line]:
    nothing, errors = np.empty(0, dtype=int), reviewer.wrong.sum()
    count = reviewer.outlook(ranking, nothing, nothing).total
    low, high, labels = (ranking.column(name) for name in ("low", "high", "label"))
    size = np.abs(labels - reviewer.truth)
    inside = (low <= reviewer.truth) & (reviewer.truth <= high)
    lines = [
        _judged("count, as it is worded", count, errors, np.sum(size > (high - low) / 2)),
        _judged("count, against errors of every size", count, errors),
        {"what": "range, right labels", "shown": True, "holds": inside[~reviewer.wrong].mean()},
    ]
    if errors:
        lines.append(
            {"what": "range, wrong labels' truth", "shown": True, "holds": inside[reviewer.wrong].mean()}
        )
    if errors and (band := noise_band(ranking)):
        level, cut = noise_levels(size[ranking.order]), ranking.count or ranking.scored // 20
        holds = band["low"][cut] <= level[cut] <= band["high"][cut]
        lines.append({"what": "band, at the chosen cut", "shown": True, "holds": float(holds)})
    return lines


def simulate(case: Case, method: str, cache: Path | None, seed: int) -> list[Line]:
    score = partial(Memory(cache, verbose=0).cache(scored), case, method)
    reviewer, ranking = Reviewer(case), score(None)
    rng = np.random.default_rng(seed_of(case.table, case.errors, case.is_blurred, seed))
    order, tops = queue_order(ranking), [round(share * ranking.scored) for share in STAGES]
    lines, samples = before_any_verdict(ranking, reviewer), []
    for top in tops:
        samples.append(sample := spot_check_rows(ranking, order[:top], int(rng.integers(2**31))))
        lines.append(reviewer.remaining("no spot check", ranking, order[:top], order[:0]))
        lines.append(reviewer.remaining("spot check", ranking, np.r_[order[:top], sample], sample))

    sample = samples[SPOT_CHECKED_AT]
    reviewed = np.r_[order[: tops[SPOT_CHECKED_AT]], sample]
    onward = going_on(ranking, reviewed)
    for top in tops[SPOT_CHECKED_AT + 1 :]:
        lines.append(
            reviewer.remaining("further down the queue", ranking, onward[: top + len(sample)], sample)
        )
    if case.errors in RESCORED and not case.is_blurred:
        learnt = score(reviewer.log(reviewed, sample))
        relearnt = going_on(learnt, reviewed)
        for top in tops[SPOT_CHECKED_AT:]:
            lines.append(reviewer.remaining("scored again", learnt, relearnt[: top + len(sample)], sample))
        efforts = map(reviewer.reviews_to_find_most, (onward, relearnt))
        lines[0] |= dict(zip(("reviews", "reviews, scored again"), efforts, strict=True))
        lines[0]["reviews, random order"] = 0.8 * ranking.scored
    explained = next(check.figures.get("explained", 0) for check in ranking.checks if "Predict" in check.name)
    features = "strong" if explained >= 0.8 else "fair" if explained >= 0.4 else "weak"
    return [line | {"table": case.table, "planted": case.errors, "features": features} for line in lines]


def report(results: pd.DataFrame) -> None:
    results = results.astype({"shown": float})
    figures = {"runs": ("shown", "size"), "shown": ("shown", "mean"), "holds": ("holds", "mean")}
    medians = {name: (name, "median") for name in ("errors", "low", "width")}
    show("How often each is shown, and holds", results.groupby("what", sort=False).agg(**figures, **medians))
    show("How often it holds, by errors", results.pivot_table("holds", "what", "planted", sort=False).T)
    missed = results[results["holds"] == 0]
    show("Misses, by table", pd.crosstab(missed["table"], missed["what"]))
    shown = results[results["shown"] > 0].groupby(["what", "features"]).agg(**medians)
    show("By features", results.groupby(["what", "features"]).agg(**figures).join(shown))
    counts = results[(results["what"] == "count, as it is worded") & (results["features"] == "strong")]
    show("The count on strong features", counts.groupby("planted", sort=False).agg(**medians))
    show("Reviews needed to find 80% of the errors", results.filter(like="reviews").mean())


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--part", choices=TABLES, default="held out")
    options.add_argument("--seed", type=int, default=0)
    options.add_argument("--method", default="auto")
    options.add_argument(
        "--cache", type=Path, help="keep the scorings here; empty it when the scorer changes"
    )
    arguments = options.parse_args()
    runs = Parallel(arguments.jobs)(
        delayed(simulate)(case, arguments.method, arguments.cache, arguments.seed)
        for case in cases(arguments.part, arguments.data, arguments.seed)
    )
    report(pd.DataFrame([line for run in runs for line in run]))
