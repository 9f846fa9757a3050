import io
import os
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import ROOT, rnf, zipped

from rnf_core import Audit, InputError
from rnf_core.audits.listing import Listing
from rnf_core.store.workspace import Workspace

FIXTURES = ROOT / "tests" / "fixtures"
HARMS = {
    "halved": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "emptied": lambda path: path.write_bytes(b""),
    "deleted": lambda path: path.unlink(),
}
NEEDS = {
    "decisions": {"audit"},
    "cleaned": {"audit", "source", "cells", "arrays"},
    "ranked": {"audit", "cells", "ranking"},
    "audit": {"audit", "source", "cells", "arrays", "ranking", "numbers", "unscored"},
}


@pytest.fixture(params=["format 1", "today's format"])
def whole(request):
    audit = Audit.from_bundle(FIXTURES / "released" / "staff.rnf")
    if request.param == "format 1":
        return audit
    assert (
        rnf("audit", FIXTURES / "released" / "staff.csv", "--label=age", "--method=rnf", "--save=new")[0] == 0
    )
    Audit.open("new").decide([0], "correct", 20)
    return Audit.open("new")


@pytest.mark.parametrize("harm", HARMS)
def test_damage_is_named_and_whatever_is_whole_is_exported(whole, harm):
    exports = {what: whole.export(what) for what in NEEDS}
    files = [path.name for path in whole.folder.iterdir()]
    assert len(files) == 7
    for file in files:
        audit = Audit.from_bundle(io.BytesIO(exports["audit"]), file)
        HARMS[harm](audit.folder / file)
        for what, needs in NEEDS.items():
            if file.replace("-", ".").partition(".")[0] in needs:
                with pytest.raises(InputError, match=file):
                    Audit.open(file).export(what)
            elif what == "decisions" and file in ("arrays.npz", "cells.parquet"):
                lost = ["label"] if file == "arrays.npz" else ["key", "key_column"]
                assert (
                    Audit.open(file)
                    .decisions()
                    .drop(columns=lost)
                    .equals(whole.decisions().drop(columns=lost))
                )
            else:
                assert Audit.open(file).export(what) == exports[what]
        assert Listing.of(Audit.open(file)).line()
        assert rnf("delete", file)[0] == 0
    assert whole.export("cleaned") == exports["cleaned"]


def test_damage_does_not_pass_through_a_bundle(whole, workspace):
    with zipfile.ZipFile(io.BytesIO(whole.export("audit"))) as bundle:
        files = {name: bundle.read(name) for name in bundle.namelist()}
    assert str(FIXTURES).encode() not in files["audit.sqlite"]
    names = workspace.names()
    with pytest.raises(InputError, match="damaged, in its part source"):
        Audit.from_bundle(io.BytesIO(zipped(files | {"source": files["source"][:500]})))
    assert workspace.names() == names


def test_lost_thumbnails_are_named():
    audit = Audit.from_bundle(FIXTURES / "released" / "album.rnf")
    HARMS["emptied"](audit.folder / "pictures.sqlite")
    with pytest.raises(InputError, match=r"pictures\.sqlite"):
        audit.export("contact-sheet")
    assert audit.export("cleaned") == (FIXTURES / "released" / "album-cleaned-leave.csv").read_bytes()


def test_a_read_only_workspace_of_format_1_is_exported_and_left_untouched(tmp_path, monkeypatch):
    folder = shutil.copytree(FIXTURES / "version-1" / "workspace", tmp_path / "old")

    def contents():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before = contents()
    monkeypatch.setattr(os, "access", lambda *_: False)  # file modes do not bind the root user
    cleaned = Audit.open("people", workspace=folder).export("cleaned")
    assert cleaned == (FIXTURES / "version-1" / "people-cleaned.csv").read_bytes()
    assert contents() == before


def test_many_first_opens_at_once_all_succeed(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        for trial in range(30):
            assert list(pool.map(Workspace.names, [Workspace(tmp_path / str(trial))] * 4)) == [[]] * 4
