"""Noticing that someone has stepped up to a camera, at almost no cost while nobody has."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from appliance.camera.frames import DepthFrame
from appliance.recognition.compiled import Floats, Mask
from appliance.recognition.face.atlas import Atlas
from appliance.recognition.face.locate import QUICK, THOROUGH
from appliance.recognition.face.pose import inverse
from appliance.recognition.face.posed import Posed
from appliance.recognition.face.search import CLEARLY_NEARER_MM, SURE_ODDS, faces_in
from appliance.scan.arrays import Scan

_OVERVIEW_ANGLE = 0.022  # radians between the pixels of the overview: 11 mm at half a metre
_LEAST_AREA_MM2 = 80.0**2  # of anything that could be a head
_CHANGE_MM = 25.0
_EDGE_MM = 60.0  # neighbours in the overview that differ by more are on two objects
_HEAD_DEPTH_MM = 300.0  # a face is no further than this behind the nearest part of its owner
_SAMPLE_MM = 3.0
_MOST_OBJECTS = 3
# Measured from the nose. What lies within the shoulders, below the chin and behind it is the same person.
_SHOULDERS_MM, _CHIN_MM = 280.0, 80.0
_SOONEST_S, _LATEST_S = 0.09, 2.0  # between two searches of a view that changes, and of one that does not
_THOROUGH_EVERY_S = 0.5
_PASSING_MM_S = 400.0  # what crosses the view faster than this is not searched for a face
_NO_TRIANGLES = np.empty((0, 3), np.int32)


@dataclass
class Lookout:
    """One camera's face detector. It searches only within `reach_mm`, and only when the view has changed."""

    atlas: Atlas
    reach_mm: float
    sees_someone: bool = False  # or something, at the last search, that had newly come near
    nearest_mm: float = math.inf  # of what it saw then
    _searched: Floats = field(default_factory=lambda: np.empty((0, 0), np.float32))
    _searched_s: float = -math.inf
    _thorough_s: float = -math.inf
    _middle: tuple[float, Floats] | None = None  # of all that is near, across the view, with its time

    def search(
        self, frame: DepthFrame, *, at_once: bool = False, beside: Floats | None = None
    ) -> list[Posed] | None:
        """The faces in view, or `None` if there was no cause to look.

        With `beside`, the pose of a face that is known, only those that could be as near are sought.
        """
        waited_s = frame.captured_s - self._searched_s
        if waited_s < _SOONEST_S and not at_once:
            return None
        step = max(round(_OVERVIEW_ANGLE * frame.intrinsics.fx), 1)
        overview = frame.overview(step)
        near = overview < self.reach_mm if beside is None else _rivals(frame, step, overview, beside)
        areas_mm2 = np.where(near, overview * np.float32(step / frame.intrinsics.fx), 0) ** 2
        changed = near & self._differs(overview) if beside is None else near
        is_new = areas_mm2[changed].sum() > _LEAST_AREA_MM2 / 4
        if not (is_new or at_once or waited_s > _LATEST_S):
            return None
        if is_new and not at_once and beside is None and self._is_passing(frame, step, overview, near):
            self.sees_someone = False
            return None
        self._searched, self._searched_s, self.sees_someone = overview, frame.captured_s, bool(is_new)
        self.nearest_mm = float(overview.min(where=changed, initial=math.inf))
        faces: list[Posed] = []
        for scan in _objects(frame, step, overview, areas_mm2, changed if is_new and not at_once else near):
            faces += self._faces_in(
                scan, frame.captured_s, try_harder=not faces and beside is None and bool(is_new or at_once)
            )
        return faces

    def _is_passing(self, frame: DepthFrame, step: int, overview: Floats, near: Mask) -> bool:
        """Whether all that is near has moved sideways at a walking pace since the last frames."""
        pixels = np.argwhere(near).mean(0) - np.divide(near.shape, 2)
        middle_mm = pixels * step * overview[near].mean() / frame.intrinsics.fx
        (last_s, last_mm), now_s = self._middle or (-math.inf, middle_mm), frame.captured_s
        if now_s < last_s + _SOONEST_S:
            return True  # the last frame was passed over just now, or this one would not be looked at
        self._middle = now_s, middle_mm
        return bool(np.linalg.norm(middle_mm - last_mm) > _PASSING_MM_S * (now_s - last_s))

    def _differs(self, overview: Floats) -> Mask:
        if overview.shape != self._searched.shape:
            return np.ones(overview.shape, bool)
        with np.errstate(invalid="ignore"):
            return np.asarray(np.abs(overview - self._searched) > _CHANGE_MM)

    def _faces_in(self, scan: Scan, now_s: float, *, try_harder: bool) -> list[Posed]:
        faces = faces_in(scan, self.atlas, (QUICK,))
        is_sure = bool(faces) and faces[0].odds > SURE_ODDS
        if not is_sure and try_harder and now_s > self._thorough_s + _THOROUGH_EVERY_S:
            self._thorough_s = now_s
            faces = faces_in(scan, self.atlas, (THOROUGH,)) or faces
        return faces


