"""Embeddings from a pretrained network. It needs the `images` extra."""

import hashlib
import os
import shutil
import socket
import textwrap
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from math import isqrt
from operator import methodcaller
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from rnf_core.base.errors import InputError, listed
from rnf_core.base.parallel import run_tasks
from rnf_core.features.pictures.presets import Recipe

DEVICE = "RNF_DEVICE"
CPU_BATCH, _GPU_BATCH = 32, 256
INSTALL_HINT = 'pip install ".[images]"'


class UnavailableError(InputError):
    """The model cannot be had, though another may."""


def is_installed() -> bool:
    return all(find_spec(name) for name in ("torch", "transformers"))


def model_revision(model: str) -> str:
    """The commit of a model on the Hugging Face hub, or a hash of a local folder's files."""
    if not is_installed():
        raise UnavailableError(f"The model {model} needs the images extra. Run {INSTALL_HINT}.")
    if (folder := Path(model)).is_dir():
        digest = hashlib.sha256()
        for path in sorted([*folder.glob("*.json"), *folder.glob("*.safetensors")]):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        # A model that is already here is used as it is, with no request to the hub.
        cached = try_to_load_from_cache(model, "config.json")
        return Path(cached if isinstance(cached, str) else hf_hub_download(model, "config.json")).parent.name
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        raise _unavailable(model, error) from error


def batch_size() -> int:
    """It does not import PyTorch, which takes seconds and is not needed if all vectors are cached."""
    has_gpu = os.environ.get(DEVICE, "cuda" if shutil.which("nvidia-smi") else "cpu") != "cpu"
    return _GPU_BATCH if has_gpu else CPU_BATCH


def embed(model: str, revision: str, images: Sequence[Image.Image], recipe: Recipe) -> np.ndarray:
    """The mean over the picture's patches, and before it the class token of a transformer that has one."""
    states = outputs(model, revision, images, recipe).last_hidden_state.float().cpu().numpy()
    if states.ndim == 4:
        return states.mean(axis=(2, 3))
    if isqrt(states.shape[1]) ** 2 == states.shape[1] and not recipe.cropped:  # a square of patches, no more
        return states.mean(axis=1)
    return np.hstack([states[:, 0], states[:, 1:].mean(axis=1)])


def outputs(model: str, revision: str, images: Sequence[Image.Image], recipe: Recipe, **options: bool) -> Any:
    processor, network = _load(model, revision, recipe.layers, os.environ.get(DEVICE))
    import torch  # only now, since loading explains a broken installation

    framing = {}
    if not recipe.cropped:
        side = recipe.side or processor(images=images[0], return_tensors="pt")["pixel_values"].shape[-1]
        resized = methodcaller("resize", (side, side), Image.Resampling.BICUBIC)
        images = run_tasks(resized, zip(images), local=True)
        framing = {"do_resize": False, "do_center_crop": False}
    pixels = processor(images=list(images), return_tensors="pt", **framing)["pixel_values"]
    if recipe.side:
        options["interpolate_pos_encoding"] = True
    with torch.inference_mode():
        return network(pixel_values=pixels.to(network.device, network.dtype), **options)


@lru_cache(maxsize=1)
def _load(model: str, revision: str, layers: int | None, device: str | None) -> tuple[Any, Any]:
    settings = {"revision": revision, "trust_remote_code": False}
    try:
        import torch
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        processor = transformers.AutoImageProcessor.from_pretrained(model, **settings)
        # Only safetensors: the other weight format is a pickle.
        network, loading = transformers.AutoModel.from_pretrained(
            model, use_safetensors=True, output_loading_info=True, **settings
        )
    except Exception as error:
        raise _unavailable(model, error) from error
    # The library fills missing weights with random numbers. Only a pooler's are never used here.
    if missing := sorted(name for name in loading["missing_keys"] if "pooler" not in name):
        raise UnavailableError(f"The image model {model} has no weights for {listed(missing, 3)}.")
    network = getattr(network, "vision_model", network).eval()
    if layers:
        del next(part for part in network.modules() if isinstance(part, torch.nn.ModuleList))[layers:]
    # Other accelerators, such as a Mac's, have never been run, so they are used only when asked for.
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    # Where the processor has bfloat16 built in, it is twice as fast.
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    try:
        on_a_gpu = device.startswith("cuda") and torch.cuda.is_bf16_supported(including_emulation=False)
        has_halves = on_a_gpu or (device == "cpu" and capabilities.get("avx512_bf16"))
        return processor, network.to(device, torch.bfloat16 if has_halves else torch.float32)
    except (AssertionError, RuntimeError) as error:
        raise InputError(f"PyTorch cannot use the device {device!r}. Set {DEVICE} to cpu.") from error


def _unavailable(model: str, error: BaseException) -> UnavailableError:
    """The libraries wrap a failure in general advice, so the reason is that of the first one."""
    if (Path(model).is_absolute() or model.startswith(".")) and not Path(model).is_dir():
        return UnavailableError(
            f"There is no model folder {model} on {socket.gethostname()}. "
            "On a cluster, every worker needs it under that path."
        )
    while error.__cause__ is not None and str(error.__cause__):
        error = error.__cause__
    reason = textwrap.shorten(str(error), 300, placeholder="…").rstrip(".") or type(error).__name__
    if isinstance(error, ImportError):
        needs = reason.partition(". ")[0]
        return UnavailableError(
            f"The image model {model} needs a package that is missing or too old: {needs}. "
            f"Run {INSTALL_HINT}."
        )
    failed = "loaded" if Path(model).is_dir() else "downloaded or loaded"
    return UnavailableError(f"The image model {model} could not be {failed}: {reason}.")
