"""The long pieces of work. Each takes a workspace, a progress callback and JSON arguments."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rnf_core.audits.request import Prepared, Request, prepare
from rnf_core.base.progress import Progress, portion
from rnf_core.demos.catalogue import DEMOS
from rnf_core.findings.pipeline import rank
from rnf_core.findings.ranking import Ranking
from rnf_core.review.learning import rank_with_verdicts
from rnf_core.store.saved import write_audit
from rnf_core.store.workspace import Workspace


def score_request(workspace: Workspace, progress: Progress, request: Request) -> tuple[Prepared, Ranking]:
    settings = request.settings
    reached = 0.0

    def preparing(share: float, step: str) -> None:
        nonlocal reached
        reached = 0.85 * share  # pictures take most of the time, and a table next to none
        progress(reached, step)

    prepared = prepare(request, workspace.picture_cache, preparing)
    return prepared, rank(prepared.dataset, settings, progress=portion(progress, reached, 0.97))


def new_audit(
    workspace: Workspace,
    progress: Progress,
    request: Mapping[str, Any],
    name: str,
    extras: Mapping[str, Any] | None = None,
) -> str:
    asked = Request(**request)
    prepared, ranking = score_request(workspace, progress, asked)
    progress(0.97, "Saving the audit")
    return workspace.add(
        name, lambda folder: write_audit(folder, prepared, asked, ranking, extras or {}), numbered=True
    ).name


def new_demo(workspace: Workspace, progress: Progress, demo: str) -> str:
    progress(0, "Making the demo's data")
    with tempfile.TemporaryDirectory(dir=workspace.folder("uploads")) as folder:
        request, planted = DEMOS[demo].make(Path(folder), np.random.default_rng(0))
        extras = {"demo": {"origin": DEMOS[demo].origin, "planted": planted.tolist()}}
        return new_audit(workspace, portion(progress, 0.2, 1), vars(request), DEMOS[demo].title, extras)


def rescore(
    workspace: Workspace, progress: Progress, name: str, changes: Mapping[str, Any], learn: bool
) -> str:
    audit = workspace.open(name)
    request = replace(audit.request, **changes)
    dataset = audit.dataset if request.method == "auto" else replace(audit.dataset, predictions=None)
    if learn:
        ranking = rank_with_verdicts(dataset, request.settings, audit.outcomes(), progress)
    else:
        ranking = rank(dataset, request.settings, progress=progress)
    audit.add_run(ranking, request)
    return name


def study(workspace: Workspace, progress: Progress, name: str, question: str) -> str:
    from rnf_core.audits.studies import compare_methods, held_out_errors
    from rnf_core.findings.feature_map import map_points

    audit = workspace.open(name)
    if question == "map":
        progress(0, "Laying out the map")
        table = map_points(audit.dataset, audit.ranking)
    else:
        table = {"methods": compare_methods, "held out": held_out_errors}[question](
            audit.dataset, audit.request.settings, progress
        )
    audit.save_study(question, table)
    return name


def benchmark(
    workspace: Workspace,
    progress: Progress,
    protocol: Mapping[str, Any],
    name: str | None,
    demo: str | None,
    folder: str,
) -> str:
    from rnf_core.bench.runner import Protocol, bench_table, run_bench

    if name is not None:
        dataset = workspace.open(name).dataset
    else:
        with tempfile.TemporaryDirectory(dir=workspace.folder("uploads")) as scratch:
            request, planted = DEMOS[str(demo)].make(Path(scratch), np.random.default_rng(0))
            # The benchmark adds errors of its own, and tests on right labels.
            dataset = prepare(request, workspace.picture_cache).dataset.without(dict.fromkeys(planted, ""))
    tables = {str(name or demo): bench_table(replace(dataset, predictions=None))}
    run_bench(tables, Protocol(**protocol), workspace.folder("benchmarks", folder), progress)
    return folder


TASKS: dict[str, Callable[..., str]] = {
    task.__name__: task for task in (new_audit, new_demo, rescore, study, benchmark)
}
