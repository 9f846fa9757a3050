"""An audit's charts. None draws more than a few thousand points, however many rows there are."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from rnf_core.base.wording import percent
from rnf_core.explain.checks import band_name
from rnf_core.report.gain import Arm, Gain, GainFinding, change
from rnf_core.report.overview import Overview
from rnf_core.report.style import CHOSEN, CURVE_LINES, GAINED, KEPT, NEUTRAL, REMOVED, SERIES, chart, plain


def curves(overview: Overview, count: int, gain: Gain | None = None) -> go.Figure:
    """The curves, cut at this many rows, and over them the change in test error if that was measured."""
    curve, peak = overview.curve.iloc[overview.cuts], overview.curve.iloc[overview.chosen]
    figure = chart("γ, the share of rows removed", height=360, xaxis_tickformat=".1~%")
    if "low" in curve:
        _band(figure, curve["gamma"], curve["low"], curve["high"], REMOVED)
    for column, name, colour, dash in CURVE_LINES:
        line = {"color": colour, "dash": dash, "width": 2.5}
        figure.add_scatter(x=curve["gamma"], y=curve[column], name=name, mode="lines", line=line)
    figure.add_scatter(
        x=[peak["gamma"]],
        y=[peak["objective"]],
        name=f"Chosen γ = {percent(peak['gamma'])}",
        mode="markers",
        marker={"color": CHOSEN, "size": 15, "symbol": "star"},
    )
    if gain is not None:
        tested = gain.curve
        _band(figure, tested["gamma"], -tested["high"], -tested["low"], GAINED, yaxis="y2")
        figure.add_scatter(
            x=tested["gamma"], y=-tested["gain"], name="Test error", line_color=GAINED, yaxis="y2"
        )
        right = {"overlaying": "y", "side": "right", "showgrid": False, "zeroline": False, "automargin": True}
        figure.update_layout(
            yaxis2=right | {"tickmode": "auto", "tickformat": ".1~%", "title": "Change in test error"}
        )
    cut, (least, most) = count / overview.rows, np.array(overview.as_good) / overview.rows
    figure.add_vrect(x0=least, x1=most, fillcolor=CHOSEN, opacity=0.12, line_width=0)
    figure.add_vline(x=cut, line={"color": NEUTRAL, "width": 1.5})
    end = max(overview.span, min(1.0, 1.2 * cut))
    return figure.update_layout(xaxis_range=[0, end], yaxis_range=[-0.03, 1.05])


def _band(figure: go.Figure, x: pd.Series, low: pd.Series, high: pd.Series, colour: str, **more: str) -> None:
    outline = {"x": np.r_[x, x[::-1]], "y": np.r_[low, high[::-1]], "mode": "none", "fill": "toself"}
    figure.add_scatter(**outline, fillcolor=colour, opacity=0.18, showlegend=False, hoverinfo="skip", **more)


def gains(gain: Gain) -> go.Figure:
    """Each way of training against the raw labels. An interval that crosses the line shows nothing."""
    table = gain.table.drop(Arm.RAW)
    figure = chart(
        "Change in test error, against training on the raw labels",
        height=90 + 52 * len(table),
        showlegend=False,
        margin={"l": 10, "r": 10, "t": 10, "b": 10},
        xaxis_tickformat=".1~%",
        xaxis_zeroline=False,
        yaxis={"range": [len(table) - 0.6, -0.8], "showgrid": False},
    )
    for arm, line in table.iterrows():
        colour = {GainFinding.GAIN: GAINED, GainFinding.HARM: REMOVED}.get(line["finding"], NEUTRAL)
        figure.add_scatter(
            x=[-line["gain"]],
            y=[gain.title(str(arm))],
            error_x={"array": [line["gain"] - line["low"]], "color": colour, "thickness": 2.5, "width": 6},
            mode="markers+text",
            marker={"color": colour, "size": 12},
            text=[change(line["gain"])],
            textposition="top center",
            cliponaxis=False,
            hoverinfo="skip",
        )
    return figure.add_vline(x=0, line={"color": NEUTRAL, "width": 1.5})


def treatment_curves(gain: Gain) -> go.Figure:
    """Each treatment of more and more of the ranking. The axis ends where dropping was last tried."""
    last = gain.curve["gamma"].max()
    figure = chart(
        "γ, the share of rows treated",
        "Change in test error",
        260,
        xaxis_tickformat=".1~%",
        yaxis_tickformat=".1~%",
    )
    for (treatment, lines), colour in zip(gain.curves.groupby("treatment", sort=False), SERIES, strict=False):
        lines = lines[lines["gamma"].between(0, last, inclusive="right")]
        figure.add_scatter(
            x=[0, *lines["gamma"]],
            y=[0, *-lines["gain"]],
            name=str(treatment).capitalize(),
            mode="lines+markers",
            line_color=colour,
        )
    return figure


def histogram(overview: Overview, count: int, label: str) -> go.Figure:
    """Stacked, so that the whole bar is the data before, and its lower part the data after."""
    edges = overview.bin_edges
    removed = overview.removed_by_bin(count)
    kept = overview.bin_sizes - removed
    figure = chart(label, "Rows", barmode="stack", bargap=0.05, xaxis=_named_axis(overview))
    figure.add_bar(
        x=(edges[1:] + edges[:-1]) / 2, y=kept, name="Kept", marker_color=KEPT, marker_line_width=0
    )
    return figure.add_bar(
        x=(edges[1:] + edges[:-1]) / 2, y=removed, name="Removed", marker_color=REMOVED, marker_line_width=0
    )


def label_against_prediction(overview: Overview, count: int, label: str) -> go.Figure:
    low, high = overview.bin_edges[[0, -1]]
    figure = chart("Suggested value", label, xaxis=_named_axis(overview), yaxis=_named_axis(overview))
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
        )
    return figure


def confusions(overview: Overview, count: int, label: str) -> go.Figure:
    """The classes that the removed rows were given, and those that they look like."""
    pairs = (
        overview.points[overview.points["place"] < count].value_counts(["suggested", "label"]).reset_index()
    )
    figure = chart("Suggested class", label, xaxis=_named_axis(overview), yaxis=_named_axis(overview))
    return figure.add_scatter(
        x=pairs["suggested"],
        y=pairs["label"],
        text=pairs["count"],
        mode="markers+text",
        marker={
            "color": REMOVED,
            "opacity": 0.5,
            "size": 12 + 18 * np.sqrt(pairs["count"] / pairs["count"].max()),
        },
        hoverinfo="skip",
    )


def _named_axis(overview: Overview) -> dict[str, Any]:
    places = range(0, len(overview.names), 1 + len(overview.names) // 25)
    ticks = {
        "tickvals": [at + 1 for at in places],
        "ticktext": [plain(overview.names[at][:16]) for at in places],
    }
    return ticks | {"automargin": True} if overview.names else {}


def removal_by_band(bands: Sequence[Mapping[str, float]], label: str) -> go.Figure:
    names = [plain(band_name(band)) for band in bands]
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
    """The study that earlier versions made, for audits that have it stored."""
    figure = chart(
        "γ, the share of training rows removed", "Mean absolute error, held-out rows", xaxis_tickformat=".0%"
    )
    for (model, part), colour in zip(lines.groupby("model"), SERIES, strict=False):
        figure.add_scatter(
            x=part["gamma"], y=part["error"], name=plain(model), mode="lines+markers", line_color=colour
        )
    return figure.add_vline(x=chosen, line={"color": CHOSEN, "dash": "dash"}, annotation_text="Chosen γ")


def feature_map(points: pd.DataFrame) -> go.Figure:
    """`points` is indexed by row, with x, y, the label as text, and suspicion from 0 to 1."""
    points, most = points.sort_values("suspicion"), max(0.1, points["suspicion"].max())
    hidden = {"visible": False}
    figure = chart(height=440, dragmode="lasso", xaxis=hidden, yaxis=hidden)
    return figure.add_scatter(
        x=points["x"],
        y=points["y"],
        mode="markers",
        customdata=[[row, plain(label)] for row, label in points["label"].items()],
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
