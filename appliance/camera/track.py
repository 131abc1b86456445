"""One face, followed from frame to frame by one camera."""

from collections import deque
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from appliance.camera.frames import DepthFrame
from appliance.camera.fusion import Layer, fused
from appliance.recognition.compiled import Floats, Mask
from appliance.recognition.face import grid, icp
from appliance.recognition.face.atlas import Atlas, core_of
from appliance.recognition.face.pose import inverse, moved
from appliance.recognition.face.posed import Posed
from appliance.recognition.face.resample import outer_heights

LAYER_S = 0.095  # frames closer together than this share a layer, so a fast camera costs no more to fuse
MOST_LAYERS = 60
MOVE_MM = 30.0  # how far from where it was expected a face is still looked for
_FIT_POINTS = 1500
_FADING = np.float32(0.85)  # decay of the running mean, with each new layer
_ROUNDS = np.array([(doubt_mm, 99) for doubt_mm in (12, 7, 3.5, 1.5, 0.7, 0.3)], float)
_CORNERS = np.array(list(product((-70.0, 70), (-77.0, 95), (-65.0, 10))))  # of a box round the face


@dataclass(frozen=True)
class Fit:
    """The result of aligning points with a track's face."""

    pose: Floats  # from their axes to the face's frame
    layer: Layer
    agreement: float  # the share of them that lie on the face
    shown: float  # the share of the face's rigid part that they cover
    noise_mm: float  # their fine-scale difference from the face
    misfit_mm: float  # their coarse-scale difference, on its rigid part


