"""Which rows a reviewer sees, and in a team, which of them are theirs to decide."""

import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rnf_core.findings.ranking import Ranking
from rnf_core.findings.similar import copy_groups
from rnf_core.review.decisions import standing
from rnf_core.store.audit_database import AuditDatabase, read_log
from rnf_core.store.saved import SavedAudit

_CLAIMED_AHEAD = 15
_CLAIM_SECONDS = 300


@dataclass(frozen=True)
class View:
    """A list of rows that holds still: it names the scoring, and the last decision, that it was built on."""

    run: str
    as_of: int
    show: str = "ranked"  # or spot check, conflicts, copies, unscored
    direction: str = ""
    band: Sequence[float] | None = None
    reason: str = ""
    decision: str = ""


def view_rows(audit: SavedAudit, view: View, reviewer: str, only: Sequence[int] | None = None) -> np.ndarray:
    """`only` narrows the view to these rows, such as those inside a lasso."""
    ranking = audit.chosen_ranking(view.run)
    rows = _shown(audit, ranking, view.show)
    if only is not None:
        rows = rows[np.isin(rows, only)]
    if view.direction:
        rows = rows[ranking.column("too_high")[rows] == (view.direction == "too high")]
    if view.band:
        labels = ranking.column("label")[rows]
        rows = rows[(view.band[0] <= labels) & (labels <= view.band[1])]
    if view.reason:
        rows = rows[(ranking.rows["slip"] == view.reason).to_numpy()[rows]]
    if view.decision:
        log = audit.log()
        log = log[(log["seq"] <= view.as_of) & (log["reviewer"] == reviewer)]
        mine = standing(log.assign(undone=log["id"].isin(log["undoes"])))
        if view.decision == "undecided":
            return rows[~np.isin(rows, mine["row"])]
        return rows[np.isin(rows, mine.loc[mine["action"] == view.decision, "row"])]
    return rows


def claim(database: AuditDatabase, rows: np.ndarray, reviewer: str, overlap: float) -> list[int]:
    """Reserve the reviewer's next few rows, and return their positions in `rows`.

    A row needs one reviewer, or two for the overlapping share. A claim lapses if its reviewer goes away.
    """
    with database.transaction(write=True) as db:
        db.execute("DELETE FROM claims WHERE expires < ?", (time.time(),))
        verdicts = standing(read_log(db))
        takers: dict[int, set[str]] = {}
        for row, name in [
            *zip(verdicts["row"], verdicts["reviewer"], strict=True),
            *db.execute("SELECT row, reviewer FROM claims"),
        ]:
            takers.setdefault(row, set()).add(name)
        decided = set(verdicts.loc[verdicts["reviewer"] == reviewer, "row"])

        held, free = [], []
        for position, row in enumerate(rows[: len(takers) + _CLAIMED_AHEAD].tolist()):
            needed = 2 if zlib.crc32(str(row).encode()) % 1000 < overlap * 1000 else 1
            if reviewer in takers.get(row, ()):
                held += [position] * (row not in decided)
            elif len(takers.get(row, ())) < needed:
                free.append(position)
        positions = held + free[: max(0, _CLAIMED_AHEAD - len(held))]
        db.execute("DELETE FROM claims WHERE reviewer = ?", (reviewer,))
        expires = time.time() + _CLAIM_SECONDS
        db.executemany(
            "INSERT INTO claims VALUES (?, ?, ?)", [(int(rows[p]), reviewer, expires) for p in positions]
        )
    return sorted(positions)


def _shown(audit: SavedAudit, ranking: Ranking, show: str) -> np.ndarray:
    if show == "spot check":
        return np.array(audit.state.spot_check, dtype=int)
    if show in ("conflicts", "copies"):
        groups = copy_groups(audit.dataset, conflicting=show == "conflicts")
        return np.array([row for group in groups for row in group], dtype=int)
    return ranking.order[ranking.scored :] if show == "unscored" else ranking.order[: ranking.scored]
