import os
import subprocess
import sys
from unittest.mock import Mock

import pytest
from dashboard import free_port
from helpers import ROOT, rnf

from rnf_core.server import serving


@pytest.fixture(autouse=True)
def no_server(monkeypatch):
    monkeypatch.setattr(serving, "_check_port", lambda *_: None)
    monkeypatch.setattr(os, "environ", os.environ.copy())


def test_a_host_name_loses_its_port_and_no_outside_address_is_looked_up(monkeypatch):
    monkeypatch.setattr(serving, "_hand_over", started := Mock(return_value=0))
    assert rnf("app", "--host", "0.0.0.0", "--no-auth", "--allowed-host", "audit.example.org:8443")[0] == 0
    (command,) = started.call_args.args
    assert "--server.allowedHosts=audit.example.org" in command
    assert any(option.startswith("--browser.serverAddress=") for option in command)


def test_on_windows_the_servers_exit_code_is_passed_on(monkeypatch):
    monkeypatch.setattr(serving, "sys", Mock(platform="win32", executable=sys.executable))
    assert serving._hand_over([sys.executable, "-c", "raise SystemExit(3)"]) == 3


@pytest.mark.parametrize(
    "secrets", [b"[auth]\nclient_id = 'a", b"\xef\xbb\xbf[auth]", b"# [auth]\nclient_id = 'a'", b"[auth]"]
)
def test_rnf_app_does_not_start_with_broken_secrets(secrets, tmp_path, monkeypatch):
    monkeypatch.setattr(serving, "_hand_over", started := Mock(return_value=0))
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "secrets.toml").write_bytes(secrets)
    assert (rnf("app", "--allowed-host", "audit.example.org")[0], started.called) == (2, False)


def test_streamlit_run_does_not_start_with_broken_secrets_either(tmp_path):
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "secrets.toml").write_text("[auth")
    command = [sys.executable, "-m", "streamlit", "run", ROOT / "app.py", f"--server.port={free_port()}"]
    ended = subprocess.run(command, cwd=tmp_path, env=os.environ, capture_output=True, text=True, timeout=120)
    assert (ended.returncode, ended.stdout.strip()) == (2, "")
    assert "secrets.toml" in ended.stderr
    assert "Traceback" not in ended.stderr
