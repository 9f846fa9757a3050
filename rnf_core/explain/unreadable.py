"""Filled cells that are not labels, such as "154 lb" among kilograms. They are wrong, though unscored."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from rnf_core.base.labels import precision, round_to
from rnf_core.base.wording import shown
from rnf_core.explain.ranking import Ranking
from rnf_core.explain.typos import ErrorKind
from rnf_core.features.dataset import Dataset
from rnf_core.io.cells.notation import read_cell
from rnf_core.schema.names import words
from rnf_core.schema.units import MEASURES, Measure

_SAMPLE_CELLS = 200
_MOST_READ = 5_000  # different texts
# A letter that touches a digit and looks like one, unless it begins a word, as the l of 154lb does.
_LOOK_ALIKES = re.compile(r"(?:(?<=\d)|(?<=\d[.,]))[OoIl]+(?![^\W\d])|(?<![^\W\d])[OoIl]+(?=[.,]?\d)")
_DIGITS = str.maketrans("OoIl", "0011")
_DOUBLED_MARK = re.compile(r"(?<=\d)([.,])[., ](?=\d)")


def with_unreadable(ranking: Ranking, dataset: Dataset) -> Ranking:
    """Such rows stay unscored, but are flagged and counted, with their likely reading as the suggestion."""
    rows = dataset.unreadable
    if not rows.size:
        return ranking
    texts, reader = dataset.cells[dataset.label_name].iloc[rows].astype("str"), _Reader(ranking, dataset)
    readings = {
        text: reader.read(text) for text in texts.unique()[:_MOST_READ] if not dataset.label_type.words
    }
    suggested, remarks = zip(*(readings.get(text, (np.nan, "")) for text in texts), strict=True)
    table = ranking.rows.assign(certain=ranking.certain)
    table.loc[rows, "suggested"] = suggested
    table.loc[rows, "remark"] += list(remarks)
    table.loc[rows, ["certain", "error_kind"]] = True, ErrorKind.NOT_A_LABEL.value
    if ranking.probability is not None:
        table.loc[rows, "probability"] = 1.0
    # Those that one key can correct come first.
    places = np.sort(ranking.column("place")[rows])
    table.loc[rows[np.argsort(np.isnan(suggested), kind="stable")], "place"] = places
    interval = ranking.error_interval
    return replace(ranking, rows=table, error_interval=interval and [end + len(rows) for end in interval])


class _Reader:
    def __init__(self, ranking: Ranking, dataset: Dataset) -> None:
        inliers = ranking.order[min(ranking.suspects, ranking.scored // 2) : ranking.scored]
        labels = dataset.labels[inliers]
        self._decimal, self._step, self._middle = dataset.decimal, precision(labels), np.median(labels)
        # A reading that is nowhere near the other labels is no help.
        self._ends = labels.min() - np.ptp(labels) / 2, labels.max() + np.ptp(labels) / 2
        texts = dataset.cells[dataset.label_name].iloc[inliers[:_SAMPLE_CELLS]].astype("str")
        written = Counter(cell.unit for text in texts if (cell := read_cell(text)) and cell.unit)
        named = "".join(words(dataset.label_name)[-1:])  # as in weight_kg
        self._unit = MEASURES.get(max(written, key=written.__getitem__, default=named))

    def read(self, text: str) -> tuple[float, str]:
        """The label that was probably meant, or NaN; and the words to add to the row's reason."""
        corrected = _DOUBLED_MARK.sub(
            r"\1", _LOOK_ALIKES.sub(lambda found: found[0].translate(_DIGITS), text)
        )
        written = read_cell(text)
        # In 1.5l the letter is a unit.
        cell = written if written and written.unit in MEASURES else read_cell(corrected)
        if cell is None:
            return np.nan, ""
        value = cell.values.get(self._decimal, next(iter(cell.values.values())))
        given, wanted, how = MEASURES.get(cell.unit), self._unit, "It probably means"
        if given and wanted and given != wanted:
            if given.quantity != wanted.quantity:
                return np.nan, ""
            value, how = self._converted(value, given, wanted), f"In {wanted.name}, like the others, it is"
        elif given and not wanted:
            alike = [unit for unit in MEASURES.values() if unit.quantity == given.quantity]
            values = {unit.name: self._converted(value, given, unit) for unit in alike}
            name = min(values, key=lambda name: abs(values[name] - self._middle))
            value, how = values[name], f"If the others are in {name}, it is"
        return (value, f" {how} {shown(value)}.") if self._ends[0] <= value <= self._ends[1] else (np.nan, "")

    def _converted(self, value: float, given: Measure, wanted: Measure) -> float:
        if given == wanted:
            return value
        return float(round_to(np.array(given.converted(value, wanted)), self._step))
