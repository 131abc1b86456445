"""The small statistical fits that the training steps share."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, stats
from scipy.special import expit, softmax

from appliance.recognition.compiled import Floats, Mask
from appliance.recognition.match.gaussians import Classes

TAIL = 20.0  # Student's degrees of freedom
RIDGE = 0.03  # of each dimension's variance, so that no class is sure of one of them


def logistic(inputs: Floats, outcomes: Mask, ridge: float) -> Floats:
    """Logistic regression by Newton's method. The ridge is in units of each input's own spread."""
    penalty = np.diag(ridge * inputs.var(0) + 1e-6)
    coefficients = np.zeros(inputs.shape[1])
    for _ in range(25):
        chance = expit(inputs @ coefficients)
        gradient = inputs.T @ (outcomes - chance) - penalty @ coefficients
        coefficients += np.linalg.solve((inputs.T * (chance * (1 - chance))) @ inputs + penalty, gradient)
    return coefficients


def discriminants(between: Floats, within: Floats, count: int) -> Floats:
    """The `count` directions that best tell people apart, as columns that make `within` the identity."""
    return np.asarray(linalg.eigh(between, within)[1][:, : -count - 1 : -1])


def mixture(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Each point's share in each of `count` Gaussians, fitted by expectation-maximisation."""
    shares = rng.dirichlet(np.full(count, 0.3), len(points))
    for _ in range(60):
        densities = []
        for share in shares.T:
            covariance = np.cov(points.T, aweights=share) + 0.3 * np.eye(points.shape[1])
            gaussian = stats.multivariate_normal(np.average(points, 0, share), covariance)
            densities.append(np.log(share.mean()) + gaussian.logpdf(points))
        shares = softmax(densities, axis=0).T
    return np.asarray(shares)


def classes(points: Floats, shares: Floats) -> Classes:
    """One Gaussian for each column of `shares`, which gives each point's share in it."""
    covariances = [np.cov(points.T, aweights=share) + np.diag(RIDGE * points.var(0)) for share in shares.T]
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances))
    log_scales = np.log(shares.sum(0)) + np.linalg.slogdet(whiteners)[1]
    return Classes(*map(single, (log_scales, shares.T @ points / shares.sum(0)[:, None], whiteners)))


def robust_moments(points: Floats, shares: Floats | None = None) -> tuple[Floats, Floats]:
    """The mean and the covariance of Student's distribution, which a few wild points do not inflate."""
    shares = np.ones(len(points)) if shares is None else shares
    points, shares = points[shares > 1e-4], shares[shares > 1e-4]
    weights = shares
    for _ in range(3):
        offsets, covariance = points - np.average(points, 0, weights), np.cov(points.T, aweights=weights)
        squared = (offsets @ np.linalg.inv(covariance + np.diag(1e-3 * covariance.diagonal())) * offsets).sum(
            1
        )
        weights = shares / (TAIL + squared)
    return np.average(points, 0, weights), np.cov(points.T, aweights=weights)


def single(values: ArrayLike) -> Floats:
    """In single precision, as the product uses its parameters."""
    return np.ascontiguousarray(values, np.float32)
