"""Zips and folders as labelling tools, phones and Windows leave them."""

import io
import json
import struct
import zipfile

import inflate64
import numpy as np
import pytest
from helpers import album, encoded, picture, zipped
from PIL import Image, PngImagePlugin

from rnf_core import InputError
from rnf_core.io.changes import Changes
from rnf_core.io.patch import patched
from rnf_core.io.pictures.image_labels import FileIndex
from rnf_core.io.pictures.images import FileSet, open_image
from rnf_core.io.pictures.path_labels import table_from_names
from rnf_core.io.source import open_source
from rnf_core.io.table import ReadOptions

AGES = np.random.default_rng(0).integers(1, 90, 40).tolist()
JPEG = encoded(picture(0, 16))


@pytest.fixture
def opened(tmp_path):
    def open_files(files, label="age"):
        (tmp_path / "set.zip").write_bytes(files if isinstance(files, bytes) else zipped(files))
        return open_source(tmp_path / "set.zip", ReadOptions(), label=label)

    return open_files


def paths(pattern):
    words = ["gusa", "ann_lee", "jo_van_der_berg"]
    return [
        pattern.format(
            age=age,
            n=n,
            id=15_938 + 37 * n,
            sex=n % 2,
            name=words[n % 3],
            kind=["female", "male"][n % 2],
            batch=100 + n // 4,
        )
        for n, age in enumerate(AGES)
    ]


@pytest.mark.parametrize(
    "pattern",
    [
        "{name}_{age}_{sex}.jpg",
        "{n}_{name}_{age}_{sex}.jpg",
        "age_{age}/IMG_{id}.jpg",
        "IMG_{id}_age{age}.jpg",
        "{batch}_{name}_{age}yrs.jpg",
        "sex_{sex}_age_{age}_shot_{batch}.jpg",
        "{age} years/{name}{n}.jpg",
        "faces 2024/{age}/{kind}/{id}.jpg",
        "{age}/11{sex}/{id}-{sex}.jpg",
        "11{sex}/{age}_{name}.jpg",
        "{age}_{sex}_201701091{id}.jpg.chip.jpg",
        "{name} - {age} ({n}).jpg",
    ],
)
def test_the_age_is_found_wherever_the_paths_hold_it(pattern):
    table, column, _ = table_from_names(paths(pattern), "age")
    assert table.cells[column].tolist() == list(map(str, AGES))


def test_where_it_cannot_be_told_the_candidates_are_offered(opened):
    files = dict.fromkeys(paths("{batch}/{age}_{name}{sex}.jpg"), JPEG)
    source = opened(files, None)
    assert source.likely_label is None
    assert [(each.name, len(each.values)) for each in source.candidates[:2]] == [
        *(("folder", len(files)), ("number 1", len(files)))
    ]
    question = r"'folder' \(100/.* gives 100; from 100 to 109\); 'number 1'"
    for ask in (lambda: opened(files, "age"), lambda: source.label(None)):
        with pytest.raises(InputError, match=question):
            ask()
    assert set(opened(files, "number 1").table.cells["number 1"]) == set(map(str, AGES))


def test_a_rating_in_the_folder_is_not_passed_over_for_another_number():
    with pytest.raises(InputError, match="several numbers"):
        table_from_names(paths("{sex}/{age}_{name}.jpg"), "rating")


def test_a_name_that_lacks_its_age_does_not_give_the_next_number():
    names = [*paths("{name}_{age}_{sex}.jpg"), "ann_lee_0.jpg", "ann_NA_1.jpg", "a_b_c_d_e_f_1.jpg"]
    names = [name.replace("gusa", "gus_a").replace("jo_van_der", "jo") for name in names]
    assert table_from_names(names, "age")[0].cells["age"].tolist()[-3:] == ["", "", ""]


