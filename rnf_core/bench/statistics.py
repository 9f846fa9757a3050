"""Summaries of a results table."""

import io
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import chi2, studentized_range

from rnf_core.base.errors import InputError, listed

TRIAL = ["table", "noise", "rate", "repeat"]
_REQUIRED = [*TRIAL, "method", "model", "mse"]
_OPTIONAL = [
    "gamma",
    "precision",
    "recall",
    "average_precision",
    "seconds",
    "r_d",
    "p_d",
    "r_s",
    "p_s",
    "train_rows",
]
_FEWEST_BLOCKS = 6  # with fewer, a filter that beats another every time does so by chance over 5% of the time


@dataclass(frozen=True)
class Ranks:
    mean: pd.Series  # by method, best first
    critical_difference: float
    p_value: float
    blocks: int
    unit: str  # what a block is

    @property
    def is_tested(self) -> bool:
        return self.blocks >= _FEWEST_BLOCKS

    @property
    def verdict(self) -> str:
        if not self.is_tested:
            return (
                f"No test of significance: that needs {_FEWEST_BLOCKS} {self.unit}s, and there "
                f"{'is' if self.blocks == 1 else 'are'} {self.blocks}."
            )
        return (
            f"Friedman p = {self.p_value:.2g}; critical difference "
            f"{self.critical_difference:.2f}; N = {self.blocks} {self.unit}s."
        )


def read_results(content: bytes) -> pd.DataFrame:
    try:
        results = pd.read_csv(
            io.BytesIO(content), dtype=dict.fromkeys(["table", "noise", "method", "model"], "str")
        )
        missing = [name for name in _REQUIRED if name not in results]
        results = results.reindex(columns=_REQUIRED + _OPTIONAL).astype(
            dict.fromkeys(["rate", "mse", *_OPTIONAL], float)
        )
    except ValueError:
        raise InputError("This is not a results.csv from `rnf bench`. Choose that file, unedited.") from None
    if missing or results[_REQUIRED].dropna().empty:
        raise InputError(
            f"The file lacks {listed(missing) or 'results'}. Choose a results.csv from `rnf bench`."
        )
    return results.dropna(subset=_REQUIRED)


def relative_errors(results: pd.DataFrame) -> pd.DataFrame:
    """Mean test MSE by method and model, over the mean without filtering where that was run."""
    errors = results.pivot_table("mse", "method", "model").assign(all=results.groupby("method")["mse"].mean())
    return (errors / errors.loc["nof"] if "nof" in errors.index else errors).sort_values("all")


def detection(results: pd.DataFrame) -> pd.DataFrame:
    columns = ["gamma", "precision", "recall", "average_precision", "seconds"]
    return (
        results[results["method"] != "nof"]
        .groupby("method")[columns]
        .mean()
        .sort_values("recall", ascending=False)
    )


def correlations(results: pd.DataFrame) -> pd.DataFrame | None:
    trials = results.dropna(subset=["r_d", "r_s"]).drop_duplicates(TRIAL)
    if trials.empty:
        return None
    columns = {"r with d": trials["r_d"], "r with s": trials["r_s"]}
    columns |= {
        f"trials with r > 0 and p < 0.05, {x}": (trials[f"r_{x}"] > 0) & (trials[f"p_{x}"] < 0.05)
        for x in "ds"
    }
    return pd.DataFrame(columns).groupby(trials["noise"]).mean()


def ranks(results: pd.DataFrame) -> Ranks | None:
    """The oracle is no filter, so it is not ranked. Trials on one table are not independent: with several
    tables, the tests count tables; with one, its noise settings."""
    errors = (
        results[results["method"] != "oracle"]
        .pivot_table("mse", ["table", "noise", "rate", "model"], "method")
        .dropna()
    )
    if errors.shape[1] < 2 or errors.empty:
        return None
    placed = errors.rank(axis=1)
    by_table = results["table"].nunique() > 1
    blocks = placed.groupby(["table"] if by_table else ["noise", "rate"]).mean().rank(axis=1)
    count, methods = blocks.shape
    centred = blocks - (methods + 1) / 2
    spread = np.square(centred.to_numpy()).sum()
    statistic = (methods - 1) * np.square(centred.sum()).sum() / spread if spread else 0.0
    return Ranks(
        placed.mean().sort_values(),
        critical_difference(methods, count),
        float(chi2.sf(statistic, methods - 1)),
        count,
        "table" if by_table else "noise setting",
    )


def critical_difference(methods: int, blocks: int) -> float:
    """Nemenyi's, at the 5% level."""
    return float(
        studentized_range.ppf(0.95, methods, np.inf)
        / np.sqrt(2)
        * np.sqrt(methods * (methods + 1) / (6 * blocks))
    )
