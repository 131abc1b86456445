"""Normal distributions in a few hundred dimensions.

LAPACK is called bare: at this size, scipy's checks cost as much as the work.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from appliance.recognition.compiled import Floats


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

    Both arguments are float32, and are overwritten.
    """
    root = _root(covariance)
    whitened = blas.strsm(1.0, root, offsets.T, lower=True, overwrite_b=True)
    return np.einsum("kn,kn->n", whitened, whitened), float(np.log(root.diagonal()).sum())


def solve(symmetric: Floats, values: Floats) -> Floats:
    """Overwrites `symmetric`."""
    return np.asarray(lapack.spotrs(_root(symmetric), values, lower=True)[0])


def inverse(symmetric: Floats) -> Floats:
    """Overwrites `symmetric`."""
    half = lapack.strtri(_root(symmetric), lower=True, overwrite_c=True)[0]
    return np.asarray(half.T @ half)


def _root(symmetric: Floats) -> Floats:
    """The lower Cholesky factor, in place."""
    root, failed = lapack.spotrf(symmetric.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("a covariance is not positive definite")
    return np.asarray(root)
