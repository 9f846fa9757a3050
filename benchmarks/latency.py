"""How long the dashboard takes to answer, in Chromium. speed.py runs this."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
import psutil
from sklearn.datasets import make_friedman1

from rnf_core.base.progress import silent
from rnf_core.bench.noise import corrupt
from rnf_core.data.dataset import Plan
from rnf_core.data.inputs import Inputs
from rnf_core.score.settings import Settings
from rnf_core.server.jobs import cancel_job, find_job, start_job
from rnf_core.server.tasks import as_request, new_audit, new_demo

# From the key to the first frame painted after the screen shows its effect.
_TIME_A_KEY = """async ([key, selector, attribute]) => {
    const roots = [...document.querySelectorAll('*')].map((node) => node.shadowRoot);
    const root = roots.find((each) => each?.querySelector('.desk'));
    const read = () => root.querySelector(selector)?.getAttribute(attribute);
    const [before, start] = [read(), performance.now()];
    window.dispatchEvent(new KeyboardEvent('keydown', { key }));
    do await new Promise(requestAnimationFrame); while (!read() || read() === before);
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now() - start;
}"""


def _median_of(page: Any, action: Callable[[], float], pause: int, times: int = 9) -> float:
    return median([page.wait_for_timeout(pause) or action() for _ in range(times)])


def _review_times(page: Any) -> dict[str, float]:
    def turn() -> float:
        return page.evaluate(_TIME_A_KEY, ["PageDown", ".card", "data-row"])

    return {
        "next card, ms": _median_of(
            page, lambda: page.evaluate(_TIME_A_KEY, ["k", ".focus", "data-row"]), 100, 41
        ),
        "page turn, ms": _median_of(page, turn, 700, 3),
        "page turn that must wait for the server, ms": _median_of(page, turn, 0, 3),
    }


def _gamma_step(page: Any) -> float:
    before, start = page.get_by_test_id("stMetric").all_inner_texts(), time.perf_counter()
    page.get_by_role("slider").press("PageUp")
    while page.get_by_test_id("stMetric").all_inner_texts() == before:
        page.wait_for_timeout(5)
    return 1000 * (time.perf_counter() - start)


def dashboard_latency() -> dict[str, float]:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    from dashboard import Server, find_chromium, open_review
    from playwright.sync_api import sync_playwright

    times = {}
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(Path(scratch)) as server,
        sync_playwright() as playwright,
    ):
        names = [new_demo(server.workspace, silent, "portraits")]
        for rows in (10_000, 1_000_000):
            values, truth = make_friedman1(rows, 10, noise=1, random_state=0)
            labels = corrupt(truth, "normal-1", 0.05, np.random.default_rng(0), truth.std())
            pd.DataFrame(values).add_prefix("x").assign(y=labels).round(4).to_parquet(
                path := Path(scratch, "table.parquet")
            )
            names.append(
                new_audit(
                    server.workspace,
                    silent,
                    as_request(Inputs(str(path), Plan("y")), Settings()),
                    f"{rows:,} rows",
                )
            )
        page = playwright.chromium.launch(executable_path=find_chromium()).new_page(
            viewport={"width": 1440, "height": 900}
        )
        for name in names:
            open_review(page, server, name)
            page.wait_for_timeout(2_000)
            times[name] = _review_times(page)
            page.goto(server.url("tune", audit=name))
            page.get_by_text("Label against prediction").wait_for()
            times[name]["γ step, ms"] = _median_of(page, lambda: _gamma_step(page), 1_000, 5)
            times[name]["server MB"] = psutil.Process(server.process.pid).memory_info().rss / 1e6

        job_id = start_job(server.workspace, "rescore", {"name": names[-1], "changes": {}, "learn": False})
        page.wait_for_timeout(6_000)
        job, start = find_job(server.workspace, job_id), time.perf_counter()
        cancel_job(server.workspace, job)
        while psutil.pid_exists(job.process):
            time.sleep(0.005)
        print(f"A running job stopped {time.perf_counter() - start:.2f} s after it was cancelled.")
    table = pd.DataFrame(times)
    print(table.round(0).to_string(), flush=True)
    ratios = (table[names[2]] / table[names[1]]).drop("server MB")
    return {
        f"1,000,000 rows over 10,000: {name.removesuffix(', ms')}": ratio for name, ratio in ratios.items()
    }
