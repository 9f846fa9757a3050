import io

import pandas as pd
from dashboard import Server, download, focused_row, go_to, upload_and_run, wait_until_saved
from playwright.sync_api import expect
from plugins import install, pupils


def test_a_plugins_labels_are_shown_and_entered_in_its_own_words(page, tmp_path):
    truth = pupils()
    truth.assign(grade=["F", *truth["grade"][1:]]).to_feather(tmp_path / "in.feather")
    with Server(tmp_path, **install(tmp_path / "site")) as server:
        upload_and_run(page, server, tmp_path / "in.feather")
        go_to(page, "Review")
        assert focused_row(page) == 0
        expect(page.locator(".focus .headline")).to_have_text("F→A")
        page.get_by_placeholder("Type a value").fill("a")
        page.keyboard.press("Enter")
        wait_until_saved(page)
        go_to(page, "Export")
        pd.testing.assert_frame_equal(pd.read_feather(io.BytesIO(download(page, "Cleaned file"))), truth)
