"""Data that is not uploaded: a database and its table, or a path on the server."""

import os
from dataclasses import replace

import streamlit as st

from pages.widgets import visitor
from pages.widgets.fields import starting_at
from rnf_core.base.addresses import is_address, source_name, with_password, without_passwords
from rnf_core.features.inputs import Inputs
from rnf_core.io.databases.engines import engine_of
from rnf_core.io.databases.reading import table_names
from rnf_core.server.files import DATA_ROOT, offered_sources, server_source
from rnf_core.server.policy import SignIn

_OFFERED, _PATH, _ADDRESS, _PASSWORD = "offered source", "typed path", "typed address", "database password"


def _is_shared() -> bool:
    return visitor.policy().sign_in is not SignIn.LOCAL


def reachable(typed: str) -> str:
    return server_source(typed, is_shared=_is_shared())


def choose_source(earlier: str, *, is_wanted: bool, is_replaced: bool) -> str:
    """What the owner named, with no password in it. A database is out of sight once a file is uploaded."""
    if is_replaced:  # by an upload
        st.session_state.update({_OFFERED: None, _PATH: "", _ADDRESS: ""})
        earlier = ""
    offered, named = offered_sources(), []
    if offered:
        key = starting_at(_OFFERED, earlier if earlier in offered else None)
        named.append(st.selectbox("Or one of the server's sources", offered, None, key=key))
    own = "" if earlier in offered else earlier
    if os.environ.get(DATA_ROOT):
        key = starting_at(_PATH, "" if is_address(own) else own)
        named.append(
            st.text_input(
                "Or a file or folder in the server's data folder", key=key, on_change=_hide, args=(key,)
            )
        )
    if not _is_shared() and (is_wanted or is_address(own)):
        with st.expander("Or a PostgreSQL database", expanded=is_address(own)), st.container(horizontal=True):
            key = starting_at(_ADDRESS, own if is_address(own) else "")
            example = "postgresql://user@host/database"
            named.append(st.text_input("Address", key=key, placeholder=example, on_change=_hide, args=(key,)))
            st.text_input("Password", key=_PASSWORD, type="password", on_change=_hide, args=(key,), width=220)
    return next(filter(None, named), "")


def _hide(key: str) -> None:
    """The password goes to the server's memory, and leaves the box of the address."""
    if is_address(typed := st.session_state[key].strip()):
        # On a shared dashboard it must not replace the operator's own.
        name = (
            without_passwords(typed)
            if _is_shared()
            else source_name(with_password(typed, st.session_state.get(_PASSWORD)))
        )
        st.session_state[key] = name


def choose_table(inputs: Inputs, data: str) -> Inputs:
    if not engine_of(data):
        return inputs
    names, reading = table_names(data), inputs.reading
    first = reading.table if reading.table in names else names[0] if len(names) == 1 else None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        table = st.selectbox("Table", names, None, key=starting_at(f"table {data}", first), width=320)
        key = starting_at(f"query {data}", reading.query or "")
        query = st.text_input("Or a query", key=key, placeholder="SELECT …").strip()
    return replace(inputs, reading=replace(reading, table=None if query else table, query=query or None))
