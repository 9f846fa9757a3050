"""The long pieces of work that run as jobs. `worker` says what a task takes and returns."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rnf_core.audits.audit import Audit
from rnf_core.audits.gain import measure_gain
from rnf_core.base.progress import Progress
from rnf_core.batch.checking import check_batch
from rnf_core.demos.catalogue import DEMOS
from rnf_core.demos.opening import run_demo
from rnf_core.detect.settings import Settings
from rnf_core.features.inputs import Inputs, prepare
from rnf_core.io.tables import table_bytes
from rnf_core.scanning.table import scan_file
from rnf_core.server.files import keep_file
from rnf_core.store import codec
from rnf_core.store.saved import reviewed
from rnf_core.store.scored import Scored
from rnf_core.store.workspace import Workspace
from rnf_core.versions.later import later_file

_SHOWN_LINES = 1_000  # the download has them all

Request = Mapping[str, Any]


def as_request(inputs: Inputs, settings: Settings) -> Request:
    """What the user asked for, in the form in which it travels to a worker."""
    return codec.encode_inputs(inputs) | codec.encode_settings(settings)


def from_request(request: Request) -> tuple[Inputs, Settings]:
    return codec.decode_inputs(request), codec.decode_settings(request)


def new_audit(workspace: Workspace, progress: Progress, request: Request, name: str) -> Audit:
    scored = Scored.of_files(*from_request(request), workspace=workspace, progress=progress)
    progress(0.97, "Saving the audit")
    return Audit.create(scored, name, workspace=workspace, numbered=True)


def new_demo(workspace: Workspace, progress: Progress, demo: str) -> Audit:
    return run_demo(demo, workspace, progress)


def rescore(
    workspace: Workspace, progress: Progress, audit: str, request: Request | None = None, learn: bool = True
) -> None:
    """Of the request, only the settings and the columns' roles can change."""
    settings = None if request is None else codec.decode_settings(request)
    plan = None if request is None else codec.decode_inputs(request).plan
    Audit.with_id(audit, workspace=workspace).rescore(settings, plan, learn=learn, progress=progress)


def study(workspace: Workspace, progress: Progress, audit: str, question: str) -> None:
    from rnf_core.audits.studies import run_study

    run_study(Audit.with_id(audit, workspace=workspace), question, progress)


def export(workspace: Workspace, progress: Progress, audit: str, name: str, **options: Any) -> Path:
    progress(0, f"Making {name}")
    return keep_file(name, Audit.with_id(audit, workspace=workspace).export(**options), workspace)


def benchmark(
    workspace: Workspace,
    progress: Progress,
    protocol: Mapping[str, Any],
    audit: str | None,
    demo: str | None,
    folder: str,
) -> str:
    from rnf_core.bench.runner import Protocol, bench_table, run_bench

    if audit is not None:
        opened = Audit.with_id(audit, workspace=workspace)
        name, (dataset, rows, _, _) = opened.name, reviewed(opened)
        dataset = dataset.take(rows)
    else:
        with tempfile.TemporaryDirectory(dir=workspace.folder("uploads")) as scratch:
            inputs, planted = DEMOS[str(demo)].make(Path(scratch), np.random.default_rng(0))
            # The benchmark adds errors of its own, and tests on right labels.
            dataset = prepare(inputs, workspace.picture_cache).dataset.without(dict.fromkeys(planted, ""))
        name = DEMOS[str(demo)].title
    tables = {name: bench_table(replace(dataset, predictions=None))}
    run_bench(tables, Protocol(**protocol), workspace.folder("benchmarks", folder), progress)
    return folder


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


def gain(workspace: Workspace, progress: Progress, audit: str, test: str | None = None) -> None:
    """`test` is the path of a file with trusted labels."""
    measure_gain(Audit.with_id(audit, workspace=workspace), test, progress=progress)
