"""What the benchmarks share: where the data is, and how results are shown."""

import argparse
import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

warnings.filterwarnings("ignore", category=UserWarning)


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    default = os.environ.get("RNF_TEST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data")
    result.add_argument(
        "--data", type=Path, default=default, help="the folder that holds tables/, real_errors/ and faces/"
    )
    result.add_argument("--jobs", type=int, default=-1, help="processes to use: default, one a core")
    return result


def calibration(probability: ArrayLike, wrong: ArrayLike) -> pd.DataFrame:
    """Five bands of probability: how many rows each holds, what was said of them, and the truth."""
    rows = pd.DataFrame({"mean probability": np.asarray(probability), "share wrong": np.asarray(wrong)})
    bands = rows.groupby(pd.cut(rows["mean probability"], np.linspace(0, 1, 6), include_lowest=True))
    return bands.mean().assign(rows=bands.size())


def show(title: str, table: pd.DataFrame | pd.Series) -> None:
    print(f"\n## {title}\n\n{table.round(3).to_string()}", flush=True)
