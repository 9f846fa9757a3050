"""A row in a few words, for the strip on Tune, the report and the contact sheet."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from rnf_core.base.wording import shown
from rnf_core.review.decisions import Action
from rnf_core.store.row_names import in_file_terms, row_names
from rnf_core.store.saved import SavedAudit

# A mention of rows is matched only to be passed over.
_NUMBER = re.compile(
    r"(\brow \d+(?:(?:, | to )\d+)*|from 0\))|(?<![\w.,])-?\d+(?:,\d{3})*(?:\.\d+)?(?!\w|[.,]\d)"
)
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
    direction: str  # too high, too low, or nothing
    probability: float | None
    reason: str
    action: str
    value: str  # the correction
    picture: bytes | None

    @property
    def decision(self) -> str:
        return f"Set to {self.value}" if self.action == Action.CORRECT else _DECIDED.get(self.action, "")


def shown_reason(audit: SavedAudit, reason: str, own: Iterable[float]) -> str:
    """A stored reason writes numbers and rows in one way for all files. This follows the audit's file.

    `own` are the row's label, suggestion and range.
    """
    style, values = audit.style, list(own)
    texts = {shown(value): style.show(value) for value in values if not np.isnan(value)}

    def restyle(found: re.Match[str]) -> str:
        # Any other number may be a year or a count, so it changes only if its marks could be misread.
        if found[1] or found[0] in texts or style.clock_parts or found[0].lstrip("-").isdecimal():
            return texts.get(found[0], found[0])
        is_in_a_name = any(found[0] in name for name in audit.cells.columns)
        return found[0] if is_in_a_name else style.show(float(found[0].replace(",", "")))

    # The reason for a cell that is no label quotes that cell.
    return in_file_terms(
        audit,
        reason
        if np.isnan(values[0]) or style.is_class or (style.grades and style.words)
        else _NUMBER.sub(restyle, reason),
    )


def samples(audit: SavedAudit, rows: Sequence[int] | np.ndarray) -> list[Sample]:
    positions, style, ranking = [int(row) for row in rows], audit.style, audit.chosen_ranking()
    facts = ranking.rows.iloc[positions]
    decided = audit.outcomes().reindex(positions)

    def show(value: float) -> str:
        return "" if np.isnan(value) else style.show(value)

    return [
        Sample(
            row=row,
            rank=int(ranking.ranks[row]),
            name=name,
            label=show(fact["label"]) or written,
            suggested=show(fact["suggested"]),
            direction=direction,
            probability=fact.get("probability"),
            reason=shown_reason(
                audit, reason, (fact[each] for each in ("label", "suggested", "low", "high"))
            ),
            action=action if isinstance(action, str) else "",
            value=show(value),
            picture=picture,
        )
        for row, name, fact, reason, direction, action, value, picture, written in zip(
            positions,
            row_names(audit, positions),
            facts.to_dict("records"),
            ranking.reasons(np.array(positions, dtype=int)),
            ranking.directions(np.array(positions, dtype=int)),
            decided["action"],
            decided["value"].astype(float),
            audit.pictures(positions),
            audit.cells[audit.origin.label].iloc[positions].astype("str").fillna(""),
            strict=True,
        )
    ]
