import sys

import pytest
import streamlit as st
from helpers import ROOT, decide, eventually, people, save
from hypothesis import given
from hypothesis import strategies as strategies
from streamlit.testing.v1 import AppTest

from pages.widgets.text import literal
from rnf_core import Audit, InputError
from rnf_core.server.access import server_path

PAGES = ["home", "data", "tune", "review", "team", "export", "audits", "benchmark", "how_it_works"]


def entry():
    from pages.shell import main

    main()


@pytest.fixture(autouse=True)
def on_loopback():
    st.config.set_option("server.address", "127.0.0.1")


@pytest.fixture(autouse=True)
def restored_main(monkeypatch):
    """Streamlit leaves its script as `__main__`, which any process spawned by a later test would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


def visit(page, audit=None):
    app = AppTest.from_function(entry, default_timeout=60)
    if audit:
        app.query_params["audit"] = audit
    app.run().switch_page(str(ROOT / "pages" / f"{page}.py")).run()
    assert not app.exception
    return app


def press(app, label):
    next(button for button in app.button if button.label.startswith(label)).click().run()
    assert not app.exception


@pytest.mark.parametrize("page", PAGES)
def test_every_page_has_a_next_step_with_and_without_an_audit(page, tmp_path):
    assert visit(page).button
    save(tmp_path / "in.csv", method="auto")
    app = visit(page, "people")
    assert app.button
    assert not app.error


def test_a_link_to_a_missing_audit_says_so():
    assert "no audit 'gone'" in visit("review", "gone").error[0].value


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "empty"), (b"a,b\nx,y\nz,w\n", "No column holds numbers"), (b"\x89PNG\r\n", "a picture")],
)
def test_a_bad_upload_gets_one_message(content, message):
    app = visit("data")
    app.file_uploader[0].set_value(("in.csv", content, "text/csv")).run()
    assert not app.exception
    assert [message in error.value for error in app.error] == [True]


def test_an_upload_is_described_and_run(workspace):
    app = visit("data")
    app.file_uploader[0].set_value(
        ("staff.csv", people().to_csv(index=False, sep=";", decimal=",").encode(), "text/csv")
    ).run()
    assert (
        "200 rows and 5 columns · utf-8 · semicolon-separated · header on row 1 · decimal comma"
        in app.success[0].value
    )
    app.multiselect[0].select("town").run()
    press(app, "Run the audit")
    eventually(workspace.names)
    assert [c.role for c in Audit.open("staff").dataset.columns] == [
        "ignored",
        "number",
        "number",
        "ignored",
        "label",
    ]


def test_a_dispute_is_settled(tmp_path):
    audit = save(tmp_path / "in.csv")
    decide(audit, 4, "keep")
    decide(audit, 4, "correct", 12, reviewer="bob")
    assert "Disputed" in visit("export", "people").warning[0].value
    press(visit("team", "people"), "Use 12")
    assert audit.outcomes().loc[4].tolist() == ["correct", 12]


def test_audits_are_renamed_and_deleted(tmp_path, workspace):
    save(tmp_path / "in.csv")
    app = visit("audits", "people")
    app.text_input[0].set_value("staff")
    press(app, "Rename it")
    assert workspace.names() == ["staff"]
    press(app, "Delete for good")
    assert not workspace.names()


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


def test_another_address_without_a_sign_in_shows_nothing(monkeypatch):
    st.config.set_option("server.address", "0.0.0.0")
    app = visit("audits")
    assert "needs a sign-in" in app.error[0].value
    assert [header.value for header in app.header] == ["Sign in"]
    monkeypatch.setenv("RNF_NO_AUTH", "1")
    assert visit("audits").header[0].value == "Saved audits"


def test_oidc_gates_the_pages_and_names_the_reviewer(tmp_path, monkeypatch):
    save(tmp_path / "in.csv")
    app = AppTest.from_function(entry, default_timeout=60)
    app.secrets["auth"] = {"client_id": "test"}
    app.query_params.update(audit="people", reviewer="someone else")
    monkeypatch.setattr(st, "user", {"is_logged_in": False})
    app.run().switch_page(str(ROOT / "pages" / "review.py")).run()
    assert [button.label for button in app.button] == ["Sign in with your organisation"]
    monkeypatch.setattr(st, "user", {"is_logged_in": True, "email": "ann@example.org"})
    assert (app.run().text_input[0].value, app.text_input[0].disabled) == ("ann@example.org", True)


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
