"""What to call a column for people, where its name is only ours."""

import re

from rnf_core.io.table import Reading

_PLACE = re.compile(r"(number|folder)(?: (\d+))?")
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")


def column_title(name: str, reading: Reading) -> str:
    """The name itself, but for a place in the pictures' paths, such as `number 2`."""
    if reading.format != "names" or not (found := _PLACE.fullmatch(name)):
        return name
    within = "file name" if found[1] == "number" else "folder name"
    if found[2] is None:
        return f"number in the {within}"
    place = int(found[2])
    return f"{_ORDINALS[place - 1]} number in the {within}" if 0 < place <= len(_ORDINALS) else name
