import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from rnf_core.base.permissions import identify_callers_with
from rnf_core.store.workspace import Workspace

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("RNF_TEST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real data sets are not here; point RNF_TEST_DATA at them")
    return folder


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """No test may touch the user's own workspace, or inherit their sign-in settings."""
    monkeypatch.setenv("RNF_WORKSPACE", str(tmp_path / "workspace"))
    for name in ("RNF_PASSWORD", "RNF_REVIEWER_PASSWORD", "RNF_NO_AUTH", "RNF_DATA_ROOT", "RNF_SOURCES"):
        monkeypatch.delenv(name, raising=False)
    yield Workspace()
    identify_callers_with(None)  # a dashboard that ran in this process has set it
