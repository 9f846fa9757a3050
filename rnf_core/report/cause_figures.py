"""The picture that makes a shared cause obvious: the other rows, its rows, and its rows once corrected."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go

from rnf_core.detect.causes.cause import Cause
from rnf_core.detect.causes.pictures import Measure, Picture
from rnf_core.report.style import KEPT, NEUTRAL, REMOVED, chart, plain

_LOG_FROM = 0.9  # powers of ten
_JITTER = 0.28  # of the gap between two sources


def cause_figure(cause: Cause, label_name: str) -> go.Figure:
    picture = cause.picture
    if picture["view"] == "bars":
        return _bars(picture)
    view, measure = Picture(picture["view"]), Measure(picture["measure"])
    x_title = f"{label_name} expected from the others" if view is Picture.EXPECTED else picture["column"]
    y_title = {Measure.LABEL: "", Measure.GAP: " minus expected", Measure.RATIO: " ÷ expected"}[measure]
    figure = chart(x_title, label_name + y_title)
    own = "These rows" if picture["level"] is None else plain(picture["level"])
    traces = (
        ("others", "Other rows", {"color": NEUTRAL, "opacity": 0.45}),
        ("before", f"{own}, as given", {"color": REMOVED, "opacity": 0.8, "symbol": "diamond"}),
        ("after", f"{own}, corrected", {"color": KEPT, "opacity": 0.7}),
    )
    levels = sorted({*picture["others"]["x"], *picture["before"]["x"]}) if view is Picture.SOURCES else []
    for part, name, marker in traces:
        if picture[part]["y"]:
            x = _positions(view, picture[part], levels)
            hover = "%{y}" if view is Picture.SOURCES else "%{x}: %{y}"
            figure.add_scatter(
                x=x,
                y=picture[part]["y"],
                name=name,
                mode="markers",
                marker=marker | {"size": 5},
                hovertemplate=hover,
            )
    if view is Picture.SOURCES:
        figure.update_xaxes(tickvals=list(range(len(levels))), ticktext=[plain(each[:20]) for each in levels])
        figure.update_xaxes(showgrid=False, zeroline=False)
    is_log = measure is Measure.RATIO and abs(np.log10(np.median(picture["before"]["y"] or [1]))) > _LOG_FROM
    if is_log:
        figure.update_yaxes(type="log", dtick=1)
    if bounds := _bounds(picture, is_log=is_log):
        figure.update_yaxes(range=bounds)
    return figure.update_layout(legend_itemsizing="constant")


def _bars(picture: Mapping[str, Any]) -> go.Figure:
    """Of classes: how many rows have each odd spelling, or what share of a class is given as another."""
    names, is_count = list(map(plain, picture["x"])), "rows" in picture
    figure = chart(
        "",
        "Rows" if is_count else "Share of those rows",
        xaxis_type="category",
        yaxis_tickformat="d" if is_count else ".0%",
    )
    for part, name, colour in (
        ("rows", "", REMOVED),
        ("these", "Here", REMOVED),
        ("others", "Elsewhere", NEUTRAL),
    ):
        if part in picture:
            figure.add_bar(x=names, y=picture[part], name=name, marker_color=colour)
    return figure


def _positions(view: Picture, points: Mapping[str, list[Any]], levels: list[str]) -> Any:
    if view is Picture.SOURCES:
        jitter = np.random.default_rng(0).uniform(-_JITTER, _JITTER, len(points["x"]))
        return (np.array([levels.index(level) for level in points["x"]]) + jitter).round(3).tolist()
    if view is Picture.DATES:
        return np.datetime_as_string(
            np.round(np.multiply(points["x"], 86_400)).astype("datetime64[s]")
        ).tolist()
    return points["x"]


def _bounds(picture: Mapping[str, Any], *, is_log: bool) -> list[float] | None:
    """A range that a few wild typos cannot stretch."""
    parts = [picture[part]["y"] for part in ("others", "before", "after") if picture[part]["y"]]
    ends = np.array([np.quantile(np.log10(y) if is_log else y, [0.02, 0.98]) for y in parts])
    margin = 0.2 * np.ptp(ends)
    return [ends.min() - margin, ends.max() + margin] if margin else None
