"""Finding copies of a picture: exact, flipped, resized or re-encoded."""

import numpy as np
from PIL import Image
from scipy.fft import dctn
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

_SIDE, _KEPT = 64, 16
_SAME_PATTERN, _SAME_COLOUR = 0.97, 0.04
_BLOCK_CELLS = 8_000_000
_FREQUENCY = np.hypot(*np.indices((_KEPT, _KEPT)))
_MIRROR = np.tile((-1.0) ** np.arange(_KEPT), _KEPT).astype(np.float32)


def signature(image: Image.Image) -> np.ndarray:
    """Mean colour, then low spatial frequencies. The finer ones are boosted: all faces share the coarse."""
    colour = np.asarray(image.resize((_SIDE, _SIDE), Image.Resampling.LANCZOS), dtype=np.float32) / 255
    pattern = (dctn(colour.mean(axis=2), norm="ortho")[:_KEPT, :_KEPT] * _FREQUENCY**1.5).ravel()
    return np.r_[colour.mean(axis=(0, 1)), pattern / (np.linalg.norm(pattern) + 1e-2)].astype(np.float32)


def copy_pairs(signatures: np.ndarray) -> np.ndarray:
    """Pairs of indices that show the same picture."""
    colours, patterns = signatures[:, :3], np.ascontiguousarray(signatures[:, 3:])
    pairs, step = [np.empty((0, 2), dtype=int)], max(1, _BLOCK_CELLS // len(patterns))
    for start in range(0, len(patterns), step):
        block, later = patterns[start : start + step], patterns[start:].T
        found = np.argwhere(np.maximum(block @ later, (block * _MIRROR) @ later) > _SAME_PATTERN) + start
        pairs.append(found[np.abs(colours[found[:, 0]] - colours[found[:, 1]]).max(axis=1) < _SAME_COLOUR])
    return np.concatenate(pairs)


def linked(pairs: np.ndarray, count: int) -> np.ndarray:
    """A code for each of `count` items, shared by those that pairs connect."""
    graph = coo_array((np.ones(len(pairs), dtype=bool), (pairs[:, 0], pairs[:, 1])), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def merged_groups(*groupings: np.ndarray) -> np.ndarray:
    """Rows are together if any of the groupings has them together."""
    pairs = []
    for codes in groupings:
        _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
        pairs.append(np.column_stack([np.arange(len(codes)), first[inverse]]))
    return linked(np.concatenate(pairs), len(groupings[0]))
