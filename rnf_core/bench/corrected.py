"""Errors that people made and later corrected: the detector with no options, beside three peers."""

import contextlib
import io
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold, cross_val_predict

from rnf_core.base.errors import InputError
from rnf_core.base.files import file_stem
from rnf_core.base.parallel import cores, one_core
from rnf_core.bench.ablation import IS_ERROR, Case, cases
from rnf_core.bench.runner import read_folder
from rnf_core.detect.settings import Settings
from rnf_core.io.archive import read_file
from rnf_core.io.reading import read_table
from rnf_core.io.table import Table
from rnf_core.pipeline import rank

_INDEX = "index.csv"
_MOST_FOR_DATALAB = 20_000  # its memory is quadratic, so beyond this its residual score stands in


def load(folder: Path, label: str | None) -> dict[str, Case]:
    """The tables that have a column `is_error`. An index.csv with `file` and `label` may name each label."""

    def own_errors(table: Table, label: str) -> Case | None:
        return cases(table, label, len(table.cells))[0] if IS_ERROR in table.cells else None

    if (folder / _INDEX).is_file():
        index = read_table(read_file(folder / _INDEX)).cells
        if not {"file", "label"} <= set(index):
            raise InputError(f"{_INDEX} needs the columns file and label. Add them, or remove it.")
        found = {
            file_stem(folder / name): own_errors(read_table(read_file(folder / name)), label or own)
            for name, own in zip(index["file"], index["label"], strict=True)
        }
    else:
        found = read_folder(folder, label, own_errors)
    if not (marked := {name: case for name, case in found.items() if case and case.is_wrong.any()}):
        raise InputError(
            f"No table in {folder} marks an error. Add a column {IS_ERROR}, with 1 on the wrong rows."
        )
    return marked


def run(tables: Mapping[str, Case]) -> pd.DataFrame:
    """A line for each table, with each method's average precision. cleanlab is run if it is installed."""
    return pd.DataFrame(Parallel(cores())(map(delayed(_measure), tables.values())), list(tables))


def _measure(case: Case) -> dict[str, Any]:
    dataset, is_wrong = case.dataset, case.is_wrong
    known = ~np.isnan(dataset.labels)
    with one_core():
        ranking = rank(dataset, Settings())
        peers = peer_scores(
            np.hstack([dataset.features.values, dataset.features.leading_words])[known], dataset.labels[known]
        )
    is_flagged, in_a_cause = (
        ranking.ranks <= ranking.suspects,
        ranking.shared_causes(np.arange(len(known))) != "",
    )
    return {
        "errors": is_wrong.sum(),
        "auto": average_precision_score(is_wrong[known], -ranking.ranks[known]),
        **{name: average_precision_score(is_wrong[known], score) for name, score in peers.items()},
        "flagged": is_flagged.sum(),
        "flagged or asked about": (is_flagged | in_a_cause)[is_wrong].mean(),
        "false causes": sum(not c.is_question and is_wrong[c.rows].mean() < 0.5 for c in ranking.causes),
    }


def peer_scores(values: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """Higher is worse."""
    sizes = np.abs(labels[labels != 0])
    logs, robust = (
        np.arcsinh(labels / sizes.min()),
        HistGradientBoostingRegressor(loss="absolute_error", random_state=0),
    )
    scores = {
        "log distance": np.abs(logs - np.median(logs)),
        "robust trees": np.abs(np.arcsinh(labels) - out_of_fold(values, np.arcsinh(labels), robust)),
    }
    if find_spec("cleanlab"):
        predicted = out_of_fold(values, labels)
        is_small = len(labels) < _MOST_FOR_DATALAB
        scores["cleanlab"] = (
            datalab(labels, pred_probs=predicted)[0] if is_small else np.abs(labels - predicted)
        )
    return scores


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
