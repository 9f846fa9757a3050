"""A zip of class folders, from the upload to the cleaned labels; and a table of many classes."""

import numpy as np
from dashboard import download, focused_row, go_to, open_review, wait_until_saved
from helpers import animals, encoded, zipped
from PIL import Image
from playwright.sync_api import expect

from rnf_core import audit

COLOURS = {"cherry": (200, 30, 40), "leaf <b>": (30, 170, 60), "sky": (60, 120, 230)}


def test_a_zip_of_class_folders_is_cleaned_by_keyboard(page, server, tmp_path):
    rng, names, files = np.random.default_rng(0), list(COLOURS), {}
    for n in range(120):
        pixels = np.clip(COLOURS[names[n % 3]] + rng.normal(0, 25, (6, 6, 3)), 0, 255).astype(np.uint8)
        files[f"{names[(n + (n < 3)) % 3]}/{n}.jpg"] = encoded(Image.fromarray(pixels).resize((64, 64)))
    (path := tmp_path / "things.zip").write_bytes(zipped(files))
    page.goto(server.url("data"))
    page.locator("input[type=file]").first.set_input_files(path)
    page.get_by_role("tab", name="Method").click()
    page.get_by_text("Classical", exact=True).click()  # the others would be downloaded
    expect(page.get_by_role("radio", name="Classical")).to_be_checked()
    page.get_by_role("button", name="Run the audit").click()
    expect(page.get_by_text("Rows kept", exact=True)).to_be_visible(timeout=400_000)

    open_review(page, server, "things")
    expect(page.locator(".typical img")).to_have_count(6)
    page.get_by_text("Confusions", exact=True).click()
    page.get_by_role("button", name="1 labelled sky that look like leaf <b>").click()
    expect(page.locator(".card")).to_have_count(1)
    page.keyboard.press("2")
    expect(page.locator(".card .verdict")).to_have_text("✎ Set to leaf <b>")
    wait_until_saved(page)
    page.get_by_role("button", name="1 labelled sky that look like leaf <b>").click()
    expect(page.locator(".card")).to_have_count(60)
    for done in (2, 3):
        focused_row(page)
        page.keyboard.press("a")
        expect(page.locator(".done b")).to_have_text(f"{done} of 3")
    wait_until_saved(page)
    go_to(page, "Export")
    lines = download(page, "Cleaned file").decode().splitlines()
    assert sorted(lines[1:]) == sorted(f"{name},{names[n % 3]}" for n, name in enumerate(files))


def test_one_of_many_classes_is_found_by_its_name_and_no_letter_of_it_decides(page, server):
    names = [f"{start}{end}" for start in ("axe", "sax", "kus") for end in ("", " one", " two", "ling", "y")]
    table, right = animals(450, 2, names=names)
    saved = audit(table.drop(columns="animal"), table["animal"]).save("many", workspace=server.workspace)
    first = open_review(page, server, "many")
    expect(page.locator(".grade")).to_have_count(5)
    page.keyboard.press("1")
    expect(page.locator(".done b")).to_have_text("1 of 2")
    second = focused_row(page)
    page.keyboard.type("/sax t")
    expect(page.locator(".hint")).to_have_text("Enter sets it to sax two")
    page.keyboard.press("Enter")
    wait_until_saved(page)
    assert saved.cleaned()["animal"][[first, second]].tolist() == [right[first], "sax two"]
    assert len(saved.decisions()) == 2
