"""The runs that were started on the Benchmark page. Each is a job, which holds its choices."""

from rnf_core.server.jobs import Job, find_job
from rnf_core.store.workspace import Workspace

_MOST_LISTED = 50


def benchmark_runs() -> list[Job]:
    """Newest first, however they ended. Of runs with the same choices, only the last."""
    with Workspace().transaction() as db:
        found = db.execute(
            "SELECT id, max(started) AS last FROM jobs WHERE kind = 'benchmark' "
            "GROUP BY arguments ORDER BY last DESC LIMIT ?",
            (_MOST_LISTED,),
        ).fetchall()
    return [job for row in found if (job := find_job(row["id"]))]
