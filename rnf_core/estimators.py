"""scikit-learn estimators that audit their training labels, treat the doubtful ones, and fit a model."""

import threading
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import joblib
import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, RegressorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, check_array, check_consistent_length, column_or_1d, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from rnf_core.api import Audited, audited, seed_of
from rnf_core.base.errors import NothingToAuditError, one_of
from rnf_core.base.treatment import Treatment
from rnf_core.detect.settings import Settings
from rnf_core.features.frames import as_pandas, plain_cells
from rnf_core.schema.survey import Plan
from rnf_core.training.choice import FEWEST_ROWS, Choice, Evidence, weigh
from rnf_core.training.second_opinion import doubts_of
from rnf_core.training.treatments import Doubts

_CACHED_AUDITS, _CACHED_CELLS = 128, 50_000_000


@dataclass(frozen=True)
class _Examined:
    audit: Audited
    seed: int

    @cached_property
    def doubts(self) -> Doubts:
        return doubts_of(self.audit.ranking, self.audit.dataset)

    @cached_property
    def evidence(self) -> Evidence:
        return weigh(self.audit.dataset, self.audit.ranking, self.doubts, self.seed)

    @property
    def cells(self) -> int:
        features = self.audit.dataset.features
        return features.values.size + features.words.size + self.audit.ranking.rows.size


_cache: dict[str, _Examined] = {}
_caching = threading.Lock()


def _examined(key: str, make: Callable[[], _Examined]) -> _Examined:
    """A search fits every candidate to the same few sets of rows, so their audits are kept."""
    with _caching:
        _cache[key] = found = _cache.pop(key, None) or make()
        while len(_cache) > 1 and (
            len(_cache) > _CACHED_AUDITS or sum(each.cells for each in _cache.values()) > _CACHED_CELLS
        ):
            del _cache[next(iter(_cache))]
    return found


def _fingerprint(data: Any) -> Any:
    """Equal frames need not pickle alike."""
    if not isinstance(data := as_pandas(data), pd.DataFrame | pd.Series):
        return data
    frame = pd.DataFrame(data)
    cells = plain_cells(frame.set_axis(range(frame.shape[1]), axis=1)).set_axis(frame.index)
    return repr([*frame.dtypes.items()]), pd.util.hash_pandas_object(cells).to_numpy()


def _inner_has(name: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), name)


