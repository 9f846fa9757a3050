"""Other columns that are off together with the label. Whole rows in another unit agree with themselves, so
those columns cannot be asked about the label."""

from collections.abc import Mapping

import numpy as np

from rnf_core.base.labels import robust_spread
from rnf_core.detect.causes.candidates import Block
from rnf_core.detect.causes.finding import peer_gaps
from rnf_core.detect.causes.repairs import MOVED_POINT, moved_point_evidence
from rnf_core.detect.causes.windows import FEWEST_ROWS

HALF_A_DECADE = np.log(10) / 2  # from this gap, the nearest power of ten is not 1
_SAMPLE_ROWS = 2_000
_LEAST_ERROR = 0.03


def companions(labels: np.ndarray, numbers: Mapping[str, np.ndarray], rows: np.ndarray) -> dict[str, float]:
    """The columns that move with the label in these rows, out of their range or to other last digits.
    Each has its nearest power of ten."""
    own = rows[:: 1 + len(rows) // _SAMPLE_ROWS]
    rest = np.arange(0, len(labels), 1 + len(labels) // _SAMPLE_ROWS)
    rest, found = rest[~np.isin(rest, rows, kind="table")], {}
    for name, values in ((None, labels), *numbers.items()):
        inside, outside = (part[part > 0] for part in (values[own], values[rest]))
        is_known = len(inside) >= np.sum(labels[own] > 0) / 2 > 0 and len(outside) >= FEWEST_ROWS / 2
        gap = np.log(np.median(inside) / np.median(outside)) if is_known else 0
        if name is None:
            direction = np.sign(gap)
        elif gap * direction >= HALF_A_DECADE:
            (low, high), factor = np.quantile(outside, [0.01, 0.99]), 10.0 ** round(gap / np.log(10))
            is_outside = np.mean((inside < low) | (inside > high)) >= 1 / 3
            if is_outside or moved_point_evidence(inside, outside, factor) >= MOVED_POINT:
                found[name] = factor
    return found


def power_of_ten_odds(values: np.ndarray, block: Block, factor: float) -> float:
    """The log odds that a column is this power of ten off in the block, by its size and its last digits.

    Things that are truly larger are so in many columns too, but by factors that have no names.
    """
    logs, others = np.log(np.where(values > 0, values, np.nan)), np.delete(values, block.rows)
    logs -= np.log(np.median(others[others > 0]))
    own, peers = logs[block.rows], peer_gaps(logs, block.peers, block.rows)
    own = own[~np.isnan(own)]
    error = np.linalg.norm(
        [1.48 * np.median(np.abs(peers)), robust_spread(own) / len(own) ** 0.5, _LEAST_ERROR]
    )
    miss = (np.median(own) - np.log(factor)) / error
    by_size = np.log(np.log(10) / error / np.sqrt(2 * np.pi)) - miss**2 / 2
    return max(-1.0, float(by_size)) + moved_point_evidence(values[block.rows], others, factor)
