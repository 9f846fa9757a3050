"""`rnf bench`."""

from argparse import Namespace
from dataclasses import replace
from functools import partial

import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.base.files import write_whole, writing
from rnf_core.base.parallel import on_cluster
from rnf_core.bench import ablation, report, runner, statistics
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
    with writing(arguments.out):
        arguments.out.mkdir(parents=True, exist_ok=True)
    write_whole(arguments.out / "ablation.csv", table_bytes(results, "csv"))
    print("What changes without each part:", ablation.summary(results).round(4).to_string(), sep="\n")
