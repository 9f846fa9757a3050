import os
import subprocess
import sys
from unittest.mock import Mock

import pytest
from helpers import rnf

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
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: Mock(returncode=3))
    assert rnf("app")[0] == 3
