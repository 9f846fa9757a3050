"""What a tab holds, and what must survive a refresh, another page, a job and a restart."""

import re

import psutil
import pytest
from dashboard import download, focused_row, go_to, wait_until_saved
from helpers import decide, eventually, people, save
from playwright.sync_api import expect

from rnf_core import Audit
from rnf_core.server.drafts import load_draft
from rnf_core.server.jobs import find_job, start_job

LAPTOP = {"width": 1280, "height": 720}


@pytest.fixture
def page(new_page):
    page = new_page()
    page.set_viewport_size(LAPTOP)
    return page


def settled(page):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def field(page, label):
    kinds = "[data-testid=stSelectbox], [data-testid=stMultiSelect]"
    return page.locator(kinds).filter(has=page.get_by_text(label, exact=True))


def choose(page, label, option):
    field(page, label).get_by_role("combobox").click()
    page.get_by_role("option", name=option).first.click()
    page.keyboard.press("Tab")
    settled(page)


def button(place, name):
    return place.get_by_role("button", name=name)


def held_worker(page):
    """The tab's job, paused so that the test decides when it ends."""
    expect(page).to_have_url(re.compile("job="))
    worker = psutil.Process(find_job(re.search(r"job=(\w+)", page.url)[1]).process)
    worker.suspend()
    return worker


def test_the_draft_survives_other_choices_a_refresh_another_page_a_new_file_and_a_run(page, server, tmp_path):
    table = people().assign(zip=[1010, 2020, 3030, 4040] * 50, batch=list("abcdefghij") * 20)
    table.to_csv(tmp_path / "old.csv", index=False)
    table.iloc[:150].to_csv(tmp_path / "new.csv", index=False)
    page.goto(server.url("data"))
    page.locator("input[type=file]").first.set_input_files(tmp_path / "old.csv")
    expect(button(page, "Run the audit")).to_be_in_viewport()

    grid = page.get_by_test_id("stDataFrame").first
    grid.scroll_into_view_if_needed()
    grid.click(position={"x": 30, "y": 35 * 5 + 17})  # the line of zip
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    page.get_by_role("option", name="category").click()
    expect(grid.locator("td", has_text="Your choice")).to_have_count(1)
    choose(page, "Columns to ignore", "town")
    choose(page, "Group", "batch")
    choose(page, "Label to audit", "pulse")
    page.get_by_role("tab", name="Method").click()
    choose(page, "Method", "RNF")
    page.get_by_label("Models, J").fill("8")
    page.keyboard.press("Enter")
    draft = re.search(r"draft=(\w+)", page.url)[1]
    eventually(lambda: load_draft(draft).settings.options.get("parts") == 8)

    page.reload()
    expect(page.get_by_text("Using old.csv")).to_be_visible()
    go_to(page, "Audits")
    expect(page.get_by_text("Nothing is saved yet")).to_be_visible()
    go_to(page, "Data")
    expect(field(page, "Columns to ignore")).to_contain_text("town")
    page.locator("input[type=file]").first.set_input_files(tmp_path / "new.csv")
    expect(page.get_by_text("150 rows and 7 columns")).to_be_visible()
    expect(page.get_by_label("Save as").first).to_have_value("new")
    expect(page.get_by_label("Save as")).to_have_count(1)  # the old page lingers while the new is drawn
    button(page, "Run the audit").dblclick()
    expect(page).to_have_url(re.compile("/tune"))

    (audit,) = Audit.all()
    roles = {column.name: column.role for column in audit.encoding.columns}
    assert [roles[name] for name in ("zip", "town", "batch", "pulse")] == [
        "category",
        "ignored",
        "group",
        "label",
    ]
    assert (audit.run.rows, audit.run.settings.method, audit.run.settings.options["parts"]) == (150, "rnf", 8)

    audit.set_gamma(0.1)
    decide(audit, 3, "remove")
    settings = audit.run.settings
    button(page, "Change settings").click()
    expect(page.get_by_label("Models, J")).to_have_value("8")
    choose(page, "Columns to ignore", "tenure")
    button(page, "Score again").click()
    expect(page.get_by_text("ignored: id, tenure, town")).to_be_visible()
    assert (audit.run.settings, audit.state.gamma, audit.outcomes().index.tolist()) == (settings, 0.1, [3])
    assert audit.run.inputs.plan.roles == {"zip": "category"}

    page.go_back()  # once is enough
    expect(page.get_by_text("Using new.csv")).to_be_visible()
    expect(field(page, "Columns to ignore")).to_contain_text("town")


def test_neither_a_job_nor_a_reused_name_moves_a_tab_to_another_audit(page, server, tmp_path):
    studied, reviewed = save(tmp_path / "a.csv", name="studied"), save(tmp_path / "b.csv", name="reviewed")
    job = start_job("rescore", {"audit": studied.id})
    page.goto(server.url("review", audit="reviewed", reviewer="ann", job=job))
    focused_row(page)
    expect(page).not_to_have_url(re.compile("job="))

    go_to(page, "Data")
    page.locator("input[type=file]").first.set_input_files(tmp_path / "a.csv")
    button(page, "Run the audit").click()
    worker = held_worker(page)
    try:
        page.mouse.wheel(0, 2000)
        expect(button(page, "Cancel")).to_be_in_viewport()
        go_to(page, "Review")
        first = focused_row(page)
    finally:
        worker.resume()
    expect(page.get_by_text("The audit 'a' is ready")).to_be_in_viewport()
    page.keyboard.press("k")
    wait_until_saved(page)

    reviewed.rename("renamed")
    studied.rename("reviewed")
    page.reload()
    second = focused_row(page)
    page.keyboard.press("x")
    expect(page.locator(f".focus[data-row='{second}']")).to_have_count(0)
    wait_until_saved(page)
    assert reviewed.outcomes()["action"].to_dict() == {first: "keep", second: "remove"}
    assert studied.log().empty and Audit.open("a").log().empty


def test_a_second_click_deletes_nothing_more_and_a_deletion_is_undone(page, server, tmp_path):
    other, doomed = save(tmp_path / "a.csv", name="other"), save(tmp_path / "b.csv", name="doomed")
    decide(doomed, 3, "remove")
    page.goto(server.url("audits"))
    button(page.locator(f".st-key-audit-{doomed.id}"), "Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("'doomed' and its 1 reviewed row")
    button(page, "Delete it").hover()
    for _ in range(2):
        page.mouse.down()
        page.mouse.up()
        expect(button(page, "Undo")).to_be_in_viewport()
        settled(page)
    assert [audit.id for audit in Audit.all()] == [other.id]
    button(page, "Undo").click()
    expect(page.get_by_role("heading", name="doomed")).to_be_visible()
    assert Audit.open("doomed").outcomes()["action"].to_dict() == {3: "remove"}


def test_an_open_export_page_works_after_a_restart_and_shows_what_goes_wrong(page, server, tmp_path):
    audit = save(tmp_path / "in.csv")
    page.goto(server.url("export", audit="people"))
    page.get_by_text("Add a weight column").click()
    settled(page)
    server.kill()
    expect(button(page, "Cleaned file")).to_be_disabled()
    decide(audit, 0, "remove")
    server.start()
    assert download(page, "Cleaned file") == audit.export("cleaned", unreviewed="weight")

    (audit.folder / "source").write_bytes(audit.source[:1000])
    button(page, "Cleaned file").click()
    expect(page.get_by_text("file source is damaged")).to_be_in_viewport()
    assert b"remove" in download(page, "Decision log")
