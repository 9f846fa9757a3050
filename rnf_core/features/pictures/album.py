"""One pass over the pictures: thumbnails, copies and features, all through the cache."""

import hashlib
import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from rnf_core.base.errors import InputError
from rnf_core.base.parallel import cluster, meanwhile, run_tasks
from rnf_core.base.progress import Progress, portion
from rnf_core.features.cache import ContentCache
from rnf_core.features.embedding import embed_all
from rnf_core.features.pictures import network
from rnf_core.features.pictures.copies import copy_pairs, linked, signature
from rnf_core.features.pictures.descriptors import describe
from rnf_core.features.pictures.presets import BEST, CLASSICAL, PRESETS, QUICK, Recipe, resolved
from rnf_core.io.pictures.images import FileSet, open_image

SMALL, LARGE = "thumbnail", "enlarged"
_SIDES = {SMALL: 200, LARGE: 640}
_NO_NETWORK = (
    "The pictures were described by edges and colours, which is much weaker than a pretrained "
    f"network. To upgrade, run {network.INSTALL_HINT}, then run the audit again."
)


@dataclass(frozen=True)
class Album:
    """`hashes` identifies each row's picture, or is empty; `copies` is shared by copies of one picture."""

    hashes: Sequence[str]
    copies: np.ndarray
    unreadable: dict[int, str]
    cache: ContentCache
    embedded: int = 0  # how many vectors were made as the pictures were read


@dataclass(frozen=True)
class Embedding:
    album: Album
    vectors: np.ndarray
    mirrored: np.ndarray | None
    model: str
    recipe: Recipe
    computed: int  # how many were not in the cache
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class PictureEmbedder:
    model: str
    revision: str
    recipe: Recipe
    flipped: bool

    @property
    def key(self) -> str:
        recipe = self.recipe
        reading = "" if self.model == CLASSICAL or recipe.cropped else f" {recipe.side} {recipe.layers}"
        return f"{self.model}@{self.revision}{reading}{' mirrored' * self.flipped}"

    def step(self, done: int, total: int) -> str:
        is_loaded = done or self.flipped or self.model == CLASSICAL
        what = "mirror images" if self.flipped else "pictures"
        return f"Embedding {what}: {done:,} of {total:,}" if is_loaded else "Fetching the image model"

    def embed(self, contents: Sequence[bytes]) -> np.ndarray:
        return self.of_images([open_image(content, _SIDES[LARGE]) for content in contents])

    def of_images(self, images: Sequence[Image.Image]) -> np.ndarray:
        if self.flipped:
            images = [ImageOps.mirror(image) for image in images]
        if self.model == CLASSICAL:
            return np.array([describe(image) for image in images])
        return network.embed(self.model, self.revision, images, self.recipe)


class _Read(NamedTuple):
    digest: str
    fault: str = ""
    previews: Mapping[tuple[str, str], bytes] = {}
    image: Image.Image | None = None


