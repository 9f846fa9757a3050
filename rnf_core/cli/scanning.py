"""`rnf scan`."""

import json
from argparse import Namespace

from rnf_core.base.files import write_whole
from rnf_core.cli.console import progress_lines, say, warn
from rnf_core.cli.options import check_table_output, pairs, read_options
from rnf_core.features.inputs import Inputs
from rnf_core.io.tables import table_bytes, table_format
from rnf_core.scanning.table import scan_file
from rnf_core.schema.survey import Plan

_SHOWN_CELLS = 10


def run_scan(arguments: Namespace) -> None:
    plan = Plan("", tuple(arguments.ignore), roles=pairs(arguments.role, "--role"), decimal=arguments.decimal)
    inputs, out = Inputs(arguments.data, plan, read_options(arguments)), arguments.out
    check_table_output(out, inputs.paths)
    found = scan_file(inputs, arguments.column, progress_lines())
    if out:
        write_whole(out, table_bytes(found.cells, table_format(out)))
    warn(*(f"Warning: {note}" for note in found.notes))
    if arguments.json:
        print(json.dumps(found.summary()))
        return
    top = found.cells.head(_SHOWN_CELLS).to_dict("records")
    say(
        found.sentence(),
        *(f"Column {name!r}: {count:,}" for name, count in found.counts().items() if count),
        *(f"  {cell['row_name']}, {cell['column']!r}: {cell['reason']}" for cell in top),
    )
