"""Random sequences of a team's moves. After each, the counts, the cards and the cleaned file agree."""

import io
import uuid

import numpy as np
import pandas as pd
import pytest
from helpers import people, save

from rnf_core import Audit
from rnf_core.audits.desk import Desk
from rnf_core.audits.listing import Listing
from rnf_core.review.agreement import Team
from rnf_core.review.decisions import Decision, withdrawals
from rnf_core.score.settings import Settings

TABLE = people(40, wrong=4)
ROWS, NAMES = range(6), ("ann", "bob")  # few rows, so that reviewers meet on them
MOVES = {"decide": 8, "undo": 3, "settle": 3, "withdraw": 1, "rescore": 2, "move_gamma": 2, "reopen": 1}


class Review:
    """Makes each move in the audit, and keeps its own plain account of what was decided."""

    def __init__(self, audit, rng):
        self.audit, self.rng, self.gamma = audit, rng, None
        self.decisions, self.rulings = {name: [] for name in NAMES}, {}

    def verdict(self):
        action = str(self.rng.choice(["keep", "correct", "correct", "remove", "unsure"]))
        return action, float(self.rng.choice([200, 300])) if action == "correct" else None

    def send(self, name, **event):
        event["id"] = uuid.uuid4().hex
        for _ in range(2):  # as when the first reply is lost
            assert Desk(self.audit, name).answer({"id": "1", "events": [event]})["stored"] == [event["id"]]
        return event["id"]

    def decide(self, name):
        rows, verdict = self.rng.choice(ROWS, self.rng.integers(1, 4), replace=False).tolist(), self.verdict()
        sent = self.send(name, action=verdict[0], items=[[row, verdict[1]] for row in rows])
        self.decisions[name].append((sent, rows, verdict))

    def undo(self, name):
        if self.decisions[name]:
            sent, rows, _ = self.decisions[name].pop()
            self.send(name, action="undo", items=[[row, None] for row in rows], undoes=sent)

    def settle(self, name):
        row, verdict = int(self.rng.choice(ROWS)), self.verdict()
        if verdict[0] != "unsure":
            self.audit.record([Decision(uuid.uuid4().hex, row, name, *verdict, settles=True)])
            self.rulings[row] = verdict

    def withdraw(self, name):
        if self.rulings:
            self.audit.record(withdrawals(self.audit.log(), self.rulings.popitem()[0], name))

    def rescore(self, _):
        self.audit.rescore(Settings(str(self.rng.choice(["rnf", "discenn"]))))

    def move_gamma(self, _):
        self.gamma = float(self.rng.choice([0, 0.1, 0.5]))
        self.audit.set_gamma(self.gamma)

    def reopen(self, _):
        self.audit = Audit.open("people")

    def said(self, name):
        return {row: verdict for _, rows, verdict in self.decisions[name] for row in rows}

    def outcomes(self):
        result = {}
        for row in ROWS:
            if given := {self.said(name)[row] for name in NAMES if row in self.said(name)}:
                firm = given - {("unsure", None)} or given
                result[row] = firm.pop() if len(firm) == 1 else ("disputed", None)
        return result | self.rulings

    def check(self, name):
        expected, tally, listing = self.outcomes(), self.audit.tally, Listing.of(self.audit)
        actions = [action for action, _ in expected.values()]
        cleaned = pd.read_csv(io.BytesIO(self.audit.export("cleaned")), index_col="id")["age"].to_dict()
        ages = TABLE["age"].to_dict() | {row: value for row, (_, value) in expected.items() if value}
        assert cleaned == {row: age for row, age in ages.items() if expected.get(row) != ("remove", None)}
        assert tally.found == sum(cleaned.get(row) != age for row, age in TABLE["age"].items())
        assert tally.reviewed == len(expected) == listing.reviewed
        assert (tally.disputed, tally.unsure) == (actions.count("disputed"), actions.count("unsure"))
        assert self.gamma is None or tally.suspects == tally.gamma_rows == round(40 * self.gamma)

        reply = Desk(self.audit, name).answer({"id": "1", "open": {}, "status": True})
        cards, opened = reply["pages"][0][1], reply["opened"]
        suspects = [card["row"] for card in cards if card["rank"] <= opened["suspects"]]
        assert {card["row"]: card["label"] for card in cards} == TABLE["age"].to_dict()
        assert len(suspects) == tally.suspects == listing.suspects
        assert len(set(suspects) - set(expected)) == tally.undecided == reply["status"]["undecided"]
        mine = {v["row"]: (v["action"], v["value"]) for entry in opened["history"] for v in entry["verdicts"]}
        assert mine == self.said(name)
        # A card shows the reviewer's own verdict only where the file will follow it.
        standings = dict(reply["standings"])
        for row, (action, value) in expected.items():
            if row in self.rulings or mine.get(row, (action, value)) != (action, value):
                assert (f"{action} to {value:.0f}" if value else action) in standings[row]["short"].lower()
            else:
                assert standings[row] is None


@pytest.mark.parametrize("seed", range(2))
def test_the_counts_the_cards_and_the_cleaned_file_agree(tmp_path, seed):
    audit, rng = save(tmp_path / "in.csv", TABLE.to_csv(index=False)), np.random.default_rng(seed)
    audit.set_team(Team(1))
    review = Review(audit, rng)
    for move in rng.permutation(np.repeat(list(MOVES), list(MOVES.values()))):
        getattr(review, move)(str(rng.choice(NAMES)))
        review.check(str(rng.choice(NAMES)))
