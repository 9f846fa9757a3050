"""Which typo made a label, named only where it is probably true."""

from collections.abc import Sequence

import numpy as np

from rnf_core.base.labels import is_multiple, robust_spread, round_to
from rnf_core.base.wording import shown
from rnf_core.explain.suspects import Explanation, Suspects
from rnf_core.explain.typos import ErrorKind, Typo

_CONVINCING = 0.85  # the probability that the label is wrong, and by this typo
_CHANCE_PRIOR, _COPY_PRIOR = 4.0, 0.2
_ITERATIONS = 20
# Typos of the same effect that the digits cannot tell apart are named together.
_TENFOLD = {10.0: "large, as if a digit were typed twice", 0.1: "small, as if a digit were left out"}
_ORDINARY_ROWS, _ORDINARY_SHARE = 5, 0.003
_RARE_FORMAT = 0.003  # the least share of right labels that have one decimal more than is usual
_UNROUNDED = 0.3  # a whole number is this plausible where labels are usually rounded to tens or more


def name_typos(typos: Sequence[Typo], rows: np.ndarray, suspects: Suspects) -> dict[int, Explanation]:
    """Each typo competes with the others and with chance. How common it is, is learnt from all the suspects:
    one doubled price proves nothing, but thirty do."""
    evidence, labels = suspects.evidence, suspects.labels[rows]
    chance, ordinary = evidence.log_density_wrong(rows), _is_ordinary(labels, suspects)
    weighed = [_weigh(typo, rows, suspects, chance, ordinary) for typo in typos]
    support, repairs, repair_shares = np.transpose(weighed, (1, 2, 0))
    support = np.column_stack([support, evidence.repeat_surprise[rows], np.ones(len(rows))])
    prior = np.array([*(typo.prior for typo in typos), _COPY_PRIOR, _CHANCE_PRIOR])
    belief = np.zeros(support.shape)
    for _ in range(1 if evidence.is_batch else _ITERATIONS):
        # A row's own belief is left out of the count, or a typo would be its own evidence.
        belief = support * (prior + belief.sum(axis=0) - belief)
        belief *= (suspects.probability[rows] / belief.sum(axis=1))[:, None]

    kinds, factors = np.array([typo.kind for typo in typos]), np.array([typo.factor for typo in typos])
    explanations = {}
    for index in np.flatnonzero(belief[:, :-1].sum(axis=1) >= _CONVINCING):
        row, of_typos, label = int(rows[index]), belief[index, :-2], shown(labels[index])
        # Typos that lead to one value agree: 4400 is ten times 440, and also 440 with a doubled 0.
        of_repairs = (repairs[index][:, None] == repairs[index]) @ (of_typos * repair_shares[index])
        best = int(np.lexsort((of_typos, of_repairs))[-1])
        typo, value, certainty = typos[best], float(repairs[index, best]), float(of_repairs[best])
        is_sure = certainty >= _CONVINCING or typo.kind is ErrorKind.UNIT
        fit = f"{'' if is_sure else 'about '}{shown(value)} would fit this row."
        # A tenth that was then rounded fits a missing digit just as well, however many rows show it.
        is_telling = typo.is_exact or typo.factor not in _TENFOLD
        if belief[index, -2] >= _CONVINCING:
            explanations[row] = suspects.explained(row, ErrorKind.COPIED, "looks copied from the row above")
        elif is_telling and max(certainty, of_typos[kinds == typo.kind].sum()) >= _CONVINCING:
            explanations[row] = Explanation(typo.kind, f"{label} {typo.wording}: {fit}", value, certainty)
        elif typo.factor in _TENFOLD and of_typos[factors == typo.factor].sum() >= _CONVINCING:
            sentence = f"{label} looks ten times too {_TENFOLD[typo.factor]} or the point moved: {fit}"
            explanations[row] = Explanation(ErrorKind.ABOUT_TENFOLD, sentence, value, certainty)
    return explanations


def _weigh(
    typo: Typo, rows: np.ndarray, suspects: Suspects, log_chance: np.ndarray, ordinary: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row: how much likelier this typo makes its label than chance does, the likeliest repair, and
    that repair's share among the typo's candidates."""
    labels, step, (low, high) = suspects.labels[rows], suspects.step, suspects.window(rows)
    values, chances = typo.undo(labels, step)
    possible = (chances > 0) & (low <= values) & (values <= high) & ~(ordinary & (typo.factor != 1))
    which, support = np.nonzero(possible)[1], np.zeros(values.shape)
    if which.size:
        log_ratio = suspects.evidence.log_density_right(rows[which], values[possible]) - log_chance[which]
        support[possible] = chances[possible] * np.exp(log_ratio.clip(-50, 50))
        if typo.is_exact and step:
            inliers = suspects.evidence.inliers
            support[possible] *= _room(values[possible], step, inliers) / _room(labels, step, inliers)[which]
    total, best = support.sum(axis=0), values[support.argmax(axis=0), np.arange(len(rows))]
    if typo.is_exact:
        # Only the float's own noise is rounded away.
        best[total > 0] = [float(f"{value:.14g}") for value in best[total > 0]]
        return total, best, support.max(axis=0) / (total + 1e-300)
    # The label was rounded, so that several right values may lead to it.
    return total, round_to(best, step), np.full(len(rows), min(1.0, 1 / chances.max(initial=1)))


def _room(values: np.ndarray, step: float, inliers: np.ndarray) -> np.ndarray:
    """The stretch of the scale that each value stands for, in steps. It is small for one with more
    decimals than labels usually have."""
    room, unit, sample = np.ones(len(values)), step, inliers[:: max(1, len(inliers) // 2_000)]
    for _ in range(4):
        finer = 10.0 ** np.ceil(np.log10(unit) - 1 - 1e-9)
        share = max(_RARE_FORMAT, np.mean(~is_multiple(sample, unit)))
        room[~is_multiple(values, unit)] = _UNROUNDED if finer >= 1 else share * finer / step
        unit = finer
    return room


def _is_ordinary(labels: np.ndarray, suspects: Suspects) -> np.ndarray:
    """A 1 among ratings from 1 to 25 needs no factor to explain it. A 6 among heights in inches does."""
    inliers = suspects.evidence.inliers
    known, margin = inliers if suspects.evidence.is_batch else suspects.labels, robust_spread(inliers)
    values, counts = np.unique(known, return_counts=True)
    is_common = np.isin(labels, values[counts >= max(_ORDINARY_ROWS, _ORDINARY_SHARE * len(known))])
    # In a long tail the margin is wide, but a tenth of the least label is still no part of the scale.
    least = inliers.min() - min(margin, max(abs(inliers.min()) / 2, 3 * suspects.step))
    return is_common & (least <= labels) & (labels <= inliers.max() + margin)
