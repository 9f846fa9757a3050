"""Who may see the dashboard. Nothing else is drawn, and so nothing is sent, until this admits them."""

import hmac
import os
import threading
import time
from collections.abc import Mapping
from typing import Any

import streamlit as st
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from streamlit.errors import StreamlitSecretNotFoundError

from pages.widgets.session import page_path
from pages.widgets.text import literal
from rnf_core.server.access import (
    NEEDS_SIGN_IN,
    NO_AUTH,
    PASS_SECONDS,
    PASSWORD,
    is_loopback,
    is_valid_pass,
    new_pass,
    pass_cookie,
)

_FILE_ROUTES = ("/media/", "/_stcore/upload_file/")
# A provider sends everyone back to the home page, so the tab keeps the link that they came by.
_KEEP_LINK = "sessionStorage.setItem('rnf-link', location.href)"
_FOLLOW_LINK = """const link = sessionStorage.getItem('rnf-link');
sessionStorage.removeItem('rnf-link');
if (link && link !== location.href) location.replace(link)"""
_one_guess_at_a_time = threading.Lock()


class GuardFiles:
    """Streamlit lets anyone who has the address download or upload. This asks for the pass first."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        base = f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")
        is_file = scope["type"] == "http" and scope["path"].removeprefix(base).startswith(_FILE_ROUTES)
        if is_file and not is_open() and not is_valid_pass(HTTPConnection(scope).cookies.get(pass_cookie())):
            await PlainTextResponse("Sign in first.", 403)(scope, receive, send)
        else:
            await self._app(scope, receive, send)


def is_admitted() -> bool:
    if _oidc_settings() is not None:
        return bool(st.user.get("is_logged_in"))
    if os.environ.get(PASSWORD):
        has_pass = is_valid_pass(st.context.cookies.get(pass_cookie()))
        return bool(st.session_state.get("password accepted", has_pass))
    return is_open()


def is_open() -> bool:
    waived = is_loopback(st.get_option("server.address")) or os.environ.get(NO_AUTH) == "1"
    return waived and not os.environ.get(PASSWORD) and _oidc_settings() is None


def hand_out_pass() -> None:
    """A page can set a cookie only by script. The pass also spares a second sign-in after a refresh."""
    if not is_open():
        st.session_state["password accepted"] = True  # an open page outlasts the pass that let it in
        _run(_cookie_script(new_pass(), PASS_SECONDS), _FOLLOW_LINK)


def sign_out() -> None:
    st.session_state["password accepted"] = False
    if _oidc_settings() is not None:
        st.logout()
    else:
        st.switch_page(page_path("home"))


def ask() -> None:
    with st.columns([1, 1, 1])[1]:
        st.header("Sign in")
        if (settings := _oidc_settings()) is not None:
            _offer_providers(settings)
        elif password := os.environ.get(PASSWORD):
            with st.form("sign in"):
                typed = st.text_input("Password", type="password")
                if st.form_submit_button("Sign in", type="primary"):
                    _check(typed, password)
        else:
            st.error(NEEDS_SIGN_IN)
        if st.session_state.get("password accepted") is False or settings is not None:
            _run(_cookie_script("", 0))


def _offer_providers(settings: Mapping[str, Any]) -> None:
    """`[auth]` may be a provider itself, and may hold named ones, such as `[auth.microsoft]`."""
    named = [name for name, each in settings.items() if isinstance(each, Mapping) and "client_id" in each]
    for name in [*named, *[None] * ("client_id" in settings or not named)]:
        title = "your organisation" if name is None else literal(name.capitalize())
        st.button(f"Sign in with {title}", type="primary", on_click=st.login, args=(name,))
    _run(_KEEP_LINK)


def _cookie_script(value: str, seconds: int) -> str:
    cookie = f"{pass_cookie()}={value}; path=/; max-age={seconds}; samesite=strict"
    return f"document.cookie = '{cookie}' + (location.protocol === 'https:' ? '; secure' : '')"


def _run(*statements: str) -> None:
    st.html(f"<script>{{ {'; '.join(statements)} }}</script>", unsafe_allow_javascript=True)


def _check(typed: str, password: str) -> None:
    with _one_guess_at_a_time:
        if hmac.compare_digest(typed.encode(), password.encode()):
            st.session_state["password accepted"] = True
            st.rerun()
        time.sleep(1)
    st.error("That is not the password. Ask whoever runs this server.")


def _oidc_settings() -> Mapping[str, Any] | None:
    try:
        return st.secrets.get("auth")
    except StreamlitSecretNotFoundError:
        return None
