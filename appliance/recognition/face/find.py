"""The package's entry point: from a raw scan to a `Face`, or to a refusal that says why not."""

from dataclasses import dataclass, replace

import numpy as np

from appliance.reasons import Reason, Refusal
from appliance.recognition.compiled import Floats, Mask
from appliance.recognition.face import grid
from appliance.recognition.face.atlas import Atlas
from appliance.recognition.face.curvature import mean_curvature
from appliance.recognition.face.fine_surface import FineSurface, fine_surface
from appliance.recognition.face.nose import Nose, blue, find_nose
from appliance.recognition.face.not_face import explain, size_refusal
from appliance.recognition.face.pose import inverse, moved
from appliance.recognition.face.posed import Posed, pose_at
from appliance.recognition.face.quality import Quality, measure, require_usable
from appliance.recognition.face.relief import has_relief
from appliance.recognition.face.search import SURE_ODDS, approaching, faces_in, nearest
from appliance.recognition.face.size import measure_size
from appliance.recognition.face.symmetry import Plane, symmetry_plane, symmetry_profile
from appliance.recognition.verdict import ANYWHERE, Zone
from appliance.scan.arrays import Scan

FACE_AGREEMENT = 0.5  # boots and skulls reach a third
SAME_FACE_SIZE = 0.25  # a fit to the face itself is out in size by less than this share
SMOOTHING_MM = 1.5  # noise lengthens geodesics and makes false extremes of curvature


@dataclass(frozen=True)
class Face:
    """A face that was found and analysed, in its own frame (see `grid`). Maps are fine unless marked."""

    pose: Floats  # from the scan's axes to that frame
    depth: Floats  # the skin as it was measured; NaN where it was missing or covered
    skin: Mask  # where `depth` is known
    guide: Floats  # the atlas's fit to it
    whole: Floats  # smoothed, with its gaps filled from the atlas
    quality: Quality
    plane: Plane
    profile: Floats  # (N, 3): the symmetry profile
    curvature: Floats  # mean curvature, coarse
    nose: Nose

    def in_scan(self, index: int) -> Floats:
        """A point of the profile, in the scan's own axes."""
        return moved(self.profile[index], inverse(self.pose))


def find_face(scan: Scan, atlas: Atlas, zone: Zone = ANYWHERE) -> Face:
    """Raises `Refusal`."""
    fits = faces_in(scan, atlas)
    if not fits:
        raise explain(scan, atlas, Refusal(Reason.NO_FACE))
    try:
        posed = nearest(approaching(fits, zone))
    except Refusal:
        if any(has_relief(fine_surface(fit, atlas), atlas) for fit in fits):
            raise
        raise explain(scan, atlas, Refusal(Reason.NO_FACE)) from None
    surface = fine_surface(posed, atlas)
    if not has_relief(surface, atlas):
        raise explain(scan, atlas, Refusal(Reason.NO_FACE))
    face = _analyse(surface, atlas)
    try:
        require_usable(face.quality)
    except Refusal as refusal:
        raise _reconsidered(refusal, posed, scan, atlas) from None
    if posed.odds < SURE_ODDS / 2 and (too_large_or_small := size_refusal(scan, atlas)):
        raise too_large_or_small  # the fit was to a part of it, such as a giant's nose
    return face


def _reconsidered(refusal: Refusal, posed: Posed, scan: Scan, atlas: Atlas) -> Refusal:
    """What to say of a fit whose quality fell short, which may not be a life-size face at all."""
    sure, agrees = posed.odds > SURE_ODDS, posed.agreement > FACE_AGREEMENT
    if sure and agrees and refusal.reason is not Reason.WRONG_SIZE:
        return refusal
    # Give advice on posture only if it is likely to be a face. Noise or half a face also lowers the odds.
    likely = sure or agrees or refusal.reason is Reason.NOISY
    return explain(scan, atlas, refusal if likely else Refusal(Reason.NO_FACE))


def refused_face(scan: Scan, atlas: Atlas, refusal: Refusal) -> Face | None:
    """The face whose quality made `find_face` raise `refusal`; None if that had another cause."""
    face = None
    try:
        if fits := faces_in(scan, atlas):
            face = _analyse(fine_surface(nearest(approaching(fits, ANYWHERE)), atlas), atlas)
            require_usable(face.quality)
    except Refusal as again:
        if face and again.reason is refusal.reason is Reason.WRONG_SIZE:
            size = measure_size(scan, atlas)  # the gauge shows the true size, if this fit was to that face
            if size and abs(size / face.quality.size - 1) < SAME_FACE_SIZE:
                return replace(face, quality=replace(face.quality, size=size))
        elif again.args == refusal.args:
            return face
    return None


def stored_face(surface: Scan, atlas: Atlas) -> Face:
    """Analyse an enrolled surface. It is posed and accepted already, so there is no search or refusal."""
    return _analyse(fine_surface(pose_at(surface, np.eye(3, 4), atlas), atlas), atlas)


def _analyse(surface: FineSurface, atlas: Atlas) -> Face:
    pose, guide, height, skin = surface.posed.pose, surface.guide, surface.height, surface.skin
    quality = measure(surface, atlas)
    filled = np.where(skin.where, height, grid.blur_known(height, skin.where, 4.0, pull=0.02))
    whole = guide + grid.blur(filled, SMOOTHING_MM)

    plane = symmetry_plane(whole, skin.where, atlas.fine_footprint)
    profile = symmetry_profile(whole, plane)
    curvature = mean_curvature(grid.coarsened(whole))
    nose = find_nose(profile, blue(curvature, atlas.footprint))
    return Face(pose, surface.depth, skin.where, guide, whole, quality, plane, profile, curvature, nose)