@pytest.mark.parametrize(
    ("pattern", "name", "label"),
    [
        ("{kind}/age {age}.jpg", "age 27 2.jpg", "27"),
        ("{age} Jahre/{name}.JPG", "1 Jahre/Neuer Ordner (2)/a.JPG", "1"),
        ("{age} Jahre/{name}.JPG", "1 Jahr/Urlaub 2019/a.JPG", "1"),
        ("{name} ({age}).jpg", "Anna (27).jpg", "27"),
        ("{name} ({age}).jpg", "Anna (27) (2).jpg", "27"),
        ("{age}_{name}.jpg", "Anna_27.jpg", "27"),
        ("{age}_{name}.jpg", "270_Mo.jpg", "270"),  # a wrong label, which the audit is there to find
        ("{age}_{name}.jpg", "27_Anna 2024-03-01.jpg", "27"),
        ("{age}_{name}.jpg", "IMG_4032.jpg", ""),
        ("{age}_{name}.jpg", "IMG_0032.jpg", ""),
        ("{age}_{name}.jpg", "GOPR4032.jpg", ""),
        ("{age}_{name}.jpg", "2024-03-01 party.jpg", ""),
        ("{age}_{name}.jpg", "01-03-2024 party.jpg", ""),
        ("{name}_{age}.jpg", "party_20240301.jpg", ""),
        ("{age} Jahre/{name}.jpg", "6 Monate/a.jpg", ""),
        ("{age}/{name}.jpg", "6 months/a.jpg", ""),
        ("{name} {age}kg.jpg", "bo 154lb.jpg", ""),
    ],
)
def test_an_odd_name_gives_its_label_or_is_listed(pattern, name, label):
    table = table_from_names([*paths(pattern), name], "age")[0]
    assert table.cells["age"].tolist() == [*map(str, AGES), label]
    assert any("do not fit" in note and name in note for note in table.reading.notes) == (not label)


def test_numbered_copies_are_no_labels():
    with pytest.raises(InputError, match="No labels were found"):
        table_from_names(paths("holiday ({n}).jpg"), "age")


def test_every_file_that_is_not_used_is_listed_with_why(opened):
    extra = {
        "costs.csv": "item,cost\nlamp,3\nfilm,8\n",
        "a.cr2": b"x",
        "b.mov": b"x",
        "c.doc": b"x",
        ".DS_Store": b"",
    }
    for files in (dict.fromkeys(paths("{age}_{name}{n}.jpg"), JPEG), album()):
        source = opened(files | extra)
        assert len(source.table.cells) == len(source.files.images)
        assert set(source.unused) == set(extra)
        assert [source.unused[name].split()[1] for name in extra] == ["names", "raw", "video,", "a", "hidden"]
        notes = " ".join(source.table.reading.notes)
        assert [name for name in extra if name not in notes] == [".DS_Store"]


def test_a_broken_labels_file_is_not_replaced_by_numbers_in_names(opened):
    with pytest.raises(InputError, match=r"labels\.csv: A quote"):
        opened(dict.fromkeys(paths("{age}_{name}{n}.jpg"), JPEG) | {"labels.csv": 'f,age\n"a,1\nb,2\nc,3\n'})


def test_a_zip_of_unreadable_pictures_says_what_they_are(opened):
    with pytest.raises(InputError, match=r"a\.dcm \(A medical image"):
        opened({"a.dcm": b"x"})


def test_splits_are_joined_and_come_back_apart(opened):
    def metadata(ages):
        return "".join(json.dumps({"file_name": f"{n}.jpg", "age": age}) + "\n" for n, age in ages.items())

    files = {f"{split}/{n}.jpg": JPEG for split in ("test", "train") for n in range(3)}
    del files["test/2.jpg"]
    files |= {
        "test/metadata.jsonl": metadata({0: 5, 1: 6, 2: 7}),
        "train/metadata.jsonl": metadata({0: 8, 2: 9}),
    }
    source = opened(files)
    assert source.pictures == ["test/0.jpg", "test/1.jpg", None, "train/0.jpg", "train/2.jpg"]
    assert (source.unlabelled, source.unused) == (["train/1.jpg"], {})
    cleaned = patched(source.content, source.table, Changes("age", ".", {4: 90}, frozenset({0})))
    with zipfile.ZipFile(io.BytesIO(cleaned)) as archive:
        assert {name: archive.read(name).decode() for name in archive.namelist()} == {
            "test/metadata.jsonl": metadata({1: 6, 2: 7}),
            "train/metadata.jsonl": metadata({0: 8, 2: 90}),
        }


