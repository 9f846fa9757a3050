"""`rnf check`."""

import json
from argparse import Namespace

from rnf_core.audits.audit import Audit
from rnf_core.base.files import write_whole
from rnf_core.batch.checking import check_batch
from rnf_core.cli.console import progress_lines, say, warn
from rnf_core.cli.options import check_table_output, read_options
from rnf_core.io.tables import table_bytes, table_format

_SHOWN_SUSPECTS = 20


def run_check(arguments: Namespace) -> int:
    audit, out = Audit.open(arguments.name, workspace=arguments.workspace), arguments.out
    check_table_output(out, [arguments.batch, arguments.images, arguments.features, *audit.origin.paths])
    result = check_batch(
        audit,
        audit.workspace.picture_cache,
        arguments.batch,
        max_errors=arguments.max_errors,
        images=arguments.images,
        features=arguments.features,
        reading=read_options(arguments),
        decimal=arguments.decimal,
        progress=progress_lines(),
    )
    if out:
        write_whole(out, table_bytes(result.to_frame(), table_format(out), result.origin.decimal))
    summary = result.summary()
    warn(*(f"Warning: {warning}" for warning in result.warnings if warning not in result.message))
    if arguments.json:
        print(json.dumps(summary))
    else:
        suspects = summary["suspects"]
        say(
            result.message,
            *(f"  {each['row_name']}: {each['reason']}" for each in suspects[:_SHOWN_SUSPECTS]),
        )
        if len(suspects) > _SHOWN_SUSPECTS:
            say(f"  And {len(suspects) - _SHOWN_SUSPECTS:,} more, which --out and --json list.")
    return 0 if result.passed else 1
