"""Fit the region matcher: its basis, and in that basis the kinds of noise, the moods and the populations."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import linalg

from appliance.recognition.compiled import Floats
from appliance.recognition.match.matcher import KEY_DIMENSIONS, NOISE_KINDS, REGION_DIMENSIONS
from appliance.recognition.match.mosaic import Basis, Mosaic
from appliance.recognition.match.noise import NoiseModel
from appliance.recognition.match.regions import Moods, Reading, RegionModel
from tools.training.regression import classes, discriminants, mixture, robust_moments, single
from tools.training.samples import Person

EXPRESSIONS, MOOD_DIMENSIONS = 24, 40
UNSEEN_ROOM = 1.7  # each mood's covariance is widened so, for expressions that no simulation showed
CALM_SHARE = 0.5  # of the visits to a door
POOLING = 60  # each kind's covariance is blended with that of all, as if by this many samples
WIDENED_SHARE = 0.2  # of the prior


def fit_regions(people: list[Person], seed: int) -> RegionModel:
    rng, basis = np.random.default_rng([seed, 4]), _basis(people)
    true = np.array([_filled(basis, person.truth.mosaic) for person in people])
    scanned, moved = _changes(people, true, partial(_filled, basis))
    noise = _noise(people, scanned, rng)
    plain = np.array([not person.widened for person in people])
    origins = np.array([person.population for person in people])
    populations = [robust_moments(true[plain & (origins == each)]) for each in np.unique(origins)]
    populations.append((true.mean(0), varied := np.cov(true.T)))
    prior = WIDENED_SHARE * varied + (1 - WIDENED_SHARE) * np.cov(true[plain].T)
    means, covariances = map(single, zip(*populations, strict=True))
    quietest = noise.covariances[np.linalg.slogdet(noise.covariances)[1].argmin()]
    shares = mixture(moved @ discriminants(np.cov(moved.T), quietest, MOOD_DIMENSIONS), EXPRESSIONS, rng)

    # How a mood looks, and what tells people apart at a glance, are fitted on what the matcher will read.
    likeliest = partial(_likeliest, basis, noise, single(prior))
    calm, pulled = _changes(people, np.zeros_like(true), likeliest)
    key = discriminants(
        prior, robust_moments(np.vstack(_changes(people, true, likeliest)))[1], KEY_DIMENSIONS
    )
    moods = _moods(moved, shares, calm, pulled)
    return RegionModel(basis, noise, moods, single(prior), means, covariances, single(key))


def _changes(people: list[Person], faces: Floats, read: Callable[[Mosaic], Floats]) -> tuple[Floats, Floats]:
    """How far each scan, and each expression, is read to be from its person's row of `faces`."""
    pairs = list(zip(people, faces, strict=True))
    return (
        np.array([read(each.mosaic) - face for person, face in pairs for each in person.scans]),
        np.array([read(each.mosaic) - face for person, face in pairs for each in person.expressions]),
    )


def _likeliest(basis: Basis, noise: NoiseModel, prior: Floats, mosaic: Mosaic) -> Floats:
    return Reading.of(mosaic, basis, noise, prior).likeliest


def _basis(people: list[Person]) -> Basis:
    """The main modes of faces, once each region is scaled by how much it changes between visits."""
    true = np.array([person.truth.mosaic.depth_mm for person in people])
    scanned, moved = _changes(people, true, lambda mosaic: mosaic.depth_mm)
    still = (scanned**2).mean(0)
    scale, mean = (still**3 * (still + (moved**2).mean(0))) ** 0.125, true.mean(0)
    others = [
        each.mosaic.depth_mm for person in people for each in (*person.expressions[:3], *person.scans[:1])
    ]
    faces = (np.vstack([true, true, others]) - mean) / scale
    wanted = (len(mean) - REGION_DIMENSIONS, len(mean) - 1)
    variances, vectors = linalg.eigh(
        (faces.T @ faces).astype(np.float64) / len(faces), subset_by_index=wanted
    )
    return Basis(*map(single, (mean, scale, vectors[:, ::-1], variances[::-1])))


def _filled(basis: Basis, mosaic: Mosaic) -> Floats:
    """A mosaic on the basis, with its hidden regions filled as faces usually are."""
    seen, lost = basis.project(mosaic)
    whole = 1 + 1 / basis.variances.astype(np.float64)
    return np.asarray(linalg.solve(np.diag(whole) - lost, seen * whole, assume_a="pos"))


def _noise(people: list[Person], errors: Floats, rng: np.random.Generator) -> NoiseModel:
    """The kinds are found with the help of what only a simulation knows, and then told by their signs."""
    scans = [scan for person in people for scan in person.scans]
    signs = np.array([scan.mosaic.signs for scan in scans], np.float64)
    sizes = np.log((errors @ np.linalg.inv(np.cov(errors.T)) * errors).sum(1))
    known = [
        3 * sizes / sizes.std(),
        [3 * scan.glasses for scan in scans],
        [2 * scan.stereo for scan in scans],
    ]
    kinds = classes(signs, mixture(np.column_stack([2 * signs / signs.std(0), *known]), NOISE_KINDS, rng))
    return NoiseModel(
        kinds, *map(single, _moments(errors, np.array([kinds.chances(each) for each in signs])))
    )


def _moods(moved: Floats, shares: Floats, calm: Floats, pulled: Floats) -> Moods:
    """The kinds of expression are found, not named. Calm moves nothing: its changes count as noise."""
    means, covariances = (np.insert(each, 0, 0, axis=0) for each in _moments(moved, shares))
    view = discriminants(np.cov(pulled.T), np.cov(calm.T), MOOD_DIMENSIONS)
    calm_shares = np.full((len(calm), 1), CALM_SHARE / len(calm))
    in_each = linalg.block_diag(calm_shares, (1 - CALM_SHARE) * shares / len(pulled))
    looks = classes(np.vstack([calm, pulled]) @ view, in_each)
    return Moods(*map(single, (np.log(in_each.sum(0)), means, UNSEEN_ROOM * covariances, view)), looks)


def _moments(points: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The mean and the covariance of each kind, from each point's share in it."""
    pooled, means, covariances = np.cov(points.T), [], []
    for share in shares.T:
        mean, own = robust_moments(points, share)
        like_pooled = pooled * np.median(linalg.eigvalsh(own, pooled))
        means.append(mean)
        covariances.append((share.sum() * own + POOLING * like_pooled) / (share.sum() + POOLING))
    return np.array(means), np.array(covariances)
