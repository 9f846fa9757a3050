"""The server's side of the review screen: it stores the browser's decisions and answers its questions.

It keeps no state of its own, so a refresh or a restart between two requests changes nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.audits.audit import Audit
from rnf_core.base.errors import InputError, one_of
from rnf_core.explain.ranking import Ranking
from rnf_core.report.html import data_uri
from rnf_core.review.decisions import VERDICTS, Action, Decision, Via, last_seen, standing
from rnf_core.screens.cards import cards, details, standings
from rnf_core.screens.queue import Show, View, claim, own_verdicts, view_rows
from rnf_core.screens.replies import Message, news, opening, status
from rnf_core.store.intake import RefusedError, reviewer_names

PAGE = 60
_BY_HAND = (Via.QUEUE, Via.SPOT_CHECK, Via.PICKED, Via.BULK)


@dataclass(frozen=True)
class ReviewBackend:
    """A visitor who has yet to give a name `only_looks`, and holds no rows."""

    audit: Audit
    reviewer: str
    only: Sequence[int] | None = None
    only_looks: bool = False

    def answer(self, request: Mapping[str, Any]) -> Message:
        """Decisions are stored first. Each is then `stored`, or `refused` with the reason.

        One that could not be stored for any other cause is not acknowledged, so the browser sends it again.
        """
        reply: Message = {"id": request["id"], "stored": [], "refused": []}
        try:
            backend = replace(self, reviewer=reviewer_names(self.audit, [self.reviewer])[self.reviewer])
            for event in request.get("events", ()):
                try:
                    backend._record(event)
                    reply["stored"].append(event["id"])
                except RefusedError as refusal:
                    reply["refused"].append({"id": event["id"], "why": refusal.reason})
            return reply | backend._questions(request)
        except InputError as error:
            return reply | {"error": str(error)}

    def _record(self, event: Mapping[str, Any]) -> None:
        """Each of its items is a row, a value and, where they differ, that row's own action."""
        items = event["items"]
        actions = [own[0] if own else event["action"] for _, _, *own in items]
        via = Via.BULK if len(items) > 1 else event.get("via", Via.QUEUE)
        if via not in _BY_HAND or not set(actions) <= {*VERDICTS, Action.NOTE, Action.UNDO}:
            raise RefusedError("The review screen sent something that is no decision. Reload the page.")
        note, blind, undoes = event.get("note", ""), bool(event.get("blind")), event.get("undoes")
        lines = [
            Decision(event["id"], row, self.reviewer, action, value, note, blind, undoes=undoes, via=via)
            for (row, value, *_), action in zip(items, actions, strict=True)
        ]
        if run := event.get("accepts"):
            lines = [_with_other_cells(line, self.audit.chosen_ranking(run)) for line in lines]
        self.audit.record(lines, seen=event.get("seen"), confirm=bool(event.get("confirmed")))

    def _questions(self, request: Mapping[str, Any]) -> Message:
        if not (request.get("view") or "open" in request):
            return {}
        audit, log, reply = self.audit, self.audit.log(), Message()
        pages, page = request.get("pages", []), request.get("page", 0)
        view = self._new_view(log, request["open"]) if "open" in request else View(**request["view"])
        ranking, team = audit.chosen_ranking(view.run), audit.team
        if team.blind:  # a list that is narrowed by the labels would give them away
            view = replace(view, direction="", band=None, pair=None, reason="")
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
        if team.blind and (answered := [row for e in request.get("events", ()) for row, *_ in e["items"]]):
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
        return View(self.audit.state.run, last_seen(log), **filters)

    def _hidden(self, log: pd.DataFrame, rows: list[int]) -> set[int]:
        if not self.audit.team.blind:
            return set()
        mine = own_verdicts(standing(log[log["row"].isin(rows)]), self.reviewer)
        return set(rows) - set(mine.loc[mine["action"] != Action.UNSURE, "row"])


def _with_other_cells(line: Decision, ranking: Ranking) -> Decision:
    """A suggestion is accepted whole. Its other cells come from the scoring, not from the browser."""
    is_suggested = line.row in ranking.rows.index and line.value == ranking.rows.at[line.row, "suggested"]
    return replace(line, cells=ranking.other_cells([line.row])[0]) if is_suggested else line
