"""Any sequence of a team's moves. After each, the cards, the counts, the report and the export agree.

RNF_SEQUENCES sets how many sequences are tried.
"""

import io
import os
import re
import uuid
from functools import cache
from html import unescape
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from helpers import save
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from planted_causes import CASES, TRUTH, planted
from spellings import SPELLINGS

from rnf_core import Audit, InputError
from rnf_core.audits.listing import Listing
from rnf_core.detect.settings import Settings
from rnf_core.export.choices import Unreviewed
from rnf_core.report import audit_report, html
from rnf_core.review.agreement import Team
from rnf_core.review.decisions import Decision, withdrawals
from rnf_core.screens.review import ReviewBackend

KINDS = {
    "pounds": "three decimals",
    "lenient": "decimal commas",
    "careless": "grouped",
    "backwards": "euros",
    "drift": "german thousands",
    "stuck": "percent",
    "slipped": "minutes",
}
ANSWERS = ["repair", "remove", "real", "mistake"]
KEEP, REMOVE, UNSURE = ((action, None) for action in ("keep", "remove", "unsure"))

names, choices = st.sampled_from(["ann", "bob"]), st.sampled_from(list(Unreviewed))
places = st.integers(0, 5)  # few rows, so that reviewers meet on them
verdicts = st.sampled_from(["keep", "remove", "unsure", "label", 50, 70])


