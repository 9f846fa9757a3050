"""What is deleted is gone: no file of the workspace holds a byte of it."""

import hashlib
import os
import sqlite3
import time
from contextlib import closing, suppress

import psutil
import pytest
from helpers import album, eventually, people, rnf, save, zipped

from rnf_core import Audit, InputError
from rnf_core.detect.settings import Settings
from rnf_core.features.cache import ContentCache
from rnf_core.features.inputs import Inputs
from rnf_core.schema.survey import Plan
from rnf_core.server import worker
from rnf_core.server.drafts import Draft, save_draft
from rnf_core.server.files import keep_upload
from rnf_core.server.jobs import find_job, start_job
from rnf_core.server.tasks import as_request
from rnf_core.store import erasing

THREE_DAYS = 3 * 24 * 3600


def files_holding(workspace, *pieces):
    contents = {path: path.read_bytes() for path in workspace.root.rglob("*") if path.is_file()}
    return [path.name for path, content in contents.items() if any(piece in content for piece in pieces)]


def photos(tmp_path, name, count):
    return save(tmp_path / f"{name}.zip", zipped(album(count)), "--image-model", "classical", name=name)


def digests(count):
    return {hashlib.sha256(content).hexdigest() for name, content in album(count).items() if ".jpg" in name}


def days_later(monkeypatch):
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + THREE_DAYS)


@pytest.fixture
def run_job(workspace, monkeypatch):
    """As a job is run, but in this process."""

    def run(kind, **arguments):
        with monkeypatch.context() as patched:
            patched.setattr("subprocess.Popen", lambda *_, **__: type("Idle", (), {"pid": 0, "wait": int}))
            job_id = start_job(kind, arguments)
        worker.run(workspace, job_id)
        job = find_job(job_id)
        assert job.state == "done", job.message
        return job

    return run


@pytest.mark.parametrize("way", ["for good", "expired", "damaged"])
def test_pictures_leave_the_cache_and_its_log_unless_another_audit_uses_them(
    way, tmp_path, workspace, monkeypatch
):
    cache = ContentCache(workspace.picture_cache)
    kept = photos(tmp_path, "kept", 12)
    databases = (cache.path, workspace.root / "workspace.sqlite")
    # While another program has a database open, closing ours does not remove its write-ahead log.
    with closing(sqlite3.connect(databases[0])) as first, closing(sqlite3.connect(databases[1])) as second:
        assert all(db.execute("SELECT * FROM sqlite_master").fetchall() for db in (first, second))
        doomed, own = photos(tmp_path, "private faces", 20), digests(20) - digests(12)
        pieces = [b"private faces", *(digest.encode() for digest in own)]
        pieces += [content[-200:-150] for content in cache.get("thumbnail", own).values()]
        if way == "expired":
            doomed.delete(undoable=True)
            assert cache.pictures() == digests(20)
            days_later(monkeypatch)
            assert workspace.entries(deleted=True) == []
            workspace.clear_old()
        else:
            if way == "damaged":
                (doomed.folder / "arrays.npz").write_bytes(b"")
            assert rnf("delete", "private faces")[0] == 0
        assert cache.pictures() == digests(12)
        assert files_holding(workspace, *pieces) == []
    assert kept.damage() == []


def test_pictures_stay_for_an_audit_that_can_be_brought_back_or_is_being_made(
    tmp_path, workspace, monkeypatch
):
    cache = ContentCache(workspace.picture_cache)
    photos(tmp_path, "binned", 12).delete(undoable=True)
    cache.put({("thumbnail", "of a run in progress"): b"jpeg"})
    photos(tmp_path, "doomed", 14).delete()
    assert cache.pictures() == digests(12) | {"of a run in progress"}
    with pytest.raises(InputError, match="Run it again"):
        cache.require("thumbnail", digests(14))
    days_later(monkeypatch)
    assert all(photos(tmp_path, "again", 12).pictures(list(range(12))))
    assert len(list((workspace.root / "audits").iterdir())) == 1


def test_uploads_drafts_downloads_jobs_and_benchmarks_go_with_the_last_audit_of_a_file(workspace, run_job):
    content = people(60).assign(town="Secretville").to_csv(index=False).encode()
    inputs = Inputs(str(keep_upload("patients.csv", memoryview(content))), Plan("age"))
    unrelated = keep_upload("unrelated.csv", memoryview(b"a,b"))
    save_draft(None, Draft(inputs))
    request = as_request(inputs, Settings("cdf"))
    first, second = (Audit.with_id(run_job("new_audit", request=request, name=name).result) for name in "ab")
    run_job("scan", request=as_request(Inputs(inputs.data), Settings()), columns=["age"], stamp="")
    made = run_job("export", audit=first.id, name="cleaned.csv", what="cleaned")
    protocol = {"noises": ["normal-1"], "rates": [0.1], "repeats": 1, "methods": ["nof"], "models": ["knn"]}
    run_job("benchmark", protocol=protocol | {"sweep_noises": []}, audit=first.id, demo=None, folder="f" * 16)
    keep_upload("filled in.csv", memoryview(content), first.id)

    first.delete()
    assert sorted(files_holding(workspace, content)) == ["patients.csv", "source"]
    assert (find_job(made.id), list(workspace.root.glob("benchmarks/*"))) == (None, [])
    second.delete()
    assert files_holding(workspace, b"Secretville", b"patients", first.id.encode(), second.id.encode()) == []
    assert list(workspace.root.glob("uploads/*/*")) == [unrelated]


def test_a_job_that_is_at_work_on_the_audit_is_stopped(tmp_path, workspace):
    audit = save(tmp_path / "in.csv")
    process = psutil.Process(find_job(start_job("rescore", {"audit": audit.id})).process)
    audit.delete()
    assert eventually(lambda: not process.is_running())
    assert files_holding(workspace, audit.id.encode()) == []


def test_an_interrupted_erasure_is_finished_later(tmp_path, workspace, monkeypatch):
    audit = save(tmp_path / "in.csv")

    def refuse(folder):
        raise PermissionError(13, "The file is in use")

    with monkeypatch.context() as patched, pytest.raises(InputError, match="in use"):
        patched.setattr(erasing.shutil, "rmtree", refuse)
        audit.delete()
    assert (workspace.names(), workspace.entries(deleted=True)) == ([], [])
    assert len(list(workspace.root.glob("audits/*/audit.sqlite"))) == 1
    workspace.clear_old()
    assert list(workspace.root.glob("audits/*")) == []


def test_a_reader_cannot_keep_a_deleted_audit_alive(tmp_path, workspace, monkeypatch):
    audit, remove = save(tmp_path / "in.csv"), os.rmdir

    def after_a_late_reader(*arguments, **options):
        with suppress(sqlite3.OperationalError):
            sqlite3.connect(audit.database.path).close()
        remove(*arguments, **options)

    monkeypatch.setattr(os, "rmdir", after_a_late_reader)
    audit.delete()
    assert list(workspace.root.glob("audits/*")) == []
