import numpy as np
import pandas as pd
import pytest
from helpers import decide, people, save

from rnf_core import Audit
from rnf_core.review.stopping import remaining_errors, spot_check_rows


@pytest.fixture
def audit(tmp_path):
    return save(tmp_path / "in.csv", people(400, wrong=40).to_csv(index=False), method="auto")


def verdicts(rows, action):
    return pd.DataFrame({"action": action, "value": np.nan}, index=rows)


def test_learning_trusts_verdicts_and_keeps_the_files_labels(audit, workspace):
    decide(audit, 0, "keep")
    decide(audit, 1, "correct", audit.dataset.labels[1] - 30)
    decide(audit, 2, "remove")
    audit.rescore(learn=True)
    after = Audit.open("people")
    assert set(after.ranking.order[:37]) == set(range(3, 40))
    assert np.array_equal(after.ranking.column("label"), audit.dataset.labels)
    assert after.outcomes()["action"].tolist() == ["keep", "correct", "remove"]


def test_the_estimate_follows_the_verdicts(audit):
    ranking, top = audit.ranking, audit.ranking.order[:20]
    confirmed, refuted = (remaining_errors(ranking, verdicts(top, action)) for action in ("correct", "keep"))
    assert confirmed.low <= 20 <= confirmed.high
    assert confirmed.in_next == pytest.approx(20, abs=3)
    assert refuted.expected < confirmed.expected


def test_a_spot_check_finds_errors_that_the_score_cannot_see(audit):
    ranking = audit.ranking
    sample = spot_check_rows(ranking, np.array([]), seed=0)
    assert ranking.column("place")[sample].min() >= ranking.suspects
    found = verdicts(ranking.order[:40], "correct")
    clean = remaining_errors(ranking, pd.concat([found, verdicts(sample, "keep")]))
    dirty = remaining_errors(
        ranking, pd.concat([found, verdicts(sample[:6], "correct"), verdicts(sample[6:], "keep")])
    )
    assert clean.high < 15 < dirty.low
