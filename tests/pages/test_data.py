"""The Data page's draft and form, and the same form on a saved audit."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import streamlit as st
from helpers import encoded, people, picture, save, zipped
from in_process import job_ended, press, visit

from rnf_core import Audit
from rnf_core.server.drafts import load_draft


@pytest.fixture(autouse=True)
def in_one_browser(monkeypatch):
    """AppTest makes up new cookies for each visit, and a draft opens only in its own browser."""
    monkeypatch.setattr(type(st.context), "cookies", {})


def uploaded(name, content, app=None, box="data file"):
    app = app or visit("data")
    content = content.to_csv(index=False).encode() if isinstance(content, pd.DataFrame) else content
    app.file_uploader(box).set_value((name, content, "application/octet-stream")).run()
    assert not app.exception
    return app


def named(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def used_as(app):
    return dict(app.dataframe[0].value[["Column", "Used as"]].to_numpy())


def refreshed(app):
    return visit("data", draft=app.session_state["address draft"])


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "empty"), (b"a,b\nx,y\nx,y\n", "No column holds numbers or"), (b"\x89PNG\r\n", "a picture")],
)
def test_a_bad_upload_gets_one_message(content, message):
    assert [message in error.value for error in uploaded("in.csv", content).error] == [True]


def test_an_upload_is_described():
    app = uploaded("staff.csv", people().to_csv(index=False, sep=";", decimal=",").encode())
    described = "200 rows and 5 columns · utf-8 · semicolon-separated · header on row 1 · decimal comma"
    assert described in app.success[0].value


def test_an_empty_sheet_can_be_left_and_choices_wait_for_their_own_sheet():
    with pd.ExcelWriter(buffer := io.BytesIO(), engine="xlsxwriter") as book:
        people().to_excel(book, sheet_name="staff", index=False)
        people().drop(columns="town").to_excel(book, sheet_name="short", index=False)
        pd.DataFrame().to_excel(book, sheet_name="empty")
    app = uploaded("book.xlsx", buffer.getvalue())
    named(app.multiselect, "Sources").select("town").run()
    named(app.selectbox, "Sheet").set_value("empty").run()
    app = refreshed(app)
    assert len(app.error) == 1
    named(app.selectbox, "Sheet").set_value("short").run()
    assert (list(app.error), named(app.multiselect, "Sources").value) == ([], [])
    named(app.selectbox, "Sheet").set_value("staff").run()
    assert used_as(app)["town"] == "source"


def test_proposals_show_and_can_be_refused_and_an_impossible_choice_is_taken_back():
    rng = np.random.default_rng(0)
    visits = pd.DataFrame({"patient": np.repeat(range(40), 6), "week": list(range(6)) * 40})
    visits["site"] = np.repeat(rng.choice(["North", "South", "East"], 40), 6)
    visits["target"] = np.repeat(rng.normal(70, 9, 40), 6) + visits["week"] + rng.normal(size=240)
    app = uploaded("visits.csv", visits)
    proposed = [
        named(app.selectbox, "Subject"),
        named(app.selectbox, "Time"),
        named(app.multiselect, "Sources"),
    ]
    assert [widget.value for widget in proposed] == ["patient", "week", ["site"]]
    named(app.multiselect, "Sources").unselect("site").run()
    assert used_as(app)["site"] == "category"
    named(app.selectbox, "Time").set_value("site").run()
    assert "cannot be the time" in app.error[0].value
    assert (named(app.selectbox, "Time").value, used_as(app)["site"]) == ("week", "category")
    named(app.selectbox, "Group").set_value("patient").run()
    assert "looks like a subject" in app.warning[0].value


def test_a_failure_goes_with_the_file_that_caused_it_and_a_cleared_upload_is_explained():
    app = uploaded("few.csv", people(4))
    named(app.selectbox, "Method").set_value("rnf").run()
    press(app, "Run the audit")
    assert job_ended(app).state == "failed"
    assert app.run().error
    app = uploaded("staff.csv", people(), app).run()
    assert (list(app.error), named(app.selectbox, "Method").value) == ([], "rnf")
    shutil.rmtree(Path(load_draft(app.session_state["address draft"]).inputs.data).parent)
    app = visit("data", draft=app.session_state["address draft"])
    assert "staff.csv has been cleared" in app.info[0].value


def test_a_matrix_and_its_labels_come_in_either_box():
    np.save(matrix := io.BytesIO(), np.random.default_rng(0).normal(size=(200, 400)))
    app = uploaded("labels.csv", people()[["pulse"]], uploaded("x.npy", matrix.getvalue()), "features file")
    assert named(app.selectbox, "Label to audit").options == ["pulse"]


def test_nothing_runs_until_the_label_is_picked_among_the_numbers_in_paths():
    files = {f"{20 + 3 * n}_{70 - 2 * n}.jpg": encoded(picture(n, 16)) for n in range(15)}
    app = uploaded("photos.zip", zipped(files))
    assert named(app.button, "Run the audit").disabled
    app.radio[0].set_value(picked := "number 2").run()
    app = refreshed(app)
    assert (app.radio[0].value, named(app.button, "Run the audit").disabled) == (picked, False)


def workbook(**sheets):
    with pd.ExcelWriter(buffer := io.BytesIO(), engine="xlsxwriter") as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name, index=False)
    return buffer.getvalue()


def said(app):
    kinds = (app.markdown, app.caption, app.info, app.success, app.warning, app.error)
    return " ".join(each.value for kind in kinds for each in kind)


def finish(app, button):
    press(app, button)
    assert job_ended(app).state == "done"
    app.run().run()


def test_a_guessed_label_is_shown_as_a_guess_until_one_is_chosen():
    stones = people().drop(columns="age").assign(price=np.arange(200) * 3.5, y=people()["tenure"] ** 2)
    app = uploaded("stones.csv", stones.assign(price=stones["price"].mask(stones.index < 3)))
    assert "A guess] Is 'price' the column" in said(app) and "3 rows have a blank label" in said(app)
    named(app.selectbox, "Label to audit").set_value("y").run()
    assert "A guess" not in said(refreshed(app))


def test_a_bare_matrix_asks_for_its_labels():
    np.save(matrix := io.BytesIO(), np.random.default_rng(0).normal(size=(50, 128)))
    app = uploaded("x.npy", matrix.getvalue())
    assert not app.success and "with no labels" in app.warning[0].value
    assert named(app.button, "Run the audit").disabled
    app.selectbox[0].set_value("x127").run()
    assert not named(refreshed(app).button, "Run the audit").disabled


def test_a_matrix_is_named_and_does_not_pass_to_another_table():
    np.save(matrix := io.BytesIO(), np.random.default_rng(0).normal(size=(200, 16)))
    app = uploaded("x.npy", matrix.getvalue(), uploaded("first.csv", people()), "features file")
    assert "16 features from x.npy" in app.success[0].value
    app = uploaded("second.csv", people(seed=1), app).run()
    assert "x.npy" not in app.success[0].value and "No longer used" in said(app)
    assert load_draft(app.session_state["address draft"]).inputs.features is None
    press(app, "Use with this table")
    assert "16 features from x.npy" in app.run().success[0].value


def test_damaged_pictures_are_mentioned_and_a_place_in_the_names_is_put_in_words():
    files = {f"{20 + 3 * n}_anna.jpg": encoded(picture(n)) for n in range(15)}
    app = uploaded("photos.zip", zipped(files | {"23_anna.jpg": files["23_anna.jpg"][:900]}))
    assert "1 picture cannot be read, and will not be scored. 23_anna.jpg" in said(app)
    assert named(app.selectbox, "Label to audit").options == ["first number in the file name"]


def test_a_later_version_is_saved_under_the_name_on_the_page(tmp_path):
    save(tmp_path / "in.csv", people(40).to_csv(index=False), method="regenn")
    app = uploaded("preise.2026.01.csv", people(50))
    assert named(app.text_input, "Save as").value == "preise.2026.01"
    named(app.text_input, "Save as").set_value("January").run()
    press(app, "Audit as a later version")
    assert Audit.with_id(job_ended(app).result).name == "January"


def test_a_verdict_is_about_the_label_sheet_and_reference_on_the_page(tmp_path):
    ages, pulses = (
        save(tmp_path / "in.csv", people(80, wrong=0).to_csv(index=False), label=name, name=f"{name}s")
        for name in ("age", "pulse")
    )
    app = uploaded("new.xlsx", workbook(May=people(30, 0, 1), June=people(30, 9, 2)))
    label, verdict = "Label to audit", "'age' of new.xlsx, sheet 'May', was checked against the audit 'ages'"
    assert named(app.selectbox, label).value == "pulse"
    named(app.selectbox, label).set_value("age").run()
    finish(app, "Check as a new batch")
    assert verdict in said(app)
    for field, other, back in ((label, "pulse", "age"), (label, "tenure", "age"), ("Sheet", "June", None)):
        assert "The batch" not in said(named(app.selectbox, field).set_value(other).run())
        assert verdict in said(named(app.selectbox, field).set_value(back).run())
    pulses.decide(0, "remove")
    assert verdict in said(app.run())
    ages.decide(0, "remove")
    assert "The batch" not in said(app.run())


def test_a_scan_names_its_rows_and_goes_with_its_sheet():
    table = people(40, wrong=0)[["id", "tenure", "age"]]
    app = uploaded(
        "book.xlsx", workbook(May=table.assign(age=table["age"].mask(table.index == 7, 470)), June=table)
    )
    finish(app, "Scan")
    assert app.dataframe[-1].value.index[0] == "id 0007" and "Scanned" in said(app)
    assert "Scanned" not in said(named(app.selectbox, "Sheet").set_value("June").run())


def test_a_commands_settings_are_shown_and_open_filled_in(tmp_path):
    options = ("--parts", 8, "--neighbours", 7, "--rounds", 4, "--ignore", "TOWN")
    save(tmp_path / "in.csv", None, *options)
    app = visit("tune", "people")
    assert any("J = 8; Neighbours, k = 7; Rounds = 4" in caption.value for caption in app.caption)
    press(app, "Change settings")
    assert "learns from the verdicts" in said(app)
    ignored = named(app.multiselect, "Columns to ignore")
    assert ignored.value == ["town"]
    assert [named(app.number_input, title).value for title in ("Models, J", "Neighbours, k", "Rounds")] == [
        8,
        7,
        4,
    ]
