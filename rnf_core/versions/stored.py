"""An audit's comparison with the version before it, which outlasts every scoring."""

import pandas as pd

from rnf_core.store.damage import reading
from rnf_core.store.saved import SavedAudit
from rnf_core.versions.lineage import Lineage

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
