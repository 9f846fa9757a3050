"""What the order of the file's rows follows. Neighbours in a sorted file are alike for no bad reason."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from rnf_core.base.labels import ranked
from rnf_core.features.dataset import Dataset
from rnf_core.schema.roles import Role

_SAMPLE_ROWS = 2_000
_IN_ORDER = 0.9  # rising steps less falling ones, as a share of both
_UNLIKELY = np.log(1e-4)


class Order:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset

    @cached_property
    def codes(self) -> Mapping[str, np.ndarray]:
        """For each column whose words, times or whole numbers recur; -1 where it is blank."""
        dataset = self._dataset
        names = [part.name for part in dataset.encoder.parts if part.role is Role.CATEGORY]
        codes = dict(zip(names, dataset.features.categories.T, strict=True))
        for name, values in dataset.numbers.items():
            sample = values[:: 1 + len(values) // _SAMPLE_ROWS]
            if not (sample % 1 > 0).any() and len(pd.unique(sample)) <= len(sample) / 2:
                codes[name] = pd.factorize(values)[0]
        if dataset.time_name and dataset.time is not None:
            codes[dataset.time_name] = pd.factorize(dataset.time)[0]
        return codes

    @cached_property
    def breaks(self) -> np.ndarray:
        """The rows at which a column that the file is sorted or grouped by takes another value."""
        dataset, found = self._dataset, [np.empty(0, dtype=int)]
        for name, codes in self.codes.items():
            changes = np.flatnonzero(np.diff(codes)) + 1
            if name != dataset.time_name and len(changes) < len(codes) * (1 - _same_by_chance(codes)) / 2:
                found.append(changes)
        measured = (c.name for c in dataset.columns if c.role is Role.NUMBER and not c.is_time)
        if any(
            is_sorted(dataset.numbers[name][:_SAMPLE_ROWS]) for name in measured if name not in self.codes
        ):
            found.append(np.arange(len(dataset.labels)))
        return np.unique(np.concatenate(found))

    @cached_property
    def has_meaning(self) -> bool:
        """Whether rows resemble their neighbours in anything but their time."""
        numbers = (
            values for name, values in self._dataset.numbers.items() if name != self._dataset.time_name
        )
        return self.breaks.size > 0 or any(neighbour_likeness(each[:_SAMPLE_ROWS]) > 0.5 for each in numbers)

    def explains(self, first: int, last: int) -> bool:
        """Whether the stretch between these rows begins and ends about where a sort key changes."""
        breaks = np.r_[0, self.breaks, len(self._dataset.labels)]
        slack = max(3, (last - first) / 8)
        return self.breaks.size > 0 and all(np.abs(breaks - end).min() <= slack for end in (first, last + 1))

    def are_of_a_kind(self, rows: np.ndarray) -> bool:
        """Whether these rows share a value of some column more than chance allows."""
        for codes in self.codes.values():
            code = np.bincount(codes[rows] + 1).argmax() - 1
            inside, share = np.mean(codes[rows] == code), np.mean(codes == code)
            if code >= 0 and inside >= _IN_ORDER and inside * len(rows) * np.log(share) < _UNLIKELY:
                return True
        return False


def is_sorted(values: np.ndarray, share: float = _IN_ORDER) -> bool:
    steps = np.sign(np.diff(values[~np.isnan(values)]))
    return bool(steps.any() and abs(steps.sum()) >= share * np.abs(steps).sum())


def neighbour_likeness(values: np.ndarray) -> float:
    """The rank correlation of each value with the next."""
    ranks = ranked(values[~np.isnan(values)][: 15 * _SAMPLE_ROWS])
    ranks -= (len(ranks) + 1) / 2
    return float(ranks[1:] @ ranks[:-1] / (ranks @ ranks + 1e-12))


def _same_by_chance(codes: np.ndarray) -> float:
    return float(np.square(np.bincount(codes + 1) / len(codes)).sum())
