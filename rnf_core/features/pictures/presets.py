"""The image models on offer, and how each is read. docs/benchmarks.md gives the comparison behind them."""

from pathlib import Path
from typing import NamedTuple

BEST, QUICK, CLASSICAL = "best", "quick", "classical"


class Recipe(NamedTuple):
    """How a network is shown a picture, and where it is read. None is as the network was trained."""

    side: int | None = None
    layers: int | None = None
    cropped: bool = False  # as the first release did: the network's own crop, and always its first token


AS_TRAINED, FIRST_RELEASE = Recipe(), Recipe(cropped=True)


class Preset(NamedTuple):
    model: str
    recipe: Recipe
    megabytes: int  # the download
    seconds: float  # a picture, on two slow cores


PRESETS = {
    BEST: Preset("google/siglip-base-patch16-224", Recipe(160, 10), 810, 0.2),
    QUICK: Preset("facebook/dinov2-small", Recipe(154), 90, 0.1),
}


def resolved(name: str) -> tuple[str, Recipe]:
    """The model that a preset's name or a model's own stands for, and how it is read."""
    for title, preset in PRESETS.items():
        if name in (title, preset.model):
            return preset.model, preset.recipe
    # A cluster's workers, and the command that checks a later batch, run in other folders.
    return str(Path(name).absolute()) if name != CLASSICAL and Path(name).is_dir() else name, AS_TRAINED
