"""A real dashboard on a free local port, and the moves that a user makes in it."""

import os
import shutil
import socket
import subprocess
import urllib.request
from contextlib import suppress
from urllib.parse import urlencode

from helpers import RNF, eventually
from playwright.sync_api import expect

from rnf_core.store.workspace import Workspace


def find_chromium():
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")  # the lightest first
    found = map(shutil.which, names)
    return os.environ.get("RNF_CHROMIUM") or next(filter(None, found), None)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    """RNF_COMMAND names another installation's `rnf` to test in place of this checkout."""

    def __init__(self, folder, **environment):
        self.port = free_port()
        self.folder, self.environment, self.workspace = folder, environment, Workspace(folder / "workspace")

    def __enter__(self):
        command = [os.environ["RNF_COMMAND"]] if "RNF_COMMAND" in os.environ else RNF
        options = ["app", "--port", str(self.port), "--workspace", self.workspace.root]
        self.process = subprocess.Popen(
            [*command, *options], cwd=self.folder, env=os.environ | self.environment
        )
        eventually(self.answers)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    kill, start = __exit__, __enter__

    def answers(self):
        assert self.process.poll() is None
        with suppress(OSError), urllib.request.urlopen(self.url("_stcore/health"), timeout=2):
            return True
        return False

    def url(self, page="", **query):
        return f"http://127.0.0.1:{self.port}/{page}" + (f"?{urlencode(query)}" if query else "")


def sign_in(page, password, name=None):
    if name is not None:
        page.get_by_label("Your name").fill(name)
    page.get_by_label("Password", exact=True).fill(password)
    page.keyboard.press("Enter")


def sign_out(page):
    go_to(page, "Sign out")
    page.get_by_role("button", name="Sign out of every tab").click()


def open_review(page, server, audit="people", reviewer="ann"):
    page.goto(server.url("review", audit=audit, reviewer=reviewer))
    return focused_row(page)


def focused_row(page):
    return int(page.locator(".focus:not([data-row=''])").get_attribute("data-row"))


def wait_until_saved(page):
    expect(page.locator(".saving")).to_have_text("✓ All saved")


def open_tune(page, server, audit="people"):
    page.goto(server.url("tune", audit=audit))
    expect(rows_removed(page)).to_be_visible()


def rows_removed(page):
    return page.locator(".tiles .noise dd")


def go_to(page, title):
    page.get_by_test_id("stTopNavLink").filter(has_text=title, visible=True).click()


def download(page, label):
    with page.expect_download() as pending:
        page.get_by_role("button", name=label).click()
    return pending.value.path().read_bytes()


def upload_and_run(page, server, path):
    page.goto(server.url("data"))
    page.locator("input[type=file]").first.set_input_files(path)
    page.get_by_role("button", name="Run the audit").click()
    expect(page.get_by_text("Rows kept", exact=True)).to_be_visible(timeout=400_000)
