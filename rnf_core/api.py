"""The Python interface: `audit` and its result."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator

from rnf_core.base.errors import InputError
from rnf_core.base.limits import Limit
from rnf_core.data.dataset import Dataset, Plan, build_dataset, group_codes
from rnf_core.data.encode import with_matrix
from rnf_core.findings.checks import Check
from rnf_core.findings.pipeline import rank
from rnf_core.findings.ranking import Ranking
from rnf_core.read.matrix import WIDEST_AS_COLUMNS
from rnf_core.read.table import Reading, Table, unique_names
from rnf_core.score.selection import check_gamma
from rnf_core.score.settings import Settings


class AuditResult:
    """What `audit` found. Arrays are in the input's order, with NaN or False for unscored rows."""

    def __init__(self, ranking: Ranking, cells: pd.DataFrame) -> None:
        self._ranking, self._cells = ranking, cells
        self.method: str = ranking.method
        self.gamma: float = ranking.gamma
        self.scores: np.ndarray = ranking.column("score")
        self.removed: np.ndarray = ranking.removed
        self.suggested: np.ndarray = ranking.column("suggested")
        self.low: np.ndarray = ranking.column("low")
        self.high: np.ndarray = ranking.column("high")
        self.probability: np.ndarray | None = ranking.probability
        self.likely_error: np.ndarray | None = ranking.likely_error
        self.estimated_errors: float | None = ranking.estimated_errors
        self.error_interval: Sequence[float] | None = ranking.error_interval
        self.checks: Sequence[Check] = ranking.checks
        self.warnings: Sequence[str] = ranking.warnings

    @property
    def curve(self) -> pd.DataFrame:
        """One line for each possible cut: gamma, sample_size, noise_level, objective."""
        return self._ranking.curve.copy()

    def to_frame(self) -> pd.DataFrame:
        """The ranked table, most suspect first, under the input's index."""
        return self._ranking.table(self._cells)

    def __repr__(self) -> str:
        ranking = self._ranking
        return (
            f"<AuditResult {self.method}: γ = {self.gamma:.3f} removes "
            f"{ranking.count} of {ranking.scored} rows>"
        )


def audit(
    X: Any,
    y: ArrayLike,
    *,
    method: str = "auto",
    random_state: int | None = 0,
    gamma: float | None = None,
    groups: ArrayLike | None = None,
    model: Any = None,
    predictions: ArrayLike | None = None,
    parts: int = 5,
    neighbours: int | None = None,
    rounds: int | None = None,
    threshold: float | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
) -> AuditResult:
    """Score every label in `y` against the features `X`, and choose how many rows to remove.

    X: a data frame of any column types, an array, or None with `predictions`. Rows pair up by position.
    method: auto, rnf, cdf, regenn, discenn or mi.
    gamma: the share of rows to remove, in place of the chosen one.
    groups: rows with the same value never vouch for each other.
    model: a scikit-learn regressor to use in place of the built-in ones (auto, rnf and cdf).
    predictions: your own out-of-fold predictions (auto).
    parts, neighbours, rounds: the paper's J and k, and how often to repeat the split (rnf and cdf).
    threshold: RegENN's α, or MI's threshold.
    grid: values to try for those four options; the framework picks the best setting.

    Raises `InputError`, a `ValueError`, for input that cannot be audited.
    """
    check_gamma(gamma)
    seed = (
        int(np.random.default_rng(random_state).integers(2**31))
        if not isinstance(random_state, int | np.integer)
        else int(random_state)
    )
    options = {
        "parts": parts,
        "neighbours": neighbours,
        "rounds": rounds,
        "threshold": threshold,
        "model": model,
    }
    settings = Settings(method, seed, options | {"parts": None if parts == 5 else parts}, grid)
    dataset, cells = _dataset(X, _series(y, "y"))
    if groups is not None:
        dataset = replace(dataset, groups=group_codes(_series(groups, "groups", len(cells))))
    if predictions is not None:
        given = pd.to_numeric(_series(predictions, "predictions", len(cells)), errors="coerce")
        dataset = dataset.with_predictions(given.to_numpy(dtype=float, na_value=np.nan))
    ranking = rank(dataset, settings).at(gamma)
    for check in ranking.checks:
        if check.status == "warning" and check.name in ("Size", "Predictability", "Leak"):
            warnings.warn(check.message, stacklevel=2)
    return AuditResult(ranking, cells)


