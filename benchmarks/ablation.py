"""What each part of the detector is worth, on the development labels and on files with their own errors."""

from dataclasses import replace

import numpy as np
from common import parser, show
from labels import DEVELOPMENT, load

from rnf_core.bench import ablation
from rnf_core.io.archive import read_file
from rnf_core.io.reading import read_table
from rnf_core.io.table import FRAME, Reading, Table

PLANTED_ROWS, OWN_ROWS = 700, 2_500


def shortened(table: Table) -> Table:
    """The first rows, or, where errors are rare, all of those among a sample of the others."""
    cells, is_error = table.cells, table.cells["is_error"].astype(int) > 0
    is_drawn = np.random.default_rng(0).random(len(cells)) < 0.8 * OWN_ROWS / len(cells)
    is_short = len(cells) <= OWN_ROWS or is_error.mean() > 0.02
    return replace(table, cells=cells[:OWN_ROWS] if is_short else cells[is_error | is_drawn])


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("parts", nargs="*")
    arguments, tables = options.parse_args(), {}
    for name, source in DEVELOPMENT.items():
        if not source.ignore:  # those files come below, with their own errors
            dataset = load(name, source, arguments.data)
            tables[name] = ablation.cases(Table(dataset.cells, Reading(FRAME)), source.label, PLANTED_ROWS)
    for path in sorted([*arguments.data.glob("real_errors/*.csv"), *arguments.data.glob("awkward/*.csv")]):
        if "is_error" in (table := read_table(read_file(path))).cells:
            tables[path.stem] = ablation.cases(shortened(table), "target", OWN_ROWS)
    results = ablation.run(tables, arguments.parts)
    show(
        "With every part",
        results[results["without"] == ablation.WHOLE].groupby("suite").mean(numeric_only=True),
    )
    show("What changes without each", ablation.summary(results))
