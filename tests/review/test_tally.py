from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rnf_core.findings.causes.cause import Cause, CauseKind
from rnf_core.findings.ranking import Ranking
from rnf_core.review.remaining import Estimate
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


def test_before_any_decision_the_total_is_the_rankings_own(ranking):
    counts = tally(ranking, log())
    assert counts.total == counts.remaining == Estimate(round(ranking.estimated_errors), 34, 58)
    assert counts.total_sentence() == "About 42 labels are wrong (34 to 58)."
    assert "Only a spot check" in counts.basis_sentence()
    assert abs(tally(ranking, log(([0], "correct", "queue"))).total.high - 58) <= 2


def test_the_estimate_follows_the_queue(ranking):
    confirmed, refuted = (tally(ranking, log((range(20), action, "queue"))) for action in ("correct", "keep"))
    assert (confirmed.found, confirmed.undecided, refuted.found) == (20, 20, 0)
    assert refuted.remaining.high < 20 <= confirmed.in_next <= confirmed.remaining.expected


@pytest.mark.parametrize("via", ["spot check", "", "bulk"])
@pytest.mark.parametrize("wrong", [6, 15, 30])
def test_no_prior_overrules_a_spot_check(ranking, wrong, via):
    lines = log(
        (SUSPECTS, "correct", "queue"), (SAMPLE[:wrong], "correct", via), (SAMPLE[wrong:], "keep", via)
    )
    left, expected = tally(ranking, lines, spot_check=SAMPLE).remaining, 930 * wrong / 30
    assert left.low <= expected <= left.high
    assert left.expected == pytest.approx(expected, rel=0.1)


def test_a_queue_richer_than_its_scores_does_not_overrule_a_poor_spot_check(ranking):
    timid = np.r_[np.linspace(0.3, 0.1, 70), np.linspace(0.06, 0.02, 930)]
    ranking = replace(ranking, rows=ranking.rows.assign(score=timid, probability=timid))
    lines = log((range(70), "correct", "queue"), (SAMPLE[:1], "correct", ""), (SAMPLE[1:], "keep", ""))
    assert tally(ranking, lines, spot_check=SAMPLE).remaining.low <= 900 / 30


def test_a_clean_spot_check_promises_no_more_than_thirty_rows_can(ranking):
    counts = tally(ranking, log((SUSPECTS, "correct", "queue"), (SAMPLE, "keep", "")), spot_check=SAMPLE)
    assert counts.remaining.expected < 20
    assert 50 < counts.remaining.high < 90
    assert counts.basis_sentence() == "A spot check found 0 wrong in 30 random rows."


@pytest.mark.parametrize(
    ("rows", "via"),
    [(range(500, 525), via) for via in ("picked", "bulk", "cause", "imported", "carried", "queue", "")]
    + [(SAMPLE[5::5], "spot check")],
)
def test_rows_chosen_for_their_looks_are_found_but_are_no_sample(ranking, rows, via):
    start = (SUSPECTS, "correct", "queue")
    before, after = (
        tally(ranking, log(start, *more), spot_check=SAMPLE) for more in ([], [(rows, "correct", via)])
    )
    assert after.found == 40 + len(rows)
    assert after.remaining.expected == pytest.approx(before.remaining.expected, abs=2)


def test_a_bulk_decision_does_not_vouch_for_the_ranking(ranking):
    kept, corrected = (tally(ranking, log((range(30), action, "bulk"))) for action in ("keep", "correct"))
    assert kept.remaining == corrected.remaining


def test_a_removed_duplicate_is_no_wrong_label(ranking):
    copies = np.arange(1000)
    copies[SAMPLE[:5]] = 999
    lines = log((SAMPLE[:5], "remove", "spot check"), (SAMPLE[5:], "keep", "spot check"))
    counts = tally(ranking, lines, spot_check=SAMPLE, copies=copies)
    assert (counts.found, counts.spot_checked, counts.spot_check_errors) == (0, 25, 0)
    assert tally(ranking, lines, spot_check=SAMPLE).found == 5
    lines.loc[0, "note"] = "Duplicate"
    assert tally(ranking, lines, spot_check=SAMPLE).found == 4


def test_a_shared_cause_settles_its_rows_but_for_those_with_a_second_fault(ranking):
    cause = Cause("site", CauseKind.UNIT, "", np.arange(30), None, 9.0, False, {})
    rows = ranking.rows.assign(by_cause=np.isin(range(1000), range(2, 30)))
    ranking = replace(ranking, rows=rows, causes=[cause])
    repaired = tally(ranking, log((range(30), "correct", "cause")).assign(cause="site"))
    assert (repaired.found, repaired.undecided) == (30, 12)
    assert repaired.total.expected == round(ranking.estimated_errors - ranking.probability[:30].sum()) + 30
    assert tally(ranking, log(([0], "real", "cause")).assign(cause="site")).undecided == 12


def test_a_method_without_probabilities_waits_for_verdicts_and_follows_gamma(ranking):
    ranking = replace(ranking, rows=ranking.rows.drop(columns="probability"), error_interval=None).at(0.1)
    counts = tally(ranking, log(([0], "correct", "queue")))
    assert (counts.suspects, counts.gamma_rows, counts.total) == (100, 100, None)
    assert counts.found_sentence() == "1 error found in 1 reviewed row."
    assert tally(ranking, log((range(20), "correct", "queue"))).remaining.low > 0


def test_nothing_remains_once_every_row_is_decided(ranking):
    counts = tally(ranking, log((SUSPECTS, "correct", "queue"), (range(40, 1000), "keep", "queue")))
    assert (counts.total, counts.remaining_sentence()) == (Estimate(40, 40, 40), "Every row is decided.")
