"""Who is on the other end of this run, fragment, dialog or callback."""

import streamlit as st

from rnf_core.base.errors import InputError
from rnf_core.server.passes import Visitor, holder, oidc_pass
from rnf_core.server.policy import Policy, Role, SignIn, read_policy

_started_with: SignIn | None = None


def policy() -> Policy:
    """Read afresh each time, so that a change to the lists, or a broken file, takes effect at once."""
    found = read_policy(*map(st.get_option, ("secrets.files", "server.address", "server.allowedHosts")))
    if _started_with not in (None, found.sign_in):
        raise InputError(
            "The kind of sign-in has changed since the server started. Undo that, or restart it."
        )
    return found


def fix_sign_in() -> SignIn:
    """Called as the server starts. From then on, losing the sign-in's settings cannot open it."""
    global _started_with
    _started_with = policy().sign_in
    return _started_with


def holder_of(pass_text: str | None) -> Visitor | None:
    try:
        return holder(policy(), pass_text)
    except InputError:
        return None


def current() -> Visitor | None:
    """None for anyone who is not admitted. `Guard` puts the browser's pass into `st.user`."""
    try:
        rules = policy()  # first, since `st.user` fails on some broken secrets
        pass_text = None if rules.is_open else str(st.user.get("rnf_pass"))
        # A newer sign-in at the provider must replace the pass, or it would outlive a sign-out.
        if rules.sign_in is SignIn.OIDC and pass_text != oidc_pass(rules, st.user):
            return None
        return holder(rules, pass_text)
    except InputError:
        return None


def is_owner() -> bool:
    return (visitor := current()) is not None and visitor.role is Role.OWNER
