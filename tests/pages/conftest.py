import sys

import pytest
import streamlit as st


@pytest.fixture(autouse=True)
def on_loopback():
    st.config.set_option("server.address", "127.0.0.1")


@pytest.fixture(autouse=True)
def restored_main(monkeypatch):
    """Streamlit leaves its script as `__main__`, which any process spawned by a later test would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
