"""Sets of rows that could share a mistake: a run of the file, a value of any column, a cluster."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rnf_core.base.labels import robust_spread
from rnf_core.base.wording import shown
from rnf_core.detect.causes.cause import CauseKind
from rnf_core.detect.causes.finding import FEWEST_OF_A_LEVEL, Grouping, Level, Line
from rnf_core.detect.causes.windows import SHORTEST, best_span, suspect_stretches, windows_like
from rnf_core.features.dataset import Dataset

LEAST_GAP = np.log(1.45)  # of the least factor that has a name
_LEAST_EMPTY = np.log(2.5)  # between a cluster and the other labels
_LARGEST_SHARE = 0.45
_MOST_OF_A_COLUMN = 3
SAME_ROWS = 0.9


@dataclass(frozen=True, eq=False)
class Block:
    place: Level | Line
    rows: np.ndarray
    peers: np.ndarray  # a code for every row of the data, shared by sets of rows of the block's kind


class Candidates:
    def __init__(self, dataset: Dataset, columns: Mapping[str, np.ndarray]) -> None:
        """`columns` are the codes of those whose values recur."""
        self.columns = columns
        self._dataset, self._places = dataset, np.arange(len(dataset.labels))
        self.file = Line(None, self._places, self._places, frozenset({CauseKind.UNIT}))

    def standing_out(self, gaps: np.ndarray) -> Iterator[Block]:
        """The runs and levels in which these log ratios, NaN where unknown, lean furthest one way."""
        known = ~np.isnan(gaps)
        gaps = gaps - np.median(gaps[known])
        spread, filled = robust_spread(gaps[known]), np.nan_to_num(gaps)
        for stretch in suspect_stretches(self.file, gaps / spread):
            lean, reach = np.median(gaps[stretch.rows]), len(stretch.rows)
            if abs(lean) < LEAST_GAP:
                continue
            near = self._places[max(0, stretch.rows[0] - reach) : stretch.rows[-1] + reach]
            rows = near[best_span((filled[near] / lean - 0.5).clip(-1, 1), np.arange(len(near) + 1))]
            if self._could_be(known[rows].sum(), SHORTEST):
                yield self.run(rows)
        for name, codes in self.columns.items():
            sizes = np.bincount(codes + 1, known)
            means = np.bincount(codes + 1, filled) / np.maximum(sizes, 1)
            leans = np.abs(means) * (np.abs(means) >= LEAST_GAP) * self._could_be(sizes, FEWEST_OF_A_LEVEL)
            leans /= np.hypot(0.3, 1 / np.sqrt(np.maximum(sizes, 1)))
            for code in np.argsort(-leans)[: min(_MOST_OF_A_COLUMN, np.count_nonzero(leans))]:
                yield self._level(name, codes == code - 1, codes + 1)

    def clusters(self, labels: np.ndarray) -> Iterator[Block]:
        """The least and the greatest of these positive labels, if a gap parts them from the rest."""
        ordered = np.sort(labels[~np.isnan(labels)])
        empty, below = np.diff(np.log(ordered)), np.arange(1, len(ordered))
        for sizes, is_low in ((below, True), (below[::-1], False)):
            widths = empty * self._could_be(sizes, FEWEST_OF_A_LEVEL)
            if widths.max() >= _LEAST_EMPTY:
                edge = ordered[widths.argmax()]
                inside = labels <= edge if is_low else labels > edge
                span = f"{shown(labels[inside].min())} to {shown(labels[inside].max())}"
                level = Level(Grouping(self._dataset.label_name, inside * 1, ["elsewhere", span]), 1)
                yield Block(level, level.rows, windows_like(level.rows, self._places))

    def run(self, rows: np.ndarray) -> Block:
        return Block(self.file, rows, windows_like(rows, self._places))

    def named(self, block: Block) -> Block:
        """With its level's name, and its fellow levels', as the file spells them."""
        if not isinstance(block.place, Level) or block.place.grouping.levels:
            return block
        name, codes = block.place.grouping.name, self.columns[block.place.grouping.name]
        is_blank = codes < 0
        codes = np.where(is_blank, codes.max() + 1, codes)
        first = pd.Series(self._places).groupby(codes).first().reindex(range(codes.max() + 1), fill_value=0)
        names = np.where(is_blank[first], "left blank", self._dataset.cells[name].iloc[first].astype("str"))
        return Block(
            Level(Grouping(name, codes, names.tolist()), int(codes[block.rows[0]])), block.rows, block.peers
        )

    def is_a_category(self, block: Block) -> bool:
        """Whether the rows could be of another kind: a cluster, or all that share a feature's value."""
        dataset = self._dataset
        if isinstance(block.place, Level) and block.place.grouping.name == dataset.label_name:
            return True
        sharing = {
            name
            for name, codes in self.columns.items()
            if (code := np.bincount(codes[block.rows] + 1).argmax() - 1) >= 0
            if overlap(np.flatnonzero(codes == code), block.rows) >= SAME_ROWS
        }
        return bool(sharing) and sharing.isdisjoint([*dataset.sources, dataset.time_name])

    def _level(self, name: str, inside: np.ndarray, peers: np.ndarray) -> Block:
        """Unnamed, since most are dropped at once and spelling out a column's levels takes long."""
        return Block(Level(Grouping(name, inside * 1, []), 1), np.flatnonzero(inside), peers)

    def _could_be(self, sizes: np.ndarray, fewest: int) -> np.ndarray:
        return (sizes >= fewest) & (sizes <= _LARGEST_SHARE * len(self._places))


def distinct(blocks: list[Block], known: list[np.ndarray]) -> Iterator[Block]:
    """Those whose rows are neither known nor an earlier block's."""
    seen = list(known)
    for block in blocks:
        if all(overlap(block.rows, rows) < SAME_ROWS for rows in seen):
            seen.append(block.rows)
            yield block


def overlap(first: np.ndarray, second: np.ndarray) -> float:
    """Dice's coefficient, or 0 where it must be far from 1."""
    if min(len(first), len(second)) < max(len(first), len(second)) / 2:
        return 0.0
    return 2 * np.isin(first, second, kind="table").sum() / (len(first) + len(second))
