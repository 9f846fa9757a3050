"""Signing in and out. Nothing else is drawn, and so nothing is sent, until a visitor is admitted."""

import json
import logging
import threading
import time

import streamlit as st

from pages.widgets import visitor
from pages.widgets.guard import NEW_PASS_HEADER
from pages.widgets.text import literal
from rnf_core.base.errors import InputError
from rnf_core.server.passes import holder, oidc_pass, password_pass, revoke
from rnf_core.server.policy import Policy, Role, SignIn, verified_address

# A provider sends everyone back to the home page, so the tab keeps the link that they came by.
_KEEP_LINK = "sessionStorage.setItem('rnf-link', location.href)"
# A socket keeps the cookies that it was opened with, so the page is loaded again.
_ENTER = """fetch(location.href, {method: 'POST', headers: %s}).then(() => {
  history.replaceState(null, '', sessionStorage.getItem('rnf-link') ?? location.href);
  sessionStorage.removeItem('rnf-link');
  location.reload();
})"""
_one_guess_at_a_time = threading.Lock()


def ask() -> None:
    with st.columns([1, 1, 1])[1]:
        st.header("Sign in")
        try:
            policy = visitor.policy()
        except InputError as error:  # the reason may quote the secrets, so only the log has it
            logging.getLogger(__name__).error("Nobody is admitted. %s", error)
            st.error("Nobody can sign in, because the server's settings are broken. Its log has the reason.")
            redraw_when_cut_off()
            return
        (_ask_provider if policy.sign_in is SignIn.OIDC else _ask_password)(policy)


def sign_out() -> None:
    """A page with a button: an address that acts by itself would act again on Back."""
    if (leaving := visitor.current()) is None:
        return
    with st.columns([1, 1, 1])[1]:
        st.header("Sign out")
        name = f" {literal(leaving.name)}," if leaving.name else ""
        st.markdown(
            f"You are signed in as{name} {'an' if leaving.role is Role.OWNER else 'a'} {leaving.role}."
        )
        if st.button("Sign out of every tab", type="primary"):
            revoke(leaving)
            st.logout()


@st.fragment(run_every=24 * 3600)
def redraw_when_cut_off() -> None:
    """`Guard` closes a tab's socket when its sign-in ends. The tab connects again, but asks for a new page
    only if the old one had a timer."""


def _ask_password(policy: Policy) -> None:
    with st.form("sign in"):
        has_reviewers = Role.REVIEWER in policy.passwords
        name = st.text_input("Your name", max_chars=80, autocomplete="username") if has_reviewers else ""
        typed = st.text_input("Password", type="password", autocomplete="current-password")
        if not st.form_submit_button("Sign in", type="primary"):
            return
        with _one_guess_at_a_time:
            if (role := policy.role_of_password(typed)) is None:
                time.sleep(1)
        if role is None:
            st.error("That is not the password. Ask whoever runs this server.")
        elif role is Role.REVIEWER and not name.strip():
            st.error("Give your name too. Your decisions are saved under it.")
        else:
            _enter(password_pass(policy, role, name.strip()))


def _ask_provider(policy: Policy) -> None:
    if st.user.get("is_logged_in"):
        if holder(policy, new_pass := oidc_pass(policy, st.user)):
            _enter(new_pass)
            return
        if (address := verified_address(st.user)) is None:
            st.error(
                "The provider gave no verified e-mail address. Verify yours there, or use another account."
            )
        elif policy.role_of_address(address) is None:
            st.error(f"{literal(address)} is not on this server's lists. Ask whoever runs it.")
    for name in policy.providers:
        title = "your organisation" if name is None else literal(name.capitalize())
        st.button(f"Sign in with {title}", type="primary", on_click=st.login, args=(name,))
    if not st.user.get("is_logged_in") or st.query_params:  # not the bare page that a refusal lands on
        _run(_KEEP_LINK)


def _enter(new_pass: str) -> None:
    """A page cannot set a cookie that scripts may not read, so the browser asks `Guard` to."""
    st.caption("Signing you in…")
    _run(_ENTER % json.dumps({NEW_PASS_HEADER: new_pass}))


def _run(script: str) -> None:
    st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
