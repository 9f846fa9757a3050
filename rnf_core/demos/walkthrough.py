"""RNF on a curve, one step at a time, for someone who has not read the paper."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from rnf_core.detect.contract import Problem
from rnf_core.detect.filters.committee import ask_committee
from rnf_core.detect.methods import METHODS, scorer
from rnf_core.detect.selection import Selection, curve_frame, select_ratio
from rnf_core.report.style import KEPT, NEUTRAL, REMOVED, SERIES, chart

_POINTS = 150
STEPS = {
    "Noisy labels": (
        "Each dot is a row. Some labels were pushed off the curve. We "
        "know which (the crosses); the filter does not."
    ),
    "Five models": (
        "The rows are dealt into five piles. Each pile gets its own small "
        "model, which predicts from the 3 nearest dots."
    ),
    "An interval": (
        "The lowest and highest of the five predictions form an interval. "
        "A right label usually lies in it or near it."
    ),
    "d and s": (
        "**d** is how far a label lies from the middle of its interval. **s** is half "
        "the interval's width: how much the models disagree there."
    ),
    "A ranking": (
        "Each row's noise is estimated as **d · √s**. Sorted by it, large corruptions gather at the front."
    ),
    "Choosing γ": (
        "Removing rows from the front lowers the noise quickly at first, and the sample "
        "size steadily. **γ** is where the gap between them is widest."
    ),
    "The result": "The first γ of the ranking is dropped.",
}


@dataclass(frozen=True)
class Walkthrough:
    x: np.ndarray
    labels: np.ndarray
    corrupted: np.ndarray
    predictions: np.ndarray
    noise: np.ndarray
    selection: Selection

    @classmethod
    def of(cls, share: float, size: float) -> "Walkthrough":
        """The same random draws at every setting, so that a slider changes only what it names."""
        rng, x = np.random.default_rng(3), np.linspace(-1, 1, _POINTS)
        corrupted = rng.permutation(_POINTS) < round(share * _POINTS)
        pushes = rng.choice([-1, 1], _POINTS) * rng.uniform(0.5, 1.5, _POINTS)
        labels = np.sin(3.5 * x) + rng.normal(0, 0.05, _POINTS) + corrupted * size * pushes
        problem = Problem.of(x[:, None], labels)
        noise = scorer("rnf")(problem).score
        predictions = ask_committee(problem, **METHODS["rnf"].defaults).predictions[0]
        return cls(x, labels, corrupted, predictions, noise, select_ratio(noise))

    @property
    def curve(self) -> pd.DataFrame:
        return curve_frame(self.selection.noise_level)

    def words(self, step: str) -> str:
        """The last step tells what became of these very rows."""
        if step != "The result":
            return STEPS[step]
        removed = self.selection.removed
        right = "Some right ones go" if (removed & ~self.corrupted).any() else "No right one goes"
        if not self.corrupted.any():
            return f"{STEPS[step]} No row is corrupted, so all that go are right: γ is not a count of errors."
        caught = removed[self.corrupted].mean()
        share = "All" if caught == 1 else "Most" if caught > 0.5 else "Only some" if caught else "None"
        return f"{STEPS[step]} {share} of the corrupted rows go. {right}. γ is not a count of errors."

    def ranking_figure(self) -> go.Figure:
        figure, order = chart("Rank", "d · √s", 400, bargap=0.1, barmode="overlay"), self.selection.order
        for name, rows, colour in (("Right", ~self.corrupted, KEPT), ("Corrupted", self.corrupted, REMOVED)):
            figure.add_bar(
                x=np.flatnonzero(rows[order]) + 1,
                y=self.noise[order][rows[order]],
                name=name,
                marker_color=colour,
            )
        return figure

    def scatter_figure(self, step: str) -> go.Figure:
        figure, low, high = (
            chart("Feature", "Label", 400),
            self.predictions.min(axis=0),
            self.predictions.max(axis=0),
        )
        if step == "Five models":
            for number, (line, colour) in enumerate(zip(self.predictions, SERIES, strict=False), 1):
                figure.add_scatter(
                    x=self.x, y=line, name=f"Model {number}", line={"color": colour, "width": 1.5}
                )
        if step in ("An interval", "d and s"):
            figure.add_scatter(
                x=np.r_[self.x, self.x[::-1]],
                y=np.r_[low, high[::-1]],
                name="Interval",
                fill="toself",
                mode="none",
                fillcolor=NEUTRAL,
                opacity=0.35,
            )
        if step == "d and s":
            row = self.selection.order[0]
            middle = (low[row] + high[row]) / 2
            far_edge = low[row] if self.labels[row] > middle else high[row]
            figure.add_scatter(
                x=self.x, y=(low + high) / 2, name="Middle", line={"color": NEUTRAL, "width": 1.5}
            )
            for name, end, colour in (("d", self.labels[row], SERIES[1]), ("s", far_edge, SERIES[0])):
                figure.add_scatter(
                    x=[self.x[row]] * 2,
                    y=[middle, end],
                    mode="lines",
                    line={"color": colour, "width": 5},
                    showlegend=False,
                )
                figure.add_annotation(
                    x=self.x[row],
                    y=(middle + end) / 2,
                    text=f"<b>{name}</b>",
                    xshift=14,
                    showarrow=False,
                    font={"color": colour, "size": 22},
                )
        marked = self.selection.removed if step == "The result" else self.corrupted
        names = ("Kept", "Removed") if step == "The result" else ("Right", "Corrupted")
        for name, rows, colour, symbol in zip(
            names, (~marked, marked), (KEPT, REMOVED), ("circle", "x"), strict=True
        ):
            figure.add_scatter(
                x=self.x[rows],
                y=self.labels[rows],
                name=name,
                mode="markers",
                marker={"color": colour, "symbol": symbol, "size": 8 if symbol == "x" else 6},
            )
        return figure
