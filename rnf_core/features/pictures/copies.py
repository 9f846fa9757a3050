"""Finding copies of a picture: exact, flipped, resized or re-encoded."""

import numpy as np
from PIL import Image
from scipy.fft import dctn
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

_SIDE, _KEPT = 64, 16
_SAME_PATTERN, _SAME_COLOUR = 0.97, 0.06
_BLOCK_CELLS = 8_000_000
_FREQUENCY = np.hypot(*np.indices((_KEPT, _KEPT)))
_MIRROR = np.tile((-1.0) ** np.arange(_KEPT), _KEPT).astype(np.float32)


def signature(image: Image.Image) -> np.ndarray:
    """A colour grid, then low spatial frequencies with the finer boosted: all faces share the coarse."""
    square = image.resize((_SIDE, _SIDE), Image.Resampling.LANCZOS)
    grey = np.asarray(square, dtype=np.float32).mean(axis=2) / 255
    pattern = (dctn(grey, norm="ortho")[:_KEPT, :_KEPT] * _FREQUENCY**1.5).ravel()
    colours = np.asarray(square.reduce(_SIDE // _KEPT)).ravel() / 255
    return np.r_[colours, pattern / (np.linalg.norm(pattern) + 1e-2)].astype(np.float32)


def copy_pairs(signatures: np.ndarray) -> np.ndarray:
    """Pairs of indices that show the same picture. The pattern proposes, and the colours confirm."""
    colours = signatures[:, : -(_KEPT**2)].reshape(-1, _KEPT, _KEPT, 3)
    patterns = np.ascontiguousarray(signatures[:, -(_KEPT**2) :])
    pairs, step = [np.empty((0, 2), dtype=int)], max(1, _BLOCK_CELLS // len(patterns))
    for start in range(0, len(patterns), step):
        block, later = patterns[start : start + step], patterns[start:].T
        for mirror, direction in ((1, 1), (_MIRROR, -1)):
            proposed = np.argwhere((block * mirror) @ later > _SAME_PATTERN) + start
            for found in np.array_split(proposed, 1 + len(proposed) // 5_000):
                gaps = np.abs(colours[found[:, 0], :, ::direction] - colours[found[:, 1]])
                pairs.append(found[gaps.mean(axis=3).max(axis=(1, 2)) < _SAME_COLOUR])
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