class _Cleaning(MetaEstimatorMixin, BaseEstimator):
    _kind: ClassVar[str]
    # With scikit-learn's metadata routing on, a search passes these here without being asked.
    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}

    def __init__(
        self,
        estimator: Any,
        *,
        treatment: str = "auto",
        roles: Mapping[Any, str] | None = None,
        text_model: str | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.treatment = treatment
        self.roles = roles
        self.text_model = text_model
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows with the same value in `groups` never judge each other's labels."""
        wanted = None if self.treatment == "auto" else one_of(Treatment, self.treatment, "treatment")
        validate_data(self, X, y, skip_check_array=True)
        if not (hasattr(X, "shape") or isinstance(X, list)) or issparse(X):
            X = X.tocsr() if issparse(X) else np.asarray(X)
        given = self._checked_labels(column_or_1d(y, warn=True))
        own = (
            np.ones(len(given))
            if sample_weight is None
            else check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
        )
        check_consistent_length(X, given, column_or_1d(own), groups)
        labels, weights, rows = given.copy(), own.copy(), np.flatnonzero(own > 0)
        self.audit_, self.treatment_ = None, Treatment.NONE.value
        try:
            found = self._examine(X, pd.Series(given, name=getattr(y, "name", None) or None), groups, rows)
        except NothingToAuditError as error:
            self.summary_ = f"No audit was made, so {Treatment.NONE.description}. {error}"
        else:
            choice = (
                Choice.asked(wanted)
                if wanted
                else found.evidence.choice(
                    is_linear=_is_linear(self.estimator),
                    takes_weights=_weight_keyword(self.estimator) is not None,
                )
            )
            treated = found.doubts.treated(choice.treatment)
            labels[rows], weights[rows] = (
                self._as_given(treated.labels, found.doubts, given[rows]),
                own[rows] * treated.weights,
            )
            self.audit_, self.treatment_, self.summary_ = (
                found.audit.result,
                choice.treatment.value,
                choice.reason,
            )
        is_weighted = sample_weight is not None or self.treatment_ == Treatment.WEIGHT
        if self.treatment_ == Treatment.REMOVE:
            kept = np.flatnonzero(weights > 0)
            X, labels, weights = _safe_indexing(X, kept), labels[kept], weights[kept]
        options = {_weight_keyword(self.estimator) or "sample_weight": weights} if is_weighted else {}
        self.estimator_ = clone(self.estimator).fit(X, labels, **options)
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.estimator_.predict(X)

    def _examine(self, X: Any, y: pd.Series, groups: Any, rows: np.ndarray) -> _Examined:
        if len(rows) < FEWEST_ROWS:
            raise NothingToAuditError(f"It takes {FEWEST_ROWS} rows.")
        if len(rows) < len(y):
            X, y, groups = (None if each is None else _safe_indexing(each, rows) for each in (X, y, groups))
        X = as_pandas(X)
        y = y.set_axis(X.index if isinstance(X, pd.DataFrame | pd.Series) else range(len(y)))
        plan = Plan("", roles=self.roles or {}, kind=self._kind, text_model=self.text_model)

        def make() -> _Examined:
            settings = Settings(seed=seed_of(self.random_state))
            return _Examined(audited(X, y, settings, plan, groups=groups), settings.seed)

        return _examined(
            str(joblib.hash([*map(_fingerprint, (X, y, groups)), repr(plan), self.random_state])), make
        )

    def _checked_labels(self, labels: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _as_given(self, treated: np.ndarray, doubts: Doubts, given: np.ndarray) -> np.ndarray:
        """The treated labels in the type of the given ones. A label that the audit could not read stays."""
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = deepcopy(inner.input_tags)
        return tags


def _is_linear(estimator: Any) -> bool:
    last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    return type(last).__module__.startswith("sklearn.linear_model")


def _weight_keyword(estimator: Any) -> str | None:
    """Under which name its `fit` takes weights, if it is known to."""
    if not isinstance(estimator, Pipeline):
        return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None
    name, last = estimator.steps[-1]
    if (keyword := _weight_keyword(last)) is None or not get_config()["enable_metadata_routing"]:
        return keyword and f"{name}__{keyword}"
    return "sample_weight" if estimator.get_metadata_routing().consumes("fit", ["sample_weight"]) else None


class CleanRegressor(RegressorMixin, _Cleaning):
    """Fits any regressor to labels that an audit has treated, or to the given ones if they are as good.

    Parameters
    ----------
    estimator : scikit-learn regressor or pipeline
        It is given X as you gave it.
    treatment : {"auto", "none", "remove", "weight", "correct", "soften"}
        By default, the one that does best on held-out labels.
    roles, text_model, random_state
        As for `audit`.

    Attributes
    ----------
    estimator_ : the fitted copy of `estimator`
    audit_ : AuditResult, or None under 50 rows
    treatment_ : str
    summary_ : str
        What was done to the labels, and why.

    Examples
    --------
    >>> from plotly.data import iris
    >>> from sklearn.linear_model import Ridge
    >>> flowers = iris()
    >>> X, y = flowers[["sepal_length", "petal_width"]], flowers["petal_length"]
    >>> model = CleanRegressor(Ridge()).fit(X, y.mask(y.index % 15 == 0, 10 * y))
    >>> model.score(X, y) > 0.9
    True
    """

    _kind = "number"

    def _checked_labels(self, labels: np.ndarray) -> np.ndarray:
        return check_array(labels, ensure_2d=False, dtype=float, input_name="y")

    def _as_given(self, treated: np.ndarray, doubts: Doubts, given: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(treated), given, treated)


class CleanClassifier(ClassifierMixin, _Cleaning):
    """Fits any classifier to labels that an audit has treated. It is used like `CleanRegressor`.

    Examples
    --------
    >>> from plotly.data import iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> flowers = iris()
    >>> X, y = flowers[["petal_length", "petal_width"]], flowers["species"]
    >>> model = CleanClassifier(DecisionTreeClassifier()).fit(X, y.mask(y.index % 10 == 0, "setosa"))
    >>> model.score(X, y) > 0.95
    True
    """

    _kind = "class"

    @property
    def classes_(self) -> np.ndarray:
        return self.estimator_.classes_

    @available_if(_inner_has("predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    @available_if(_inner_has("decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.estimator_.decision_function(X)

    def _checked_labels(self, labels: np.ndarray) -> np.ndarray:
        check_classification_targets(labels)
        return labels

    def _as_given(self, treated: np.ndarray, doubts: Doubts, given: np.ndarray) -> np.ndarray:
        values, examples = np.unique(doubts.labels, return_index=True)
        is_changed = (treated != doubts.labels) & np.isin(treated, values)
        return np.where(
            is_changed, given[examples[np.searchsorted(values, treated).clip(max=len(values) - 1)]], given
        )
