import json
import uuid

import numpy as np
import pandas as pd
import pytest
from helpers import decide, people, save

from rnf_core import Audit
from rnf_core.demos.clinics import clinics
from rnf_core.detect.settings import Settings
from rnf_core.review.agreement import Team
from rnf_core.screens.review import ReviewBackend


@pytest.fixture
def audit(tmp_path):
    return save(tmp_path / "in.csv")


def ask(workspace, reviewer, *events, **questions):
    """Through JSON, as the browser gets it; NaN would break there."""
    events = [
        {"id": uuid.uuid4().hex, "action": action, "items": [[row, value]], **more}
        for row, action, value, more in events
    ]
    reply = ReviewBackend(Audit.open("people"), reviewer).answer({"id": "1", "events": events, **questions})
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
        "texts",
        "row",
        "rank",
        "name",
        "place",
        "values",
        "picture",
        "copyOf",
    }
    assert {card["name"] for card in opened["pages"][0][1]} >= {"id 0000"}
    assert [opened["details"][0][key] for key in ("similar", "others", "notes")] == [[], [], []]

    label = people()["age"][0]
    answered = ask(
        workspace,
        "ann",
        (0, "correct", float(label + 1), {"blind": True}),
        view=opened["opened"]["view"],
        since=opened["opened"]["view"]["as_of"],
        details=[0],
    )
    assert dict(answered["news"]["verdicts"])[0]["action"] == "keep"
    assert answered["revealed"][0]["label"] == label
    assert answered["details"][0]["others"] == ["bob: correct to 33"]
    assert audit.log().iloc[-1][["action", "value"]].tolist() == ["keep", label + 1]


def test_a_decision_that_cannot_be_stored_is_not_acknowledged(audit):
    backend = ReviewBackend(audit, "ann")
    audit.database.path.write_bytes(b"no longer a database" * 99)
    reply = backend.answer({"id": "1", "events": [{"id": "a", "action": "keep", "items": [[0, None]]}]})
    assert reply["stored"] == []
    assert "Cannot use" in reply["error"]


def test_a_row_that_was_asked_for_leads_and_the_way_to_each_row_is_stored(audit, workspace):
    last, order = int(audit.ranking.order[-1]), audit.ranking.order.tolist()
    assert rows_of(ask(workspace, "ann", open={"first": last}))[:3] == [last, *order[:2]]
    ask(workspace, "ann", (last, "keep", None, {"via": "picked"}), (order[0], "keep", None, {}))
    ask(workspace, "ann", (0, "keep", None, {"items": [[7, None], [8, None]], "via": "queue"}))
    assert audit.log()["via"].tolist() == ["picked", "queue", "bulk", "bulk"]


def test_a_spot_check_is_drawn_again_only_once_it_is_done(audit, workspace):
    first, again = (
        rows_of(ask(workspace, "ann", open={"show": "spot check", "draw": True})) for _ in range(2)
    )
    assert (len(first), again) == (30, first)
    audit.decide(first, "keep", reviewer="ann")
    more = ask(workspace, "ann", open={"show": "spot check", "draw": True})["opened"]
    assert (more["total"], more["start"]) == (60, 30)


def test_a_visitor_with_no_name_holds_no_rows_and_others_see_whose_are_whose(audit, workspace):
    audit.set_team(Team(1, 0, False))
    assert "claimed" not in ReviewBackend(audit, "me", only_looks=True).answer({"id": "1", "open": {}})
    ann, bob = (ask(workspace, name, open={}) for name in ("ann", "bob"))
    assert [position for position, _ in ann["claimed"]] == list(range(15))
    assert bob["takers"] == [[row, ["ann"]] for _, row in ann["claimed"]]


def test_carried_rows_are_in_nobodys_queue_unless_they_are_open(audit, workspace):
    firm, unsure, disputed = audit.ranking.order[:3].tolist()
    for row, action, name in [(firm, "remove", "ann"), (unsure, "unsure", "ann"), (disputed, "keep", "ann")]:
        decide(audit, row, action, reviewer=name, via="carried")
    decide(audit, disputed, "remove", reviewer="cy", via="carried")
    reply = ask(workspace, "bob", open={})
    assert (rows_of(reply)[:2], reply["opened"]["takenSuspects"]) == ([unsure, disputed], 1)
    assert firm in rows_of(ask(workspace, "bob", open={"decision": "remove"}))


def test_cards_follow_the_files_style_and_name_rows_as_the_user_finds_them(tmp_path, workspace):
    table = people(60, wrong=2).drop(columns="id")
    table["age"] = [f"{age * 120.5:,.2f}".translate(str.maketrans(",.", ".,")) for age in table["age"]]
    save(tmp_path / "in.csv", "Prices\n\n" + table.to_csv(index=False, sep=";"))
    card = next(card for card in ask(workspace, "ann", open={})["pages"][0][1] if card["row"] == 0)
    assert (card["name"], card["text"]["label"]) == ("line 4", table["age"][0].replace(",00", ""))
    assert card["text"]["suggested"] in card["reason"]
    assert float(card["text"]["suggested"].replace(".", "").replace(",", ".")) == card["suggested"]


