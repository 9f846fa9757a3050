"""Time and peak memory beside the peers. Each case runs in a fresh process, on synthetic data."""

import argparse
import multiprocessing
import re
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import show
from PIL import Image
from sklearn.datasets import make_friedman1
from sklearn.metrics import average_precision_score
from sklearn.neighbors import KNeighborsRegressor

from rnf_core import audit
from rnf_core.base.progress import silent
from rnf_core.bench.corrected import datalab, out_of_fold
from rnf_core.bench.noise import corrupt
from rnf_core.features.pictures import network
from rnf_core.features.pictures.album import embed_album
from rnf_core.features.pictures.presets import BEST, resolved
from rnf_core.io.pictures.images import FileSet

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
    return {
        "5,000 × 20: auto's time over tuned Datalab's": small["seconds"] / tuned["seconds"],
        "100,000 × 20: auto's time over cleanlab's": medium["seconds"] / peer["seconds"],
        "100,000 × 20: auto's average precision over cleanlab's": medium["average precision"]
        / peer["average precision"],
    }


def growth() -> dict[str, float]:
    medium, large = run("rnf", 100_000, 10), run("rnf", 1_000_000, 10)
    return {"RNF, 100,000 to 1,000,000: time (n log n is 12)": large["seconds"] / medium["seconds"]}


def verdicts() -> dict[str, float]:
    ratios = {}
    for rows in (1_000, 100_000):
        values, truth = make_data(rows, 20)
        labels = corrupt(truth, "normal-1", 0.1, np.random.default_rng(0), truth.std())
        audit(values[:200], labels[:200])
        with tempfile.TemporaryDirectory() as scratch:
            start, result = time.perf_counter(), audit(values, labels)
            first, saved = time.perf_counter() - start, result.save("timed", workspace=scratch)
            top = saved.ranking.order[:100]
            saved.decide(top[labels[top] == truth[top]].tolist(), "keep")
            saved.decide(top[labels[top] != truth[top]].tolist(), "remove")
            start = time.perf_counter()
            saved.rescore()
            ratios[f"{rows:,} × 20: scoring again after 100 verdicts, over the audit"] = (
                time.perf_counter() - start
            ) / first
    return ratios


def photos() -> dict[str, float]:
    """Twelve megapixels each, with the grain that makes a camera's files slow to decode."""
    import torch

    rng, (model, recipe), count = np.random.default_rng(0), resolved(BEST), 96
    grain = rng.integers(0, 12, (3_000, 4_000, 3), np.uint8)
    processor, bare = network._load(model, network.model_revision(model), recipe.layers, None)
    pixels = torch.rand(network.batch_size(), 3, *[recipe.side or processor.size["height"]] * 2)

    def bare_seconds() -> float:
        start = time.perf_counter()
        with torch.inference_mode():
            bare(
                pixel_values=pixels.to(bare.device, bare.dtype), interpolate_pos_encoding=True
            ).last_hidden_state.cpu()
        return (time.perf_counter() - start) / len(pixels)

    with tempfile.TemporaryDirectory() as scratch:
        with zipfile.ZipFile(path := Path(scratch, "photos.zip"), "w") as archive:
            for number in range(count):
                scene = Image.fromarray(rng.integers(0, 240, (30, 40, 3), np.uint8)).resize(
                    (4_000, 3_000), Image.Resampling.BILINEAR
                )
                with archive.open(f"{number}.jpg", "w") as file:
                    Image.fromarray(np.asarray(scene) + grain).save(file, "JPEG", quality=90)
        files, before = FileSet(path), min(bare_seconds(), bare_seconds())
        start = time.perf_counter()
        embed_album(files, files.images, Path(scratch, "cache"), BEST, flips=False, progress=silent)
        ours, theirs = (time.perf_counter() - start) / count, (before + bare_seconds()) / 2
        print(
            f"Seconds a photo of {path.stat().st_size / count / 1e6:.1f} MB: {ours:.3f} against {theirs:.3f}"
        )
    return {"full-size photos a second, over the bare network's": theirs / ours}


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
    "verdicts": verdicts,
    "photos": photos,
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
