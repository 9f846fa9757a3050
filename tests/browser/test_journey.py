import gzip
import io
import re

import pandas as pd
import pytest
from dashboard import (
    download,
    focused_row,
    go_to,
    open_review,
    rows_removed,
    upload_and_run,
    wait_until_saved,
)
from helpers import album, people, save, zipped
from playwright.sync_api import expect

from rnf_core import Audit


def awkward_file(folder):
    table = people().assign(joined=["2020-01-05", "5 Jan 2020", "01/05/2020", "Jan 5, 2020"] * 50)
    table.loc[0, "id"] = "007"
    (folder / "staff.csv").write_bytes(table.to_csv(index=False, lineterminator="\r\n").encode())
    return folder / "staff.csv"


@pytest.mark.parametrize("data", ["awkward", "diamonds"])
def test_upload_tune_correct_refresh_and_download(data, page, server, tmp_path, request):
    path = (
        awkward_file(tmp_path)
        if data == "awkward"
        else request.getfixturevalue("real_data") / "tables" / "diamonds.csv.gz"
    )
    upload_and_run(page, server, path)
    before = rows_removed(page).inner_text()
    for _ in range(8):
        page.get_by_role("slider").press("ArrowRight")
    expect(rows_removed(page)).not_to_have_text(before)

    page.get_by_role("button", name="Review the").click()
    row = focused_row(page)
    expect(page.locator(".card")).to_have_count(60)
    value = "43" if data == "awkward" else "943"
    page.keyboard.type(f"{value}\n")
    wait_until_saved(page)
    page.reload()
    expect(page.locator(f".card[data-row='{row}']")).to_contain_text(f"Set to {value}")

    go_to(page, "Export")
    old, new = (
        gzip.decompress(content) if data == "diamonds" else content
        for content in (path.read_bytes(), download(page, "Cleaned file"))
    )
    lines = zip(old.splitlines(keepends=True), new.splitlines(keepends=True), strict=True)
    assert [number for number, (a, b) in enumerate(lines) if a != b] == [row + 1]
    changes = pd.read_csv(io.BytesIO(old), dtype=str).compare(pd.read_csv(io.BytesIO(new), dtype=str))
    assert (changes.shape, changes.iloc[0, 1]) == ((1, 2), value)
    assert pd.read_csv(io.BytesIO(download(page, "Ranked table")))["row"][0] == row


def test_every_page_is_served_with_its_theme_and_a_demo_is_two_clicks_away(page, server):
    page.goto(server.url())
    expect(page.get_by_role("button", name="Audit your own data")).to_have_css(
        "background-color", "rgb(109, 79, 224)"
    )
    page.get_by_role("button", name="Run this demo").first.click()
    expect(page).to_have_url(re.compile("job="))
    page.reload()  # the job goes on
    page.get_by_role("button", name="Reveal planted errors").click()
    expect(page.locator(".tiles .planted dd")).to_have_text(re.compile(r"3\d of 36"))
    expect(page.locator(".removed .sample:has(img) .badge").first).to_have_text("planted")
    go_to(page, "Home")
    page.get_by_role("button", name="Run this demo").first.click()
    expect(rows_removed(page)).to_be_visible()
    assert [audit.name for audit in Audit.all()] == ["Ages on portraits"]
    page.get_by_role("button", name="Review the").click()
    expect(page.locator(".card img")).to_have_count(60)
    for title, text in (
        ("Data", "zip of photos"),
        ("Team", "Split the queue"),
        ("Export", "Contact sheet"),
        ("Audits", "420 rows"),
        ("How it works", "Chosen γ = 16"),
        ("Benchmark", "Run the benchmark"),
    ):
        go_to(page, title)
        expect(page.get_by_text(text).first).to_be_visible()
        expect(page.get_by_test_id("stException")).to_have_count(0)
    page.get_by_label("Repeats").fill("1")
    page.get_by_label("Rows, at most").fill("80")
    page.get_by_label("Rows, at most").press("Enter")
    page.get_by_role("button", name="Run the benchmark").click()
    expect(page.get_by_text("No test of significance")).to_be_visible()
    assert len(set(pd.read_csv(io.BytesIO(download(page, "Results table")))["method"])) == 8


def test_a_lasso_on_the_map_fills_the_gallery(page, server, tmp_path):
    save(tmp_path / "in.csv")
    open_review(page, server)
    page.get_by_text("Map", exact=True).click()
    page.get_by_role("button", name="Draw the map").click()
    expect(page.locator(".scatterlayer .point")).to_have_count(200)
    box = page.locator(".nsewdrag").bounding_box()
    corners = [
        (box["x"] + x * box["width"], box["y"] + y * box["height"])
        for x, y in ((0.01, 0.01), (0.2, 0.01), (0.2, 0.99), (0.01, 0.99))
    ]
    page.mouse.move(*corners[0])
    page.mouse.down()
    for corner in corners[1:]:
        page.mouse.move(*corner, steps=8)
    page.mouse.up()
    expect(page.locator(".page")).to_have_text("1 / 1")
    points = Audit.open("people", workspace=server.workspace).study("map").set_index("row")["x"]
    shown = page.locator(".card").evaluate_all("cards => cards.map(card => Number(card.dataset.row))")
    assert points[shown].max() < points.drop(shown).min()


def test_copies_are_shown_together_and_decided_separately(page, server, tmp_path):
    files = album()
    files["labels.csv"] += "p3.jpg,50\np3.jpg,60\n"
    audit = save(tmp_path / "set.zip", zipped(files), "--image-model", "classical")
    open_review(page, server)
    page.get_by_label("List").select_option("Copies that disagree")
    expect(page.locator(".group .card")).to_have_count(3)
    page.keyboard.press("e")
    expect(page.locator("dialog img")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.type("k23\nx")
    page.get_by_role("button", name="No face or subject").click()
    wait_until_saved(page)
    assert audit.outcomes()["action"].to_dict() == {3: "keep", 20: "correct", 21: "remove"}
    assert audit.log().iloc[-1][["row", "note"]].tolist() == [21, "No face or subject"]
    assert audit.outcomes()["value"].isna().tolist() == [True, False, True]
