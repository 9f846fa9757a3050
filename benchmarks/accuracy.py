"""The hard suite beside cleanlab, then real label errors, then price slips."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import calibration, parser, show
from joblib import Parallel, delayed
from sklearn.metrics import average_precision_score, f1_score

from rnf_core import audit
from rnf_core.base.labels import precision, round_to
from rnf_core.base.parallel import one_core
from rnf_core.bench import corrected
from rnf_core.bench.corrected import datalab, out_of_fold
from rnf_core.bench.noise import corrupt
from rnf_core.bench.runner import load_tables
from rnf_core.bench.trial import Trial, seed_of, split
from rnf_core.detect.contract import LIKELY, Problem
from rnf_core.detect.methods import scorer
from rnf_core.detect.selection import noise_levels
from rnf_core.features.encode import Features

CASES = {
    "none": ("swap", 0),
    "5% swapped": ("swap", 0.05),
    "10% uniform": ("uniform-1.5", 0.1),
    "20% normal": ("normal-1", 0.2),
    "30% two-sided": ("two-sided", 0.3),
    "40% Laplace": ("laplace-1.5", 0.4),
}
PEERS = ["cleanlab, features", "cleanlab, boosted"]


def _error_ratios(ratios: list[float]) -> dict[str, float]:
    return {"MSE, geometric": np.log(ratios).mean(), "MSE, arithmetic": np.mean(ratios)}


def hard_trial(
    table: str, features: Features, labels: np.ndarray, case: str, rounded: bool, peers: bool
) -> tuple[list[dict[str, Any]], np.ndarray, np.ndarray]:
    train, test = split(len(labels), 1_500, seed_of(table))
    truth, unit = labels[train], labels[train].std()
    noisy = corrupt(truth, *CASES[case], np.random.default_rng(seed_of(table, case)), unit)
    if rounded:
        noisy = np.where(noisy == truth, truth, round_to(noisy, precision(truth)))
    problem, wrong = Problem(features.take(train), noisy, np.arange(len(train))), noisy != truth
    values = problem.features.values
    # The test models get labels in standard deviations, which SVR's defaults assume.
    scaled = [(each - truth.mean()) / unit for each in (noisy, truth, labels[test])]
    trial = Trial(Problem.of(values, scaled[0]), scaled[1], features.values[test], scaled[2])

    with one_core():
        auto = scorer("auto")(problem)
        found = {"auto": (auto.score, auto.probability >= LIKELY, auto.removed)}
        if peers:
            rnf = scorer("rnf")(problem)
            found |= {"rnf": (rnf.score, rnf.removed, rnf.removed), "oracle": (wrong, wrong, wrong)}
            inputs = {"features": values}, {"pred_probs": out_of_fold(values, noisy)}
            for peer, given in zip(PEERS, inputs, strict=True):
                score, flags = datalab(noisy, **given)
                found[peer] = (score, flags, flags)
        unfiltered = {
            model: trial.error(model, np.zeros(len(train), bool)) for model in ("knn", "svr", "forest")
        }
        lines = [
            {
                "table": table,
                "case": case,
                "method": method,
                "average precision": average_precision_score(wrong, score) if wrong.any() else np.nan,
                "F1": f1_score(wrong, flags) if wrong.any() else np.nan,
                "flagged": flags.mean(),
                "removed": removed.mean(),
                **_error_ratios([trial.error(model, removed) / base for model, base in unfiltered.items()]),
            }
            for method, (score, flags, removed) in found.items()
        ]
    step = precision(truth)
    lines[0]["range holds"] = ((round_to(auto.low, step) <= truth) & (truth <= round_to(auto.high, step)))[
        ~wrong
    ].mean()
    if wrong.any():
        drawn, true = (
            noise_levels(noise[auto.order])[: len(train) // 2]
            for noise in (auto.noise, np.abs(noisy - truth))
        )
        lines[0] |= {
            "level gap": np.abs(drawn - true).mean(),
            "level correlation": np.corrcoef(drawn, true)[0, 1],
        }
    return lines, auto.probability, wrong


def hard_suite(folder: Path, rounded: bool, peers: bool, jobs: int) -> None:
    tables = load_tables(folder)
    runs = Parallel(jobs)(
        delayed(hard_trial)(name, *data, case, rounded, peers)
        for name, data in tables.items()
        for case in CASES
    )
    lines = pd.DataFrame([line for run in runs for line in run[0]])
    noisy, clean = lines[lines["case"] != "none"], lines[lines["case"] == "none"].groupby("method")
    summary = noisy.groupby("method")[["average precision", "F1", "MSE, geometric", "MSE, arithmetic"]].mean()
    summary[["no noise: flagged (median)", "removed (median)"]] = clean[["flagged", "removed"]].median()
    summary[["flagged (mean)", "MSE (geometric)"]] = clean[["flagged", "MSE, geometric"]].mean()
    summary[["MSE, geometric", "MSE (geometric)"]] = np.exp(summary[["MSE, geometric", "MSE (geometric)"]])
    show("Hard suite" + ", errors rounded to the label's precision" * rounded, summary)

    by_table = noisy.pivot_table("average precision", "table", "method").drop(
        columns="oracle", errors="ignore"
    )
    show("Average precision by table", by_table)
    if peers:
        better = by_table[PEERS].mean().idxmax()
        ratio = by_table["auto"].mean() / by_table[better].mean()
        behind = (by_table["auto"] < by_table[PEERS].max(axis=1)).sum()
        print(f"\nauto is {ratio:.2f} times '{better}', and behind either set-up on {behind} tables.")
    show("Calibration", calibration(*(np.concatenate([run[part] for run in runs]) for part in (1, 2))))
    show(
        "Share of right labels in their range",
        lines[["range holds"]].mean(),
    )
    show(
        "The drawn noise level against the true one, for γ up to 0.5",
        noisy.groupby("case")[["level gap", "level correlation"]].mean(),
    )


def real_errors(folder: Path) -> None:
    table = corrected.run(corrected.load(folder, None))
    show("Real errors, whole files", pd.concat([table, table.mean().to_frame("mean").T]))


def price_slips(path: Path) -> None:
    shares = {}
    for seed in range(5):
        rng, stones = np.random.default_rng(seed), pd.read_csv(path).sample(3_000, random_state=seed)
        prices, planted = stones.pop("target").to_numpy(float), rng.choice(3_000, 150, replace=False)
        prices[planted] *= rng.choice([0.1, 0.5, 2, 10], 150)
        shares[f"seed {seed}"] = audit(stones, prices).to_frame()["row"][:150].isin(planted).mean()
    show(
        "3,000 diamonds, 5% of prices times 0.1, 0.5, 2 or 10: share of the top 150 that are those",
        pd.Series(shares),
    )


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument(
        "--rounded", action="store_true", help="only the hard suite, with errors rounded like the labels"
    )
    options.add_argument("--no-peers", action="store_true", help="run the hard suite on auto alone")
    arguments = options.parse_args()
    hard_suite(arguments.data / "tables", arguments.rounded, not arguments.no_peers, arguments.jobs)
    if not arguments.rounded:
        real_errors(arguments.data / "real_errors")
        price_slips(arguments.data / "tables" / "diamonds.csv.gz")
