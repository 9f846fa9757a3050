"""Cells in the wrong column: the label swapped with another, copied from it, or shifted along the row.

Such a row's features are wrong too, so a model of the label alone may excuse it. Here each account of the
row competes by how likely it makes all the cells that it touches.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp

from rnf_core.base.errors import listed
from rnf_core.base.labels import PLACES, last_place, round_to
from rnf_core.base.wording import shown
from rnf_core.detect.contract import LIKELY
from rnf_core.explain.row_model import RowModel
from rnf_core.explain.suspects import Explanation, Suspects
from rnf_core.explain.typos import ErrorKind

_MOST_ROWS, _WIDEST = 3_000, 4
_MISFIT = 3.0  # in standard deviations, given the rest of the row
_TAILS = 4  # Student's degrees of freedom
# The chance of each account before the row is seen. They are round guesses, which EM raises.
_STRAY, _MOVED, _FAR_APART, _SIGN_LOST = 3e-3, 1e-3, 0.2, 0.1
_UNRELATED = 0.03  # a right cell that the model cannot foresee, such as a day of heavy rain
_COMMON = 0.05  # a value on this share of a column's rows, such as 0, is no stranger there


class _Move(NamedTuple):
    """For each column of a window, the column that holds its right value, or None if that is lost."""

    window: tuple[int, ...]
    sources: tuple[int | None, ...]
    signs: tuple[int, ...]
    prior: float

    @property
    def is_swap(self) -> bool:
        return None not in self.sources

    @property
    def is_copy(self) -> bool:
        return self.sources == (None, self.window[1]) and self.window[0] == 0

    def undone(self, model: RowModel, rows: np.ndarray) -> dict[int, np.ndarray]:
        """By column, these rows' right values."""
        parts = zip(self.window, self.sources, self.signs, strict=True)
        return {to: sign * model.values[source][rows] for to, source, sign in parts if source is not None}

    def is_possible(self, model: RowModel, rows: np.ndarray) -> np.ndarray:
        """Whether undoing it leaves every cell about within its column's range."""
        if self.is_copy:
            return model.values[0][rows] == model.values[self.window[1]][rows]
        pairs = ((values, model.known[column]) for column, values in self.undone(model, rows).items())
        return np.all(
            [np.abs(v - v.clip(known.min(), known.max())) <= np.ptp(known) / 10 for v, known in pairs], axis=0
        )


def misplaced_cells(model: RowModel, suspects: Suspects, order: Sequence[str]) -> dict[int, Explanation]:
    """`order` has the names of all the file's columns."""
    rows = _worth_a_look(model, suspects)
    filled, residuals = model.joint.residuals(model.points(rows))
    misfits = np.abs(residuals) > _MISFIT * model.joint.tails
    best: dict[int, tuple[float, float, _Move, float]] = {}
    for window, moves in _moves(model, order):
        is_whole = ~np.isnan([model.values[column][rows] for column in window]).any(axis=0)
        at = np.flatnonzero(is_whole & misfits[:, window].any(axis=1))
        if (at := at[np.any([move.is_possible(model, rows[at]) for move in moves], axis=0)]).size:
            accounts = _Accounts(model, rows[at], filled[at], window)
            chances, odds = accounts.weighed(moves, len(suspects.labels))
            for line, place in np.argwhere(chances >= LIKELY):
                expected, row = float(accounts.mean[place, window.index(0)]), int(rows[at[place]])
                if row not in best or odds[line, place] > best[row][0]:
                    best[row] = odds[line, place], float(chances[line, place]), moves[line], expected
    return {row: _explained(model, row, *found[1:], suspects.step) for row, found in best.items()}


def _worth_a_look(model: RowModel, suspects: Suspects) -> np.ndarray:
    """The most doubtful labels, and the rows in which another column holds what could only be a label."""
    least, most = model.known[0].min(), model.known[0].max()
    is_stray = np.zeros(len(suspects.labels), dtype=bool)
    for values, known in zip(model.values[1:], model.known[1:], strict=True):
        low, high = np.quantile(known, [0.005, 0.995])
        is_stray |= ((values < low) | (values > high)) & (least <= values) & (values <= most)
    return np.argsort(-(suspects.probability + is_stray / 50), kind="stable")[:_MOST_ROWS]


