"""Signing in through a certified OpenID provider, which runs on loopback."""

import os
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from dashboard import Server, download, focused_row, free_port, sign_out, wait_until_saved
from helpers import eventually, save
from playwright.sync_api import expect

PROVIDER = Path(__file__).with_name("provider")
SECRETS = """[auth]
redirect_uri = "{redirect}"
cookie_secret = "long enough to sign the cookies of a test"
client_id = "rnf"
client_secret = "secret"
server_metadata_url = "http://127.0.0.1:{port}/.well-known/openid-configuration"
client_kwargs = {{ prompt = "login" }}
owners = ["olive@example.org"]
reviewers = ["example.org"]
"""


@pytest.fixture
def server(tmp_path):
    if not (PROVIDER / "node_modules").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "needs `npm install --prefix tests/browser/provider`"
        )
    server, port = Server(tmp_path), free_port()
    (tmp_path / ".streamlit").mkdir()
    server.secrets = tmp_path / ".streamlit" / "secrets.toml"
    server.secrets.write_text(SECRETS.format(redirect=server.url("oauth2callback"), port=port))

    def listens():
        assert provider.poll() is None
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    command = ["node", PROVIDER / "provider.mjs", str(port), server.url("oauth2callback")]
    with subprocess.Popen(command) as provider:
        try:
            eventually(listens)
            with server:
                yield server
        finally:
            provider.kill()


def sign_in_at_provider(page, address):
    page.get_by_role("button", name="Sign in with your organisation").click()
    page.locator("[name=login]").fill(address)
    page.locator("[name=password]").fill("any")
    page.get_by_role("button", name="Sign-in").click()
    page.get_by_role("button", name="Continue").click()


def test_only_listed_verified_addresses_enter_each_in_its_role_until_they_leave(server, new_page, tmp_path):
    audit, page, owner = save(tmp_path / "in.csv"), new_page(), new_page()
    waiting = page.context.new_page()
    for tab in (waiting, page):
        tab.goto(server.url("review", audit="people", reviewer="someone else"))
        expect(tab.get_by_role("heading")).to_have_text(["Sign in"])
    sign_in_at_provider(page, "eve@example.org.example.com")
    expect(page.get_by_text("is not on this server's lists")).to_be_visible()
    sign_in_at_provider(page, "unverified@example.org")
    expect(page.get_by_text("no verified e-mail address")).to_be_visible()
    sign_in_at_provider(page, "ann@example.org")
    focused_row(page)  # the link that she came by
    page.keyboard.press("k")
    wait_until_saved(page)
    assert audit.log()["reviewer"].tolist() == ["ann@example.org"]
    sign_in_at_provider(waiting, "bob@example.org")
    for tab in (waiting, page):  # a browser is one person at a time
        expect(tab.get_by_label("Reviewer")).to_have_value("bob@example.org")

    owner.goto(server.url("export", audit="people"))
    sign_in_at_provider(owner, "Olive@example.org")
    assert download(owner, "Cleaned file") == audit.source

    whole = server.secrets.read_text()
    for broken in (whole.replace("]", "", 1), ""):
        server.secrets.write_text(broken)
        expect(owner.get_by_text("Nobody can sign in")).to_be_visible()
        server.secrets.write_text(whole)
        expect(owner.get_by_role("heading", name="Cleaned data")).to_be_visible()
    server.secrets.write_text(whole.replace("olive@", "oscar@"))
    expect(owner.get_by_text("Export is for owners")).to_be_visible()

    cookies = page.context.cookies()
    sign_out(page)
    page.get_by_role("button", name="Yes, sign me out").click()
    for tab in (waiting, page):
        expect(tab.get_by_role("heading")).to_have_text(["Sign in"])
    page.context.add_cookies(cookies)  # both the pass and Streamlit's own cookie, as they were
    page.goto(server.url("review", audit="people"))
    expect(page.get_by_role("button", name="Sign in with your organisation")).to_be_visible()