def test_a_sample_submission_is_no_split(opened):
    files = {f"{name}.jpg": JPEG for name in "abcde"}
    files |= {"train.csv": "id,age\na,1\nb,2\n", "sample_submission.csv": "id,age\nc,0\nd,0\ne,0\n"}
    assert opened(files).pictures == ["a.jpg", "b.jpg"]


def test_label_studios_addresses_find_their_pictures():
    index = FileIndex(["p/my shot.jpg", "20240101-a.jpg", "0badf00d-b.jpg"])
    for cell in (
        "/data/upload/4/7ec50dca-my_shot.jpg",
        "/data/local-files/?d=p/my%20shot.jpg",
        "s3://bucket/p/my%20shot.jpg?signature=a/b",
    ):
        assert index.candidates(cell) == {"p/my shot.jpg"}
    assert (index.candidates("b.jpg"), index.candidates("20240102-a.jpg")) == ({"0badf00d-b.jpg"}, set())


def rewritten(content, old, new):
    assert old in content and len(old) == len(new)
    return content.replace(old, new)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Søren Müller", "cp850"), ("Иван Петров", "cp866"), ("张三照片", "gbk"), ("山田の写真表", "cp932")],
)
def test_names_in_a_windows_code_page(opened, name, encoding):
    raw = name.encode(encoding)
    content = zipped({f"{'x' * len(raw)}_{age}.jpg": JPEG for age in (24, 31, 57)})
    assert opened(rewritten(content, b"x" * len(raw), raw)).pictures[0] == f"{name}_24.jpg"


@pytest.mark.parametrize(("checksum", "expected"), [(b"???_24.jpg", "Łoś_24.jpg"), (b"other", "???_24.jpg")])
def test_a_zips_unicode_name_is_used_unless_it_is_out_of_date(opened, checksum, expected):
    member, field = zipfile.ZipInfo("???_24.jpg"), struct.pack("<BI", 1, zipfile.crc32(checksum))
    field += "Łoś_24.jpg".encode()
    member.extra = struct.pack("<2HB", 0x5455, 1, 0) + struct.pack("<2H", 0x7075, len(field)) + field
    assert expected in opened(zipped({member: JPEG, "a_31.jpg": JPEG, "b_57.jpg": JPEG})).pictures


def test_deflate64_is_read_and_checked(opened):
    text = ("x,age\n" + "".join(f"{n},{age}\n" for n, age in enumerate(AGES))).encode()
    deflater = inflate64.Deflater()
    packed = deflater.deflate(text) + deflater.flush()

    def archive(checksum):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as file:
            file.writestr("a.csv", packed)
            (member,) = file.filelist
            member.compress_type, member.file_size, member.CRC = 9, len(text), checksum
        return buffer.getvalue()

    assert opened(archive(zipfile.crc32(text))).content == text
    with pytest.raises(InputError, match="damaged"):
        opened(archive(1))


@pytest.mark.parametrize("kind", ["GIF", "AVIF"])
def test_more_kinds_of_picture(opened, kind):
    source = opened({f"{age}_a.{kind}": encoded(picture(0), kind) for age in (20, 45)})
    shown = open_image(source.files.read(source.pictures[0]), 200)
    assert np.abs(np.asarray(shown, float) - np.asarray(picture(0))).mean() < 12


def test_odd_metadata_spoils_no_picture():
    info = PngImagePlugin.PngInfo()
    info.add_text("comment", "x" * 70_000)
    info.add_text("history", "x" * 2_000_000, zip=True)
    assert encoded(open_image(encoded(picture(0), "PNG", pnginfo=info), 50))

    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "abc"})
    content = encoded(picture(0).resize((40, 20)), exif=exif)
    text_for_a_resolution = rewritten(content, b"\x01\x0f\x00\x02", b"\x01\x1a\x00\x02")
    assert open_image(text_for_a_resolution, 50).size == (20, 40)


def test_deep_pictures_share_one_scale(tmp_path):
    for level in (1_000, 4_000, 4_200):
        Image.fromarray(np.full((8, 8), level, np.uint16)).save(tmp_path / f"{level}.png")
    files = FileSet(tmp_path)
    assert [open_image(files.read(name), 8).getpixel((0, 0))[0] for name in files.images] == [16, 62, 65]
