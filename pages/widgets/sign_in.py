"""Who may see the dashboard. Nothing else is drawn, and so nothing is sent, until this admits them."""

import hmac
import os
import threading
import time

import streamlit as st
from streamlit.errors import StreamlitSecretNotFoundError

from rnf_core.serving import NEEDS_SIGN_IN, NO_AUTH, PASSWORD, is_loopback

_one_guess_at_a_time = threading.Lock()


def is_admitted() -> bool:
    if _uses_oidc():
        return bool(st.user.get("is_logged_in"))
    if os.environ.get(PASSWORD):
        return bool(st.session_state.get("password accepted"))
    return is_loopback(st.get_option("server.address")) or os.environ.get(NO_AUTH) == "1"


def ask() -> None:
    with st.columns([1, 1, 1])[1]:
        st.header("Sign in")
        if _uses_oidc():
            st.button("Sign in with your organisation", type="primary", on_click=st.login)
        elif password := os.environ.get(PASSWORD):
            with st.form("sign in"):
                typed = st.text_input("Password", type="password")
                if st.form_submit_button("Sign in", type="primary"):
                    _check(typed, password)
        else:
            st.error(NEEDS_SIGN_IN)


def _check(typed: str, password: str) -> None:
    with _one_guess_at_a_time:
        if hmac.compare_digest(typed.encode(), password.encode()):
            st.session_state["password accepted"] = True
            st.rerun()
        time.sleep(1)
    st.error("That is not the password. Ask whoever runs this server.")


def _uses_oidc() -> bool:
    try:
        return "auth" in st.secrets
    except StreamlitSecretNotFoundError:
        return False