class NoiseFilter(BaseEstimator):
    """Drops the rows that γ removes, and those with no usable label. The options are those of `audit`.

    After fitting, `result_` is the audit and `sample_indices_` the positions of the kept rows.
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        random_state: int | None = 0,
        gamma: float | None = None,
        model: Any = None,
        parts: int = 5,
        neighbours: int | None = None,
        rounds: int | None = None,
        threshold: float | None = None,
        grid: Mapping[str, Sequence[Any]] | None = None,
    ) -> None:
        self.method = method
        self.random_state = random_state
        self.gamma = gamma
        self.model = model
        self.parts = parts
        self.neighbours = neighbours
        self.rounds = rounds
        self.threshold = threshold
        self.grid = grid

    def fit(self, X: Any, y: Any, groups: Any = None) -> "NoiseFilter":
        self.result_ = audit(X, y, groups=groups, **self.get_params(deep=False))
        self.sample_indices_ = np.flatnonzero(~self.result_.removed & ~np.isnan(self.result_.scores))
        return self

    def fit_resample(self, X: Any, y: Any, groups: Any = None) -> tuple[Any, Any]:
        """The kept rows of X and y, in their own types: frames stay frames."""
        kept = self.fit(X, y, groups).sample_indices_
        return _take(X, kept), _take(y, kept)


def _take(data: Any, rows: np.ndarray) -> Any:
    if isinstance(data, list | tuple):
        return [data[row] for row in rows]
    if issparse(data):
        return data.tocsr()[rows]
    return getattr(data, "iloc", data)[rows]


def _series(values: Any, name: str, length: int | None = None) -> pd.Series:
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if not isinstance(values, pd.Series):
        array = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
        if array.ndim == 0 or array.size != len(array):
            raise InputError(f"{name} must hold one value for each row.")
        values = pd.Series(array.ravel()).infer_objects()
    if length is not None and len(values) != length:
        raise InputError(f"{name} has {len(values):,} values for {length:,} rows. Give one for each row.")
    return values


def _dataset(features: Any, labels: pd.Series) -> tuple[Dataset, pd.DataFrame]:
    """The dataset, and the user's own columns for the ranked table."""
    matrix = None
    if features is None:
        cells = pd.DataFrame(index=labels.index)
    elif isinstance(features, pd.DataFrame | pd.Series):
        cells = pd.DataFrame(features)
    else:
        if issparse(features):
            Limit.RNF_MAX_CELLS.check(features.shape[0] * features.shape[1], "X")
            features = features.toarray()
        array = np.asarray(features, dtype=None if hasattr(features, "dtype") else object)
        if array.ndim == 0 or not array.size:
            raise InputError("X is empty. Give a data frame or an array with a row for each label.")
        array = array.reshape(len(array), -1)
        names = getattr(features, "columns", [f"x{j}" for j in range(array.shape[1])])
        cells = pd.DataFrame(array, columns=list(names), copy=False).infer_objects()
        if len(cells) == len(labels):
            cells.index = labels.index
        if array.shape[1] > WIDEST_AS_COLUMNS and all(kind.kind in "fiub" for kind in set(cells.dtypes)):
            matrix = cells.to_numpy()
    if len(cells) != len(labels) or not len(labels):
        raise InputError(f"X has {len(cells):,} rows and y has {len(labels):,}. Give one label for each row.")

    table = (cells if matrix is None else cells.iloc[:, :0]).reset_index(drop=True)
    *names, label = unique_names([*table.columns, "label" if labels.name is None else labels.name])
    table = table.set_axis(names, axis=1).assign(**{label: labels.array})
    dataset = build_dataset(Table(table, Reading("frame")), Plan(label), has_matrix=matrix is not None)
    return (
        dataset if matrix is None else replace(dataset, features=with_matrix(dataset.features, matrix))
    ), cells
