"""Running a demo, and opening it at once the next time from a copy that the workspace keeps."""

import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from rnf_core import __version__
from rnf_core.audits.audit import Audit, Place
from rnf_core.base.errors import InputError
from rnf_core.base.progress import Progress, portion, silent
from rnf_core.demos.catalogue import DEMOS
from rnf_core.detect.settings import Settings
from rnf_core.export.choices import Output
from rnf_core.store.manifest import Planted
from rnf_core.store.scored import Scored
from rnf_core.store.workspace import Workspace


def run_demo(demo: str, workspace: Place = None, progress: Progress = silent) -> Audit:
    place, title = Workspace(workspace), DEMOS[demo].title
    progress(0, "Making the demo's data")
    with tempfile.TemporaryDirectory(dir=place.folder("uploads")) as folder:
        inputs, rows = DEMOS[demo].make(Path(folder), np.random.default_rng(0))
        scored = Scored.of_files(inputs, Settings(), workspace=place, progress=portion(progress, 0.2, 1))
    planted = Planted(DEMOS[demo].origin, rows.tolist())
    audit = Audit.create(scored, title, workspace=place, numbered=True, planted=planted)
    audit.export_to(_copies(demo, place) / f"{audit.state.run}.rnf", Output.AUDIT)
    return audit


def ready_demo(demo: str, workspace: Place = None) -> Audit | None:
    """The demo as it was when it had just been run, or None if it has to be run.

    An audit of it that nobody has changed is opened again, so that copies do not pile up.
    """
    place = Workspace(workspace)
    for copy in _copies(demo, place).glob("*.rnf"):
        for audit in Audit.all(workspace=place):
            with suppress(InputError):  # a damaged audit is simply not the one
                state = audit.state
                if state.run == copy.stem and state.gamma is None and audit.log().empty:
                    return audit
        try:
            return Audit.from_bundle(copy, workspace=place)
        except InputError:
            copy.unlink(missing_ok=True)
    return None


def _copies(demo: str, workspace: Workspace) -> Path:
    """Another version may score the demo otherwise, so each has its own."""
    return workspace.folder("demos", __version__, demo)
