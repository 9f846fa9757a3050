"""From a database to decisions, and back."""

import sqlite3
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from helpers import animals, eventually, people, rnf, summary
from hypothesis import given
from hypothesis import strategies as st

from rnf_core import Audit, InputError, audit
from rnf_core.base.addresses import source_name, without_passwords
from rnf_core.detect.settings import Settings
from rnf_core.features.inputs import Inputs
from rnf_core.io.databases import applying, engines
from rnf_core.io.databases.spelling import identifier, literal
from rnf_core.io.table import ReadOptions
from rnf_core.schema.survey import Plan
from rnf_core.server.jobs import find_job, start_job
from rnf_core.server.tasks import as_request

NAME, LABEL = 'my "people"; DROP TABLE x --%s', "age'); --"
TABLE, AGE = identifier(NAME), identifier(LABEL)
EVERYTHING = f"SELECT * FROM {TABLE} ORDER BY 1"
only_postgres = pytest.mark.parametrize("database", ["postgresql"], indirect=True)


@pytest.fixture
def reviewed(database):
    """Two corrections and a removal, in a table with odd names and keys."""
    table = people(60, 3).assign(id=[f"{n:02} o'\\\r\n;--" for n in range(60)])
    database.run(
        f"CREATE TABLE {TABLE} (id TEXT PRIMARY KEY, tenure REAL, pulse DOUBLE PRECISION, "
        f"town TEXT, {AGE} REAL);"
        "CREATE TABLE x (n INTEGER)"
    )
    database.insert(TABLE, table.assign(age=table["age"] + 0.1)[::-1].to_numpy().tolist())
    found = summary(database.source, "--table", NAME, "--label", LABEL, "--save", "people", "--method", "rnf")
    assert found["rows"] == 60
    saved = Audit.open("people")
    saved.decide([0, 1], "correct", [33, 44.3]), saved.decide(2, "remove"), saved.decide(3, "keep")
    return saved


def test_decisions_are_previewed_applied_once_and_undone(database, reviewed):
    before = database.rows(EVERYTHING)
    code, preview, _ = rnf("apply", "people", database.source)
    assert (code, preview.count("UPDATE"), preview.count("DELETE")) == (0, 2, 1)
    assert database.rows(EVERYTHING) == before and not list(Path().glob("*.sql"))

    code, said, _ = rnf("apply", "people", database.source, "--yes")
    (undo,), after = Path().glob("undo-*.sql"), database.rows(EVERYTHING)
    assert code == 0 and "Updated 2 rows and deleted 1 row" in said and undo.name in said
    assert [row[-1] for row in after[:2]] == pytest.approx([33, 44.3]) and after[2:] == before[3:]
    assert "3 rows are as decided already" in rnf("apply", "people", database.source, "--yes")[1]

    for _ in range(2):
        database.run(undo.read_text("utf-8"))
        assert database.rows(EVERYTHING) == before and database.rows("SELECT * FROM x") == []


def test_a_row_that_has_moved_on_stops_an_apply_and_is_spared_by_the_statements(database, reviewed):
    database.run(f"UPDATE {TABLE} SET {AGE} = 77 WHERE id LIKE '01%'")
    before = database.rows(EVERYTHING)
    code, _, said = rnf("apply", "people", database.source, "--yes")
    assert code == 2 and "1 row has changed since the audit: id 01" in said and "Nothing was changed" in said
    assert database.rows(EVERYTHING) == before and not list(Path().glob("*.sql"))

    assert rnf("export", "people", "--what", "sql", "--out", "changes.sql")[0] == 0
    database.run(Path("changes.sql").read_text("utf-8"))
    after = database.rows(EVERYTHING)
    assert [row[-1] for row in after[:2]] == [33, 77] and after[2:] == before[3:]


