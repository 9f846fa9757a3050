import io
import struct
import sys
import zlib

import numpy as np
import pandas as pd
import pytest
from helpers import album, encoded, picture, rnf, summary, zipped
from PIL import Image

from rnf_core import InputError
from rnf_core.io.pictures.image_labels import FileIndex
from rnf_core.io.pictures.images import FileSet, open_image
from rnf_core.io.pictures.path_labels import table_from_names
from rnf_core.io.source import open_source
from rnf_core.io.table import ReadOptions

CLASSICAL = ["--label", "age", "--image-model", "classical"]


def close(left, right):
    return np.abs(np.asarray(left, float) - np.asarray(right, float)).mean() < 6


@pytest.mark.parametrize(
    ("kind", "mode"),
    [("JPEG", "RGB"), ("JPEG", "CMYK"), ("PNG", "RGBA"), ("WEBP", "RGB"), ("BMP", "RGB"), ("TIFF", "CMYK")],
)
def test_formats_decode_alike(kind, mode):
    assert close(
        open_image(
            encoded(picture(0).convert(mode), kind, quality=95)
            if kind in ("JPEG", "WEBP")
            else encoded(picture(0).convert(mode), kind),
            200,
        ),
        picture(0),
    )


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_sixteen_bit_grey_is_scaled_not_clipped(kind):
    grey = picture(0).convert("L")
    assert close(
        open_image(encoded(Image.fromarray(np.asarray(grey, np.uint16) * 257), kind), 200),
        grey.convert("RGB"),
    )


def test_exif_rotation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert close(open_image(encoded(picture(0).rotate(90), exif=exif, quality=95), 200), picture(0))


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (
            ["53__0_2017.jpg", "24_0_1_2017 .jpg", "7_1_1_2016.jpg", "_1_0_2017.jpg", "me.jpg"],
            ["53", "24", "7", "", ""],
        ),
        (["001A02.JPG", "001A43b.JPG", "002A05.JPG"], ["02", "43", "05"]),
        (["set/30/a1.png", "set/41/b2.png", "set/other/c3.png"], ["30", "41", ""]),
        (["img_1_2.5.jpg", "img_2_4.5.jpg", "img_3_3.jpg"], ["2.5", "4.5", "3"]),
    ],
)
def test_labels_are_read_from_names(names, labels):
    table, column, _ = table_from_names(names, "age")
    assert (column, table.cells["age"].tolist()) == ("age", labels)


def test_a_counter_is_not_taken_for_a_label():
    with pytest.raises(InputError, match="No labels were found"):
        table_from_names([f"IMG_{n:04}.jpg" for n in range(9)], None)


def test_a_cell_may_be_a_path_a_name_or_a_stem():
    index = FileIndex(["set/a/007.JPG", "set/a/x.png", "set/b/x.png"])
    for cell in ("set/a/007.JPG", "C:\\mine\\a\\007.jpg", "007.jpg", "007", "7"):
        assert index.candidates(cell) == {"set/a/007.JPG"}
    assert index.candidates("b/x.png") == index.candidates("x.png", "set/b") == {"set/b/x.png"}
    assert len(index.candidates("x.png")) == 2


def test_problem_pictures_are_listed_and_litter_is_not(tmp_path):
    files = album() | {
        "photos/p1.jpg": b"broken",
        "photos/extra.jpg": encoded(picture(99)),
        "__MACOSX/photos/._p0.jpg": b"x",
        "README.txt": "Our photos.\n",
    }
    del files["photos/p2.jpg"]
    (tmp_path / "set.zip").write_bytes(zipped(files))
    result = summary(tmp_path / "set.zip", *CLASSICAL, "--out", tmp_path / "out.csv")
    assert (result["rows"], result["scored"], result["unlabelled_images"]) == (20, 18, ["photos/extra.jpg"])
    broken, missing = pd.read_csv(tmp_path / "out.csv")["reason"][-2:]
    assert "p1.jpg: The picture is damaged" in broken
    assert "'p2.jpg' is missing" in missing


