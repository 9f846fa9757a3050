"""The files that hold an audit's rows. Each writer returns the names of the files that it wrote."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from rnf_core.base.files import whole_file, write_whole
from rnf_core.explain.ranking import Ranking
from rnf_core.features.cache import ContentCache
from rnf_core.features.dataset import Dataset
from rnf_core.features.encode import Features
from rnf_core.features.inputs import Prepared
from rnf_core.features.pictures.album import LARGE, SMALL, Album
from rnf_core.io.cells.arrow import to_cells
from rnf_core.store import codec
from rnf_core.store.manifest import Encoding, Run

_STORED_NAMES = {"error_kind": "slip", "is_safe": "earned"}  # of a ranking's columns
SOURCE, CELLS, PICTURES = "source", "cells.parquet", "pictures.sqlite"
_PICTURES_AT_ONCE = 500
Reader = Callable[[str, Callable[[Path], Any]], Any]
"""Given a file's name and how to parse it, checks the file and returns what was parsed."""


def encoded_files(encoding: str) -> tuple[str, str, str]:
    suffix = f"-{encoding}" if encoding else ""
    return f"arrays{suffix}.npz", f"numbers{suffix}.parquet", f"unscored{suffix}.parquet"


def ranking_file(run: str) -> str:
    return f"ranking-{run}.parquet"


def write_prepared(folder: Path, prepared: Prepared) -> list[str]:
    source, album = prepared.source, prepared.album
    write_whole(folder / SOURCE, source.content)
    _write_frame(folder / CELLS, prepared.dataset.cells)
    hashes = None if album is None else np.array(album.hashes, dtype="S64")
    written = [
        SOURCE,
        CELLS,
        *write_dataset(folder, "", prepared.dataset, spans=source.table.spans, hashes=hashes),
    ]
    if album is not None:
        _copy_thumbnails(album, ContentCache(folder / PICTURES))
        written.append(PICTURES)
    return written


def write_dataset(folder: Path, encoding: str, dataset: Dataset, **more: np.ndarray | None) -> list[str]:
    arrays_file, numbers_file, unscored_file = files = encoded_files(encoding)
    features = dataset.features
    arrays = {
        "labels": dataset.labels,
        "groups": dataset.groups,
        "copies": dataset.copies,
        "predictions": dataset.predictions,
        "values": features.values,
        "words": features.words,
        "categories": features.categories,
        "mirrored": features.mirrored,
        "matrix_centre": features.matrix_centre,
        "matrix_scale": None if features.matrix_scale is None else np.array(features.matrix_scale),
        **more,
    }
    with whole_file(folder / arrays_file) as file:
        np.savez(
            file, allow_pickle=False, **{name: array for name, array in arrays.items() if array is not None}
        )
    _write_frame(folder / numbers_file, pd.DataFrame(dataset.numbers))
    _write_frame(folder / unscored_file, pd.Series(dataset.unscored, name="why", dtype="str").to_frame())
    return list(files)


def read_cells(path: Path) -> pd.DataFrame:
    return to_cells(pq.read_table(path))


def read_row_arrays(path: Path) -> dict[str, np.ndarray]:
    """The few arrays that exports need, without the features."""
    with np.load(path, allow_pickle=False) as file:
        return {name: file[name] for name in ("labels", "spans", "hashes", "copies") if name in file}


def read_dataset(cells: pd.DataFrame, label: str, encoding: Encoding, read: Reader) -> Dataset:
    arrays_file, numbers_file, unscored_file = encoded_files(encoding.id)
    arrays = read(arrays_file, _read_arrays)
    return Dataset(
        cells=cells,
        label_name=label,
        labels=arrays["labels"],
        unscored=read(unscored_file, pd.read_parquet)["why"].to_dict(),
        columns=encoding.columns,
        numbers={
            str(name): values.to_numpy() for name, values in read(numbers_file, pd.read_parquet).items()
        },
        features=Features(
            values=arrays["values"],
            words=arrays["words"],
            categories=arrays["categories"],
            embedded=encoding.embedded,
            mirrored=arrays.get("mirrored"),
            matrix_centre=arrays.get("matrix_centre"),
            matrix_scale=float(arrays["matrix_scale"]) if "matrix_scale" in arrays else None,
        ),
        groups=arrays.get("groups"),
        copies=arrays.get("copies"),
        predictions=arrays.get("predictions"),
        decimal=encoding.decimal,
        notes=encoding.notes,
    )


def write_ranking(folder: Path, run: str, ranking: Ranking) -> list[str]:
    _write_frame(folder / ranking_file(run), ranking.rows.rename(columns=_STORED_NAMES))
    if not ranking.causes:
        return [ranking_file(run)]
    _write_frame(folder / _causes_file(run), pd.DataFrame(map(codec.encode_cause, ranking.causes)))
    return [ranking_file(run), _causes_file(run)]


def read_ranking(run: Run, read: Reader) -> Ranking:
    causes = read(_causes_file(run.id), pd.read_parquet).to_dict("records") if run.causes else []
    return Ranking(
        rows=read(ranking_file(run.id), pd.read_parquet).rename(
            columns={v: k for k, v in _STORED_NAMES.items()}
        ),
        method=run.settings.method,
        count=run.count,
        checks=run.checks,
        notes=run.notes,
        error_interval=run.error_interval,
        learnt_rows=run.learnt_rows,
        raters=run.raters,
        whole=run.whole,
        causes=[codec.decode_cause(cause) for cause in causes],
    )


def _causes_file(run: str) -> str:
    return f"causes-{run}.parquet"


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path, allow_pickle=False) as file:
        return dict(file)


def _write_frame(path: Path, frame: pd.DataFrame) -> None:
    with whole_file(path) as file:
        frame.to_parquet(file)


def _copy_thumbnails(album: Album, pictures: ContentCache) -> None:
    digests = sorted(set(album.hashes) - {""})
    for kind, fetch in ((SMALL, album.cache.require), (LARGE, album.cache.get)):
        for start in range(0, len(digests), _PICTURES_AT_ONCE):
            found = fetch(kind, digests[start : start + _PICTURES_AT_ONCE])
            pictures.put({(kind, digest): content for digest, content in found.items()})