def open_album(
    files: FileSet,
    pictures: Sequence[str | None],
    cache_path: Path,
    progress: Progress,
    embedders: Sequence[PictureEmbedder] = (),
) -> Album:
    """Each picture is decoded once, for its thumbnails and for the `embedders`, and only if they lack it."""
    cache = ContentCache(cache_path)
    previewed, known = cache.known("signature"), {each: cache.known(each.key) for each in embedders}
    complete = previewed.intersection(*known.values())

    def read(name: str) -> _Read:
        try:
            content = files.read(name)
            if (digest := hashlib.sha256(content).hexdigest()) in complete:
                return _Read(digest)
            image = open_image(content, _SIDES[LARGE])
            return _Read(digest, "", {} if digest in previewed else _previews(digest, image.copy()), image)
        except InputError as error:
            return _Read("", f"{name}: {error}")

    names, computed = list(dict.fromkeys(filter(None, pictures))), 0
    size = network.batch_size() if any(each.model != CLASSICAL for each in embedders) else network.CPU_BATCH
    batches = [[(name,) for name in names[start : start + size]] for start in range(0, len(names), size)]
    outcomes: dict[str | None, tuple[str, str]] = {None: ("", "")}
    # Threads that each silence Pillow can leave it all silenced.
    with warnings.catch_warnings(), meanwhile() as start:
        coming = start(partial(run_tasks, read, batches[0] if batches else [], local=True))
        for number, batch in enumerate(batches):
            done = number * size
            step = (
                embedders[0].step(done, len(names))
                if embedders
                else f"Reading pictures: {done:,} of {len(names):,}"
            )
            progress(done / len(names), step)
            results = coming.result()
            if number + 1 < len(batches):  # the next are decoded while the network runs
                coming = start(partial(run_tasks, read, batches[number + 1], local=True))
            items = {key: content for each in results for key, content in each.previews.items()}
            for embedder, have in known.items():
                if new := {r.digest: r.image for r in results if r.image and r.digest not in have}:
                    vectors = embedder.of_images(list(new.values()))
                    items |= {(embedder.key, each): v.tobytes() for each, v in zip(new, vectors, strict=True)}
                    have.update(new)
                    computed += len(new)
            cache.put(items)
            outcomes |= {name: result[:2] for (name,), result in zip(batch, results, strict=True)}
    hashes = [outcomes[name][0] for name in pictures]
    unreadable = {row: outcomes[name][1] for row, name in enumerate(pictures) if outcomes[name][1]}
    if not any(hashes):
        raise InputError(f"No picture could be read. {next(iter(unreadable.values()))} Save them again.")

    signatures = cache.require("signature", filter(None, hashes))
    matrix = np.array([np.frombuffer(content, np.float32) for content in signatures.values()])
    codes = dict(zip(signatures, linked(copy_pairs(matrix), len(matrix)), strict=True))
    copies = np.array([codes.get(digest, len(codes) + row) for row, digest in enumerate(hashes)])
    return Album(hashes, copies, unreadable, cache, computed)


def embed_album(
    files: FileSet,
    pictures: Sequence[str | None],
    cache_path: Path,
    model: str | None,
    *,
    flips: bool,
    progress: Progress,
    recipe: Recipe | None = None,
) -> Embedding:
    """With no `model`, the best that is installed. A `recipe` is given to match an earlier embedding."""
    embed = partial(_embed_with, files, pictures, cache_path, flips=flips, progress=progress)
    if model is None and not network.is_installed():
        return replace(embed(*resolved(CLASSICAL)), notes=[_NO_NETWORK])
    chosen, usual = resolved(model or BEST)
    try:
        return embed(chosen, recipe or usual)
    except network.UnavailableError as error:
        if recipe is not None:  # no other model would match
            raise
        choices = [f"{QUICK} finds fewer errors"] * (
            chosen != PRESETS[QUICK].model and network.is_installed()
        )
        choices.append(f"{CLASSICAL} needs no download or extra, and is far weaker")
        raise InputError(
            f"{error} Fix that, or choose a weaker model (--image-model): {'; '.join(choices)}."
        ) from error


def _embed_with(
    files: FileSet,
    pictures: Sequence[str | None],
    cache_path: Path,
    chosen: str,
    recipe: Recipe,
    *,
    flips: bool,
    progress: Progress,
) -> Embedding:
    revision = "1" if chosen == CLASSICAL else network.model_revision(chosen)
    embedders = [PictureEmbedder(chosen, revision, recipe, flipped) for flipped in (False, True)[: 1 + flips]]
    # A cluster's workers embed the pictures once all are read.
    here, share = ((), 0.1) if cluster() else (embedders, 1.0)
    album = open_album(files, pictures, cache_path, portion(progress, 0, share), here)
    names = {digest: name for digest, name in zip(album.hashes, pictures, strict=True) if digest and name}
    progress = portion(progress, share, 1)
    (upright, computed), *mirrored = (
        embed_all(
            embedder,
            album.hashes,
            lambda digest: files.read(names[digest]),
            album.cache,
            portion(progress, place / len(embedders), (place + 1) / len(embedders)),
        )
        for place, embedder in enumerate(embedders)
    )
    flipped, more = mirrored[0] if flips else (None, 0)
    return Embedding(album, upright, flipped, chosen, recipe, album.embedded + computed + more)


def _previews(digest: str, image: Image.Image) -> dict[tuple[str, str], bytes]:
    """The image is shrunk in place."""
    items = {("signature", digest): signature(image).tobytes()}
    for kind in (LARGE, SMALL) if max(image.size) > _SIDES[SMALL] else (SMALL,):
        image.thumbnail((_SIDES[kind], _SIDES[kind]), Image.Resampling.LANCZOS)
        image.save(buffer := io.BytesIO(), "JPEG", quality=82)
        items[kind, digest] = buffer.getvalue()
    return items
