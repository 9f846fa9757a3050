"""Small data, and short ways to run the product on it."""

import contextlib
import io
import json
import sys
import time
import uuid
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from rnf_core import Audit
from rnf_core.cli import main
from rnf_core.demos.reviews import GRADES, hotel_reviews
from rnf_core.features.dataset import build_dataset
from rnf_core.io.changes import Changes
from rnf_core.io.patch import patched
from rnf_core.io.reading import read_table
from rnf_core.io.table import ReadOptions
from rnf_core.review.decisions import Decision
from rnf_core.schema.survey import Plan

ROOT = Path(__file__).resolve().parent.parent
RNF = [sys.executable, "-m", "rnf_core"]


def linear(rows=400, seed=0, scatter=1.0):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(rows, 3))
    return features, 50 + features @ [8, 5, -3] + rng.normal(0, scatter, rows)


def people(rows=200, wrong=10, seed=0):
    """Ages that follow two columns. The first `wrong` rows are 30 years off."""
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 70, rows)
    table = pd.DataFrame(
        {
            "id": [f"{n:04}" for n in range(rows)],
            "tenure": (0.5 * age + rng.normal(0, 1, rows)).round(1),
            "pulse": (200 - age + rng.normal(0, 2, rows)).round(),
            "town": rng.choice(["Oslo", "Lima, PE", "Zürich"], rows),
            "age": age,
        }
    )
    table.loc[: wrong - 1, "age"] += 30
    return table


def invoices(rows=200):
    rng = np.random.default_rng(0)
    parts = {
        "goods": rng.lognormal(5, 0.6, rows),
        "freight": rng.uniform(8, 30, rows),
        "duty": rng.gamma(3, 4, rows),
    }
    table = pd.DataFrame(parts).round(2)
    return table.assign(total=table.sum(axis=1).round(2))


def stations(rows=400):
    """Places in the west, a few of them far north, with their time zones."""
    rng = np.random.default_rng(0)
    is_north = rng.random(rows) < 0.1
    lon = np.where(is_north, rng.uniform(-165, -135, rows), rng.uniform(-124, -68, rows))
    lat = np.where(is_north, rng.normal(63, 4, rows), rng.normal(39, 4, rows))
    table = pd.DataFrame({"lon": lon, "lat": lat, "depth": rng.uniform(100, 900, rows)}).round(3)
    return table.assign(zone=(lon / 15).round())


def dataset_of(table, label="y", **plan):
    return build_dataset(read_table(table.to_csv(index=False).encode()), Plan(label, **plan))


def rich_frame(rows=60):
    """People under a text index, with categorical, date and nullable columns. The label is last."""
    table = (
        people(rows, wrong=4)
        .drop(columns="id")
        .astype({"town": "category", "pulse": "Int64", "age": "Int16"})
    )
    table.insert(
        0, "joined", pd.Series(pd.date_range("2020-01-01", periods=rows, freq="37h", tz="Europe/Oslo"))
    )
    table.insert(0, "remote", pd.array([True, None, False] * (rows // 3), dtype="boolean"))
    table.loc[[9, 11], ["pulse", "age"]] = [[None, 40], [150, None]]
    return table.set_axis(pd.Index([f"staff {n:03}" for n in range(rows)], name="key"))


def rnf(*arguments):
    """Exit code, standard output and standard error of the command line."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main([str(each) for each in arguments])
    return code, out.getvalue(), err.getvalue()


def summary(*arguments):
    code, out, err = rnf("audit", *arguments, "--json")
    assert code == 0, err
    return json.loads(out)


def save(path, content=None, *options, label="age", name="people", method="rnf"):
    """Write a file, audit it and return the saved audit."""
    content = people().to_csv(index=False) if content is None else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    summary(path, "--label", label, "--method", method, "--save", name, *options)
    return Audit.open(name)


def decide(audit, row, action, value=None, reviewer="ann", **more):
    decision = Decision(uuid.uuid4().hex, row, reviewer, action, value, **more)
    audit.record([decision], confirm=True)
    return decision


def patch(content, corrections=None, dropped=(), weights=None, label="v", **options):
    table = read_table(content, ReadOptions(**options))
    decimal = build_dataset(table, Plan(label)).decimal
    return patched(content, table, Changes(label, decimal, corrections or {}, frozenset(dropped), weights))


def picture(seed, side=96):
    """Smooth random colours: no two are alike."""
    cells = np.random.default_rng(seed).integers(0, 256, (8, 8, 3), dtype=np.uint8)
    return Image.fromarray(cells).resize((side, side), Image.Resampling.BICUBIC)


def encoded(image, kind="JPEG", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def album(count=20):
    files = {f"photos/p{n}.jpg": encoded(picture(n)) for n in range(count)}
    return files | {"labels.csv": "file,age\n" + "".join(f"p{n}.jpg,{20 + n}\n" for n in range(count))}


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


def graded_reviews(rows=300, wrong=6):
    """The first few are graded from the wrong end of the scale. `right` is for the test alone."""
    table = hotel_reviews(rows, np.random.default_rng(1))
    # Copies of one review that were both given the wrong grade would bear each other out.
    is_own = ~table["review"].map(lambda text: frozenset(text.split())).duplicated()
    ends = table.index[is_own & table["rating"].isin([GRADES[0], GRADES[-1]])][:wrong]
    table = table.loc[[*ends, *table.index.difference(ends)]].reset_index(drop=True)
    right = table["rating"].copy()
    table.loc[: wrong - 1, "rating"] = right[:wrong].map({GRADES[0]: GRADES[-1], GRADES[-1]: GRADES[0]})
    return table, right


def panel(items=120, raters="abcd", seed=0):
    """A column of grades from 1 to 5 for each rater, and each item's true one."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(1, 6, items)
    grades = {name: (truth + rng.normal(0, 0.45, items)).round().clip(1, 5).astype(int) for name in raters}
    return pd.DataFrame({"id": [f"i{n}" for n in range(items)], **grades}), truth


ANIMALS = ("cat", "dog", "fox", "owl")


def animals(rows=240, wrong=8, apart=8.0, names=ANIMALS, seed=0):
    """Classes that a few measurements tell apart, and the right ones. The first few rows have the next."""
    rng = np.random.default_rng(seed)
    classes, width = rng.integers(len(names), size=rows), max(4, round(2 * np.log2(len(names))))
    centres = (
        np.eye(width) if len(names) <= width else np.random.default_rng(0).normal(size=(len(names), width))
    )
    table = pd.DataFrame(apart * centres[classes] + rng.normal(size=(rows, width))).round(2).add_prefix("m")
    given = (classes + (np.arange(rows) < wrong)) % len(names)
    return table.assign(animal=np.array(names)[given]), np.array(names)[classes]