def _rivals(frame: DepthFrame, step: int, overview: Floats, pose: Floats) -> Mask:
    """The pixels of an overview that are about as near as the face with this pose, but not on its owner."""
    nose_mm, lens = inverse(pose)[:, 3], frame.intrinsics
    near, half_mm = overview < CLEARLY_NEARER_MM - nose_mm[2], np.array([90, 90, 0])
    top, bottom, left, right = (
        max(edge // step, 0) for edge in frame.box_around(np.array([nose_mm - half_mm, nose_mm + half_mm]))
    )
    near[top:bottom, left:right] = False
    (rows, columns), ahead_mm = (np.array(np.nonzero(near)) + 0.5) * step, overview[near]
    rays = np.column_stack([(columns - lens.cx) / lens.fx, (lens.cy - rows) / lens.fy, -np.ones(len(rows))])
    x, y, z = pose[:, :3] @ (rays * ahead_mm[:, None]).T + pose[:, 3:]
    near[near] = ~((np.abs(x) < _SHOULDERS_MM) & (y < -_CHIN_MM) & (z < 0))
    return np.asarray(near)


def _objects(frame: DepthFrame, step: int, overview: Floats, areas_mm2: Floats, wanted: Mask) -> list[Scan]:
    """The nearest things that are large enough to be a head and hold some `wanted` pixels, each as points."""
    solid = areas_mm2 > 0
    with np.errstate(invalid="ignore"):
        solid[1:] &= ~(np.abs(np.diff(overview, axis=0)) > _EDGE_MM) | np.isinf(overview[:-1])
        solid[:, 1:] &= ~(np.abs(np.diff(overview, axis=1)) > _EDGE_MM) | np.isinf(overview[:, :-1])
    labels, count = ndimage.label(solid)
    sizes, wanted_sizes = (
        np.bincount(labels.ravel(), each.ravel(), count + 1) for each in (areas_mm2, areas_mm2 * wanted)
    )
    found = []
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        if sizes[label] > _LEAST_AREA_MM2 and wanted_sizes[label] > _LEAST_AREA_MM2 / 8:
            depths_mm = overview[rows, columns][labels[rows, columns] == label]
            box = (
                (rows.start - 2) * step,
                (rows.stop + 1) * step,
                (columns.start - 2) * step,
                (columns.stop + 1) * step,
            )
            found.append((float(depths_mm.min()), float(depths_mm.max()), box))
    scans = []
    for near_mm, far_mm, box in sorted(found)[:_MOST_OBJECTS]:
        pixels = max(round(_SAMPLE_MM * frame.intrinsics.fx / (near_mm + 40)), 1)
        scans.append(
            Scan(
                frame.points(box, pixels, near_mm - 20, min(far_mm, near_mm + _HEAD_DEPTH_MM)), _NO_TRIANGLES
            )
        )
    return [scan for scan in scans if len(scan.vertices)]
