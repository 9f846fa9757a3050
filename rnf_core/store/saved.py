"""One saved audit: a folder of plain files. docs/architecture.md describes them."""

import hashlib
import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from rnf_core.audits.request import Prepared, Request
from rnf_core.base.files import whole_file, write_whole
from rnf_core.base.labels import precision, robust_spread, round_to
from rnf_core.data.dataset import Dataset
from rnf_core.data.encode import Features
from rnf_core.data.pictures.album import LARGE, SMALL
from rnf_core.data.pictures.cache import PictureCache
from rnf_core.data.roles import Column, Role
from rnf_core.findings.checks import Check
from rnf_core.findings.ranking import Ranking
from rnf_core.findings.similar import telling_columns
from rnf_core.read.structured import to_cells
from rnf_core.read.table import Reading, Table
from rnf_core.review.agreement import Team, outcomes
from rnf_core.review.decisions import AuditStore

DATABASE = "audit.sqlite"
_PICTURES_AT_ONCE = 500


@dataclass(frozen=True)
class SavedAudit:
    """A snapshot of the settings, with the files behind it. Open it again to see later changes."""

    name: str
    folder: Path
    settings: Mapping[str, Any]

    @classmethod
    def at(cls, name: str, folder: Path) -> "SavedAudit":
        return cls(name, folder, AuditStore(folder / DATABASE).settings())

    @property
    def store(self) -> AuditStore:
        return AuditStore(self.folder / DATABASE)

    @property
    def dataset(self) -> Dataset:
        return _load(self.folder).dataset

    @property
    def table(self) -> Table:
        return _load(self.folder).table

    @property
    def source(self) -> bytes:
        return (self.folder / "source").read_bytes()

    @property
    def request(self) -> Request:
        return Request(**self.run["request"])

    @property
    def run(self) -> Mapping[str, Any]:
        return self.settings[f"run {self.settings['run']}"]

    @property
    def team(self) -> Team:
        return Team(**self.settings["team"])

    @property
    def has_pictures(self) -> bool:
        return _load(self.folder).hashes is not None

    def chosen_ranking(self, run: str | None = None) -> Ranking:
        """At the γ that the method chose. `run` names an earlier scoring that someone is still reviewing."""
        return _load_ranking(self.folder, run if f"run {run}" in self.settings else self.settings["run"])

    @property
    def ranking(self) -> Ranking:
        """At the γ that the user set, if any."""
        return self.chosen_ranking().at(self.settings["gamma"])

    def outcomes(self) -> pd.DataFrame:
        return outcomes(self.store.log(), self.team.tolerance)

    def pictures(self, rows: list[int], *, large: bool = False) -> list[bytes | None]:
        """JPEG thumbnails; None for a row that has no picture."""
        if (hashes := _load(self.folder).hashes) is None:
            return [None] * len(rows)
        digests, cache = [hashes[row].decode() for row in rows], PictureCache(self.folder / "pictures.sqlite")
        found = cache.get(SMALL, digests) | (cache.get(LARGE, digests) if large else {})
        return [found.get(digest) for digest in digests]

    def study(self, question: str) -> pd.DataFrame | None:
        """The answer, if the question was studied for the current scoring."""
        columns = self.store.setting(f"study {self.settings['run']} {question}")
        return None if columns is None else pd.DataFrame(columns)

    def save_study(self, question: str, table: pd.DataFrame) -> None:
        self.store.update({f"study {self.settings['run']} {question}": table.to_dict("list")})

    def add_run(self, ranking: Ranking, request: Request) -> None:
        """Make this the current ranking. Decisions belong to rows, so all of them carry over."""
        run = uuid.uuid4().hex[:12]
        with whole_file(self.folder / f"ranking-{run}.parquet") as file:
            ranking.rows.to_parquet(file)
        facts = {f.name: getattr(ranking, f.name) for f in fields(ranking) if f.name != "rows"}
        facts["checks"] = [asdict(check) for check in ranking.checks]
        details = {
            "ranking": facts,
            "request": asdict(request),
            "rows": len(ranking.rows),
            "suspects": ranking.suspects,
        }
        self.store.update({f"run {run}": details, "run": run, "gamma": None})


