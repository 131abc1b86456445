"""Normal distributions in a few hundred dimensions.

LAPACK is called bare: at this size, scipy's checks cost as much as the work.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from appliance.recognition.compiled import Floats

_CHECKED_SIZE = 160  # as in the matcher, since small matrices take other code


@dataclass(frozen=True)
class Classes:
    """C normal distributions in D dimensions, to tell which of them a point comes from."""

    log_scales: Floats  # (C,): of each one's share times its density at its mean
    means: Floats  # (C, D)
    whiteners: Floats  # (C, D, D): each takes its own class's offsets to standard normal ones

    def log_weights(self, point: Floats) -> Floats:
        whitened = self.whiteners @ (point - self.means)[..., None]
        return np.asarray(self.log_scales - 0.5 * (whitened**2).sum((1, 2)))

    def chances(self, point: Floats) -> Floats:
        log_weights = self.log_weights(point)
        weights = np.exp(log_weights - log_weights.max())
        return np.asarray(weights / weights.sum())


def distances(covariance: Floats, offsets: Floats) -> tuple[Floats, float]:
    """The squared Mahalanobis length of each of `offsets` (N, K), and half the log of the determinant.

    Both arguments are float32. `covariance` is overwritten.
    """
    root = _root(covariance)
    # Solving from the right is twice as fast as from the left.
    whitened = blas.strsm(1.0, root, offsets, side=1, lower=True, trans_a=True)
    return np.einsum("nk,nk->n", whitened, whitened), float(np.log(root.diagonal()).sum())


def solve(symmetric: Floats, values: Floats) -> Floats:
    """Overwrites `symmetric`."""
    return np.asarray(lapack.spotrs(_root(symmetric), values, lower=True)[0])


def inverse(symmetric: Floats) -> Floats:
    """Overwrites `symmetric`."""
    identity = np.eye(len(symmetric), dtype=np.float32, order="F")
    half = blas.strsm(1.0, _root(symmetric), identity, side=1, lower=True, overwrite_b=True)
    return np.asarray(half.T @ half)


def check_arithmetic() -> None:
    """Raises `ArithmeticError` if the BLAS library, whose code differs by processor, gives wrong answers."""
    rng = np.random.default_rng(0)
    factor, points = rng.standard_normal((2, _CHECKED_SIZE, _CHECKED_SIZE), np.float32)
    identity = np.eye(_CHECKED_SIZE, dtype=np.float32)
    matrix = np.einsum("ik,jk->ij", factor, factor) / _CHECKED_SIZE + identity  # einsum does not use BLAS
    images = np.einsum("nj,ij->ni", points, matrix)
    pairs = (
        (points @ matrix, images),
        (inverse(matrix.copy()) @ matrix, identity),
        (solve(matrix.copy(), images[0]), points[0]),
        (distances(matrix.copy(), images.copy())[0], np.einsum("ni,ni->n", points, images)),
    )
    if not all(np.allclose(found, right, rtol=1e-3, atol=1e-3) for found, right in pairs):
        raise ArithmeticError("the linear algebra library gives wrong answers on this processor")


def _root(symmetric: Floats) -> Floats:
    """The Cholesky factor, in place of the lower triangle."""
    root, failed = lapack.spotrf(symmetric.T, lower=True, clean=False, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("a covariance is not positive definite")
    return np.asarray(root)
