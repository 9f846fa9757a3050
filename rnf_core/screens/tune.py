"""What Tune's chart needs to follow γ in the browser, as plain JSON values. Its size does not grow with
the rows: it describes a few hundred cuts exactly, and any other cut when that is asked for."""

import io
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from rnf_core.audits.studies import Question
from rnf_core.base.wording import shown
from rnf_core.report.gain import Gain
from rnf_core.report.html import data_uri
from rnf_core.report.overview import Overview
from rnf_core.report.samples import samples
from rnf_core.review.decisions import FIRM, Action
from rnf_core.review.stopping import called_real
from rnf_core.schema.roles import Role
from rnf_core.store.saved import SavedAudit

EACH_SIDE = 8  # the most samples that the strip shows on each side of the cut
_PICTURE_SIDE, _VALUES, _LONGEST_VALUE = 128, 3, 40
Json = dict[str, Any]


def version(audit: SavedAudit) -> str:
    """A text that changes whenever a `Digest` would. γ is no part of it."""
    return f"{audit.id} {audit.state.run} {len(audit.database.log())} {audit.team.tolerance}"


class Digest:
    def __init__(self, audit: SavedAudit) -> None:
        self._audit, self._ranking = audit, audit.chosen_ranking().sampled()
        self._planted = list(audit.origin.planted.rows) if audit.origin.planted else []
        self._overview = Overview.of(self._ranking, self._planted)

    @cached_property
    def whole(self) -> Json:
        overview, cuts = self._overview, self._overview.cuts
        points = overview.points
        return {
            "label": self._audit.origin.label,
            "words": overview.names,
            "isClass": self._audit.label_type.is_class,
            "rows": overview.rows,
            "standsFor": self._audit.chosen_ranking().totals.scored / overview.rows,
            "chosen": overview.chosen,
            "asGood": overview.as_good,
            "span": overview.span,
            "edges": overview.bin_edges.tolist(),
            "bins": overview.bin_sizes.tolist(),
            "points": {"row": points.index.tolist(), **points.to_dict("list")},
            "planted": sorted(self._ranking.column("place")[self._planted].tolist()),
            "hasPictures": self._audit.has_pictures,
            "stops": self._stops(cuts),
            "cards": self._cards(np.r_[cuts - 1, cuts]),
        }

    def around(self, count: int) -> Json:
        """One cut, and the samples on both sides of it."""
        places = np.arange(count - EACH_SIDE, count + EACH_SIDE)
        return {"stops": self._stops(np.array([count])), "cards": self._cards(places)}

    def _stops(self, cuts: np.ndarray) -> list[Json]:
        curve = self._overview.curve.iloc[cuts].rename(columns={"noise_level": "noise"})
        stops = curve.filter(["noise", "low", "high"]).round(5).assign(count=cuts)
        if self._wrong_above is not None:
            stops["wrong"] = self._wrong_above[cuts].round(2)
        if self._reviewed_above[-1]:
            stops["reviewed"] = self._reviewed_above[cuts]
        stops["bins"] = self._overview.removed_by_bin(cuts).tolist()
        return stops.to_dict("records")

    @cached_property
    def _reviewed_above(self) -> np.ndarray:
        """How many of the first t rows someone has looked at. The export drops only the others."""
        ranking = self._ranking
        reviewed = np.r_[self._audit.outcomes().index, called_real(ranking, self._audit.log())]
        return np.r_[0, np.isin(ranking.order[: ranking.scored], reviewed).cumsum()]

    @cached_property
    def _wrong_above(self) -> np.ndarray | None:
        """How many wrong labels to expect among the first t rows. A verdict overrules the score."""
        if self._ranking.probability is None or self._ranking.error_interval is None:
            return None
        chance, actions = self._ranking.probability.copy(), self._audit.outcomes()["action"]
        firm = actions[actions.isin(FIRM)]
        chance[firm.index] = firm != Action.KEEP
        return np.r_[0, chance[self._ranking.order[: self._ranking.scored]].cumsum()]

    def _cards(self, places: np.ndarray) -> list[Json]:
        audit = self._audit
        rows = self._ranking.order[np.unique(places.clip(0, self._overview.rows - 1))]
        unused = {c.name for c in audit.encoding.columns if c.role in (Role.IGNORED, Role.PREDICTIONS)}
        names = [name for name in audit.encoding.shown_columns if name not in unused]
        names = [] if audit.has_pictures else names[:_VALUES]
        return [
            {
                "place": int(self._ranking.column("place")[sample.row]),
                "row": sample.row,
                "name": sample.name,
                "label": sample.label,
                "suggested": sample.suggested,
                "probability": sample.probability,
                "decision": sample.decision,
                "picture": sample.picture and _small(sample.picture),
                "values": [[name, _text(cell)] for name, cell in zip(names, cells, strict=True)],
            }
            for sample, cells in zip(
                samples(audit, rows), audit.cells.iloc[rows][names].astype(object).to_numpy(), strict=True
            )
        ]


def overlays(audit: SavedAudit) -> Json:
    """The curves that can be laid over the chart. One that has not been measured is None."""
    rnf, gain = audit.study(Question.RNF), Gain.of(audit)
    found: Json = {"gain": gain and {**gain.curve.to_dict("list"), "helped": gain.helped}}
    if audit.run.settings.method != "rnf":
        found["rnf"] = None if rnf is None else rnf.to_dict("list")
    return found


@lru_cache(maxsize=2_000)
def _small(jpeg: bytes) -> str | None:
    picture = Image.open(io.BytesIO(jpeg))
    picture.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
    picture.save(buffer := io.BytesIO(), "JPEG", quality=78)
    return data_uri(buffer.getvalue())


def _text(cell: Any) -> str:
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return ""
    return shown(float(cell)) if isinstance(cell, float | np.floating) else str(cell)[:_LONGEST_VALUE]
