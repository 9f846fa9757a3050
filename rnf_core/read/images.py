"""The files in a zip or folder, and pictures decoded as a viewer would show them."""

import io
import os
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image, ImageOps

from rnf_core.base.errors import InputError
from rnf_core.base.limits import MEGABYTE, Limit
from rnf_core.read.archive import open_zip, read_file

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff"})
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF")
_UTF8_FLAG = 0x800

Image.MAX_IMAGE_PIXELS = None  # RNF_MAX_PIXELS is checked instead


class FileSet:
    """A zip or a folder. Only listed names can be read, so no name can reach outside it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.exists():
            raise InputError(f"There is no zip or folder {path}. Check the path.")
        self._zip = None if path.is_dir() else open_zip(path, path.name)
        found = _folder_files(path) if self._zip is None else _zip_files(self._zip)
        self._places = {name: found[name] for name in sorted(found) if not _is_litter(name)}
        self.names = list(self._places)
        self.images = [name for name in self.names if PurePosixPath(name).suffix.lower() in IMAGE_SUFFIXES]

    def read(self, name: str) -> bytes:
        if self._zip is None:
            return read_file(self.path / self._places[name])
        Limit.RNF_MAX_FILE_MB.check(self._zip.getinfo(self._places[name]).file_size / MEGABYTE, name)
        try:
            return self._zip.read(self._places[name])
        except Exception as error:  # each decompressor has errors of its own
            raise InputError(f"{name} is damaged in the zip. Pack it again.") from error


def open_image(content: bytes, side: int) -> Image.Image:
    """Upright RGB, shrunk to fit a square of this side."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Pillow warns about odd metadata
            image: Image.Image = Image.open(io.BytesIO(content), formats=_FORMATS)
            Limit.RNF_MAX_PIXELS.check(image.width * image.height, "The picture")
            image.draft("RGB", (side, side))
            image = _eight_bit(ImageOps.exif_transpose(image))
    except InputError:
        raise
    except Exception as error:  # each of Pillow's decoders fails in its own way
        raise InputError("The picture is damaged, or not JPEG, PNG, WebP, BMP or TIFF.") from error
    image.thumbnail((side, side), Image.Resampling.LANCZOS)
    return image


def _eight_bit(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these to white
        values = np.nan_to_num(np.asarray(image, dtype=np.float32)).clip(0, None)
        white = next((top for top in (1, 255, 4095, 65535) if values.max() <= top), values.max())
        image = Image.fromarray((values * (255 / white)).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _is_litter(name: str) -> bool:
    parts = PurePosixPath(name).parts
    return any(part == "__MACOSX" or (part.startswith((".", "~$")) and part != "..") for part in parts)


def _zip_files(archive: zipfile.ZipFile) -> dict[str, str]:
    names = {}
    for member in archive.infolist():
        name = member.filename
        if not member.flag_bits & _UTF8_FLAG:  # macOS writes UTF-8 names without saying so
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        if not member.is_dir():
            names[name.replace("\\", "/")] = member.filename
    return names


def _folder_files(folder: Path) -> dict[str, str]:
    names, root = {}, folder.resolve()
    for parent, _, files in os.walk(root):
        for path in (Path(parent, file) for file in files):
            if not path.is_symlink() or path.resolve().is_relative_to(root):
                place = path.relative_to(root).as_posix()
                names[place.encode(errors="replace").decode()] = place
        Limit.RNF_MAX_FILES.check(len(names), folder.name)
    return names
