"""A label that is a sum or a product of other columns, to within their rounding."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from rnf_core.base.labels import precision, robust_spread
from rnf_core.base.wording import shown

_SAMPLE_ROWS, _FEWEST_ROWS, _ROWS_PER_TERM, _MOST_COLUMNS = 600, 20, 4, 60
_TRIMS = (0.9, 0.8, 0.7, 0.7, 0.7, 0.7)  # the share of the rows that each step of the robust fit keeps
_KEPT = 0.92  # the share of the rows that must keep a formula
_FINE = 30  # its tolerance goes this often into the labels' spread. A good model does not come so near
# Rounding stops at its limit, where a model's misses thin out. So few rows may lie just past it.
_JUST_PAST, _MOST_JUST_PAST = 3, 0.02
_FLOAT32 = 3e-7


@dataclass(frozen=True)
class Formula:
    """The label is `constant` + Σ weight · column, or as a product, `constant` · Π column ^ weight."""

    weights: Mapping[str, float]
    constant: float
    is_product: bool
    steps: Mapping[str, float]  # the rounding of each column that the formula has to allow for
    label_step: float

    def __call__(self, numbers: Mapping[str, np.ndarray]) -> np.ndarray:
        """NaN where a column is blank, or the product has no value."""
        with np.errstate(all="ignore"):
            if self.is_product:
                implied = self.constant * np.prod([numbers[n] ** w for n, w in self.weights.items()], axis=0)
            else:
                implied = self.constant + np.sum([numbers[n] * w for n, w in self.weights.items()], axis=0)
        return np.where(np.isfinite(implied), implied, np.nan)

    def tolerance(self, numbers: Mapping[str, np.ndarray]) -> np.ndarray:
        implied, total = np.abs(self(numbers)), self.label_step / 2
        with np.errstate(all="ignore"):
            for name, weight in self.weights.items():
                size = np.abs(numbers[name])
                slope = np.nan_to_num(implied / size, nan=np.inf) if self.is_product else 1
                total = total + abs(weight) * slope * (self.steps.get(name, 0) / 2 + _FLOAT32 * size + 1e-300)
        return 1.001 * total + _FLOAT32 * implied

    def breaks(self, labels: np.ndarray, numbers: Mapping[str, np.ndarray]) -> np.ndarray:
        return np.abs(labels - self(numbers)) > _JUST_PAST * self.tolerance(numbers)

    def solved_for(self, name: str, labels: np.ndarray, numbers: Mapping[str, np.ndarray]) -> np.ndarray:
        """The value of one column with which each row would keep the formula."""
        rest = self({**numbers, name: np.full(len(labels), float(self.is_product))})
        with np.errstate(all="ignore"):
            weight = self.weights[name]
            return (labels / rest) ** (1 / weight) if self.is_product else (labels - rest) / weight

    def in_words(self, label: str) -> str:
        terms = sorted(self.weights.items(), key=lambda term: term[1] < 0)
        if self.is_product:
            parts = [
                f"{'×' if w > 0 else '÷'} {n}{'' if abs(w) == 1 else f'^{shown(abs(w))}'}" for n, w in terms
            ]
            return f"{label} = {' '.join([shown(self.constant), *parts]).removeprefix('1 × ')}"
        parts = [
            f"{'+' if w > 0 else '−'} {'' if abs(w) == 1 else f'{shown(abs(w))} × '}{n}" for n, w in terms
        ]
        return f"{label} = {' '.join([shown(self.constant), *parts]).removeprefix('0 ').removeprefix('+ ')}"


def find_formula(labels: np.ndarray, numbers: Mapping[str, np.ndarray]) -> Formula | None:
    rows = np.flatnonzero(~np.isnan(labels))
    rows = np.random.default_rng(0).choice(rows, min(len(rows), _SAMPLE_ROWS), replace=False)
    labels, numbers = labels[rows], {name: values[rows] for name, values in numbers.items()}
    for is_product in (False, True):
        with np.errstate(all="ignore"):
            bent = {name: np.log(values) if is_product else values for name, values in numbers.items()}
            target = np.log(labels) if is_product else labels
        names = [
            name
            for name, values in bent.items()
            if np.isfinite(values[np.isfinite(target)]).sum() > 0.8 * len(rows)
        ]
        names = names[:_MOST_COLUMNS]
        whole = np.isfinite([target, *(bent[name] for name in names)]).all(axis=0)
        if (
            names
            and len(np.unique(target[whole])) >= _FEWEST_ROWS
            and whole.sum() >= _ROWS_PER_TERM * len(names)
        ):
            search = _Search(labels[whole], {name: numbers[name][whole] for name in names}, is_product)
            if formula := search.simplest():
                return formula
    return None


class _Search:
    """The rows are whole, and positive for a product."""

    def __init__(self, labels: np.ndarray, numbers: Mapping[str, np.ndarray], is_product: bool) -> None:
        self._labels, self._numbers, self._is_product = labels, numbers, is_product
        bend = np.log if is_product else np.asarray
        self._target, self._columns = bend(labels), {name: bend(values) for name, values in numbers.items()}
        self._kept = np.ones(len(labels), dtype=bool)

    def simplest(self) -> Formula | None:
        names = [name for name, values in self._columns.items() if np.ptp(values)]
        for share in _TRIMS:
            misses = np.abs(self._fit(names)[2])
            self._kept = misses <= np.quantile(misses, share) + 1e-9 * robust_spread(self._target)
        if not names or np.median(misses) > robust_spread(self._target) / _FINE:
            return None
        self._steps = {name: precision(self._numbers[name]) for name in names}
        self._kept = misses <= 4 * np.quantile(misses, _TRIMS[-1]) + 1e-9 * robust_spread(self._target)
        usual = self._miss(names)
        for name in sorted(names, key=lambda name: self._miss([other for other in names if other != name])):
            if self._miss(fewer := [other for other in names if other != name]) <= 1.2 * usual:
                names = fewer
        return self._rounded(names) if names else None

    def _rounded(self, names: list[str]) -> Formula | None:
        """With the plainest numbers that the rows keep. People's formulas have plain ones."""
        fitted = self._fit(names)[0]
        plain = [[float(Fraction(w).limit_denominator(most)) for w in fitted] for most in (1, 2, 12)]
        rounded = [[float(f"{w:.{digits}g}") for w in fitted] for digits in range(1, 8)]
        for weights in plain + rounded * (not self._is_product):
            if not all(weights):
                continue
            rest = self._target - np.column_stack([self._columns[name] for name in names]) @ weights
            middle = float(np.median(rest))
            constant = np.exp(middle) if self._is_product else middle
            for value in (
                float(self._is_product),
                *(float(f"{constant:.{digits}g}") for digits in range(1, 8)),
            ):
                exact = Formula(dict(zip(names, weights, strict=True)), value, self._is_product, {}, 0)
                step = precision(self._labels)
                for formula in (
                    exact,
                    replace(exact, label_step=step),
                    replace(exact, label_step=step, steps=self._steps),
                ):
                    if self._holds(formula):
                        return formula
        return None

    def _holds(self, formula: Formula) -> bool:
        misses, tolerance = np.abs(self._labels - formula(self._numbers)), formula.tolerance(self._numbers)
        return bool(
            np.mean(misses <= tolerance) >= _KEPT
            and np.mean((misses > tolerance) & (misses <= _JUST_PAST * tolerance)) <= _MOST_JUST_PAST
            and _FINE * np.median(tolerance) <= robust_spread(self._labels)
        )

    def _miss(self, names: list[str]) -> float:
        return float(np.abs(self._fit(names)[2][self._kept]).mean()) + 1e-7 * robust_spread(self._target)

    def _fit(self, names: list[str]) -> tuple[np.ndarray, float, np.ndarray]:
        """The weights, the constant and every row's miss, by least squares on the kept rows."""
        table = np.column_stack([*(self._columns[name] for name in names), self._target])
        middle = np.median(table, axis=0)
        size = np.abs(table - middle).mean(axis=0) + 1e-300
        table = np.column_stack([np.ones(len(table)), (table - middle) / size])
        # A wild cell would pull the fit through its own row, so every row is scaled to one length.
        levelled = (table / np.linalg.norm(table, axis=1, keepdims=True))[self._kept]
        solved = np.linalg.lstsq(levelled[:, :-1], levelled[:, -1], rcond=1e-10)[0]
        weights = solved[1:] * size[-1] / size[:-1]
        constant = float(middle[-1] + solved[0] * size[-1] - weights @ middle[:-1])
        return weights, constant, (table[:, -1] - table[:, :-1] @ solved) * size[-1]
