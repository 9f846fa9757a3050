"""What the dashboard keeps in the workspace beside audits: uploads, and the Benchmark page's results."""

import re
from pathlib import Path

from rnf_core.base.files import write_whole
from rnf_core.base.limits import MEGABYTE, Limit
from rnf_core.store.workspace import Workspace


def keep_upload(name: str, content: memoryview) -> Path:
    Limit.RNF_MAX_FILE_MB.check(content.nbytes / MEGABYTE, name)
    return keep_file(name, content, Workspace())


def keep_file(name: str, content: bytes | memoryview, workspace: Workspace) -> Path:
    """A copy that pages and workers can both read, under a name that is safe on any system."""
    safe_name = re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", name)[-60:].strip(". ") or "data"
    write_whole(path := workspace.scratch_folder() / safe_name, content)
    return path


def benchmark_results(folder: str) -> bytes | None:
    path = Workspace().root / "benchmarks" / folder / "results.csv"
    return path.read_bytes() if re.fullmatch("[0-9a-f]{16}", folder) and path.exists() else None
