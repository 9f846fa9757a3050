"""One meaning for each colour, on every chart. All of them read on light and on dark."""

import html
from typing import Any

import plotly.graph_objects as go

KEPT = "#2b8ccf"  # kept, right, sample size
REMOVED = "#e8662c"  # removed, wrong, noise
CHOSEN = "#8f6bf0"  # the objective and the γ that it chooses
GAINED = "#12a594"  # test error, and a gain in it
NEUTRAL = "#8a94a6"
SERIES = ("#12a594", "#d6409f", "#b8930a", "#5d9c3a", "#a0705a", "#6e7ff3")  # for things with no such meaning
CURVE_LINES = (
    ("sample_size", "Relative sample size", KEPT, "solid"),
    ("noise_level", "Relative noise level", REMOVED, "solid"),
    ("objective", "Their gap", CHOSEN, "dash"),
)


def plain(text: object) -> str:
    """Plotly reads tags in any text that it draws."""
    return html.escape(str(text), quote=False).replace("$", "&#36;").replace("%{", "%&#123;")


def chart(x: str = "", y: str = "", height: int = 340, **layout: Any) -> go.Figure:
    figure = go.Figure()
    figure.update_layout(
        height=height,
        margin={"l": 10, "r": 10, "t": 34, "b": 10},
        legend={"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        xaxis={"title": plain(x), "automargin": True},
        yaxis={"title": plain(y), "automargin": True},
    )
    return figure.update_layout(**layout)