def test_unreadable_names_are_listed(tmp_path):
    files = {f"{20 + 3 * n}_0_{n}.jpg": encoded(picture(n)) for n in range(12)} | {
        "me.jpg": encoded(picture(50))
    }
    (tmp_path / "set.zip").write_bytes(zipped(files))
    assert summary(tmp_path / "set.zip", *CLASSICAL, "--out", tmp_path / "out.csv")["scored"] == 12
    assert pd.read_csv(tmp_path / "out.csv")["file"].iloc[-1] == "me.jpg"


def test_names_never_reach_outside_their_folder(tmp_path):
    (folder := tmp_path / "set").mkdir()
    (tmp_path / "private.jpg").write_bytes(encoded(picture(1)))
    (folder / "a.jpg").write_bytes(encoded(picture(0)))
    (folder / "link.jpg").symlink_to(tmp_path / "private.jpg")
    (folder / "labels.csv").write_text(
        f"file,age\na.jpg,1\n../private.jpg,2\n{tmp_path}/private.jpg,3\nlink.jpg,4\n"
    )
    assert open_source(folder, ReadOptions()).pictures == ["a.jpg", None, None, None]

    (folder / "up.zip").write_bytes(zipped(album() | {"../escaped.jpg": encoded(picture(2))}))
    summary(folder / "up.zip", *CLASSICAL)
    assert not list(tmp_path.rglob("escaped.jpg"))


def test_a_table_beside_pictures_and_own_features(tmp_path):
    files = album()
    (tmp_path / "labels.csv").write_text(files.pop("labels.csv"))
    (tmp_path / "photos.zip").write_bytes(zipped(files))
    np.save(tmp_path / "x.npy", np.arange(40.0).reshape(20, 2))
    common = [tmp_path / "labels.csv", "--label", "age", "--images", tmp_path / "photos.zip"]
    result = summary(*common, "--features", tmp_path / "x.npy")
    assert (result["scored"], result["embedded"], result["image_model"]) == (20, 0, None)
    assert "names the pictures" in rnf("audit", *common, "--image-column", "age")[2]


def deep_png(values, colour_type):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    head = b"IHDR" + struct.pack(">IIBBBBB", *values.shape[1::-1], 16, colour_type, 0, 0, 0)
    lines = b"".join(b"\0" + line.astype(">u2").tobytes() for line in values)
    return b"\x89PNG\r\n\x1a\n" + chunk(head) + chunk(b"IDAT" + zlib.compress(lines)) + chunk(b"IEND")


@pytest.mark.parametrize(("mode", "colour_type"), [("RGB", 2), ("LA", 4), ("RGBA", 6)])
@pytest.mark.parametrize("bits", [12, 16])
def test_deep_colour_is_scaled_as_deep_grey_is(tmp_path, mode, colour_type, bits):
    shown = picture(0, 32).convert(mode)
    values = (np.asarray(shown) / 255 * (2**bits - 1)).round()
    values[:, :, [band == "A" for band in mode]] = 65_535
    (tmp_path / "a.png").write_bytes(deep_png(values, colour_type))
    np.testing.assert_array_equal(open_image(FileSet(tmp_path).read("a.png"), 32), shown.convert("RGB"))


def test_heic_is_read_upright_with_its_extra(monkeypatch):
    pillow_heif = pytest.importorskip("pillow_heif", reason="needs the heic extra")
    exif = Image.Exif()
    exif[0x0112] = 6
    pillow_heif.from_pillow(picture(0).rotate(90)).save(
        buffer := io.BytesIO(), exif=exif.tobytes(), quality=90
    )
    assert close(open_image(buffer.getvalue(), 200), picture(0))
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(InputError, match="need the heic extra"):
        open_image(buffer.getvalue(), 200)


def test_our_limit_on_pixels_holds_and_not_pillows(monkeypatch):
    content = encoded(picture(0))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert open_image(content, 200).size == (96, 96)
