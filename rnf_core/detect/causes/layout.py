"""Who and when: the sources to compare and the lines to walk along, from a dataset's roles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rnf_core.detect.causes.cause import CauseKind
from rnf_core.detect.causes.finding import Grouping, Level, Line
from rnf_core.detect.causes.order import Order, is_sorted
from rnf_core.detect.causes.windows import FEWEST_ROWS
from rnf_core.detect.subjects.panel import rater_column
from rnf_core.features.dataset import Dataset
from rnf_core.models.ridge.basis import basis
from rnf_core.schema.roles import Role

_BLOCKS = 10
_MANY_TIMES = 20
_MOST_OWN_LINES = 50
_OF_THE_FILE = frozenset({CauseKind.STUCK, CauseKind.MISALIGNED})  # a column is filled down or pasted by rows
_UNMISTAKABLE = frozenset({CauseKind.STUCK, CauseKind.UNIT})
_EVERY_KIND = frozenset(CauseKind)


@dataclass(frozen=True)
class Layout:
    """Everything that a search needs but the labels."""

    basis: np.ndarray
    groupings: Sequence[Grouping]
    lines: Sequence[Line]
    blocks: np.ndarray  # a code for each span of time, or of the file
    order: Order
    subjects: np.ndarray | None = None
    units: np.ndarray | None = None  # shared by rows that are not independent
    panel: Grouping | None = None  # its levels rate the same subjects


def lay_out(dataset: Dataset, labels: np.ndarray) -> Layout:
    sources = [Grouping(name, codes, dataset.level_names(name)) for name, codes in dataset.sources.items()]
    raters = rater_column(dataset)
    return Layout(
        _basis(dataset, labels),
        sources,
        _lines(dataset, labels, sources),
        _blocks(np.arange(len(labels)) if dataset.time is None else dataset.time),
        Order(dataset),
        dataset.subjects,
        _units(dataset),
        next((source for source in sources if source.name == raters), None),
    )


def _basis(dataset: Dataset, labels: np.ndarray) -> np.ndarray:
    """The model never sees the sources or the subject. Of a date it knows only the cycles, such as the
    weekday, unless time is a feature."""
    hidden = [*dataset.sources, *filter(None, (dataset.subject_name, dataset.time_name))]
    features, extra = dataset.features_without(hidden), []
    if dataset.time is not None and np.isfinite(dataset.time).any():
        time = np.nan_to_num(dataset.time, nan=np.nanmedian(dataset.time))
        if _is_a_feature(dataset):
            extra.append((time - time.mean()) / (time.std() or 1))
        if any(column.is_time and column.role is Role.DATE for column in dataset.columns):
            periods = [
                days for days in (1, 7, 365.25) if np.ptp(time) > 3 * days and np.ptp(time % days) > days / 4
            ]
            extra += [wave(2 * np.pi * time / days) for days in periods for wave in (np.sin, np.cos)]
    if dataset.predictions is not None and not features.values.size:
        extra.append(pd.Series(dataset.predictions).rank(pct=True).fillna(0.5).to_numpy() * 3.5)
    return basis(features, labels, np.reshape(extra, (-1, len(labels))).T)


def _is_a_feature(dataset: Dataset) -> bool:
    """Subjects grow, and a few ages or years are no record of when the labels were made."""
    return dataset.subjects is not None or pd.Series(dataset.time).nunique() < _MANY_TIMES


def _lines(dataset: Dataset, labels: np.ndarray, sources: list[Grouping]) -> list[Line]:
    positions = np.arange(len(labels))
    main = Line(None, positions, positions, frozenset() if is_sorted(labels, 0.8) else _EVERY_KIND)
    lines = [main]
    if (time := dataset.time) is not None:
        order = np.argsort(time, kind="stable")[: np.isfinite(time).sum()]
        is_the_file = np.array_equal(order, positions)
        kinds = _UNMISTAKABLE if _is_a_feature(dataset) else _EVERY_KIND
        timeline = Line(
            dataset.time_name, order, time, kinds | (main.kinds & _OF_THE_FILE) if is_the_file else kinds
        )
        lines = (
            [timeline]
            if is_the_file
            else [timeline, Line(None, positions, positions, main.kinds & _OF_THE_FILE)]
        )
        main = timeline
    groupings = [(source, main.kinds - {CauseKind.MISALIGNED}) for source in sources]
    if dataset.subject_name and dataset.subjects is not None:
        subjects = Grouping(dataset.subject_name, dataset.subjects, dataset.level_names(dataset.subject_name))
        groupings.append((subjects, main.kinds & _UNMISTAKABLE))
    for grouping, kinds in groupings:
        codes = grouping.codes[main.rows]
        for code in range(min(len(grouping.levels), _MOST_OWN_LINES)):  # the largest come first
            lines.append(Line(main.name, main.rows[codes == code], main.at, kinds, Level(grouping, code)))
    return [line for line in lines if line.kinds and np.isfinite(labels[line.rows]).sum() >= FEWEST_ROWS]


def _blocks(at: np.ndarray) -> np.ndarray:
    return (pd.Series(at).rank(method="min", pct=True).fillna(0).to_numpy() * (_BLOCKS - 1e-6)).astype(int)


def _units(dataset: Dataset) -> np.ndarray | None:
    if dataset.subjects is None:
        return dataset.groups
    return np.where(dataset.subjects >= 0, dataset.subjects, -1 - np.arange(len(dataset.subjects)))
