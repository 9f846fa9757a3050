"""The files that the user pointed at and how to read them, and the steps from there to a dataset."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from rnf_core.base.errors import listed
from rnf_core.base.files import writing
from rnf_core.base.progress import Progress, portion, silent
from rnf_core.features.dataset import Dataset, build_dataset
from rnf_core.features.encode import with_matrix
from rnf_core.features.pictures.album import Album, embed_album, open_album
from rnf_core.features.pictures.copies import merged_groups
from rnf_core.features.pictures.presets import Recipe
from rnf_core.io.source import Source, open_source
from rnf_core.io.table import Reading, ReadOptions, Table, find_columns
from rnf_core.schema.roles import Role
from rnf_core.schema.survey import Plan


@dataclass(frozen=True)
class PictureOptions:
    place: str | None = None  # a zip or folder, where the pictures are not with the table
    column: str | None = None
    model: str | None = None
    flips: bool = False


@dataclass(frozen=True)
class Inputs:
    """A plan with an empty label takes the one that the file itself suggests."""

    data: str
    plan: Plan = field(default_factory=lambda: Plan(""))
    reading: ReadOptions = field(default_factory=ReadOptions)
    pictures: PictureOptions = field(default_factory=PictureOptions)
    features: str | None = None

    @property
    def paths(self) -> list[Path]:
        return [Path(place) for place in (self.data, self.features, self.pictures.place) if place]

    def without_paths(self, name: str) -> "Inputs":
        return replace(self, data=name, features=None, pictures=replace(self.pictures, place=None))

    def open(self) -> Source:
        images = None if self.pictures.place is None else Path(self.pictures.place)
        return open_source(
            Path(self.data),
            self.reading,
            images=images,
            image_column=self.pictures.column,
            label=self.plan.label or None,
            features=None if self.features is None else Path(self.features),
        )

    def plan_for(self, source: Source) -> Plan:
        label = source.label(self.plan.label or None)
        return _completed(replace(self.plan, label=label), source.table, source.image_column)


@dataclass(frozen=True)
class Prepared:
    inputs: Inputs
    source: Source
    dataset: Dataset
    album: Album | None = None
    image_model: str | None = None
    embedded: int = 0  # how many pictures had to be embedded, not being in the cache
    recipe: Recipe | None = None  # how the image model was read

    @property
    def paths(self) -> list[Path]:
        """Every file that was read, such as a labels table inside a folder."""
        names = [part["name"] for part in self.source.table.reading.parts] or [self.source.name]
        inside = [Path(self.inputs.data, name) for name in names] if self.inputs.data else []
        return [*self.inputs.paths, *inside]


def prepare(inputs: Inputs, picture_cache: Path, progress: Progress = silent) -> Prepared:
    progress(0, "Reading the data")
    source = inputs.open()
    has_matrix = inputs.features is not None or source.files is not None
    dataset = build_dataset(source.table, inputs.plan_for(source), has_matrix=has_matrix)
    if source.matrix is not None:
        dataset = replace(dataset, features=with_matrix(dataset.features, source.matrix))
    if source.files is None:
        return Prepared(inputs, source, dataset)

    with writing(picture_cache.parent):
        picture_cache.parent.mkdir(parents=True, exist_ok=True)
    album = open_album(source.files, source.pictures, picture_cache, portion(progress, 0, 0.08))
    problems = {**source.without_picture, **album.unreadable}
    notes = [*dataset.notes, *_picture_notes(source, album)]
    groups = album.copies if dataset.groups is None else merged_groups(album.copies, dataset.groups)
    dataset = replace(dataset, groups=groups, copies=album.copies, notes=notes)
    if inputs.features is not None:
        return Prepared(inputs, source, dataset, album)
    embedding = embed_album(
        album,
        source.files,
        source.pictures,
        inputs.pictures.model,
        flips=inputs.pictures.flips,
        progress=portion(progress, 0.08, 1),
    )
    features = with_matrix(dataset.features, embedding.vectors, embedding.mirrored)
    dataset = replace(dataset, features=features, notes=[*notes, *embedding.notes]).without(problems)
    return Prepared(inputs, source, dataset, album, embedding.model, embedding.computed, embedding.recipe)


def replanned(dataset: Dataset, reading: Reading, plan: Plan) -> Dataset:
    """The same rows and label with other roles. What came from outside the table is carried over."""
    roles = {column.role: column.name for column in dataset.columns}
    table, features, width = Table(dataset.cells, reading), dataset.features, dataset.encoder.width
    has_matrix = features.values.shape[1] > width
    plan = _completed(replace(plan, label=dataset.label_name), table, roles.get(Role.IMAGE))
    fresh = build_dataset(table, plan, has_matrix=has_matrix)
    if has_matrix:

        def beside(values: np.ndarray) -> np.ndarray:
            return np.hstack([fresh.features.values, values[:, width:]])

        features = replace(
            fresh.features,
            values=beside(features.values),
            mirrored=None if features.mirrored is None else beside(features.mirrored),
            embedded=fresh.features.embedded + features.values.shape[1] - width,
            matrix_centre=features.matrix_centre,
            matrix_scale=features.matrix_scale,
        )
        fresh = replace(fresh, features=features)
    kept_groups = dataset.copies if Role.GROUP in roles else dataset.groups
    if groupings := [groups for groups in (kept_groups, fresh.groups) if groups is not None]:
        fresh = replace(fresh, groups=groupings[0] if len(groupings) == 1 else merged_groups(*groupings))
    if fresh.predictions is None and Role.PREDICTIONS not in roles:
        fresh = replace(fresh, predictions=dataset.predictions)
    notes = list(dict.fromkeys([*dataset.notes, *fresh.notes]))
    return replace(fresh, copies=dataset.copies, notes=notes).without(dataset.unscored)


def _completed(plan: Plan, table: Table, image_column: str | None) -> Plan:
    """The plan, with the roles that follow from how the table was found."""
    names = list(table.cells.columns)
    roles: dict[str, str] = {}
    if table.reading.format == "names":  # the other numbers in a name are ids and time stamps
        roles = dict.fromkeys(names, Role.IGNORED)
    roles |= {each: role for name, role in plan.roles.items() for each in find_columns(names, name)}
    if image_column is not None:
        roles[image_column] = Role.IMAGE
    return replace(plan, roles=roles)


def _picture_notes(source: Source, album: Album) -> list[str]:
    kinds = {
        "Rows whose picture was not found": list(source.without_picture.values()),
        "Unreadable pictures": list(album.unreadable.values()),
        "Pictures with no label": list(source.unlabelled),
    }
    return [f"{title} ({len(items):,}): {listed(items, 5)}" for title, items in kinds.items() if items]
