"""What RNF Audit leaves as it found it: the process's settings, and the rights of a file."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath

import pytest
from helpers import people, summary

from rnf_core.base.database import file_uri
from rnf_core.base.files import whole_file

SETTINGS = """
import csv, importlib, io, logging, os, pkgutil, sys, warnings
import numpy, pandas, plotly.express, plotly.subplots, plotly.tools, pyarrow, scipy.stats, sklearn.ensemble
from PIL import Image, ImageFile, PngImagePlugin

Image.init()

def settings():
    capitals = {
        name: repr(value) for module in (Image, ImageFile, PngImagePlugin)
        for name, value in vars(module).items() if name.isupper()
    }
    return capitals | dict(os.environ) | {
        "csv": csv.field_size_limit(), "numpy": (numpy.geterr(), numpy.get_printoptions()),
        "sklearn": sklearn.get_config(), "warnings": warnings.filters[:], "logging": logging.root.handlers[:],
    }

before = settings()
import rnf_core
for module in pkgutil.walk_packages(rnf_core.__path__, "rnf_core."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
from rnf_core.io.reading import read_table
assert len(read_table(b"k,v\\n" + b"x" * 200_000 + b",1\\ny,2\\n").cells) == 2
after = settings()
print(*[name for name in before | after if before.get(name) != after.get(name)])
"""


def test_importing_the_library_changes_no_setting_of_the_process():
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    run = subprocess.run([sys.executable, "-c", SETTINGS], capture_output=True, text=True, env=environment)
    assert (run.returncode, run.stdout.split()) == (0, []), run.stderr


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_an_output_keeps_the_mode_of_the_file_that_it_replaces(tmp_path, mode):
    people(40).to_csv(tmp_path / "people.csv", index=False)
    (out := tmp_path / "out.csv").touch()
    out.chmod(mode)
    summary(tmp_path / "people.csv", "--label", "age", "--method", "rnf", "--out", out)
    assert out.stat().st_size and out.stat().st_mode & 0o777 == mode
    with whole_file(out) as draft:
        assert os.fstat(draft.fileno()).st_mode & 0o777 == mode


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\server\share\my audits\a.sqlite"), "file:////server/share/my%20audits/a.sqlite"),
        (PureWindowsPath(r"C:\data\#1.sqlite"), "file:///C:/data/%231.sqlite"),
        (PurePosixPath("/data/é?.sqlite"), "file:///data/%C3%A9%3F.sqlite"),
    ],
)
def test_a_database_is_addressed_with_no_host(path, uri):
    assert file_uri(path) == uri
    with closing(sqlite3.connect(f"{uri}?mode=memory", uri=True)):  # it would refuse a host
        pass
