"""Who may see the dashboard. Nothing else is drawn, and so nothing is sent, until this admits them."""

import hmac
import os
import threading
import time

import streamlit as st
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from streamlit.errors import StreamlitSecretNotFoundError

from rnf_core.server.access import (
    NEEDS_SIGN_IN,
    NO_AUTH,
    PASS_SECONDS,
    PASSWORD,
    is_loopback,
    is_valid_pass,
    new_pass,
)

_COOKIE = "rnf_pass"
_FILE_ROUTES = ("/media/", "/_stcore/upload_file/")
_one_guess_at_a_time = threading.Lock()


class GuardFiles:
    """Streamlit lets anyone who has the address download or upload. This asks for the pass first."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        base = f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")
        is_file = scope["type"] == "http" and scope["path"].removeprefix(base).startswith(_FILE_ROUTES)
        if is_file and not _is_open() and not is_valid_pass(HTTPConnection(scope).cookies.get(_COOKIE)):
            await PlainTextResponse("Sign in first.", 403)(scope, receive, send)
        else:
            await self._app(scope, receive, send)


def is_admitted() -> bool:
    if _uses_oidc():
        return bool(st.user.get("is_logged_in"))
    if os.environ.get(PASSWORD):
        return bool(st.session_state.get("password accepted")) or is_valid_pass(
            st.context.cookies.get(_COOKIE)
        )
    return _is_open()


def hand_out_pass() -> None:
    """A page can set a cookie only by script. The pass also spares a second sign-in after a refresh."""
    if not _is_open():
        st.session_state["password accepted"] = True  # an open page outlasts the pass that let it in
        cookie = f"{_COOKIE}={new_pass()}; path=/; max-age={PASS_SECONDS}; samesite=strict"
        script = f"document.cookie = '{cookie}' + (location.protocol === 'https:' ? '; secure' : '')"
        st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)


def _is_open() -> bool:
    waived = is_loopback(st.get_option("server.address")) or os.environ.get(NO_AUTH) == "1"
    return waived and not os.environ.get(PASSWORD) and not _uses_oidc()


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
