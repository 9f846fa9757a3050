"""Numbers that wrap round, such as a wind's direction."""

import numpy as np

from rnf_core.schema.names import vocabulary, words

FULL_TURN = 360.0
_DIRECTIONS = vocabulary(
    "direction dir wdir winddir winddirection wd mwd bearing heading azimuth azi hue yaw angle compass "
    "richtung windrichtung winkel direccion direzione rumbo angulo"
)
_ALSO_OTHER_THINGS = vocabulary("aspect phase course cog orientation rotation theta phi az")
_DEGREES = vocabulary("deg degree degrees")
_LEAST_IN_RANGE = 0.88  # the rest may be the very mistakes that are sought
_LEAST_SPAN = 270  # north, east, south and west
_LEAST_SPAN_IF_UNCLEAR = 330


def is_angle(name: str, values: np.ndarray) -> bool:
    """Whether the name speaks of a direction, and the values go round most of 0 to 360 or -180 to 180."""
    parts = set(words(name))
    clear = parts & _DIRECTIONS or (parts & _DEGREES and parts & {"wind", *_ALSO_OTHER_THINGS})
    if "id" in parts or not (clear or parts & _ALSO_OTHER_THINGS):
        return False
    known = values[~np.isnan(values)]
    for start in (0, -FULL_TURN / 2):
        inside = known[(known >= start) & (known <= start + FULL_TURN)]
        if len(inside) > _LEAST_IN_RANGE * len(known):
            span = np.ptp(np.quantile(inside, [0.02, 0.98]))  # a few typos do not make a circle
            if span >= (_LEAST_SPAN if clear else _LEAST_SPAN_IF_UNCLEAR):
                return True
    return False
