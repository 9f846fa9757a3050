"""Flags that come from outside the detector, laid over its ranking."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rnf_core.base.labels import robust_spread
from rnf_core.base.other_cells import cells_text, read_cells_text
from rnf_core.detect.calibrated.totals import expected_noise, removal_count
from rnf_core.explain.checks import label_bands
from rnf_core.explain.ranking import Ranking
from rnf_core.explain.typos import ErrorKind


class Flag(NamedTuple):
    probability: float
    suggested: float
    kind: str
    remark: str
    is_certain: bool = False  # the row is a suspect with any method and any probability
    cells: Mapping[str, float] = {}  # the other cells that the suggestion changes


def with_flags(ranking: Ranking, flags: Mapping[int, Flag], *, lead: bool = False) -> Ranking:
    """Rows with equal probability keep the flags' order. With `lead`, they come before all others."""
    if not flags:
        return ranking
    rows, table = list(flags), ranking.rows.assign(certain=ranking.certain)
    chance, suggested, kinds, remarks, certain = map(np.array, list(zip(*flags.values(), strict=True))[:5])
    before = table.loc[rows]
    changes = {
        "suggested": suggested,
        "low": np.minimum(before["low"], suggested),
        "high": np.maximum(before["high"], suggested),
        "too_high": before["label"] > suggested,
        "error_kind": kinds,
        "remark": remarks,
        "certain": certain | before["certain"],
        "is_safe": before["is_safe"] & (before["suggested"] == suggested),
        "cells": [cells_text(flag.cells) for flag in flags.values()],
    }
    for name, values in changes.items():
        table.loc[rows, name] = values
    if ranking.error_interval is None:  # a filter keeps its order, and the certain rows join its suspects
        return replace(ranking, rows=table)
    score = np.maximum(before["score"], -np.log1p(-chance.clip(max=1 - 1e-15)))
    if lead:  # but for placeholders, which are as surely wrong and further off
        score = max(table["score"].max(), score.max()) + np.linspace(1, 0, len(rows), endpoint=False)
        table.loc[table["error_kind"] == ErrorKind.PLACEHOLDER, "score"] += score.max()
    chance = np.maximum(before["probability"], chance)
    miss = np.abs(before["label"] - suggested) / robust_spread(table["label"].dropna().to_numpy())
    miss = np.ones(len(rows)) if ranking.label_type.is_class else miss
    table.loc[rows, "score"], table.loc[rows, "probability"] = score, chance
    table.loc[rows, "noise"] = np.maximum(before["noise"], expected_noise(chance, miss, 0.0))
    ties = ranking.column("place").copy()
    ties[rows] = np.arange(-len(rows), 0)
    table["place"] = np.argsort(np.lexsort((ties, -table["score"].fillna(-1))))
    scored, added = table.dropna(subset="score"), float((chance - before["probability"]).sum())
    count = removal_count(scored["score"].to_numpy(), scored["noise"].to_numpy())
    removed = scored["place"].to_numpy() < count
    bands = label_bands(
        scored["label"].to_numpy(), removed, scored["probability"].to_numpy(), ranking.label_type
    )
    return replace(
        ranking,
        rows=table,
        count=count,
        checks=[bands if check.name == bands.name else check for check in ranking.checks],
        error_interval=[min(end + added, len(scored)) for end in ranking.error_interval],
    )


def with_own_evidence(ranking: Ranking) -> Ranking:
    """Flags the rows whose explanation is surer that they are wrong than the detector was."""
    table = ranking.rows.drop(columns="own_evidence")
    if "probability" not in table:
        return replace(ranking, rows=table)
    surer = ranking.rows[ranking.rows["own_evidence"] > table["probability"]]
    flags = {
        row: Flag(
            line.own_evidence,
            line.suggested,
            line.error_kind,
            line.remark,
            False,
            read_cells_text(line.cells),
        )
        for row, line in zip(surer.index, surer.itertuples(), strict=True)
    }
    return with_flags(replace(ranking, rows=table), flags)
