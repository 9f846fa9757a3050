"""The benchmark's figures, and the report that holds them."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from rnf_core.bench import statistics
from rnf_core.bench.models import GP_ROWS, MODELS
from rnf_core.bench.simulation import peak, simulate
from rnf_core.export.figures import curves
from rnf_core.export.html import render
from rnf_core.export.style import CHOSEN, NEUTRAL, SERIES, chart, plain


def difference_diagram(ranks: statistics.Ranks) -> go.Figure:
    means = ranks.mean.to_numpy()
    figure = chart("Mean rank (1 is best)", height=90 + 28 * len(means), showlegend=False, margin={"t": 10})
    reaches = np.searchsorted(means, means + ranks.critical_difference, side="right") - 1
    cliques = [
        (first, last)
        for first, last in enumerate(reaches)
        if last > max(first, reaches[:first].max(initial=0))
    ]
    for number, (first, last) in enumerate(cliques):
        height = -1 - 0.35 * number
        figure.add_scatter(
            x=means[[first, last]],
            y=[height, height],
            mode="lines",
            line={"color": NEUTRAL, "width": 5},
            hoverinfo="skip",
        )
    for place, mean in enumerate(means):
        figure.add_shape(
            type="line",
            x0=mean,
            x1=mean,
            y0=-1 - 0.35 * len(cliques),
            y1=place,
            line={"color": NEUTRAL, "width": 1, "dash": "dot"},
        )
    names = [f"{plain(name)} {mean:.2f} " for name, mean in ranks.mean.items()]
    figure.add_scatter(
        x=means,
        y=np.arange(len(means)),
        text=names,
        mode="markers+text",
        textposition="middle left",
        marker={"color": SERIES[0], "size": 11},
        hoverinfo="skip",
    )
    return figure.update_xaxes(
        range=[1 - len(means) / 5, len(means) + 0.2], tickvals=1 + np.arange(len(means))
    ).update_yaxes(visible=False, autorange="reversed")


def run_times(results: pd.DataFrame) -> go.Figure:
    seconds = results[results["seconds"] > 0].groupby("method")["seconds"].mean().sort_values()
    figure = chart("", "Seconds a run", 300, yaxis={"type": "log", "dtick": 1})
    return figure.add_bar(x=[*map(plain, seconds.index)], y=seconds, marker_color=SERIES[0])


def sweep_figure(sweep: pd.DataFrame) -> go.Figure:
    figure = chart(
        "γ",
        "Test MSE over that at γ = 0",
        xaxis_tickformat=".0%",
        yaxis2={
            "title": "Objective",
            "overlaying": "y",
            "side": "right",
            "showgrid": False,
            "automargin": True,
        },
    )
    errors = sweep.pivot_table("mse", "gamma", "model")
    for (model, error), colour in zip((errors / errors.iloc[0]).items(), SERIES, strict=False):
        figure.add_scatter(x=errors.index, y=error, name=MODELS[str(model)], line_color=colour)
    objective = sweep.groupby("gamma")["objective"].mean()
    figure.add_scatter(
        x=objective.index, y=objective, name="Objective", yaxis="y2", line={"color": CHOSEN, "dash": "dash"}
    )
    return figure.add_vline(x=objective.idxmax(), line={"color": CHOSEN, "width": 1})


def scope(results: pd.DataFrame) -> str:
    counts = ", ".join(f"{name}s: {results[name].nunique()}" for name in statistics.TRIAL)
    rows = results["train_rows"].max()
    return f"{counts.capitalize()}." + (f" At most {rows:,.0f} training rows a table." if rows > 0 else "")


def report_bytes(results: pd.DataFrame, sweep: pd.DataFrame | None) -> bytes:
    subsets = {"Overall": results}
    subsets |= {MODELS.get(str(model), str(model)): part for model, part in results.groupby("model")}
    subsets |= {f"Noise rate {rate}": part for rate, part in results.groupby("rate")}
    ranked = {title: ranks for title, part in subsets.items() if (ranks := statistics.ranks(part))}
    simulation = simulate()
    return render(
        "bench.html",
        scope=scope(results),
        gp_rows=GP_ROWS,
        errors=statistics.relative_errors(results),
        detection=statistics.detection(results),
        correlations=statistics.correlations(results),
        simulation=curves(simulation, peak(simulation)),
        sweeps={} if sweep is None else {noise: sweep_figure(part) for noise, part in sweep.groupby("noise")},
        diagrams={title: (ranks, difference_diagram(ranks)) for title, ranks in ranked.items()},
        times=run_times(results),
    )
