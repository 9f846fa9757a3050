"""Long work runs in a process of its own: it survives a refresh, and stops at once when cancelled."""

import json
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from rnf_core.base.addresses import environment_of_a_child
from rnf_core.base.permissions import require_owner
from rnf_core.base.processes import find_process, kill_with_children
from rnf_core.store.workspace import Workspace

_DIED = "The worker stopped unexpectedly, perhaps for lack of memory. Nothing saved was lost."
_DOUBLE_CLICK_SECONDS = 2
_MOST_BENCHMARKS = 50


class JobState(StrEnum):
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Made(StrEnum):
    """What a job's result is."""

    AUDIT = "audit"  # a new audit's id
    FILE = "file"  # the path of a file to download
    VALUE = "value"


@dataclass(frozen=True)
class Job:
    id: str
    kind: str
    arguments: Mapping[str, Any]
    state: JobState
    share: float
    message: str
    made: Made
    result: Any
    process: int | None
    started: float


def start_job(kind: str, arguments: Mapping[str, Any]) -> str:
    """The worker acts as an owner."""
    require_owner("start a job")
    workspace, job_id = Workspace(), uuid.uuid4().hex
    with workspace.transaction(write=True) as db:
        twin = db.execute(
            "SELECT id FROM jobs WHERE kind = ? AND arguments = ? AND state = ? AND started > ?",
            (kind, json.dumps(arguments), JobState.RUNNING, time.time() - _DOUBLE_CLICK_SECONDS),
        ).fetchone()
        if twin:
            return twin["id"]
        # The worker's first read waits for this transaction, so it always finds its job.
        command = [sys.executable, "-m", "rnf_core.server.worker", str(workspace.root), job_id]
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            cwd=Path(__file__).parents[2],
            env=environment_of_a_child(),
            start_new_session=True,
        )
        values = (job_id, kind, json.dumps(arguments), process.pid, time.time())
        db.execute("INSERT INTO jobs VALUES (?, ?, ?, 'running', 0, 'Starting', 'null', ?, ?)", values)
    threading.Thread(target=process.wait, daemon=True).start()
    return job_id


def find_job(job_id: str) -> Job | None:
    require_owner("see a job")
    workspace = Workspace()
    with workspace.transaction() as db:
        row = db.execute("SELECT * FROM jobs WHERE id = ?", (job_id,)).fetchone()
    if row is None:
        return None
    made, result = json.loads(row["result"]) or (Made.VALUE, None)
    decoded = {"arguments": json.loads(row["arguments"]), "state": JobState(row["state"]), "result": result}
    job = Job(**dict(row) | decoded, made=Made(made))
    if job.state is JobState.RUNNING and find_process(job.process, job.started) is None:
        update_job(workspace, job_id, JobState.FAILED, _DIED)
        return find_job(job_id)
    return job


def update_job(
    workspace: Workspace,
    job_id: str,
    state: JobState,
    message: str,
    share: float = 1,
    result: tuple[Made, Any] | None = None,
) -> None:
    """A job that has ended stays as it ended."""
    with workspace.transaction(write=True) as db:
        values = (state, message, share, json.dumps(result), job_id)
        db.execute(
            "UPDATE jobs SET state = ?, message = ?, share = ?, result = "
            "? WHERE id = ? AND state = 'running'",
            values,
        )


def cancel_job(job: Job) -> None:
    require_owner("cancel a job")
    update_job(Workspace(), job.id, JobState.CANCELLED, "Cancelled.")
    kill_with_children(job.process, job.started)


def benchmark_runs() -> list[Job]:
    """The Benchmark page's jobs, newest first, however they ended. Of the same choices, only the last."""
    with Workspace().transaction() as db:
        found = db.execute(
            "SELECT id, max(started) AS last FROM jobs WHERE kind = 'benchmark' "
            "GROUP BY arguments ORDER BY last DESC LIMIT ?",
            (_MOST_BENCHMARKS,),
        ).fetchall()
    return [job for row in found if (job := find_job(row["id"]))]
