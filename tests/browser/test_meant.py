"""What is stored is what the reviewer meant, and the screen says what will be written."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from dashboard import download, focused_row, go_to, open_review, wait_until_saved
from helpers import decide, people, save
from planted_causes import POUNDS, SITE, TRUTH, planted
from playwright.sync_api import expect


@pytest.fixture
def audit(server, tmp_path):
    table = people(300).sample(frac=1, random_state=0)
    return save(tmp_path / "in.csv", table.to_csv(index=False), method="auto")


def test_a_repair_spares_rows_that_it_would_spoil_and_a_card_says_what_is_written(page, server, tmp_path):
    table = planted(SITE[3:], lambda y: (y * POUNDS).round(1))
    table.loc[SITE[0], "y"] = -999
    audit = save(tmp_path / "in.csv", table.to_csv(index=False), label="y", method="auto")
    open_review(page, server)
    convert = page.get_by_role("button", name=re.compile("^Convert"))
    expect(convert).to_be_visible()
    convert.click()
    expect(page.get_by_text("rows repaired by ann")).to_be_visible()
    np.testing.assert_array_equal(audit.cleaned()["y"][SITE], [-999, *TRUTH[SITE[1:]]])
    assert open_review(page, server) == SITE[0]

    page.goto(server.url("review", audit="people", reviewer="ann", row=(row := SITE[5])))
    expect(page.locator(".focus .headline")).to_have_text(f"{table['y'][row]}→{TRUTH[row]}will be written")
    page.keyboard.press("k")
    wait_until_saved(page)
    assert audit.cleaned()["y"][row] == TRUTH[row]


def test_a_bulk_change_past_the_suspects_asks_first(page, server, audit):
    open_review(page, server)
    expect(page.locator(".cards .end")).to_contain_text("The suspects end here")
    page.get_by_role("button", name="Select page").click()
    page.keyboard.press("a")
    expect(page.locator("dialog")).to_contain_text(f"{60 - audit.tally.suspects} rank below the suspects")
    page.keyboard.press("a")  # a repeated key is no answer
    page.keyboard.press("Enter")
    expect(page.locator("dialog")).to_be_hidden()
    assert audit.log().empty
    page.keyboard.press("a")
    wait_until_saved(page)
    assert set(audit.outcomes().index) == set(audit.ranking.suspect_rows)


def test_a_reason_is_chosen_on_purpose_and_undone_with_its_removal(page, server, audit):
    row = open_review(page, server)
    page.keyboard.press("x")
    page.keyboard.press("ArrowDown")
    wait_until_saved(page)
    assert audit.log()["note"].tolist() == [""]
    page.get_by_role("button", name="Duplicate").click()
    expect(page.get_by_text("Reason: Duplicate")).to_be_visible()
    page.keyboard.press("u")
    wait_until_saved(page)
    log = audit.log()
    assert log.loc[log["note"] == "Duplicate", ["row", "undone"]].to_numpy().tolist() == [[row, True]]
    assert audit.outcomes().empty


def test_a_ruling_on_a_stale_page_is_refused_and_a_wild_one_is_asked_about(page, server, audit):
    decide(audit, 5, "keep")
    decide(audit, 5, "correct", 31, reviewer="bob")
    decide(audit, 6, "unsure")
    page.goto(server.url("team", audit="people", reviewer="ann"))
    expect(page.get_by_role("heading", name="Unsure (1)")).to_be_visible()
    page.get_by_placeholder("Another value").first.fill("1720")
    page.keyboard.press("Enter")
    expect(page.get_by_text("1720 is far outside the usual range")).to_be_visible()
    decide(audit, 5, "remove", reviewer="cy", settles=True)
    page.get_by_role("button", name="Use 31").click()
    expect(page.get_by_text(re.compile("cy's ruling .* after this page was drawn"))).to_be_visible()
    expect(page.get_by_text("cy ruled: remove")).to_be_visible()
    assert audit.outcomes()["action"][5] == "remove"


def test_an_import_is_previewed_made_once_and_undone(page, server, audit, tmp_path):
    page.goto(server.url("export", audit="people"))
    (file := tmp_path / "ranked.csv").write_bytes(download(page, "Ranked table"))
    ranked = pd.read_csv(file, dtype="str").assign(decision="")
    ranked.loc[:3, "decision"] = ["remove", "40", "4000", "2O.5"]
    ranked.to_csv(file, index=False)
    page.get_by_text("Import decisions made elsewhere").click()
    page.locator("input[type=file]").set_input_files(file)
    button = page.get_by_role("button", name="Import 2 decisions")
    expect(page.get_by_text("I mean the 1 unusual value")).to_be_visible()
    button.scroll_into_view_if_needed()
    assert audit.log().empty
    button.dblclick()
    expect(page.get_by_text("Imported 2 decisions")).to_be_visible()
    assert len(pd.read_csv(io.BytesIO(download(page, "Cleaned file")))) == 299

    go_to(page, "Review")
    assert focused_row(page) == int(ranked["row"][2])
    page.goto(server.url("export", audit="people"))
    page.get_by_text("Import decisions made elsewhere").click()
    page.get_by_role("button", name="Undo this import").click()
    expect(page.get_by_text("Labels changed: 0. Rows removed: 0.")).to_be_visible()


def test_filters_keep_the_focus_and_an_undo_after_a_reload_shows_its_row(page, server, audit):
    far = int(audit.ranking.order[250])
    page.goto(server.url("review", audit="people", reviewer="ann", row=far))
    assert focused_row(page) == far
    page.keyboard.press("x")
    wait_until_saved(page)
    assert open_review(page, server) != far
    page.keyboard.press("u")
    expect(page.locator(".focus")).to_have_attribute("data-row", str(far))
    expect(page.get_by_text("by the whole team")).to_have_count(0)

    choice = page.locator(".filters select").nth(1)
    choice.focus()
    for index in (1, 2):
        page.keyboard.press("ArrowDown")
        expect(choice.locator("option").nth(index)).to_have_attribute("selected", "")
        expect(choice).to_be_focused()


def test_undo_and_the_focused_card_stay_on_an_upright_tablet(page, server, audit):
    page.set_viewport_size({"width": 768, "height": 1024})
    open_review(page, server)
    page.keyboard.type("k" * 25, delay=30)
    wait_until_saved(page)
    for part in (page.get_by_role("button", name="Undo"), page.locator(".card.current")):
        expect(part).to_be_in_viewport()
