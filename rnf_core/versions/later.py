"""Auditing a later version of a saved audit's data, with its settings and decisions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rnf_core.base.errors import InputError, listed
from rnf_core.base.progress import Progress, portion, silent
from rnf_core.detect.settings import Settings
from rnf_core.explain.ranking import Ranking
from rnf_core.features.frames import Frames
from rnf_core.features.inputs import Inputs, PictureOptions, Prepared, prepare
from rnf_core.io.table import find_column
from rnf_core.pipeline import rank
from rnf_core.review.agreement import Team, as_it_counts, outcomes
from rnf_core.review.decisions import Action, Decision
from rnf_core.review.learning import with_verdicts
from rnf_core.schema.roles import Role
from rnf_core.schema.survey import Plan
from rnf_core.store import writing
from rnf_core.store.reopening import reopened
from rnf_core.store.row_names import in_file_terms, listed_rows, row_names, write_key
from rnf_core.store.saved import SavedAudit
from rnf_core.store.scored import Scored, prepared_frames
from rnf_core.store.workspace import Entry, Workspace
from rnf_core.versions.carrying import carried_lines, comparison, set_aside
from rnf_core.versions.inheriting import inherited_plan, without_key
from rnf_core.versions.lineage import Lineage, write_lineage
from rnf_core.versions.sides import checked_key, match_versions, shared_names


@dataclass(frozen=True)
class Version:
    """An audit that is scored but not saved, with what it inherits. A first version inherits nothing."""

    scored: Scored
    key: str | None = None  # one that the user chose
    lineage: Lineage | None = None
    decisions: Sequence[Decision] = ()
    team: Team | None = None
    statements: Mapping[str, str] = field(default_factory=dict)  # what each answered cause was

    def save(self, workspace: Workspace, name: str, *, numbered: bool = False) -> Entry:
        """The audit appears with all of its decisions, or not at all."""

        def inherit(saved: SavedAudit) -> None:
            saved.database.record(self.decisions)
            writing.keep_statements(saved, self.statements)
            if self.team is not None:
                writing.change_state(saved, team=self.team)
            if self.key is not None:
                write_key(saved, self.key)
            if self.lineage is not None:
                write_lineage(saved, self.lineage)

        return self.scored.save(
            workspace, name, numbered=numbered, answers=_answers(self.decisions), complete=inherit
        )


def first_version(
    inputs: Inputs,
    settings: Settings,
    key: str | None,
    gamma: float | None,
    workspace: Workspace,
    progress: Progress,
) -> Version:
    if key is not None:
        source = inputs.open(may_sample=True)
        plan = inputs.plan_for(source)
        key = checked_key(source.table.cells, key, find_column(source.table.cells.columns, plan.label))
        inputs = replace(inputs, plan=without_key(inputs.plan, key, source.image_column))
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
    previous.require_every_row("carried over to a later version")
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
    plan, key = inherited_plan(previous, source.table.cells, inputs.plan, key)
    inputs = replace(inputs, plan=without_key(plan, key, source.image_column))
    reached = 0.7 if source.files else 0.05  # pictures take most of the time
    prepared = prepare(inputs, workspace.picture_cache, portion(progress, 0, reached))
    return _scored(previous, prepared, key, settings, gamma, portion(progress, reached, 0.97))


def later_frame(previous: SavedAudit, X: Any, y: ArrayLike | None, key: str | None) -> Version:
    """`X` is a frame that holds the label, or the features that go with `y`."""
    previous.require_every_row("carried over to a later version")
    if y is None:
        if not isinstance(X, pd.DataFrame):
            raise InputError("Give the labels as y, or a data frame that holds them.")
        names = [str(each) for each in X.columns]
        label = X.columns[names.index(find_column(names, previous.origin.label))]
        X, y = X.drop(columns=label), X[label]
    frames = Frames.of(X, y)
    table = frames.table()
    plan, key = inherited_plan(previous, table.cells, Plan(table.cells.columns[-1]), key)
    plan = without_key(plan, key, None)
    dataset, plan = frames.dataset(
        {
            **plan.roles,
            **dict.fromkeys([*plan.ignore, *filter(None, [plan.group, plan.predictions])], Role.IGNORED),
        },
        None if plan.group is None else table.cells[plan.group],
        None if plan.predictions is None else table.cells[plan.predictions],
        plan,
        previous.cache,
    )
    prepared = prepared_frames(frames, dataset, plan)
    return _scored(previous, prepared, key, None, None, silent)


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
    sides = matched.old, matched.new, matched.match
    decisions = carried_lines(log, previous.database.log(), *sides)
    rows = comparison(*sides, previous.outcomes(), previous.label_type.show)
    lineage = Lineage(previous.name, matched.by, matched.key, rows, previous.id)

    dataset, answers = prepared.dataset, _answers(decisions)
    lines = pd.DataFrame(map(vars, decisions), columns=list(Decision.__annotations__))
    lines = lines.assign(undone=False).astype({"row": int, "value": float, "blind": bool, "settles": bool})
    decided = outcomes(as_it_counts(lines, dataset.labels, team.tolerance), team.tolerance)
    plain = rank(dataset, settings, answers=answers, progress=progress)
    ranking = set_aside(with_verdicts(plain, dataset, decided), decided)
    ranking = replace(ranking, notes=[*ranking.notes, *matched.notes, *_losses(previous, prepared, lineage)])
    scored = Scored(
        prepared, settings, ranking, previous.state.gamma if gamma is None else gamma, is_plain=False
    )
    decisions += _reopened_causes(decisions, ranking, decided.index)
    statements = {
        state.id: in_file_terms(previous, state.statement) for state in previous.causes if state.action
    }
    return Version(scored, key, lineage, decisions, team, statements)


def named_changes(audit: SavedAudit, lineage: Lineage, most: int) -> pd.DataFrame:
    """The comparison's first rows for a person: this version's by name, the earlier one's from 1."""
    table = lineage.table(audit.label_type).head(most)
    rows = table["row"].dropna().astype(int)
    return table.assign(
        row=pd.Series(row_names(audit, rows), rows.index, dtype="str"),
        previous_row=table["previous_row"] + 1,
        detail=[in_file_terms(audit, text) for text in table["detail"]],
    ).rename(columns={"previous_row": "earlier record", "previous_label": "earlier label"})


def _answers(decisions: Sequence[Decision]) -> Mapping[str, bool]:
    return {line.cause: line.action == Action.REAL for line in decisions if line.cause is not None}


def _reopened_causes(decisions: Sequence[Decision], ranking: Ranking, decided: pd.Index) -> list[Decision]:
    """A cause that was corrected and is back, in new rows, is still a mistake but is no longer settled."""
    found = {cause.id for cause in ranking.causes if not np.isin(cause.rows, decided).all()}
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
        rows = listed_rows(previous, lineage.rows.loc[lineage.rows["change"] == "ambiguous", "previous_row"])
        notes.append(f"The match is ambiguous, so nothing was carried over, for the earlier {rows}.")
    return notes
