import psutil
from helpers import eventually, people, save

from rnf_core import Audit
from rnf_core.detect.settings import Settings
from rnf_core.features.inputs import Inputs
from rnf_core.schema.survey import Plan
from rnf_core.server.jobs import cancel_job, find_job, start_job
from rnf_core.server.tasks import as_request

ENDLESS = {"protocol": {"repeats": 20, "sweep_noises": []}, "demo": None, "folder": "long"}


def ended(job_id):
    return eventually(lambda: (job := find_job(job_id)).state != "running" and job)


def test_a_job_saves_an_audit(workspace, tmp_path):
    people().to_csv(tmp_path / "in.csv", index=False)
    job = ended(
        start_job(
            "new_audit",
            {
                "request": as_request(Inputs(str(tmp_path / "in.csv"), Plan("age")), Settings()),
                "name": "mine",
            },
        ),
    )
    assert (job.state, job.result) == ("done", Audit.open("mine").id)
    assert set(Audit.open("mine").ranking.order[:10]) == set(range(10))


def test_bad_input_fails_with_its_message(workspace):
    job = ended(start_job("rescore", {"audit": "gone"}))
    assert job.state == "failed"
    assert "no longer there" in job.message


def test_cancel_stops_the_worker_and_its_children(workspace, tmp_path):
    audit = save(tmp_path / "in.csv")
    job_id = start_job("benchmark", ENDLESS | {"audit": audit.id})
    job = eventually(lambda: (job := find_job(job_id)).share > 0 and job)
    family = [psutil.Process(job.process), *psutil.Process(job.process).children(recursive=True)]
    cancel_job(job)
    _, alive = psutil.wait_procs(family, timeout=20)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    assert find_job(job_id).state == "cancelled"


def test_a_dead_worker_is_reported_and_can_be_run_again(workspace, tmp_path):
    audit = save(tmp_path / "in.csv")
    job = find_job(
        start_job("rescore", {"audit": audit.id, "request": as_request(audit.run.inputs, Settings("cdf"))}),
    )
    psutil.Process(job.process).kill()
    assert "stopped unexpectedly" in ended(job.id).message
    assert ended(start_job(job.kind, job.arguments)).state == "done"
    assert Audit.open("people").ranking.method == "cdf"


def test_a_double_click_starts_one_job_and_an_unknown_task_fails(monkeypatch):
    monkeypatch.setattr("rnf_core.server.jobs._DOUBLE_CLICK_SECONDS", 60)
    job_id = start_job("stores.no_such_task", {})
    assert start_job("stores.no_such_task", {}) == job_id
    assert "on our side" in ended(job_id).message