class Review(RuleBasedStateMachine):
    """Makes each move in the audit, and keeps its own plain account by each row's id."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.choice, self.audit = folder, Unreviewed.LEAVE, None
        self.entries = []  # each has an id, a voice and its verdicts by row id, oldest first
        self.carried = 0  # so many of them came from an earlier version

    @initialize(case=st.sampled_from(list(KINDS)))
    def start(self, case):
        self.audit = Audit.from_bundle(io.BytesIO(bundle_with(case, KINDS[case])), "first")
        self.audit.set_team(Team(0))
        in_cause, self.spelling = CASES[case][0], SPELLINGS[KINDS[case]]
        self.ids = [f"p{row}" for row in (*in_cause[[15, 25, 35]], *np.setdiff1d(range(9), in_cause)[:3])]

    def teardown(self):
        if self.audit is not None:
            self.import_untouched_exports()
        for each in Audit.all():
            each.delete()

    # The account

    @property
    def labels(self):
        return dict(zip(self.audit.cells["id"], self.audit.labels, strict=True))

    def rows(self, ids):
        return [list(self.audit.cells["id"]).index(name) for name in ids]

    def present(self, places):
        return [self.ids[place] for place in places if self.ids[place] in self.labels]

    def verdict(self, said, name):
        if said in ("keep", "remove", "unsure"):
            return said, None
        return "correct", self.labels[name] if said == "label" else self.spelling.value(said)

    def voices(self):
        """By row id, the latest verdict of each voice."""
        found, labels = {}, self.labels
        for _, voice, given in self.entries:
            for name, (action, value) in given.items():
                found.setdefault(name, {})[voice] = KEEP if value == labels[name] else (action, value)
        return found

    def outcomes(self):
        result = {}
        for name, said in self.voices().items():
            firm = {said[voice] for voice in said.keys() - {"ruling", "cause"}} - {UNSURE}
            agreed = ("disputed", None) if len(firm) > 1 else next(iter(firm), said.get("cause", UNSURE))
            result[name] = said.get("ruling", agreed)
        return result

    # The moves

    @rule(name=names, chosen=st.sets(places, min_size=1, max_size=3), said=verdicts)
    def decide(self, name, chosen, said):
        given = {each: self.verdict(said, each) for each in self.present(chosen)}
        if given:
            items = [
                [row, value, action]
                for row, (action, value) in zip(self.rows(given), given.values(), strict=True)
            ]
            event = {"id": uuid.uuid4().hex, "action": items[0][2], "items": items, "confirmed": True}
            for spelt in (name, name.upper()):  # as when the first reply is lost
                assert ReviewBackend(self.audit, spelt).answer({"id": "1", "events": [event]})["stored"] == [
                    event["id"]
                ]
            self.entries.append((event["id"], name, given))

    @rule(name=names, place=places, said=verdicts)
    def import_a_line(self, name, place, said):
        for each in self.present([place]):
            action, value = self.verdict(said, each)
            sheet = pd.read_csv(io.BytesIO(self.audit.export("ranked")), dtype=str).set_index(
                "id", drop=False
            )
            sheet.loc[each, ["action", "value"]] = action, "" if value is None else self.spelling.write(value)
            sheet.to_csv(path := self.folder / "filled.csv", index=False)
            before = self.voices().get(each, {}).get(name)
            result = self.audit.import_decisions(path, reviewer=name, confirm=True)
            assert result.added + result.known + len(result.unmatched) == 1
            if result.added:
                self.entries.append((result.id, name, {each: (action, value)}))
            elif result.known:
                assert before == (KEEP if value == self.labels[each] else (action, value))

    @rule(name=names, place=places, said=verdicts.filter(lambda said: said != "unsure"))
    def settle(self, name, place, said):
        for each in self.present([place]):
            ruling = Decision(
                uuid.uuid4().hex, *self.rows([each]), name, *self.verdict(said, each), settles=True
            )
            self.audit.record([ruling], confirm=True)
            self.entries.append((ruling.id, "ruling", {each: self.verdict(said, each)}))

    @rule(place=places)
    def withdraw(self, place):
        for each in self.present([place]):
            self.audit.record(withdrawals(self.audit.log(), *self.rows([each]), "ann"))
            self.entries = [
                (n, v, {} if v == "ruling" and each in given else given) for n, v, given in self.entries
            ]

    @precondition(lambda self: any(state.is_open for state in self.audit.causes))
    @rule(name=names, answer=st.sampled_from(ANSWERS))
    def answer_a_cause(self, name, answer):
        cause = next(state.cause for state in self.audit.causes if state.is_open)
        ids, before = self.audit.cells["id"].to_numpy(), self.outcomes()
        if answer == "repair" and cause.repaired is None:
            with pytest.raises(InputError, match="no repair"):
                self.audit.decide_cause(cause.id, answer)
            return
        undecided = [row for row in cause.rows if before.get(ids[row], UNSURE) == UNSURE]
        if not undecided and answer in ("repair", "remove"):
            return
        singles = (
            set(self.audit.ranking.single_suspects) if self.audit.ranking.by_cause[cause.rows].any() else ()
        )
        given = {ids[row]: REMOVE for row in undecided} if answer == "remove" else {}
        if answer == "repair":
            repaired = pd.Series(cause.repaired, cause.rows).dropna()
            given = {
                ids[r]: ("correct", repaired[r]) for r in undecided if r in repaired and r not in singles
            }
            if not given:
                return
        self.entries.append((self.audit.decide_cause(cause.id, answer, reviewer=name), "cause", given))
        if answer != "mistake":
            assert all(
                cause.subject.lower() not in warning.lower()
                for warning in self.audit.current_ranking.warnings
            )
        if answer == "real":
            assert cause.id not in self.audit.export("ranked").decode()

    @precondition(lambda self: len(self.entries) > self.carried)
    @rule()
    def undo(self):
        self.audit.undo(self.entries.pop()[0])

    @rule(method=st.sampled_from(["auto", "rnf"]))
    def rescore(self, method):
        self.audit.rescore(Settings(method))

    @rule(gamma=st.sampled_from([None, 0, 0.05, 0.3]), choice=choices)
    def choose(self, gamma, choice):
        self.audit.set_gamma(gamma)
        self.choice = choice

    @rule(from_cleaned=st.booleans())
    def later_version(self, from_cleaned):
        content = self.audit.export("cleaned") if from_cleaned else self.audit.source
        header, first, *lines = content.decode().splitlines()
        new = re.sub(r"^\w+", f"p{1000 + len(Audit.all())}", first)
        (path := self.folder / "later.csv").write_text(
            "\n".join([header, new, first, *lines]) + "\n", "utf-8"
        )
        before, outcomes, voices = self.labels, self.outcomes(), self.voices()
        self.audit = self.audit.next_version(path, name=uuid.uuid4().hex, key="id")
        labels, entries = self.labels, []
        for name, said in voices.items():
            is_overruled = any(said[voice] != UNSURE for voice in said.keys() - {"cause"})
            for voice, verdict in said.items():
                is_outdated = name not in labels or (verdict == KEEP and labels[name] != before[name])
                if not is_outdated and not (voice == "cause" and is_overruled):
                    entries.append((None, voice, {name: verdict}))
            assert name in labels or outcomes[name] == REMOVE
        self.entries, self.carried = entries, len(entries)

    # What must hold

    @invariant()
    def everything_agrees(self):
        audit, expected, labels = self.audit, self.outcomes(), self.labels
        written = {name: value for name, (action, value) in expected.items() if action == "correct"}
        removed = {name for name, outcome in expected.items() if outcome == REMOVE}
        actions, tally = [action for action, _ in expected.values()], audit.tally
        assert (tally.found, tally.reviewed) == (len(written) + len(removed), len(expected))
        assert (tally.disputed, tally.unsure) == (actions.count("disputed"), actions.count("unsure"))
        assert Listing.of(audit).reviewed == tally.reviewed

        cleaned = self.cleaned()
        changed = {name for name, value in cleaned.items() if not np.isclose(value, labels[name], 1e-9)}
        gone = labels.keys() - cleaned.keys()
        assert changed & expected.keys() == written.keys() and gone & expected.keys() == removed
        assert [cleaned[name] for name in written] == pytest.approx(list(written.values()))
        assert len(gone - removed) == tally.left_to_gamma * (self.choice == "drop")
        assert changed == written.keys() or (self.choice == "suggest" and audit.ranking.method == "auto")

        self.check_report(tally, cleaned, changed, gone)
        self.check_cards(expected, tally)

    def cleaned(self):
        content = io.BytesIO(self.audit.export("cleaned", unreviewed=self.choice))
        table = pd.read_csv(content, sep=self.spelling.separator, dtype=str)
        assert ("weight" in table) == (self.choice == "weight")
        return dict(zip(table["id"], map(self.spelling.read, table["y"]), strict=True))

    def check_report(self, tally, cleaned, changed, gone):
        page = self.audit.export("report", unreviewed=self.choice).decode()
        text = " ".join(unescape(re.sub("<[^>]*>", " ", page)).split())
        assert tally.suspects_sentence() in text and tally.gamma_sentence() in text
        if changed or gone:
            assert f"Labels changed: {len(changed)}. Rows removed: {len(gone)}." in text
            assert re.search(r"(\d+) rows? changed", text)[1] == str(len(changed | gone))
        listed = re.findall(
            r'"name">id (\w+)</td><td class="number old">[^<]*</td><td class="number new">([^<]*)', page
        )
        assert bool(listed) == bool(changed or gone)
        for name, now in listed:
            assert now == ("removed" if name in gone else self.audit.style.show(cleaned[name]))
        if not (tally.undecided or tally.unsure or tally.disputed):
            assert "No suspect is waiting" in text

    def check_cards(self, expected, tally):
        """Once a reviewer has answered, or the row is settled for all, its card says what will be written."""
        voices = self.voices()
        for name in self.present(range(len(self.ids))):
            (row,), said = self.rows([name]), voices.get(name, {})
            for reviewer in said.keys() & {"ann", "bob"} or ["ann"] * bool(said):
                reply = ReviewBackend(self.audit, reviewer).answer({"id": "1", "open": {"first": row}})
                assert reply["opened"]["suspects"] == tally.suspects
                assert reply["pages"][0][1][0]["label"] == self.labels[name]
                own = {v["row"]: v for entry in reply["opened"]["history"] for v in entry["verdicts"]}.get(
                    row
                )
                action, value = expected[name]
                if standing := dict(reply["standings"])[row]:
                    assert action in standing["short"].lower() and standing["value"] == value
                else:
                    assert (own["action"], own["value"] if action == "correct" else None) == (action, value)

    @rule()
    def import_untouched_exports(self):
        for what in ("ranked", "decisions"):
            self.audit.export_to(path := self.folder / f"{what}.csv", what)
            if what == "ranked":
                with pytest.raises(InputError, match="holds no decisions"):
                    self.audit.import_decisions(path)
            elif len(self.audit.log()):
                again = self.audit.import_decisions(path, preview=True)
                assert (again.added, again.problems()) == (0, [])


@pytest.fixture(autouse=True)
def no_charts(monkeypatch):
    """Drawing the report's charts would take most of the time."""
    monkeypatch.setattr(html, "get_plotlyjs", str)
    monkeypatch.setattr(html, "_plot", lambda *_: "")
    monkeypatch.setattr(audit_report, "_figure", lambda *_: None)
    for chart in ("curves", "histogram", "label_against_prediction"):
        monkeypatch.setattr(audit_report.figures, chart, lambda *_: None)


