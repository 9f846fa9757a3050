"""A row in a few words, for the strip on Tune, the report and the contact sheet."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rnf_core.export.row_names import row_names
from rnf_core.review.decisions import Action
from rnf_core.store.saved import SavedAudit

_DECIDED: dict[str, str] = {
    Action.KEEP: "Kept",
    Action.REMOVE: "Removed",
    Action.UNSURE: "Unsure",
    Action.DISPUTED: "Disputed",
}


@dataclass(frozen=True)
class Sample:
    """Numbers are text, in the file's style, and empty where there is none."""

    row: int
    rank: int
    name: str  # by which the user can find it
    label: str
    suggested: str
    too_high: bool
    probability: float | None
    reason: str
    action: str
    value: str  # the correction
    picture: bytes | None

    @property
    def decision(self) -> str:
        return f"Set to {self.value}" if self.action == Action.CORRECT else _DECIDED.get(self.action, "")


def samples(audit: SavedAudit, rows: Sequence[int] | np.ndarray) -> list[Sample]:
    positions, style, ranking = [int(row) for row in rows], audit.style, audit.chosen_ranking()
    facts = ranking.rows.iloc[positions]
    decided = audit.outcomes().reindex(positions)

    def show(value: float) -> str:
        return "" if np.isnan(value) else style.show(value)

    return [
        Sample(
            row=row,
            rank=fact["place"] + 1,
            name=name,
            label=show(fact["label"]),
            suggested=show(fact["suggested"]),
            too_high=fact["too_high"],
            probability=fact.get("probability"),
            reason=reason,
            action=action if isinstance(action, str) else "",
            value=show(value),
            picture=picture,
        )
        for row, name, fact, reason, action, value, picture in zip(
            positions,
            row_names(audit, positions),
            facts.to_dict("records"),
            ranking.reasons(np.array(positions, dtype=int)),
            decided["action"],
            decided["value"].astype(float),
            audit.pictures(positions),
            strict=True,
        )
    ]
