import signal
import sqlite3
import subprocess
from contextlib import closing, suppress
from itertools import product

import numpy as np
import pandas as pd
import psutil
import pytest
from helpers import RNF, eventually, people, rnf, save
from scipy.stats import friedmanchisquare
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

from rnf_core.base.progress import silent
from rnf_core.bench import report, runner, statistics
from rnf_core.bench.models import GP_NOISES, GP_WIDTHS, predict
from rnf_core.bench.noise import PAPER_NOISES, corrupt
from rnf_core.bench.runner import bench_table
from rnf_core.bench.trial import compare_filters, paper_trial
from rnf_core.server import tasks


@pytest.mark.parametrize(
    ("noise", "deviation"),
    list(zip(PAPER_NOISES, [0.577, 0.866, 1, 1.5, 1.414, 2.121, 1.044, 1.158], strict=True)),
)
def test_noises_have_their_rate_and_size(noise, deviation):
    noisy = corrupt(np.zeros(50_000), noise, 0.4, np.random.default_rng(0))
    assert np.count_nonzero(noisy) == 20_000
    assert noisy[noisy != 0].std() == pytest.approx(deviation, rel=0.03)


def test_only_training_labels_are_corrupted_and_the_oracle_removes_those(tmp_path):
    data = bench_table(save(tmp_path / "in.csv").dataset)
    light, heavy = (paper_trial(*data, 200, "t", "normal-1", rate, 0) for rate in (0.1, 0.4))
    assert np.array_equal(light.test_labels, heavy.test_labels)
    assert (heavy.corrupted.sum(), heavy.truth.min(), heavy.truth.max()) == (56, -1, 1)
    lines = pd.DataFrame(compare_filters(heavy, ["nof", "oracle"], ["knn", "gp"])).set_index(
        ["method", "model"]
    )
    assert lines.loc["oracle", ["precision", "recall"]].eq(1).all(axis=None)
    assert (lines.loc["oracle", "mse"] < lines.loc["nof", "mse"]).all()


@pytest.mark.parametrize("scatter", [0.01, 0.3, 3])
def test_the_gaussian_process_is_scikit_learns_likeliest_on_the_grid(scatter):
    rng = np.random.default_rng(0)
    values, queries = rng.uniform(-1, 1, (2, 60, 3))
    labels = np.sin(3 * values[:, 0]) + values[:, 1] + rng.normal(5, scatter, 60)
    centred, fits = labels - labels.mean(), []
    for width, noise in product(GP_WIDTHS * 2 * values.var(axis=0).sum(), GP_NOISES):
        kernel = RBF(np.sqrt(width / 2)) + WhiteKernel(noise)
        signal = centred @ np.linalg.solve(kernel(values), centred) / len(labels)
        fits.append(GaussianProcessRegressor(signal * kernel, optimizer=None).fit(values, centred))
    best = max(fits, key=lambda fit: fit.log_marginal_likelihood_value_)
    assert predict("gp", values, labels, queries) == pytest.approx(labels.mean() + best.predict(queries))


def test_statistics_match_scipy_and_the_published_q():
    errors = np.random.default_rng(0).random((12, 3)) + np.array([0, 0.2, 0.5])
    results = pd.DataFrame(
        [
            {"table": t, "noise": "n", "rate": 0.1, "model": "knn", "method": m, "mse": errors[t, m]}
            for t, m in np.ndindex(12, 3)
        ]
    )
    assert statistics.ranks(results).p_value == pytest.approx(friedmanchisquare(*errors.T).pvalue)
    assert statistics.critical_difference(6, 15) == pytest.approx(2.850 * np.sqrt(42 / 90), rel=1e-3)


def results_of(methods, settings):
    lines = [
        f"wages,n,{rate / 10},0,{method},knn,{7 + place}\n"
        for place, method in enumerate(methods)
        for rate in range(settings)
    ]
    return statistics.read_results("".join(["table,noise,rate,repeat,method,model,mse\n", *lines]).encode())


@pytest.mark.parametrize("methods", [("rnf", "nof"), ("rnf", "cdf")])
@pytest.mark.parametrize("settings", [1, 5, 6])
def test_a_report_names_its_data_and_claims_only_what_was_run(methods, settings):
    page = report.report_bytes(results_of(methods, settings), None).decode()
    assert "Data: wages." in page
    assert ("as a share of the unfiltered" in page) == ("nof" in methods)
    assert ("Friedman p" in page) == (settings == 6) == ("to rule out chance" not in page)


def test_an_audit_is_benchmarked_as_reviewed(tmp_path, workspace, monkeypatch):
    audit = save(tmp_path / "in.csv", people(60).to_csv(index=False))
    audit.decide(range(8), "correct", people(60, wrong=0)["age"][:8])
    audit.decide([8, 9], "remove")
    monkeypatch.setattr(runner, "run_bench", lambda tables, *_: given.update(tables))
    given = {}
    tasks.benchmark(workspace, silent, {}, audit.id, None, "folder")
    assert given["people"][1].tolist() == people(60, wrong=0)["age"].drop([8, 9]).tolist()


def trials_done(folder):
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"file:{folder}/trials.sqlite?mode=ro", uri=True)) as db,
    ):
        return db.execute("SELECT count(*) FROM trials").fetchone()[0]
    return 0


def test_a_killed_run_resumes_to_the_same_results(tmp_path):
    (tmp_path / "tables").mkdir()
    people(60).to_csv(tmp_path / "tables" / "people.csv", index=False)
    command = ["bench", tmp_path / "tables", "--quick", "--method", "rnf", "--method", "cdf", "--out"]
    with subprocess.Popen([*RNF, *command, tmp_path / "killed"]) as run:
        eventually(lambda: trials_done(tmp_path / "killed") >= 2)
        for process in [psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)]:
            process.kill()
    assert run.returncode == -signal.SIGKILL
    assert not (tmp_path / "killed" / "results.csv").exists()

    assert [rnf(*command, tmp_path / out)[0] for out in ("killed", "whole")] == [0, 0]
    resumed, whole = (
        pd.read_csv(tmp_path / out / "results.csv").drop(columns="seconds") for out in ("killed", "whole")
    )
    assert len(whole) == 4 * 4 * 3 * 4  # noises, rates, filters with none, test models
    pd.testing.assert_frame_equal(resumed, whole, check_exact=True)
    report = (tmp_path / "whole" / "report.html").read_text("utf-8")
    assert all(
        part in report
        for part in (
            "Figure 1",
            "Figure 2",
            "Table 2",
            "Figure 3",
            "Figure 4",
            "Friedman p",
            "Noise rate 0.4",
        )
    )


def test_a_run_can_be_narrowed_to_one_filter(tmp_path):
    (tmp_path / "tables").mkdir()
    people(40).to_csv(tmp_path / "tables" / "people.csv", index=False)
    command = ["bench", tmp_path / "tables", "--quick", "--out", tmp_path, "--method", "cdf", "--repeats"]
    assert rnf(*command, "0")[0] == 2
    assert rnf(*command, "2")[0] == 0
    results = pd.read_csv(tmp_path / "results.csv")
    assert (set(results["method"]), set(results["repeat"])) == ({"nof", "cdf"}, {0, 1})