@cache
def bundle_with(case, spelling):
    rows, change, kind, *_ = CASES[case]
    table = planted(rows, change)
    table.insert(0, "id", [f"p{row}" for row in range(len(TRUTH))])
    table.loc[[2, 8], "y"] *= 10
    with TemporaryDirectory() as folder:
        audit = save(Path(folder, "in.csv"), SPELLINGS[spelling].file(table, "y"), label="y", method="auto")
    assert [cause.kind for cause in audit.ranking.causes] == [kind]
    return audit.export("audit")


@pytest.mark.parametrize("case", KINDS)
def test_they_agree_after_every_answer_to_every_kind_of_cause(tmp_path, case):
    review = Review(tmp_path)
    review.start(case)
    review.decide("ann", {0, 3}, "keep")
    for answer, choice in zip(ANSWERS, np.roll(list(Unreviewed), list(KINDS).index(case)), strict=True):
        if len(review.entries) > 1:
            review.undo()
        review.answer_a_cause("bob", answer)
        review.choose(None, Unreviewed(choice))
        review.everything_agrees()
    review.import_untouched_exports()


def test_they_agree_after_any_sequence(tmp_path):
    examples = int(os.environ.get("RNF_SEQUENCES", 5))
    limits = settings(max_examples=examples, stateful_step_count=14, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Review(tmp_path), settings=limits)