def write_audit(
    folder: Path, prepared: Prepared, request: Request, ranking: Ranking, extras: Mapping[str, Any]
) -> None:
    source, dataset, album = prepared.source, prepared.dataset, prepared.album
    write_whole(folder / "source", source.content)
    unscored = pd.Series(dataset.unscored, name="why", dtype="str").to_frame()
    for name, frame in (
        ("cells", dataset.cells),
        ("numbers", pd.DataFrame(dataset.numbers)),
        ("unscored", unscored),
    ):
        with whole_file(folder / f"{name}.parquet") as file:
            frame.to_parquet(file)
    arrays = {name: getattr(dataset, name) for name in ("labels", "groups", "copies", "predictions")}
    arrays |= {
        name: getattr(dataset.features, name) for name in ("values", "words", "categories", "mirrored")
    }
    arrays |= {"spans": source.table.spans, "hashes": album and np.array(album.hashes, dtype="S64")}
    with whole_file(folder / "arrays.npz") as file:
        np.savez(
            file, allow_pickle=False, **{name: array for name, array in arrays.items() if array is not None}
        )
    if album is not None:
        pictures, digests = PictureCache(folder / "pictures.sqlite"), sorted(set(album.hashes))
        for kind in (SMALL, LARGE):
            for start in range(0, len(digests), _PICTURES_AT_ONCE):
                found = album.cache.get(kind, digests[start : start + _PICTURES_AT_ONCE])
                pictures.put({(kind, digest): content for digest, content in found.items()})

    known = dataset.labels[~np.isnan(dataset.labels)]
    tolerance = round_to(np.array(float(f"{0.1 * robust_spread(known):.1g}")), precision(known))
    settings = {
        "file": source.name,
        "hash": hashlib.sha256(source.content + "".join(album.hashes if album else ()).encode()).hexdigest(),
        "reading": asdict(source.table.reading),
        "fields": list(source.table.fields),
        "label": dataset.label_name,
        "decimal": dataset.decimal,
        "columns": [asdict(column) for column in dataset.columns],
        "telling": telling_columns(dataset),
        "embedded": dataset.features.embedded,
        "notes": list(dataset.notes),
        "image_model": prepared.image_model,
        "unlabelled": list(source.unlabelled),
        "team": asdict(Team(float(tolerance))),
        "spot_check": [],
    }
    audit = SavedAudit.at("", folder)
    audit.add_run(ranking, replace(request, data=source.name, images=None, features=None))
    audit.store.update(settings | dict(extras))


@dataclass(frozen=True)
class _Contents:
    dataset: Dataset
    table: Table
    hashes: np.ndarray | None


@lru_cache(maxsize=4)
def _load(folder: Path) -> _Contents:
    """These files never change, and a folder's name is never used again."""
    settings = AuditStore(folder / DATABASE).settings()
    cells = to_cells(pq.read_table(folder / "cells.parquet"))
    with np.load(folder / "arrays.npz", allow_pickle=False) as file:
        arrays = dict(file)
    dataset = Dataset(
        cells=cells,
        label_name=settings["label"],
        labels=arrays["labels"],
        unscored=pd.read_parquet(folder / "unscored.parquet")["why"].to_dict(),
        columns=[Column(**column | {"role": Role(column["role"])}) for column in settings["columns"]],
        numbers={
            str(name): values.to_numpy()
            for name, values in pd.read_parquet(folder / "numbers.parquet").items()
        },
        features=Features(
            arrays["values"],
            arrays["words"],
            arrays["categories"],
            settings["embedded"],
            arrays.get("mirrored"),
        ),
        groups=arrays.get("groups"),
        copies=arrays.get("copies"),
        predictions=arrays.get("predictions"),
        decimal=settings["decimal"],
        notes=settings["notes"],
    )
    table = Table(cells, Reading(**settings["reading"]), arrays["spans"], settings["fields"])
    return _Contents(dataset, table, arrays.get("hashes"))


@lru_cache(maxsize=8)
def _load_ranking(folder: Path, run: str) -> Ranking:
    facts = AuditStore(folder / DATABASE).settings()[f"run {run}"]["ranking"]
    checks = [Check(**check) for check in facts["checks"]]
    return Ranking(pd.read_parquet(folder / f"ranking-{run}.parquet"), **facts | {"checks": checks})
