"""The Data page's files and choices, kept in the workspace so that they outlast a refresh or a restart."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from rnf_core.base.addresses import without_passwords
from rnf_core.base.files import write_whole
from rnf_core.base.permissions import require_owner
from rnf_core.detect.settings import Settings
from rnf_core.features.inputs import Inputs
from rnf_core.server.tasks import as_request, from_request
from rnf_core.store.workspace import Workspace

_FILE, _AUTHOR = "draft.json", "author"


@dataclass(frozen=True)
class Draft:
    """`inputs` names uploads only, and holds the image model as typed. What a visitor typed becomes a path
    on the server only as it is used, under the rules of that moment."""

    inputs: Inputs = field(default_factory=lambda: Inputs(""))
    settings: Settings = field(default_factory=Settings)
    name: str | None = None  # None names the audit after its file
    typed_path: str = ""


def save_draft(draft_id: str | None, draft: Draft) -> str:
    """Returns its id, which is new unless that draft is still there. Its uploads last as long as it does."""
    stored = {
        "request": as_request(draft.inputs, draft.settings),
        "name": draft.name,
        "path": without_passwords(draft.typed_path),
    }
    content, folder = json.dumps(stored).encode(), _folder(draft_id)
    if folder and (folder / _FILE).read_bytes() == content:
        return folder.name
    folder = folder or Workspace().scratch_folder()
    write_whole(folder / _FILE, content)
    for upload in draft.inputs.paths:
        with suppress(OSError):
            os.utime(upload.parent)
    return folder.name


def load_draft(draft_id: str | None) -> Draft:
    """An empty one, if that draft has been cleared or cannot be read."""
    if folder := _folder(draft_id):
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads((folder / _FILE).read_bytes())
            return Draft(*from_request(stored["request"]), stored["name"], stored["path"])
    return Draft()


def sign_draft(draft_id: str, author: str) -> None:
    if folder := _folder(draft_id):
        write_whole(folder / _AUTHOR, author.encode())


def copy_draft(draft_id: str, author: str) -> str | None:
    """The id of a new draft that starts as this one, or None unless this author signed it."""
    with suppress(OSError):
        if (folder := _folder(draft_id)) and (folder / _AUTHOR).read_bytes() == author.encode():
            return save_draft(None, load_draft(draft_id))
    return None


def _folder(draft_id: str | None) -> Path | None:
    require_owner("prepare an audit")
    if draft_id is None or not re.fullmatch("[0-9a-f]{32}", draft_id):
        return None
    folder = Workspace().root / "uploads" / draft_id
    return folder if (folder / _FILE).is_file() else None
