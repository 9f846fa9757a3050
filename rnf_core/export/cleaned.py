"""The cleaned file: the decisions, and the user's choice for suspects that nobody reviewed."""

import gzip
from dataclasses import dataclass
from pathlib import PurePath, PurePosixPath

import numpy as np

from rnf_core.base.errors import InputError, listed
from rnf_core.export.patch import REWRITTEN_AS, Changes, patched
from rnf_core.export.tables import FORMATS
from rnf_core.findings.reasons import ODD_FEATURE
from rnf_core.read.archive import gunzip, is_gzip
from rnf_core.store.saved import SavedAudit


@dataclass(frozen=True)
class Cleaning:
    changes: Changes
    disputed: list[int]
    odd_features: list[int]  # suspects whose suggestion rests on a cell that may be the real mistake

    def summary(self) -> str:
        text = (
            f"Labels changed: {len(self.changes.corrections):,}. Rows removed: {len(self.changes.dropped):,}."
        )
        if self.disputed:
            text += f" Disputed, so left as they were until settled: row {listed(self.disputed)}."
        if self.odd_features:
            text += f" Left, because another cell may be the mistake: row {listed(self.odd_features)}."
        return text


def plan_cleaning(audit: SavedAudit, unreviewed: str = "leave") -> Cleaning:
    """`unreviewed` is leave, drop (by γ), suggest or weight. Unsure and disputed rows are always left."""
    ranking, outcomes = audit.ranking, audit.outcomes()
    rows = {
        action: outcomes.index[outcomes["action"] == action]
        for action in ("keep", "correct", "remove", "disputed")
    }
    corrections = outcomes.loc[rows["correct"], "value"].to_dict()
    dropped, weights = set(rows["remove"].tolist()), None
    odd_features: list[int] = []
    if unreviewed == "drop":
        dropped |= set(np.setdiff1d(ranking.order[: ranking.count], outcomes.index).tolist())
    elif unreviewed == "suggest":
        suspects = np.setdiff1d(ranking.order[: ranking.suspects], outcomes.index)
        is_odd = (ranking.rows["slip"].iloc[suspects] == ODD_FEATURE).to_numpy()
        odd_features, suspects = suspects[is_odd].tolist(), suspects[~is_odd]
        corrections |= dict(
            zip(suspects.tolist(), ranking.column("suggested")[suspects].tolist(), strict=True)
        )
    elif unreviewed == "weight":
        wrong = ranking.removed if ranking.probability is None else ranking.probability
        weights = np.where(ranking.rows["score"].isna(), 0, 1.0 - wrong).round(3)
        weights[rows["keep"].union(rows["correct"])] = 1
    labels = audit.dataset.labels
    corrections = {int(row): value for row, value in corrections.items() if value != labels[row]}
    changes = Changes(
        audit.settings["label"], audit.settings["decimal"], corrections, frozenset(dropped), weights
    )
    return Cleaning(changes, rows["disputed"].tolist(), odd_features)


def cleaned_bytes(audit: SavedAudit, cleaning: Cleaning) -> bytes:
    return patched(audit.source, audit.table, cleaning.changes)


def cleaned_name(audit: SavedAudit) -> str:
    name = PurePosixPath(PurePosixPath(audit.settings["file"]).name)
    packing = ".gz" if name.suffix == ".gz" else ""
    name = PurePosixPath(name.name.removesuffix(packing) or "data")
    if kind := REWRITTEN_AS.get(audit.settings["reading"]["format"]):
        return f"{name.stem}-cleaned.{kind}"
    return f"{name.stem}-cleaned{name.suffix}{packing}"


def fit_to_name(audit: SavedAudit, content: bytes, out: PurePath) -> bytes:
    """The cleaned file stays in the input's format, so a name may change only whether it is gzipped."""
    reading = audit.settings["reading"]["format"]
    kind, suffix = REWRITTEN_AS.get(reading, reading), PurePath(out.name.lower().removesuffix(".gz")).suffix
    if suffix in (".csv", ".xlsx", ".parquet") and suffix[1:] != (kind if kind in FORMATS else "csv"):
        raise InputError(
            f"The cleaned file keeps the input's format. Give it a name like {cleaned_name(audit)}."
        )
    if out.suffix.lower() != ".gz":
        return gunzip(content)
    return content if is_gzip(content) else gzip.compress(content, mtime=0)
