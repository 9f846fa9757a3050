"""A folder of Parquet files that is too large for memory, beside a tenth of it in memory. Linux only."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, show
from latency import dashboard_latency
from sklearn.datasets import make_friedman1
from sklearn.metrics import average_precision_score

from rnf_core import Audit
from rnf_core.bench.noise import corrupt

FILE_ROWS, SITES = 250_000, 20
# The command line, and then the peak of its memory.
_MEASURED = """import re, sys, pathlib, rnf_core.cli
code = rnf_core.cli.main(sys.argv[1:])
print(re.findall(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[0])
sys.exit(code)"""


def write(folder: Path, rows: int) -> np.ndarray:
    """2% of the labels have noise added, and one site of 20 reports pounds. Returns which have noise."""
    is_wrong = []
    for part in range(rows // FILE_ROWS):
        rng = np.random.default_rng(part)
        values, right = make_friedman1(FILE_ROWS, 18, noise=1, random_state=part)
        right, site = (60 + 2 * right).round(1), rng.integers(SITES, size=FILE_ROWS)
        weight = corrupt(right, "normal-1.5", 0.02, rng, right.std()).round(1)
        table = pd.DataFrame(values.astype(np.float32)).add_prefix("x")
        table["site"] = np.array([f"S{number:02}" for number in range(SITES)])[site]
        table["weight"] = np.where(site == 7, (weight * 2.20462).round(1), weight)
        (path := folder / f"month={part // 4:02}").mkdir(parents=True, exist_ok=True)
        table.to_parquet(path / f"{part:03}.parquet")
        is_wrong.append(np.where(site == 7, np.nan, weight != right))
    return np.concatenate(is_wrong)


def measure(scratch: Path, rows: int, first: int) -> dict[str, object]:
    """Average precision is that of the `first` rows, which all the folders share, less the site in pounds."""
    is_wrong, name = write(folder := scratch / str(rows), rows)[:first], str(rows)
    options = [
        "--label",
        "weight",
        "--ignore",
        "month",
        "--json",
        "--save",
        name,
        "--workspace",
        str(scratch / "workspace"),
    ]
    start, command = time.perf_counter(), [sys.executable, "-c", _MEASURED, "audit", str(folder), *options]
    summary, peak = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    seconds, audit = time.perf_counter() - start, Audit.open(name, workspace=scratch / "workspace")
    scores = (audit.lines.column("score") if audit.run.whole else audit.ranking.column("score"))[:first]
    is_counted = ~np.isnan(is_wrong)
    return {
        "streamed": audit.run.whole is not None,
        "seconds": seconds,
        "peak MB": int(peak) * 1024 / 1e6,
        "average precision": average_precision_score(is_wrong[is_counted], scores[is_counted]),
        "causes": [(cause["id"], cause["rows"]) for cause in json.loads(summary)["causes"]],
    }


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--rows", type=int, default=10_000_000)
    arguments.add_argument(
        "--keep", type=Path, help="a new folder in which to leave the data and the workspace"
    )
    chosen = arguments.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        sizes, scratch = (chosen.rows // 10, chosen.rows), chosen.keep or Path(temporary)
        table = pd.DataFrame({size: measure(scratch, size, sizes[0]) for size in sizes}).T
        show("Rows", table.assign(ratio=table["seconds"] / table["seconds"].iloc[0]))
        show("In Chromium, as medians", dashboard_latency(scratch))