def test_a_query_can_only_read(database, reviewed, tmp_path):
    before, stolen = database.rows(EVERYTHING), tmp_path / "copy"
    for query in (
        f"DELETE FROM {TABLE}",
        f"SELECT 1; COMMIT; DELETE FROM {TABLE}",
        f"WITH gone AS (DELETE FROM {TABLE} RETURNING *) SELECT * FROM gone",
        f"VACUUM INTO '{stolen}'",
        f"COPY {TABLE} TO '{stolen}'",
        f"SELECT * FROM read_text('{__file__}')",
    ):
        with pytest.raises(InputError, match=r"The database says|one SELECT"):
            audit(database.source, LABEL, query=query)
    assert database.rows(EVERYTHING) == before and not stolen.exists()

    query = f"SELECT id, tenure, {AGE} FROM {TABLE} WHERE id LIKE '%o%' ORDER BY id;"
    saved = audit(database.source, LABEL, query=query, method="rnf").save("some")
    saved.decide(5, "correct", 50)
    with pytest.raises(InputError, match="--table"):
        saved.apply(database.source)
    assert saved.apply(database.source, table=NAME, yes=True).updated == 1
    assert database.rows(EVERYTHING)[5][-1] == 50


def test_a_missing_table_or_database_is_named(database, reviewed):
    assert "Name one of" in rnf("audit", database.source, "--label", "age")[2]
    assert "There is no table 'nobody'" in rnf("audit", database.source, "--table", "nobody")[2]
    assert rnf("apply", "people", f"{database.source}-gone", "--yes")[0] == 2
    assert not Path(f"{database.source}-gone").exists()
    assert rnf("export", "people", "--what", "cleaned", "--out", "clean.csv")[0] == 0
    assert pd.read_csv("clean.csv")[LABEL].tolist()[:2] == [33, 44.3]


