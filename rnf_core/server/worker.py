"""Runs one job: `python -m rnf_core.server.worker WORKSPACE JOB`.

A job's kind names a function in `tasks`. It takes a workspace, a progress callback and JSON arguments,
with an audit's id as `audit`. It returns a new Audit for the page to open, a Path to download, a JSON value
for the page to read, or None.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

from rnf_core.audits.audit import Audit
from rnf_core.base.errors import InputError
from rnf_core.base.plugins import load_plugins
from rnf_core.server import tasks
from rnf_core.server.jobs import JobState, Made, update_job
from rnf_core.store.workspace import Workspace

_OUR_FAULT = "Something went wrong on our side. The server's log has the details."
_NO_MEMORY = "There is not enough memory. Use fewer rows or columns."


def run(workspace: Workspace, job_id: str) -> None:
    with workspace.transaction(write=True) as db:
        kind, arguments = db.execute("SELECT kind, arguments FROM jobs WHERE id = ?", (job_id,)).fetchone()
    reported = 0.0

    def progress(share: float, step: str) -> None:
        nonlocal reported
        if time.monotonic() - reported > 0.15:
            reported = time.monotonic()
            update_job(workspace, job_id, JobState.RUNNING, step, share)

    try:
        result = getattr(tasks, kind)(workspace, progress, **json.loads(arguments))
        update_job(workspace, job_id, JobState.DONE, "Done", result=_stored(result))
    except InputError as error:
        update_job(workspace, job_id, JobState.FAILED, str(error))
    except MemoryError:
        update_job(workspace, job_id, JobState.FAILED, _NO_MEMORY)
    except Exception:
        update_job(workspace, job_id, JobState.FAILED, _OUR_FAULT)
        raise


def _stored(result: Any) -> tuple[Made, Any]:
    if isinstance(result, Audit):
        return Made.AUDIT, result.id
    return (Made.FILE, str(result)) if isinstance(result, Path) else (Made.VALUE, result)


if __name__ == "__main__":
    load_plugins()
    run(Workspace(sys.argv[1]), sys.argv[2])
