"""The pictures or the feature matrix that go with the Data page's table, and only with that table."""

from dataclasses import replace
from pathlib import Path

import streamlit as st

from pages.widgets.fields import starting_at
from pages.widgets.text import literal
from pages.widgets.uploads import upload
from rnf_core.base.errors import listed
from rnf_core.features.inputs import Inputs

BESIDE = "Add pictures or a feature matrix"
_ASIDE, _TABLES = "set aside", "tables replaced"


def choose_beside(old: Inputs, *, is_replaced: bool) -> Inputs:
    """Files that went with a table that `is_replaced` are set aside, and one click brings them back."""
    kept = old.pictures.place, old.features
    if is_replaced and any(kept):
        # Only a new key empties an uploader.
        st.session_state.update({_ASIDE: kept, _TABLES: st.session_state.get(_TABLES, 0) + 1})
        kept = None, None
    if (aside := st.session_state.get(_ASIDE)) and st.session_state.get("use them again"):
        st.session_state[_TABLES] += 1
        st.session_state["beside"], kept = True, aside
    suffix = f" {st.session_state[_TABLES]}" if _TABLES in st.session_state else ""
    with st.expander(BESIDE, key=starting_at("beside", any(kept)), on_change="rerun"):
        left, right = st.columns(2)
        with left:
            images = upload(
                "A zip of the pictures that the table names", f"images file{suffix}", kept=kept[0]
            )
        with right:
            features = upload(
                "Your own features, row for row, or their labels", f"features file{suffix}", kept=kept[1]
            )
    with st.container(horizontal=True, vertical_alignment="center"):
        if images or features:
            st.session_state.pop(_ASIDE, None)
        elif aside:
            names = literal(listed(Path(path).name for path in aside if path))
            st.markdown(f"No longer used, as the table was replaced: {names}", width="content")
            st.button("Use with this table", "use them again", type="tertiary", icon=":material/undo:")
    return replace(old, features=features, pictures=replace(old.pictures, place=images))