def _moves(model: RowModel, order: Sequence[str]) -> Iterator[tuple[tuple[int, ...], list[_Move]]]:
    place = [order.index(name) for name in model.names]
    measured = sorted({0, *np.flatnonzero(model.is_measured).tolist()}, key=place.__getitem__)
    own = measured.index(0)
    for column in (column for column in measured if column):
        pair, prior = (0, column), _MOVED * (1 if abs(place[column] - place[0]) == 1 else _FAR_APART)
        moves = [_Move(pair, sources, (1, 1), prior) for sources in ((column, 0), (None, column))]
        moves.append(_Move(pair, (column, None), (1, 1), prior * _FAR_APART))
        if np.mean(model.known[column] < 0) > 0.9 > 0.1 > np.mean(model.known[0] < 0):
            moves.append(_Move(pair, (column, 0), (1, -1), prior * _SIGN_LOST))
        if np.mean(model.known[0] < 0) > 0.9 > 0.1 > np.mean(model.known[column] < 0):
            moves.append(_Move(pair, (column, 0), (-1, 1), prior * _SIGN_LOST))
        yield pair, moves
    for width in range(3, _WIDEST + 1):
        for start in range(max(0, own - width + 1), min(own, len(measured) - width) + 1):
            window, signs = tuple(measured[start : start + width]), (1,) * width
            if place[window[-1]] - place[window[0]] == width - 1:
                shifts = ((*window[1:], None), (None, *window[:-1]))
                yield window, [_Move(window, sources, signs, _MOVED * _FAR_APART) for sources in shifts]


