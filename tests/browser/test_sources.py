"""Databases and large folders, through the dashboard."""

import sqlite3
from contextlib import closing

import pandas as pd
from dashboard import download, focused_row, go_to, rows_removed, wait_until_saved
from helpers import people
from playwright.sync_api import expect


def test_an_uploaded_database_goes_from_its_table_to_statements(page, server, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "staff.db")) as database:
        people(100, 1).to_sql("people", database, index=False)
        pd.DataFrame({"town": ["Oslo"]}).to_sql("towns", database, index=False)
    page.goto(server.url("data"))
    page.get_by_text("Or a PostgreSQL database").click()
    page.get_by_label("Address").fill("postgresql://ann:hunter2@127.0.0.1:1/staff")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The database says")).to_be_visible()
    expect(page.get_by_label("Address")).to_have_value("postgresql://ann@127.0.0.1:1/staff")
    files = [each for each in server.workspace.root.rglob("*") if each.is_file()]
    assert "hunter2" not in page.content() and not any(b"hunter2" in each.read_bytes() for each in files)

    page.locator("input[type=file]").first.set_input_files(path)
    page.get_by_role("combobox", name="Table").click()
    page.get_by_role("option", name="people").click()
    expect(page.get_by_text("100 rows and 5 columns")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Run the audit").click()
    expect(rows_removed(page)).to_be_visible()
    go_to(page, "Review")
    assert focused_row(page) == 0
    page.keyboard.press("x")
    wait_until_saved(page)
    go_to(page, "Export")
    with closing(sqlite3.connect(path)) as database:
        database.executescript(download(page, "SQL statements").decode())
        assert database.execute("SELECT count(*), min(id) FROM people").fetchall() == [(99, "0001")]
