import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import decide, save

from rnf_core import InputError
from rnf_core.review.agreement import agreement, outcomes, reviewer_table
from rnf_core.review.decisions import Decision
from rnf_core.store.audit_database import AuditDatabase


@pytest.fixture
def audit(tmp_path):
    return save(tmp_path / "in.csv")


def test_a_resent_decision_is_stored_once_and_undo_restores_the_one_before(audit):
    decide(audit, 3, "keep")
    second = decide(audit, 3, "correct", 40)
    audit.record([second])
    assert audit.outcomes().loc[3].tolist() == ["correct", 40]
    decide(audit, 3, "undo", undoes=second.id)
    assert audit.outcomes().loc[3, "action"] == "keep"
    assert audit.log()["undone"].tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("verdicts", "action", "value"),
    [
        ([("keep", None), ("keep", None)], "keep", None),
        ([("keep", None), ("correct", 41)], "disputed", None),
        ([("remove", None), ("keep", None)], "disputed", None),
        ([("correct", 40), ("correct", 43)], "disputed", None),
        ([("correct", 40), ("correct", 42), ("correct", 41)], "correct", 41),
        ([("unsure", None), ("correct", 40)], "correct", 40),
        ([("unsure", None)], "unsure", None),
        ([("correct", 42.5), ("keep", 41.5)], "keep", None),  # blind answers on either side of the tolerance
        ([("keep", 41.5), ("correct", 42.5), ("correct", 43)], "correct", 42.5),
        ([("keep", 38.5), ("correct", 42.5)], "disputed", None),
        ([("keep", 38.5), ("keep", 42)], "keep", None),
    ],
)
def test_verdicts_combine(tmp_path, verdicts, action, value):
    store = AuditDatabase.create(tmp_path)
    store.record(Decision(str(n), 0, f"reviewer {n}", *verdict) for n, verdict in enumerate(verdicts))
    found = outcomes(store.log(), tolerance=2).loc[0]
    assert (found["action"], None if np.isnan(found["value"]) else found["value"]) == (action, value)
    store.record([Decision("ruling", 0, "reviewer 0", "correct", 7, settles=True)])
    assert outcomes(store.log(), tolerance=2).loc[0].tolist() == ["correct", 7]


def test_agreement_bias_and_spread(audit):
    labels = audit.dataset.labels
    for row, gap in enumerate([1, 3, 5]):
        decide(audit, row, "keep")
        decide(audit, row, "correct", labels[row] + gap, reviewer="bob")
    assert agreement(audit.log(), labels, tolerance=3) == (3, pytest.approx(2 / 3))
    assert reviewer_table(audit.log(), labels).to_numpy().tolist() == [
        ["ann", 3, 3, -3, 2],
        ["bob", 3, 3, 3, 2],
    ]


def test_ten_writers_lose_nothing(audit):
    with ThreadPoolExecutor(10) as pool:
        list(
            pool.map(
                lambda name: [decide(audit, row, "keep", reviewer=str(name)) for row in range(20)], range(10)
            )
        )
    assert len(audit.log().drop_duplicates(["row", "reviewer"])) == 200


def test_a_killed_writer_loses_nothing_that_it_acknowledged(audit):
    script = """import itertools, pathlib, sys
from rnf_core.review.decisions import Decision
from rnf_core.store.audit_database import AuditDatabase
for n in itertools.count():
    AuditDatabase(pathlib.Path(sys.argv[1])).record(Decision(str(n), row, "ann", "keep") for row in range(50))
    print(n, flush=True)"""
    with subprocess.Popen(
        [sys.executable, "-c", script, audit.folder], stdout=subprocess.PIPE, text=True
    ) as writer:
        acknowledged = [writer.stdout.readline().strip() for _ in range(20)]
        writer.kill()
        acknowledged += writer.stdout.read().split()
    stored = audit.log()["id"].value_counts()
    assert set(acknowledged) <= set(stored.index)
    assert set(stored) == {50}


def test_a_newer_format_is_refused_untouched(audit):
    with sqlite3.connect(audit.database.path) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer RNF Audit"):
        audit.log()
