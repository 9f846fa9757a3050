"""What the benchmarks share: where the data is, and cleanlab in its best set-ups."""

import argparse
import contextlib
import io
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import KFold, cross_val_predict

warnings.filterwarnings("ignore", category=UserWarning)


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    default = os.environ.get("RNF_TEST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data")
    result.add_argument(
        "--data", type=Path, default=default, help="the folder that holds tables/, real_errors/ and faces/"
    )
    result.add_argument("--jobs", type=int, default=-1, help="processes to use: default, one a core")
    return result


def out_of_fold(values: np.ndarray, labels: np.ndarray, model: Any = None) -> np.ndarray:
    model = HistGradientBoostingRegressor(random_state=0) if model is None else model
    return cross_val_predict(model, values, labels, cv=KFold(5, shuffle=True, random_state=0))


def datalab(labels: np.ndarray, **inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """cleanlab's score (higher is worse) and flags, from `features` or from `pred_probs`."""
    from cleanlab import Datalab

    np.random.seed(0)  # cleanlab draws from the global generator
    with contextlib.redirect_stdout(io.StringIO()):
        lab = Datalab({"y": labels}, label_name="y", task="regression", verbosity=0)
        lab.find_issues(issue_types={"label": {}}, **inputs)
    issues = lab.get_issues("label")
    return -issues["label_score"].to_numpy(), issues["is_label_issue"].to_numpy()


def calibration(probability: ArrayLike, wrong: ArrayLike) -> pd.DataFrame:
    """Five bands of probability: how many rows each holds, what was said of them, and the truth."""
    rows = pd.DataFrame({"mean probability": np.asarray(probability), "share wrong": np.asarray(wrong)})
    bands = rows.groupby(pd.cut(rows["mean probability"], np.linspace(0, 1, 6), include_lowest=True))
    return bands.mean().assign(rows=bands.size())


def show(title: str, table: pd.DataFrame | pd.Series) -> None:
    print(f"\n## {title}\n\n{table.round(3).to_string()}", flush=True)
