"""What a far cell costs, and how soon input past a limit is refused.

python benchmarks/limits.py

Each case is one `rnf audit` in a process of its own. Times are processor seconds, start-up included.
"""

import gzip
import json
import os
import struct
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

EMPTY = "An empty file, which costs only the start-up"
MEGABYTE = 1_000_000
ROWS = b"1,2,3,4\n" * 2**21  # 16 MB, and 8 million cells


def workbook(path: Path, far: str | None = None, sheet: str = "Data") -> None:
    import openpyxl

    book = openpyxl.Workbook()
    book.active.title = "Data"
    book.create_sheet("Notes")["A1"] = "About"
    for row in [("x", "z", "age"), *((n % 17, n % 5, 20 + 2 * (n % 17) + n % 3) for n in range(50))]:
        book.active.append(row)
    if far:
        book[sheet][far] = "a note"
    book.save(path)


def text(path: Path) -> None:
    with path.open("wb") as file:
        file.writelines([ROWS] * 30)


def zipped_text(path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("a.csv", "w") as file:
        file.writelines([ROWS] * 30)


def many_files(path: Path) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(500_001):
            archive.writestr(f"{number}.jpg", b"")


def parquet(path: Path) -> None:
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    part = pa.table({name: np.zeros(10**6, np.int8) for name in "abcdefg"})
    pq.write_table(pa.concat_tables([part] * 30), path)


def spss(path: Path) -> None:
    """Its header promises 300 million cells."""
    import pandas as pd
    import pyreadstat

    pyreadstat.write_sav(pd.DataFrame({"x": [1.0], "z": [1.0], "age": [1.0]}), path)
    content = path.read_bytes()
    path.write_bytes(content[:80] + struct.pack("<i", 10**8) + content[84:])


AUDITED: dict[str, Callable[[Path], object]] = {
    "Workbook of 50 rows": workbook,
    "The same, with a note at CU1000000": lambda path: workbook(path, "CU1000000"),
    "The same, with a cell at XFD1048576 of another sheet": lambda path: workbook(
        path, "XFD1048576", "Notes"
    ),
}
REFUSED: dict[str, Callable[[Path], object]] = {
    EMPTY: Path.touch,
    "CSV of 250 million cells": text,
    "The same, gzipped": lambda path: path.write_bytes(gzip.compress(ROWS) * 30),
    "The same, zipped": zipped_text,
    "Gzip of 3 GB in long cells": lambda path: path.write_bytes(
        gzip.compress((b"1," + b"2" * 997 + b"\n") * 10**4) * 300
    ),
    "JSON Lines with a new key on each of 20,000 lines": lambda path: path.write_text(
        "".join(json.dumps({f"k{n}": 1}) + "\n" for n in range(20_000))
    ),
    "Parquet of 210 million cells": parquet,
    "SPSS file that declares 300 million cells": spss,
    "Zip of 500,001 files": many_files,
}


def measure(name: str, path: Path) -> tuple[float, float]:
    # The input is made in another process: a child's peak memory starts at its parent's.
    subprocess.run([sys.executable, __file__, name, path], check=True)
    command = [sys.executable, "-m", "rnf_core", "audit", str(path), "--label", "age"]
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        errors.seek(0)
        message = errors.read()
    if not (
        ("is empty" if name == EMPTY else "over the limit") in message if name in REFUSED else status == 0
    ):
        raise SystemExit(f"{name}: {message or 'it was not refused'}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    ) / MEGABYTE


def main() -> None:
    print(
        "| Input | Outcome | Seconds | Peak MB | Time, to the first | Memory, to the first |\n"
        + "|---" * 6
        + "|"
    )
    first = None
    for name in AUDITED | REFUSED:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["RNF_WORKSPACE"] = folder
            seconds, memory = measure(name, Path(folder, "input"))
        first = first or (seconds, memory)
        outcome = "refused" if name in REFUSED else "audited"
        ratios = f"{seconds / first[0]:.2f} | {memory / first[1]:.2f}"
        print(f"| {name} | {outcome} | {seconds:.1f} | {memory:.0f} | {ratios} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        (AUDITED | REFUSED)[sys.argv[1]](Path(sys.argv[2]))
    else:
        main()
