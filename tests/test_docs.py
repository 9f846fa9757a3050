import doctest
import re
import shlex

import pandas as pd
import pytest
from helpers import ROOT, people, rnf

import rnf_core
from rnf_core.base.limits import Limit
from rnf_core.cli import build_parser

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs" / "reference.md").read_text("utf-8")


def blocks(path, language):
    return re.findall(rf"```{language}\n(.*?)```", path.read_text("utf-8"), re.DOTALL)


def run_example(page):
    (example,) = blocks(ROOT / page, "python")
    exec(example, names := {})
    return names


def test_the_readmes_example_finds_its_planted_error():
    names = run_example("README.md")
    top = names["result"].to_frame().iloc[0]
    assert (top["row"], top["likely_error"]) == (10, True)
    assert top["suggested"] == pytest.approx(top["label"] / 10, rel=0.1)


def test_the_references_example_keeps_most_rows():
    names = run_example("docs/reference.md")
    assert 0.9 * len(names["y"]) < len(names["y_kept"]) <= len(names["y"])
    assert 0 < names["result"].gamma < 0.5


def test_the_readmes_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people().to_csv("people.csv", index=False)
    lines = [
        line
        for block in blocks(PAGES[0], "sh")
        for line in block.splitlines()
        if line.startswith(".venv/bin/rnf ")
    ]
    auditing, exporting = (shlex.split(line)[1:] for line in lines)
    assert rnf(*auditing)[0] == 0
    assert set(pd.read_csv("ranked.csv")["row"][:10]) == set(range(10))
    rnf_core.Audit.open("people").decide(0, "correct", 33)
    assert rnf(*exporting)[0] == 0
    assert pd.read_csv("cleaned.csv")["age"].tolist() == [33, *people()["age"][1:]]


@pytest.mark.parametrize(
    "name", ["audit", "NoiseFilter", "CleanRegressor", "CleanClassifier", "Audit", "scan", "select_ratio"]
)
def test_a_docstrings_example_runs(name):
    public = getattr(rnf_core, name)
    (example,) = doctest.DocTestFinder(recurse=False).find(public, globs={name: public})
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > failed == 0


def test_every_command_option_name_and_limit_is_documented():
    for name, parser in build_parser()._subparsers._group_actions[0].choices.items():
        assert f"`rnf {name}" in REFERENCE
        assert [
            option
            for option in parser._option_string_actions
            if option not in ("-h", "--help") and f"`{option}" not in REFERENCE
        ] == []
    assert all(f"`{name}`" in REFERENCE and getattr(rnf_core, name) for name in rnf_core.__all__)
    assert all(
        f"`{limit.name}` | {limit.most:,.0f} " in (ROOT / "docs" / "files.md").read_text("utf-8")
        for limit in Limit
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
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


def test_the_worked_example_gives_what_the_guide_says(tmp_path):
    source, ranked = ROOT / "docs" / "clinics.csv", tmp_path / "ranked.csv"
    assert rnf("audit", source, "--label", "weight", "--out", ranked)[0] == 0
    flagged = pd.read_csv(ranked).query("likely_error")
    singles = flagged[flagged["shared_cause"].isna()]
    assert (len(flagged), len(singles)) == (108, 8)
    assert singles["reason"][:3].str.contains("ten times too large").all()
