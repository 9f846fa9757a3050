"""The curves against γ for made-up data, which has no audit behind it."""

import pandas as pd
import plotly.graph_objects as go

from rnf_core.base.wording import percent
from rnf_core.report.style import CHOSEN, CURVE_LINES, chart


def curves_with_peak(curve: pd.DataFrame, chosen: float, height: int = 380) -> go.Figure:
    figure = chart("γ, the share of rows removed", height=height, xaxis_tickformat=".0%")
    for column, name, colour, dash in CURVE_LINES:
        figure.add_scatter(x=curve["gamma"], y=curve[column], name=name, line={"color": colour, "dash": dash})
    peak = curve["objective"].iloc[(curve["gamma"] - chosen).abs().argmin()]
    star = {"color": CHOSEN, "size": 15, "symbol": "star"}
    figure.add_scatter(
        x=[chosen], y=[peak], name=f"Chosen γ = {percent(chosen)}", mode="markers", marker=star
    )
    return figure.update_layout(xaxis_range=[0, max(0.5, min(1, 1.5 * chosen))], yaxis_range=[-0.03, 1.05])
