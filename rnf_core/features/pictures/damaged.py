"""A quick look for pictures that cannot be read, before an audit reads them all."""

from collections.abc import Sequence

from rnf_core.base.errors import InputError
from rnf_core.base.parallel import run_tasks
from rnf_core.base.wording import counted
from rnf_core.io.pictures.images import FileSet, open_image

_MOST_OPENED = 1_000
_SIDE = 8  # a JPEG is decoded far faster for a small size


def damaged_note(files: FileSet, pictures: Sequence[str | None]) -> list[str]:
    """Of many pictures, an even sample is opened, and the note says so."""

    def fault(name: str) -> str:
        try:
            open_image(files.read(name), _SIDE)
        except InputError as error:
            return f"{name}: {error}"
        return ""

    names = list(dict.fromkeys(filter(None, pictures)))
    sample = names[:: len(names) // (_MOST_OPENED + 1) + 1]
    faults = list(filter(None, run_tasks(fault, [(name,) for name in sample], local=True)))
    if not faults:
        return []
    among = f" among a sample of {len(sample):,}" * (len(sample) < len(names))
    return [f"{counted(len(faults), 'picture')}{among} cannot be read, and will not be scored. {faults[0]}"]
