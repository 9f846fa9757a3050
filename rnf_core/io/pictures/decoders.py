"""Pillow's decoders, used without changing any of the settings that the whole process shares."""

import io
import struct
import zlib
from contextlib import suppress

import numpy as np
from PIL import Image, ImageFile, PngImagePlugin

from rnf_core.base.errors import InputError

_FORMATS = ("JPEG", "PNG", "AVIF", "WEBP", "GIF", "BMP", "TIFF")
_PNG = b"\x89PNG\r\n\x1a\n"
_PACKED_TEXTS = (b"zTXt", b"iCCP", b"iTXt")
_OTHER_BYTE = {"16B": "16L", "16L": "16B", "16N": "16B"}


def decoder_for(content: bytes) -> ImageFile.ImageFile:
    """The picture, not yet decoded. `Image.open` would apply Pillow's limit on pixels in place of ours."""
    Image.init()
    content = _without_long_texts(content) if content.startswith(_PNG) else content
    for factory, accepts in (Image.OPEN[name] for name in _FORMATS if name in Image.OPEN):
        if accepts is not None and accepts(content[:16]) is True:
            with suppress(SyntaxError, ValueError):  # AVIF and HEIC can open with the same bytes
                return factory(io.BytesIO(content), "")
    if content[4:8] != b"ftyp":
        raise SyntaxError("no decoder knows these bytes")
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise InputError(
            'HEIC pictures need the heic extra. Install it with: pip install ".[heic]"'
        ) from None
    return HeifImageFile(io.BytesIO(content))


def has_deep_colour(image: ImageFile.ImageFile) -> bool:
    """Whether it has several bands of 16 bits, of which Pillow would keep only the upper 8."""
    return image.mode in ("RGB", "RGBA") and _packing(image).partition(";")[2] in _OTHER_BYTE


def deep_colour(content: bytes) -> np.ndarray:
    """All 16 bits of each band. Told that the bytes are in the other order, Pillow keeps the lower 8."""
    upper, lower = decoder_for(content), decoder_for(content)
    bands, _, order = _packing(lower).partition(";")
    # Grey with transparency has no such twin, but its four bytes can be taken for four bands.
    packing, places = ("RGBA", [1, 1, 1, 3]) if bands == "LA" else (f"{bands};{_OTHER_BYTE[order]}", ...)
    lower.tile = [
        tile._replace(args=(packing, *tile.args[1:]) if isinstance(tile.args, tuple) else packing)
        for tile in lower.tile
    ]
    return np.asarray(upper, np.float32) * 256 + np.asarray(lower)[:, :, places]


def _packing(image: ImageFile.ImageFile) -> str:
    arguments = image.tile[0].args if image.tile else ""
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def _without_long_texts(png: bytes) -> bytes:
    """Editors leave megabytes of packed history, for which Pillow refuses the whole picture."""
    pieces, start = [_PNG], len(_PNG)
    while start + 8 <= len(png):
        size, kind = struct.unpack_from(">I4s", png, start)
        chunk, start = png[start : start + size + 12], start + size + 12
        if kind not in _PACKED_TEXTS or not _is_long(kind, chunk[8:-4].partition(b"\0")[2]):
            pieces.append(chunk)
    return b"".join(pieces)


def _is_long(kind: bytes, body: bytes) -> bool:
    """`body` is what follows the keyword: how the text is packed, for iTXt its language, and the text."""
    packed = body[2:].split(b"\0", 2)[-1] if kind == b"iTXt" else body[1:]
    with suppress(zlib.error):
        most = PngImagePlugin.MAX_TEXT_CHUNK
        return len(zlib.decompressobj().decompress(packed, most)) == most
    return False
