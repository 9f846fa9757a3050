"""Choosing a method and its options."""

from typing import Any

import streamlit as st

from rnf_core.audits.request import Request
from rnf_core.score.methods import METHODS

_GRIDS = {
    "regenn": {"neighbours": [5, 9, 15], "threshold": [1, 1.5, 2, 3, 5]},
    "discenn": {"neighbours": [3, 5, 9, 15, 25]},
    "mi": {"neighbours": [5, 9], "threshold": [0.01, 0.02, 0.05, 0.1]},
}


def choose_method(current: Request, *, has_pictures: bool) -> dict[str, Any]:
    """The request's scoring fields, as the user sets them."""
    method = st.selectbox(
        "Method",
        list(METHODS),
        list(METHODS).index(current.method),
        lambda name: f"{METHODS[name].title}: {METHODS[name].summary[0].lower()}{METHODS[name].summary[1:]}",
    )
    chosen: dict[str, Any] = {
        "method": method,
        "parts": 5,
        "neighbours": None,
        "rounds": None,
        "threshold": None,
        "grid": None,
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen["seed"] = st.number_input("Seed", 0, 2**32 - 1, current.seed)
        if method in ("rnf", "cdf"):
            chosen["parts"] = st.number_input("Models, J", 2, 50, 5)
            chosen["neighbours"] = st.number_input("Neighbours, k", 1, 100, 3)
            chosen["rounds"] = st.number_input("Rounds", 1, 50, 5 if has_pictures else 1)
        elif method in _GRIDS and st.toggle("Let the framework choose its settings"):
            chosen["grid"] = _GRIDS[method]
    return chosen
