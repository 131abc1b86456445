"""The region matcher: how much likelier it is that a face is this person's than a stranger's.

A reading is the person's true face, plus an expression ("mood"), plus the scan's own error. One mood is calm
(neutral). Each of the others gives less weight to the regions that it moves.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from appliance.recognition.compiled import Floats, Ints
from appliance.recognition.match import gaussians
from appliance.recognition.match.gaussians import Classes
from appliance.recognition.match.mosaic import Basis, Mosaic
from appliance.recognition.match.noise import NoiseModel, blend

TAIL = 14.0  # Student's degrees of freedom: real scans stray further than Gaussian ones
CALM = 0
MOODS_TRIED = 6  # calm, and the expressions that the probe looks most like
_PRECISE_TO_COARSE = (0.92, 1.0)


@dataclass(frozen=True)
class Reading:
    """A mosaic on the basis, of K dimensions."""

    measured: Floats  # (K,)
    error: Floats  # (K, K): its covariance about the true face, from noise and from hidden regions
    noise_kinds: Floats  # (G,): the chance of each
    likeliest: Floats  # (K,): the true face, if the mood is calm

    @classmethod
    def of(cls, mosaic: Mosaic, basis: Basis, noise: NoiseModel, prior: Floats) -> Self:
        kinds = noise.kinds.chances(mosaic.signs)
        measured, doubt = basis.measure(mosaic)
        measured, error = measured - kinds @ noise.biases, blend(kinds, noise.covariances) + doubt
        return cls(measured, error, kinds, prior @ gaussians.solve(prior + error, measured))


@dataclass(frozen=True)
class Moods:
    """A Gaussian mixture model of how expressions move a face."""

    log_shares: Floats  # (M,)
    means: Floats  # (M, K): of how each moves a face
    covariances: Floats  # (M, K, K)
    view: Floats  # (K, D): the directions in which moods differ more than people do
    looks: Classes  # of anybody's likeliest face in each mood, in that view

    def to_try(self, reading: Reading) -> Ints:
        """The likeliest first."""
        ranked = np.argsort(-self.looks.log_weights(reading.likeliest @ self.view))
        best = ranked[:MOODS_TRIED]
        return best if CALM in best else np.append(best[:-1], CALM)


@dataclass(frozen=True)
class RegionModel:
    """The region matcher's learned parameters."""

    basis: Basis
    noise: NoiseModel
    moods: Moods
    prior: Floats  # (K, K): the covariance of true faces, whose mean is 0
    population_means: Floats  # (P, K): of true faces in each population that was learned from,
    population_covariances: Floats  # (P, K, K): and last in a far more varied one
    key: Floats  # (K, D): projects a face for the first, rough search

    def read(self, mosaic: Mosaic) -> Reading:
        return Reading.of(mosaic, self.basis, self.noise, self.prior)

    def key_of(self, likeliest: Floats) -> Floats:
        key = likeliest @ self.key
        return np.asarray(key / np.linalg.norm(key))

    def rarity_of(self, reading: Reading) -> float:
        """How far a calm face is from the nearest population that was learned from. Most are under 1."""
        populations = zip(self.population_means[:-1], self.population_covariances, strict=False)
        return min(
            float(gaussians.distances(covariance + reading.error, reading.measured[None] - mean)[0][0])
            for mean, covariance in populations
        ) / len(self.prior)

    def coarseness(self, noise_kinds: Floats) -> Floats:
        """From 0 for a precise scanner's captures to 1 for a depth camera's. `noise_kinds` is (N, G)."""
        return np.asarray(np.interp(noise_kinds @ self._spreads, _PRECISE_TO_COARSE, (0, 1)))

    @cached_property
    def _spreads(self) -> Floats:
        """The size of each kind's error, over the lower quartile of those sizes."""
        return np.asarray(self.precisions**-0.5 / np.quantile(self.precisions**-0.5, 0.25))

    @cached_property
    def enrolment_errors(self) -> Floats:
        """For each kind of noise, the covariance of a true face about the likeliest one."""
        prior = self.prior.astype(np.float64)
        errors = prior - prior @ np.linalg.solve(prior + self.noise.covariances, prior)
        return np.asarray(errors, np.float32)

    @cached_property
    def precisions(self) -> Floats:
        """For each kind of noise, the weight of such a capture among a person's others."""
        return np.asarray(np.exp(-np.linalg.slogdet(self.noise.covariances)[1] / len(self.prior)))


@dataclass(frozen=True)
class Evidence:
    """One probe's reading, made ready to weigh against any number of people."""

    model: RegionModel
    reading: Reading

    def log_ratios(self, faces: Floats, noise_kinds: Floats) -> Floats:
        """For each of the enrolled `faces` (N, K), the log of that person's likelihood over a stranger's.

        `noise_kinds` are those of their enrolments. Wrong ones can fail a person, but favour no stranger.
        """
        error = blend(noise_kinds, self.model.enrolment_errors) + self.reading.error
        own = [self._log_likelihoods(mood, faces, error) for mood in self._moods]
        return np.asarray(np.logaddexp.reduce(own) - np.logaddexp.reduce(self._as_a_stranger))

    def for_population(self, mean: Floats, covariance: Floats) -> float:
        """The log of how much better these people explain the probe than any that were learned from."""
        best = int(self._as_a_stranger.argmax())
        likelihood = self._log_likelihoods(self._moods[best], mean[None], covariance + self.reading.error)
        return float(likelihood[0] - self._as_a_stranger[best])

    @cached_property
    def _moods(self) -> Ints:
        return self.model.moods.to_try(self.reading)

    @cached_property
    def _as_a_stranger(self) -> Floats:
        """Each mood's log likelihood in the best-fitting population, so being of it is no evidence."""
        means, spreads = self.model.population_means, self.model.population_covariances + self.reading.error

        def likelihood(mood: int, population: int) -> float:
            return float(self._log_likelihoods(mood, means[population, None], spreads[population])[0])

        first, *others = self._moods
        in_each = [likelihood(first, population) for population in range(len(means))]
        best = int(np.argmax(in_each))
        return np.array([in_each[best], *(likelihood(mood, best) for mood in others)])

    def _log_likelihoods(self, mood: int, faces: Floats, spread: Floats) -> Floats:
        """Of the probe being in this mood, and within `spread` of each face. Student's, less a constant."""
        moods = self.model.moods
        offsets = self.reading.measured - moods.means[mood] - faces
        squared, log_width = gaussians.distances(moods.covariances[mood] + spread, offsets)
        return np.asarray(
            moods.log_shares[mood] - 0.5 * (TAIL + len(spread)) * np.log1p(squared / TAIL) - log_width
        )
