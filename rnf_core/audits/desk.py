"""The server's side of the review screen: it stores the browser's decisions and answers its questions.

It keeps no state of its own, so a refresh or a restart between two requests changes nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.audits.audit import Audit
from rnf_core.audits.cards import cards, details, standings
from rnf_core.audits.desk_replies import Message, news, opening, status
from rnf_core.audits.queue import Show, View, claim, own_verdicts, view_rows
from rnf_core.base.errors import InputError, one_of
from rnf_core.report.html import data_uri
from rnf_core.review.decisions import Action, Decision, Via, standing

PAGE = 60


@dataclass(frozen=True)
class Desk:
    """A visitor who has yet to give a name `only_looks`, and holds no rows."""

    audit: Audit
    reviewer: str
    only: Sequence[int] | None = None
    only_looks: bool = False

    def answer(self, request: Mapping[str, Any]) -> Message:
        """Decisions are stored first, and acknowledged only if that succeeded."""
        reply: Message = {"id": request["id"], "stored": []}
        try:
            events = request.get("events", ())
            if events:
                repairs = self._repairs(events)
                self.audit.record([line for event in events for line in self._decisions(event, repairs)])
            reply["stored"] = [event["id"] for event in events]
            return reply | self._questions(request)
        except InputError as error:
            return reply | {"error": str(error)}

    def _decisions(self, event: Mapping[str, Any], repairs: Mapping[int, float]) -> list[Decision]:
        labels, blind, decisions = self.audit.labels, bool(event.get("blind")), []
        rows = [row for row, _ in event["items"]]
        if missing := [row for row in rows if not 0 <= row < len(labels)]:
            raise InputError(f"There is no row {missing[0]}. Reload the page.")
        via = Via.BULK if len(rows) > 1 else one_of(Via, event.get("via", Via.QUEUE), "via")
        repaired = repairs if event["action"] == Action.KEEP else {}
        for row, given in event["items"]:
            action, value = (Action.CORRECT, repaired[row]) if row in repaired else (event["action"], given)
            if action == Action.CORRECT and blind and self.audit.team.agree(value, labels[row]):
                action = Action.KEEP  # an independent answer this close confirms the label
            note, undoes = event.get("note", ""), event.get("undoes")
            decisions.append(
                Decision(event["id"], row, self.reviewer, action, value, note, blind, undoes=undoes, via=via)
            )
        return decisions

    def _repairs(self, events: Sequence[Mapping[str, Any]]) -> dict[int, float]:
        """To keep a row that a shared cause has repaired is to keep the repair."""
        kept = [row for event in events if event["action"] == Action.KEEP for row, _ in event["items"]]
        return {
            line.row: line.value
            for line in (self.audit.log(kept).itertuples() if kept else ())
            if line.via == Via.CAUSE and line.action == Action.CORRECT and not line.undone
        }

    def _questions(self, request: Mapping[str, Any]) -> Message:
        if not (request.get("view") or "open" in request):
            return {}
        audit, log, reply = self.audit, self.audit.log(), Message()
        pages, page = request.get("pages", []), request.get("page", 0)
        view = self._new_view(log, request["open"]) if "open" in request else View(**request["view"])
        ranking, team = audit.chosen_ranking(view.run), audit.team
        splits = team.overlap is not None and not self.only_looks
        if "open" in request or pages or splits:
            rows = view_rows(audit, log, view, self.reviewer, self.only)
        if "open" in request:
            reply["opened"] = opening(audit, log, view, rows, self.reviewer)
            pages = [page := reply["opened"]["start"] // PAGE]
        if splits:
            positions, takers = claim(audit.database, rows, self.reviewer, team.overlap or 0)
            near = rows[page * PAGE : (page + 2) * PAGE].tolist()
            reply["claimed"] = [[position, int(rows[position])] for position in positions]
            reply["takers"] = [[row, sorted(takers[row])] for row in near if row in takers]
        if pages:
            paged = {number: rows[number * PAGE : (number + 1) * PAGE].tolist() for number in pages}
            reply["pages"] = [
                [number, cards(audit, ranking, part, self._hidden(log, part))]
                for number, part in paged.items()
            ]
        changed = [row for number in pages for row in paged[number]]
        if "since" in request and "open" not in request:
            reply["news"] = news(log, request["since"], ranking, self.reviewer)
            changed += [row for row, _ in reply["news"]["verdicts"]]
        hidden = self._hidden(log, changed)
        found = standings(audit, log, set(changed) - hidden, self.reviewer)
        reply["standings"] = [[row, found.get(row)] for row in changed]
        if team.blind and (answered := [row for e in request.get("events", ()) for row, _ in e["items"]]):
            reply["revealed"] = cards(audit, ranking, answered, self._hidden(log, answered))
        if wanted := request.get("details"):
            reply["details"] = details(audit, log, wanted, self.reviewer, self._hidden(log, wanted))
        if (row := request.get("enlarge")) is not None:
            reply["enlarged"] = data_uri(audit.pictures([row], large=True)[0])
        if request.get("status"):
            reply["status"] = status(audit.tally) | {
                "rescored": view.run != audit.state.run,
                "team": asdict(team),
            }
        return reply

    def _new_view(self, log: pd.DataFrame, asked: Mapping[str, Any]) -> View:
        filters = dict(asked)
        # Only once the last sample is done, so that asking twice draws one.
        if filters.pop("draw", False) and np.isin(self.audit.state.spot_check, standing(log)["row"]).all():
            self.audit.add_spot_check()
        one_of(Show, filters.get("show", Show.RANKED), "show")
        return View(self.audit.state.run, int(log["seq"].max()) if len(log) else 0, **filters)

    def _hidden(self, log: pd.DataFrame, rows: list[int]) -> set[int]:
        if not self.audit.team.blind:
            return set()
        mine = own_verdicts(standing(log[log["row"].isin(rows)]), self.reviewer)
        return set(rows) - set(mine.loc[mine["action"] != Action.UNSURE, "row"])
