import ast
import io
import re
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, decide, people, save
from hypothesis import given, strategies
from in_process import job_ended, press, visit

from pages.widgets.text import literal, message
from rnf_core import InputError
from rnf_core.server.files import server_path


@pytest.mark.parametrize(
    ("page", "audit", "label", "leads_to"),
    [
        ("home", None, "Audit your own data", "data"),
        ("data", None, "No file at hand", "home"),
        ("audits", None, "Audit your own data", "data"),
        ("tune", None, "Try a demo", "home"),
        ("review", None, "Upload data", "data"),
        ("team", None, "Open a saved audit", "audits"),
        ("export", None, "Upload data", "data"),
        ("audits", "people", "Open", "tune"),
        ("tune", "people", "Review ", "review"),
        ("team", "people", "Start reviewing", "review"),
        ("export", "people", "Review some suspects", "review"),
    ],
)
def test_a_pages_next_step_leads_on(page, audit, label, leads_to, tmp_path):
    if audit:
        save(tmp_path / "in.csv")
    app = visit(page, audit)
    assert (app.session_state["page"], list(app.error)) == (page, [])
    press(app, label)
    assert (app.session_state["page"], list(app.error)) == (leads_to, [])


def test_a_link_to_a_missing_audit_says_so():
    assert "no audit 'gone'" in visit("review", "gone").error[0].value


def test_a_dispute_is_settled(tmp_path):
    audit = save(tmp_path / "in.csv")
    decide(audit, 4, "keep")
    decide(audit, 4, "correct", 12, reviewer="bob")
    assert "Disputed" in visit("export", "people").warning[0].value
    press(visit("team", "people"), "Use 12")
    assert audit.outcomes().loc[4].tolist() == ["correct", 12]


def test_audits_are_renamed_deleted_and_brought_back(tmp_path, workspace):
    audit = save(tmp_path / "in.csv")
    app = visit("audits", "people")
    press(app, "Rename")
    app.text_input[0].set_value(" ")
    press(app, "Rename it")
    assert "needs 1 to 120 characters" in app.error[0].value
    app.text_input[0].set_value("staff")
    press(app, "Rename it")
    assert workspace.names() == ["staff"]
    press(app, "Delete")
    press(app, "Delete it")
    assert not workspace.names()
    app = visit("export", audit.id)
    assert "'staff' was deleted" in app.warning[0].value
    press(app, "Bring it back")
    assert app.header[0].value == "Export staff"


def test_a_damaged_audit_hides_no_other_exports_its_log_and_can_be_deleted(tmp_path, workspace):
    whole, unranked, lost = (save(tmp_path / "in.csv", name=name) for name in ("whole", "unranked", "lost"))
    decide(unranked, 4, "remove")
    for path in [*unranked.folder.glob("*.parquet"), lost.folder / "audit.sqlite"]:
        path.write_bytes(b"")
    app = visit("audits")
    assert len(app.error) == 2
    assert app.button(f"open {whole.id}").label == "Open"
    app.button(f"Delete {lost.id}").click().run()
    press(app, "Delete it")
    assert sorted(workspace.names()) == ["unranked", "whole"]
    app = visit("export", "unranked")
    assert "cells.parquet is damaged" in app.error[0].value
    press(app, "Decision log")
    assert len(app.get("download_button")) == 1
    press(app, "Ranked table")
    assert not app.get("download_button")
    assert "ranking-" in app.error[1].value


def test_every_audit_of_a_long_list_can_be_reached(workspace):
    for number in range(23):
        workspace.add(f"audit {number}", lambda folder: None)
    app = visit("audits")
    names = [each.value for each in app.subheader]
    assert app.selectbox[0].options == ["1 to 20 of 23", "21 to 23 of 23"]
    names += [each.value for each in app.selectbox[0].set_value(20).run().subheader]
    assert sorted(names) == sorted(workspace.names())


def test_a_large_export_is_made_by_a_job(tmp_path):
    wide = people(3_100).assign(**{f"constant {n}": 1 for n in range(95)})
    audit = save(tmp_path / "in.csv", wide.to_csv(index=False))
    app = visit("export", "people")
    press(app, "Cleaned file")
    assert Path(job_ended(app).result).read_bytes() == audit.source
    assert len(app.run().run().get("download_button")) == 1
    press(app, "Ranked table")
    assert Path(job_ended(app).result).name == "in-ranked.csv"


def test_a_removal_that_would_harm_a_workbook_is_told_before_the_download_and_can_be_marked(tmp_path):
    with pd.ExcelWriter(buffer := io.BytesIO(), engine="xlsxwriter") as book:
        people(60).to_excel(book, sheet_name="staff", index=False)
        book.sheets["staff"].merge_range("D3:D5", "Oslo")
    decide(save(tmp_path / "in.xlsx", buffer.getvalue()), 1, "remove")
    app = visit("export", "people")
    assert "merged cells" in app.warning[0].value
    assert app.button("download  Cleaned file").disabled
    app.checkbox[0].check().run()
    press(app, "Cleaned file")
    assert (len(app.get("download_button")), list(app.error)) == (1, [])


