import io
import os
import shutil

import pandas as pd
import pytest
from helpers import ROOT, album, decide, rich_frame, rnf, save, zipped

from rnf_core import Audit, InputError
from rnf_core.store.bundle import read_bundle
from rnf_core.store.workspace import Workspace


def test_any_name_can_be_saved_renamed_and_deleted(tmp_path, workspace):
    name = "../<b>'; DROP TABLE audits --"
    audit = save(tmp_path / "in.csv", name=name)
    decide(audit, 1, "keep")
    save(tmp_path / "in.csv", name="other")
    assert audit.folder.parent == workspace.root / "audits"
    with pytest.raises(InputError, match="exists already"):
        audit.rename("other")
    audit.rename("Größe")
    assert len(Audit.open("Größe").log()) == 1
    audit.delete()
    assert workspace.names() == ["other"]
    assert not audit.folder.exists()


def test_an_audit_moves_as_one_file(tmp_path):
    audit = save(tmp_path / "set.zip", zipped(album()), "--image-model", "classical")
    decide(audit, 4, "correct", 9)
    assert rnf("export", "people", "--what", "audit", "--out", tmp_path / "a.rnf")[0] == 0
    for _ in range(2):
        assert rnf("import", tmp_path / "a.rnf", "--workspace", tmp_path / "elsewhere")[0] == 0
    second, moved = Audit.all(workspace=tmp_path / "elsewhere")
    assert (moved.name, second.name) == ("people", "people 2")
    for what in ("cleaned", "ranked", "decisions", "contact-sheet"):
        assert moved.export(what) == audit.export(what)


@pytest.mark.parametrize(
    "files", [{"a": "b"}, {"name": "x", "audit.sqlite": "junk" * 99}, {"name": "x", "audit.sqlite": ""}]
)
def test_a_broken_audit_file_adds_nothing(workspace, files):
    with pytest.raises(InputError):
        read_bundle(workspace, io.BytesIO(zipped(files)))
    assert not workspace.names()
    assert not list(workspace.root.glob("*/*"))


def test_what_a_killed_job_left_is_cleared_once_it_is_old(tmp_path, workspace):
    audit = save(tmp_path / "in.csv")
    old, recent = workspace.scratch_folder(), workspace.scratch_folder()
    for folder in (old, audit.folder):
        os.utime(folder, (0, 0))
    save(tmp_path / "in.csv", name="other")
    assert [folder.exists() for folder in (old, recent, audit.folder)] == [False, True, True]


def test_a_version_1_workspace_opens_whole(tmp_path):
    """Never rewrite this fixture: it stands for what users have stored. A new format gets a new one."""
    fixture = ROOT / "tests" / "fixtures" / "version-1"
    workspace = Workspace(shutil.copytree(fixture / "workspace", tmp_path / "old"))
    assert workspace.names() == ["photos", "people"]
    for name in workspace.names():
        audit = Audit.open(name, workspace=workspace)
        assert audit.export("cleaned") == (fixture / f"{name}-cleaned.csv").read_bytes()
        for what in ("ranked", "decisions"):
            expected = pd.read_csv(fixture / f"{name}-{what}.csv")
            pd.testing.assert_frame_equal(
                pd.read_csv(io.BytesIO(audit.export(what)))[list(expected)], expected
            )
        assert b"Top suspects" in audit.export("report")
        audit.rescore(learn=True)
    assert all(Audit.open("photos", workspace=workspace).pictures(list(range(12))))
    assert Audit.open("people", workspace=workspace).team.overlap == 0.2


def test_a_version_2_workspace_opens_whole(tmp_path):
    """Never rewrite this one either. It holds a shared cause, changed roles, a later version and a frame."""
    fixture = ROOT / "tests" / "fixtures" / "version-2"
    audits = {
        a.name: a for a in Audit.all(workspace=shutil.copytree(fixture / "workspace", tmp_path / "old"))
    }
    assert sorted(audits) == ["clinics", "later", "staff"]
    for name, audit in audits.items():
        assert audit.damage() == []
        for what in ("cleaned", "ranked", "decisions"):
            audit.export_to(tmp_path / "out.csv", what)
            expected = pd.read_csv(fixture / f"{name}-{what}.csv")
            pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv")[list(expected)], expected)
    assert [cause.kind for cause in audits["clinics"].ranking.causes] == ["unit"]
    assert audits["clinics"].run.inputs.plan.ignore == ("arm",)
    assert "carried" in set(audits["later"].decisions()["via"])
    assert audits["staff"].cleaned().dtypes.equals(rich_frame().dtypes)


def test_a_version_3_workspace_opens_whole(tmp_path):
    """Nor this one. It holds a decision on two cells, texts graded in words, and a wide panel."""
    fixture = ROOT / "tests" / "fixtures" / "version-3"
    audits = Audit.all(workspace=shutil.copytree(fixture / "workspace", tmp_path / "old"))
    assert sorted(audit.name for audit in audits) == ["hotel", "panel", "stations"]
    for audit in audits:
        assert audit.damage() == []
        assert audit.export("cleaned") == (fixture / f"{audit.name}-cleaned.csv").read_bytes()
        for what in ("ranked", "decisions"):
            expected = pd.read_csv(fixture / f"{audit.name}-{what}.csv")
            pd.testing.assert_frame_equal(
                pd.read_csv(io.BytesIO(audit.export(what)))[list(expected)], expected
            )
        audit.rescore(learn=True)
