"""Errors as people make them, on labels of many shapes, beside cleanlab and two few-line scores."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import calibration, parser, show
from joblib import Memory, Parallel, delayed
from labels import DEVELOPMENT, HELD_OUT, Source, load
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import average_precision_score

from rnf_core.base.parallel import one_core
from rnf_core.bench.corrected import datalab, out_of_fold
from rnf_core.bench.noise import PlantedTypo, mistype
from rnf_core.bench.trial import seed_of
from rnf_core.detect.contract import LIKELY
from rnf_core.detect.methods import scorer
from rnf_core.detect.problem import scored_problem
from rnf_core.detect.settings import Settings
from rnf_core.explain.rows import row_table
from rnf_core.explain.typos import ErrorKind
from rnf_core.features.dataset import Dataset

RATES = (0.005, 0.02, 0.1)
TYPOS = {
    "development": (PlantedTypo.DOUBLED, PlantedTypo.REPLACED, PlantedTypo.POINT),
    "held out": (PlantedTypo.DROPPED, PlantedTypo.SWAPPED, PlantedTypo.COPIED),
}
DRAWS = 2  # the middle bands of probability hold few rows. Average precision is from the first draw
PEERS = ["median distance", "asinh trees", "cleanlab"]


class Case(NamedTuple):
    table: str
    typos: str
    rate: float
    dataset: Dataset
    truth: np.ndarray
    planted: np.ndarray
    draw: int = 0


def cases(sources: dict[str, Source], typos: list[str], folder: Path, draws: int) -> Iterator[Case]:
    for name, source in sources.items():
        clean = load(name, source, folder)
        yield Case(name, "none", 0, clean, clean.labels, np.full(len(clean.labels), "", dtype=object))
        for kinds, rate, draw in product(typos, RATES, range(draws)):
            rng = np.random.default_rng(seed_of(name, kinds, rate) + draw)
            noisy, planted = mistype(clean.labels, TYPOS[kinds], rate, rng)
            yield Case(name, kinds, rate, replace(clean, labels=noisy), clean.labels, planted, draw)


def peer_scores(values: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    bent, trees = np.arcsinh(labels), HistGradientBoostingRegressor(loss="absolute_error", random_state=0)
    scores = (
        np.abs(labels - np.median(labels)),
        np.abs(bent - out_of_fold(values, bent, trees)),
        datalab(labels, pred_probs=out_of_fold(values, labels))[0],
    )
    return dict(zip(PEERS, scores, strict=True))


def trial(case: Case, cache: Memory) -> pd.DataFrame:
    """A line for each row: what was planted, what the detector says, and the peers' scores."""
    with one_core():
        problem, rows = scored_problem(case.dataset, Settings("auto"))
        table = row_table(case.dataset, problem, scorer("auto")(problem), rows)
        is_compared = case.rate and not case.draw
        peers = cache.cache(peer_scores)(problem.features.values, problem.labels) if is_compared else {}
    facts = {name: getattr(case, name) for name in ("table", "typos", "rate", "truth", "planted", "draw")}
    return table.assign(**facts, **peers, auto=table["score"], wrong=case.planted != "")


def report(title: str, rows: pd.DataFrame) -> None:
    noisy, clean = rows[rows["rate"] > 0], rows[rows["rate"] == 0]
    runs = (
        noisy[noisy["draw"] == 0]
        .groupby(["table", "typos", "rate"], sort=False)
        .apply(
            lambda run: pd.Series(
                {name: average_precision_score(run["wrong"], run[name]) for name in ["auto", *PEERS]}
            )
        )
    )
    by_table = runs.groupby("table", sort=False).mean()
    by_table["lead"] = by_table["auto"] - by_table[PEERS].max(axis=1)
    by_table["flagged, none planted"] = (clean["probability"] >= LIKELY).groupby(clean["table"]).mean()
    show(f"{title}: average precision", pd.concat([by_table, by_table.mean().to_frame("mean").T]))
    show("By kind and rate of error", runs.groupby(["typos", "rate"]).mean())
    print(f"\nauto is {runs['auto'].mean() / runs[PEERS].mean().max():.3f} times the best of the others.")
    for typos, part in (*noisy.groupby("typos"), ("all", noisy)):
        show(f"Calibration, {typos} typos", calibration(part["probability"], part["wrong"]))
        show(f"Named causes, {typos} typos", _causes(part))
    safe = rows[rows["is_safe"]]
    print(
        f"\n{len(safe)} safe to apply, for {rows['wrong'].sum()} errors; {(~safe['wrong']).sum()} of "
        f"them on labels with nothing planted, of {(~rows['wrong']).sum()}."
    )


def _causes(rows: pd.DataFrame) -> pd.DataFrame:
    """A cause is the planted one if it has its name or undoes it exactly, as when 440 doubles its 0."""
    names = {
        PlantedTypo.DOUBLED: [ErrorKind.DOUBLED_DIGIT, ErrorKind.ABOUT_TENFOLD],
        PlantedTypo.DROPPED: [ErrorKind.MISSING_DIGIT, ErrorKind.ABOUT_TENFOLD],
        PlantedTypo.SWAPPED: [ErrorKind.SWAPPED_DIGITS],
        PlantedTypo.REPLACED: [ErrorKind.WRONG_DIGIT],
        PlantedTypo.POINT: [ErrorKind.POWER_OF_TEN, ErrorKind.ABOUT_TENFOLD],
        PlantedTypo.COPIED: [ErrorKind.COPIED],
    }
    named = rows[~rows["error_kind"].isin(["", ErrorKind.ODD_FEATURE])]
    exact = np.isclose(named["suggested"], named["truth"]) & named["wrong"]
    alike = [
        kind in names.get(typo, []) for kind, typo in zip(named["error_kind"], named["planted"], strict=True)
    ]
    marks = pd.DataFrame(
        {
            "named": 1,
            "planted": exact | np.array(alike, dtype=bool),
            "exact": exact,
            "right label": ~named["wrong"],
        }
    )
    counts = marks.groupby(named["error_kind"]).sum()
    counts.loc["all"] = counts.sum()
    return counts.assign(share=counts["planted"] / counts["named"])


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--development", action="store_true", help="leave out all that is held out")
    options.add_argument(
        "--held-out", nargs="+", choices=TYPOS, help="only the held-out labels, with these typos"
    )
    options.add_argument("--cache", type=Path, help="a folder in which to keep the peers' scores")
    arguments = options.parse_args()
    memory = Memory(arguments.cache, verbose=0)
    parts = {"Development": (DEVELOPMENT, ["development"], 1), "Held out": (HELD_OUT, list(TYPOS), DRAWS)}
    if arguments.development:
        del parts["Held out"]
    elif arguments.held_out:
        parts = {"Held out": (HELD_OUT, arguments.held_out, DRAWS)}
    for part, (sources, kinds, draws) in parts.items():
        trials = (delayed(trial)(case, memory) for case in cases(sources, kinds, arguments.data, draws))
        report(part, pd.concat(Parallel(arguments.jobs)(trials), ignore_index=True))
