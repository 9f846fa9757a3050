"""A label against its own subject's other labels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from rnf_core.detect.subjects.kriging import Neighbourhoods
from rnf_core.features.dataset import Dataset
from rnf_core.features.encode import Features
from rnf_core.models.ridge.basis import basis
from rnf_core.models.ridge.fit import Expectation, RidgeFit
from rnf_core.models.ridge.others import others_level

_FEWEST_ROWS = 12
_WILD = 50.0  # in deviations between subjects


@dataclass(frozen=True)
class Forecast:
    """Each label as its subject's other rows and its own features foretell it."""

    labels: np.ndarray
    standard_error: np.ndarray  # the log of its deviation, up to a constant
    remaining: float  # the usual miss, as a share of that without the subject


def history(dataset: Dataset, row: int) -> pd.DataFrame | None:
    """The labelled rows of this row's subject, in order of time: `row`, `time`, `source` and `label`.

    Time and source are as the file has them, or None. `at` is the time as a number, or else the position.
    """
    subjects = dataset.subjects
    if subjects is None or subjects[row] < 0:
        return None
    rows = np.flatnonzero((subjects == subjects[row]) & ~np.isnan(dataset.labels))
    if not np.any(rows != row):
        return None
    at = np.arange(len(rows), dtype=float) if dataset.time is None else dataset.time[rows]
    shown = {
        key: None if name is None else dataset.cells[name].iloc[rows].astype("str").to_numpy()
        for key, name in (("time", dataset.time_name), ("source", next(iter(dataset.sources), None)))
    }
    table = pd.DataFrame({"row": rows, "at": at, **shown, "label": dataset.labels[rows]})
    return table.sort_values("at", kind="stable", ignore_index=True)


def forecast(dataset: Dataset, rows: np.ndarray) -> Forecast | None:
    """For these labelled rows, if they have subjects."""
    if dataset.subjects is None or dataset.subject_name is None or len(rows) < _FEWEST_ROWS:
        return None
    labels, subjects = dataset.labels[rows], dataset.subjects[rows]
    if dataset.label_type.period is not None or not pd.Series(subjects[subjects >= 0]).duplicated().any():
        return None
    groups = np.arange(len(rows)) if dataset.groups is None else pd.factorize(dataset.groups[rows])[0]
    time = None if dataset.time is None else dataset.time[rows]
    features = dataset.features_without([dataset.subject_name, *dataset.sources]).take(rows)
    nothing = np.empty((len(rows), 0), np.float32)
    choices = [(features, nothing)]
    if time is not None and np.isfinite(time).any():
        known = np.nan_to_num(time, nan=np.nanmedian(time))
        course = ((known - known.mean()) / (known.std() or 1))[:, None]
        # Features that tell subjects apart can jolt from one time to the next, so time alone may do better.
        choices = [(features, course), (Features.of(nothing), course)]
    with threadpool_limits(1, "blas"):
        everyone = np.ones(len(rows), dtype=bool)
        strangers = [
            RidgeFit(basis(columns, labels, extra), labels, everyone, None).held_out(subjects + 1)
            for columns, extra in choices
        ]
        trials = [_with_subjects(each, labels, subjects, groups, None) for each in strangers[:1]]
        if time is not None:
            trials += [_with_subjects(each, labels, subjects, groups, time) for each in strangers]
    best, standard_error = min(trials, key=lambda trial: _usual_miss(trial[0], labels, strangers[0]))
    without = min(_usual_miss(each.predicted, labels, strangers[0]) for each in strangers)
    return Forecast(best, standard_error, _usual_miss(best, labels, strangers[0]) / without)


def _with_subjects(
    stranger: Expectation,
    labels: np.ndarray,
    subjects: np.ndarray,
    groups: np.ndarray,
    time: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Predictions made without the subject, moved by what the subject's other rows say of their residuals."""
    values, everyone = stranger.residuals(labels).clip(-_WILD, _WILD), np.ones(len(labels), dtype=bool)
    mean, width = others_level(values, everyone, subjects, groups)
    if time is not None:
        rows = np.flatnonzero((subjects >= 0) & ~np.isnan(time))
        rows = rows[np.lexsort((time[rows], subjects[rows]))]
        if len(rows) >= _FEWEST_ROWS:
            width = np.ones(len(labels))
            mean[rows], width[rows] = Neighbourhoods(subjects[rows], time[rows], groups[rows]).predict(
                values[rows]
            )
            # What moved all subjects at one time, such as a bad harvest.
            mean += others_level(values - mean, everyone, pd.factorize(time)[0], subjects)[0]
    predicted = stranger.scale.inverse(stranger.centre + mean * stranger.width)
    return predicted, np.log(width * stranger.width)


def _usual_miss(predicted: np.ndarray, labels: np.ndarray, yardstick: Expectation) -> float:
    misses = np.abs(yardstick.residuals(labels) - yardstick.residuals(predicted))
    return float(np.minimum(misses, np.quantile(misses, 0.9)).mean()) + 1e-12
