"""A mistake in a feature makes a right label look wrong. Here are the rows where that is likelier."""

from itertools import chain

import numpy as np
from threadpoolctl import threadpool_limits

from rnf_core.base.parallel import run_tasks
from rnf_core.base.wording import shown
from rnf_core.explain.row_model import RowModel
from rnf_core.explain.suspects import Explanation
from rnf_core.explain.typos import ErrorKind
from rnf_core.models.joint import ODD

_FITS = 3.0  # in standard deviations, given the rest of the row
_LIKELIER = 12.0  # in squared deviations: twice the log of the odds between the two stories
_BLOCK_ROWS = 5_000


def odd_cells(model: RowModel) -> dict[int, Explanation]:
    """The label does not fit its row, one cell fits even worse, and without that cell the label fits.
    The row need not be a suspect."""
    joint, is_measured = model.joint, model.is_measured

    def culprits(start: int) -> list[tuple[int, int, float]]:
        """The rows, the column to blame in each, and what the rest of the row suggests for it."""
        filled, residuals = joint.residuals(model.points(slice(start, start + _BLOCK_ROWS)))
        rows, roots = np.arange(len(filled)), np.sqrt(joint.precision.diagonal())
        columns = 1 + np.abs(residuals * is_measured)[:, 1:].argmax(axis=1)
        cell, label = residuals[rows, columns] * is_measured[columns], residuals[:, 0]
        link = joint.precision[0, columns] / (roots[0] * roots[columns])
        label_without = (label - link * cell) / np.sqrt(1 - link**2)
        blamed = (
            (np.abs(cell) > np.maximum(ODD * joint.tails[columns], 2 * joint.usual_worst))
            & (cell**2 - label**2 > _LIKELIER * joint.tails[columns] ** 2)
            & (np.abs(label) > _FITS * joint.tails[0])
            & (np.abs(label_without) < _FITS * joint.tails[0])
        )
        expected = filled[rows, columns] - cell / roots[columns]
        return list(zip(start + rows[blamed], columns[blamed], expected[blamed], strict=True))

    with threadpool_limits(1, "blas"):
        blocks = run_tasks(culprits, zip(range(0, len(model.values[0]), _BLOCK_ROWS)), local=True)
    found = {}
    for row, column, expected in chain.from_iterable(blocks):
        rough = float(f"{model.usual(column, expected):.3g}")
        sentence = (
            f"Check the column {model.names[column]!r} first: its {shown(model.values[column][row])} is far "
            f"from the {shown(rough)} or so that the rest of the row suggests, "
            "so the mistake may be there and not in the label."
        )
        found[int(row)] = Explanation(ErrorKind.ODD_FEATURE, sentence)
    return found
