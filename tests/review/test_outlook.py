"""What is said of the errors that remain, and how often that is true."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import linear
from scipy.stats import binom

from rnf_core import audit
from rnf_core.bench.noise import PlantedTypo, corrupt, mistype
from rnf_core.explain.ranking import Ranking
from rnf_core.explain.summary import Estimate, headline
from rnf_core.review.stopping import queue_order, spot_check_rows
from rnf_core.review.tally import tally

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SUSPECTS, SAMPLE = range(40), list(range(100, 1000, 30))


@pytest.fixture
def ranking():
    """Row n has place n. Forty are flagged, and the score expects about six errors among the rest."""
    probability = np.r_[np.linspace(0.999, 0.8, 40), 0.3 * 0.95 ** np.arange(960)]
    columns = {"place": range(1000), "label": 1.0, "low": 0.0, "high": 6.0}
    rows = pd.DataFrame(columns).assign(score=probability, probability=probability)
    return Ranking(rows, "auto", 40, [], [], error_interval=(34.2, 58.4))


def outlook(ranking, *parts, spot_check=SAMPLE):
    lines = [(row, action, via) for rows, action, via in parts for row in rows]
    log = pd.DataFrame(lines, columns=["row", "action", "via"]).astype({"row": int})
    log["value"] = np.where(log["action"] == "correct", -1e9, np.nan)
    log = log.assign(reviewer="ann", settles=False, undone=False, cause=None, note="")
    return tally(ranking, log, spot_check=spot_check).outlook


def spot_checked(ranking, wrong, via="spot check"):
    return outlook(
        ranking,
        (SUSPECTS, "correct", "queue"),
        (SAMPLE[:wrong], "correct", via),
        (SAMPLE[wrong:], "keep", via),
    )


def test_before_any_decision_the_total_is_the_rankings_own_and_says_what_it_covers(ranking):
    said = outlook(ranking)
    assert said.total_sentence() == "About 42 labels are wrong (34 to 58)."
    assert "Only a spot check can count errors under about 3," in said.scope_sentence()
    assert f"{said.total_sentence()} {said.scope_sentence()}" in headline(ranking)


def test_without_a_spot_check_only_the_lower_end_of_what_remains_is_given(ranking):
    assert outlook(ranking).remaining_sentence() == "At least 34 errors remain."
    confirmed, refuted = (outlook(ranking, (range(20), action, "queue")) for action in ("correct", "keep"))
    assert (confirmed.total.figure, confirmed.total.high) == (f"≥ {20 + confirmed.remaining.low}", None)
    assert refuted.remaining.low < 5 < confirmed.remaining.low <= 20 <= confirmed.in_next
    finished = outlook(ranking, (SUSPECTS, "correct", "queue"))
    assert finished.remaining_sentence() == "How many errors remain is not known yet."
    assert "Only a spot check" in finished.basis_sentence()


@pytest.mark.parametrize("via", ["spot check", "", "bulk"])
@pytest.mark.parametrize("wrong", [6, 15, 30])
def test_no_prior_overrules_a_spot_check(ranking, wrong, via):
    left, expected = spot_checked(ranking, wrong, via).remaining, 930 * wrong / 30
    assert left.low <= expected <= left.high
    assert left.expected == pytest.approx(expected, rel=0.1)


def test_after_a_spot_check_the_interval_holds_at_every_rate_of_errors(ranking):
    said = [spot_checked(ranking, wrong).remaining for wrong in range(31)]
    for errors in range(931):
        holds = [each.low <= errors <= each.high for each in said]
        assert binom.pmf(range(31), 30, errors / 930) @ holds >= 0.87, errors


def test_a_queue_richer_than_its_scores_does_not_overrule_a_poor_spot_check(ranking):
    timid = np.r_[np.linspace(0.3, 0.1, 70), np.linspace(0.06, 0.02, 930)]
    ranking = replace(ranking, rows=ranking.rows.assign(score=timid, probability=timid))
    said = outlook(
        ranking, (range(70), "correct", "queue"), (SAMPLE[:1], "correct", ""), (SAMPLE[1:], "keep", "")
    )
    assert said.remaining.low <= 900 / 30


def test_a_clean_queue_does_not_overrule_a_spot_check_that_finds_errors(ranking):
    said = outlook(
        ranking, (range(100), "keep", "queue"), (SAMPLE[:6], "correct", ""), (SAMPLE[6:], "keep", "")
    )
    assert said.remaining.high > 1.5 * 870 * 6 / 30


def test_a_clean_spot_check_promises_no_more_than_thirty_rows_can(ranking):
    said = spot_checked(ranking, 0)
    assert said.remaining.expected < 20
    assert 50 < said.remaining.high < 90
    assert said.basis_sentence().startswith("A spot check found 0 wrong in 30 random rows")


@pytest.mark.parametrize(
    ("rows", "via"),
    [(range(500, 525), via) for via in ("picked", "bulk", "cause", "imported", "carried", "queue", "")]
    + [(SAMPLE[5::5], "spot check")],
)
def test_rows_chosen_for_their_looks_are_found_but_are_no_sample(ranking, rows, via):
    start = (range(20), "correct", "queue")
    before, after = outlook(ranking, start), outlook(ranking, start, (rows, "correct", via))
    assert (after.remaining, after.total) == (before.remaining, before.total.plus(len(rows)))


def test_a_bulk_decision_does_not_vouch_for_the_ranking(ranking):
    kept, corrected = (outlook(ranking, (range(30), action, "bulk")) for action in ("keep", "correct"))
    assert kept.remaining == corrected.remaining


@pytest.mark.parametrize("dropped", [[], ["probability"]])
def test_blind_features_and_filters_give_no_count_until_a_spot_check(ranking, dropped):
    ranking = replace(ranking, rows=ranking.rows.drop(columns=dropped), error_interval=None)
    said = outlook(ranking, (range(20), "correct", "queue"), (range(20, 30), "keep", "queue"))
    assert (said.remaining, said.next_sentence()) == (None, "")
    assert said.remaining_sentence().startswith("With this method" if dropped else "The features cannot see")
    left = spot_checked(ranking, 3).remaining
    assert left.low < 93 == left.expected < left.high


def test_nothing_remains_once_every_row_is_decided(ranking):
    said = outlook(ranking, (SUSPECTS, "correct", "queue"), (range(40, 1000), "keep", "queue"))
    assert (said.total, said.remaining_sentence()) == (Estimate(40, 40, 40), "Every row is decided.")


def test_where_the_features_cannot_see_errors_that_comes_first_and_there_is_no_count():
    features, labels = linear(300, scatter=18)
    with pytest.warns(UserWarning, match="too little to see most errors"):
        result = audit(features, corrupt(labels, "swap", 0.1, np.random.default_rng(0)))
    assert (result.estimated_errors, result.error_interval) == (None, None)
    assert "too little to see" in result.warnings[0]
    assert headline(result._ranking)[0].startswith("The features cannot see most errors")
    assert "labels are wrong" not in result._repr_html_()
    found = result._ranking.summary()
    assert (found["estimated_errors"], found["error_interval"], found["likely_errors"]) == (None, None, 0)


def test_the_intervals_hold_on_planted_errors_and_stay_narrow_on_strong_features():
    """A small version of benchmarks/intervals.py."""
    counts, lower_ends, remaining = [], [], []
    for seed, scatter in enumerate([1, 1, 3, 3, 5, 5, 7, 7, 9, 9, 20, 20]):
        rng, (features, truth) = np.random.default_rng(seed), linear(250, seed, scatter)
        truth = truth.round(1)
        labels = (
            corrupt(truth, "swap", 0.12, rng) if seed % 2 else mistype(truth, list(PlantedTypo), 0.06, rng)[0]
        )
        ranking, wrong = audit(features, labels)._ranking, labels != truth
        if (count := outlook(ranking).total) is not None:
            counts.append(count.low <= wrong.sum() <= count.high)
            assert scatter > 1 or count.high - count.low < 1.5 * wrong.sum()
        for top in (0, 20, 60):
            head = queue_order(ranking)[:top]
            sample = spot_check_rows(ranking, head, seed + top)
            queue, checked = (
                [(rows[wrong[rows]], "correct", via), (rows[~wrong[rows]], "keep", via)]
                for rows, via in ((head, "queue"), (sample, "spot check"))
            )
            before = outlook(ranking, *queue, spot_check=()).remaining
            lower_ends.append(before is None or before.low <= np.delete(wrong, head).sum())
            after = outlook(ranking, *queue, *checked, spot_check=sample.tolist()).remaining
            remaining.append(after.low <= np.delete(wrong, np.r_[head, sample]).sum() <= after.high)
    assert len(counts) >= 6
    assert min(map(np.mean, (counts, lower_ends, remaining))) >= 0.87
