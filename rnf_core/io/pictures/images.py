"""The files in a zip or folder, and pictures decoded as a viewer would show them."""

import io
import math
import threading
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageFile

from rnf_core.base.errors import InputError
from rnf_core.base.limits import MEGABYTE, Limit
from rnf_core.io.archive import member_chunks, open_zip, read_file
from rnf_core.io.census import check_cells, table_content
from rnf_core.io.pictures.decoders import decoder_for, deep_colour, has_deep_colour
from rnf_core.io.pictures.listing import folder_files, is_system_file, zip_files

HIDDEN = "A hidden or system file"
PICTURE_KINDS = "JPEG, PNG, HEIC, AVIF, WebP, GIF, BMP or TIFF"
_MAY_BE_DEEP = (".png", ".tif", ".tiff")
IMAGE_SUFFIXES = frozenset(
    {
        ".jpg",
        ".jpeg",
        ".jpe",
        ".jfif",
        ".heic",
        ".heif",
        ".hif",
        ".avif",
        ".webp",
        ".gif",
        ".bmp",
        *_MAY_BE_DEEP,
    }
)
_DRAFT_SHARE = 0.75
_WHITES = (1, 255, 1_023, 4_095, 16_383, 65_535)  # sensors fill 8, 10, 12, 14 or 16 bits
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class FileSet:
    """A zip or a folder. Only listed names can be read, so no name can reach outside it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.exists():
            raise InputError(f"There is no zip or folder {path}. Check the path.")
        self._zip = None if path.is_dir() else open_zip(path, path.name)
        self._places: dict[str, Path | zipfile.ZipInfo] = {}
        self.spellings: dict[str, list[str]] = {}  # of names whose encoding is not certain
        self.skipped: dict[str, str] = {}  # why a file cannot be read
        found = zip_files(self._zip) if self._zip else (([n], place) for n, place in folder_files(path))
        for (name, *others), place in found:
            if is_system_file(name):
                self.skipped[name] = HIDDEN
            elif place is None:
                self.skipped[name] = "A link to a folder, or to a file elsewhere"
            else:
                if name in self._places:
                    self.skipped[f"{name} (the earlier one)"] = "The zip holds two files of this name"
                self._places[name], self.spellings[name] = place, others
        self.names = sorted(self._places)
        self.images = [name for name in self.names if PurePosixPath(name).suffix.lower() in IMAGE_SUFFIXES]
        self._levels: tuple[float, float] | None = None
        self._measuring = threading.Lock()

    def read(self, name: str) -> bytes:
        """A picture of more than 8 bits comes as an 8-bit PNG, on a scale that the whole set shares."""
        content = self._stored(name)
        if not name.lower().endswith(_MAY_BE_DEEP) or (values := _deep_values(content)) is None:
            return content
        with self._measuring:
            self._levels = self._levels or self._shared_levels()
        _scaled(values, *self._levels).save(buffer := io.BytesIO(), "PNG", compress_level=1)
        return buffer.getvalue()

    def open(self, name: str) -> IO[bytes]:
        """For a reader that needs only parts of a file. A zip's member is unpacked whole."""
        place = self._places[name]
        return place.open("rb") if isinstance(place, Path) else io.BytesIO(self._stored(name))

    def read_table(self, name: str) -> bytes:
        place = self._places[name]
        if self._zip and isinstance(place, zipfile.ZipInfo) and place.file_size > Limit.RNF_MAX_CELLS.most:
            Limit.RNF_MAX_FILE_MB.check(place.file_size / MEGABYTE, name)
            check_cells(member_chunks(self._zip, place))
        return table_content(place) if isinstance(place, Path) else self._stored(name)

    def _stored(self, name: str) -> bytes:
        place = self._places[name]
        if isinstance(place, Path):
            return read_file(place)
        assert self._zip is not None
        Limit.RNF_MAX_FILE_MB.check(place.file_size / MEGABYTE, name)
        return b"".join(member_chunks(self._zip, place))

    def _shared_levels(self) -> tuple[float, float]:
        """Black and white. Scaled one by one, a picture a little brighter than another could turn black."""
        low = high = 0.0
        for name in self.images:
            with suppress(InputError):  # it is reported when its turn comes
                if (
                    name.lower().endswith(_MAY_BE_DEEP)
                    and (v := _deep_values(self._stored(name))) is not None
                ):
                    light = np.atleast_3d(v)[:, :, :3]
                    low, high = min(low, float(light.min())), max(high, float(light.max()))
        return low, _white(high)


def open_image(content: bytes, side: int) -> Image.Image:
    """Upright RGB with no metadata, shrunk to fit a square of this side."""
    with _opened(content) as stored:
        # A JPEG is decoded fastest at an eighth of its size, so it may come out a little under the side.
        reach = _DRAFT_SHARE * side / max(stored.size)
        stored.draft("RGB", (math.ceil(reach * stored.width), math.ceil(reach * stored.height)))
        image = _upright(stored)
        if _is_deep(image):
            image = _scaled(_values(image), 0, 1 if image.mode == "F" else _WHITES[-1])
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        image = image.convert("RGB")
    image.info = {}  # a thumbnail would inherit it, and JPEG cannot hold all that PNG can
    image.thumbnail((side, side), Image.Resampling.LANCZOS)
    return image


@contextmanager
def _opened(content: bytes) -> Iterator[ImageFile.ImageFile]:
    try:
        with warnings.catch_warnings(action="ignore"):  # Pillow warns about odd metadata
            image = decoder_for(content)
            Limit.RNF_MAX_PIXELS.check(image.width * image.height, "The picture")
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError as error:  # the decoders of GIF and TIFF check for themselves
        raise InputError("The picture has too many pixels for its format. Save it as JPEG or PNG.") from error
    except Exception as error:  # each of Pillow's decoders fails in its own way
        raise InputError(f"The picture is damaged, or not {PICTURE_KINDS}.") from error


def _upright(image: Image.Image, band: Image.Image | None = None) -> Image.Image:
    """The image, or a band of it, turned as its tags say.

    Pillow's `exif_transpose` also writes the tags again, and fails on one that is oddly typed.
    """
    image.load()
    turn = None
    with suppress(Exception):  # unreadable tags do not spoil the picture
        turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    image = band or image
    return image if turn is None else image.transpose(turn)


def _is_deep(image: Image.Image) -> bool:
    """Pillow's own conversion clips these to white."""
    return image.mode.startswith(("I", "F"))


def _deep_values(content: bytes) -> np.ndarray | None:
    with _opened(content) as image:
        if not has_deep_colour(image):
            return _values(_upright(image)) if _is_deep(image) else None
        bands = np.moveaxis(deep_colour(content), -1, 0)
        return np.dstack([np.asarray(_upright(image, Image.fromarray(band))) for band in bands])


def _values(image: Image.Image) -> np.ndarray:
    return np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0, neginf=0)


def _scaled(values: np.ndarray, black: float, white: float) -> Image.Image:
    scaled = (values - black) * (255 / (white - black))
    if values.shape[2:] == (4,):  # transparency has a scale of its own
        scaled[:, :, 3] = values[:, :, 3] * (255 / _white(float(values[:, :, 3].max())))
    return Image.fromarray(scaled.clip(0, 255).round().astype(np.uint8))


def _white(brightest: float) -> float:
    return next((white for white in _WHITES if brightest <= white), brightest)
