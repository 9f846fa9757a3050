"""`rnf bench`."""

from argparse import Namespace
from dataclasses import replace

import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.base.files import write_whole
from rnf_core.base.parallel import on_cluster
from rnf_core.bench import report, runner, statistics
from rnf_core.cli.auditing import only_label
from rnf_core.cli.console import progress_lines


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
