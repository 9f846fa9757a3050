"""The Python interface: `audit`, and the same as a step in a pipeline."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator

from rnf_core.audits.audit import Audit
from rnf_core.base.checks import CheckName
from rnf_core.base.errors import InputError
from rnf_core.base.progress import silent
from rnf_core.detect.methods import DEFAULT_METHOD, METHODS
from rnf_core.detect.selection import check_gamma
from rnf_core.detect.settings import Settings
from rnf_core.explain.ranking import Ranking
from rnf_core.features.dataset import Dataset
from rnf_core.features.frames import Frames
from rnf_core.features.inputs import Inputs
from rnf_core.io.table import ReadOptions
from rnf_core.pipeline import rank
from rnf_core.results import AuditResult
from rnf_core.schema.survey import Plan
from rnf_core.store.scored import Scored
from rnf_core.store.workspace import Workspace
from rnf_core.streaming.ranked import whole_ranking
from rnf_core.versions.later import first_version

_WARNED_CHECKS = (CheckName.SIZE, CheckName.PREDICTABILITY, CheckName.LEAK, CheckName.PREDICTIONS)
_WEIGHTS = (
    "A pipeline drops rows from X and y but not from sample_weight, so they would no longer pair up. Filter "
    "first: kept = NoiseFilter().fit(X, y).sample_indices_, and fit the model to those rows of all three."
)


def audit(
    X: Any,
    y: ArrayLike,
    *,
    method: str = DEFAULT_METHOD,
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
    roles: Mapping[Any, str] | None = None,
    kind: str | None = None,
    order: Sequence[Any] | None = None,
    text_model: str | None = None,
    table: str | None = None,
    query: str | None = None,
    key: str | None = None,
) -> AuditResult:
    """Score every label against its row, and choose how many rows to remove.

    Parameters
    ----------
    X : data frame of any column types, array, or None with `predictions`
        The features. Rows pair up with `y` by position. X may also be the path of a file, a folder or a
        database, or a postgresql:// address. Then `y`, `groups` and `predictions` are names of columns.
    y : array-like
        The labels, as numbers or as people write them. A data frame with a column for each rater is a
        panel, and the result has a row for each rating.
    method : {"auto", "rnf", "cdf", "regenn", "discenn", "mi"}
        The calibrated detector, or one of the paper's filters.
    random_state : int or None
        The same seed gives the same result.
    gamma : float, optional
        The share of rows to remove, in place of the chosen one.
    groups : array-like, optional
        Rows with the same value are never used to predict each other.
    model : scikit-learn regressor or classifier, optional
        To use in place of the built-in ones (auto, rnf and cdf). It gets the features encoded as numbers,
        or your own columns if it refuses those.
    predictions : array-like, optional
        Your own out-of-fold predictions (auto); for classes, a column of probabilities for each. Ones that
        have seen their labels are not used.
    parts, neighbours, rounds : int, optional
        The paper's J and k, and how often to repeat the split (rnf and cdf).
    threshold : float, optional
        RegENN's α, or MI's threshold.
    grid : dict, optional
        Values to try for the last four options. The one with the best objective is kept.
    roles : dict, optional
        By column, a role in place of the proposed one, such as "category", "source" or "subject". A column
        that copies the label is left out unless it has one.
    kind : {"number", "grade", "class"}, optional
        In place of the kind that is proposed from the labels.
    order : sequence, optional
        The grades, lowest first.
    text_model : str, optional
        For columns of free text: "best", "quick", "classical", a Hugging Face name or a folder.
    table, query : str, optional
        What to read from a database: a table's name, or one SELECT.
    key : str, optional
        With a path or an address, the column that identifies rows.

    Raises
    ------
    InputError
        For input that cannot be audited. It is a `ValueError`.

    Examples
    --------
    >>> from plotly.data import iris
    >>> flowers = iris()
    >>> flowers.loc[70, "petal_length"] = 48
    >>> result = audit(flowers[["species", "sepal_length", "petal_width"]], flowers["petal_length"])
    >>> result.to_frame()["reason"].iloc[0]
    '48 looks ten times too large (×10): 4.8 would fit this row.'
    """
    check_gamma(gamma)
    options = {
        "parts": parts,
        "neighbours": neighbours,
        "rounds": rounds,
        "threshold": threshold,
        "model": model,
    }
    if parts == METHODS["rnf"].defaults["parts"]:  # the signature's default, so it was not asked for
        del options["parts"]
    settings = Settings(method, seed_of(random_state), options, grid)
    if isinstance(order, str):
        raise InputError("Give the order as a list of grades, lowest first.")
    grades = tuple(map(str, () if order is None else order))
    choices = Plan("", roles=roles or {}, kind=kind, order=grades, text_model=text_model)
    if isinstance(X, str | Path):
        if not all(isinstance(each, str | None) for each in (y, groups, predictions)):
            raise InputError("With a path or an address, give y, groups and predictions as names of columns.")
        names: Any = {"label": y or "", "group": groups, "predictions": predictions}
        inputs = Inputs(str(X), replace(choices, **names), ReadOptions(table=table, query=query))
        found = _audited_source(inputs, settings, key, gamma)
    elif table or query or key:
        raise InputError("table, query and key are for a path or an address as X. Leave them out.")
    else:
        found = audited(X, y, settings, choices, groups=groups, predictions=predictions, gamma=gamma)
    for message in found.cautions:
        warnings.warn(message, stacklevel=2)
    return found.result


class Audited(NamedTuple):
    result: AuditResult
    dataset: Dataset
    ranking: Ranking
    cautions: list[str]  # what a program should be warned of


def audited(
    X: Any,
    y: ArrayLike,
    settings: Settings,
    choices: Plan,
    *,
    groups: ArrayLike | None = None,
    predictions: ArrayLike | None = None,
    gamma: float | None = None,
) -> Audited:
    frames = Frames.of(X, y)
    dataset, plan = frames.dataset(choices.roles, groups, predictions, choices, Workspace().picture_cache)
    chosen = rank(dataset, settings)
    scored = partial(Scored.of_frames, frames, dataset, plan, settings, chosen, gamma)
    result = AuditResult(chosen.at(gamma), frames.features, partial(_save, scored))
    return Audited(result, dataset, chosen, [*frames.warnings, *_cautions(settings, chosen)])


def _audited_source(inputs: Inputs, settings: Settings, key: str | None, gamma: float | None) -> Audited:
    version = first_version(inputs, settings, key, gamma, Workspace(), silent)
    scored, dataset = version.scored, version.scored.prepared.dataset
    ranking, cells = scored.ranking, dataset.cells
    if scored.lines is not None:  # the arrays fit in memory, though the cells do not
        ranking = whole_ranking(scored.lines, ranking)
        cells = pd.DataFrame(index=ranking.rows.index)

    def save(name: str, workspace: str | Path | None) -> Audit:
        return Audit(place := Workspace(workspace), version.save(place, name))

    return Audited(AuditResult(ranking, cells, save), dataset, scored.chosen, _cautions(settings, ranking))


def _cautions(settings: Settings, ranking: Ranking) -> list[str]:
    doubts = [c.message for c in ranking.checks if c.status == "warning" and c.name in _WARNED_CHECKS]
    return [*settings.unused_note(), *doubts]


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    if isinstance(random_state, np.random.RandomState):  # NumPy before 2.2 makes no generator of one
        return int(random_state.randint(2**31 - 1))
    return int(np.random.default_rng(random_state).integers(2**31))


def _save(scored: Callable[[], Scored], name: str, workspace: str | Path | None) -> Audit:
    return Audit.create(scored(), name, workspace=workspace)


class NoiseFilter(BaseEstimator):
    """Drops the rows that γ removes, and those with no usable label. The options are those of `audit`.

    `groups` and `predictions` have a value for each row, so they go with the rows into `fit`. It refuses
    `sample_weight`, which a pipeline would leave unfiltered.

    Attributes
    ----------
    result_ : AuditResult
    sample_indices_ : array
        The positions of the kept rows.

    Examples
    --------
    >>> from plotly.data import iris
    >>> flowers = iris()
    >>> flowers.loc[70, "petal_length"] = 48
    >>> X, y = NoiseFilter().fit_resample(flowers[["species", "petal_width"]], flowers["petal_length"])
    >>> 70 in X.index, len(X) > 140
    (False, True)
    """

    # With scikit-learn's metadata routing on, a pipeline passes these here without being asked.
    __metadata_request__fit: ClassVar = {"groups": True, "predictions": True}
    __metadata_request__fit_resample: ClassVar = {"groups": True, "predictions": True, "sample_weight": True}

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        *,
        random_state: int | None = 0,
        gamma: float | None = None,
        model: Any = None,
        parts: int = 5,
        neighbours: int | None = None,
        rounds: int | None = None,
        threshold: float | None = None,
        grid: Mapping[str, Sequence[Any]] | None = None,
        roles: Mapping[Any, str] | None = None,
        kind: str | None = None,
        order: Sequence[Any] | None = None,
        text_model: str | None = None,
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
        self.roles = roles
        self.kind = kind
        self.order = order
        self.text_model = text_model

    def fit(self, X: Any, y: Any, groups: Any = None, predictions: Any = None) -> "NoiseFilter":
        if isinstance(y, pd.DataFrame) and y.shape[1] > 1:
            raise InputError("A filter takes one label for each row. For a panel of raters, call `audit`.")
        self.result_ = audit(X, y, groups=groups, predictions=predictions, **self.get_params(deep=False))
        self.sample_indices_ = np.flatnonzero(~self.result_.removed & ~np.isnan(self.result_.scores))
        return self

    def fit_resample(
        self, X: Any, y: Any, groups: Any = None, predictions: Any = None, sample_weight: Any = None
    ) -> tuple[Any, Any]:
        """The kept rows of X and y, in their own types: frames stay frames."""
        if sample_weight is not None:
            raise InputError(_WEIGHTS)
        kept = self.fit(X, y, groups, predictions).sample_indices_
        return _take(X, kept), _take(y, kept)


def _take(data: Any, rows: np.ndarray) -> Any:
    if isinstance(data, list | tuple):
        return [data[row] for row in rows]
    if data is None:
        return None
    if issparse(data):
        return data.tocsr()[rows]
    return getattr(data, "iloc", data)[rows]
