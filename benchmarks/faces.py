"""Planted errors on UTKFace beside cleanlab, copies, and the paper's experiment on FG-NET."""

import io
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, show
from PIL import ImageOps
from scipy.stats import ttest_ind, ttest_rel
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import average_precision_score
from sklearn.neighbors import KNeighborsRegressor

from rnf_core.base.progress import silent
from rnf_core.bench.corrected import datalab, out_of_fold
from rnf_core.bench.noise import corrupt
from rnf_core.detect.contract import LIKELY, Problem
from rnf_core.detect.methods import scorer
from rnf_core.explain.similar import copy_groups
from rnf_core.features.encode import Features, with_matrix
from rnf_core.features.inputs import Inputs, PictureOptions, prepare
from rnf_core.features.pictures.album import embed_album
from rnf_core.features.pictures.presets import CLASSICAL
from rnf_core.io.pictures.images import open_image
from rnf_core.schema.survey import Plan
from rnf_core.store.workspace import Workspace

CACHE = Workspace().folder() / "pictures.sqlite"
Faces = tuple[np.ndarray, np.ndarray, np.ndarray]


def load(path: Path, model: str = "best", most: int | None = None) -> Faces:
    """Embeddings, ages and groups of copies, of the first photos. The table's other columns are not used."""
    source = Inputs(str(path)).open()
    found = embed_album(source.files, source.pictures[:most], CACHE, model, flips=False, progress=silent)
    return found.vectors, source.table.cells["age"].to_numpy(float)[:most], found.album.copies


def problem_of(vectors: np.ndarray, ages: np.ndarray, copies: np.ndarray) -> Problem:
    features = with_matrix(Features.of(np.empty((len(ages), 0), np.float32)), vectors)
    return Problem(features, ages, pd.factorize(copies)[0], of_pictures=True)


def planted_errors(faces: Faces, classical: Faces) -> None:
    lines = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        rows = rng.permutation(len(faces[1]))[:3_000]
        clean = problem_of(*(each[rows] for each in faces))
        noisy = replace(clean, labels=corrupt(clean.labels, "swap", 0.05, rng))
        wrong, ridge = (
            noisy.labels != clean.labels,
            out_of_fold(noisy.features.values, noisy.labels, RidgeCV(np.logspace(0, 5, 11))),
        )
        scores = {
            "auto": scorer("auto")(noisy).score,
            "auto, classical descriptors": scorer("auto")(
                problem_of(classical[0][rows], noisy.labels, noisy.groups)
            ).score,
            "rnf": scorer("rnf")(noisy).score,
            "cleanlab, ridge": datalab(noisy.labels, pred_probs=ridge)[0],
        }
        lines += [
            {
                "method": name,
                "average precision": average_precision_score(wrong, s),
                "planted in top 60": wrong[np.argsort(-s)[:60]].sum(),
            }
            for name, s in scores.items()
        ]
        lines.append(
            {"method": "auto", "flagged, none planted": np.mean(scorer("auto")(clean).probability >= LIKELY)}
        )
    show(
        "3,000 UTKFace photos, 5% of ages swapped, mean of three samples",
        pd.DataFrame(lines).groupby("method").mean(),
    )


def copies_found(folder: Path) -> None:
    """Both sets in one folder, with a flipped and a half-size copy of 100 photos."""
    with tempfile.TemporaryDirectory() as scratch:
        lines = []

        def add(content: bytes, age: str, family: str, kind: str) -> None:
            Path(scratch, f"{len(lines)}.jpg").write_bytes(content)
            lines.append({"file": f"{len(lines)}.jpg", "age": age, "family": family, "kind": kind})

        for name in ("utkface_conflicts", "utkface"):
            source = Inputs(str(folder / f"{name}.zip")).open()
            for number, row in enumerate(source.table.cells.itertuples()):
                content = source.files.read(row.file)
                add(content, row.age, row.duplicate_group if name != "utkface" else row.file, name)
                if name == "utkface" and number < 100:
                    image = open_image(content, 640)
                    for kind, copy in (("flipped", ImageOps.mirror(image)), ("half size", image.reduce(2))):
                        copy.save(buffer := io.BytesIO(), "JPEG", quality=75)
                        add(buffer.getvalue(), row.age, row.file, kind)
        table = pd.DataFrame(lines)
        table[["file", "age"]].to_csv(Path(scratch, "labels.csv"), index=False)
        dataset = prepare(
            Inputs(scratch, Plan("age"), pictures=PictureOptions(model=CLASSICAL)), CACHE
        ).dataset
    table["copy"] = dataset.copies
    table["shown"] = table.index.isin(
        [row for group in copy_groups(dataset, conflicting=True) for row in group]
    )
    conflicts = table[table["kind"] == "utkface_conflicts"].groupby("family")
    found = {
        "conflict groups shown, of 72": (conflicts["shown"].all() & (conflicts["copy"].nunique() == 1)).sum()
    }
    originals = table[table["kind"] == "utkface"].set_index("family")["copy"]
    for kind in ("flipped", "half size"):
        made = table[table["kind"] == kind]
        found[f"{kind} copies found, of 100"] = (
            made["copy"].to_numpy() == originals[made["family"]].to_numpy()
        ).sum()
    show("Copies", pd.Series(found))


def transfer(train: Faces, test: Faces) -> None:
    """Hard cases are those that the unfiltered model misses by more than 5, or 10, years. Choosing them so
    favours any other model, so the table also gives each model's own errors above those sizes."""
    problem, (vectors, ages, _), lines = problem_of(*train), train, []
    filters = {"none": np.zeros(len(ages), bool)} | {
        name: scorer(name)(problem).removed for name in ("rnf", "auto")
    }
    for name, model in (
        ("kNN", KNeighborsRegressor()),
        ("forest", RandomForestRegressor(max_features="sqrt", n_jobs=-1, random_state=0)),
    ):
        errors = {
            each: np.abs(model.fit(vectors[~gone], ages[~gone]).predict(test[0]) - test[1])
            for each, gone in filters.items()
        }
        base = errors["none"]
        for each, error in errors.items():
            line = {"model": name, "filter": each, "kept": 1 - filters[each].mean()}
            for title, rows in (("all", base >= 0), ("hard >5", base > 5), ("hard >10", base > 10)):
                line |= {
                    f"MAE {title}": error[rows].mean(),
                    f"p {title}": np.nan if each == "none" else ttest_rel(error[rows], base[rows]).pvalue,
                }
            for size in (5, 10):
                line |= {
                    f"own >{size}": error[error > size].mean(),
                    f"p own >{size}": ttest_ind(
                        error[error > size], base[base > size], equal_var=False
                    ).pvalue,
                }
            lines.append(line)
    show("Trained on UTKFace, tested on FG-NET", pd.DataFrame(lines).set_index(["model", "filter"]))


if __name__ == "__main__":
    faces_folder = parser(__doc__).parse_args().data / "faces"
    utkface = load(faces_folder / "utkface.zip")
    planted_errors(utkface, load(faces_folder / "utkface.zip", CLASSICAL))
    copies_found(faces_folder)
    transfer(utkface, load(faces_folder / "fgnet.zip"))
