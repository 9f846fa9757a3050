import psutil
from dashboard import Server, download, focused_row, go_to, upload_and_run, wait_until_saved
from helpers import album, decide, people, save, zipped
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
        page.get_by_label("Password", exact=True).fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_text("That is not the password")).to_be_visible()
        assert frames
        assert not any(secret in frame for frame in frames for secret in (b"image/jpeg", b"labels.csv"))

        page.get_by_label("Password", exact=True).fill("open sesame")
        page.keyboard.press("Enter")
        expect(page.locator(".card img")).to_have_count(20)
        go_to(page, "Export")
        with page.expect_download() as pending:
            page.get_by_role("button", name="Cleaned file").click()
        assert pending.value.path().read_bytes().startswith(b"file,age")
        assert page.request.get(pending.value.url).status == 200
        assert new_page().request.get(pending.value.url).status == 403
        page.reload()
        expect(page.get_by_role("heading", name="Cleaned data")).to_be_visible()

        go_to(page, "Sign out")
        expect(page.get_by_role("heading")).to_have_text(["Sign in"])
        page.wait_for_function("() => !document.cookie.includes('rnf_pass')")
        page.goto(server.url("review", audit="private faces"))
        expect(page.get_by_role("heading")).to_have_text(["Sign in"])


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
