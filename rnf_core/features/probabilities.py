"""The user's own predictions of classes, as a probability for each row and class."""

import re

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.io.arrays import read_vectors
from rnf_core.io.cells.numbers import plain_number, read_numbers
from rnf_core.schema.classes import class_key
from rnf_core.schema.label_types import LabelType
from rnf_core.schema.roles import holds_vectors


def class_probabilities(given: pd.DataFrame, label_type: LabelType, labels: np.ndarray) -> np.ndarray:
    """A column for each of the type's values, and a line of NaN where a row has none.

    `given` has a column for each class. One column may hold lists of those, the predicted class, or the
    probability of the second of two classes.
    """
    values, first = np.array(label_type.values), given.iloc[:, 0]
    classes = np.unique(label_type.merged(values))
    if given.shape[1] == 1 and holds_vectors(first):
        given = pd.DataFrame(read_vectors(first))
    if given.shape[1] > 1:
        matrix = np.column_stack([read_numbers(cells).values for _, cells in given.items()])
        owners = _owners(list(map(str, given.columns)), label_type, labels)
    elif len(classes) == 2 and not np.isnan(numbers := read_numbers(first).values).all():
        low, high = (
            (0, 1) if label_type.words or np.nanmax(numbers) <= 1 <= 1 + np.nanmin(numbers) else classes
        )
        share = ((numbers - low) / (high - low)).clip(0, 1)
        matrix, owners = np.column_stack([1 - share, share]), _sorted(classes, label_type)
    else:
        predicted = label_type.nearest(label_type.read(first, None).values)
        matrix, owners = np.where(np.isnan(predicted[:, None]), np.nan, predicted[:, None] == values), values
    sums = matrix.sum(axis=1, keepdims=True)
    if not (sums > 0).any() or (matrix < 0).any() or (matrix > 1 + 1e-3).any():
        raise InputError("Predictions of classes are probabilities from 0 to 1, as predict_proba gives them.")
    result = np.zeros((len(matrix), len(values)), np.float32)
    np.add.at(
        result.T, label_type.places(label_type.merged(owners)), (matrix / np.where(sums > 0, sums, np.nan)).T
    )
    return result


def _owners(titles: list[str], label_type: LabelType, labels: np.ndarray) -> np.ndarray:
    """Each column's class: the one that its title is or ends in, or else as scikit-learn orders them."""
    values = np.array(label_type.values)
    names = dict(
        zip(
            map(class_key, label_type.words or map(plain_number, values)),
            label_type.merged(values),
            strict=True,
        )
    )

    def named(title: str) -> float:
        key = class_key(re.sub(r"(?<=\d)\.0$", "", title))
        endings = (key[found.start() :] for found in re.finditer(r"^|(?<=\W)|(?<=\D)(?=\d)", key))
        return next((names[each] for each in endings if each in names), np.nan)

    owners, is_numbered = np.array(list(map(named, titles))), titles == list(map(str, range(len(titles))))
    if not np.isnan(owners).any() and not is_numbered:
        return owners
    present = np.intersect1d(labels, values)
    for candidates in (values, present, np.unique(label_type.merged(values))):
        if len(candidates) == len(titles) and (np.isnan(owners).all() or is_numbered):
            return _sorted(candidates, label_type)
    order = listed(map(label_type.show, _sorted(values, label_type)))
    raise InputError(
        f"The predictions' {len(titles):,} columns do not match the {len(names):,} classes. Give one "
        f"column for each, named after it or in this order: {order}."
    )


def _sorted(values: np.ndarray, label_type: LabelType) -> np.ndarray:
    return values[np.argsort(label_type.spelt(values), kind="stable")]
