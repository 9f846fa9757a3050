"""The files that the user pointed at and how to read them, and the steps from there to a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from rnf_core.base.addresses import is_address, source_name
from rnf_core.base.errors import listed
from rnf_core.base.files import writing
from rnf_core.base.progress import Progress, silent
from rnf_core.features.dataset import Dataset, build_dataset, with_codes_as_classes
from rnf_core.features.encode import with_matrix
from rnf_core.features.pictures.album import Album, embed_album, open_album
from rnf_core.features.pictures.copies import merged_groups
from rnf_core.features.pictures.presets import Recipe
from rnf_core.features.texts.words import TextOptions
from rnf_core.io.panels import holds_lists, panel_roles, stacked
from rnf_core.io.source import Source, open_source
from rnf_core.io.table import Reading, ReadOptions, Table, find_column, find_columns, has_column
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

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "data", source_name(str(self.data))
        )  # inputs are stored, and a password never is

    @property
    def paths(self) -> list[Path]:
        places = (self.data, self.features, self.pictures.place)
        return [Path(place) for place in places if place and not is_address(place)]

    def without_paths(self, name: str) -> "Inputs":
        return replace(self, data=name, features=None, pictures=replace(self.pictures, place=None))

    def open(self, *, may_sample: bool = False) -> Source:
        images = None if self.pictures.place is None else Path(self.pictures.place)
        source = open_source(
            self.data,
            self.reading,
            images=images,
            image_column=self.pictures.column,
            label=self.plan.label or None,
            features=None if self.features is None else Path(self.features),
            may_sample=may_sample,
        )
        raters, label, table = self.reading.raters, self.plan.label, source.table
        if not (raters or source.folder) and label and has_column(table, label):
            name = find_column(table.cells.columns, label)
            raters = (name,) if holds_lists(table.cells[name]) else None
        return _stacked(source, raters) if raters else source

    def plan_for(self, source: Source) -> Plan:
        is_panel = bool(source.table.reading.raters)
        label = source.label(None if is_panel else self.plan.label or None)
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
        inside = [Path(self.inputs.data, name) for name in names] if self.inputs.paths else []
        return [*self.inputs.paths, *inside]


def prepare(
    inputs: Inputs, picture_cache: Path, progress: Progress = silent, *, may_sample: bool = False
) -> Prepared:
    progress(0, "Reading the data")
    prepared = _encoded(inputs, inputs.open(may_sample=may_sample), picture_cache, progress)
    return replace(prepared, dataset=with_codes_as_classes(prepared.dataset, inputs.plan))


def _encoded(inputs: Inputs, source: Source, picture_cache: Path, progress: Progress) -> Prepared:
    has_matrix = inputs.features is not None or source.files is not None
    texts = TextOptions(picture_cache, progress)
    dataset = build_dataset(source.table, inputs.plan_for(source), has_matrix=has_matrix, texts=texts)
    if source.matrix is not None:
        dataset = replace(dataset, features=with_matrix(dataset.features, source.matrix))
    if source.files is None:
        return Prepared(inputs, source, dataset)

    with writing(picture_cache.parent):
        picture_cache.parent.mkdir(parents=True, exist_ok=True)
    if inputs.features is not None:
        embedding, album = None, open_album(source.files, source.pictures, picture_cache, progress)
    else:
        model, flips = inputs.pictures.model, inputs.pictures.flips
        embedding = embed_album(
            source.files, source.pictures, picture_cache, model, flips=flips, progress=progress
        )
        album = embedding.album
    problems = {**source.without_picture, **album.unreadable}
    notes = [*dataset.notes, *_picture_notes(source, album)]
    groups = album.copies if dataset.groups is None else merged_groups(album.copies, dataset.groups)
    dataset = replace(dataset, groups=groups, copies=album.copies, notes=notes)
    if embedding is None:
        return Prepared(inputs, source, dataset, album)
    features = with_matrix(dataset.features, embedding.vectors, embedding.mirrored)
    dataset = replace(dataset, features=features, notes=[*notes, *embedding.notes]).without(problems)
    return Prepared(inputs, source, dataset, album, embedding.model, embedding.computed, embedding.recipe)


def replanned(dataset: Dataset, reading: Reading, plan: Plan, cache: Path) -> Dataset:
    """The same rows and label with other roles. What came from outside the table is carried over."""
    roles = {column.role: column.name for column in dataset.columns}
    table, features, width = Table(dataset.cells, reading), dataset.features, dataset.encoder.width
    has_matrix = features.values.shape[1] > width
    plan = _completed(replace(plan, label=dataset.label_name), table, roles.get(Role.IMAGE))
    label_type = dataset.label_type
    if label_type.words:  # the labels are stored as their places in this order
        plan = replace(plan, kind=label_type.kind, order=label_type.words)
    fresh = build_dataset(table, plan, has_matrix=has_matrix, texts=TextOptions(cache))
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
    if (
        fresh.predictions is None
        and Role.PREDICTIONS not in roles
        and fresh.label_type.is_class == label_type.is_class
    ):
        fresh = replace(fresh, predictions=dataset.predictions)
    notes = list(dict.fromkeys([*dataset.notes, *fresh.notes]))
    return with_codes_as_classes(
        replace(fresh, copies=dataset.copies, notes=notes).without(dataset.unscored), plan
    )


def _stacked(source: Source, raters: Sequence[str]) -> Source:
    table, (rows, _) = stacked(source.table, raters)
    lacking = {
        at: source.without_picture[row]
        for at, row in enumerate(rows.tolist())
        if row in source.without_picture
    }
    return replace(
        source,
        table=table,
        likely_label=table.cells.columns[-1],
        pictures=[source.pictures[row] for row in rows] if source.pictures else (),
        without_picture=lacking,
        matrix=None if source.matrix is None else source.matrix[rows],
    )


def _completed(plan: Plan, table: Table, image_column: str | None) -> Plan:
    """The plan, with the roles that follow from how the table was found."""
    names = list(table.cells.columns)
    roles = panel_roles(table) if table.reading.raters else {}
    if table.reading.format == "names":  # the other numbers in a name are ids and time stamps
        roles = {name: Role.IGNORED for name in names if name != plan.label}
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
