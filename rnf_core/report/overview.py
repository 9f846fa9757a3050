"""A ranking, digested once so that any cut of it can be described without another pass over the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rnf_core.base.checks import Check, CheckName
from rnf_core.base.labels import precision
from rnf_core.base.wording import shown
from rnf_core.explain.checks import label_bands
from rnf_core.explain.ranking import Ranking
from rnf_core.report.uncertainty import as_good_as, noise_band

_EVERY_CUT_UP_TO, _NEAR_CUTS = 500, 250
_FAR_GROWTH = 0.025  # beyond the span, each cut removes this much more than the last
_TOP_POINTS, _OTHER_POINTS, _BINS, _MOST_NAMED = 500, 1_500, 40, 100


@dataclass(frozen=True)
class Overview:
    """A cut is a number of top rows to remove. Line t of `curve` describes cut t."""

    curve: pd.DataFrame  # the ranking's curve, with `low` and `high` where its uncertainty is known
    chosen: int
    as_good: tuple[int, int]  # the least and the most rows to remove for about the chosen cut's objective
    bin_edges: np.ndarray
    places_by_bin: Sequence[np.ndarray]
    points: pd.DataFrame  # the top suspects and an even sample of the rest, by row, worst first
    names: Sequence[str] = ()  # of grades in words and of classes, which are drawn at 1, 2, 3 and so on

    @classmethod
    def of(cls, chosen: Ranking, also_rows: Sequence[int] = ()) -> "Overview":
        """`chosen` is cut where its method chose. `also_rows` are among the points whatever their place."""
        rows, order = chosen.scored, chosen.order[: chosen.scored]
        drawn, label_type = chosen.rows[["place", "label", "suggested"]], chosen.label_type
        names = list(label_type.words)
        if label_type.is_class:
            classes = np.unique(label_type.merged(np.array(label_type.values)))
            names = list(map(str, label_type.spelt(classes)) if names else map(shown, classes))
            at = {
                name: np.searchsorted(classes, label_type.merged(drawn[name].to_numpy())).clip(
                    max=len(names) - 1
                )
                + 1.0
                for name in ("label", "suggested")
            }
            drawn = drawn.assign(**at)
        labels = drawn["label"].to_numpy()[order]
        edges = (
            np.arange(0, len(names) + (step := 1 + len(names) // _MOST_NAMED), step) + 0.5
            if names
            else _bin_edges(labels)
        )
        bins = np.searchsorted(edges[1:-1], labels, side="right")
        sample = np.linspace(0, rows - 1, min(rows, _OTHER_POINTS)).astype(int)
        places = np.unique(np.r_[np.arange(_TOP_POINTS), sample, chosen.column("place")[list(also_rows)]])
        return cls(
            curve=chosen.curve.assign(**noise_band(chosen)),
            chosen=chosen.count,
            as_good=as_good_as(chosen.curve["objective"].to_numpy(), chosen.count),
            bin_edges=edges,
            places_by_bin=[np.flatnonzero(bins == each) for each in range(len(edges) - 1)],
            points=drawn.iloc[order[places[places < rows]]],
            names=names,
        )

    @property
    def rows(self) -> int:
        return len(self.curve)

    @property
    def span(self) -> float:
        """How far the γ axis goes at first."""
        return max(gamma_span(self.chosen / self.rows), min(1.0, 1.2 * self.as_good[1] / self.rows))

    @property
    def cuts(self) -> np.ndarray:
        """A few hundred cuts that are enough to draw: round numbers of rows, closest within the span."""
        if self.rows <= _EVERY_CUT_UP_TO:
            return np.arange(self.rows)
        reach = self.span * self.rows
        near = _round_step(reach / _NEAR_CUTS)
        far = np.exp(np.arange(np.log(reach), np.log(self.rows - 1), _FAR_GROWTH)).astype(int) // near * near
        steepest = np.geomspace(1, near, 8).astype(int)  # a few wild labels can hold most of the noise
        marks = [self.chosen, *self.as_good, self.rows - 1]
        cuts = np.r_[steepest, np.arange(0, int(reach), near), far, marks]
        return np.unique(cuts)

    @property
    def bin_sizes(self) -> np.ndarray:
        return np.array([len(places) for places in self.places_by_bin])

    def removed_by_bin(self, cuts: np.ndarray | int) -> np.ndarray:
        """For each cut, how many rows it takes from each bin of the labels."""
        return np.stack([np.searchsorted(places, cuts) for places in self.places_by_bin], axis=-1)


def gamma_span(gamma: float) -> float:
    """How far the γ axis goes, so that this cut is neither at its edge nor lost in a corner."""
    return min(1.0, max(0.05, min(0.5, 4 * gamma), 1.5 * gamma))


def current_checks(ranking: Ranking, chosen: int) -> list[Check]:
    """The checks, with the one that depends on γ made again if the cut is not the `chosen` one."""
    if ranking.count == chosen:
        return list(ranking.checks)
    ranking = ranking.sampled()
    order = ranking.order[: ranking.scored]
    probability = None if ranking.probability is None else ranking.probability[order]
    bands = label_bands(
        ranking.label_type.merged(ranking.column("label")[order]),
        ranking.removed[order],
        probability,
        ranking.label_type,
    )
    return [bands if check.name == CheckName.BANDS else check for check in ranking.checks]


def _round_step(least: float) -> int:
    power = 10 ** int(np.log10(max(1, least)))
    return next(power * multiple for multiple in (1, 2, 5, 10) if power * multiple >= least)


def _bin_edges(labels: np.ndarray) -> np.ndarray:
    """Wild labels go into the end bins, rather than squeeze all the others into one."""
    low, high = np.quantile(labels, [0.02, 0.98], method="nearest")
    if low == high:
        low, high = labels.min(), labels.max()
    low, high = max(labels.min(), low - (high - low) / 2), min(labels.max(), high + (high - low) / 2)
    if not (step := precision(labels)):
        return np.linspace(low, high, _BINS + 1)
    width = step * np.ceil((high - low) / step / _BINS)  # whole steps, or the bars would form a comb
    return np.round(low / step) * step - step / 2 + width * np.arange((high - low) // width + 2)
