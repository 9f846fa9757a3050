from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rnf_core.detect.causes.cause import Cause, CauseKind
from rnf_core.explain.ranking import Ranking
from rnf_core.review.tally import tally

SUSPECTS, SAMPLE = range(40), list(range(100, 1000, 30))


@pytest.fixture
def ranking():
    """Row n has place n. Forty are flagged, and the score expects about six errors among the rest."""
    probability = np.r_[np.linspace(0.999, 0.8, 40), 0.3 * 0.95 ** np.arange(960)]
    rows = pd.DataFrame(
        {"place": range(1000), "label": 1.0, "score": probability, "probability": probability}
    )
    return Ranking(rows, "auto", 40, [], [], error_interval=(34.2, 58.4))


def log(*parts):
    lines = [
        (row, action, 2.0 if action == "correct" else np.nan, via)
        for rows, action, via in parts
        for row in rows
    ]
    table = pd.DataFrame(lines, columns=["row", "action", "value", "via"]).astype(
        {"row": int, "value": float}
    )
    return table.assign(reviewer="ann", settles=False, undone=False, cause=None, note="")


def test_a_removed_duplicate_is_no_wrong_label(ranking):
    copies = np.arange(1000)
    copies[SAMPLE[:5]] = 999
    lines = log((SAMPLE[:5], "remove", "spot check"), (SAMPLE[5:], "keep", "spot check"))
    counts = tally(ranking, lines, spot_check=SAMPLE, copies=copies)
    assert (counts.found, counts.outlook.spot_checked, counts.outlook.spot_check_errors) == (0, 25, 0)
    assert tally(ranking, lines, spot_check=SAMPLE).found == 5
    lines.loc[0, "note"] = "Duplicate"
    assert tally(ranking, lines, spot_check=SAMPLE).found == 4


def test_a_shared_cause_settles_its_rows_but_for_those_with_a_second_fault(ranking):
    cause = Cause("site", CauseKind.UNIT, "", np.arange(30), None, 9.0, False, {})
    rows = ranking.rows.assign(by_cause=np.isin(range(1000), range(2, 30)))
    ranking = replace(ranking, rows=rows, causes=[cause])
    repaired = tally(ranking, log((range(30), "correct", "cause")).assign(cause="site"))
    assert (repaired.found, repaired.undecided) == (30, 12)
    assert 30 < repaired.outlook.total.low <= 30 + ranking.probability[30:].sum()
    assert tally(ranking, log(([0], "real", "cause")).assign(cause="site")).undecided == 12


def test_a_method_without_probabilities_gives_no_count_and_follows_gamma(ranking):
    ranking = replace(ranking, rows=ranking.rows.drop(columns="probability"), error_interval=None).at(0.1)
    counts = tally(ranking, log(([0], "correct", "queue")))
    assert (counts.suspects, counts.gamma_rows, counts.outlook.remaining) == (100, 100, None)
    assert counts.outlook.total.figure == "≥ 1"
    assert counts.found_sentence() == "1 error found in 1 reviewed row."
