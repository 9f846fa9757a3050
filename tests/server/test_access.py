import io
from pathlib import PureWindowsPath

import pytest
from helpers import save

from rnf_core import InputError
from rnf_core.base.permissions import identify_callers_with
from rnf_core.server import files
from rnf_core.server.drafts import Draft, copy_draft, load_draft, save_draft, sign_draft
from rnf_core.server.files import benchmark_results, keep_upload
from rnf_core.server.jobs import cancel_job, find_job, start_job
from rnf_core.store.bundle import read_bundle, write_bundle


@pytest.mark.parametrize(
    "typed",
    [r"\\host\share\a.csv", "//host/share/a.csv", r"\\?\UNC\host\share\a", r"\\.\pipe\a", r"..\a", "D:a"],
)
def test_windows_is_never_asked_to_resolve_a_path_outside_the_data_folder(typed, monkeypatch):
    resolved = []

    class Recorded(PureWindowsPath):
        def resolve(self):
            resolved.append(str(self))
            return self

    monkeypatch.setattr(files, "Path", Recorded)
    monkeypatch.setenv("RNF_DATA_ROOT", r"C:\data")
    with pytest.raises(InputError, match="outside"):
        files.server_path(typed)
    assert resolved == [r"C:\data"]
    monkeypatch.setenv("RNF_DATA_ROOT", r"\\files\data")
    assert str(files.server_path("sub/a.csv")) == r"\\files\data\sub\a.csv"


def test_the_back_end_refuses_a_reviewer_all_that_is_not_reviewing(tmp_path, workspace, monkeypatch):
    audit, binned = save(tmp_path / "in.csv"), save(tmp_path / "in.csv", name="binned")
    binned.delete(undoable=True)
    write_bundle(audit, bundle := io.BytesIO())
    draft = save_draft(None, Draft(name="private"))
    monkeypatch.setenv("RNF_DATA_ROOT", str(tmp_path))
    before = sorted(workspace.root.rglob("*"))
    identify_callers_with(lambda: False)
    for deed in (
        lambda: workspace.add("new", lambda folder: None),
        lambda: audit.rename("new"),
        audit.delete,
        lambda: audit.delete(undoable=True),
        lambda: workspace.restore(binned.id),
        lambda: write_bundle(audit, io.BytesIO()),
        lambda: read_bundle(workspace, bundle),
        lambda: start_job("rescore", {"audit": audit.id}),
        lambda: find_job("any"),
        lambda: cancel_job(None),
        lambda: keep_upload("a.csv", memoryview(b"a")),
        lambda: load_draft(draft),
        lambda: save_draft(draft, Draft()),
        lambda: benchmark_results("0" * 16),
        lambda: files.server_path("in.csv"),
    ):
        with pytest.raises(InputError, match="Only an owner"):
            deed()
    assert (workspace.names(), sorted(workspace.root.rglob("*"))) == (["people"], before)


def test_only_its_author_can_copy_a_draft_and_the_copy_goes_its_own_way():
    first = save_draft(None, Draft(name="first"))
    assert copy_draft(first, "ann") is None
    sign_draft(first, "ann")
    assert copy_draft(first, "bob") is copy_draft("../audits", "ann") is None
    second = copy_draft(first, "ann")
    assert load_draft(second).name == "first"
    save_draft(second, Draft(name="second"))
    assert [load_draft(each).name for each in (first, second)] == ["first", "second"]