class _Accounts:
    """Log densities of some rows' cells in a window of columns, given their other cells."""

    def __init__(
        self, model: RowModel, rows: np.ndarray, filled: np.ndarray, window: tuple[int, ...]
    ) -> None:
        self._model, self._rows, self._window = model, rows, window
        self._cells = {column: model.values[column][rows] for column in window}
        self.mean, self._covariance = model.joint.given_the_rest(filled, list(window))

    def weighed(self, moves: list[_Move], rows: int) -> tuple[np.ndarray, np.ndarray]:
        """Each move's probability, and its log odds against the row being right or its cells being stray."""
        cells = self._cells
        apart = {
            c: np.logaddexp(np.log(_STRAY) + self._stray(c), np.log(_UNRELATED) + self._of_any_row(c))
            for c in cells
        }
        plain = [
            self._fitting(cells),
            *(apart[c] + self._fitting({o: v for o, v in cells.items() if o != c}) for c in cells),
            np.log(_UNRELATED) + sum(map(self._of_any_row, cells)),
            np.log(_STRAY) + sum(map(self._stray, cells)),
        ]
        densities, priors = (
            np.array([self._moved(move) for move in moves]),
            np.array([m.prior for m in moves]),
        )
        for _ in range(3):  # a mistake that several rows show is no longer rare
            weighed = densities + np.log(priors)[:, None]
            chances = np.exp(weighed - logsumexp([*plain, *weighed], axis=0))
            priors = np.maximum(priors, (np.sum(chances > 0.9, axis=1) - 1) / rows)
        return chances, weighed - logsumexp(plain, axis=0)

    def _moved(self, move: _Move) -> np.ndarray:
        right = move.undone(self._model, self._rows)
        density = self._fitting(right, only_usual=True)
        density[~move.is_possible(self._model, self._rows)] = -np.inf
        if move.is_swap:
            is_at_home = np.any([self._share(column) >= _COMMON for column in move.window], axis=0)
            return np.where(is_at_home | (self._cells[0] == right[0]), -np.inf, density)
        (filler,) = set(move.window) - set(move.sources)
        if not move.is_copy:
            return density + self._stray(filler)
        # The same digits in two columns tell only if few labels have them, and if such rows mostly misfit.
        other, values = move.window[1], self._model.values
        is_copy = self._cells[0] == self._cells[other]
        is_copy &= (self._share(0) < _COMMON / 10) & (2 * is_copy.sum() >= np.sum(values[0] == values[other]))
        density = np.where(is_copy, density, -np.inf)
        density[is_copy] -= np.log(10) * (PLACES[0] + last_place(self._cells[0][is_copy]))
        return density

    def _fitting(self, values: dict[int, np.ndarray], *, only_usual: bool = False) -> np.ndarray:
        """Of right cells with these values. A repair counts only if it makes them usual."""
        places, scales, size = [self._window.index(c) for c in values], self._model.scales, len(values)
        points = np.column_stack([scales[column].forward(each) for column, each in values.items()])
        offsets, covariance = (
            (points - self.mean[:, places]).clip(-1e6, 1e6),
            self._covariance[np.ix_(places, places)],
        )
        squares = np.einsum("ij,ij->i", offsets @ np.linalg.inv(covariance), offsets)
        peak = (
            gammaln((_TAILS + size) / 2)
            - gammaln(_TAILS / 2)
            - np.linalg.slogdet(_TAILS * np.pi * covariance)[1] / 2
        )
        slopes = sum(
            np.log(scales[column].slope(each) * self._model.densities[column].digits(each))
            for column, each in values.items()
        )
        density = peak - (_TAILS + size) / 2 * np.log1p(squares / _TAILS) + slopes
        return np.where(squares > _MISFIT**2 + size, -np.inf, density) if only_usual else density

    def _share(self, column: int) -> np.ndarray:
        return self._model.densities[column].share(self._cells[column])

    def _of_any_row(self, column: int) -> np.ndarray:
        return self._model.densities[column](self._cells[column])

    def _stray(self, column: int) -> np.ndarray:
        """Of a cell that owes nothing to its row: Cauchy, round the middle of its column."""
        scale, values = self._model.scales[column], self._cells[column]
        digits = self._model.densities[column].digits(values) / 2 + 1 / len(PLACES)
        return np.log(digits * scale.slope(values) / (2 * np.pi)) - np.log1p(
            (scale.forward(values).clip(-1e6, 1e6) / 2) ** 2
        )


def _explained(
    model: RowModel, row: int, chance: float, move: _Move, expected: float, step: float
) -> Explanation:
    names, label = model.names, shown(model.values[0][row])
    right = {column: float(values[0]) for column, values in move.undone(model, np.array([row])).items()}
    repair = right.pop(0, float(round_to(np.array(model.usual(0, expected)), step)))
    cells = {names[c]: value for c, value in right.items() if value != model.values[c][row]}
    other = move.window[1]
    if move.is_swap:
        sign = ", and a minus sign lost" * (-1 in move.signs)
        sentence = (
            f"{label} looks swapped with the column {names[other]!r}{sign}: "
            f"its {shown(model.values[other][row])} would fit here."
        )
        return Explanation(ErrorKind.SWAPPED_COLUMNS, sentence, repair, chance, cells, chance)
    if move.is_copy:
        sentence = f"{label} looks copied from the column {names[other]!r}: about {shown(repair)} would fit."
        return Explanation(ErrorKind.COPIED_COLUMN, sentence, repair, 0, {}, chance)
    if len(move.window) == 2:
        sentence = (
            f"{label} looks out of place, and {shown(repair)} in the column {names[other]!r} would fit here."
        )
        return Explanation(ErrorKind.SHIFTED_COLUMNS, sentence, repair, 0, {}, chance)
    lost = names[move.window[move.sources.index(None)]]
    sentence = (
        f"The cells of {listed(repr(names[each]) for each in move.window)} look shifted one column to the "
        f"{'left' if move.sources[0] is None else 'right'}, which lost the value of {lost!r}."
    )
    return Explanation(ErrorKind.SHIFTED_COLUMNS, sentence, repair, 0, cells, chance)
