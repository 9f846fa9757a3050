"""A Gaussian process that predicts each row, exactly, as if its group had been left out."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from rnf_core.base.parallel import run_tasks

_TUNING_ROWS = 600
_BLOCK_ROWS = 2_048
_SINGLE_PRECISION_FROM = 20_000  # rows. It halves the time, and so few inducing points err far more
Posterior = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class KernelModel:
    """Matérn 5/2 plus a linear term, with a length learnt for each feature. The last `shared`
    features, an embedding, have one length between them.

    Up to `basis_size` rows it is exact; beyond, that many rows serve as inducing points.
    """

    def __init__(
        self, values: np.ndarray, shared: int, groups: np.ndarray, basis_size: int, rng: np.random.Generator
    ) -> None:
        self._values, self._rng = values, rng
        self._order = rng.permutation(len(values))
        self._basis_size = basis_size
        self._groups = groups
        order = np.argsort(groups, kind="stable")
        starts = np.flatnonzero(np.r_[True, np.diff(groups[order]) != 0])
        sizes = np.diff(np.r_[starts, len(groups)])
        self._blocks = [
            order[starts[sizes == s][:, None] + np.arange(s)] for s in np.unique(sizes[sizes > 1])
        ]
        self._length_of = np.minimum(np.arange(values.shape[1]), values.shape[1] - shared)
        variances = np.bincount(self._length_of, np.square(values[self._order[:2000]]).mean(axis=0))
        own_size = np.maximum(variances, 1)
        inverse_lengths = -0.5 * np.log(own_size * ((variances / own_size).sum() or 1))
        self._start = np.r_[inverse_lengths, 0.0, -1.0, -1.5]
        self._parameters = self._start.copy()  # logs of: 1 / lengths, amplitude, linear share, noise

    def tune(self, target: np.ndarray, weights: np.ndarray, steps: int) -> None:
        """Maximise the marginal likelihood on a sample with one row a group."""
        rows = self._order[weights[self._order] > 0.2][: 4 * _TUNING_ROWS]
        rows = rows[np.sort(np.unique(self._groups[rows], return_index=True)[1])][:_TUNING_ROWS]
        if len(rows) < 5:
            return
        sample = (self._values[rows].astype(float), target[rows] - target[rows].mean(), weights[rows])
        bounds = [(start - 6, start + 5) for start in self._start[:-1]] + [(-9, 2)]
        options = {"maxfun": steps, "maxiter": steps, "ftol": 1e-4}
        with threadpool_limits(1, "blas"):
            self._parameters = minimize(
                self._loss, self._parameters, sample, "L-BFGS-B", True, bounds=bounds, options=options
            ).x

    def predict(self, target: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, Posterior]:
        """Each row's left-out mean, the standard deviation of a label around it, and a function that
        gives both for other rows until the model is tuned again."""
        mean = np.average(target, weights=weights)
        noise = np.exp(self._parameters[-1])
        precision = np.maximum(weights, 1e-4) / noise
        solve = self._exact if len(target) <= self._basis_size else self._sparse
        left_out, variance, solved = solve(target - mean, precision)
        if self._blocks and self._blocks[-1].shape[1] > 0.01 * len(target):
            # A group this large would leak its labels through the overall mean: swap in the others' mean.
            mass, total = (
                x.sum() - np.bincount(self._groups, x)[self._groups] for x in (weights, weights * target)
            )
            left_out += (total / mass - mean) * (1 - solve(np.ones(len(target)), precision)[0])

        def posterior(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            blocks = np.array_split(values, -(-len(values) // _BLOCK_ROWS))
            means, variances = np.hstack([solved(self._scaled(block)) for block in blocks])
            return means + mean, np.sqrt(np.maximum(variances, 0) + noise)

        return left_out + mean, np.sqrt(np.maximum(variance, 0) + noise), posterior

    def _exact(self, target: np.ndarray, precision: np.ndarray) -> tuple[np.ndarray, np.ndarray, Posterior]:
        scaled = self._scaled(self._values)
        inverse = _inverse(self._covariance(scaled, scaled), 1 / precision)[0]
        dual = inverse @ target
        residual, variance = dual / np.diag(inverse), 1 / np.diag(inverse)
        for rows in self._blocks:
            block = np.linalg.inv(inverse[rows[:, :, None], rows[:, None, :]])
            residual[rows] = (block @ dual[rows][..., None])[..., 0]
            variance[rows] = np.einsum("gii->gi", block)

        def solved(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            cross = self._covariance(points, scaled)
            return cross @ dual, self._prior_variance(points) - np.einsum("ij,ij->i", cross @ inverse, cross)

        return target - residual, variance - 1 / precision, solved

    def _sparse(self, target: np.ndarray, precision: np.ndarray) -> tuple[np.ndarray, np.ndarray, Posterior]:
        basis = self._scaled(self._values[self._order[: self._basis_size]])
        among_basis, identity = self._covariance(basis, basis), np.eye(len(basis))
        whiten = _inverse_root(among_basis + 1e-6 * among_basis.diagonal().mean() * identity)
        blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, len(target), _BLOCK_ROWS)]
        mapped, root_precision = np.empty((len(target), len(basis)), np.float32), np.empty(len(target))

        kind = np.float32 if len(target) > _SINGLE_PRECISION_FROM else float

        def map_block(rows: slice) -> tuple[np.ndarray, np.ndarray]:
            scaled = self._scaled(self._values[rows])
            part = (self._covariance(scaled.astype(kind), basis.astype(kind)) @ whiten.astype(kind)).astype(
                float
            )
            # What the inducing points cannot express counts as noise.
            missed = self._prior_variance(scaled) - _row_squares(part)
            root_precision[rows] = 1 / np.sqrt(1 / precision[rows] + np.maximum(missed, 0))
            part *= root_precision[rows, None]
            mapped[rows] = part
            return part.T @ part, part.T @ (target[rows] * root_precision[rows])

        with threadpool_limits(1, "blas"):
            gram, moment = identity.copy(), np.zeros(len(basis))
            for start in range(0, len(blocks), 32):
                for sums in run_tasks(
                    map_block, [(rows,) for rows in blocks[start : start + 32]], local=True
                ):
                    gram, moment = gram + sums[0], moment + sums[1]
        to_leverage = _inverse_root(gram)
        coefficients = to_leverage @ (to_leverage.T @ moment)
        misfit, variance = target * root_precision, np.empty(len(target))

        def leave_out(rows: slice) -> None:
            part = mapped[rows].astype(kind)
            misfit[rows] -= part @ coefficients
            variance[rows] = 1 / np.maximum(1 - _row_squares(part @ to_leverage.astype(kind)), 1e-6)

        with threadpool_limits(1, "blas"):
            run_tasks(leave_out, zip(blocks), local=True)
        residual = misfit * variance
        for group in (group for block in self._blocks for group in block):
            part = mapped[group] @ to_leverage
            if len(group) <= len(basis):
                through = np.linalg.solve((1 + 1e-6) * np.eye(len(group)) - part @ part.T, part)
            else:
                through = np.linalg.solve((1 + 1e-6) * identity - part.T @ part, part.T).T
            residual[group] = misfit[group] + through @ (part.T @ misfit[group])
            variance[group] = 1 + np.einsum("ij,ij->i", through, part)

        def solved(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            part = self._covariance(points, basis) @ whiten
            missed = np.maximum(self._prior_variance(points) - _row_squares(part), 0)
            return part @ coefficients, missed + _row_squares(part @ to_leverage)

        return target - residual / root_precision, variance / root_precision**2 - 1 / precision, solved

    def _prior_variance(self, scaled: np.ndarray) -> np.ndarray:
        amplitude, linear = np.exp(self._parameters[-3:-1])
        return amplitude * (1 + linear * _row_squares(scaled))

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        return values * np.exp(self._parameters[self._length_of])

    def _covariance(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        amplitude, linear = np.exp(self._parameters[-3:-1]).tolist()
        covariance = np.empty((len(left), len(right)), left.dtype)
        for start in range(0, len(left), 128):  # small blocks stay in the cache
            block = left[start : start + 128]
            products = block @ right.T
            distance = _distances(products, block, right)
            matern = _decay(distance, amplitude)
            matern *= 1 + distance * (1 + distance * (1 / 3))
            products *= amplitude * linear
            np.add(matern, products, out=covariance[start : start + 128])
        return covariance

    def _loss(
        self, parameters: np.ndarray, values: np.ndarray, target: np.ndarray, weights: np.ndarray
    ) -> tuple[float, np.ndarray]:
        scaled = values * np.exp(parameters[self._length_of])
        amplitude, linear, noise = np.exp(parameters[-3:])
        products = scaled @ scaled.T
        distance = _distances(products, scaled, scaled)
        # In place, since new matrices would cost as much as the arithmetic.
        decay = _decay(distance, amplitude)
        pull, covariance = distance * decay, products
        covariance *= amplitude * linear
        distance *= pull
        distance *= 1 / 3
        pull += decay
        covariance += pull
        covariance += distance
        own_noise = noise / weights + 1e-8
        inverse, half_log_det = _inverse(covariance, own_noise)
        dual = inverse @ target
        by_amplitude = (len(dual) - target @ dual - own_noise @ (inverse.diagonal() - dual**2)) / 2
        sensitivity = inverse
        sensitivity -= np.outer(dual, dual, out=decay)
        sensitivity *= 0.5

        pull *= sensitivity
        by_distance = 2 * (pull.sum(axis=1) @ scaled**2 - np.einsum("ij,ij->j", scaled, pull @ scaled))
        by_product = amplitude * linear * np.einsum("ij,ij->j", scaled, sensitivity @ scaled)
        by_length = 2 * by_product - 5 / 3 * by_distance
        gradient = np.r_[
            np.bincount(self._length_of, by_length),
            by_amplitude,
            by_product.sum(),
            noise * (sensitivity.diagonal() / weights).sum(),
        ]
        offset = parameters - self._start  # a weak prior keeps small samples from overfitting
        loss = target @ dual / 2 + half_log_det + offset @ offset / 8
        return loss / len(target) * 10, (gradient + offset / 4) / len(target) * 10


def _row_squares(matrix: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", matrix, matrix)


def _inverse_root(matrix: np.ndarray) -> np.ndarray:
    """R such that R Rᵀ is the inverse of a positive definite matrix."""
    return solve_triangular(cholesky(matrix, lower=True), np.eye(len(matrix)), lower=True).T


def _distances(products: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Times √5, as the Matérn kernel takes them."""
    squares = -10 * products
    squares += 5 * _row_squares(left)[:, None]
    squares += 5 * _row_squares(right)
    return np.sqrt(np.abs(squares, out=squares), out=squares)  # only rounding makes one negative


def _decay(distance: np.ndarray, amplitude: float) -> np.ndarray:
    decay = float(np.log(amplitude)) - distance
    return np.exp(decay, out=decay)


def _inverse(matrix: np.ndarray, diagonal: np.ndarray) -> tuple[np.ndarray, float]:
    """The inverse of a symmetric matrix plus a diagonal, and half its log determinant. Spoils the matrix."""
    matrix[np.diag_indices_from(matrix)] += diagonal
    root = cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)  # .T spares LAPACK a copy
    half_log_det = float(np.log(root.diagonal()).sum())
    lower = lapack.dpotri(root, lower=True, overwrite_c=True)[0]
    inverse = np.add(lower, lower.T, order="C")
    np.fill_diagonal(inverse, lower.diagonal())
    return inverse, half_log_det
