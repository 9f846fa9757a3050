import os
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress

import pandas as pd
import psutil
import pytest
from helpers import album, people, rnf, summary, zipped

from rnf_core import InputError
from rnf_core.base import parallel
from rnf_core.base.parallel import on_cluster
from rnf_core.bench.runner import Protocol, load_tables, run_bench
from rnf_core.detect.settings import Settings
from rnf_core.features.inputs import Inputs
from rnf_core.schema.survey import Plan
from rnf_core.store.scored import Scored

distributed = pytest.importorskip("distributed", reason="needs the dask extra")


@contextmanager
def dask(*arguments):
    process = psutil.Popen(
        [sys.executable, "-m", "dask", *arguments, "--no-dashboard"], stderr=subprocess.DEVNULL
    )
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for each in (*process.children(recursive=True), process):
                each.kill()


@pytest.fixture
def scheduler():
    """Started as the docs start it. Its client is no default one, which a user's process would lack too."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with (
        dask(
            "scheduler", "--host", "127.0.0.1", "--port", str(port), "--dashboard-address", "127.0.0.1:0"
        ) as process,
        distributed.Client(f"tcp://127.0.0.1:{port}", timeout=90, set_as_default=False) as client,
    ):
        yield client, process


@pytest.fixture
def client(scheduler):
    client, _ = scheduler
    with dask(
        "worker", client.scheduler.address, "--host", "127.0.0.1", "--nworkers", "2", "--nthreads", "1"
    ):
        client.wait_for_workers(2, timeout=90)
        yield client


def tasks_run(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def test_folds_and_embedding_batches_give_the_same_result(client, tmp_path):
    people(6_500).to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / "photos.zip").write_bytes(zipped(album(70)))
    for name, options in (("table.csv", []), ("photos.zip", ["--image-model", "classical"])):
        before = sum(tasks_run(client).values())
        common = [tmp_path / name, "--label", "age", *options]
        summary(*common, "--out", tmp_path / "here.csv", "--workspace", tmp_path / "here")
        summary(
            *common,
            "--out",
            tmp_path / "there.csv",
            "--workspace",
            tmp_path / "there",
            "--scheduler",
            client.scheduler.address,
        )
        assert sum(tasks_run(client).values()) >= before + 3
        assert (tmp_path / "here.csv").read_bytes() == (tmp_path / "there.csv").read_bytes()


def test_a_folder_is_ranked_alike_on_a_cluster_that_loses_a_worker(client, tmp_path, monkeypatch):
    monkeypatch.setenv("RNF_MEMORY_CELLS", "8000")
    monkeypatch.setattr("rnf_core.io.parquet.folder.BATCH_ROWS", 300)
    people(2_400, 0).assign(part=0).to_parquet(tmp_path / "data", partition_cols=["part"])
    inputs, victims = Inputs(str(tmp_path / "data"), Plan("age")), [min(client.run(os.getpid).values())]

    def kill_one(share, step):
        if step.startswith("Scoring rows: 600"):
            psutil.Process(victims.pop()).kill()

    with on_cluster(client.scheduler.address):
        there = Scored.of_files(inputs, Settings(), progress=kill_one)
    here = Scored.of_files(inputs, Settings())
    assert not victims and sum(tasks_run(client).values()) >= 3
    assert (there.lines.place == here.lines.place).all() and there.lines.read().equals(here.lines.read())


def test_a_benchmark_survives_a_killed_worker(client, tmp_path):
    (tmp_path / "tables").mkdir()
    people().to_csv(tmp_path / "tables" / "people.csv", index=False)
    tables, protocol = (
        load_tables(tmp_path / "tables"),
        Protocol(
            rates=(0.1,),
            repeats=1,
            methods=("nof", "rnf", "auto"),
            models=("knn", "forest"),
            sweep_noises=(),
        ),
    )
    victim, killed_at = min(client.run(os.getpid).values()), []

    def kill_one(share, step):
        if share > 0.1 and not killed_at:
            psutil.Process(victim).kill()
            killed_at.append(share)

    with on_cluster(client.scheduler.address):
        run_bench(tables, protocol, tmp_path / "there", kill_one)
    run_bench(tables, protocol, tmp_path / "here")
    assert killed_at[0] < 0.5
    pd.testing.assert_frame_equal(
        *(
            pd.read_csv(tmp_path / place / "results.csv").drop(columns="seconds")
            for place in ("here", "there")
        )
    )


def test_no_workers_and_a_lost_scheduler_are_named(scheduler, tmp_path, monkeypatch):
    client, process = scheduler
    address = client.scheduler.address
    with monkeypatch.context() as impatient:
        impatient.setattr(parallel, "WORKER_SECONDS", 0.2)
        assert "has no workers" in rnf("audit", tmp_path / "any.csv", "--scheduler", address)[2]
    with (
        dask("worker", address, "--host", "127.0.0.1", "--no-nanny"),
        pytest.raises(InputError, match="was lost"),
        on_cluster(address),
    ):
        parallel.run_tasks(os.kill, [(process.pid, 9)])


@pytest.mark.parametrize("gathered", [True, False])
def test_losing_the_last_worker_ends_the_run(scheduler, monkeypatch, gathered):
    client, _ = scheduler
    address = client.scheduler.address
    with dask("worker", address, "--host", "127.0.0.1", "--no-nanny") as worker:
        client.wait_for_workers(1, timeout=90)
        monkeypatch.setattr(parallel, "WORKER_SECONDS", 0.5)
        with pytest.raises(InputError, match="lost its last worker"), on_cluster(address):
            if gathered:
                parallel.run_tasks(os.kill, [(worker.pid, 9)])
            else:  # as the benchmark waits
                own = parallel.cluster()
                for future in distributed.as_completed([own.submit(os.kill, worker.pid, 9)], loop=own.loop):
                    future.result()


def test_a_bad_address_is_named(tmp_path):
    assert (
        "No Dask scheduler answers"
        in rnf("audit", tmp_path / "any.csv", "--scheduler", "nonsense://127.0.0.1:1")[2]
    )
