"""Formats that declare their own columns: ARFF and LIBSVM."""

import io
import re

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.base.limits import Limit
from rnf_core.io.table import Reading, Table, line_table, unique_names
from rnf_core.io.text.delimited import csv

_ARFF_ATTRIBUTE = re.compile(r"""\s*@attribute\s+('[^']*'|"[^"]*"|\S+)""", re.IGNORECASE)
LIBSVM_LINE = re.compile(r"\s*[-+.\deE]+(\s+(qid|\d+):[-+.\deE]+)+\s*(#.*)?\s*")


def read_arff(lines: list[str], encoding: str) -> Table:
    """SciPy's reader refuses string attributes and loses the cells' text, so the rows go through `csv`."""
    start = next((n for n, line in enumerate(lines) if line.strip().lower() == "@data"), len(lines))
    names = [match[1].strip("'\"") for line in lines[:start] if (match := _ARFF_ATTRIBUTE.match(line))]
    numbers = [n for n in range(start + 1, len(lines)) if lines[n].strip()[:1] not in ("", "%")]
    Limit.RNF_MAX_CELLS.check(len(names) * len(numbers), "The table")
    rows = []
    for number in numbers:
        line = lines[number].strip()
        quote = next((character for character in line if character in "'\""), "'")
        row = next(csv.reader([line], quotechar=quote, escapechar="\\", skipinitialspace=True))
        if len(row) != len(names) or line.startswith("{"):
            raise InputError(
                f"Line {number + 1} does not hold one value for each of the {len(names)} attributes. "
                "Fix the line; sparse ARFF has to be saved as dense."
            )
        rows.append(row)
    cells = pd.DataFrame(rows, columns=unique_names(names), dtype="str")
    return line_table(cells, Reading("arff", encoding, ","), numbers)


def read_libsvm(lines: list[str], encoding: str) -> Table:
    from sklearn.datasets import load_svmlight_file

    numbers = [n for n, line in enumerate(lines) if line.partition("#")[0].strip()]
    try:
        text = "\n".join(lines[number].strip() for number in numbers)
        features, labels = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InputError(f"The LIBSVM file cannot be read ({error}). Fix that value.") from None
    used, places = np.unique(features.indices, return_inverse=True)
    Limit.RNF_MAX_CELLS.check(len(numbers) * len(used), "The table")
    dense = np.zeros((len(labels), len(used)))
    dense[np.repeat(np.arange(len(labels)), np.diff(features.indptr)), places] = features.data
    cells = pd.DataFrame(np.column_stack([labels, dense]), columns=["label", *(f"x{i}" for i in used)])
    return line_table(cells, Reading("libsvm", encoding, " "), numbers)
