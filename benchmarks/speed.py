"""Time and peak memory beside the peers. Each case runs in a fresh process, on synthetic data."""

import argparse
import multiprocessing
import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import show
from latency import dashboard_latency
from sklearn.datasets import make_friedman1
from sklearn.metrics import average_precision_score
from sklearn.neighbors import KNeighborsRegressor

from rnf_core import audit
from rnf_core.bench.corrected import datalab, out_of_fold
from rnf_core.bench.noise import corrupt

PAPER_SHAPE = (18_424, 4_096)
Case = dict[str, Any]


def make_data(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    if columns < 1_000:
        return make_friedman1(rows, columns, noise=1, random_state=0)
    rng = np.random.default_rng(0)  # like a network's activations: few causes, and no negative values
    causes = rng.standard_normal((rows, 40), np.float32)
    matrix = causes @ rng.standard_normal((40, columns), np.float32)
    return np.maximum(matrix, 0, out=matrix), 40 + 10 * causes[:, 0].astype(float) + rng.normal(0, 3, rows)


def residual_score(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    from cleanlab.regression.rank import get_label_quality_scores

    return -get_label_quality_scores(labels, out_of_fold(values, labels), method="residual")


RUNNERS: dict[str, Callable[[np.ndarray, np.ndarray], Any]] = {
    "auto": audit,
    "rnf": lambda values, labels: audit(values, labels, method="rnf"),
    "rnf, 5 rounds": lambda values, labels: audit(values, labels, method="rnf", rounds=5),
    "scikit-learn, 5 rounds": lambda values, labels: audit(
        values, labels, method="rnf", rounds=5, model=KNeighborsRegressor(3)
    ),
    "cleanlab, residual": residual_score,
    "cleanlab, Datalab": lambda values, labels: datalab(labels, pred_probs=out_of_fold(values, labels))[0],
}


def peak_megabytes() -> float:
    """Linux only. `getrusage` would include the parent's peak."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def measure(runner: str, rows: int, columns: int) -> Case:
    values, truth = make_data(rows, columns)
    labels = corrupt(truth, "normal-1", 0.1, np.random.default_rng(0), truth.std())
    RUNNERS[runner](values[:200, :10], labels[:200])  # nobody's imports are timed
    start, cpu = time.perf_counter(), time.process_time()
    result = RUNNERS[runner](values, labels)
    seconds, scores = time.perf_counter() - start, getattr(result, "scores", result)
    return {
        "seconds": seconds,
        "cores used": (time.process_time() - cpu) / seconds,
        "peak MB": peak_megabytes(),
        "average precision": average_precision_score(labels != truth, scores),
        "scores": scores,
        "notes": [note for note in getattr(result, "warnings", ()) if "approximate" in note],
    }


def run(runner: str, rows: int, columns: int) -> Case:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        case = pool.submit(measure, runner, rows, columns).result()
    figures = ", ".join(f"{name} {value:,.3f}" for name, value in case.items() if isinstance(value, float))
    print(f"{rows:,} × {columns:,}, {runner}: {figures}", *case["notes"], flush=True)
    return case


def paper_size() -> dict[str, float]:
    ours, peer, auto = (
        run(name, *PAPER_SHAPE) for name in ("rnf, 5 rounds", "scikit-learn, 5 rounds", "auto")
    )
    return {
        "paper's size: scikit-learn's time over RNF's": peer["seconds"] / ours["seconds"],
        "paper's size: share of rows with the same score": np.isclose(ours["scores"], peer["scores"]).mean(),
        "paper's size: RNF's peak memory over the matrix": ours["peak MB"] / (4e-6 * np.prod(PAPER_SHAPE)),
        "paper's size: auto's time over one scikit-learn round": auto["seconds"] / (peer["seconds"] / 5),
    }


def tables() -> dict[str, float]:
    small, tuned = run("auto", 5_000, 20), run("cleanlab, Datalab", 5_000, 20)
    # The two are close and a shared machine is noisy, so they take turns, and each counts by its median run.
    turns = [(run("auto", 100_000, 20), run("cleanlab, residual", 100_000, 20)) for _ in range(5)]
    medium, peer = (sorted(runs, key=itemgetter("seconds"))[2] for runs in zip(*turns, strict=True))
    large = run("auto", 1_000_000, 20)
    return {
        "5,000 × 20: auto's time over tuned Datalab's": small["seconds"] / tuned["seconds"],
        "100,000 × 20: auto's time over cleanlab's": medium["seconds"] / peer["seconds"],
        "100,000 × 20: auto's average precision over cleanlab's": medium["average precision"]
        / peer["average precision"],
        "auto, 100,000 to 1,000,000: time": large["seconds"] / medium["seconds"],
        "auto, 100,000 to 1,000,000: peak memory": large["peak MB"] / medium["peak MB"],
    }


def growth() -> dict[str, float]:
    medium, large = run("rnf", 100_000, 10), run("rnf", 1_000_000, 10)
    return {"RNF, 100,000 to 1,000,000: time (n log n is 12)": large["seconds"] / medium["seconds"]}


def start_up() -> dict[str, float]:
    def seconds(*arguments: str) -> float:
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        return time.perf_counter() - start

    return {
        "rnf --help over importing pandas": seconds("-m", "rnf_core", "--help")
        / seconds("-c", "import pandas")
    }


PARTS = {
    "start": start_up,
    "tables": tables,
    "paper": paper_size,
    "growth": growth,
    "dashboard": dashboard_latency,
}

if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    show(
        "Ratios",
        pd.Series(
            {name: value for part in options.parse_args().only for name, value in PARTS[part]().items()}
        ),
    )
