"""Runs one job: `python -m rnf_core.server.worker WORKSPACE JOB`."""

import json
import sys
import time

from rnf_core.base.errors import InputError
from rnf_core.server.jobs import update_job
from rnf_core.server.tasks import TASKS
from rnf_core.store.workspace import Workspace


def run(workspace: Workspace, job_id: str) -> None:
    with workspace.transaction(write=True) as db:
        kind, arguments = db.execute("SELECT kind, arguments FROM jobs WHERE id = ?", (job_id,)).fetchone()
    reported = 0.0

    def progress(share: float, step: str) -> None:
        nonlocal reported
        if time.monotonic() - reported > 0.15:
            reported = time.monotonic()
            update_job(workspace, job_id, "running", step, share)

    try:
        update_job(
            workspace,
            job_id,
            "done",
            "Done",
            result=TASKS[kind](workspace, progress, **json.loads(arguments)),
        )
    except InputError as error:
        update_job(workspace, job_id, "failed", str(error))
    except MemoryError:
        update_job(workspace, job_id, "failed", "There is not enough memory. Use fewer rows or columns.")
    except Exception:
        update_job(
            workspace, job_id, "failed", "Something went wrong on our side. The server's log has the details."
        )
        raise


if __name__ == "__main__":
    run(Workspace(sys.argv[1]), sys.argv[2])
