import time

from rnf_core.server.access import PASS_SECONDS, is_valid_pass, new_pass, pass_cookie


def test_a_pass_cannot_be_altered_and_lapses(monkeypatch):
    monkeypatch.setenv("RNF_PASSWORD", "first")
    issued = new_pass()
    assert is_valid_pass(issued)
    assert not any(map(is_valid_pass, [None, "", ".", "é.é", "9" + issued, issued[:-1]]))
    monkeypatch.setenv("RNF_PASSWORD", "second")
    assert not is_valid_pass(issued)
    issued, later = new_pass(), time.time() + PASS_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert not is_valid_pass(issued)


def test_two_dashboards_on_one_host_do_not_share_a_cookie(tmp_path, monkeypatch):
    first = pass_cookie()
    assert pass_cookie() == first
    monkeypatch.setenv("RNF_WORKSPACE", str(tmp_path / "other"))
    assert pass_cookie() != first
