"""Self-contained HTML pages: they load nothing, and every value is escaped."""

from typing import Any

import plotly.graph_objects as go
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from rnf_core.base.wording import percent, shown


def render(template: str, **values: Any) -> bytes:
    environment = Environment(
        loader=PackageLoader("rnf_core.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {
        "shown": shown,
        "plot": _plot,
        "count": "{:,.0f}".format,
        "share": percent,
    }
    return environment.get_template(template).render(plotly=Markup(get_plotlyjs()), **values).encode()


def _plot(figure: go.Figure) -> Markup:
    figure.update_layout(template="plotly_white")
    return Markup(figure.to_html(full_html=False, include_plotlyjs=False, config={"displayModeBar": False}))
