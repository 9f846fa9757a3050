"""The files that visitors reach beside audits: uploads, the operator's data folder and benchmark results."""

import json
import os
import re
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rnf_core.base.addresses import is_address, source_name
from rnf_core.base.errors import InputError
from rnf_core.base.files import write_whole
from rnf_core.base.limits import MEGABYTE, Limit
from rnf_core.base.permissions import require_owner
from rnf_core.io.databases.engines import engine_of
from rnf_core.store.workspace import Workspace

_CLEARING_SECONDS = 3600
DATA_ROOT, SOURCES = "RNF_DATA_ROOT", "RNF_SOURCES"


def keep_upload(name: str, content: memoryview, audit_id: str | None = None) -> Path:
    """An upload that belongs to a saved audit is marked, so that it is erased with it."""
    Limit.RNF_MAX_FILE_MB.check(content.nbytes / MEGABYTE, name)
    path = keep_file(name, content, Workspace())
    if audit_id:
        write_whole(path.with_name(f".{audit_id}"), b"")
    return path


def keep_file(name: str, content: bytes | memoryview, workspace: Workspace) -> Path:
    """A copy that pages and workers can both read, under a name that is safe on any system."""
    safe_name = re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", name)[-60:].strip(". ") or "data"
    write_whole(path := workspace.scratch_folder() / safe_name, content)
    return path


def keep_clearing() -> None:
    """Clear the workspace now and every hour, so that things expire on a server that nobody uses."""

    def clear() -> None:
        while True:
            with suppress(InputError):  # the workspace may be read-only
                Workspace().clear_old()
            time.sleep(_CLEARING_SECONDS)

    threading.Thread(target=clear, daemon=True).start()


def benchmark_results(folder: str) -> bytes | None:
    require_owner("see a benchmark")
    path = Workspace().root / "benchmarks" / folder / "results.csv"
    return path.read_bytes() if re.fullmatch("[0-9a-f]{16}", folder) and path.exists() else None


def offer_sources(given: Sequence[str]) -> None:
    """The operator's databases and folders. Their passwords are kept apart from their names."""
    names = [source_name(each) for each in given]
    if missing := [name for name in names if not (engine_of(name) or Path(name).exists())]:
        raise InputError(f"There is no file or folder {missing[0]}. Check --source.")
    os.environ[SOURCES] = json.dumps(
        [each if is_address(each) else str(Path(each).resolve()) for each in names]
    )


def offered_sources() -> list[str]:
    require_owner("name a source")
    return json.loads(os.environ.get(SOURCES, "[]"))


def server_source(typed: str, *, is_shared: bool) -> str:
    """What an owner named, if this server may reach it."""
    if typed in offered_sources():
        return typed
    if not is_address(typed):
        return str(server_path(typed))
    if is_shared:
        raise InputError(
            "A shared dashboard reaches only the databases that it was started with (rnf app --source)."
        )
    return typed if is_address(name := source_name(typed)) else str(server_path(name))


def server_path(typed: str) -> Path:
    """A path that a visitor typed, if it lies under the folder that the operator opened to visitors."""
    require_owner("open the server's files")
    if not (given := os.environ.get(DATA_ROOT)):
        raise InputError("This server opens no paths. Upload the file, or start it with --data-root.")
    root = Path(given).resolve()
    path = root / typed.replace("\0", "")
    # Its spelling is checked first: to resolve a network path, Windows signs in to the host that it names.
    if ".." in path.parts or not path.is_relative_to(root) or not path.resolve().is_relative_to(root):
        raise InputError("That path is outside the server's data folder. Give one inside it.")
    return path.resolve()
