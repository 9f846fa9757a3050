"""What the review screen is told about class labels: their confusions, and typical rows of each."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.explain.ranking import Ranking
from rnf_core.explain.similar import typical_rows
from rnf_core.store.saved import SavedAudit

_MOST_CLASSES, _TYPICAL = 14, 3


def confusion_matrix(ranking: Ranking) -> dict[str, Any]:
    """The suspects by their label and their suggested class, for the classes with the most of them."""
    pairs = class_pairs(ranking, ranking.suspect_rows).dropna()
    pairs = pairs[pairs["label"] != pairs["suggested"]]
    counts = pairs.value_counts()
    classes = sorted(pd.unique(counts.index.to_frame().to_numpy().ravel())[:_MOST_CLASSES].tolist())
    shown = counts[[label in classes and other in classes for label, other in counts.index]]
    return {
        "classes": classes,
        "cells": [[label, suggested, count] for (label, suggested), count in shown.items()],
        "others": int(counts.sum() - shown.sum()),
    }


def class_pairs(ranking: Ranking, rows: np.ndarray) -> pd.DataFrame:
    """Each row's given and suggested class, in one spelling."""
    merged = ranking.label_type.merged
    return pd.DataFrame({name: merged(ranking.column(name)[rows]) for name in ("label", "suggested")})


def contrasted_classes(ranking: Ranking, row: int) -> list[float]:
    """The given class, and the suggested one; or if that is the same, the next likeliest."""
    given, suggested = class_pairs(ranking, np.array([row])).iloc[0]
    candidates = [given, suggested, *(value for value, _ in ranking.class_chances(row))]
    return [float(value) for value in dict.fromkeys(candidates) if value in ranking.label_type.values][:2]


def typical_of(audit: SavedAudit, value: float, row: int) -> list[int]:
    """Rows of this class that nothing speaks against, other than `row`."""
    return [each for each in _typical(audit.folder, audit.state.run, value) if each != row][:_TYPICAL]


@lru_cache(maxsize=256)
def _typical(folder: Path, run: str, value: float) -> list[int]:
    audit = SavedAudit("", folder)
    ranking = audit.chosen_ranking(run)
    rows = ranking.listing[ranking.suspects :][::-1]
    rows = rows[(class_pairs(ranking, rows) == value).all(axis=1)]
    return typical_rows(audit.dataset, rows[: max(len(rows) // 2, _TYPICAL + 1)], _TYPICAL + 1)
