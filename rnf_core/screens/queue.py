"""Which rows a reviewer sees, and in a team, which of them are theirs to decide."""

import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from rnf_core.explain.ranking import Ranking
from rnf_core.explain.similar import copy_groups
from rnf_core.review.agreement import outcomes
from rnf_core.review.decisions import ELSEWHERE, FIRM, Action, Via, standing
from rnf_core.review.stopping import called_real, half_repaired, queue_order
from rnf_core.screens.classes import class_pairs
from rnf_core.store.audit_database import AuditDatabase, read_log
from rnf_core.store.saved import SavedAudit

UNDECIDED = "undecided"
_CLAIMED_AHEAD = 15
_CLAIM_SECONDS = 300


class Show(StrEnum):
    RANKED = "ranked"
    SPOT_CHECK = "spot check"
    CONFLICTS = "conflicts"
    COPIES = "copies"
    UNSCORED = "unscored"


@dataclass(frozen=True)
class View:
    """A list of rows that holds still: it names the scoring, and the last decision, that it was built on."""

    run: str
    as_of: int
    show: str = Show.RANKED
    direction: str = ""
    band: Sequence[float] | None = None
    pair: Sequence[float] | None = None  # a given class and a suggested one
    reason: str = ""
    decision: str = ""  # an action, or UNDECIDED
    first: int | None = None  # a row that was asked for, and leads whatever the rest says


def view_rows(
    audit: SavedAudit, log: pd.DataFrame, view: View, reviewer: str, only: Sequence[int] | None = None
) -> np.ndarray:
    """`only` narrows the view to these rows, such as those inside a lasso."""
    ranking, log = audit.chosen_ranking(view.run), log[log["seq"] <= view.as_of]
    log = log.assign(undone=log["id"].isin(log.loc[~log["id"].isin(log["undoes"]), "undoes"]))
    rows = _shown(audit, ranking, view)
    if only is not None:
        rows = rows[np.isin(rows, only)]
    if view.direction:
        rows = rows[np.array(ranking.directions(rows), dtype=str) == view.direction]
    if view.band:
        labels = ranking.label_type.merged(ranking.column("label")[rows])
        rows = rows[(view.band[0] <= labels) & (labels <= view.band[1])]
    if view.pair:
        rows = rows[
            (class_pairs(ranking, rows) == view.pair).all(axis=1) & (ranking.ranks[rows] <= ranking.suspects)
        ]
    if view.reason:
        rows = rows[(ranking.rows["error_kind"] == view.reason).to_numpy()[rows]]
    verdicts, tolerance = standing(log), audit.team.tolerance
    if view.decision == UNDECIDED:
        rows = rows[
            ~np.isin(
                rows, np.r_[own_verdicts(verdicts, reviewer)["row"], taken_rows(ranking, log, tolerance)]
            )
        ]
    elif view.decision:
        shown = verdicts[(verdicts["reviewer"] == reviewer) | verdicts["via"].isin([Via.CAUSE, *ELSEWHERE])]
        rows = rows[np.isin(rows, shown.loc[shown["action"] == view.decision, "row"])]
    elif view.show == Show.RANKED and only is None:
        rows = rows[~np.isin(rows, taken_rows(ranking, log, tolerance))]
    return rows if view.first is None else np.r_[view.first, rows[rows != view.first]]


def own_verdicts(verdicts: pd.DataFrame, reviewer: str) -> pd.DataFrame:
    """Those that the reviewer gave on the rows themselves."""
    is_own = (verdicts["reviewer"] == reviewer) & ~verdicts["settles"]
    return verdicts[is_own & (verdicts["via"] != Via.CAUSE)]


def taken_rows(ranking: Ranking, log: pd.DataFrame, tolerance: float) -> np.ndarray:
    """Rows that need nobody: decided through a shared cause, in an earlier version or by an import."""
    verdicts = standing(log)
    rows = verdicts.loc[verdicts["via"] == Via.CAUSE, "row"].to_numpy(int)
    if (is_elsewhere := verdicts["via"].isin(ELSEWHERE)).any():
        decided = outcomes(log[~log["row"].isin(verdicts.loc[~is_elsewhere, "row"])], tolerance)
        rows = np.r_[rows, decided.index[decided["action"].isin(FIRM)]]
    return np.union1d(np.setdiff1d(rows, half_repaired(ranking, verdicts)), called_real(ranking, log))


def claim(
    database: AuditDatabase, rows: np.ndarray, reviewer: str, overlap: float
) -> tuple[list[int], dict[int, set[str]]]:
    """Reserve the reviewer's next few rows. Returns their positions in `rows`, and who else has each row.

    A row needs one reviewer, or two for the overlapping share. A claim lapses if its reviewer goes away.
    """
    with database.transaction(write=True) as db:
        db.execute("DELETE FROM claims WHERE expires < ?", (time.time(),))
        verdicts = standing(read_log(db))
        verdicts = verdicts[(verdicts["via"] != Via.CAUSE) & ~verdicts["settles"]]
        answers = verdicts[verdicts["action"] != Action.UNSURE]  # a row that one is unsure of goes to another
        takers: dict[int, set[str]] = {}
        for row, name in [
            *zip(answers["row"], answers["reviewer"], strict=True),
            *db.execute("SELECT row, reviewer FROM claims"),
        ]:
            takers.setdefault(row, set()).add(name)
        decided = set(verdicts.loc[verdicts["reviewer"] == reviewer, "row"])

        held, free = [], []
        for position, row in enumerate(rows[: len(takers) + len(decided) + _CLAIMED_AHEAD].tolist()):
            needed = 2 if zlib.crc32(str(row).encode()) % 1000 < overlap * 1000 else 1
            if row in decided:
                continue
            if reviewer in takers.get(row, ()):
                held.append(position)
            elif len(takers.get(row, ())) < needed:
                free.append(position)
        positions = held + free[: max(0, _CLAIMED_AHEAD - len(held))]
        db.execute("DELETE FROM claims WHERE reviewer = ?", (reviewer,))
        expires = time.time() + _CLAIM_SECONDS
        db.executemany(
            "INSERT INTO claims VALUES (?, ?, ?)", [(int(rows[p]), reviewer, expires) for p in positions]
        )
    return sorted(positions), {row: others for row, names in takers.items() if (others := names - {reviewer})}


def release(database: AuditDatabase, reviewer: str) -> None:
    with database.transaction(write=True) as db:
        db.execute("DELETE FROM claims WHERE reviewer = ?", (reviewer,))


def _shown(audit: SavedAudit, ranking: Ranking, view: View) -> np.ndarray:
    if view.show == Show.SPOT_CHECK:
        return np.array(audit.state.spot_check, dtype=int)
    if view.show in (Show.CONFLICTS, Show.COPIES):
        groups = copy_groups(audit.dataset, conflicting=view.show == Show.CONFLICTS)
        return np.array([row for group in groups for row in group], dtype=int)
    unscored = ranking.order[ranking.scored :]
    if view.show == Show.UNSCORED:
        return unscored
    queue = queue_order(ranking)
    return queue if view.decision in ("", UNDECIDED) else np.r_[queue, ranking.listing[len(queue) :]]
