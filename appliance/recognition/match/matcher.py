"""The three matchers together: a face's features, and how their scores are fused."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from appliance.recognition.compiled import Floats
from appliance.recognition.face.atlas import Atlas
from appliance.recognition.face.find import Face
from appliance.recognition.match.calibration import Calibration
from appliance.recognition.match.mosaic import mosaic_of
from appliance.recognition.match.profiles import SFC, ProfileModel, sfc_of
from appliance.recognition.match.regions import Evidence, RegionModel
from appliance.recognition.match.signature import SignatureModel, signature_of

REGION_DIMENSIONS, SIGNATURE_DIMENSIONS, KEY_DIMENSIONS, NOISE_KINDS = 160, 64, 64, 12
# What the region matcher keeps of a capture, and of a person.
TEMPLATE = np.dtype(
    [("face", "<f4", REGION_DIMENSIONS), ("noise_kinds", "<f4", NOISE_KINDS), ("rarity", "<f4")]
)
FEATURES = np.dtype([("regions", TEMPLATE), ("signature", "<f4", SIGNATURE_DIMENSIONS), ("sfc", SFC)])


@dataclass(frozen=True)
class Probe:
    """A face, described by all three matchers."""

    face: Face
    evidence: Evidence
    signature: Floats
    sfc: np.ndarray  # one record of type SFC

    @cached_property
    def features(self) -> np.ndarray:
        """One record of type FEATURES, which is what an enrolment stores."""
        reading = self.evidence.reading
        template = (reading.likeliest, reading.noise_kinds, self.evidence.model.rarity_of(reading))
        return np.array((template, self.signature, self.sfc), FEATURES)


@dataclass(frozen=True)
class Fusion:
    """The weights for score fusion.

    The papers' matchers move the region matcher's score by how far they beat a typical near miss.
    """

    weights: Floats  # (2,): for the signatures' cosine, and for minus the profiles' distance
    near_miss: Floats  # (2,)

    def adjustment(self, cosine: Floats, distance_mm: Floats) -> Floats:
        return np.asarray((np.stack([cosine, -distance_mm], axis=-1) - self.near_miss) @ self.weights)


@dataclass(frozen=True)
class Matcher:
    """The three matchers' models, with their fusion and calibration."""

    regions: RegionModel
    signature: SignatureModel
    profiles: ProfileModel
    fusion: Fusion
    calibration: Calibration
    stretch: Floats  # (K,): its product with a change of face is how much wider and taller that makes it

    def describe(self, face: Face, atlas: Atlas) -> Probe:
        evidence = Evidence(self.regions, self.regions.read(mosaic_of(face, atlas)))
        return Probe(face, evidence, self.signature.direction(signature_of(face)), sfc_of(face))
