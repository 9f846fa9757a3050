"""How long the dashboard takes to answer, in Chromium. speed.py runs this.

To save scoring time, the table is scored from a column of predictions, and the million rows are that table
and its ranking a hundred times over. The pages have as much to do either way.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import psutil
from sklearn.datasets import make_friedman1

from rnf_core.audits.audit import Audit
from rnf_core.bench.noise import corrupt
from rnf_core.demos.opening import run_demo
from rnf_core.detect.settings import Settings
from rnf_core.features.inputs import Inputs, prepare
from rnf_core.schema.survey import Plan
from rnf_core.server.jobs import cancel_job, find_job, start_job
from rnf_core.store.scored import Scored
from rnf_core.store.workspace import Workspace

_ROWS, _COPIES = 10_000, 100
# From the key to the first frame painted after the screen shows its effect.
_TIME_A_KEY = """async ([key, selector, attribute]) => {
    const roots = [...document.querySelectorAll('*')].map((node) => node.shadowRoot);
    const root = roots.find((each) => each?.querySelector(selector));
    const read = () => root.querySelector(selector)?.getAttribute(attribute);
    const [before, start] = [read(), performance.now()];
    window.dispatchEvent(new KeyboardEvent('keydown', { key }));
    do await new Promise(requestAnimationFrame); while (!read() || read() === before);
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now() - start;
}"""
# From each move of a held pointer to the first frame painted after it. Every move must change the samples.
_TIME_A_DRAG = """async (plot) => {
    const { left, top, width } = plot.getBoundingClientRect();
    const read = () => plot.getRootNode().querySelector('.kept .sample').dataset.row;
    const times = [];
    for (let step = 1; step <= 40; step++) {
        const [before, start] = [read(), performance.now()];
        const pointer = { clientX: left + (step * width) / 45, clientY: top };
        plot.dispatchEvent(new PointerEvent('pointermove', pointer));
        await new Promise(requestAnimationFrame);
        await new Promise((resolve) => setTimeout(resolve));
        times.push(performance.now() - start);
        if (read() === before) throw new Error('The samples did not follow the drag.');
    }
    return times;
}"""


def _times(page: Any, action: Callable[[], float], pause: int, times: int) -> list[float]:
    return [page.wait_for_timeout(pause) or action() for _ in range(times)]


def _review_times(page: Any) -> dict[str, float]:
    def decide() -> float:
        return page.evaluate(_TIME_A_KEY, ["k", ".focus", "data-row"])

    def turn() -> float:
        return page.evaluate(_TIME_A_KEY, ["PageDown", ".card", "data-row"])

    return {
        "next card, ms": median(_times(page, decide, 100, 41)),
        "page turn, ms": median(_times(page, turn, 700, 3)),
        "page turn that must wait for the server, ms": median(_times(page, turn, 0, 3)),
    }


def _tune_times(page: Any, audit: Audit) -> dict[str, float]:
    def busy() -> float:
        """Milliseconds of processor time in the page's main thread, which other programs do not inflate."""
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    page.get_by_role("slider").hover()
    page.mouse.down()
    before = busy()
    steps = page.locator(".curves").evaluate(_TIME_A_DRAG)
    work = (busy() - before) / len(steps)
    tools.detach()
    page.mouse.up()
    page.get_by_role("slider").press("Shift+ArrowRight")
    page.get_by_text("✓ Saved").wait_for()
    shown = page.locator(".tiles .noise dd").inner_text()
    if shown != f"{audit.ranking.count:,}":
        raise RuntimeError(f"The page shows {shown} rows removed, and the audit has {audit.ranking.count:,}.")
    return {
        "γ step, ms": median(steps),
        "γ step, 95th percentile, ms": float(np.quantile(steps, 0.95)),
        "γ step, processor time in the page, ms": work,
    }


def _table_audits(workspace: Workspace) -> list[Audit]:
    values, truth = make_friedman1(_ROWS, 10, random_state=0)
    rng = np.random.default_rng(0)
    labels = corrupt(truth + rng.normal(size=_ROWS), "normal-1", 0.05, rng, truth.std())
    table = pd.DataFrame(values).add_prefix("x").assign(predicted=truth, y=labels).round(4)
    table.to_parquet(path := workspace.scratch_folder() / "table.parquet")
    inputs = Inputs(str(path), Plan("y", predictions="predicted"))
    small = Scored.of_files(inputs, Settings(), workspace=workspace)
    audits = [Audit.create(small, f"{_ROWS:,} rows", workspace=workspace)]

    pd.concat([table] * _COPIES, ignore_index=True).to_parquet(path)
    rows = pd.concat([small.chosen.rows] * _COPIES, ignore_index=True)
    ranking = replace(
        small.chosen,
        rows=rows.assign(place=rows["place"] * _COPIES + rows.index // _ROWS),
        count=small.chosen.count * _COPIES,
        error_interval=[end * _COPIES for end in small.chosen.error_interval],
    )
    large = Scored(prepare(inputs, workspace.picture_cache), Settings(), ranking)
    return [*audits, Audit.create(large, f"{len(rows):,} rows", workspace=workspace)]


def dashboard_latency() -> dict[str, float]:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    from dashboard import Server, find_chromium, open_review, open_tune
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=120_000)
    times = {}
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(Path(scratch)) as server,
        sync_playwright() as playwright,
    ):
        audits = [run_demo("portraits", server.workspace), *_table_audits(server.workspace)]
        page = playwright.chromium.launch(executable_path=find_chromium()).new_page(
            viewport={"width": 1440, "height": 900}
        )
        page.set_default_timeout(120_000)
        for audit in audits:
            open_tune(page, server, audit.id)
            page.wait_for_timeout(2_000)
            own = times[audit.name] = _tune_times(page, audit)
            open_review(page, server, audit.id)
            page.wait_for_timeout(2_000)
            own |= _review_times(page)
            own["server MB"] = psutil.Process(server.process.pid).memory_info().rss / 1e6
        _time_a_cancel(server.workspace, audits[-1])
    table = pd.DataFrame(times)
    print(table.round(0).to_string(), flush=True)
    ratios = (table.iloc[:, 2] / table.iloc[:, 1]).drop("server MB")
    return {
        f"1,000,000 rows over 10,000: {name.removesuffix(', ms')}": ratio for name, ratio in ratios.items()
    }


def _time_a_cancel(workspace: Workspace, audit: Audit) -> None:
    with patch.dict(os.environ, RNF_WORKSPACE=str(workspace.root)):
        job_id = start_job("rescore", {"audit": audit.id})
        time.sleep(6)
        job, start = find_job(job_id), time.perf_counter()
        cancel_job(job)
    while psutil.pid_exists(job.process):
        time.sleep(0.005)
    print(f"A running job stopped {time.perf_counter() - start:.2f} s after it was cancelled.")
