"""The job behind "Did cleaning help?". `worker` says what a task takes and returns."""

from rnf_core.audits.audit import Audit
from rnf_core.audits.gain import measure_gain
from rnf_core.base.progress import Progress
from rnf_core.store.workspace import Workspace


def gain(workspace: Workspace, progress: Progress, audit: str, test: str | None = None) -> None:
    """`test` is the path of a file with trusted labels."""
    measure_gain(Audit.with_id(audit, workspace=workspace), test, progress=progress)
