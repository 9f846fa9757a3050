"""What the `rnf` commands do."""

import json
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path

import pandas as pd

from rnf_core.audits.request import Request
from rnf_core.base.errors import InputError
from rnf_core.base.files import check_output, write_whole
from rnf_core.base.parallel import on_cluster
from rnf_core.base.progress import Progress, time_left
from rnf_core.base.wording import percent
from rnf_core.export.tables import table_bytes, table_format
from rnf_core.findings.ranking import Ranking
from rnf_core.score.selection import check_gamma
from rnf_core.server.tasks import score_request
from rnf_core.store.saved import write_audit
from rnf_core.store.workspace import Workspace

_SHOWN_SUSPECTS = 5


def run_audit(arguments: Namespace) -> None:
    given = {
        field.name: getattr(arguments, field.name)
        for field in fields(Request)
        if hasattr(arguments, field.name)
    }
    grid = {
        name: [_number(value) for value in values.split(",")]
        for name, values in _pairs(arguments.grid, "--grid").items()
    }
    request = replace(Request(**given), roles=_pairs(arguments.role, "--role"), grid=grid or None)
    workspace, inputs = (
        Workspace(arguments.workspace),
        [Path(p) for p in (request.data, request.features, request.images) if p],
    )
    check_gamma(arguments.gamma)
    if arguments.out:
        table_format(arguments.out)
        check_output(arguments.out, inputs)
    if arguments.save is not None:
        workspace.check_free(arguments.save)

    with on_cluster(arguments.scheduler):
        prepared, chosen = score_request(workspace, _progress(), request)
    ranking = chosen.at(arguments.gamma)
    inputs.append(Path(request.data, prepared.source.name))  # a labels table inside a folder
    if arguments.out:
        check_output(arguments.out, inputs)
        write_whole(
            arguments.out, table_bytes(ranking.table(prepared.dataset.cells), table_format(arguments.out))
        )
    if arguments.save is not None:
        extras = {"gamma": arguments.gamma, "inputs": [str(path.resolve()) for path in inputs]}
        workspace.add(arguments.save, lambda folder: write_audit(folder, prepared, request, chosen, extras))

    for warning in ranking.warnings:
        print(f"Warning: {_printable(warning)}", file=sys.stderr)
    if not arguments.json:
        print(*map(_printable, _summary_lines(ranking)), sep="\n")
        return
    summary = ranking.summary()
    if prepared.album is not None:
        summary |= {
            "image_model": prepared.image_model,
            "embedded": prepared.embedded,
            "unlabelled_images": list(prepared.source.unlabelled),
        }
    print(json.dumps(summary))


def run_export(arguments: Namespace) -> None:
    from rnf_core.audits.outputs import export
    from rnf_core.export.cleaned import cleaned_bytes, fit_to_name, plan_cleaning

    audit, out = Workspace(arguments.workspace).open(arguments.name), arguments.out
    check_output(out, map(Path, audit.settings.get("inputs", ())))
    if arguments.what == "cleaned":
        cleaning = plan_cleaning(audit, arguments.unreviewed)
        write_whole(out, fit_to_name(audit, cleaned_bytes(audit, cleaning), out))
        print(cleaning.summary(), file=sys.stderr)
    else:
        kind = table_format(out) if arguments.what in ("ranked", "decisions") else "csv"
        write_whole(out, export(audit, arguments.what, kind=kind))


def run_import(arguments: Namespace) -> None:
    from rnf_core.store.bundle import read_bundle

    if not arguments.file.is_file():
        raise InputError(f"There is no file {arguments.file}. Check the path.")
    print(
        "Added the audit "
        f"{read_bundle(Workspace(arguments.workspace), arguments.file, arguments.name).name!r}."
    )


def run_benchmark(arguments: Namespace) -> None:
    from rnf_core.bench import report, runner, statistics

    protocol, out = runner.QUICK if arguments.quick else runner.Protocol(), arguments.out
    if arguments.max_rows is not None:
        protocol = replace(protocol, most_rows=arguments.max_rows)
    if arguments.repeats is not None:
        protocol = replace(protocol, repeats=arguments.repeats)
    if arguments.method:
        protocol = replace(protocol, methods=("nof", *sorted(set(arguments.method))))
    if out.resolve() == arguments.tables.resolve():
        raise InputError("The results would land among the tables. Choose another folder for --out.")
    with on_cluster(arguments.scheduler):
        runner.run_bench(runner.load_tables(arguments.tables, arguments.label), protocol, out, _progress())
    results = statistics.read_results((out / "results.csv").read_bytes())
    write_whole(out / "report.html", report.report_bytes(results, pd.read_csv(out / "gamma_sweep.csv")))
    print(
        report.scope(results),
        "Test MSE as a share of the unfiltered:",
        statistics.relative_errors(results).round(3).to_string(),
        sep="\n",
    )


def _summary_lines(ranking: Ranking) -> list[str]:
    lines = [f"Scored {ranking.scored:,} of {len(ranking.rows):,} rows with {ranking.method}."]
    if ranking.error_interval is not None:
        low, high = ranking.error_interval
        lines.append(
            f"About {ranking.estimated_errors:,.0f} labels are wrong ({low:,.0f} to "
            f"{high:,.0f}); {ranking.suspects:,} are flagged."
        )
    lines.append(
        f"γ = {percent(ranking.gamma)}: drop {ranking.count:,} rows for "
        "training. That is not a count of wrong labels."
    )
    lines += [
        f"{check.name} ({check.status}): {check.message}"
        for check in ranking.checks
        if check.status != "warning"
    ]
    top = ranking.order[: min(_SHOWN_SUSPECTS, ranking.suspects)]
    return lines + [f"  Row {row}: {reason}" for row, reason in zip(top, ranking.reasons(top), strict=True)]


def _progress() -> Progress:
    """A line every few seconds, so that short runs are quiet and logs stay short."""
    started = reported = time.monotonic()

    def progress(share: float, step: str) -> None:
        nonlocal reported
        if (now := time.monotonic()) - reported > 3:
            reported = now
            print(f"{share:4.0%} {step}{time_left(share, now - started)}", file=sys.stderr)

    return progress


def _pairs(items: list[str], option: str) -> dict[str, str]:
    if not all("=" in item for item in items):
        raise InputError(f"{option} takes NAME=VALUE.")
    return dict(item.rsplit("=", 1) for item in items)


def _number(text: str) -> float:
    try:
        return int(text) if text.strip().isdecimal() else float(text)
    except ValueError:
        raise InputError(
            f"{text!r} in --grid is not a number. Write, for example, neighbours=3,5,9."
        ) from None


def _printable(text: str) -> str:
    """A file's name must not be able to steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


COMMANDS: dict[str, Callable[[Namespace], None]] = {
    "audit": run_audit,
    "export": run_export,
    "import": run_import,
    "bench": run_benchmark,
}
