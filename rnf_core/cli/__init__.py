"""The `rnf` command's arguments. The work is in `commands`, imported late so that --help is instant."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from rnf_core.base.errors import InputError
from rnf_core.score.methods import METHODS

EXPORTS = ("cleaned", "ranked", "decisions", "report", "contact-sheet", "audit")
UNREVIEWED = ("leave", "drop", "suggest", "weight")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="rnf", description="Find wrong numeric labels, and get them fixed.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=version("rnf-audit"))
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary.capitalize(), allow_abbrev=False)
        if name != "bench":
            sub.add_argument(
                "--workspace",
                metavar="DIR",
                help="where audits are saved (default: RNF_WORKSPACE, else your data folder)",
            )
        if name in ("audit", "bench"):
            sub.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
        return sub

    app = command("app", "start the dashboard").add_argument
    app("--port", type=int, default=8501, metavar="N")
    app(
        "--host",
        default="127.0.0.1",
        metavar="H",
        help="any address but this machine's own needs RNF_PASSWORD or OIDC",
    )
    app("--no-auth", action="store_true", help="serve on that address with no sign-in")
    app("--data-root", metavar="DIR", help="let visitors open the files under this folder")
    app(
        "--allowed-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a host name that browsers may use, as behind a proxy",
    )

    _audit_options(command("audit", "score every row, and write the ranked table"))

    export = command("export", "write a file from a saved audit").add_argument
    export("name", metavar="NAME")
    export("--what", choices=EXPORTS, required=True)
    export("--out", type=Path, required=True, metavar="FILE")
    export(
        "--unreviewed",
        choices=UNREVIEWED,
        default="leave",
        help="what the cleaned file does with unreviewed suspects",
    )

    load = command("import", "add an audit that was exported with --what audit").add_argument
    load("file", type=Path, metavar="FILE")
    load("--name", metavar="NAME", help="call it this")

    bench = command("bench", "run the paper's experiments on a folder of tables").add_argument
    bench("tables", type=Path, metavar="TABLES_DIR")
    bench("--out", type=Path, required=True, metavar="DIR", help="run again with the same folder to resume")
    bench("--quick", action="store_true", help="four noises, one repeat, 250 rows a table")
    bench("--label", metavar="COLUMN", help="default: the column called target, else the last")
    bench("--max-rows", type=int, metavar="N", help="rows sampled from each table (default 1,500)")
    bench("--method", action="append", choices=METHODS, help="try only this filter (repeatable)")
    bench("--repeats", type=int, metavar="N", help="splits of each table (default 5)")
    return parser


def _audit_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a table, or a zip or folder of pictures")
    add("--label", metavar="COLUMN", help="its name, or its position from 0")
    add("--out", type=Path, metavar="FILE", help="the ranked table: .csv, .parquet or .xlsx")
    add("--save", metavar="NAME", help="keep the audit for review in the dashboard")
    add("--json", action="store_true", help="print the summary as one JSON object")

    add = parser.add_argument_group("scoring").add_argument
    add("--method", choices=METHODS, default="auto")
    add("--gamma", type=float, metavar="X", help="remove this share of rows, not the chosen one")
    add("--seed", type=int, default=0, metavar="N")
    add("--parts", type=int, default=5, metavar="J", help="models in the committee (rnf, cdf)")
    add("--neighbours", type=int, metavar="K", help="default 3 for rnf and cdf, 9 for the other filters")
    add("--rounds", type=int, metavar="N", help="splits to average (rnf, cdf): default 1, or 5 for pictures")
    add("--threshold", type=float, metavar="X", help="regenn's alpha, or mi's threshold")
    add(
        "--grid",
        action="append",
        default=[],
        metavar="OPTION=A,B",
        help="try these values, and let the framework choose",
    )

    add = parser.add_argument_group("columns").add_argument
    add("--ignore", action="append", default=[], metavar="COLUMN")
    add("--group", metavar="COLUMN", help="rows that share its value never vouch for each other")
    add("--role", action="append", default=[], metavar="COLUMN=ROLE", help="number, category, date or text")
    add("--predictions", metavar="COLUMN", help="your own out-of-fold predictions (auto)")
    add("--features", metavar="FILE", help="a matrix with one row for each row of DATA")

    add = parser.add_argument_group("reading (worked out from the file unless given)").add_argument
    add("--encoding", metavar="NAME")
    add("--separator", metavar="CHARACTER", help="or comma, semicolon, tab, pipe, space")
    add("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma")
    add("--header-row", type=int, metavar="N", help="counted from 1; 0 for no header")
    add("--sheet", metavar="NAME")

    add = parser.add_argument_group("pictures").add_argument
    add("--images", metavar="DIR_OR_ZIP")
    add("--image-column", metavar="COLUMN")
    add("--image-model", metavar="MODEL", help="a Hugging Face name, a local folder, or classical")
    add("--flips", action="store_true", help="add mirror images, as the paper does (rnf, cdf)")


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):  # a console that lacks γ must not stop the work
        getattr(stream, "reconfigure", dict)(errors="backslashreplace")
    arguments = build_parser().parse_args(argv)
    try:
        if arguments.command == "app":
            from rnf_core.server.serving import serve

            serve(arguments)
        else:
            from rnf_core.cli.commands import COMMANDS

            COMMANDS[arguments.command](arguments)
    except InputError as error:
        print(f"rnf: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print("rnf: There is not enough memory. Use fewer rows or columns.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
