"""Keys for widgets whose values are kept elsewhere. Streamlit forgets a widget once it is off the page."""

from typing import Any

import streamlit as st


def starting_at(key: str, value: Any) -> str:
    """For a widget that takes this value when it appears, and is the user's from then on."""
    st.session_state.setdefault(key, value)
    return key


def showing(key: str, value: Any) -> str:
    """For a widget that always shows this value. Its callback changes the value where that is kept."""
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return key
