"""Reviews graded in words, from the upload to the cleaned file."""

from dashboard import download, focused_row, go_to, open_review, wait_until_saved
from helpers import graded_reviews
from playwright.sync_api import expect

from rnf_core.demos.reviews import GRADES


def test_reviews_are_graded_by_keyboard_and_exported_in_their_own_spelling(page, server, tmp_path):
    (table, right), path = graded_reviews(200, wrong=2), tmp_path / "hotel.csv"
    table["review"] += " <b>Really</b>."
    table["rating"] = table["rating"].str.lower()
    table.to_csv(path, index=False)
    page.goto(server.url("data"))
    page.locator("input[type=file]").first.set_input_files(path)
    expect(page.get_by_text("Its grades, lowest first")).to_be_visible()
    page.get_by_text("Classical", exact=True).click()
    expect(page.get_by_role("radio", name="Classical")).to_be_checked()
    page.get_by_role("button", name="Run the audit").click()
    expect(page.get_by_text("Rows kept", exact=True)).to_be_visible(timeout=400_000)

    open_review(page, server, "hotel")
    for _ in range(2):
        row = focused_row(page)
        expect(page.locator(".focus .text")).to_have_text(table["review"][row])
        expect(page.locator(".grade")).to_have_count(5)
        expect(page.locator(".alike")).to_have_count(5)
        page.keyboard.press(str(GRADES.index(right[row]) + 1))
        expect(page.locator(f".card[data-row='{row}'] .verdict")).to_have_text(
            f"✎ Set to {right[row].lower()}"
        )
    wait_until_saved(page)
    go_to(page, "Export")
    assert download(page, "Cleaned file").decode() == table.assign(rating=right.str.lower()).to_csv(
        index=False
    )
