"""Auditing a later version of a saved audit's data, with its settings and decisions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rnf_core.audits.reopening import reopened
from rnf_core.audits.scored import Scored, prepared_frames
from rnf_core.audits.sides import checked_key, match_versions, shared_names
from rnf_core.base.errors import InputError, listed
from rnf_core.base.progress import Progress, portion, silent
from rnf_core.data.dataset import Plan
from rnf_core.data.frames import Frames
from rnf_core.data.inputs import Inputs, PictureOptions, Prepared, prepare
from rnf_core.data.roles import Role
from rnf_core.findings.pipeline import rank
from rnf_core.findings.ranking import Ranking
from rnf_core.read.numbers import read_numbers
from rnf_core.read.table import find_column
from rnf_core.review.agreement import Team, outcomes
from rnf_core.review.carrying import carried_lines, comparison, set_aside
from rnf_core.review.decisions import Action, Decision
from rnf_core.review.learning import rank_with_verdicts
from rnf_core.review.lineage import Lineage
from rnf_core.score.settings import Settings
from rnf_core.store import writing
from rnf_core.store.lineage import chosen_key, write_key, write_lineage
from rnf_core.store.saved import SavedAudit
from rnf_core.store.workspace import Entry, Workspace


@dataclass(frozen=True)
class Version:
    """An audit that is scored but not saved, with what it inherits. A first version inherits nothing."""

    scored: Scored
    key: str | None = None  # one that the user chose
    lineage: Lineage | None = None
    decisions: Sequence[Decision] = ()
    team: Team | None = None

    def save(self, workspace: Workspace, name: str, *, numbered: bool = False) -> Entry:
        """The audit appears with all of its decisions, or not at all."""
        scored = self.scored

        def write(folder: Path) -> None:
            writing.write_audit(
                folder,
                scored.prepared,
                scored.settings,
                scored.chosen,
                gamma=scored.gamma,
                answers=_answers(self.decisions),
            )
            saved = SavedAudit(name, folder)
            saved.database.record(self.decisions)
            if self.team is not None:
                writing.change_state(saved, team=self.team)
            if self.key is not None:
                write_key(saved, self.key)
            if self.lineage is not None:
                write_lineage(saved, self.lineage)

        return workspace.add(name, write, numbered=numbered)


def first_version(
    inputs: Inputs,
    settings: Settings,
    key: str | None,
    gamma: float | None,
    workspace: Workspace,
    progress: Progress,
) -> Version:
    if key is not None:
        source = inputs.open()
        plan = inputs.plan_for(source)
        key = checked_key(source.table.cells, key, find_column(source.table.cells.columns, plan.label))
        inputs = replace(inputs, plan=_without_key(inputs.plan, key, source.image_column))
    return Version(
        Scored.of_files(inputs, settings, gamma=gamma, workspace=workspace, progress=progress), key
    )


def later_file(
    previous: SavedAudit,
    inputs: Inputs,
    workspace: Workspace,
    *,
    key: str | None = None,
    settings: Settings | None = None,
    gamma: float | None = None,
    progress: Progress = silent,
) -> Version:
    """Whatever `inputs` leaves open is as it was in the previous audit."""
    before, given = previous.run.inputs.pictures, inputs.pictures
    pictures = PictureOptions(
        given.place,
        given.column or before.column,
        given.model or previous.origin.image_model,
        given.flips or before.flips,
    )
    label = inputs.plan.label or previous.origin.label
    inputs, source = reopened(
        previous, replace(inputs, plan=replace(inputs.plan, label=label), pictures=pictures)
    )
    plan, key = _inherited(previous, source.table.cells, inputs.plan, key)
    inputs = replace(inputs, plan=_without_key(plan, key, source.image_column))
    prepared = prepare(inputs, workspace.picture_cache, portion(progress, 0, 0.7 if source.files else 0.05))
    return _scored(
        previous, prepared, key, settings, gamma, portion(progress, 0.7 if source.files else 0.05, 0.97)
    )


def later_audit(
    previous: SavedAudit,
    workspace: Workspace,
    X: Any,
    y: ArrayLike | None,
    name: str,
    *,
    key: str | None = None,
    images: str | Path | None = None,
    features: str | Path | None = None,
) -> Entry:
    """For Python, where `X` is a path, a frame that holds the label, or the features that go with `y`."""
    workspace.check_free(name)
    if isinstance(X, str | Path):
        pictures = PictureOptions(None if images is None else str(images))
        inputs = Inputs(str(X), pictures=pictures, features=None if features is None else str(features))
        return later_file(previous, inputs, workspace, key=key).save(workspace, name)
    if y is None:
        if not isinstance(X, pd.DataFrame):
            raise InputError("Give the labels as y, or a data frame that holds them.")
        names = [str(each) for each in X.columns]
        label = X.columns[names.index(find_column(names, previous.origin.label))]
        X, y = X.drop(columns=label), X[label]
    frames = Frames.of(X, y)
    table = frames.table()
    plan, key = _inherited(previous, table.cells, Plan(table.cells.columns[-1]), key)
    plan = _without_key(plan, key, None)
    dataset, plan = frames.dataset(
        {
            **plan.roles,
            **dict.fromkeys([*plan.ignore, *filter(None, [plan.group, plan.predictions])], Role.IGNORED),
        },
        None if plan.group is None else table.cells[plan.group],
        None if plan.predictions is None else table.cells[plan.predictions],
    )
    prepared = prepared_frames(frames, dataset, plan)
    return _scored(previous, prepared, key, None, None, silent).save(workspace, name)


def _scored(
    previous: SavedAudit,
    prepared: Prepared,
    key: str | None,
    settings: Settings | None,
    gamma: float | None,
    progress: Progress,
) -> Version:
    progress(0, "Matching the rows")
    log, team, settings = previous.log(), previous.team, settings or previous.run.settings
    matched = match_versions(previous, prepared, key)
    decisions = carried_lines(log, matched.old, matched.new, matched.match)
    rows = comparison(matched.old, matched.new, matched.match, previous.outcomes())
    lineage = Lineage(previous.name, matched.by, matched.key, rows)

    dataset, answers = prepared.dataset, _answers(decisions)
    if settings.method != "auto":
        dataset = replace(dataset, predictions=None)
    score = partial(
        rank,
        settings=settings,
        real_causes=[cause for cause, is_real in answers.items() if is_real],
        wrong_causes=[cause for cause, is_real in answers.items() if not is_real],
    )
    lines = pd.DataFrame(map(vars, decisions), columns=list(Decision.__annotations__))
    decided = outcomes(
        lines.assign(undone=False).astype({"row": int, "value": float, "settles": bool}), team.tolerance
    )
    ranking = set_aside(rank_with_verdicts(dataset, decided, score, progress), decided)
    ranking = replace(ranking, notes=[*ranking.notes, *matched.notes, *_losses(previous, prepared, lineage)])
    scored = Scored(prepared, settings, ranking, previous.state.gamma if gamma is None else gamma)
    return Version(scored, key, lineage, [*decisions, *_reopened_causes(decisions, ranking)], team)


def _inherited(
    previous: SavedAudit, cells: pd.DataFrame, given: Plan, key: str | None
) -> tuple[Plan, str | None]:
    """The earlier choices for the columns that are still there, under those given now; and the key."""
    before, names = previous.run.inputs.plan, shared_names(previous.cells, cells)
    label, earlier_label = find_column(cells.columns, given.label), previous.origin.label
    if names.get(earlier_label, label) != label:
        raise InputError(
            f"{previous.name!r} audited {earlier_label!r}, so its decisions say nothing about {label!r}. "
            "Audit the same label, or leave the previous audit out."
        )

    def later(name: str | None) -> str | None:
        return None if name is None else names.get(find_column(previous.cells.columns, name))

    chosen = {find_column(cells.columns, name): role for name, role in given.roles.items()}
    roles = {new: role for name, role in before.roles.items() if (new := later(name))}
    ignored = [new for name in before.ignore if (new := later(name))]
    if "weight" in cells and "weight" not in names.values() and _are_weights(cells["weight"]):
        ignored.append("weight")  # the cleaned file's own, which would give the earlier scores away
    plan = Plan(
        label,
        tuple(dict.fromkeys([*(name for name in ignored if name not in chosen), *given.ignore])),
        given.group or later(before.group),
        roles | chosen,
        given.decimal or before.decimal,
        given.predictions or later(before.predictions),
    )
    key = key or later(chosen_key(previous))
    return plan, None if key is None else checked_key(cells, key, label)


def _are_weights(cells: pd.Series) -> bool:
    values = read_numbers(cells).values
    return bool(np.nanmin(values, initial=0) >= 0 and np.nanmax(values, initial=0) == 1)


def _without_key(plan: Plan, key: str | None, image_column: str | None) -> Plan:
    """A key is no feature, unless the user says so."""
    if key is None or key == image_column or key in plan.roles or key in plan.ignore:
        return plan
    return replace(plan, ignore=(*plan.ignore, key))


def _answers(decisions: Sequence[Decision]) -> Mapping[str, bool]:
    return {line.cause: line.action == Action.REAL for line in decisions if line.cause is not None}


def _reopened_causes(decisions: Sequence[Decision], ranking: Ranking) -> list[Decision]:
    """A cause that was mended and is back, in new rows, is still a mistake but is no longer settled."""
    found = {cause.id: cause for cause in ranking.causes}
    last = {line.cause: line for line in decisions if line.cause in found}
    return [
        replace(line, id=f"again {line.id}", action=Action.MISTAKE, value=None)
        for line in last.values()
        if line.action in (Action.CORRECT, Action.REMOVE)
    ]


def _losses(previous: SavedAudit, later: Prepared, lineage: Lineage) -> list[str]:
    notes, counts = [], lineage.counts
    names = shared_names(previous.cells, later.dataset.cells)
    used = [c.name for c in previous.encoding.columns if c.role not in (Role.IGNORED, Role.LABEL)]
    if lost := [repr(name) for name in used if name not in names]:
        notes.append(f"The earlier version also had {listed(lost)}, which this one lacks.")
    if previous.encoding.embedded and not later.dataset.features.embedded:
        notes.append("The earlier version had pictures or a feature matrix, and this one has none.")
    if counts["gone"] == previous.run.rows:
        notes.append(
            f"No row of {previous.name!r} was found in this file. Check the file, or give a key (--key)."
        )
    if counts["ambiguous"]:
        rows = lineage.rows.loc[lineage.rows["change"] == "ambiguous", "previous_row"]
        notes.append(f"The match is ambiguous, so nothing was carried over, for earlier row {listed(rows)}.")
    return notes
