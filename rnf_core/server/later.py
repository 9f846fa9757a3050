"""The long pieces of work on data that comes later, and the scan. `worker` says what a task is."""

from typing import Any

from rnf_core.audits.audit import Audit
from rnf_core.base.progress import Progress
from rnf_core.batch.checking import check_batch
from rnf_core.io.tables import table_bytes
from rnf_core.scanning.table import scan_file
from rnf_core.server.stores import keep_file
from rnf_core.server.tasks import Request, from_request
from rnf_core.store.workspace import Workspace
from rnf_core.versions.later import later_file

_SHOWN_LINES = 1_000  # the download has them all


def version(
    workspace: Workspace, progress: Progress, previous: str, request: Request, key: str | None, name: str
) -> Audit:
    earlier = Audit.with_id(previous, workspace=workspace)
    later = later_file(earlier, from_request(request)[0], workspace, key=key, progress=progress)
    progress(0.97, "Saving the audit")
    return Audit(workspace, later.save(workspace, name, numbered=True))


def check(
    workspace: Workspace, progress: Progress, reference: str, request: Request, stamp: str
) -> dict[str, Any]:
    """Here and in `scan`, the result keeps `stamp`, by which a page knows what it was asked about."""
    inputs = from_request(request)[0]
    result = check_batch(
        Audit.with_id(reference, workspace=workspace),
        workspace.picture_cache,
        inputs.data,
        images=inputs.pictures.place,
        features=inputs.features,
        reading=inputs.reading,
        decimal=inputs.plan.decimal,
        progress=progress,
    )
    summary = result.summary()
    file = keep_file("batch-checked.csv", table_bytes(result.to_frame(), "csv"), workspace)
    suspects = summary["suspects"][:_SHOWN_LINES]
    return summary | {"suspects": suspects, "unlike": [], "file": str(file), "stamp": stamp}


def scan(
    workspace: Workspace, progress: Progress, request: Request, columns: list[str], stamp: str
) -> dict[str, Any]:
    found = scan_file(from_request(request)[0], columns, progress)
    summary = found.summary()
    file = keep_file("suspect-cells.csv", table_bytes(found.cells, "csv"), workspace)
    return summary | {"cells": summary["cells"][:_SHOWN_LINES], "file": str(file), "stamp": stamp}
