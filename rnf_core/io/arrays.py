"""Feature matrices: NPY, NPZ, and columns whose cells are vectors."""

import io
import math
import re
from typing import IO

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.base.limits import Limit
from rnf_core.io.archive import open_zip
from rnf_core.io.table import Reading, Table, unique_names

NPY_MAGIC = b"\x93NUMPY"
_VECTOR = re.compile(r"\s*\[[-+\d.eE\s,;naN]*\d[-+\d.eE\s,;naN]*\]\s*")
WIDEST_AS_COLUMNS = 256


def read_arrays(content: bytes) -> dict[str, np.ndarray]:
    try:
        if content.startswith(NPY_MAGIC):
            return {"x": _read_array(io.BytesIO(content))}
        with open_zip(io.BytesIO(content), "The NPZ file") as archive:
            cells = sum(math.prod(_checked_shape(archive.open(name))) for name in archive.namelist())
            Limit.RNF_MAX_CELLS.check(cells, "The NPZ file")
            return {name.removesuffix(".npy"): _read_array(archive.open(name)) for name in archive.namelist()}
    except InputError:
        raise
    except Exception as error:  # NumPy's header parser and each decompressor have errors of their own
        raise InputError("The NumPy file is damaged or cut short. Save it again.") from error


def is_npz(content: bytes) -> bool:
    if not content.startswith(b"PK\x03\x04"):
        return False
    with open_zip(io.BytesIO(content), "The file") as archive:
        return bool(archive.namelist()) and all(name.endswith(".npy") for name in archive.namelist())


def arrays_to_table(arrays: dict[str, np.ndarray]) -> Table:
    """Each flat array is a column. A matrix gives one column each, or one of vectors if it is wide."""
    length = len(max(arrays.values(), key=lambda array: array.size))
    names: list[str] = []
    columns: list[object] = []
    paths: list[list[str | int]] = []
    skipped = [name for name, array in arrays.items() if len(array) != length]
    for name, array in arrays.items():
        if name in skipped:
            continue
        if array.dtype.names:
            names += array.dtype.names
            columns += [array[field] for field in array.dtype.names]
            paths += [[name, field] for field in array.dtype.names]
            continue
        matrix = array.reshape(length, math.prod(array.shape[1:]))
        if matrix.shape[1] > WIDEST_AS_COLUMNS and len(arrays) > 1:
            names.append(name)
            columns.append(list(matrix))
            paths.append([name, 0])
        else:
            names += [name] if matrix.shape[1] == 1 else [f"{name}{j}" for j in range(matrix.shape[1])]
            columns += list(matrix.T.astype(str) if matrix.dtype.kind == "S" else matrix.T)
            paths += [[name]] if matrix.shape[1] == 1 else [[name, j] for j in range(matrix.shape[1])]
    notes = [f"Left out, for having another length than {length}: {listed(skipped)}."] if skipped else []
    cells = pd.DataFrame(dict(zip(unique_names(names), columns, strict=True)))
    return Table(cells, Reading("numpy", notes=notes, paths=paths), fields=range(cells.shape[1]))


def flat_arrays(table: Table) -> list[str]:
    """The columns of a NumPy file that are no part of a matrix."""
    columns = zip(table.cells, table.reading.paths, strict=True)
    return [name for name, path in columns if isinstance(path[-1], str)]


def is_vector(cell: object) -> bool:
    if isinstance(cell, str):
        return cell.lstrip().startswith("[") and bool(_VECTOR.fullmatch(cell[:200].rstrip("] ") + "]"))
    return isinstance(cell, list | tuple | np.ndarray) and np.asarray(cell).dtype.kind in "fiub"


def read_vectors(cells: pd.Series) -> np.ndarray:
    """A column of vectors as a matrix. A blank cell gives a row of NaN."""
    vectors = []
    for row, cell in enumerate(cells):
        try:
            items = re.findall(r"[^\s,;\[\]]+", cell) if isinstance(cell, str) else cell
            vectors.append(np.asarray(items if np.ndim(items) else [], dtype=np.float32).ravel())
        except (ValueError, TypeError):
            raise InputError(
                f"Row {row} of {cells.name!r} is not a list of numbers. Fix that cell."
            ) from None
    lengths = np.array([len(vector) for vector in vectors])
    width = int(np.bincount(lengths[lengths > 0]).argmax())
    if (wrong := np.flatnonzero((lengths != width) & (lengths > 0))).size:
        raise InputError(
            f"Row {wrong[0]} of {cells.name!r} has {lengths[wrong[0]]} numbers where the others have "
            f"{width}. Fix that cell, or ignore the column."
        )
    return np.stack([vector if len(vector) else np.full(width, np.nan, np.float32) for vector in vectors])


def _checked_shape(stream: IO[bytes]) -> tuple[int, ...]:
    old = np.lib.format.read_magic(stream) == (1, 0)
    header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
    shape, _, kind = header(stream)
    Limit.RNF_MAX_CELLS.check(math.prod(shape), "The array")
    Limit.RNF_MAX_UNPACKED_MB.check(math.prod(shape) * kind.itemsize / 1e6, "The array")
    if kind.hasobject:
        raise InputError("The array holds pickled objects, which are never loaded. Save it as numbers.")
    return shape


def _read_array(stream: IO[bytes]) -> np.ndarray:
    _checked_shape(stream)
    stream.seek(0)
    return np.atleast_1d(np.lib.format.read_array(stream, allow_pickle=False))
