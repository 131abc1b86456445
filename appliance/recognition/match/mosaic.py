"""A face as a mosaic of 3 mm regions, and that mosaic on a learned basis."""

from dataclasses import dataclass

import numpy as np

from appliance.recognition.compiled import Floats, Mask
from appliance.recognition.face import grid
from appliance.recognition.face.atlas import Atlas
from appliance.recognition.face.find import Face
from appliance.recognition.match import gaussians
from appliance.recognition.match.noise import signs_of_noise

_PRIOR_SHARE = 0.02  # a weak prior, for the dimensions that no visible region constrains
# Neighbouring regions share their errors, so a hole costs this many times what its regions would.
_DOUBT = 3.5


@dataclass(frozen=True)
class Mosaic:
    """A face's depth and visibility in each region of the atlas's footprint."""

    depth_mm: Floats
    shown: Mask
    signs: Floats  # the features of the scan's noise


def mosaic_of(face: Face, atlas: Atlas) -> Mosaic:
    depth = grid.coarsened(np.where(face.skin, face.depth, face.whole))
    skin = grid.coarsened(face.skin.astype(np.float32))
    signs = signs_of_noise(depth, grid.coarsened(face.guide), skin, face.quality.noise_mm, atlas)
    return Mosaic(depth[atlas.footprint], skin[atlas.footprint] >= 0.5, signs)


@dataclass(frozen=True)
class Basis:
    """A learned orthonormal basis for mosaics."""

    mean_mm: Floats  # (regions,)
    scale_mm: Floats  # (regions,): how much each changes between visits
    vectors: Floats  # (regions, K), orthonormal
    variances: Floats  # (K,), over all faces

    def project(self, mosaic: Mosaic) -> tuple[Floats, Floats]:
        """The regions that are shown, on the basis (K,), and what the hidden ones take from it (K, K)."""
        hidden = self.vectors[~mosaic.shown]
        return (
            (mosaic.depth_mm - self.mean_mm) / self.scale_mm * mosaic.shown
        ) @ self.vectors, hidden.T @ hidden

    def measure(self, mosaic: Mosaic) -> tuple[Floats, Floats]:
        """The best fit to the regions that are shown, and the covariance that the hidden ones add to it."""
        seen, lost = self.project(mosaic)
        whole = 1 + _PRIOR_SHARE / self.variances
        inverse = gaussians.inverse(np.diag(whole) - lost)
        return inverse @ seen, _DOUBT * (inverse - np.diag(1 / whole))
