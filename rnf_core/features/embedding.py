"""Vectors for pictures or any other contents, each computed once and kept in the cache."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from rnf_core.base.parallel import cluster, run_tasks
from rnf_core.base.progress import Progress
from rnf_core.features.cache import ContentCache

_CLUSTER_BATCHES = 16


class Embedder(Protocol):
    """It may be sent to a cluster's workers, so it loads its model only when it is called."""

    @property
    def key(self) -> str:
        """Its vectors' name in the cache. It is another whenever the vectors would be."""

    def step(self, done: int, total: int) -> str:
        """What the progress bar says."""

    def embed(self, contents: Sequence[bytes]) -> np.ndarray:
        """A float32 vector for each."""


def embed_all(
    embedder: Embedder,
    hashes: Sequence[str],
    read: Callable[[str], bytes],
    cache: ContentCache,
    progress: Progress,
    at_once: int = 32,
) -> tuple[np.ndarray, int]:
    """A vector for each hash, NaN where it is empty; and how many were not in the cache.

    `read` gives the content that has a hash.
    """
    missing = sorted(set(hashes) - {""} - cache.known(embedder.key))
    batches = [missing[start : start + at_once] for start in range(0, len(missing), at_once)]
    # Here, a model spreads one batch over the cores; a cluster takes many at once.
    stride = _CLUSTER_BATCHES if cluster() else 1
    for start in range(0, len(batches), stride):
        progress(start / len(batches), embedder.step(start * at_once, len(missing)))
        wave = batches[start : start + stride]
        tasks = [(list(map(read, batch)),) for batch in wave]
        results = run_tasks(embedder.embed, tasks) if cluster() else [embedder.embed(*tasks[0])]
        for batch, vectors in zip(wave, results, strict=True):
            cache.put({(embedder.key, each): v.tobytes() for each, v in zip(batch, vectors, strict=True)})
    stored = {
        h: np.frombuffer(v, np.float32) for h, v in cache.require(embedder.key, filter(None, hashes)).items()
    }
    blank = np.full_like(next(iter(stored.values()), np.empty(0, np.float32)), np.nan)
    return np.array([stored.get(each, blank) for each in hashes]), len(missing)
