"""A data frame as bytes and back, with its index, labels and types, and with no pickle.

Arrow's file format holds the typed columns. What it would change or refuse (mixed objects, categories,
labels that are not text or not unique) goes as JSON, each value tagged with its type.
"""

import base64
import datetime
import decimal
import io
import json
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import feather

from rnf_core.base.errors import InputError

_LAYOUT = b"rnf_layout"
# Subclasses come before their parents.
_TAGS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "NA": (type(pd.NA), lambda _: None, lambda _: pd.NA),
    "NaT": (type(pd.NaT), lambda _: None, lambda _: pd.NaT),
    "timestamp": (pd.Timestamp, pd.Timestamp.isoformat, pd.Timestamp),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "timedelta": (datetime.timedelta, lambda v: pd.Timedelta(v).value, pd.Timedelta),
    "period": (pd.Period, lambda v: [str(v), v.freqstr], lambda v: pd.Period(*v)),
    "interval": (
        pd.Interval,
        lambda v: _tagged([v.left, v.right, v.closed]),
        lambda v: pd.Interval(*_untagged(v)),
    ),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
    "complex": (complex, str, complex),
    "uuid": (uuid.UUID, str, uuid.UUID),
    "bytes": (bytes, lambda v: base64.b64encode(v).decode(), base64.b64decode),
    "array": (
        np.ndarray,
        lambda v: [_tagged(v.tolist()), str(v.dtype)],
        lambda v: np.array(_untagged(v[0]), v[1]),
    ),
    "list": (list, lambda v: [*map(_tagged, v)], lambda v: [*map(_untagged, v)]),
    "tuple": (tuple, lambda v: [*map(_tagged, v)], lambda v: tuple(map(_untagged, v))),
    "set": (set, lambda v: [*map(_tagged, v)], lambda v: set(map(_untagged, v))),
    "dict": (dict, lambda v: [*map(_tagged, v.items())], lambda v: dict(map(_untagged, v))),
}


def frame_bytes(frame: pd.DataFrame) -> bytes:
    parts: list[pd.Series] = []
    layout = {
        "columns": [_described(column, parts) for _, column in frame.items()],
        "index": _described_index(frame.index, parts),
        "labels": _described_index(frame.columns, None),
    }
    table = _arrow_table(parts)
    table = table.replace_schema_metadata({**table.schema.metadata, _LAYOUT: json.dumps(layout)})
    feather.write_feather(table, buffer := io.BytesIO())
    return buffer.getvalue()


def read_frame(content: bytes) -> pd.DataFrame:
    table = feather.read_table(io.BytesIO(content))
    layout, parts = json.loads(table.schema.metadata[_LAYOUT]), table.to_pandas()
    frame = pd.concat([_restored(column, parts) for column in layout["columns"]], axis=1)
    frame = frame.set_axis(_restored_index(layout["index"], parts))
    return frame.set_axis(_restored_index(layout["labels"], parts), axis=1)


def _arrow_table(parts: list[pd.Series]) -> pa.Table:
    columns = {str(place): part.reset_index(drop=True) for place, part in enumerate(parts)}
    return pa.Table.from_pandas(pd.DataFrame(columns), preserve_index=False)


def _described(values: pd.Series, parts: list[pd.Series] | None) -> dict[str, Any]:
    """How to restore the values. They join `parts`, or where that is None stay in the description."""
    kind = values.dtype
    if isinstance(kind, pd.CategoricalDtype):
        return {
            "codes": _described(values.cat.codes, parts),
            "categories": _described_index(kind.categories, None),
            "ordered": bool(kind.ordered),
        }
    if isinstance(kind, pd.SparseDtype):
        return {"dense": _described(values.sparse.to_dense(), parts), "fill": _tagged(kind.fill_value)}
    if parts is not None and kind != np.dtype(object) and kind.kind != "c":
        parts.append(values)
        return {"part": len(parts) - 1, "type": str(kind)}
    try:
        return {"values": [_tagged(value) for value in values], "type": str(kind)}
    except TypeError as error:
        raise InputError(
            f"{values.name!r} holds {error} values, which cannot be saved. Turn them into text."
        ) from None


def _restored(description: dict[str, Any], parts: pd.DataFrame) -> pd.Series:
    if "codes" in description:
        categories = _restored_index(description["categories"], parts)
        codes = _restored(description["codes"], parts)
        return pd.Series(pd.Categorical.from_codes(codes, categories, description["ordered"]))
    if "dense" in description:
        dense = _restored(description["dense"], parts)
        return dense.astype(pd.SparseDtype(dense.dtype, _untagged(description["fill"])))
    if "part" in description:
        values = parts[str(description["part"])]
    else:
        values = pd.Series([_untagged(value) for value in description["values"]], dtype=object)
    return values if str(values.dtype) == description["type"] else values.astype(description["type"])


def _described_index(index: pd.Index, parts: list[pd.Series] | None) -> dict[str, Any]:
    names = _tagged(list(index.names))
    if isinstance(index, pd.RangeIndex):
        return {"range": [index.start, index.stop, index.step], "names": names}
    levels = [
        _described(pd.Series(index.get_level_values(n), dtype=index.get_level_values(n).dtype), parts)
        for n in range(index.nlevels)
    ]
    frequency = index.freqstr if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) else None
    return {
        "levels": levels,
        "names": names,
        "multi": isinstance(index, pd.MultiIndex),
        "frequency": frequency,
    }


def _restored_index(description: dict[str, Any], parts: pd.DataFrame) -> pd.Index:
    names = _untagged(description["names"])
    if "range" in description:
        return pd.RangeIndex(*description["range"], name=names[0])
    levels = [_restored(level, parts) for level in description["levels"]]
    if description["multi"]:
        return pd.MultiIndex.from_arrays(levels, names=names)
    index = pd.Index(levels[0], dtype=levels[0].dtype, tupleize_cols=False).rename(names[0])
    if description["frequency"]:
        with suppress(ValueError):  # a custom calendar has no name that would bring it back
            index.freq = description["frequency"]
    return index


def _tagged(value: Any) -> Any:
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = pd.Series([value]).iloc[0]
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    for tag, (kind, encode, _) in _TAGS.items():
        if isinstance(value, kind):
            return {tag: encode(value)}
    raise TypeError(type(value).__name__)


def _untagged(stored: Any) -> Any:
    if not isinstance(stored, dict):
        return stored
    ((tag, value),) = stored.items()
    return _TAGS[tag][2](value)
