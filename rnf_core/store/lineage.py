"""An audit's key, and its comparison with the version before it. Both outlast every scoring."""

import pandas as pd

from rnf_core.data.keys import propose_key
from rnf_core.review.lineage import Lineage
from rnf_core.store.damage import reading
from rnf_core.store.saved import SavedAudit

_KEY, _PREVIOUS = "key", "previous"
_COLUMNS = {
    "change": "str",
    "row": int,
    "previous_row": int,
    "label": float,
    "previous_label": float,
    "decision": "str",
    "detail": "str",
}


def write_key(audit: SavedAudit, key: str) -> None:
    audit.database.update({_KEY: key})


def chosen_key(audit: SavedAudit) -> str | None:
    return audit.database.values(_KEY).get(_KEY)


def key_of(audit: SavedAudit) -> str | None:
    """The one that the user chose, or else the one proposed."""
    return chosen_key(audit) or propose_key(audit.cells, audit.encoding.columns)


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
    if (stored := audit.database.values(_PREVIOUS).get(_PREVIOUS)) is None:
        return None
    with reading(audit.database.path, None):
        rows = pd.DataFrame(stored["rows"]).astype(_COLUMNS)
        return Lineage(stored["name"], stored["matched_by"], stored["key"], rows, stored.get("id"))
