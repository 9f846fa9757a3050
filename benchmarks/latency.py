"""How long the dashboard takes to answer, in Chromium. folders.py runs this."""

import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
import psutil

from rnf_core.audits.audit import Audit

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
    if abs(int(shown.replace(",", "")) - (totals := audit.ranking.totals).removed) >= totals.step:
        raise RuntimeError(f"The page shows {shown} rows removed, and the audit has {totals.removed:,}.")
    return {
        "γ step, ms": median(steps),
        "γ step, 95th percentile, ms": float(np.quantile(steps, 0.95)),
        "γ step, processor time in the page, ms": work,
    }


def dashboard_latency(folder: Path) -> pd.DataFrame:
    """For each audit of the workspace in this folder."""
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    from dashboard import Server, find_chromium, open_review, open_tune
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=120_000)
    times = {}
    with Server(folder) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(120_000)
        for audit in Audit.all(workspace=server.workspace):
            open_tune(page, server, audit.id)
            page.wait_for_timeout(2_000)
            own = times[audit.name] = _tune_times(page, audit)
            open_review(page, server, audit.id)
            page.wait_for_timeout(2_000)
            own |= _review_times(page)
            own["server MB"] = psutil.Process(server.process.pid).memory_info().rss / 1e6
    return pd.DataFrame(times)
