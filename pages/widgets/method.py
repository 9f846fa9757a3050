"""Choosing a method and its options. The fields come from the methods' own declarations."""

import streamlit as st

from rnf_core.score.methods import METHODS, OPTIONS
from rnf_core.score.settings import Settings


def choose_method(current: Settings) -> Settings:
    """The form starts from `current`."""
    name = st.selectbox(
        "Method",
        list(METHODS),
        list(METHODS).index(current.method),
        lambda name: f"{METHODS[name].title}: {METHODS[name].summary[0].lower()}{METHODS[name].summary[1:]}",
    )
    method, is_current = METHODS[name], name == current.method
    start = {**method.defaults, **(current.used_options if is_current else {})}
    grid = (current.used_grid if is_current else None) or method.grid
    with st.container(horizontal=True, vertical_alignment="bottom"):
        seed = st.number_input("Seed", 0, 2**32 - 1, current.seed)
        is_tuned = grid and st.toggle(
            "Let the framework choose its settings", is_current and bool(current.used_grid)
        )
        options = {
            key: st.number_input(
                option.title,
                option.kind(option.least),
                option.kind(option.most),
                None if start[key] is None else option.kind(start[key]),
                placeholder="The usual",
            )
            for key, option in OPTIONS.items()
            if key in start and not (is_tuned and key in (grid or ()))
        }
    return Settings(name, seed, options, grid if is_tuned else None)