def test_classes_go_back_by_a_key_of_two_columns_and_computed_columns_are_not_written(database):
    table = animals(80, 4)[0].iloc[:, -3:]
    table.insert(0, "pen", table.index % 2), table.insert(1, "place", table.index // 2)
    stored = "" if database.engine == "duckdb" else " STORED"
    database.run(
        "CREATE TABLE zoo (pen INTEGER, place INTEGER, a REAL, b REAL, animal TEXT, "
        f"twice INTEGER GENERATED ALWAYS AS (place * 2){stored}, PRIMARY KEY (place, pen))"
    )
    database.insert("zoo (pen, place, a, b, animal)", table.astype(object).to_numpy().tolist())
    before = database.rows(everything := "SELECT * FROM zoo ORDER BY place, pen")
    saved, other = (
        audit(database.source, "animal").save("zoo"),
        next(r[4] for r in before if r[4] != before[0][4]),
    )
    saved.decide(0, "correct", other), saved.decide(1, "remove")
    applied = saved.apply(database.source, yes=True)
    assert database.rows(everything) == [(*before[0][:4], other, 0), *before[2:]]
    database.run(applied.undo.read_text("utf-8"))
    assert database.rows(everything) == before


@pytest.mark.parametrize("database", ["duckdb", "postgresql"], indirect=True)
@pytest.mark.parametrize(
    ("kind", "message"), [("INTEGER", "whole numbers"), ("DECIMAL(5, 1)", "would store")]
)
def test_a_value_that_the_column_would_round_is_refused(database, kind, message):
    database.run(f"CREATE TABLE t (id INTEGER PRIMARY KEY, tenure REAL, age {kind})")
    database.insert(
        "t", [(n, *row) for n, row in enumerate(people(40)[["tenure", "age"]].to_numpy().tolist())]
    )
    saved, before = audit(database.source, "age", method="rnf").save("t"), database.rows("SELECT * FROM t")
    saved.decide([0, 1], "correct", [30, 40.25])
    with pytest.raises(InputError, match=message):
        saved.apply(database.source, yes=True)
    assert database.rows("SELECT * FROM t") == before


@pytest.mark.parametrize("database", ["sqlite", "postgresql"], indirect=True)
def test_a_removal_that_would_take_other_rows_with_it_is_refused(database, reviewed):
    database.run(f"CREATE TABLE visits (who TEXT REFERENCES {TABLE} ON DELETE CASCADE)")
    with pytest.raises(InputError, match="would also change 'visits'"):
        reviewed.apply(database.source, yes=True)


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_column_that_mixes_numbers_and_words_keeps_the_type_of_each_cell(database):
    rows = [
        [n, *row] for n, row in enumerate(people(40, 0)[["tenure", "age"]].astype(object).to_numpy().tolist())
    ]
    rows[1][2] = "4O"
    database.run("CREATE TABLE t (id, tenure, age)"), database.insert("t", rows)
    saved = audit(f"sqlite:///{database.source}", "age", method="rnf").save("t")
    saved.decide([0, 1], "correct", [30, 40])
    assert saved.apply(database.source, yes=True).updated == 2
    assert database.rows("SELECT age FROM t LIMIT 2") == [(30,), ("40",)]


@only_postgres
@pytest.mark.parametrize("moment", ["between statements", "before the commit"])
def test_a_lost_connection_leaves_the_table_whole(database, reviewed, monkeypatch, moment):
    before = database.rows(EVERYTHING)
    owner, name = (
        (engines.Database, "change") if moment == "between statements" else (applying, "write_whole")
    )
    original = getattr(owner, name)

    def and_then_lose_it(*arguments):
        result = original(*arguments)
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        database.run(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")
        return result

    monkeypatch.setattr(owner, name, and_then_lose_it)
    code, _, said = rnf("apply", "people", database.source, "--yes")
    assert code == 2 and ("Nothing was changed" if name == "change" else "Either all rows") in said
    assert database.rows(EVERYTHING) == before


@only_postgres
def test_the_password_is_never_stored_or_shown(database, reviewed, tmp_path):
    password, url = database.source.split(":")[2].split("@")[0], database.source
    said = [
        rnf("apply", "people", url, "--yes"),
        rnf("apply", url, "people"),
        rnf("check", "people", f"{url}?password={password}", "--table", NAME, "--json", "--max-errors", 9),
        rnf("export", "people", "--what", "report", "--out", "report.html"),
        *(
            rnf("audit", address, "--label", "age")
            for address in (
                url.replace(password, f"{password}x"),
                url.replace(password, f"{password}%zz"),
                url.replace(password, f"a@{password}"),
                url.replace(password, f"a/{password}"),
                url.replace("postgresql", "mysql"),
                f"{url}x?password={password}",
            )
        ),
    ]
    assert [code for code, *_ in said] == [0, 2, 0, 0, *[2] * 6] and password not in str(said)
    request = as_request(Inputs(url, Plan(LABEL), ReadOptions(table=NAME)), Settings("rnf"))
    job = start_job("new_audit", {"request": request, "name": "by a worker"})
    eventually(lambda: find_job(job).state != "running")
    assert find_job(job).message == "Done"
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) > 5 and not [path for path in files if password.encode() in path.read_bytes()]


@given(st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1))
def test_any_text_stays_a_name_or_a_value(text):
    for engine, connection in (
        ("sqlite", sqlite3.connect(":memory:")),
        ("duckdb", duckdb.default_connection()),
    ):
        cursor = connection.execute(f"SELECT {literal(text, engine)} AS {identifier(text)}")
        assert cursor.fetchall() == [(text,)] and cursor.description[0][0] == text


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\n")),
    st.sampled_from(["postgres", "postgresql+psycopg"]),
)
def test_an_address_loses_any_password(password, scheme):
    address = f"{scheme}://ann:{password}@host:5/db"
    assert source_name(address) == "postgresql://ann@host:5/db"
    assert without_passwords(f"No {address}.") == f"No {scheme}://ann@host:5/db."
