"""Which network, read how, tells age best. UTKFace is left out, so that it can test the choice."""

import time
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch
from common import parser, show
from PIL import Image, ImageOps
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GroupKFold, cross_val_predict

from rnf_core.features.inputs import Inputs
from rnf_core.features.pictures import network
from rnf_core.features.pictures.presets import Recipe
from rnf_core.io.pictures.images import open_image

SETS = {"congress_modern": "birth_year", "fgnet": "age"}
SIGLIP, DINO = "google/siglip-base-patch16-224", "facebook/dinov2-small"
RUNS = [
    *((SIGLIP, side, "stretched") for side in (112, 160, 224)),
    *((DINO, side, "stretched") for side in (154, 224)),
    (SIGLIP, 112, "padded"),
]
LAYERS, BATCH = (6, 8, 9, 10, 12), 16


def readings(model: str, side: int, images: list[Image.Image]) -> Iterator[tuple[tuple, torch.Tensor]]:
    """By layer and pooling, all from one pass."""
    revision = network.model_revision(model)
    found = network.outputs(model, revision, images, Recipe(side), output_hidden_states=True)
    for layer in LAYERS:
        states = found.hidden_states[layer]
        states = torch.nn.functional.layer_norm(states, states.shape[-1:])
        yield (layer, "mean"), states.mean(dim=1)
        yield (layer, "first and mean"), torch.hstack([states[:, 0], states[:, 1:].mean(dim=1)])
    yield (LAYERS[-1], "its own"), found.pooler_output


def mean_miss(vectors: np.ndarray, table: pd.DataFrame, label: str) -> float:
    """Of a ridge regression, on people that it has not seen."""
    labels, ridge = table[label].to_numpy(float), RidgeCV(np.logspace(-1, 5, 13))
    vectors = (vectors - vectors.mean(axis=0)) / vectors.std(axis=0).mean()
    predicted = cross_val_predict(ridge, vectors, labels, groups=table["person_id"], cv=GroupKFold(10))
    return float(np.abs(predicted - labels).mean())


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--photos", type=int, default=350, help="from each set")
    given = options.parse_args()
    sources = {name: Inputs(str(given.data / "faces" / f"{name}.zip")).open() for name in SETS}
    for model, side, framing in RUNS:
        misses, started = defaultdict(dict), time.process_time()
        for name, source in sources.items():
            table, vectors = source.table.cells.sample(given.photos, random_state=0), defaultdict(list)
            images = [open_image(source.files.read(file), 640) for file in table["file"]]
            if framing == "padded":
                images = [ImageOps.pad(image, (max(image.size),) * 2, color="grey") for image in images]
            for start in range(0, len(images), BATCH):
                for key, part in readings(model, side, images[start : start + BATCH]):
                    vectors[key].append(part.float().cpu().numpy())
            for key, parts in vectors.items():
                misses[name][key] = mean_miss(np.vstack(parts), table, SETS[name])
        seconds = (time.process_time() - started) / (len(SETS) * given.photos)
        title = f"{model}, {side} pixels, {framing}, {seconds:.2f} processor seconds a photo"
        show(f"{title}: mean miss in years", pd.DataFrame(misses).unstack())
