"""Blocks of rows whose cells are in the wrong columns: swapped, shifted along, or copied into the label.

Such rows agree with each other, so each column is asked only whether it has ever held such values.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial

import numpy as np

from rnf_core.base.labels import distinct_values, ranked, robust_spread
from rnf_core.detect.causes.candidates import Block, Candidates, distinct
from rnf_core.detect.causes.cause import CauseKind
from rnf_core.detect.causes.finding import Finding, Line
from rnf_core.detect.causes.layout import Layout
from rnf_core.detect.causes.windows import FEWEST_ROWS, SHORTEST, best_span
from rnf_core.features.dataset import Dataset
from rnf_core.models.column_density import ColumnDensity
from rnf_core.models.ridge.fit import Expectation, Scale

_SAMPLE_ROWS, _FEWEST_VALUES, _MOST_JUDGED = 500, 10, 6
_OFF = 0.3  # how far a block's mean rank, from 0 to 1, lies from the middle in a column that is off
# The log odds by which a usual row's cell belongs in another column, to be asked about and to be sure of.
_ASKED, _ASSERTED, _LARGEST_GAIN = 1.5, 3.0, 8.0
_RARELY_EQUAL = 0.03

Gains = Callable[[np.ndarray], np.ndarray]


def column_findings(dataset: Dataset, layout: Layout, labels: np.ndarray) -> list[Finding]:
    few = slice(None, None, 1 + len(labels) // _SAMPLE_ROWS)
    columns = {dataset.label_name: labels} | dataset.measurements
    columns = {
        name: cells for name, cells in columns.items() if distinct_values(cells[few]) >= _FEWEST_VALUES
    }
    if dataset.label_name not in columns or len(columns) < 2:
        return []
    search, found = _Search(dataset, layout, columns), list[Finding]()
    for block in search.candidates():
        if not any(np.isin(block.rows, each.rows).any() for each in found) and (
            finding := search.judged(block)
        ):
            found += [finding] * (not any(np.isin(finding.rows, each.rows).any() for each in found))
    return found


class _Search:
    def __init__(self, dataset: Dataset, layout: Layout, columns: Mapping[str, np.ndarray]) -> None:
        self._columns, self._label, self._labels = columns, dataset.label_name, columns[dataset.label_name]
        self._candidates = Candidates(dataset, layout.order.codes)

    def candidates(self) -> Iterator[Block]:
        """Runs in which the label equals another column, and blocks in which its ranks lean furthest."""
        labels, places = self._labels, np.arange(len(self._labels) + 1)
        for name, cells in self._columns.items():
            if name != self._label and (is_equal := cells == labels).sum() >= SHORTEST:
                yield self._candidates.run(
                    places[best_span(np.where(np.isnan(cells + labels), 0, is_equal - 0.8), places)]
                )
        ranks = ranked(labels) / np.sum(~np.isnan(labels)) - 0.5
        leans = {
            block: abs(np.nanmean(ranks[block.rows])) for block in self._candidates.standing_out(2 * ranks)
        }
        blocks = sorted(
            (each for each in leans if leans[each] >= _OFF),
            key=lambda each: -leans[each] * len(each.rows) ** 0.25,
        )
        yield from distinct(blocks[:_MOST_JUDGED], [])

    def judged(self, block: Block) -> Finding | None:
        for _ in range(2):  # a run's ends are found by the columns, and the columns without the whole run
            if (account := self._account(block.rows)) is None:
                return None
            sources, gains, least = account
            if not isinstance(block.place, Line):
                break
            reach = len(block.rows) + FEWEST_ROWS
            near = np.arange(max(0, block.rows[0] - reach), min(len(self._labels), block.rows[-1] + reach))
            block = self._candidates.run(near[best_span(gains(near), np.arange(len(near) + 1))])
        rows, rest = block.rows, np.delete(self._labels, block.rows)
        if len(rows) < SHORTEST or np.sum(~np.isnan(rest)) < max(len(rows), FEWEST_ROWS):
            return None
        source, is_a_category = sources.get(self._label), self._candidates.is_a_category(block)
        # Rows of one kind may have equal cells, and a trend carries a column through the others' ranges.
        if (is_a_category and source not in sources) or (
            source and isinstance(block.place, Line) and not self._jumps(rows)
        ):
            return None
        is_certain = least >= _ASSERTED and not is_a_category
        return Finding(
            CauseKind.COLUMNS,
            self._candidates.named(block).place,
            rows,
            _of_any_row(rest[~np.isnan(rest)], len(self._labels)),
            gain=least * len(rows),
            strength=float(np.sqrt(2 * max(least, 0) * len(rows))),
            is_certain=is_certain,
            moved=np.full(len(rows), np.nan) if source is None else self._columns[source][rows],
            sources=sources,
        )

    def _jumps(self, rows: np.ndarray) -> bool:
        """Whether the labels jump at both ends of a run."""
        labels, (first, stop) = self._labels, (rows[0], rows[-1] + 1)
        ends = (
            (labels[first : first + SHORTEST], labels[max(0, first - SHORTEST) : first]),
            (labels[stop - SHORTEST : stop], labels[stop : stop + SHORTEST]),
        )
        ranks = np.sort(labels[~np.isnan(labels)])
        places = [
            [np.searchsorted(ranks, side[~np.isnan(side)]) / len(ranks) for side in end] for end in ends
        ]
        return all(abs(np.median(a) - np.median(b)) >= _OFF / 3 for a, b in places if a.size and b.size)

    def _account(self, rows: np.ndarray) -> tuple[dict[str, str], Gains, float] | None:
        """Which column holds each one's values, any rows' gain by that, and the weakest column's gain."""
        own, label = rows[:: 1 + len(rows) // _SAMPLE_ROWS], self._label
        rest = np.arange(0, len(self._labels), 1 + len(self._labels) // (4 * _SAMPLE_ROWS))
        rest = rest[~np.isin(rest, rows, kind="table")]
        columns = {
            n: cells
            for n, cells in self._columns.items()
            if distinct_values(cells[own]) >= 4 and distinct_values(cells[rest]) >= _FEWEST_VALUES
        }
        if label not in columns or len(rows) < SHORTEST:
            return None
        density = cache(lambda name: ColumnDensity(columns[name][rest]))

        def gains(target: str, source: str, at: np.ndarray) -> np.ndarray:
            """The log odds that each of the source's cells belongs in the target."""
            cells = columns[source][at]
            odds = np.full(len(at), np.nan)
            known = cells[~np.isnan(cells)]
            odds[~np.isnan(cells)] = density(target)(known) - density(source)(known)
            return odds.clip(-_LARGEST_GAIN, _LARGEST_GAIN)

        def gain(target: str, source: str) -> float:
            cells = columns[source][own][~np.isnan(columns[source][own])]
            is_at_home = np.median(density(target)(cells)) >= density(target).usual
            return float(np.nanmedian(gains(target, source, own))) if is_at_home else -np.inf

        for name in (name for name in columns if name != label):
            is_equal = columns[name] == self._labels
            if is_equal[own].mean() > 0.8 and is_equal[rest].mean() < _RARELY_EQUAL:
                # Either column could be the copy. Only where the values are plainly the label's is it right.
                least = float(np.nanmedian(gains(name, label, own)))
                return ({name: name}, partial(np.take, is_equal - 0.8), least) if least > -_ASKED else None
        off = [name for name in columns if name != label and _is_off(columns[name][own], columns[name][rest])]
        if not off:
            return None
        holder, home = (
            max(off, key=lambda name: gain(label, name)),
            max(off, key=lambda name: gain(name, label)),
        )
        pairs = max(
            [{label: holder, holder: label}, {label: holder, home: label}],
            key=lambda each: min(gain(*pair) for pair in each.items()),
        )
        least = min(gain(*pair) for pair in pairs.items())
        if least < _ASKED:
            return None
        return pairs, lambda at: np.nansum([gains(*pair, at) for pair in pairs.items()], axis=0), least


def _is_off(inside: np.ndarray, outside: np.ndarray) -> bool:
    inside, outside = inside[~np.isnan(inside)], np.sort(outside[~np.isnan(outside)])
    ranks = (np.searchsorted(outside, inside) + np.searchsorted(outside, inside, "right")) / (
        2 * len(outside)
    )
    return bool(abs(ranks.mean() - 0.5) >= _OFF)


def _of_any_row(labels: np.ndarray, rows: int) -> Expectation:
    """The rows' features are no guide, so each is expected to have a label like any other."""
    scale = Scale(float(np.median(labels)) / 3 if labels.min() >= 0 < np.median(labels) else None)
    middle, spread = float(np.median(scale.forward(labels))), robust_spread(scale.forward(labels))
    return Expectation(scale, np.full(rows, middle), np.full(rows, spread), middle, spread)
