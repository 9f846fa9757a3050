"""`rnf bench`."""

from argparse import Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.base.files import write_whole, writing
from rnf_core.base.parallel import on_cluster
from rnf_core.bench import ablation, corrected, report, runner, statistics
from rnf_core.cli.auditing import only_label
from rnf_core.cli.console import progress_lines
from rnf_core.io.tables import table_bytes


def run_benchmark(arguments: Namespace) -> None:
    protocol, out = runner.QUICK if arguments.quick else runner.Protocol(), arguments.out
    if arguments.max_rows is not None:
        protocol = replace(protocol, most_rows=arguments.max_rows)
    if arguments.repeats is not None:
        protocol = replace(protocol, repeats=arguments.repeats)
    if arguments.method:
        protocol = replace(protocol, methods=("nof", *sorted(set(arguments.method))))
    if out.resolve() == arguments.tables.resolve():
        raise InputError("The results would land among the tables. Choose another folder for --out.")
    if arguments.corrected:
        _run_corrected(arguments)
        return
    if arguments.ablate is not None:
        _run_ablation(arguments, protocol.most_rows)
        return
    with on_cluster(arguments.scheduler):
        runner.run_bench(
            runner.load_tables(arguments.tables, only_label(arguments)), protocol, out, progress_lines()
        )
    results = statistics.read_results((out / "results.csv").read_bytes())
    write_whole(out / "report.html", report.report_bytes(results, pd.read_csv(out / "gamma_sweep.csv")))
    print(
        report.scope(results),
        f"{report.errors_heading(results)}:",
        statistics.relative_errors(results).round(3).to_string(),
        sep="\n",
    )


def _run_ablation(arguments: Namespace, most_rows: int) -> None:
    tables = runner.read_folder(
        arguments.tables, only_label(arguments), partial(ablation.cases, most_rows=most_rows)
    )
    results = ablation.run(tables, arguments.ablate, progress_lines())
    _write(arguments.out / "ablation.csv", results)
    print("What changes without each part:", ablation.summary(results).round(4).to_string(), sep="\n")


def _run_corrected(arguments: Namespace) -> None:
    results = corrected.run(corrected.load(arguments.tables, only_label(arguments)))
    _write(arguments.out / "corrected.csv", results.reset_index(names="table"))
    print("Average precision, and what auto flags:")
    print(pd.concat([results, results.mean().to_frame("mean").T]).to_string(float_format="{:.3g}".format))
    if "cleanlab" not in results:
        print('cleanlab was not run. To add it, install the extra ".[bench]".')


def _write(path: Path, results: pd.DataFrame) -> None:
    with writing(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, table_bytes(results, "csv"))
