"""What a reviewer's browser can do, and every byte that it is sent."""

import re
import struct

import numpy as np
import pandas as pd
from dashboard import Server, focused_row, go_to, sign_in, wait_until_saved
from helpers import decide, eventually, save
from playwright.sync_api import expect

from rnf_core.review.agreement import Team
from rnf_core.server.jobs import find_job, start_job

FOR_OWNERS = {
    "data": "Data",
    "tune": "Tune",
    "team": "Team",
    "export": "Export",
    "audits": "Audits",
    "benchmark": "Benchmark",
}
COLLEAGUES_ANSWER = 654_321


def prices(rows=240):
    """Labels of six digits, which nothing else on a page looks like. One shop's are ten times too large."""
    rng = np.random.default_rng(0)
    size, shop = rng.uniform(2, 8, rows).round(2), rng.choice(list("ABCDEF"), rows)
    price = (size * 1e5 + rng.normal(0, 5e3, rows)).astype(int) // 10 * 10 + 7
    price[:6] = price[6:12] + 110
    return pd.DataFrame({"size": size, "shop": shop, "price": np.where(shop == "F", price * 10, price)})


def labels_in(frames, labels):
    """Those that were sent, as digits with or without separators, or as the floats of a table."""
    sent = b"\0".join(frames)
    numbers = {re.sub(rb"\D", b"", text) for text in re.findall(rb"(?<![\w.])\d[\d,]*", sent)}
    return {label for label in labels if b"%d" % label in numbers or struct.pack("<d", label) in sent}


def test_a_reviewer_deletes_nothing_exports_nothing_and_is_sent_no_hidden_label(page, new_page, tmp_path):
    table = prices()
    audit = save(tmp_path / "in.csv", table.to_csv(index=False), label="price", name="prices", method="auto")
    audit.set_team(Team(audit.team.tolerance, None, True))
    decide(audit, int(audit.ranking.order[0]), "correct", COLLEAGUES_ANSWER, reviewer="bob", blind=True)
    secrets = {*table["price"].tolist(), COLLEAGUES_ANSWER}
    binned = save(tmp_path / "other.csv", name="binned")
    binned.delete(undoable=True)
    job = start_job("export", {"audit": audit.id, "name": "made.csv", "what": "cleaned"})
    frames, owners_frames, downloads = [], [], []

    with Server(tmp_path, RNF_PASSWORD="for owners", RNF_REVIEWER_PASSWORD="for reviewers") as server:
        owner = new_page()
        owner.on("websocket", lambda socket: socket.on("framereceived", owners_frames.append))
        owner.goto(server.url("tune", audit="prices"))
        sign_in(owner, "for owners")
        expect(owner.get_by_role("heading")).to_have_text(["Blind review is on"])
        assert labels_in(owners_frames, secrets) == set()
        owner.get_by_role("button", name="Show the labels").click()
        expect(owner.get_by_text("Rows kept", exact=True)).to_be_visible()
        assert labels_in(owners_frames, secrets)  # so the search does find what is sent
        go_to(owner, "Data")
        with owner.expect_request(re.compile("upload_file")) as upload:
            owner.locator("input[type=file]").first.set_input_files(tmp_path / "in.csv")
        expect(owner).to_have_url(re.compile("draft="))
        draft = re.search(r"draft=(\w+)", owner.url)[1]
        go_to(owner, "Export")
        with owner.expect_download() as cleaned:
            owner.get_by_role("button", name="Cleaned file").click()
        eventually(lambda: find_job(job).state == "done")

        page.on("websocket", lambda socket: socket.on("framereceived", frames.append))
        page.on("download", downloads.append)
        page.goto(server.url())
        sign_in(page, "for reviewers")
        expect(page.get_by_text("Give your name too")).to_be_visible()
        sign_in(page, "for reviewers", "ann")
        expect(page.get_by_role("heading")).to_have_text(["Choose an audit to review", "prices"])
        links = page.get_by_test_id("stTopNavLink").filter(visible=True)
        expect(links).to_contain_text(["Home", "Review", "How it works", "Sign out"])
        expect(links).to_have_count(4)

        work = {"job": job, "results": job, "draft": draft, "reviewer": "bob"}
        for path, title in FOR_OWNERS.items():
            page.goto(server.url(path, audit="prices", **work))
            expect(page.get_by_text(f"{title} is for owners")).to_be_visible()
            expect(page.get_by_test_id("stMain").get_by_role("button")).to_have_text(["Review"])
        page.goto(server.url("review", audit=binned.id))
        expect(page.get_by_text("There is no audit")).to_be_visible()
        expect(page.get_by_role("button", name="Bring it back")).to_have_count(0)
        page.goto(server.url("review", audit="prices", row=100, **work))
        assert focused_row(page) == 100
        page.goto(server.url("review", audit="prices", **work))
        row = focused_row(page)
        expect(page.get_by_label("Reviewer")).to_have_value("ann")
        expect(page.get_by_label("Reviewer")).to_be_disabled()
        assert labels_in(frames, secrets) == set()
        assert not any(name in frame for frame in frames for name in (b"made.csv", b"in.csv", b"binned"))

        page.keyboard.type("500000\n")
        eventually(lambda: audit.log()["reviewer"].tolist() == ["bob", "ann"])
        wait_until_saved(page)
        assert labels_in(frames, secrets) <= {table["price"][row], COLLEAGUES_ANSWER}

        assert owner.request.get(cleaned.value.url).status == 200
        for refused in (page.request.get(cleaned.value.url), page.request.put(upload.value.url)):
            assert (refused.status, refused.text()) == (403, "Sign in as an owner first.")
        assert (downloads, audit.workspace.names()) == ([], ["prices"])
