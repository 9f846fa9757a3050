"""The benchmark's figures, and the report that holds them."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from rnf_core.base.errors import listed
from rnf_core.base.wording import counted
from rnf_core.bench import statistics
from rnf_core.bench.models import GP_ROWS
from rnf_core.bench.simulation import peak, simulate
from rnf_core.bench.titles import title, titled
from rnf_core.report.html import render
from rnf_core.report.peak_figure import curves_with_peak
from rnf_core.report.style import CHOSEN, NEUTRAL, SERIES, chart, plain

_MOST_NAMED = 20


def difference_diagram(ranks: statistics.Ranks) -> go.Figure:
    means = ranks.mean.to_numpy()
    figure = chart("Mean rank (1 is best)", height=90 + 28 * len(means), showlegend=False, margin={"t": 10})
    reaches = np.searchsorted(means, means + ranks.critical_difference, side="right") - 1
    cliques = [
        (first, last)
        for first, last in enumerate(reaches)
        if ranks.is_tested and last > max(first, reaches[:first].max(initial=0))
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
    names = [f"{plain(title(name))} {mean:.2f} " for name, mean in ranks.mean.items()]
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
        range=[min(0.8, means[0] - 0.45 * len(means)), len(means) + 0.2], tickvals=1 + np.arange(len(means))
    ).update_yaxes(visible=False, autorange="reversed")


def run_times(results: pd.DataFrame) -> go.Figure:
    seconds = results[results["seconds"] > 0].groupby("method")["seconds"].mean().sort_values()
    figure = chart("", "Seconds a run", 300, yaxis={"type": "log", "dtick": 1})
    return figure.add_bar(x=[plain(title(name)) for name in seconds.index], y=seconds, marker_color=SERIES[0])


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
            "tickmode": "auto",
            "automargin": True,
        },
    )
    errors = sweep.pivot_table("mse", "gamma", "model")
    for (model, error), colour in zip((errors / errors.iloc[0]).items(), SERIES, strict=False):
        figure.add_scatter(x=errors.index, y=error, name=title(model), line_color=colour)
    objective = sweep.groupby("gamma")["objective"].mean()
    figure.add_scatter(
        x=objective.index, y=objective, name="Objective", yaxis="y2", line={"color": CHOSEN, "dash": "dash"}
    )
    return figure.add_vline(x=objective.idxmax(), line={"color": CHOSEN, "width": 1})


def scope(results: pd.DataFrame) -> str:
    counts = ", ".join(counted(results[name].nunique(), name) for name in statistics.TRIAL)
    rows = results["train_rows"].max()
    size = f" At most {rows:,.0f} training rows a table." if rows > 0 else ""
    return f"Data: {listed(results['table'].unique(), _MOST_NAMED)}. {counts}.{size}"


def errors_heading(results: pd.DataFrame) -> str:
    """What the figures of `statistics.relative_errors` are."""
    is_relative = "nof" in set(results["method"])
    return "Test MSE, " + ("as a share of the unfiltered" if is_relative else "on labels scaled to [−1, 1]")


def finding(results: pd.DataFrame) -> str:
    """The result in a sentence or two; nothing where there is nothing to compare."""
    errors = statistics.relative_errors(results)["all"].drop("oracle", errors="ignore")
    if len(errors) < 2:
        return ""
    best = errors.index[0]
    if best == "nof":
        return "No filter lowers the mean test error here."
    gain = f", {1 - errors[best]:.0%} below no filtering" if "nof" in errors else ""
    sentence = f"{title(best)} gives the lowest mean test error{gain}."
    if (ranks := statistics.ranks(results)) and best in ranks.mean:
        if not ranks.is_tested:
            return f"{sentence} There are too few {ranks.unit}s to rule out chance."
        rivals = ranks.mean.drop(best)
        if close := [*rivals.index[rivals < ranks.mean[best] + ranks.critical_difference]]:
            sentence += f" By rank, it is not significantly ahead of {listed(map(title, close))}."
    return sentence


def report_bytes(results: pd.DataFrame, sweep: pd.DataFrame | None) -> bytes:
    subsets = {"Overall": results}
    subsets |= {title(model): part for model, part in results.groupby("model")}
    subsets |= {f"Noise rate {rate}": part for rate, part in results.groupby("rate")}
    ranked = {heading: ranks for heading, part in subsets.items() if (ranks := statistics.ranks(part))}
    simulation, correlations = simulate(), statistics.correlations(results)
    sweeps = () if sweep is None else sweep.groupby("noise")
    return render(
        "bench.html",
        scope=scope(results),
        gp_rows=GP_ROWS,
        errors_heading=errors_heading(results),
        finding=finding(results),
        errors=titled(statistics.relative_errors(results)),
        detection=titled(statistics.detection(results)),
        correlations=None if correlations is None else titled(correlations),
        simulation=curves_with_peak(simulation, peak(simulation)),
        sweeps={title(noise): sweep_figure(part) for noise, part in sweeps},
        diagrams={heading: (ranks, difference_diagram(ranks)) for heading, ranks in ranked.items()},
        times=run_times(results),
    )
