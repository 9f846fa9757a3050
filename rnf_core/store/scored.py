"""An audit that is scored but not saved. Files and frames both come through here."""

import hashlib
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from rnf_core.base.progress import Progress, portion, silent
from rnf_core.detect.settings import Settings
from rnf_core.explain.ranking import Ranking
from rnf_core.features.dataset import Dataset
from rnf_core.features.frames import Frames, plain_cells
from rnf_core.features.inputs import Inputs, Prepared, prepare
from rnf_core.io.source import Source
from rnf_core.pipeline import rank
from rnf_core.review.agreement import Team
from rnf_core.schema.survey import Plan
from rnf_core.store import codec, contents, writing
from rnf_core.store.audit_database import AuditDatabase
from rnf_core.store.frames import frame_bytes
from rnf_core.store.manifest import Origin, Planted, State
from rnf_core.store.saved import SavedAudit
from rnf_core.store.workspace import Entry, Workspace
from rnf_core.streaming.lines import LINES, PLACES, Lines

_PREPARING_SHARE, _SCORED_SHARE = 0.85, 0.97
_OWN_MODEL = "It was scored with your own model, which is not saved. Scoring again uses the built-in ones."


@dataclass(frozen=True)
class Scored:
    """`chosen` is cut where the method chose, and `gamma` is the user's own cut, if any."""

    prepared: Prepared
    settings: Settings
    chosen: Ranking
    gamma: float | None = None
    lines: Lines | None = None  # of every row, where `prepared` and `chosen` hold only some
    is_plain: bool = True  # scoring it again with the same settings would give the same

    @property
    def ranking(self) -> Ranking:
        return self.chosen.at(self.gamma)

    def save(
        self,
        workspace: Workspace,
        name: str,
        *,
        numbered: bool = False,
        planted: Planted | None = None,
        answers: Mapping[str, bool] | None = None,
        complete: Callable[[SavedAudit], None] = lambda saved: None,
    ) -> Entry:
        """The audit appears whole, with whatever `complete` adds to it, or not at all.

        If the name is taken, `numbered` makes it "name 2" instead of an error.
        """

        def write(folder: Path) -> None:
            self._write(folder, planted, answers or {})
            complete(SavedAudit(name, folder))

        return workspace.add(name, write, numbered=numbered)

    def _write(self, folder: Path, planted: Planted | None, answers: Mapping[str, bool]) -> None:
        prepared, ranking, gamma = self.prepared, self.chosen, self.gamma
        source, dataset, album = prepared.source, prepared.dataset, prepared.album
        origin = Origin(
            file=source.name,
            hash=hashlib.sha256(source.content + "".join(album.hashes if album else ()).encode()).hexdigest(),
            reading=source.table.reading,
            fields=source.table.fields,
            label=dataset.label_name,
            image_model=prepared.image_model,
            recipe=prepared.recipe,
            unlabelled=source.unlabelled,
            paths=[str(path.resolve()) for path in prepared.paths],
            planted=planted,
        )
        inputs = prepared.inputs.without_paths(source.name)
        is_plain = self.is_plain and self.settings.used_options.get("model") is None
        run = writing.new_run(inputs, self.settings, "", ranking, answers, is_plain=is_plain)
        files = contents.write_prepared(folder, prepared) + contents.write_ranking(folder, run.id, ranking)
        if self.lines is not None:
            files += [Path(shutil.copy(self.lines.folder / name, folder)).name for name in (LINES, PLACES)]
        state = State(
            run.id,
            None if gamma is None else float(gamma),
            Team(0.0) if dataset.label_type.is_class else Team.for_labels(dataset.labels),
        )
        values = {
            **codec.encode_origin(origin),
            **codec.encode_encoding(writing.encoding_of("", dataset)),
            **codec.encode_run(run),
            **codec.encode(state),
        }
        AuditDatabase.create(folder).update(values, writing.hashes_of(folder, files))

    @classmethod
    def of_files(
        cls,
        inputs: Inputs,
        settings: Settings,
        *,
        gamma: float | None = None,
        workspace: Workspace | str | Path | None = None,
        progress: Progress = silent,
    ) -> "Scored":
        reached = 0.0

        def preparing(share: float, step: str) -> None:
            nonlocal reached
            reached = _PREPARING_SHARE * share  # pictures take most of the time, and a table next to none
            progress(reached, step)

        place = Workspace(workspace)
        prepared = prepare(inputs, place.picture_cache, preparing, may_sample=True)
        progress = portion(progress, reached, _SCORED_SHARE)
        if (folder := prepared.source.folder) is not None:
            from rnf_core.streaming.folder import rank_folder  # it brings in the models

            # The system's own temporary folder may be held in memory.
            streamed = rank_folder(prepared, folder, settings, place.folder("uploads"), progress)
            return cls(streamed.prepared, settings, streamed.ranking, gamma, streamed.lines)
        chosen = rank(prepared.dataset, settings, progress=progress)
        return cls(prepared, settings, chosen, gamma)

    @classmethod
    def of_frames(
        cls,
        frames: Frames,
        dataset: Dataset,
        plan: Plan,
        settings: Settings,
        chosen: Ranking,
        gamma: float | None,
    ) -> "Scored":
        """Preparing costs a copy, so it waits until the frames are saved."""
        if "model" in settings.used_options:
            chosen = replace(chosen, notes=[*chosen.notes, _OWN_MODEL])
        return cls(prepared_frames(frames, dataset, plan), settings, chosen, gamma)


def prepared_frames(frames: Frames, dataset: Dataset, plan: Plan) -> Prepared:
    """The frames become the audit's source file."""
    table = replace(frames.table(), cells=plain_cells(dataset.cells))
    source = Source(table, "frame.parquet", frame_bytes(frames.joined()))
    return Prepared(Inputs("", plan), source, replace(dataset, cells=table.cells))
