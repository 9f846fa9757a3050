import re

import psutil
from dashboard import (
    Server,
    download,
    focused_row,
    go_to,
    sign_in,
    sign_out,
    upload_and_run,
    wait_until_saved,
)
from helpers import album, decide, eventually, people, save, zipped
from playwright.sync_api import expect

from rnf_core import Audit

PAGES = ["", "data", "tune", "review", "team", "export", "audits", "benchmark", "how_it_works"]


def test_a_fresh_servers_deep_link_shows_nothing_without_the_password(page, new_page, tmp_path):
    save(tmp_path / "set.zip", zipped(album()), "--image-model", "classical", name="private faces")
    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", frames.append))
    with Server(tmp_path, RNF_PASSWORD="open sesame") as server:
        assert {
            c.laddr.ip for c in psutil.Process(server.process.pid).net_connections() if c.status == "LISTEN"
        } == {"127.0.0.1"}
        for path in [*PAGES, "review"][::-1]:
            page.goto(server.url(path, audit="private faces"))
            expect(page.get_by_role("heading")).to_have_text(["Sign in"])
        page.goto(server.url("review", audit="private faces"))
        sign_in(page, "wrong")
        expect(page.get_by_text("That is not the password")).to_be_visible()
        assert frames
        assert not any(secret in frame for frame in frames for secret in (b"image/jpeg", b"labels.csv"))

        sign_in(page, "open sesame")
        expect(page.locator(".card img")).to_have_count(20)
        go_to(page, "Export")
        with page.expect_download() as pending:
            page.get_by_role("button", name="Cleaned file").click()
        assert pending.value.path().read_bytes().startswith(b"file,age")
        assert page.request.get(pending.value.url).status == 200
        assert new_page().request.get(pending.value.url).status == 403
        page.reload()
        expect(page.get_by_role("heading", name="Cleaned data")).to_be_visible()
        assert "rnf_pass" not in page.evaluate("document.cookie")


def test_signing_out_ends_every_tab_on_the_server_and_back_does_not_do_it_again(page, new_page, tmp_path):
    audit = save(tmp_path / "in.csv")
    with Server(tmp_path, RNF_PASSWORD="open sesame") as server:
        reviewing = page.context.new_page()
        reviewing.goto(server.url("review", audit="people", reviewer="ann"))
        page.goto(server.url("export", audit="people"))
        for tab in (reviewing, page):  # both show the form, and each is signed in by itself
            expect(tab.get_by_role("heading")).to_have_text(["Sign in"])
        sign_in(reviewing, "open sesame")
        focused_row(reviewing)
        sign_in(page, "open sesame")
        with page.expect_download() as pending:
            page.get_by_role("button", name="Cleaned file").click()
        copied = new_page()
        copied.context.add_cookies(page.context.cookies())
        assert copied.request.get(pending.value.url).status == 200
        focused_row(reviewing)

        leaving = page.context.new_page()
        leaving.goto(server.url("audits"))
        sign_out(leaving)
        eventually(lambda: copied.request.get(pending.value.url).status == 403)
        reviewing.keyboard.press("x")
        for tab in (leaving, page, reviewing):
            expect(tab.get_by_role("heading")).to_have_text(["Sign in"])
        assert audit.log().empty
        copied.goto(server.url("export", audit="people"))
        expect(copied.get_by_role("heading")).to_have_text(["Sign in"])

        leaving.go_back()
        expect(leaving).to_have_url(server.url())
        sign_in(leaving, "open sesame")
        expect(leaving.get_by_role("heading", name="Find the wrong labels")).to_be_visible()


def test_a_second_tab_and_a_colleague_each_have_a_draft_of_their_own(page, new_page, server, tmp_path):
    people().to_csv(tmp_path / "first.csv", index=False)
    people(120).to_csv(tmp_path / "second.csv", index=False)
    page.goto(server.url("data"))
    page.locator("input[type=file]").first.set_input_files(tmp_path / "first.csv")
    expect(page.get_by_text("200 rows and 5 columns")).to_be_visible()
    expect(page).to_have_url(re.compile("draft="))
    page.reload()
    expect(page.get_by_text("Using first.csv")).to_be_visible()

    colleague, second = new_page(), page.context.new_page()
    colleague.goto(page.url)
    expect(colleague.get_by_text("No file at hand")).to_be_visible()
    second.goto(page.url)
    for tab in (second, colleague):
        tab.locator("input[type=file]").first.set_input_files(tmp_path / "second.csv")
        expect(tab.get_by_text("120 rows and 5 columns")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Using first.csv")).to_be_visible()
    second.reload()
    expect(second.get_by_text("Using second.csv")).to_be_visible()


def test_a_dialog_stays_closed_after_back(page, server, tmp_path):
    save(tmp_path / "in.csv")
    page.goto(server.url("team"))
    go_to(page, "Audits")
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("heading", name="No audit is open")).to_be_visible()
    page.go_forward()
    expect(page.get_by_role("button", name="Rename")).to_be_visible()
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    assert page.get_by_role("dialog").count() == 0


def test_hostile_looking_text_causes_no_request_and_runs_no_script(page, server, tmp_path):
    bait = server.url("bait")
    markdown, html = (
        f"![x]({bait}) **b** :red[r] :material/home: $x$",
        f'<img src="{bait}" onerror="window.ran=1">',
    )
    label = f"{markdown} <a href='{bait}'>a</a> %{{y}}"
    table = people().assign(town=[markdown, html] * 100).rename(columns={"town": html, "age": label})
    table[label] = table[label].astype(str).mask(table.index == 150, markdown)
    table.to_csv(tmp_path / "**bold** <b>.csv", index=False)
    requests = []
    page.on("request", lambda request: requests.append(request.url))

    def check(*texts):
        for text in texts:
            expect(page.get_by_text(text).filter(visible=True).first).to_be_visible()
        assert page.evaluate("window.ran") is None
        expect(page.locator("a[href*=bait], img[src*=bait], .katex")).to_have_count(0)

    upload_and_run(page, server, tmp_path / "**bold** <b>.csv")
    check(f"Calibrated detector scored 199 labels in {label!r}")
    expect(page.locator(".ytitle").last).to_have_text(label)
    (audit,) = Audit.all(workspace=server.workspace)
    audit.rename(html)
    page.goto(server.url("review", audit=html, reviewer=markdown))
    decide(audit, focused_row(page), "remove", reviewer=html, note=html)
    check(label, html)
    page.keyboard.type(f"n{markdown}\nk")
    wait_until_saved(page)
    for title, text in (("Team", f"{html}: remove"), ("Audits", html), ("Export", "Disputed")):
        go_to(page, title)
        check(text)
    (tmp_path / "report.html").write_bytes(download(page, "Report"))
    page.goto((tmp_path / "report.html").as_uri())
    check(html, label, "Relative noise level")
    assert not [url for url in requests if url.endswith("/bait")]
