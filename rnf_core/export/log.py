"""The decision log as a table."""

from contextlib import suppress

import numpy as np
import pandas as pd

from rnf_core.store.damage import DamageError
from rnf_core.store.row_names import key_of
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
    "via",
    "key",
    "key_column",
]


def decision_table(audit: SavedAudit) -> pd.DataFrame:
    """It needs only the database: where the other files are damaged, labels and keys are left blank."""
    log = audit.database.log().assign(label=np.nan, key=None, key_column=None)
    with suppress(DamageError):
        log["label"] = audit.labels[log["row"]]
    with suppress(DamageError):
        if len(log) and (name := key_of(audit)) is not None:
            log = log.assign(key=audit.cells[name].astype("str").to_numpy()[log["row"]], key_column=name)
    return log[_COLUMNS].astype(dict.fromkeys(("cause", "key", "key_column"), "str"))
