"""Input past a limit is refused before it takes the memory or the time that it asks for."""

import gzip
import os
import resource
import struct
import subprocess
import zipfile
import zlib

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import RNF, zipped

GIGABYTE = 2**30


def sparse_file(path):
    with path.open("wb") as file:
        file.truncate(3 * GIGABYTE)


def gzip_bomb(path):
    path.write_bytes(gzip.compress((b"1," + b"2" * 1_021 + b"\n") * 2**14) * 200)


def zip_bomb(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.csv", "x")
        archive.filelist[0].file_size = 10 * GIGABYTE


def many_files(path):
    path.write_bytes(zipped({f"{n}.jpg": b"" for n in range(2_000)}))


def many_cells(path):
    path.write_bytes(b"10,20,30,40\n" * 3_000_000)


def huge_array(path):
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f4", "fortran_order": False, "shape": (10**6, 10**4)}
        )


def packed_cells(path):
    path.write_bytes(gzip.compress(b"1,2\n" * 2**22) * 30)


def new_keys(path):
    path.write_text("".join(f'{{"k{n}": 1, "age": 2}}\n' for n in range(20_000)))


def diagonal(path):
    book = openpyxl.Workbook()
    for n in range(1, 16_000):
        book.active.cell(n, n, 1)
    book.save(path)


def repeated_text(path):
    words = pa.DictionaryArray.from_arrays(np.zeros(20_000, np.int8), ["x" * 900_000])
    pq.write_table(pa.table({"age": words}), path, store_schema=False, write_statistics=False)


def huge_picture(path):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    png = (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0))
        + chunk(b"IDAT")
    )
    path.write_bytes(zipped({"a.png": png, "labels.csv": "file,age\na.png,3\n"}))


def caps():
    resource.setrlimit(resource.RLIMIT_DATA, (2 * GIGABYTE, 2 * GIGABYTE))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


@pytest.mark.parametrize(
    ("make", "limit", "setting"),
    [
        (sparse_file, "RNF_MAX_FILE_MB", None),
        (gzip_bomb, "RNF_MAX_FILE_MB", None),
        (zip_bomb, "RNF_MAX_UNPACKED_MB", None),
        (many_files, "RNF_MAX_FILES", "1000"),
        (many_cells, "RNF_MAX_CELLS", "100000"),
        (huge_array, "RNF_MAX_CELLS", None),
        (packed_cells, "RNF_MAX_CELLS", None),
        (new_keys, "RNF_MAX_CELLS", None),
        (diagonal, "RNF_MAX_CELLS", None),
        (repeated_text, "RNF_MAX_UNPACKED_MB", None),
        (huge_picture, "RNF_MAX_PIXELS", None),
    ],
)
def test_refused_under_a_cap_on_memory_and_time(tmp_path, make, limit, setting):
    make(tmp_path / "input")
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"} | ({limit: setting} if setting else {})
    run = subprocess.run(
        [*RNF, "audit", tmp_path / "input", "--label", "age"],
        preexec_fn=caps,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 2, run.stderr
    assert f"raise the limit with {limit}" in run.stderr
