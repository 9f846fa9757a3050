"""An audit as the user asks for it, and the steps from the files to a dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rnf_core.base.errors import InputError, listed
from rnf_core.base.files import writing
from rnf_core.base.progress import Progress, portion, silent
from rnf_core.data.dataset import Dataset, Plan, build_dataset
from rnf_core.data.encode import with_matrix
from rnf_core.data.pictures.album import Album, embed_album, open_album
from rnf_core.data.pictures.copies import merged_groups
from rnf_core.data.roles import Role
from rnf_core.read.formats import read_matrix
from rnf_core.read.source import Source, open_source
from rnf_core.read.table import ReadOptions, find_column
from rnf_core.score.settings import Settings


@dataclass(frozen=True)
class Request:
    """Plain values only: a request travels to the worker, and is stored with its audit, as JSON."""

    data: str
    label: str | None = None
    ignore: Sequence[str] = ()
    group: str | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    predictions: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    images: str | None = None
    image_column: str | None = None
    image_model: str | None = None
    flips: bool = False
    features: str | None = None
    method: str = "auto"
    seed: int = 0
    parts: int = 5
    neighbours: int | None = None
    rounds: int | None = None
    threshold: float | None = None
    grid: Mapping[str, Sequence[Any]] | None = None

    @property
    def settings(self) -> Settings:
        return Settings(
            self.method,
            self.seed,
            {
                "parts": None if self.parts == 5 else self.parts,
                "neighbours": self.neighbours,
                "rounds": self.rounds,
                "threshold": self.threshold,
            },
            self.grid,
        )

    def open(self) -> Source:
        options = ReadOptions(self.encoding, self.separator, self.header_row, self.sheet)
        images = None if self.images is None else Path(self.images)
        return open_source(
            Path(self.data), options, images=images, image_column=self.image_column, label=self.label
        )

    def plan(self, source: Source) -> Plan:
        names = list(source.table.cells.columns)
        label = self.label if self.label is not None else source.likely_label
        if label is None:
            raise InputError(f"Name the label column with --label: one of {listed(map(repr, names), 20)}.")
        roles: dict[str, str] = {}
        if source.table.reading.format == "names":  # the other numbers in a name are ids and time stamps
            roles = dict.fromkeys(names, Role.IGNORED)
        roles |= {find_column(names, name): role for name, role in self.roles.items()}
        if source.image_column is not None:
            roles[source.image_column] = Role.IMAGE
        return Plan(label, self.ignore, self.group, roles, self.decimal, self.predictions)


@dataclass(frozen=True)
class Prepared:
    source: Source
    dataset: Dataset
    album: Album | None = None
    image_model: str | None = None
    embedded: int = 0  # how many pictures had to be embedded, not being in the cache


def prepare(request: Request, picture_cache: Path, progress: Progress = silent) -> Prepared:
    progress(0, "Reading the data")
    source = request.open()
    has_matrix = request.features is not None or source.files is not None
    dataset = build_dataset(source.table, request.plan(source), has_matrix=has_matrix)
    if request.features is not None:
        matrix = read_matrix(Path(request.features))
        if len(matrix) != len(dataset.labels):
            raise InputError(
                f"The feature matrix has {len(matrix):,} rows and the table {len(dataset.labels):,}. "
                "Give one row of features for each row of the table, in the same order."
            )
        dataset = replace(dataset, features=with_matrix(dataset.features, matrix))
    if source.files is None:
        return Prepared(source, dataset)

    with writing(picture_cache.parent):
        picture_cache.parent.mkdir(parents=True, exist_ok=True)
    album = open_album(source.files, source.pictures, picture_cache, portion(progress, 0, 0.08))
    problems = {**source.without_picture, **album.unreadable}
    notes = [*dataset.notes, *_picture_notes(source, album)]
    groups = album.copies if dataset.groups is None else merged_groups(album.copies, dataset.groups)
    dataset = replace(dataset, groups=groups, copies=album.copies, notes=notes)
    if request.features is not None:
        return Prepared(source, dataset, album)
    embedding = embed_album(
        album,
        source.files,
        source.pictures,
        request.image_model,
        flips=request.flips,
        progress=portion(progress, 0.08, 1),
    )
    features = with_matrix(dataset.features, embedding.vectors, embedding.mirrored)
    dataset = replace(dataset, features=features, notes=[*notes, *embedding.notes]).without(problems)
    return Prepared(source, dataset, album, embedding.model, embedding.computed)


def _picture_notes(source: Source, album: Album) -> list[str]:
    kinds = {
        "Rows whose picture was not found": list(source.without_picture.values()),
        "Unreadable pictures": list(album.unreadable.values()),
        "Pictures with no label": list(source.unlabelled),
    }
    return [f"{title} ({len(items):,}): {listed(items, 5)}" for title, items in kinds.items() if items]
