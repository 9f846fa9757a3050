"""Which decisions hold for a later version of the rows, and what has changed."""

from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from functools import partial

import numpy as np
import pandas as pd

from rnf_core.base.mentions import mentioned
from rnf_core.explain.ranking import Ranking
from rnf_core.review.decisions import FIRM, Action, Decision, Via, cause_answers, described, standing
from rnf_core.review.usual_values import range_around
from rnf_core.versions.matching import Match, Side, same_labels


class Change(StrEnum):
    AMBIGUOUS = "ambiguous"
    CHANGED = "changed"  # its label is neither the earlier one nor its correction
    EDITED = "edited"  # another cell differs
    NEW = "new"
    GONE = "gone"
    CARRIED = "carried"


def carried_lines(
    log: pd.DataFrame, given: pd.DataFrame, old: Side, new: Side, match: Match
) -> list[Decision]:
    """The verdicts and notes that stand, and the answers on shared causes, each on its later row.

    `log` has the lines as they count, and `given` the same lines as they were stored.
    """
    later = _later_rows(np.where(_holds(old, new, match), match.earlier, -1), len(old.labels))
    lines = pd.concat([standing(log), log[(log["action"] == Action.NOTE) & ~log["undone"]]])
    lines = lines[later[lines["row"]] >= 0]
    # A keep was said of the earlier label, and would mean something else beside the corrected one.
    is_as_before = same_labels(new.labels[later[lines["row"]]], old.labels[lines["row"]])
    lines = given.loc[lines.index[is_as_before | (lines["action"] != Action.KEEP)]]
    # Where a row's other cells have changed since, what was decided about them no longer holds.
    lines = lines.assign(cells=lines["cells"].mask(match.edited[later[lines["row"]]], ""))
    answers = cause_answers(log).reset_index()
    # An answer is about no one row. A repair or a removal whose rows are all gone still says "not real".
    answers = answers[~answers["id"].isin(lines["id"])]
    answers = answers.assign(
        action=answers["action"].where(answers["action"] == Action.REAL, Action.MISTAKE),
        value=np.nan,
        cells="",
    )
    return [
        Decision.of_line(line, id=line["id"], row=max(0, int(later[line["row"]])), via=Via.CARRIED)
        for line in pd.concat([lines, answers]).sort_values("seq").to_dict("records")
    ]


def comparison(
    old: Side, new: Side, match: Match, outcomes: pd.DataFrame, show: Callable[[float], str]
) -> pd.DataFrame:
    """A line for each row that differs or has a decision. `outcomes` are the earlier version's."""
    earlier, rows = match.earlier, np.arange(len(new.labels))
    is_matched = earlier >= 0
    holds = _holds(old, new, match)
    unsure_old, unsure_new = ([row for each in match.ambiguous for row in each[side]] for side in (0, 1))
    later_rows = {
        Change.CHANGED: is_matched & ~holds,
        Change.EDITED: holds & match.edited,
        Change.NEW: ~is_matched & ~np.isin(rows, unsure_new),
        Change.CARRIED: holds & np.isin(earlier, outcomes.index),
    }
    parts = {change: (rows[mask], earlier[mask], "") for change, mask in later_rows.items()}
    gone = np.setdiff1d(np.arange(len(old.labels)), np.r_[earlier, unsure_old].astype(int))
    parts[Change.GONE] = (np.full(len(gone), -1), gone, "")
    frames = {
        change: pd.DataFrame({"row": later, "previous_row": before, "detail": detail})
        for change, (later, before, detail) in parts.items()
    }
    frames[Change.AMBIGUOUS] = pd.DataFrame(
        [
            (-1, row, f"It could be {mentioned(later)}, so nothing was carried over.")
            for before, later in match.ambiguous
            for row in before
        ],
        columns=["row", "previous_row", "detail"],
    )
    table = pd.concat([frames[change].assign(change=str(change)) for change in Change], ignore_index=True)
    later, before = table["row"].to_numpy(int), table["previous_row"].to_numpy(int)
    decided = {
        row: described(action, value, show)
        for row, action, value in outcomes[["action", "value"]].itertuples()
    }
    return pd.DataFrame(
        {
            "change": table["change"],
            "row": later,
            "previous_row": before,
            "label": np.where(later >= 0, new.labels[later], np.nan),
            "previous_label": np.where(before >= 0, old.labels[before], np.nan),
            "decision": [decided.get(row, "") for row in before.tolist()],
            "detail": table["detail"],
        }
    )


def set_aside(ranking: Ranking, outcomes: pd.DataFrame) -> Ranking:
    """Rows that are settled already come last and unflagged, so that the top is what needs a person."""
    is_listed = (ranking.column("place") < ranking.scored) | ranking.certain
    settled = outcomes[outcomes["action"].isin(FIRM) & is_listed[outcomes.index]]
    if settled.empty:
        return ranking
    rows, order, interval = ranking.rows.copy(), ranking.order.copy(), ranking.error_interval
    scored = order[: ranking.scored]
    order[: ranking.scored] = scored[np.argsort(np.isin(scored, settled.index), kind="stable")]
    rows["place"] = np.argsort(order)
    if interval is not None:
        interval = [max(0.0, end - float(rows.loc[settled.index, "probability"].sum())) for end in interval]
    for name, nothing in {
        "score": 0.0,
        "noise": 0.0,
        "probability": 0.0,
        "by_cause": False,
        "certain": False,
        "error_kind": "",
    }.items():
        if name in rows:
            rows.loc[settled.index, name] = nothing
    rows.loc[ranking.order[ranking.scored :], ["score", "noise"]] = np.nan
    said = map(partial(described, show=ranking.label_type.show), settled["action"], settled["value"])
    rows.loc[settled.index, "remark"] = [f"Decided in an earlier version: {each}." for each in said]
    count = ranking.count - int(ranking.removed[settled.index].sum())
    return replace(ranking, rows=rows, count=count, error_interval=interval)


def _holds(old: Side, new: Side, match: Match) -> np.ndarray:
    """For each later row, whether what was decided about its earlier row is still about this label."""
    before, cleaned = old.labels[match.earlier], old.cleaned[match.earlier]
    holds = (match.earlier >= 0) & (same_labels(new.labels, before) | same_labels(new.labels, cleaned))
    # A value that filled a blank has no label to be compared with, so the file's unit may have changed.
    was_usual, is_usual = (_is_among(cleaned, side.labels) for side in (old, new))
    return holds & ~(np.isnan(new.labels) & was_usual & ~is_usual)


def _is_among(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    least, most = range_around(np.nanquantile(labels, [0.05, 0.95]))
    return (least <= values) & (values <= most)


def _later_rows(earlier: np.ndarray, rows: int) -> np.ndarray:
    later, matched = np.full(rows, -1), np.flatnonzero(earlier >= 0)
    later[earlier[matched]] = matched
    return later
