"""Which sources a dashboard may reach."""

import pytest

from rnf_core import InputError
from rnf_core.base.addresses import revealed
from rnf_core.base.permissions import identify_callers_with
from rnf_core.server.files import SOURCES, offer_sources, offered_sources, server_source


def test_a_shared_dashboard_reaches_only_what_it_was_started_with(tmp_path, monkeypatch):
    monkeypatch.setenv(SOURCES, "[]")
    offer_sources(["postgres://ann:secret@127.0.0.1/ours", str(tmp_path)])
    ours, folder = offered_sources()
    assert (ours, revealed(ours)) == (
        "postgresql://ann@127.0.0.1/ours",
        "postgresql://ann:secret@127.0.0.1/ours",
    )
    assert [server_source(each, is_shared=True) for each in (ours, folder)] == [ours, str(tmp_path.resolve())]
    other = "postgresql://ann@127.0.0.1/other"
    assert server_source(other, is_shared=False) == other
    for typed, is_shared in (
        (other, True),
        (f"{ours}?dbname=other", True),
        (f"sqlite:///{tmp_path}/x", False),
    ):
        with pytest.raises(InputError, match="start"):
            server_source(typed, is_shared=is_shared)
    with pytest.raises(InputError, match="no file or folder"):
        offer_sources([str(tmp_path / "gone")])
    identify_callers_with(lambda: False)
    with pytest.raises(InputError, match="Only an owner"):
        server_source(ours, is_shared=True)
