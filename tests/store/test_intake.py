"""Every way into the log passes the same checks."""

import io

import pandas as pd
import pytest
from helpers import decide, people, save
from spellings import SPELLINGS, spelt_people

from rnf_core import InputError
from rnf_core.base import permissions
from rnf_core.review.agreement import Team
from rnf_core.review.decisions import Decision, last_seen, withdrawals
from rnf_core.screens.review import ReviewBackend


@pytest.fixture
def audit(tmp_path):
    return save(tmp_path / "in.csv", people(60).to_csv(index=False))


@pytest.mark.parametrize("name", SPELLINGS)
def test_python_and_an_import_read_text_as_the_file_spells_it(tmp_path, name):
    audit, spelling = save(tmp_path / "in.csv", spelt_people(name)), SPELLINGS[name]
    text = spelling.write(spelling.value(37))
    audit.decide(0, "correct", text)
    audit.import_decisions(pd.DataFrame({"row": [1], "value": [text]}))
    assert audit.outcomes()["value"].tolist() == [spelling.value(37)] * 2
    cleaned = pd.read_csv(io.BytesIO(audit.export("cleaned")), sep=spelling.separator, dtype=str)
    assert cleaned["age"][:2].tolist() == [text] * 2


def test_names_that_differ_in_case_are_one_reviewer(audit):
    audit.decide(0, "keep", reviewer="Ann")
    audit.decide(0, "remove", reviewer=" ann ")
    audit.import_decisions(pd.DataFrame({"row": [1], "action": ["keep"], "reviewer": ["ANN"]}))
    assert audit.outcomes()["action"].tolist() == ["remove", "keep"]
    assert set(audit.decisions()["reviewer"]) == {"Ann"}
    assert len(ReviewBackend(audit, "aNN").answer({"id": "1", "open": {}})["opened"]["history"]) == 3


def test_the_labels_own_value_is_a_keep(audit):
    audit.decide(0, "keep", reviewer="ann")
    audit.decide(0, "correct", audit.labels[0], reviewer="bob")
    assert (audit.outcomes().loc[0, "action"], audit.tally.disputed, audit.tally.found) == ("keep", 0, 0)


def test_a_blind_answer_is_judged_by_todays_tolerance(audit):
    audit.set_team(Team(3, None, True))
    decide(audit, 20, "keep", audit.labels[20] + 2, blind=True)  # as earlier releases stored it
    decide(audit, 21, "correct", audit.labels[21] + 2, blind=True)
    assert audit.cleaning().changes.corrections == {}
    audit.set_team(Team(1, None, True))
    assert audit.cleaning().changes.corrections == {row: audit.labels[row] + 2 for row in (20, 21)}


def test_a_ruling_or_its_withdrawal_from_a_stale_page_is_refused(audit):
    audit.decide(0, "keep", reviewer="ann")
    audit.decide(0, "remove", reviewer="bob")
    seen = last_seen(audit.log())
    audit.record([Decision("first", 0, "cy", "keep", settles=True)], seen=seen)
    with pytest.raises(InputError, match=r"id 0000, because cy's ruling \(keep\) was made after"):
        audit.record([Decision("second", 0, "di", "remove", settles=True)], seen=seen)
    assert audit.record([Decision("first", 0, "cy", "keep", settles=True)], seen=seen) == 0
    audit.record([Decision("elsewhere", 1, "di", "remove", settles=True)], seen=seen)

    stale = audit.log()
    decide(audit, 0, "remove", reviewer="di", settles=True)
    with pytest.raises(InputError, match="di's ruling"):
        audit.record(withdrawals(stale, 0, "cy"), seen=last_seen(stale))


def test_a_reviewer_only_reviews(audit, monkeypatch):
    theirs = audit.decide(0, "keep", reviewer="bob")
    monkeypatch.setattr(permissions, "_caller_is_owner", lambda: False)
    audit.undo(audit.decide(1, "remove", reviewer="ann"), reviewer="ann")
    for deed in (
        lambda: audit.undo(theirs, reviewer="ann"),
        lambda: decide(audit, 0, "remove", settles=True),
        lambda: decide(audit, 0, "remove", via="cause", cause="site"),
        lambda: audit.import_decisions(pd.DataFrame({"row": [1], "action": ["keep"]})),
        lambda: audit.set_team(Team(9)),
        lambda: audit.set_gamma(0.5),
        *(lambda what=what: audit.export(what) for what in ("cleaned", "ranked", "report", "audit")),
        audit.rescore,
        audit.cleaned,
        audit.decisions,
        audit.delete,
    ):
        with pytest.raises(InputError, match="Only an owner"):
            deed()
    assert audit.outcomes()["action"].to_dict() == {0: "keep"}
