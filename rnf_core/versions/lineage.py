"""How an audit's rows relate to those of the version before it. That outlasts every scoring."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from rnf_core.base.wording import counted
from rnf_core.schema.label_types import LabelType
from rnf_core.store.damage import reading
from rnf_core.store.saved import SavedAudit
from rnf_core.versions.carrying import Change

_PREVIOUS = "previous"
_COLUMNS = {
    "change": "str",
    "row": int,
    "previous_row": int,
    "label": float,
    "previous_label": float,
    "decision": "str",
    "detail": "str",
}


@dataclass(frozen=True)
class Lineage:
    """`rows` is the comparison, with -1 for a row that a version lacks."""

    previous: str  # the earlier audit's name at the time
    matched_by: str  # "key", "pictures" or "content"
    key: str | None
    rows: pd.DataFrame
    previous_id: str | None = None  # format 2 did not always store it

    def follows(self, audit_id: str, name: str) -> bool:
        """Whether that audit is the earlier version."""
        return name == self.previous if self.previous_id is None else audit_id == self.previous_id

    @property
    def counts(self) -> dict[str, int]:
        found = self.rows["change"].value_counts()
        return {str(change): int(found.get(change, 0)) for change in Change}

    def table(self, label_type: LabelType) -> pd.DataFrame:
        numbers = self.rows[["row", "previous_row"]].astype("Int64")
        labels = {name: label_type.spelt(self.rows[name].to_numpy()) for name in ("label", "previous_label")}
        return self.rows.assign(**numbers.mask(numbers < 0), **labels)

    def sentence(self) -> str:
        count, means = self.counts, {"key": repr(self.key), "pictures": "their pictures"}
        rare = [
            f"{count[change]:,} {change}" for change in (Change.EDITED, Change.AMBIGUOUS) if count[change]
        ]
        parts = [f"{count[Change.NEW]:,} new", f"{count[Change.GONE]:,} gone"]
        parts += [f"{count[Change.CHANGED]:,} with a changed label", *rare]
        return (
            f"Rows were matched with {self.previous!r} by {means.get(self.matched_by, 'their contents')}: "
            f"{', '.join(parts)}. Decisions carried over on {counted(count[Change.CARRIED], 'row')}."
        )

    def left_behind(self) -> list[str]:
        """A sentence for each decision that was not carried over though its row may still be there."""
        rows = self.rows[self.rows["decision"] != ""]
        return [
            f"Earlier row {line['previous_row']} ({line['decision']}): "
            + (line["detail"] or f"It is now row {line['row']}, and its label has changed.")
            for line in rows[rows["change"].isin([Change.AMBIGUOUS, Change.CHANGED])].to_dict("records")
        ]

    def summary(self) -> dict[str, Any]:
        """As `--json` gives it."""
        unsure = self.rows[self.rows["change"] == Change.AMBIGUOUS]
        return {
            "name": self.previous,
            "matched_by": self.matched_by,
            "key": self.key,
            **self.counts,
            "ambiguous_rows": unsure[["previous_row", "decision", "detail"]].to_dict("records"),
        }


def write_lineage(audit: SavedAudit, lineage: Lineage) -> None:
    rows = lineage.rows[list(_COLUMNS)].astype(object)
    stored = {
        "name": lineage.previous,
        "matched_by": lineage.matched_by,
        "key": lineage.key,
        "id": lineage.previous_id,
    }
    audit.database.update({_PREVIOUS: stored | {"rows": rows.where(rows.notna(), None).to_dict("list")}})


def read_lineage(audit: SavedAudit) -> Lineage | None:
    if (stored := audit.database.value(_PREVIOUS)) is None:
        return None
    with reading(audit.database.path, None):
        rows = pd.DataFrame(stored["rows"]).astype(_COLUMNS)
        return Lineage(stored["name"], stored["matched_by"], stored["key"], rows, stored.get("id"))
