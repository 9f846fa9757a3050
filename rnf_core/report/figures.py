"""An audit's charts. None draws more than a few thousand points, however many rows there are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from rnf_core.base.labels import precision
from rnf_core.base.wording import percent
from rnf_core.findings.checks import band_name
from rnf_core.findings.ranking import Ranking
from rnf_core.report.style import CHOSEN, KEPT, NEUTRAL, REMOVED, SERIES, chart, plain

_CURVE_POINTS, _SCATTER_POINTS, _BINS = 600, 3_000, 40


@dataclass(frozen=True)
class Overview:
    """A ranking, digested once so that a move of γ costs the same on a million rows as on a thousand."""

    curve: pd.DataFrame
    chosen_gamma: float
    bin_edges: np.ndarray
    places_by_bin: Sequence[np.ndarray]
    points: pd.DataFrame
    wrong_above: np.ndarray | None  # expected wrong labels among the first t rows

    @classmethod
    def of(cls, ranking: Ranking) -> "Overview":
        n, order = ranking.scored, ranking.order[: ranking.scored]
        labels = ranking.column("label")[order]
        edges = _bin_edges(labels)
        bins = np.searchsorted(edges[1:-1], labels, side="right")
        places = np.unique(
            np.r_[np.arange(min(n, 500)), np.linspace(0, n - 1, min(n, _SCATTER_POINTS)).astype(int)]
        )
        cuts = np.r_[np.linspace(0, n - 1, _CURVE_POINTS), np.geomspace(1, n - 1, 400), ranking.count]
        return cls(
            curve=ranking.curve.iloc[np.unique(cuts.astype(int))],
            chosen_gamma=ranking.gamma,
            bin_edges=edges,
            places_by_bin=[np.flatnonzero(bins == each) for each in range(len(edges) - 1)],
            points=ranking.rows.iloc[order[places]][["place", "label", "suggested"]],
            wrong_above=None
            if ranking.probability is None
            else np.r_[0, ranking.probability[order].cumsum()],
        )


def curves(curve: pd.DataFrame, chosen: float, current: float | None = None, height: int = 380) -> go.Figure:
    figure = chart(
        "γ, the share of rows removed",
        height=height,
        hovermode="x unified",
        xaxis_tickformat=".1~%",
        xaxis_hoverformat=".2~%",
        yaxis_hoverformat=".3f",
    )
    lines = (
        ("sample_size", "Relative sample size", KEPT, "solid", 6),
        ("noise_level", "Relative noise level", REMOVED, "dot", 3),
        ("objective", "Their gap", CHOSEN, "dash", 3),
    )
    for column, name, colour, dash, width in lines:
        # Without markers, even invisible ones, a click on the line selects nothing.
        figure.add_scatter(
            x=curve["gamma"],
            y=curve[column],
            name=name,
            mode="lines+markers",
            marker={"opacity": 0},
            line={"color": colour, "dash": dash, "width": width},
        )
    peak = float(np.interp(chosen, curve["gamma"], curve["objective"]))
    figure.add_scatter(
        x=[chosen],
        y=[peak],
        name=f"Chosen γ = {percent(chosen)}",
        mode="markers",
        hoverinfo="skip",
        marker={"color": CHOSEN, "size": 15, "symbol": "star"},
    )
    cut = chosen if current is None else current
    figure.add_vrect(x0=0, x1=cut, fillcolor=REMOVED, opacity=0.1, line_width=0)
    figure.add_vline(x=cut, line={"color": NEUTRAL, "width": 1.5})
    end = gamma_span(max(cut, chosen))
    return figure.update_xaxes(range=[-0.02 * end, end]).update_yaxes(range=[min(-0.03, peak), 1.05])


def gamma_span(gamma: float) -> float:
    """How far the γ axis goes, so that this cut is neither at its edge nor lost in a corner."""
    return min(1.0, max(0.05, min(0.5, 5 * gamma), 1.5 * gamma))


def histogram(overview: Overview, count: int, label: str) -> go.Figure:
    """Stacked, so that the whole bar is the data before, and its lower part the data after."""
    edges = overview.bin_edges
    removed = np.array([np.searchsorted(places, count) for places in overview.places_by_bin])
    kept = np.array([len(places) for places in overview.places_by_bin]) - removed
    figure = chart(label, "Rows", barmode="stack", bargap=0.05)
    figure.add_bar(x=(edges[1:] + edges[:-1]) / 2, y=kept, name="Kept", marker_color=KEPT)
    return figure.add_bar(
        x=(edges[1:] + edges[:-1]) / 2, y=removed, name="Removed", marker_color=REMOVED, marker_line_width=0
    )


def label_against_prediction(overview: Overview, count: int, label: str) -> go.Figure:
    low, high = overview.bin_edges[[0, -1]]
    figure = chart("Suggested value", label)
    span = overview.points["suggested"].clip(low, high).agg(["min", "max"])
    figure.add_scatter(
        x=span, y=span, mode="lines", line={"color": NEUTRAL, "width": 1}, showlegend=False, hoverinfo="skip"
    )
    gone = overview.points["place"] < count
    for name, points, colour, symbol in (
        ("Kept", overview.points[~gone], KEPT, "circle"),
        ("Removed", overview.points[gone], REMOVED, "x"),
    ):
        figure.add_scatter(
            x=points["suggested"].clip(low, high),
            y=points["label"].clip(low, high),
            name=name,
            mode="markers",
            marker={
                "color": colour,
                "symbol": symbol,
                "size": 6 if name == "Removed" else 5,
                "opacity": 0.8 if name == "Removed" else 0.45,
            },
            customdata=np.column_stack([points.index, points["label"], points["suggested"]]),
            hovertemplate=(
                "Row %{customdata[0]}: label %{customdata[1]}, suggested %{customdata[2]}<extra></extra>"
            ),
        )
    return figure


def removal_by_band(bands: Sequence[Mapping[str, float]], label: str) -> go.Figure:
    names = [band_name(band) for band in bands]
    figure = chart(
        label,
        "Share removed",
        280,
        yaxis_tickformat=".0%",
        xaxis_type="category",
        yaxis_rangemode="nonnegative",
    )
    return figure.add_bar(x=names, y=[band["removed"] for band in bands], marker_color=REMOVED)


def planted_errors_caught(figures: Mapping[str, Any]) -> go.Figure:
    figure = chart(
        "Planted mistake, as a factor" if figures["as_ratio"] else "Size of the planted mistake",
        "Caught",
        280,
        yaxis_tickformat=".0%",
        yaxis_range=[0, 1.03],
    )
    return figure.add_scatter(
        x=figures["sizes"], y=figures["caught"], mode="lines+markers", line_color=REMOVED
    )


def held_out_error(lines: pd.DataFrame, chosen: float) -> go.Figure:
    figure = chart(
        "γ, the share of training rows removed", "Mean absolute error, held-out rows", xaxis_tickformat=".0%"
    )
    for (model, part), colour in zip(lines.groupby("model"), SERIES, strict=False):
        figure.add_scatter(
            x=part["gamma"], y=part["error"], name=plain(model), mode="lines+markers", line_color=colour
        )
    return figure.add_vline(x=chosen, line={"color": CHOSEN, "dash": "dash"}, annotation_text="Chosen γ")


def feature_map(points: pd.DataFrame) -> go.Figure:
    """`points` is indexed by row, with x, y, label, and suspicion from 0 to 1."""
    points, most = points.sort_values("suspicion"), max(0.1, points["suspicion"].max())
    hidden = {"visible": False}
    figure = chart(height=440, dragmode="lasso", xaxis=hidden, yaxis=hidden)
    return figure.add_scatter(
        x=points["x"],
        y=points["y"],
        mode="markers",
        customdata=np.column_stack([points.index, points["label"]]).tolist(),
        hovertemplate="Row %{customdata[0]}: label %{customdata[1]}<extra></extra>",
        marker={
            "color": points["suspicion"],
            "colorscale": [KEPT, REMOVED],
            "cmin": 0,
            "cmax": most,
            "size": 5 + 7 * points["suspicion"] / most,
            "line_width": 0,
            "opacity": 0.8,
            "colorbar": {"title": "Suspicion", "thickness": 12},
        },
    )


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
