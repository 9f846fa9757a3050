"""A BERT encoder in NumPy, for a model that is published as safetensors and not for ONNX."""

import json
from pathlib import Path

import numpy as np


class Bert:
    def __init__(self, weights: Path) -> None:
        from safetensors.numpy import load_file

        self._settings = json.loads(weights.with_name("config.json").read_bytes())
        if (self._settings.get("model_type"), self._settings.get("hidden_act")) != ("bert", "gelu"):
            raise ValueError("it has no ONNX weights, and is not a BERT model")
        self._weights = {
            name.removeprefix("bert."): values.astype(np.float32, copy=False)
            for name, values in load_file(weights).items()
        }

    def __call__(self, ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Each token's last state."""
        (texts, length), heads = ids.shape, self._settings["num_attention_heads"]
        word, position, kind = (
            self._weights[f"embeddings.{n}_embeddings.weight"] for n in ("word", "position", "token_type")
        )
        states = self._normalised(
            (word[ids] + position[:length] + kind[0]).reshape(texts * length, -1), "embeddings"
        )
        padding = np.where(mask[:, None, None, :], 0, -1e9).astype(np.float32)
        for layer in (f"encoder.layer.{number}" for number in range(self._settings["num_hidden_layers"])):
            query, key, value = (
                self._dense(states, f"{layer}.attention.self.{part}")
                .reshape(texts, length, heads, -1)
                .swapaxes(1, 2)
                for part in ("query", "key", "value")
            )
            scores = query @ key.swapaxes(2, 3) * query.shape[-1] ** -0.5 + padding
            scores = np.exp(scores - scores.max(axis=-1, keepdims=True))
            attended = (
                (scores @ value / scores.sum(axis=-1, keepdims=True)).swapaxes(1, 2).reshape(states.shape)
            )
            states = self._added(states, attended, f"{layer}.attention.output")
            inner = self._dense(states, f"{layer}.intermediate.dense")
            # The usual tanh form of GELU, which is within 0.001 of it and far quicker.
            inner *= 0.5 + 0.5 * np.tanh(0.7978845608 * inner * (1 + 0.044715 * inner * inner))
            states = self._added(states, inner, f"{layer}.output")
        return states.reshape(texts, length, -1)

    def _dense(self, values: np.ndarray, name: str) -> np.ndarray:
        return values @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _added(self, states: np.ndarray, values: np.ndarray, name: str) -> np.ndarray:
        return self._normalised(states + self._dense(values, f"{name}.dense"), name)

    def _normalised(self, values: np.ndarray, name: str) -> np.ndarray:
        values = values - values.mean(axis=1, keepdims=True)
        values /= np.sqrt(values.var(axis=1, keepdims=True) + self._settings["layer_norm_eps"])
        return values * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]
