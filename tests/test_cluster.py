import os

import pandas as pd
import psutil
import pytest
from helpers import album, people, rnf, summary, zipped

from rnf_core.base.parallel import on_cluster
from rnf_core.bench.runner import Protocol, load_tables, run_bench

distributed = pytest.importorskip("distributed", reason="needs the dask extra")


@pytest.fixture
def client():
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        cluster.get_client() as client,
    ):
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


def test_a_benchmark_survives_a_killed_worker(client, tmp_path):
    (tmp_path / "tables").mkdir()
    people().to_csv(tmp_path / "tables" / "people.csv", index=False)
    tables, protocol = (
        load_tables(tmp_path / "tables"),
        Protocol(
            rates=(0.1, 0.3),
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


def test_a_bad_address_is_named(tmp_path):
    assert (
        "No Dask scheduler answers"
        in rnf("audit", tmp_path / "any.csv", "--scheduler", "nonsense://127.0.0.1:1")[2]
    )
