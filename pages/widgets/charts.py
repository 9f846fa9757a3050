"""Plotly charts, drawn the same way everywhere."""

from typing import Any

import plotly.graph_objects as go
import streamlit as st


def draw(figure: go.Figure, *, toolbar: bool = False, **options: Any) -> Any:
    return st.plotly_chart(figure, config={"displayModeBar": toolbar, "displaylogo": False}, **options)
