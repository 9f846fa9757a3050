"""Starting the dashboard."""

import os
import re
import socket
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

from rnf_core.base.addresses import environment_of_a_child
from rnf_core.base.errors import InputError
from rnf_core.base.limits import Limit
from rnf_core.server.files import DATA_ROOT, offer_sources
from rnf_core.server.policy import NO_AUTH, is_loopback, read_policy
from rnf_core.store.workspace import Workspace

_LOCAL_NAMES = ("localhost", "127.0.0.1", "::1")
_EVERY_ADDRESS = ("0.0.0.0", "::")


def serve(arguments: Namespace) -> int:
    workspace = Workspace(arguments.workspace)
    workspace.names()
    os.environ["RNF_WORKSPACE"] = str(workspace.root)
    if arguments.data_root:
        if not Path(arguments.data_root).is_dir():
            raise InputError(f"There is no folder {arguments.data_root}. Check --data-root.")
        os.environ[DATA_ROOT] = str(Path(arguments.data_root).resolve())
    offer_sources(arguments.source)
    if arguments.no_auth:
        os.environ[NO_AUTH] = "1"
    package = Path(__file__).parents[1]
    app = next(path for path in (package / "_app" / "app.py", package.parent / "app.py") if path.exists())
    flags = {
        "address": arguments.host,
        "port": arguments.port,
        "maxUploadSize": max(1, int(Limit.RNF_MAX_FILE_MB.most)),
    }
    # Checking the Host header stops another site from reaching a local server through DNS rebinding.
    # Streamlit compares names only, so one given with a port would never match.
    names = [re.sub(r":\d+$", "", name) for name in arguments.allowed_host]
    hosts = [*_LOCAL_NAMES, arguments.host, *names] if is_loopback(arguments.host) or names else ["*"]
    # The server checks this too, but only after it has taken the port.
    folders = (Path.home(), Path.cwd(), app.parent)
    read_policy([folder / ".streamlit" / "secrets.toml" for folder in folders], arguments.host, hosts)
    _check_port(arguments.host, arguments.port)
    options = [
        f"--server.{name}={value}" for name, value in [*flags.items(), *(("allowedHosts", h) for h in hosts)]
    ]
    if arguments.host in _EVERY_ADDRESS:  # Streamlit then trusts our name without asking another host for it
        options.append(f"--browser.serverAddress={socket.gethostname()}")
    return _hand_over([sys.executable, "-P", "-m", "streamlit", "run", str(app), *options])


def _hand_over(command: list[str]) -> int:
    """To a process of its own, because `rnf_core` never imports Streamlit."""
    if sys.platform == "win32":  # it has no true exec
        return subprocess.run(command, env=environment_of_a_child(), check=False).returncode
    return os.execve(sys.executable, command, environment_of_a_child())


def _check_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot serve on {host}, port {port}: {error}. Choose another --port or --host."
        ) from None