def test_benchmark_results_name_their_data_also_after_a_refresh(tmp_path):
    first, second = (save(tmp_path / "in.csv", name=name) for name in ("first", "second"))
    app = visit("benchmark", "second")
    app.selectbox("bench data").set_value(first.id)
    for field, value in {"noises": "normal-1", "rates": 0.1, "methods": "nof", "models": "knn"}.items():
        app.multiselect(f"bench {field}").set_value([value])
    press(app, "Run the benchmark")
    app = visit("benchmark", second.id, job=job_ended(app).id)
    assert (app.subheader[0].value, app.selectbox("bench data").value) == ("Results for first", first.id)


def test_the_benchmark_page_opens_a_results_file_and_refuses_others():
    app = visit("benchmark")
    lines = "table,noise,rate,repeat,method,model,mse\nt,n,0.1,0,nof,knn,2\nt,n,0.1,0,rnf,knn,1\n"
    app.file_uploader[0].set_value(("results.csv", lines.encode(), "text/csv")).run()
    assert app.dataframe[0].value["kNN"].to_dict() == {"RNF": 0.5, "No filtering": 1}
    assert literal("RNF gives the lowest mean test error, 50% below no filtering.") in app.info[0].value
    lines += "t,n,0.2,0,nof,knn,2\nt,n,0.2,0,rnf,knn,3\n"
    app.file_uploader[0].set_value(("results.csv", lines.encode(), "text/csv")).run()
    app.selectbox("opened rate").set_value(0.2).run()
    assert app.dataframe[0].value["kNN"].to_dict() == {"No filtering": 1, "RNF": 1.5}
    assert app.info[0].value == literal("No filter lowers the mean test error here.")
    app.file_uploader[0].set_value(("other.csv", b"a,b\n1,2\n", "text/csv")).run()
    assert "lacks table" in app.error[0].value


def test_the_walkthrough_has_seven_steps():
    app = visit("how_it_works")
    for _ in range(6):
        press(app, "Next step")
    assert any(text.value.startswith("**7.**") for text in app.markdown)
    app.slider[0].set_value(0).run()
    assert app.caption[0].value.startswith("No label is corrupted.")


def test_server_paths_stay_under_the_data_root(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="opens no paths"):
        server_path("a.csv")
    (root := tmp_path / "data").mkdir()
    (root / "link").symlink_to(tmp_path)
    monkeypatch.setenv("RNF_DATA_ROOT", str(root))
    assert server_path("sub/a.csv") == root.resolve() / "sub" / "a.csv"
    for typed in ("../a.csv", str(tmp_path / "a.csv"), "link/a.csv"):
        with pytest.raises(InputError, match="outside"):
            server_path(typed)


@given(
    strategies.lists(
        strategies.text("ab1w.`*_[]()<>!:$#@/\\~-", min_size=1, max_size=8), min_size=1, max_size=4
    )
)
def test_markdown_characters_end_up_inside_code_spans(words):
    for word in words:
        shown = literal(word)
        fence = shown.partition(" ")[0]
        if set(word) & set("`*[]<>$#@\\~") or "www." in word:
            assert shown == f"{fence} {word} {fence}"
            assert set(fence) == {"`"}
            assert fence not in word


def test_a_page_names_its_own_field_for_a_flag_and_leaves_users_text_alone():
    assert message("Use fewer (--parts).") == "Use fewer (in “Models, J”)."
    assert message("Name it with --label: 'a (--label)'.") == literal(
        "Name it in “Label to audit”: 'a (--label)'."
    )
    assert message("It's a subject (--role 'a (b)=subject').") == "It's a subject (under “Used as”)."


def test_no_message_of_the_core_shows_a_flag_on_a_page():
    for folder in ("read", "data", "score", "findings", "review", "store", "export"):
        for path in (ROOT / "rnf_core" / folder).rglob("*.py"):
            tree = ast.parse(path.read_text("utf-8"))
            # Docstrings, and the pieces of f-strings, which are checked whole.
            skipped = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
            for node in ast.walk(tree):
                pieces = node.values if isinstance(node, ast.JoinedStr) else [node]
                if isinstance(node, ast.Constant | ast.JoinedStr) and id(node) not in skipped:
                    text = "".join(
                        str(each.value) if isinstance(each, ast.Constant) else "x" for each in pieces
                    )
                    assert not re.search(r"[ (]--[a-z]{3}", message(text)), (path.name, text)
                    skipped |= set(map(id, pieces))
