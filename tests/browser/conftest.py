import os

import pytest
from dashboard import Server, find_chromium
from playwright.sync_api import expect, sync_playwright

from rnf_core import Audit

expect.set_options(timeout=120_000)
# Routing the requests through Playwright instead would switch off the browser's cache.
ONLY_LOCAL = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="module")
def browser():
    if (path := find_chromium()) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "needs Chromium on PATH, or its path in RNF_CHROMIUM"
        )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[ONLY_LOCAL, "--disable-gpu"])


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("served")) as server:
        yield server


@pytest.fixture
def server(shared_server, monkeypatch):
    """One server, emptied for each test."""
    monkeypatch.setenv("RNF_WORKSPACE", str(shared_server.workspace.root))
    for audit in Audit.all():
        audit.delete()
    return shared_server


@pytest.fixture
def new_page(browser):
    """Each page is a browser of its own. A script error or a request to another host fails the test."""
    contexts, faults = [], []

    def only_local(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "blob:", "data:")):
            faults.append(request.url)

    def make():
        contexts.append(browser.new_context(viewport={"width": 1440, "height": 900}))
        contexts[-1].on("request", only_local)
        contexts[-1].on("weberror", lambda found: faults.append(found.error))
        contexts[-1].set_default_timeout(120_000)
        return contexts[-1].new_page()

    yield make
    for context in contexts:
        for page in context.pages:  # pytest shows this if the test has failed
            print(page.url, page.evaluate("document.body?.innerText.slice(0, 1500)"), sep="\n")
        context.close()
    assert not faults


@pytest.fixture
def page(new_page):
    return new_page()
