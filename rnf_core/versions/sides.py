"""Two versions of a table, as the codes by which their rows are matched."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.features.inputs import Prepared
from rnf_core.io.cells.numbers import read_numbers
from rnf_core.io.table import find_column, folded
from rnf_core.models.neighbours import nearest
from rnf_core.review.decisions import Action
from rnf_core.schema.keys import fingerprints, key_texts
from rnf_core.schema.roles import Column, Role
from rnf_core.store.row_names import key_of
from rnf_core.store.saved import SavedAudit
from rnf_core.versions.matching import UNKNOWN, Match, Side, combined, match_rows

_SAME_FEATURES = 1e-3  # in standard deviations, far above float32's rounding
_MATRIX = ""  # stands for a feature matrix among the columns, none of which has an empty name


@dataclass(frozen=True)
class Matched:
    old: Side
    new: Side
    match: Match
    by: str
    key: str | None = None
    notes: Sequence[str] = ()


def match_versions(previous: SavedAudit, later: Prepared, key: str | None) -> Matched:
    """By the key that is given, else by pictures, else by a proposed key if it holds up, else by content."""
    cells, names = later.dataset.cells, shared_names(previous.cells, later.dataset.cells)
    unused = (Role.LABEL, Role.PREDICTIONS)
    columns = [c for c in previous.encoding.columns if c.name in names and c.role not in unused]
    cells = cells[list(names.values())].set_axis(list(names), axis=1)
    old = _earlier_side(previous, cell_codes(previous.cells, columns, previous.encoding.decimal))
    new = Side(later.dataset.labels, cell_codes(cells, columns, later.dataset.decimal))
    numberings = [c.name for c in columns if c.role is Role.IGNORED and _is_numbering(previous.cells[c.name])]

    def by(means: str, identities: Sequence[np.ndarray | None], name: str | None = None) -> Matched:
        sides = replace(old, identity=identities[0]), replace(new, identity=identities[1])
        return Matched(*sides, match_rows(*sides, numberings), means, name and names[name])

    def by_key(name: str) -> Matched:
        return by("key", [text_codes(key_texts(each[name])) for each in (previous.cells, cells)], name)

    if key is not None:
        if (name := next((old for old, new in names.items() if new == key), None)) is None:
            raise InputError(
                f"The earlier version has no column {key!r}. Choose one of {listed(map(repr, names))}."
            )
        keyed = _with_own_pictures(by_key(name), previous, later)
        note = f"Most rows have other cells under the same {key!r}. Check that it identifies rows."
        return replace(keyed, notes=[note]) if _mostly_edited(keyed.match) else keyed
    if previous.picture_hashes is not None and later.album is not None:
        return by(
            "pictures",
            [text_codes(np.asarray(each)) for each in (previous.picture_hashes, later.album.hashes)],
        )
    if matrices := _matrix_codes(previous, later):
        old, new = (
            replace(s, columns={**s.columns, _MATRIX: m}) for s, m in zip((old, new), matrices, strict=True)
        )
    if (name := key_of(previous)) is None or name not in names:
        return by("content", (None, None))
    if not (keyed := by_key(name)).match.edited.any():
        return keyed
    numberings.append(name)
    if not _is_renumbered(keyed.match, (by_content := by("content", (None, None))).match):
        return keyed
    note = f"{name!r} seems to be numbered afresh in each file, so rows were matched by their contents."
    return replace(by_content, notes=[note])


def _is_renumbered(by_key: Match, by_content: Match) -> bool:
    """Most keys now lead to other cells, or some lead to the very cells of another row."""
    moved = by_key.edited & (by_content.earlier >= 0) & (by_content.earlier != by_key.earlier)
    return bool(_mostly_edited(by_key) or moved.sum() > max(1, by_key.edited.sum() / 2))


def _mostly_edited(match: Match) -> bool:
    return bool(match.edited.sum() > (match.earlier >= 0).sum() / 2)


def shared_names(earlier: pd.DataFrame, later: pd.DataFrame) -> dict[str, str]:
    """For each earlier column that is still there, its later name, which may differ in case or spacing."""
    loose = {folded(name): name for name in later if name not in earlier}
    found = {name: name if name in later else loose.pop(folded(name), None) for name in earlier}
    return {name: other for name, other in found.items() if other is not None}


def cell_codes(cells: pd.DataFrame, columns: Sequence[Column], decimal: str) -> dict[str, np.ndarray]:
    """Each column's codes are its own, so that two cells that change places change their row's sum."""
    return {
        column.name: pd.util.hash_array(fingerprints(cells, [column], decimal) + np.uint64(place))
        for place, column in enumerate(columns)
    }


def text_codes(texts: np.ndarray) -> np.ndarray:
    texts = texts.astype(object)
    return np.where(texts == "", np.uint64(UNKNOWN), pd.util.hash_array(texts))


def checked_key(cells: pd.DataFrame, key: str, label: str) -> str:
    name = find_column(cells.columns, key)
    if name == label:
        raise InputError(f"{name!r} cannot be both the label and the key. Choose another column.")
    texts = key_texts(cells[name])
    if (distinct := len(set(texts) - {""})) <= len(texts) / 2:
        raise InputError(
            f"{name!r} has {distinct:,} different values in {len(texts):,} rows, so it cannot be the key. "
            "Choose a column that identifies rows, or give none."
        )
    return name


def _earlier_side(audit: SavedAudit, columns: Mapping[str, np.ndarray]) -> Side:
    outcomes = audit.outcomes().reindex(range(len(audit.labels)))
    values, actions = (
        outcomes["value"].to_numpy(dtype=float),
        outcomes["action"].fillna("").to_numpy(dtype=object),
    )
    verdicts = np.where(
        actions == "",
        np.uint64(UNKNOWN),
        combined(text_codes(actions), pd.util.hash_array(np.nan_to_num(values))),
    )
    cleaned = np.where(np.isnan(values), audit.labels, values)
    return Side(audit.labels, columns, None, cleaned, actions == Action.REMOVE, verdicts)


def _is_numbering(cells: pd.Series) -> bool:
    return bool(np.mean(read_numbers(cells).values % 1 == 0) > 0.9)


def _with_own_pictures(matched: Matched, previous: SavedAudit, later: Prepared) -> Matched:
    """A decision was about its picture, so a key whose picture was replaced starts afresh."""
    if previous.picture_hashes is None or later.album is None:
        return matched
    earlier = matched.match.earlier
    is_same = previous.picture_hashes[earlier] == np.asarray(later.album.hashes)
    return replace(matched, match=replace(matched.match, earlier=np.where(is_same, earlier, -1)))


def _matrix_codes(previous: SavedAudit, later: Prepared) -> list[np.ndarray]:
    """A matrix is kept centred and rounded, so its rows are known again by their nearest neighbours."""
    features = previous.dataset.features, later.dataset.features
    centres, scales = [each.matrix_centre for each in features], [each.matrix_scale for each in features]
    if centres[0] is None or centres[1] is None or len(centres[0]) != len(centres[1]):
        return []
    old, new = (each.values[:, -len(centres[0]) :] for each in features)
    new = ((new * scales[1] + (centres[1] - centres[0])) / scales[0]).astype(np.float32)
    codes = pd.util.hash_pandas_object(pd.DataFrame(old), index=False).to_numpy()
    closest = nearest(old, new, 1)[:, 0]
    is_same = np.abs(old[closest] - new).max(axis=1) < _SAME_FEATURES
    return [codes, np.where(is_same, codes[closest], pd.util.hash_array(np.arange(len(new))))]
