"""The server's side of the review screen: it stores the browser's decisions and answers its questions.

It keeps no state of its own, so a refresh or a restart between two requests changes nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from rnf_core.audits.audit import Audit
from rnf_core.audits.cards import cards, details
from rnf_core.audits.queue import View, claim, view_rows
from rnf_core.base.errors import InputError
from rnf_core.findings.checks import band_name
from rnf_core.report.html import data_uri
from rnf_core.review.decisions import VERDICTS, Action, Decision, Via, standing
from rnf_core.review.stopping import remaining_errors

PAGE = 60
Message = dict[str, Any]


@dataclass(frozen=True)
class Desk:
    audit: Audit
    reviewer: str
    only: Sequence[int] | None = None

    def answer(self, request: Mapping[str, Any]) -> Message:
        """Decisions are stored first, and acknowledged only if that succeeded."""
        reply: Message = {"id": request["id"], "stored": []}
        try:
            events = request.get("events", ())
            if events:
                self.audit.record([decision for event in events for decision in self._decisions(event)])
            reply["stored"] = [event["id"] for event in events]
            return reply | self._questions(request)
        except InputError as error:
            return reply | {"error": str(error)}

    def _decisions(self, event: Mapping[str, Any]) -> list[Decision]:
        labels, decisions = self.audit.dataset.labels, []
        for row, value in event["items"]:
            if not 0 <= row < len(labels):
                raise InputError(f"There is no row {row}. Reload the page.")
            action, blind = event["action"], bool(event.get("blind"))
            if action == Action.CORRECT and blind and abs(value - labels[row]) <= self.audit.team.tolerance:
                action = Action.KEEP  # an independent answer this close confirms the label
            decisions.append(
                Decision(
                    event["id"],
                    row,
                    self.reviewer,
                    action,
                    value,
                    event.get("note", ""),
                    blind,
                    undoes=event.get("undoes"),
                    via=Via.QUEUE,
                )
            )
        return decisions

    def _questions(self, request: Mapping[str, Any]) -> Message:
        audit, reply = self.audit, Message()
        pages = request.get("pages", [])
        if "open" in request:
            view, reply["opened"] = self._open(request["open"])
            pages = [reply["opened"]["start"] // PAGE]
        elif request.get("view"):
            view = View(**request["view"])
        else:
            return reply
        ranking = audit.chosen_ranking(view.run)
        if pages or audit.team.overlap is not None:
            rows = view_rows(audit, view, self.reviewer, self.only)
            if audit.team.overlap is not None:
                reply["claimed"] = [
                    [p, int(rows[p])] for p in claim(audit.database, rows, self.reviewer, audit.team.overlap)
                ]
            paged = {number: rows[number * PAGE : (number + 1) * PAGE].tolist() for number in pages}
            reply["pages"] = [
                [number, cards(audit, ranking, part, self._hidden(part))] for number, part in paged.items()
            ]
        if audit.team.blind and (
            answered := [row for event in request.get("events", ()) for row, _ in event["items"]]
        ):
            reply["revealed"] = cards(audit, ranking, answered, self._hidden(answered))
        if wanted := request.get("details"):
            reply["details"] = details(audit, wanted, self.reviewer, self._hidden(wanted))
        if (row := request.get("enlarge")) is not None:
            reply["enlarged"] = data_uri(audit.pictures([row], large=True)[0])
        if request.get("status"):
            outcomes = audit.outcomes()
            remaining = remaining_errors(audit.ranking, outcomes)
            reply["status"] = asdict(remaining) | {
                "reviewed": len(outcomes),
                "rescored": view.run != audit.state.run,
                "team": asdict(audit.team),
            }
        return reply

    def _open(self, filters: Mapping[str, Any]) -> tuple[View, Message]:
        audit, log = self.audit, self.audit.log()
        view = View(audit.state.run, int(log["seq"].max()) if len(log) else 0, **filters)
        rows, ranking = view_rows(audit, view, self.reviewer, self.only), audit.ranking
        mine = log[
            (log["reviewer"] == self.reviewer)
            & log["action"].isin(VERDICTS)
            & ~log["undone"]
            & ~log["settles"]
        ]
        undecided = np.flatnonzero(~np.isin(rows[: len(mine) + 1], mine["row"]))
        bands: list[Message] = next(
            (check.figures["bands"] for check in ranking.checks if "bands" in check.figures), []
        )
        places = ranking.column("place")
        return view, {
            "view": asdict(view),
            "total": len(rows),
            "start": int(undecided[0]) if undecided.size else 0,
            "suspects": ranking.suspects,
            "team": asdict(audit.team),
            "verdicts": [
                [v.id, v.row, int(places[v.row]) + 1, v.action, None if np.isnan(v.value) else v.value]
                for v in mine.itertuples()
            ],
            "bands": [[b["from"], b["to"], band_name(b)] for b in bands],
            "reasons": sorted(
                set(ranking.rows["slip"].iloc[ranking.order[: min(ranking.suspects, 5_000)]]) - {""}
            ),
            "lists": {
                "spot check": bool(audit.state.spot_check),
                "conflicts": audit.has_pictures,
                "copies": audit.has_pictures,
                "unscored": ranking.scored < len(places),
            },
        }

    def _hidden(self, rows: list[int]) -> set[int]:
        if not self.audit.team.blind:
            return set()
        verdicts = standing(self.audit.log(rows))
        return set(rows) - set(
            verdicts.loc[
                (verdicts["reviewer"] == self.reviewer) & (verdicts["action"] != Action.UNSURE), "row"
            ]
        )
