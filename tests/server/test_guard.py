"""The middleware by itself, and the pages' view of the visitor."""

import asyncio
import sys

import pytest
import streamlit as st
from helpers import save
from in_process import press, visit
from signed_in import sign_in_as

from pages.widgets import visitor
from pages.widgets.guard import Guard
from rnf_core.base.permissions import is_owner
from rnf_core.review.agreement import Team
from rnf_core.server.passes import pass_cookie, password_pass, revoke
from rnf_core.server.policy import Role


@pytest.fixture(autouse=True)
def on_loopback(monkeypatch):
    st.config.set_option("server.address", "127.0.0.1")
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # Streamlit replaces it


def through_guard(app, **headers):
    """What the guard sends to a socket on which the browser has always one more message."""
    sent, lines = [], [(name.replace("_", "-").encode(), text.encode()) for name, text in headers.items()]

    async def receive():
        return {"type": "websocket.receive", "bytes": b"a key"}

    async def send(message):
        sent.append(message["type"])

    asyncio.run(Guard(app)({"type": "websocket", "path": "/_stcore/stream", "headers": lines}, receive, send))
    return sent


def test_no_message_gets_through_after_a_sign_out(monkeypatch):
    monkeypatch.setenv("RNF_REVIEWER_PASSWORD", "for reviewers")
    text, seen = password_pass(visitor.policy(), Role.REVIEWER, "ann"), []

    async def app(scope, receive, send):
        seen.extend([value for name, value in scope["headers"] if name == b"x-rnf-role"])
        seen.append((await receive())["type"])
        revoke(visitor.holder_of(text))
        seen.append((await receive())["type"])

    sent = through_guard(app, host="127.0.0.1", cookie=f"{pass_cookie()}={text}", x_rnf_role="owner")
    assert (seen, sent) == ([b"reviewer", "websocket.receive", "websocket.disconnect"], ["websocket.close"])


def test_a_server_without_a_sign_in_answers_only_to_this_machines_names():
    async def app(scope, receive, send):
        await send({"type": "websocket.accept"})

    for host in ("localhost:8501", "127.0.0.1:8501", "[::1]:8501"):
        assert through_guard(app, host=host) == ["websocket.accept"]
    assert through_guard(app, host="audit.example.org") == ["websocket.close"]


def test_the_back_end_follows_the_sign_in_and_losing_its_settings_opens_nothing(monkeypatch):
    monkeypatch.setattr(visitor, "_started_with", None)
    sign_in_as(monkeypatch, "reviewer", "ann")
    visitor.fix_sign_in()
    assert (visit("audits").header[0].value, is_owner()) == ("Choose an audit to review", False)
    sign_in_as(monkeypatch, "owner")
    assert (visit("audits").header[0].value, is_owner()) == ("Saved audits", True)
    revoke(visitor.current())
    assert (visit("audits").header[0].value, is_owner()) == ("Sign in", False)
    for name in ("RNF_PASSWORD", "RNF_REVIEWER_PASSWORD"):
        monkeypatch.delenv(name)
    assert "Nobody can sign in" in visit("audits").error[0].value
    assert not is_owner()


@pytest.mark.parametrize("page", ["tune", "team", "export"])
def test_an_owner_sees_a_blind_audits_labels_only_after_asking(page, tmp_path):
    audit = save(tmp_path / "in.csv")
    app = visit(page, "people")
    audit.set_team(Team(1, None, True))
    assert "Blind review is on" not in [header.value for header in app.run().header]
    app = visit(page, "people")
    assert [button.label for button in app.button] == ["Go to Review", "Show the labels"]
    press(app, "Show the labels")
    assert "Blind review is on" not in [header.value for header in app.header]
