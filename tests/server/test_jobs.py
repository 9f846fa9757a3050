import psutil
from helpers import eventually, people, save

from rnf_core.server.jobs import cancel_job, find_job, start_job

ENDLESS = {"protocol": {"repeats": 20, "sweep_noises": []}, "name": "people", "demo": None, "folder": "long"}


def ended(workspace, job_id):
    return eventually(lambda: (job := find_job(workspace, job_id)).state != "running" and job)


def test_a_job_saves_an_audit(workspace, tmp_path):
    people().to_csv(tmp_path / "in.csv", index=False)
    job = ended(
        workspace,
        start_job(
            workspace,
            "new_audit",
            {"request": {"data": str(tmp_path / "in.csv"), "label": "age"}, "name": "mine"},
        ),
    )
    assert (job.state, job.result) == ("done", "mine")
    assert set(workspace.open("mine").ranking.order[:10]) == set(range(10))


def test_bad_input_fails_with_its_message(workspace):
    job = ended(workspace, start_job(workspace, "rescore", {"name": "gone", "changes": {}, "learn": False}))
    assert job.state == "failed"
    assert "no audit 'gone'" in job.message


def test_cancel_stops_the_worker_and_its_children(workspace, tmp_path):
    save(tmp_path / "in.csv")
    job_id = start_job(workspace, "benchmark", ENDLESS)
    job = eventually(lambda: (job := find_job(workspace, job_id)).share > 0 and job)
    family = [psutil.Process(job.process), *psutil.Process(job.process).children(recursive=True)]
    cancel_job(workspace, job)
    _, alive = psutil.wait_procs(family, timeout=20)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    assert find_job(workspace, job_id).state == "cancelled"


def test_a_dead_worker_is_reported_and_can_be_run_again(workspace, tmp_path):
    save(tmp_path / "in.csv")
    job = find_job(
        workspace,
        start_job(workspace, "rescore", {"name": "people", "changes": {"method": "cdf"}, "learn": False}),
    )
    psutil.Process(job.process).kill()
    assert "stopped unexpectedly" in ended(workspace, job.id).message
    assert ended(workspace, start_job(workspace, job.kind, job.arguments)).state == "done"
    assert workspace.open("people").ranking.method == "cdf"
