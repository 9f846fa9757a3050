"""The mistakes that many class labels share: other spellings of a class, and confused classes."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches

import numpy as np

from rnf_core.base.checks import Check, Status
from rnf_core.base.errors import listed
from rnf_core.detect.causes.cause import Cause, CauseKind
from rnf_core.detect.causes.checks import SOURCES, TIME, with_warnings
from rnf_core.detect.causes.stage import Examination
from rnf_core.detect.causes.wording import opening, place_id, slug
from rnf_core.detect.classes.confused import FEWEST_ROWS, Confusion, Search
from rnf_core.features.dataset import Dataset
from rnf_core.schema.classes import class_key

_RARER, _ALIKE, _MOST_MISSPELT = (
    10,
    0.75,
    10,
)  # times; and difflib's ratio, which one wrong letter in four has
_MOST_BARS = 12


def examine_classes(dataset: Dataset, trusted: np.ndarray | None, answers: Mapping[str, bool]) -> Examination:
    """A spelling counts as its class until a reviewer calls it real, since it makes no label wrong."""
    label_type, values = dataset.label_type, np.array(dataset.label_type.values)
    labels, causes = dataset.labels.copy(), []

    def take(cause: Cause) -> None:
        if cause.rows.size and not answers.get(cause.id):
            causes.append(cause)
            labels[cause.rows] = labels[cause.rows] if cause.is_question else cause.repaired

    take(_spelling("spelling", dataset, labels, label_type.merged(labels)))
    search = Search(dataset, label_type.places(labels))
    for rare, common in _misspelt(dataset, label_type.places(labels), search):
        name = f"spelling-{slug(label_type.words[rare])}"
        take(_spelling(name, dataset, labels, np.where(labels == values[rare], values[common], labels)))
    classes = label_type.places(labels)
    for confusion in search.confusions(classes):
        take(_confused(confusion, dataset, classes, trusted, answers))
        classes[confusion.rows] = confusion.repaired(classes)
    causes.sort(key=lambda cause: -len(cause.rows))
    return Examination(causes, labels, with_warnings(_checks(search), causes))


def _spelling(name: str, dataset: Dataset, labels: np.ndarray, merged: np.ndarray) -> Cause:
    rows, show = np.flatnonzero((merged != labels) & ~np.isnan(labels)), dataset.label_type.show
    odd, first, counts = np.unique(labels[rows], return_index=True, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    examples = listed((f"{show(odd[at])} for {show(merged[rows[first[at]]])}" for at in order), 3)
    picture = {
        "view": "bars",
        "x": list(map(show, odd[order[:_MOST_BARS]])),
        "rows": counts[order[:_MOST_BARS]].tolist(),
    }
    count = f"{len(rows):,} row{'s' * (len(rows) != 1)}"
    message = f"Other spellings, {count}, seem to name a class: {examples}. Spell them alike?"
    return Cause(name, CauseKind.SPELLING, message, rows, merged[rows], 0.0, False, picture)


def _misspelt(dataset: Dataset, classes: np.ndarray, search: Search) -> Iterator[tuple[int, int]]:
    """Rare classes that are spelt nearly as a common one is, and whose rows look like it."""
    keys = list(map(class_key, dataset.label_type.words))
    counts, pairs = np.bincount(classes[classes >= 0], minlength=len(keys)), []
    for rare in np.flatnonzero((counts > 0) & (_RARER * counts <= counts.max())).tolist() if keys else ():
        common = {keys[at]: at for at in np.flatnonzero(counts >= _RARER * counts[rare]).tolist()}
        close = [
            *get_close_matches(keys[rare], common, 1, _ALIKE),
            *(k for k in common if sorted(k) == sorted(keys[rare])),
        ]
        if close and [*filter(str.isdecimal, close[0])] == [*filter(str.isdecimal, keys[rare])]:
            pairs.append((rare, common[close[0]]))
    if not 0 < len(pairs) <= _MOST_MISSPELT or not search.can_see:  # many such names are a scheme
        return
    is_rare = np.isin(classes, [rare for rare, _ in pairs])
    chances = search.chances(classes, np.where(is_rare, -1, np.arange(len(classes))))
    yield from ((rare, common) for rare, common in pairs if chances[classes == rare, common].mean() > 0.5)


def _confused(
    found: Confusion,
    dataset: Dataset,
    classes: np.ndarray,
    trusted: np.ndarray | None,
    answers: Mapping[str, bool],
) -> Cause:
    values, show = np.array(dataset.label_type.values), dataset.label_type.show
    meant, given = show(values[found.meant]), show(values[found.given])
    pair = sorted((found.meant, found.given)) if found.is_swap else (found.meant, found.given)
    name = place_id(f"{CauseKind.CONFUSED}-{pair[0]}-{pair[1]}", found.place, found.span, answers)
    is_open = np.ones(len(found.rows), dtype=bool) if trusted is None else ~trusted[found.rows]
    is_certain, count = found.is_certain or name in answers, int(is_open.sum())
    symptom = f"has {meant} and {given} swapped" if found.is_swap else f"labels {meant} as {given}"
    proposal = (
        "Is that real?"
        if not is_certain
        else "Swap them back?"
        if found.is_swap
        else "Tell them apart again?"
    )
    inside, directions = (
        np.isin(np.arange(len(classes)), found.span),
        [(found.meant, found.given), (found.given, found.meant)],
    )

    def shares(rows: np.ndarray) -> list[float]:
        alike = [
            classes[rows & (found.likeliest == looks) & (classes >= 0)] == label
            for looks, label in directions
        ]
        return [round(float(each.sum() / max(1, each.size)), 3) for each in alike]

    picture = {
        "view": "bars",
        "x": [f"Like {meant}, labelled {given}", f"Like {given}, labelled {meant}"],
        "these": shares(inside),
        "others": shares(~inside),
    }
    return Cause(
        name,
        CauseKind.CONFUSED,
        f"{opening(found.place, found.span, dataset)}, {count:,} rows, {symptom}. {proposal}",
        found.rows[is_open],
        values[found.repaired(classes)][is_open],
        round(float(np.sqrt(2 * found.gain)), 1),
        not is_certain,
        picture,
    )


def _checks(search: Search) -> list[Check]:
    names, line = [f"{len(each.levels):,} values of {each.name!r}" for each in search.groupings], search.line
    too_few = f"It takes {FEWEST_ROWS} labels"
    sources = Check(
        SOURCES, Status.PASS, f"{listed(names)} were compared, and none swaps or merges two classes."
    )
    if not names:
        why = "a column that says who or what produced them. If one does, give it the role source."
        sources = Check(SOURCES, Status.NOT_RUN, f"{too_few}, and {why}")
    if line is None:
        return [
            sources,
            Check(TIME, Status.NOT_RUN, f"{too_few}, in an order that does not follow their class."),
        ]
    along = "the file's order, as there is no time column" if line.name is None else repr(line.name)
    return [sources, Check(TIME, Status.PASS, f"Along {along}, no stretch swaps or merges two classes.")]