class Track:
    """One tracked face. Each frame is aligned with the running mean, by the face's most rigid part."""

    def __init__(self, frame: DepthFrame, posed: Posed, atlas: Atlas) -> None:
        self.pose, self.seen_s = posed.pose, frame.captured_s
        self.velocity: Floats | None = None  # of the nose, in mm a second
        self.guide = grid.refined(atlas.depth(posed.weights))
        self.noise_mm = 0.0  # of one frame
        self.shown = 1.0  # in the last frame
        self.layers: deque[tuple[float, Layer]] = deque(maxlen=MOST_LAYERS)  # each with its time
        self._footprint = atlas.fine_footprint
        points, weight = _points_near(frame, self.pose)
        self._mean = self._layer(points, weight, self.pose)
        self.layers.append((frame.captured_s, self._mean))
        self._set_target()

    @property
    def nose_mm(self) -> Floats:
        """In the camera's axes."""
        return inverse(self.pose)[:, 3]

    @property
    def distance_mm(self) -> float:
        return float(np.linalg.norm(self.pose[:, 3]))

    @property
    def turn_deg(self) -> float:
        """How far the face looks away from the camera."""
        return float(np.degrees(np.arccos(self.pose[2, 3] / self.distance_mm)))

    def expected_pose(self, time_s: float) -> Floats:
        pose = self.pose.copy()
        if self.velocity is not None:
            pose[:, 3] -= pose[:, :3] @ self.velocity * min(time_s - self.seen_s, 0.2)
        return pose

    def fit_frame(self, frame: DepthFrame) -> Fit:
        pose = self.expected_pose(frame.captured_s)
        return self.fit(*_points_near(frame, pose), pose)

    def fit(self, points: Floats, weight: float, pose: Floats) -> Fit:
        """Improves `pose` in place. Each point counts as much as `weight`."""
        # An odd stride, so that the sample is not all in one column.
        some = np.ascontiguousarray(points[:: len(points) // _FIT_POINTS | 1])
        _, _, agreeing, total = icp.fit(some, pose, self._target, _ROUNDS)
        layer = self._layer(points, weight, pose)
        return Fit(pose, layer, agreeing / (total + 20), *self._compare(layer))

    def move(self, fit: Fit, captured_s: float) -> None:
        before_mm, self.pose, self.shown = self.nose_mm, fit.pose, fit.shown
        velocity = (self.nose_mm - before_mm) / max(captured_s - self.seen_s, 0.02)
        share = min((captured_s - self.seen_s) / LAYER_S, 1)  # a fast camera's single steps are mostly noise
        self.velocity = (
            velocity if self.velocity is None else self.velocity + share * (velocity - self.velocity)
        )
        self.seen_s = captured_s

    def fuse(self, fit: Fit) -> None:
        """Add the frame that `move` was just called with."""
        self.noise_mm += (fit.noise_mm - self.noise_mm) * (0.4 if self.noise_mm else 1)
        begun_s, last = self.layers[-1]
        if self.seen_s < begun_s + LAYER_S:
            self.layers[-1], self._mean = (begun_s, last + fit.layer), self._mean + fit.layer
        else:
            self.layers.append((self.seen_s, fit.layer))
            self._mean = Layer(self._mean.sums * _FADING, self._mean.weights * _FADING) + fit.layer
            self._set_target()

    def surface(self, since_s: float) -> Layer:
        return fused(
            [layer for begun_s, layer in self.layers if begun_s >= min(since_s, self.layers[-1][0])],
            self.noise_mm,
        )

    def _layer(self, points: Floats, weight: float, pose: Floats) -> Layer:
        sums, counts = outer_heights(moved(points, pose), self.guide)
        return Layer(sums * np.float32(weight), counts * np.float32(weight))

    def _set_target(self) -> None:
        smooth = Layer(grid.blur(self._mean.sums, 1.2), grid.blur(self._mean.weights, 1.2))
        self._known, self._heights = smooth.measured & self._footprint, smooth.heights
        self._target = icp.rigid(self.guide + self._heights, _slack_mm(), self._known.astype(np.float32))

    def _compare(self, layer: Layer) -> tuple[float, float, float]:
        both = self._known & layer.measured
        gaps = grid.coarsened(np.clip(layer.heights - self._heights, -6, 6) * both)
        shown = grid.coarsened(both.astype(np.float32))
        broad = grid.blur(gaps, 6.0) / (grid.blur(shown, 6.0) + np.float32(0.05))
        if not (firm := (shown == 1) & _firm()).any():
            return 0.0, 0.0, np.inf
        noise_mm = 1.25 * np.abs(gaps - broad)[firm].mean()
        return float(shown[_firm()].mean()), float(noise_mm), 1.25 * float(np.abs(broad[firm]).mean())


def _points_near(frame: DepthFrame, pose: Floats) -> tuple[Floats, float]:
    """Those of a face with about this pose, and the weight of each.

    A stereo camera's error grows with the square of the distance, and falls with its focal length.
    """
    corners, focal_px = moved(_CORNERS, inverse(pose)), frame.intrinsics.fx
    near_mm, far_mm = -corners[:, 2].max() - MOVE_MM, -corners[:, 2].min() + MOVE_MM
    step = max(round(grid.FINE_MM * focal_px / max(near_mm + 80, 100) - 0.1), 1)
    weight = (step * focal_px * 500 / (pose[:, 3] @ pose[:, 3])) ** 2
    return frame.points(frame.box_around(corners), step, near_mm, far_mm), float(weight)


def _firmness(pitch_mm: float) -> Floats:
    """How rigid each cell is: from 1 on the brow and the nose to nearly 0 on the mouth and the jaw."""
    x, y = grid.centres(pitch_mm)
    lowest_mm = -10 + 0.3 * np.maximum(np.abs(x) - 12, 0)  # a smile lifts the cheeks
    return np.asarray(0.05 + 0.95 / (1 + np.exp((lowest_mm - y) / 5)), np.float32)


@cache
def _slack_mm() -> Floats:
    return np.asarray(1.2 / np.sqrt(_firmness(grid.FINE_MM)), np.float32).ravel()


@cache
def _firm() -> Mask:
    """The coarse cells on which two faces are compared."""
    firmness = _firmness(grid.COARSE_MM)
    return np.asarray((firmness > 0.8) & (core_of(firmness > 0) > 0.2))
