"""Self-contained HTML pages: they load nothing, and every value is escaped."""

import base64
from typing import Any

import plotly.graph_objects as go
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from rnf_core.base.wording import counted, percent, shown


def render(name: str, **values: Any) -> bytes:
    return template(name).render(plotly=Markup(get_plotlyjs()), **values).encode()


def template(name: str) -> Template:
    environment = Environment(
        loader=PackageLoader("rnf_core.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {
        "shown": shown,
        "plot": _plot,
        "count": "{:,.0f}".format,
        "counted": counted,
        "share": percent,
        "data_uri": data_uri,
    }
    return environment.get_template(name)


def data_uri(jpeg: bytes | None) -> str | None:
    return None if jpeg is None else "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


def _plot(figure: go.Figure, width: int | None = None) -> Markup:
    """With a `width` it is a still picture, which the page's style can scale, and print."""
    clear = "rgba(0, 0, 0, 0)"
    figure.update_layout(template="plotly_white", paper_bgcolor=clear, plot_bgcolor=clear, width=width)
    config = {"displayModeBar": False, "staticPlot": width is not None, "responsive": width is None}
    return Markup(figure.to_html(full_html=False, include_plotlyjs=False, config=config))