def test_a_repaired_cause_leaves_the_queue_but_for_a_second_fault(tmp_path, workspace):
    clinics(tmp_path, np.random.default_rng(0))
    table = pd.read_csv(tmp_path / "clinics.csv")
    label = "weight"
    twice = int(table.index[table["site"] == "C"][0])
    table.loc[twice, label] *= 10
    audit = save(tmp_path / "in.csv", table.to_csv(index=False), label=label, method="auto")
    (cause,) = audit.ranking.causes
    singles = audit.ranking.single_suspects.tolist()
    assert rows_of(ask(workspace, "ann", open={}))[: len(singles)] == singles

    decision = audit.decide_cause(cause.id, "repair", reviewer="ann")
    ann, bob = (ask(workspace, name, open={}) for name in ("ann", "bob"))
    assert [(entry["id"], entry["verdicts"]) for entry in ann["opened"]["history"]] == [(decision, [])]
    assert twice in singles
    assert set(rows_of(bob)) & set(cause.rows) == set(singles) & set(cause.rows)
    assert audit.tally.undecided == len(singles) == bob["opened"]["suspects"] - bob["opened"]["takenSuspects"]

    assert twice not in audit.outcomes().index and dict(bob["standings"])[twice] is None
    repaired = ask(workspace, "bob", open={"first": int(cause.rows[1])})
    standing = dict(repaired["standings"])[cause.rows[1]]
    assert standing["value"] == standing["repaired"] == audit.cleaned()[label][cause.rows[1]]

    # A key that was pressed before the repair was known would put the pounds back.
    stale = ask(workspace, "bob", (int(cause.rows[1]), "keep", None, {"seen": 0}))
    assert stale["stored"] == [] and "ann's decision (correct to" in stale["refused"][0]["why"]
    assert audit.outcomes().loc[cause.rows[1], "value"] == standing["value"]


def test_a_card_draws_its_subjects_history(tmp_path, workspace):
    visits = pd.DataFrame([(f"P{n}", day, 50 + 3 * n + day) for n in range(12) for day in range(1, 7)])
    content = visits.to_csv(index=False, header=["patient", "day", "weight"])
    save(tmp_path / "in.csv", content, label="weight")
    history = ask(workspace, "ann", open={}, details=[8])["details"][0]["history"]
    assert history["title"] == "patient P1 by day"
    assert [(point["when"], point["text"]) for point in history["points"]] == [
        (str(day), str(53 + day)) for day in range(1, 7)
    ]


def test_a_wild_value_is_stored_only_once_it_was_asked_about_and_holds_up_no_other(audit, workspace):
    reply = ask(workspace, "ann", (0, "correct", 1720, {}), (1, "keep", None, {}))
    assert reply["refused"][0]["why"] == "1720 is far outside the usual range. Nothing was recorded."
    assert audit.outcomes().index.tolist() == [1]
    ask(workspace, "ann", (0, "correct", 1720, {"confirmed": True}))
    assert audit.outcomes().loc[0, "value"] == 1720


def test_a_row_that_one_reviewer_is_unsure_of_goes_to_another(audit, workspace):
    audit.set_team(Team(1, 0))
    first = ask(workspace, "ann", open={})["claimed"][0][1]
    mine = ask(workspace, "ann", (first, "unsure", None, {}), open={})["claimed"]
    assert first not in [row for _, row in mine] and len(mine) == 15
    assert first in [row for _, row in ask(workspace, "bob", open={})["claimed"]]


def test_a_blind_list_tells_nothing_of_other_labels(audit, workspace):
    audit.set_team(Team(2, None, True))
    whole = ask(workspace, "ann", open={})["opened"]
    assert (whole["bands"], whole["reasons"]) == ([], [])
    for narrowed in ({"band": [18, 25]}, {"direction": "too high"}):
        assert ask(workspace, "ann", open=narrowed)["opened"]["total"] == whole["total"]
    answered = ask(workspace, "ann", (0, "correct", 30, {"blind": True}), open={}, details=[0])
    assert answered["revealed"][0]["label"] and answered["details"][0]["similar"] == []


def test_look_alikes_show_what_will_be_written_and_mark_suspects(tmp_path, workspace):
    table = people().astype({"age": float})
    table.loc[[0, 1, 2], ["tenure", "pulse", "town"]] = table.loc[50, ["tenure", "pulse", "town"]].to_numpy()
    table.loc[[0, 1, 2], ["tenure", "age"]] += np.array([[0.1, 200], [0.2, 300], [-0.1, 400]])
    audit = save(tmp_path / "in.csv", table.to_csv(index=False), method="auto")
    audit.decide(0, "correct", 44)
    audit.decide(1, "remove")
    similar = {
        row["name"]: row for row in ask(workspace, "ann", open={}, details=[50])["details"][0]["similar"]
    }
    assert [similar[f"id 000{row}"]["mark"] for row in range(3)] == ["corrected", "removed", "suspect"]
    assert similar["id 0000"]["label"] == "44"


def test_imported_decisions_are_in_nobodys_queue(audit, workspace):
    first = int(audit.ranking.order[0])
    audit.import_decisions(pd.DataFrame({"row": [first], "action": ["remove"]}))
    assert first not in rows_of(ask(workspace, "me", open={}))
    shown = ask(workspace, "me", open={"decision": "remove"})
    assert dict(shown["standings"])[first]["short"] == "Imported: remove"
