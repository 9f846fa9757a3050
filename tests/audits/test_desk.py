import json
import uuid

import pytest
from helpers import decide, people, save

from rnf_core import Audit
from rnf_core.audits.desk import Desk
from rnf_core.review.agreement import Team
from rnf_core.score.settings import Settings


@pytest.fixture
def audit(tmp_path):
    return save(tmp_path / "in.csv", method="auto")


def ask(workspace, reviewer, *events, **questions):
    """Through JSON, as the browser gets it; NaN would break there."""
    events = [
        {"id": uuid.uuid4().hex, "action": action, "items": [[row, value]], **more}
        for row, action, value, more in events
    ]
    reply = Desk(Audit.open("people"), reviewer).answer({"id": "1", "events": events, **questions})
    return json.loads(json.dumps(reply, allow_nan=False))


def rows_of(reply):
    return [card["row"] for card in reply["pages"][0][1]]


def test_opens_at_the_reviewers_first_undecided_row(audit, workspace):
    for row in audit.ranking.order[:65].tolist():
        decide(audit, row, "keep")
    mine, theirs = (ask(workspace, name, open={}) for name in ("ann", "bob"))
    assert (mine["opened"]["start"], theirs["opened"]["start"]) == (65, 0)
    assert rows_of(mine) == audit.ranking.order[60:120].tolist()


def test_filters(audit, workspace):
    decide(audit, 2, "remove")
    assert rows_of(ask(workspace, "ann", open={"decision": "remove"})) == [2]
    cards = ask(workspace, "ann", open={"direction": "too low", "band": [20, 30]})["pages"][0][1]
    assert cards
    assert all(20 <= card["label"] <= min(30, card["suggested"]) for card in cards)


def test_the_queue_holds_still_through_decisions_and_a_rescore(audit, workspace):
    opened = ask(workspace, "ann", open={"decision": "undecided"})
    decide(audit, rows_of(opened)[0], "keep")
    audit.rescore(Settings("discenn"))
    later = ask(workspace, "ann", view=opened["opened"]["view"], pages=[0], status=True)
    assert rows_of(later) == rows_of(opened)
    assert later["status"]["rescored"]
    assert len(Audit.open("people").outcomes()) == 1


@pytest.mark.parametrize(("overlap", "least", "most"), [(0, 0, 0), (0.3, 40, 80), (1, 200, 200)])
def test_a_split_queue_covers_every_row_with_the_chosen_overlap(audit, workspace, overlap, least, most):
    audit.set_team(Team(1, overlap, False))
    replies = {name: ask(workspace, name, open={}) for name in ("ann", "bob", "cy")}
    view = replies["ann"]["opened"]["view"]
    while any(reply["claimed"] for reply in replies.values()):
        for name, reply in replies.items():
            replies[name] = ask(
                workspace, name, *((row, "keep", None, {}) for _, row in reply["claimed"][:9]), view=view
            )
    counts = audit.log()["row"].value_counts()
    assert (len(counts), counts.max() <= 2) == (200, True)
    assert least <= (counts == 2).sum() <= most


def test_blind_cards_hold_no_label_until_answered(audit, workspace):
    audit.set_team(Team(2, None, True))
    decide(audit, 0, "correct", 33, reviewer="bob", note="looks 33")
    opened = ask(workspace, "ann", open={}, details=[0])
    assert {key for card in opened["pages"][0][1] for key in card} == {
        "row",
        "rank",
        "values",
        "picture",
        "copyOf",
    }
    assert [opened["details"][0][key] for key in ("similar", "others", "notes")] == [[], [], []]

    label = people()["age"][0]
    answered = ask(
        workspace,
        "ann",
        (0, "correct", float(label + 1), {"blind": True}),
        view=opened["opened"]["view"],
        details=[0],
    )
    assert answered["revealed"][0]["label"] == label
    assert answered["details"][0]["others"] == ["bob: correct to 33"]
    assert audit.log().iloc[-1][["action", "value"]].tolist() == ["keep", label + 1]


def test_a_decision_that_cannot_be_stored_is_not_acknowledged(audit):
    desk = Desk(audit, "ann")
    audit.database.path.write_bytes(b"no longer a database" * 99)
    reply = desk.answer({"id": "1", "events": [{"id": "a", "action": "keep", "items": [[0, None]]}]})
    assert reply["stored"] == []
    assert "Cannot use" in reply["error"]
