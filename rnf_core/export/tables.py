"""The decision log and the raters' consensus, as tables."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.detect.subjects.consensus import consensus
from rnf_core.export.cleaned import plan_cleaning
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
    "cells",
]


def decision_table(audit: SavedAudit) -> pd.DataFrame:
    """It needs only the database: where the other files are damaged, labels and keys are left blank."""
    log = audit.database.log().assign(label=np.nan, key=None, key_column=None)
    with suppress(DamageError):
        log["label"] = audit.labels[log["row"]]
    with suppress(DamageError):
        if len(log) and (name := key_of(audit)) is not None:
            log = log.assign(key=audit.cells[name].astype("str").to_numpy()[log["row"]], key_column=name)
    with suppress(DamageError):
        if (scale := audit.label_type).words:
            log = log.assign(
                **{
                    name: pd.array(scale.spelt(log[name].to_numpy(float)), dtype="str")
                    for name in ("value", "label")
                }
            )
    with suppress(DamageError):
        log["row"] = audit.source_rows(log["row"])
    return log[_COLUMNS].astype(dict.fromkeys(("cause", "key", "key_column", "cells"), "str"))


def consensus_table(audit: SavedAudit) -> pd.DataFrame:
    """One label for each item that several raters judged, after the review's corrections and removals."""
    audit.require_every_row("made into a consensus")
    changes, labels = plan_cleaning(audit).changes, audit.labels.copy()
    labels[list(changes.corrections)] = list(changes.corrections.values())
    labels[list(changes.dropped)] = np.nan
    if (table := consensus(replace(audit.dataset, labels=labels))) is None:
        raise InputError(
            "A consensus needs several raters of each item. Give the item's column the role subject, and the "
            "rater's the role source (--role); or name the raters' own columns (--raters)."
        )
    return table
