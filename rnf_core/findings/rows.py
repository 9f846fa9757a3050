"""A scoring as a line for each row of the input: its place, its suggestion and its reason."""

import numpy as np
import pandas as pd

from rnf_core.base.labels import precision, round_to
from rnf_core.data.dataset import Dataset
from rnf_core.findings.reasons import Suspects, explain
from rnf_core.score.contract import LIKELY, Problem, Scoring


def row_table(dataset: Dataset, problem: Problem, scoring: Scoring, rows: np.ndarray) -> pd.DataFrame:
    """The `rows` of a `Ranking`. The argument says which of the dataset's rows were scored."""
    table = _scored_rows(dataset, problem, scoring, rows).set_axis(rows).reindex(range(len(dataset.labels)))
    table["place"] = np.argsort(np.r_[rows[scoring.order], np.flatnonzero(np.isnan(dataset.labels))])
    table["too_high"] = table["too_high"].eq(True)
    table["slip"] = table["slip"].fillna("")
    table.loc[list(dataset.unscored), "remark"] = [f"Not scored. {why}" for why in dataset.unscored.values()]
    return table


def _scored_rows(dataset: Dataset, problem: Problem, scoring: Scoring, rows: np.ndarray) -> pd.DataFrame:
    labels, removed, order, numbers = problem.labels, scoring.removed, scoring.order, problem.numbers
    evidence = scoring.evidence
    believed = evidence.believed if evidence else labels[~removed]
    step = precision(believed) or precision(
        believed if evidence and evidence.is_batch else labels, share=0.55
    )
    suggested, low, high = (
        round_to(values, step).copy() for values in (scoring.suggested, scoring.low, scoring.high)
    )
    slips, remarks = np.full(len(labels), "", dtype=object), np.full(len(labels), "", dtype=object)
    flagged = order[: 0 if scoring.probability is None else int((scoring.probability >= LIKELY).sum())]
    if evidence is not None and flagged.size:
        twins = _same_features(problem) if dataset.copies is None else dataset.copies[rows]
        suspects = Suspects(
            flagged,
            rows,
            dataset.label_name,
            labels,
            suggested,
            low,
            high,
            step,
            numbers,
            twins,
            believed,
            evidence.believed_numbers,
        )
        for row, explanation in explain(suspects, evidence).items():
            slips[row], remarks[row] = explanation.kind, explanation.sentence
            if explanation.repair is not None:
                suggested[row] = explanation.repair
    columns = {
        "label": labels,
        "score": scoring.score,
        "noise": scoring.score if scoring.noise is None else scoring.noise,
        "suggested": suggested,
        "low": np.minimum(low, suggested),
        "high": np.maximum(high, suggested),
        "too_high": labels > np.where(labels == suggested, scoring.suggested, suggested),
        "slip": pd.array(slips, dtype="str"),
        "remark": pd.array(remarks, dtype="str"),
    }
    return pd.DataFrame(
        columns | ({} if scoring.probability is None else {"probability": scoring.probability})
    )


def _same_features(problem: Problem) -> np.ndarray:
    features = problem.features
    fingerprint, rng = np.zeros(len(problem.labels)), np.random.default_rng(0)
    for block in (features.values[:, :500], features.words, features.categories):
        for column in block.T:
            fingerprint += column.astype(float) * rng.random()
    return pd.factorize(fingerprint)[0]
