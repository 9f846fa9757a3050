"""The manual, run as a reader would run it."""

import doctest
import re
import runpy
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, rnf

import rnf_core
from rnf_core.base.limits import Limit
from rnf_core.cli import build_parser
from rnf_core.server.policy import Role, read_policy

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
REMAKE = runpy.run_path(str(DOCS / "remake.py"))
CLINICS = pd.read_csv(DOCS / "clinics.csv")
INSTALLING = "python3 -m venv"  # .ci/run does that
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def run_commands(text):
    for line in text.splitlines():
        if not line.startswith(INSTALLING):
            program, *words = shlex.split(line)
            code, _, said = rnf(*words)
            assert (Path(program).name, code) == ("rnf", 0), said


def run_session(text):
    example = doctest.DocTestParser().get_doctest(
        text, {n: getattr(rnf_core, n) for n in rnf_core.__all__}, "", "", 0
    )
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > failed == 0


def read_secrets(text):
    Path("secrets.toml").write_text(text)
    assert read_policy(["secrets.toml"], "0.0.0.0", ["*"]).role_of_address("ann@example.org") is Role.OWNER


RUNNERS = {
    "sh": run_commands,
    "python": lambda text: exec(text, {}),
    "pycon": run_session,
    "toml": read_secrets,
}


def has_no_pounds(table):
    return table["weight"].groupby(CLINICS["site"]).median().max() < 1.2 * CLINICS["weight"].median()


def people_in_the_database():
    with closing(sqlite3.connect("clinics.db")) as database:
        return pd.read_sql("SELECT * FROM people", database)


# What a page's commands must have done. Its Python asserts for itself.
OUTCOMES = {
    "README.md": lambda: has_no_pounds(pd.read_csv("cleaned.csv")),
    "numbers.md": lambda: has_no_pounds(pd.read_csv("cleaned.csv")),
    "teams.md": lambda: rnf_core.Audit.open("shared").decisions()["reviewer"].tolist() == ["Bo"],
    "training.md": lambda: has_no_pounds(pd.read_csv("training.csv")),
    "sources.md": lambda: (
        has_no_pounds(people_in_the_database()) and len(pd.read_parquet("cleaned-folder")) == 800
    ),
    "versions.md": lambda: "weight" in set(pd.read_csv("cells.csv")["column"]),
}


# The plugins of extending.md are installed and run by test_extending.py.
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page) and page.name != "extending.md"],
    ids=lambda page: page.name,
)
def test_every_block_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(DOCS / "clinics.csv", "."), shutil.copytree(DOCS, "docs")
    CLINICS[CLINICS["site"] == "A"][:20].to_csv("new-rows.csv", index=False)
    Path("from-bo.csv").write_text("row,action\n0,keep\n")
    CLINICS.to_parquet("clinics", partition_cols=["site"])
    with closing(sqlite3.connect("clinics.db")) as database:
        CLINICS.to_sql("people", database, index_label="id", dtype={"id": "INTEGER PRIMARY KEY"})
    for language, text in blocks(page):
        if language != "text":
            RUNNERS[language](text)
    assert not has_no_pounds(CLINICS) and OUTCOMES.get(page.name, lambda: True)()


@each_page
def test_commands_in_the_text_exist(page):
    text, commands = page.read_text("utf-8"), build_parser()._subparsers._group_actions[0].choices
    for name, rest in re.findall(r"`rnf ([a-z]+)([^`]*)`", text):
        assert set(re.findall(r"--[\w-]+", rest)) <= set(commands[name]._option_string_actions)
    for script, rest in re.findall(r"`python ([^\s`]+)([^`]*)`", text):
        source = (ROOT / script).read_text("utf-8")
        assert [word for word in rest.split() if word not in source and not word.isdecimal()] == []


@pytest.mark.parametrize("name", REMAKE["PAGES"])
def test_the_reference_is_what_the_code_says(name):
    assert (DOCS / name).read_text("utf-8") == REMAKE["page_text"](name), "Run docs/remake.py"


def test_every_public_name_and_limit_is_documented():
    assert sorted(REMAKE["PUBLIC"]) == sorted(rnf_core.__all__)
    assert all(
        f"`{limit.name}` | {limit.most:,.0f} " in (DOCS / "files.md").read_text("utf-8") for limit in Limit
    )
    assert f"## {rnf_core.__version__}" in (ROOT / "CHANGELOG.md").read_text("utf-8")


@each_page
def test_links_lead_somewhere(page):
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text("utf-8"))
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_first_tutorial_gives_what_it_says(tmp_path):
    ranked = tmp_path / "ranked.csv"
    assert rnf("audit", DOCS / "clinics.csv", "--label", "weight", "--out", ranked)[0] == 0
    flagged = pd.read_csv(ranked).query("likely_error")
    singles = flagged[flagged["shared_cause"].isna()]
    assert (len(flagged), len(singles)) == (108, 8)
    assert singles["reason"][:3].str.contains("ten times too large").all()
