"""A pretrained sentence encoder, run without PyTorch."""

import hashlib
import os
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from rnf_core.base.errors import InputError
from rnf_core.base.parallel import cores
from rnf_core.base.progress import Progress
from rnf_core.features.texts.bert import Bert
from rnf_core.features.texts.presets import CLASSICAL, MODELS, Weights

_WINDOW, _MOST_WINDOWS = 256, 8  # tokens at a time, and how often. Of a longer text, the start is read
_TOKENS_AT_ONCE = 2_048
_TOKENIZER, _SAFETENSORS = "tokenizer.json", "model.safetensors"


@dataclass(frozen=True)
class TextEmbedder:
    model: str
    revision: str

    @classmethod
    def fetched(cls, model: str, progress: Progress) -> "TextEmbedder":
        """Downloads the model, unless it is here already."""
        weights = _files(model, progress)[1]
        if not Path(model).is_dir():
            return cls(model, next(part.name for part in weights.parents if part.parent.name == "snapshots"))
        with weights.open("rb") as file:
            return cls(model, hashlib.file_digest(file, "sha256").hexdigest())

    @property
    def key(self) -> str:
        return f"{self.model}@{self.revision}"

    def step(self, done: int, total: int) -> str:
        return f"Embedding texts: {done:,} of {total:,}"

    def embed(self, contents: Sequence[bytes]) -> np.ndarray:
        """The mean over each text's tokens, at length 1."""
        tokenizer, network = _load(self.model, self.revision)
        encoded = tokenizer.encode_batch(
            [content.decode()[: 20 * _WINDOW * _MOST_WINDOWS] for content in contents]
        )
        windows = [
            (at, part.ids)
            for at, text in enumerate(encoded)
            for part in [text, *text.overflowing][:_MOST_WINDOWS]
        ]
        sums: dict[int, np.ndarray] = {}
        for batch in _of_like_length(windows):
            ids, mask = np.zeros((2, len(batch), len(batch[-1][1])), dtype=np.int64)
            for line, (_, tokens) in enumerate(batch):
                ids[line, : len(tokens)], mask[line, : len(tokens)] = tokens, 1
            for (at, _), total in zip(
                batch, np.einsum("btd,bt->bd", network(ids, mask), mask.astype(np.float32)), strict=True
            ):
                sums[at] = sums.get(at, 0) + total
        vectors = np.array([sums[at] for at in range(len(contents))], dtype=np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _of_like_length(windows: list[tuple[int, list[int]]]) -> Iterator[list[tuple[int, list[int]]]]:
    """Batches that need little padding, each with its longest last."""
    batch: list[tuple[int, list[int]]] = []
    for window in sorted(windows, key=lambda window: len(window[1])):
        if batch and len(window[1]) * (len(batch) + 1) > _TOKENS_AT_ONCE:
            yield batch
            batch = []
        batch.append(window)
    yield batch


@lru_cache(maxsize=1)
def _load(model: str, revision: str) -> tuple[Any, Callable[[np.ndarray, np.ndarray], np.ndarray]]:
    from tokenizers import Tokenizer

    vocabulary, weights = _files(model, lambda *_: None)
    try:
        tokenizer = Tokenizer.from_file(str(vocabulary))
        network = Bert(weights) if weights.name == _SAFETENSORS else _session(weights)
    except Exception as error:  # each of these libraries has errors of its own
        raise _unavailable(model, "loaded", error) from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(_WINDOW)
    return tokenizer, network


def _session(weights: Path) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores()
    session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])

    def run(ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        return session.run(None, {each.name: given[each.name] for each in session.get_inputs()})[0]

    return run


def _files(model: str, progress: Progress) -> tuple[Path, Path]:
    """The tokenizer and the weights. Neither format of weights is a pickle."""
    known = MODELS.get(model, Weights(model))
    choices = [known.file] if known.file else ["onnx/model.onnx", "model.onnx", _SAFETENSORS]
    if (folder := Path(model)).is_dir():
        if not (found := [folder / name for name in choices if (folder / name).is_file()]):
            raise InputError(
                f"The folder {model} holds no text model. "
                f"It needs {_TOKENIZER}, and one of {', '.join(choices)}."
            )
        return folder / _TOKENIZER, found[0]
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            self._done, self._size = options.get("initial", 0), options.get("total") or 0
            super().__init__(*arguments, **options | {"disable": True})

        def update(self, more: float = 1) -> None:
            self._done += more
            if self._size > 1e7:
                progress(
                    self._done / self._size,
                    f"Downloading the text model once: {self._done / 1e6:.0f} of {self._size / 1e6:.0f} MB",
                )

    def fetch(names: Sequence[str]) -> Path:
        """A file that is already here is used as it is, with no request to the hub."""
        cached = (try_to_load_from_cache(known.repository, name) for name in names)
        if path := next((each for each in cached if isinstance(each, str)), None):
            return Path(path)
        try:
            return Path(hf_hub_download(known.repository, names[0], tqdm_class=Bar))
        except Exception:
            if len(names) == 1:
                raise
            return fetch(names[1:])

    try:
        vocabulary, weights = fetch([_TOKENIZER]), fetch(choices)
        if weights.name == _SAFETENSORS:
            fetch(["config.json"])
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        size = f" ({known.megabytes} MB)" if known.megabytes else ""
        raise _unavailable(known.repository + size, "downloaded", error) from error
    return vocabulary, weights


def _unavailable(model: str, failed: str, error: BaseException) -> InputError:
    while error.__cause__ is not None and str(error.__cause__):
        error = error.__cause__
    reason = textwrap.shorten(str(error), 200, placeholder="…").rstrip(".") or type(error).__name__
    return InputError(
        f"The text model {model} could not be {failed}: {reason}. Check the network and the name, or choose "
        f"the text model {CLASSICAL} (--text-model), which needs no download and finds fewer errors."
    )
