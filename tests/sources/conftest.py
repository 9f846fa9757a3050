"""A database of each kind. PostgreSQL is a real server, started for these tests on a port of its own."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import uuid
from contextlib import closing
from pathlib import Path

import duckdb
import psycopg
import pytest

PASSWORD = "hunter2-secret"


@pytest.fixture(scope="session")
def postgres():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        pytest.skip("PostgreSQL's server is not installed")
    user = "nobody" if getattr(os, "geteuid", lambda: 1)() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "ann", "--pwfile=password", "-A", "password", "-E", "UTF8", "--no-locale", "-N")
        run("pg_ctl", "-w", "-l", "log", "-o", f"-p {port} -h 127.0.0.1 -k '' -F", "start")
        try:
            yield f"postgresql://ann:{PASSWORD}@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


class Database:
    def __init__(self, engine, source):
        self.engine, self.source = engine, str(source)

    def connect(self):
        if self.engine == "postgresql":
            return psycopg.connect(self.source, autocommit=True)
        is_sqlite = self.engine == "sqlite"
        return closing(
            sqlite3.connect(self.source, isolation_level=None) if is_sqlite else duckdb.connect(self.source)
        )

    def run(self, script):
        with self.connect() as connection:
            getattr(connection, "executescript", connection.execute)(script)

    def rows(self, query):
        with self.connect() as connection:
            return connection.execute(query).fetchall()

    def insert(self, table, rows):
        marks = ", ".join(["%s" if self.engine == "postgresql" else "?"] * len(rows[0]))
        with self.connect() as connection:
            table = table.replace("%", "%%") if self.engine == "postgresql" else table
            values = ", ".join([f"({marks})"] * len(rows))
            connection.execute(f"INSERT INTO {table} VALUES {values}", [cell for row in rows for cell in row])


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def database(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if request.param != "postgresql":
        return Database(request.param, tmp_path / "my clinic #1.db")
    server, name = request.getfixturevalue("postgres"), f"d{uuid.uuid4().hex}"
    Database("postgresql", f"{server}/postgres").run(f"CREATE DATABASE {name}")
    return Database("postgresql", f"{server}/{name}")
