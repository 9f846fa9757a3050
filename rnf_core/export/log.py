"""The decision log as a table."""

from contextlib import suppress

import numpy as np
import pandas as pd

from rnf_core.store.damage import DamageError
from rnf_core.store.saved import SavedAudit

_COLUMNS = [
    "row",
    "reviewer",
    "action",
    "value",
    "time",
    "label",
    "note",
    "blind",
    "settles",
    "undone",
    "cause",
]


def decision_table(audit: SavedAudit) -> pd.DataFrame:
    """It needs only the database: where the other files are damaged, the labels are left blank."""
    log = audit.log().assign(label=np.nan)
    with suppress(DamageError):
        log["label"] = audit.labels[log["row"]]
    return log[_COLUMNS].astype({"cause": "str"})
