"""The commands and their arguments. Each names the function that runs it."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from rnf_core import __version__
from rnf_core.base.addresses import without_passwords
from rnf_core.base.treatment import Treatment
from rnf_core.detect.methods import METHODS, OPTIONS
from rnf_core.export.choices import Output, Unreviewed


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(without_passwords(message))


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="rnf",
        description="Find wrong labels, and get them fixed. Bad input exits with 2 and one message.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, run: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
        )
        sub.set_defaults(run=run)
        if name != "bench":
            sub.add_argument(
                "--workspace",
                metavar="DIR",
                help="where audits are saved (default: RNF_WORKSPACE, else rnf-audit in your data folder)",
            )
        if name in ("audit", "bench"):
            sub.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
        return sub

    app = command("app", "server.serving:serve", "start the dashboard").add_argument
    app("--port", type=int, default=8501, metavar="N", help="default: 8501")
    app(
        "--host",
        default="127.0.0.1",
        metavar="H",
        help="default: 127.0.0.1. Any other address needs RNF_PASSWORD or OIDC",
    )
    app("--no-auth", action="store_true", help="serve on that address with no sign-in")
    app("--data-root", metavar="DIR", help="let owners open the files under this folder")
    app(
        "--source",
        action="append",
        default=[],
        metavar="DATA",
        help="a database, or a folder of Parquet files, that owners may audit (repeatable)",
    )
    app(
        "--allowed-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a host name that browsers may use, as behind a proxy",
    )

    _audit_options(command("audit", "cli.auditing:run_audit", "score every row, and write the ranked table"))

    _check_options(
        command(
            "check",
            "cli.checking:run_check",
            "judge a new batch by a saved audit, and exit with 1 if it fails",
        )
    )
    _scan_options(command("scan", "cli.scanning:run_scan", "find suspect cells across the number columns"))

    export = command("export", "cli.saved:run_export", "write a file from a saved audit").add_argument
    export("name", metavar="NAME", help="the saved audit")
    export("--what", choices=[*map(str, Output)], required=True, help="which file to make")
    export(
        "--out",
        type=Path,
        required=True,
        metavar="FILE",
        help="a table's ending says its format. A folder of Parquet files takes a new folder, or a .zip",
    )
    export(
        "--unreviewed",
        choices=[*map(str, Unreviewed)],
        default="leave",
        help="what the cleaned file does with unreviewed suspects",
    )
    export(
        "--treatment",
        choices=["auto", *map(str, Treatment)],
        default="auto",
        help="what the training table does with undecided labels",
    )
    export(
        "--accept-losses",
        action="store_true",
        help="write the cleaned file although it loses something that its source held",
    )
    export("--mark", action="store_true", help="add a column `removed` (1 or 0) instead of removing rows")
    export(
        "--with",
        action="append",
        default=[],
        dest="including",
        metavar="NAME",
        help="also apply the decisions of this other audit of the same file (repeatable)",
    )
    _target_options(export)

    apply = command("apply", "cli.saved:run_apply", "write an audit's decisions to a database").add_argument
    apply("name", metavar="NAME", help="the saved audit")
    apply("database", metavar="URL", help="a SQLite or DuckDB file, or a postgresql:// address")
    apply("--yes", action="store_true", help="run the statements, and do not only list them")
    apply("--undo", type=Path, metavar="FILE", help="for the statements that undo it (default: undo-….sql)")
    apply(
        "--unreviewed",
        choices=[str(each) for each in Unreviewed if each != Unreviewed.WEIGHT],
        default="leave",
        help="what to do with unreviewed suspects",
    )
    _target_options(apply)

    load = command(
        "import", "cli.saved:run_import", "add a whole audit, or with --into, decisions made elsewhere"
    ).add_argument
    load("file", type=Path, metavar="FILE", help="a .rnf file, a decision log or a ranked table")
    load("--name", metavar="NAME", help="call the whole audit this")
    load("--into", metavar="NAME", help="add a decision log, or a filled-in ranked table, to this audit")
    load("--reviewer", metavar="NAME", help="who decided, where the file does not say")
    load("--preview", action="store_true", help="list what the decisions would change, and record nothing")
    load("--confirm", action="store_true", help="also record values that are far outside the usual range")

    undo = command("undo", "cli.saved:run_undo", "take back an import of decisions").add_argument
    undo("name", metavar="NAME", help="the saved audit")
    undo("id", metavar="ID", help="as the import printed it")

    listing = command("list", "cli.saved:run_list", "list the saved audits").add_argument
    listing("--json", action="store_true", help="print them as one JSON array")

    delete = command("delete", "cli.saved:run_delete", "delete a saved audit and its decisions, for good")
    delete.add_argument("name", metavar="NAME", help="the saved audit")

    bench = command(
        "bench", "cli.benchmarking:run_benchmark", "run the paper's experiments on a folder of tables"
    ).add_argument
    bench("tables", type=Path, metavar="TABLES_DIR", help="a folder of tables")
    bench("--out", type=Path, required=True, metavar="DIR", help="run again with the same folder to resume")
    bench("--quick", action="store_true", help="four noises, one repeat, 250 rows a table")
    bench(
        "--label",
        action="append",
        default=[],
        metavar="COLUMN",
        help="default: the column called target, else the last",
    )
    bench("--max-rows", type=int, metavar="N", help="rows sampled from each table (default 1,500)")
    bench("--method", action="append", choices=METHODS, help="try only this filter (repeatable)")
    bench("--repeats", type=int, metavar="N", help="splits of each table (default 5)")
    bench(
        "--corrected",
        action="store_true",
        help="instead, rank the errors of each table that has a column is_error, beside three peers. "
        "An index.csv with file and label may name the labels",
    )
    bench(
        "--ablate",
        nargs="*",
        metavar="PART",
        help="instead, measure the detector without each of its parts, or without these. "
        "A table with is_error and true_target brings its own errors",
    )
    return parser


def _audit_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "data",
        metavar="DATA",
        help="a table, a database, a folder of Parquet files, or a zip or folder of pictures",
    )
    add(
        "--label",
        action="append",
        default=[],
        metavar="COLUMN",
        help="its name, its position from 0, or a place in the pictures' paths such as 'number 2'",
    )
    add(
        "--raters",
        metavar="A,B,C",
        help="in place of --label: a column for each rater. Quote a name that holds a comma",
    )
    add(
        "--kind",
        choices=("number", "grade", "class"),
        help="of the label (default: proposed from its values)",
    )
    add("--order", metavar="A,B,C", help="the grades, lowest first")
    add("--out", type=Path, metavar="FILE", help="the ranked table: .csv, .parquet or .xlsx")
    add("--save", metavar="NAME", help="keep the audit for the dashboard, under a new name")
    add("--json", action="store_true", help="print the summary as one JSON object")
    add(
        "--previous",
        metavar="NAME",
        help="an audit of an earlier version, whose settings and decisions apply",
    )
    add("--key", metavar="COLUMN", help="identifies rows from one version to the next")

    add = parser.add_argument_group("scoring").add_argument
    add("--method", choices=METHODS, help="default: auto")
    add("--gamma", type=float, metavar="X", help="remove this share of rows, not the chosen one")
    add("--seed", type=int, metavar="N", help="default: 0")
    for name, option in OPTIONS.items():
        add(
            f"--{name.replace('_', '-')}",
            type=option.kind,
            metavar="N" if option.kind is int else "X",
            help=option.help,
        )
    add(
        "--grid",
        action="append",
        default=[],
        metavar="OPTION=A,B",
        help="try these values of one of the four options above, and keep the best (repeatable)",
    )

    add = parser.add_argument_group("columns").add_argument
    _role_options(add)
    add("--group", metavar="COLUMN", help="rows that share its value never predict each other")
    add(
        "--predictions",
        metavar="COLUMN",
        help="your own out-of-fold predictions (auto); for classes, such as 'p_*'",
    )
    add("--features", metavar="FILE", help="a matrix with one row for each row of DATA")
    add(
        "--text-model",
        metavar="MODEL",
        help="best (the default), quick, classical, a Hugging Face name or a folder",
    )

    _reading_options(parser)

    add = parser.add_argument_group("pictures").add_argument
    add("--images", metavar="DIR_OR_ZIP", help="the pictures, if they are not with the table")
    add("--image-column", metavar="COLUMN", help="the column that names the pictures")
    add(
        "--image-model",
        metavar="MODEL",
        help="best (the default), quick, classical, a Hugging Face name or a folder",
    )
    add("--flips", action="store_true", help="add mirror images, as the paper does (rnf, cdf)")


def _check_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="the saved audit whose reviewed data is the reference")
    add("batch", metavar="BATCH", help="new rows, with the same columns")
    add("--out", type=Path, metavar="FILE", help="the batch's ranked table: .csv, .parquet or .xlsx")
    add("--json", action="store_true", help="print the verdict and the suspects as one JSON object")
    add(
        "--max-errors",
        type=int,
        default=0,
        metavar="N",
        help="errors that still pass, beyond those expected by chance (default 0)",
    )
    add("--images", metavar="DIR_OR_ZIP", help="the batch's pictures, if they are not with it")
    add("--features", metavar="FILE", help="a matrix with one row for each row of BATCH")
    _reading_options(parser)


def _scan_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a table")
    add("--column", action="append", default=[], metavar="COLUMN", help="scan only this one (repeatable)")
    add("--out", type=Path, metavar="FILE", help="the suspect cells: .csv, .parquet or .xlsx")
    add("--json", action="store_true", help="print them as one JSON object")
    _role_options(parser.add_argument_group("columns").add_argument)
    _reading_options(parser)


def _target_options(add: Callable[..., object]) -> None:
    add("--table", metavar="NAME", help="the table that the statements change (default: the audited one)")
    add("--key", metavar="COLUMN", help="by which the statements find rows (default: the primary key)")


def _role_options(add: Callable[..., object]) -> None:
    add("--ignore", action="append", default=[], metavar="COLUMN", help="leave it out (repeatable)")
    add(
        "--role",
        action="append",
        default=[],
        metavar="COLUMN=ROLE",
        help="number, category, date, text, molecule, source, subject, time, angle, day-first or "
        "month-first (repeatable)",
    )


def _reading_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading (worked out from the file unless given)").add_argument
    add("--encoding", metavar="NAME", help="such as cp1253")
    add("--separator", metavar="CHARACTER", help="or comma, semicolon, tab, pipe, space")
    add("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma")
    add("--header-row", type=int, metavar="N", help="counted from 1; 0 for no header")
    add("--sheet", metavar="NAME", help="of a workbook")
    add("--table", metavar="NAME", help="of a database")
    add("--query", metavar="SQL", help="one SELECT, in place of --table")
