"""A new batch, from a file or from frames, judged by a saved audit's reviewed data."""

from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rnf_core.base.addresses import source_name
from rnf_core.base.checks import CheckName, Status
from rnf_core.base.errors import InputError
from rnf_core.base.progress import Progress, portion, silent
from rnf_core.batch.result import BatchOrigin, BatchResult
from rnf_core.features.dataset import Dataset
from rnf_core.features.frames import Frames
from rnf_core.features.inputs import Inputs, PictureOptions
from rnf_core.features.new_rows import batch_dataset
from rnf_core.features.pictures.album import embed_album
from rnf_core.io.reading import read_matrix
from rnf_core.io.table import ReadOptions, Table, frame_table
from rnf_core.schema.roles import Role
from rnf_core.schema.row_names import RowNames
from rnf_core.store.reopening import reopened
from rnf_core.store.saved import SavedAudit, reviewed

if TYPE_CHECKING:
    from rnf_core.batch.gate import Gate

# A larger reference is sampled, so that a check takes a fraction of the audit's time.
_SAMPLE_ROWS, _SAMPLE_SHARE, _ROWS_PER_CLASS = 4_000, 0.1, 30
_last_gate: dict[tuple[object, ...], "Gate"] = {}


class Batch(NamedTuple):
    dataset: Dataset
    given: pd.DataFrame  # its cells, under the user's own names and index
    table: Table


def check_batch(
    audit: SavedAudit,
    picture_cache: Path,
    X: Any,
    y: ArrayLike | None = None,
    *,
    max_errors: int = 0,
    images: str | Path | None = None,
    features: Any = None,
    reading: ReadOptions | None = None,
    decimal: str | None = None,
    progress: Progress = silent,
) -> BatchResult:
    """`X` is a path, a frame that holds the label, or the features that go with `y`."""
    if not isinstance(max_errors, Integral) or max_errors < 0:
        raise InputError(f"The most errors allowed is a whole number from 0, not {max_errors!r}.")
    if isinstance(features, str | Path):
        features = read_matrix(Path(features))
    matrix = None if features is None else np.asarray(features, dtype=float)
    if isinstance(X, str | Path):
        if y is not None:
            raise InputError("A file holds its own labels. Leave y out.")
        pictures = PictureOptions(None if images is None else str(images))
        inputs = Inputs(str(X), audit.run.inputs.plan, reading or ReadOptions(), pictures)
        batch = file_batch(audit, inputs, matrix, picture_cache, portion(progress, 0, 0.5), decimal)
    else:
        batch = frame_batch(audit.dataset, X, y, matrix)
    dataset, table = batch.dataset, replace(batch.table, cells=batch.dataset.cells)
    verdict = _gate(audit, dataset.predictions is not None, portion(progress, 0.5, 1)).judge(dataset)
    file = Path(source_name(str(X))).name if isinstance(X, str | Path) else None
    origin = BatchOrigin(dataset.label_name, audit.name, file, table.reading.sheet, dataset.decimal)
    return BatchResult(verdict, origin, batch.given, RowNames.of(table, dataset.columns), int(max_errors))


def reference_state(audit: SavedAudit) -> tuple[object, ...]:
    """A value that changes as soon as the audit could give another verdict."""
    return audit.folder, audit.state.run, audit.team.tolerance, len(audit.log())


def _gate(audit: SavedAudit, with_predictions: bool, progress: Progress) -> "Gate":
    """The last gate is kept until the audit changes, for those who check many batches."""
    state = (*reference_state(audit), with_predictions)
    if (gate := _last_gate.get(state)) is None:
        gate = _fitted(audit, with_predictions, progress)
        _last_gate.clear()
        _last_gate[state] = gate
    return gate


def _fitted(audit: SavedAudit, with_predictions: bool, progress: Progress) -> "Gate":
    # They bring in the detector, which takes seconds.
    from rnf_core.batch.class_gate import ClassGate
    from rnf_core.batch.gate import Gate

    (dataset, rows, trusted, usable), ranking = reviewed(audit), audit.chosen_ranking()
    if encoder := audit.dataset.text_encoder:  # it encodes the batch, and the stored one's axes may differ
        dataset = replace(dataset, features=replace(dataset.features, words=encoder.words))
    seed = audit.run.settings.seed
    if len(rows) > (
        most := max(
            _SAMPLE_ROWS, int(_SAMPLE_SHARE * len(rows)), _ROWS_PER_CLASS * len(dataset.label_type.values)
        )
    ):
        rows = np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))
    is_refused = any(c.name == CheckName.PREDICTIONS and c.status == Status.WARNING for c in ranking.checks)
    if is_refused or not with_predictions:
        if dataset.predictions is not None and not (
            dataset.features.values.size or dataset.features.words.size
        ):
            raise InputError("The audit used only your own predictions, so the batch needs that column too.")
        dataset = replace(dataset, predictions=None)
    trust = None if ranking.probability is None else 1 - np.nan_to_num(ranking.probability[rows])
    return (ClassGate if dataset.label_type.is_class else Gate)(
        dataset.take(rows), trusted[rows], trust, usable, audit.run.settings, progress
    )


def frame_batch(
    reference: Dataset, features: Any, labels: ArrayLike | None, matrix: np.ndarray | None
) -> Batch:
    if labels is None:
        if not isinstance(features, pd.DataFrame):
            raise InputError("Give the batch's labels as y, or a data frame that holds them.")
        table = frame_table(features)
        return Batch(batch_dataset(reference, table, matrix=matrix), features, table)
    frames = Frames.of(features, labels)
    table, label = frames.table(), reference.label_name
    cells, values = table.cells.iloc[:, :-1], table.cells.iloc[:, -1]
    names = [column.name for column in reference.columns if column.role is not Role.LABEL]
    if not hasattr(features, "columns") and frames.matrix is None and cells.shape[1] == len(names):
        cells = cells.set_axis(names, axis=1)  # an array has no names, so its columns pair up by position
    elif not hasattr(features, "columns") and not names and matrix is None:
        cells, matrix = cells.iloc[:, :0], frames.features.to_numpy(dtype=float)
    table = replace(table, cells=cells.assign(**{label: values}))
    batch = batch_dataset(reference, table, matrix=frames.matrix if matrix is None else matrix)
    return Batch(replace(batch, notes=[*batch.notes, *frames.warnings]), frames.features, table)


def file_batch(
    audit: SavedAudit,
    inputs: Inputs,
    matrix: np.ndarray | None,
    cache: Path,
    progress: Progress,
    decimal: str | None = None,
) -> Batch:
    """`decimal` is the mark that the user chose for this file. The audit's own says nothing about it."""
    reference, model = audit.dataset, audit.origin.image_model
    if inputs.pictures.place:
        inputs = replace(inputs, pictures=replace(inputs.pictures, column=audit.run.inputs.pictures.column))
    source = reopened(audit, inputs)[1]
    table = source.table
    if matrix is not None or model is None or source.files is None:
        return Batch(batch_dataset(reference, table, decimal=decimal, matrix=matrix), table.cells, table)
    cache.parent.mkdir(parents=True, exist_ok=True)
    found = embed_album(
        source.files,
        source.pictures,
        cache,
        model,
        flips=False,
        progress=progress,
        recipe=audit.origin.recipe,
    )
    batch = batch_dataset(reference, table, decimal=decimal, matrix=found.vectors)
    return Batch(batch.without({**source.without_picture, **found.album.unreadable}), table.cells, table)
