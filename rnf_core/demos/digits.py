"""Handwritten digits in a folder for each class, some of them in the wrong one."""

import io
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from rnf_core.features.inputs import Inputs, PictureOptions
from rnf_core.features.pictures.presets import CLASSICAL
from rnf_core.schema.survey import Plan

_PICTURES, _AT_RANDOM, _SEVENS, _SIDE = 700, 20, 12, 96


def digits(folder: Path, rng: np.random.Generator) -> tuple[Inputs, np.ndarray]:
    from sklearn.datasets import load_digits

    data = load_digits()
    rows = rng.permutation(len(data.target))[:_PICTURES]
    right, labels = data.target[rows], data.target[rows]
    labels[:_AT_RANDOM] = (right[:_AT_RANDOM] + rng.integers(1, 10, _AT_RANDOM)) % 10
    labels[rng.choice(np.flatnonzero((right == 7) & (labels == 7)), _SEVENS, replace=False)] = 1
    names = [f"{label}/{number}.png" for number, label in enumerate(labels, 1)]
    with zipfile.ZipFile(folder / "digits.zip", "w") as archive:
        for name, ink in zip(names, data.images[rows], strict=True):
            picture = Image.fromarray((255 - ink * 255 / 16).astype(np.uint8))
            picture.resize((_SIDE, _SIDE), Image.Resampling.BICUBIC).save(buffer := io.BytesIO(), "PNG")
            archive.writestr(name, buffer.getvalue())
    inputs = Inputs(str(folder / "digits.zip"), Plan("digit"), pictures=PictureOptions(model=CLASSICAL))
    return inputs, np.flatnonzero((labels != right)[np.argsort(names)])
