"""A result as a notebook shows it. It is plain HTML and SVG, since notebooks strip or block scripts."""

import numpy as np
import pandas as pd

from rnf_core.explain.ranking import Ranking
from rnf_core.explain.summary import headline
from rnf_core.report.html import template
from rnf_core.report.overview import gamma_span
from rnf_core.report.style import CURVE_LINES
from rnf_core.review.decisions import described

_TOP, _CURVE_POINTS = 10, 200
_WIDTH, _HEIGHT = 480, 160


def notebook_html(
    ranking: Ranking, cells: pd.DataFrame, name: str = "", outcomes: pd.DataFrame | None = None
) -> str:
    top = ranking.table(cells.iloc[:, :0], min(_TOP, ranking.scored))
    decided = (
        {}
        if outcomes is None
        else {
            row: described(a, v, ranking.label_type.show)
            for row, a, v in outcomes[["action", "value"]].itertuples()
        }
    )
    span, even = gamma_span(ranking.gamma), ranking.sampled()
    last = min(even.scored - 1, int(span * even.scored))
    curve = even.curve.iloc[np.unique(np.r_[np.linspace(0, last, _CURVE_POINTS), even.count].astype(int))]
    across = curve["gamma"] / span * _WIDTH
    lines = [
        (
            title,
            colour,
            " ".join(map("{:.1f},{:.1f}".format, across, (1 - curve[column].clip(0, 1)) * _HEIGHT)),
        )
        for column, title, colour, _ in CURVE_LINES
    ]
    return template("notebook.html").render(
        name=name,
        headline=headline(ranking),
        ranking=ranking,
        decided=decided,
        suspects=list(zip(top.index, top.to_dict("records"), strict=True)),
        has_own_index=not cells.index.equals(pd.RangeIndex(len(cells))),
        chart={
            "width": _WIDTH,
            "height": _HEIGHT,
            "span": span,
            "cut": ranking.gamma / span * _WIDTH,
            "lines": lines,
        },
    )
