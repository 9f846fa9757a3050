import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from inspect import signature

import pytest
from helpers import ROOT

from rnf_core import NoiseFilter, audit
from rnf_core.detect.methods import METHODS, OPTIONS


def test_every_declared_option_has_a_method_and_a_place_in_both_signatures():
    taken = {name for method in METHODS.values() for name in method.defaults}
    assert taken == {*OPTIONS, "model"}
    assert taken <= signature(audit).parameters.keys() & signature(NoiseFilter).parameters.keys()


@pytest.mark.skipif(find_spec("importlinter") is None, reason="needs the lint extra")
def test_the_import_rules_catch_a_cycle_a_climb_and_a_page_that_touches_storage(tmp_path):
    for folder in ("rnf_core", "pages"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for path, line in {
        "rnf_core/store/manifest.py": "import rnf_core.store.codec",
        "rnf_core/io/table.py": "import rnf_core.detect.methods, streamlit",
        "pages/home.py": "import rnf_core.store.workspace",
    }.items():
        with (tmp_path / path).open("a") as file:
            file.write(line)
    script = "import sys; from importlinter.cli import lint_imports; sys.exit(lint_imports(sys.argv[1]))"
    linted = subprocess.run(
        [sys.executable, "-c", script, ROOT / "pyproject.toml"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert linted.returncode == 1
    assert "0 kept, 4 broken" in linted.stdout
    assert "No cycles are allowed in rnf_core.store" in linted.stdout


def test_the_picture_of_the_flow_is_the_order_that_the_import_check_holds():
    picture = (ROOT / "docs" / "architecture.md").read_text("utf-8").split("```")[1].removeprefix("text")
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"][
        "contracts"
    ]
    assert [*re.findall(r"^\w+", picture, re.MULTILINE), "__main__"] == contracts[0]["layers"][::-1]
