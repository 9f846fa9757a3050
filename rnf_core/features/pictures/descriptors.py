"""Classical picture descriptors, for when no pretrained network is at hand."""

import numpy as np
from PIL import Image

_SIDE, _CELLS, _DIRECTIONS = 96, 8, 6


def describe(image: Image.Image) -> np.ndarray:
    """Edge directions, fine texture and colour, each over a grid of cells."""
    colour = np.asarray(image.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR), dtype=np.float32) / 255
    grey = colour.mean(axis=2)
    down, across = np.gradient(grey)
    strength = np.hypot(down, across)
    direction = (np.arctan2(down, across) % np.pi * _DIRECTIONS / np.pi + 0.5).astype(int) % _DIRECTIONS
    edges = _pooled(strength[..., None] * (direction[..., None] == np.arange(_DIRECTIONS)))
    edges /= edges.sum(axis=2, keepdims=True) + 0.02
    texture = _pooled(np.abs(np.gradient(down, axis=0) + np.gradient(across, axis=1))[..., None])
    saturation = np.ptp(colour, axis=2, keepdims=True)
    tones = _pooled(np.concatenate([colour, saturation], axis=2))
    return np.r_[np.sqrt(edges).ravel(), 3 * np.sqrt(texture).ravel(), 0.6 * tones.ravel()].astype(np.float32)


def _pooled(planes: np.ndarray) -> np.ndarray:
    cell = _SIDE // _CELLS
    return planes.reshape(_CELLS, cell, _CELLS, cell, -1).mean(axis=(1, 3))
