"""Choosing a method and its options. The fields come from the methods' own declarations."""

import streamlit as st

from pages.widgets.fields import starting_at
from rnf_core.detect.methods import METHODS, OPTIONS
from rnf_core.detect.settings import Settings

_WIDTH = 190


def choose_method(current: Settings, key: str = "method") -> Settings:
    """The form starts from `current`."""
    name = st.selectbox("Method", list(METHODS), format_func=_described, key=starting_at(key, current.method))
    method, is_current = METHODS[name], name == current.method
    start = {**method.defaults, **(current.used_options if is_current else {})}
    grid = (current.used_grid if is_current else None) or method.grid or {}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        seed = st.number_input(
            "Seed", 0, 2**32 - 1, key=starting_at(f"{key} seed", current.seed), width=_WIDTH
        )
        is_tuned = bool(grid) and st.toggle(
            "Try several settings and keep the best",
            key=starting_at(f"{key} {name} tuned", is_current and bool(current.used_grid)),
        )
        options = {
            option: _choose_option(option, start[option], f"{key} {name} {option}")
            for option in OPTIONS
            if option in start and not (is_tuned and option in grid)
        }
    return Settings(name, seed, options, grid if is_tuned else None)


def _described(name: str) -> str:
    method = METHODS[name]
    return f"{method.title}: {method.summary[0].lower()}{method.summary[1:]}"


def _choose_option(name: str, start: float | None, key: str) -> float | None:
    option = OPTIONS[name]
    return st.number_input(
        option.title,
        option.kind(option.least),
        option.kind(option.most),
        None,
        key=starting_at(key, None if start is None else option.kind(start)),
        placeholder="The usual",
        width=_WIDTH,
    )
