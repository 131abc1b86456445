"""A simulated stereo depth camera, from a model of what block matching does to a true disparity.

A matcher's answer is the mean disparity over its window, weighted by the texture there, plus the pictures'
noise over the same window. So its error comes in lumps, and near things grow at their edges.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import ndimage

from appliance.camera.frames import DepthFrame, Intrinsics
from appliance.recognition.compiled import Floats, Mask
from appliance.recognition.face.resample import rasterise
from appliance.scan.arrays import Scan
from appliance.sim.noise import blotches

_PATTERN_PX = 512  # the projector's dots repeat after this many pixels
_JUMP_PX = 0.9  # a window whose disparities differ by more than this sees two surfaces


@dataclass(frozen=True)
class StereoCamera:
    """A simulated stereo camera, at the origin and looking along -z. By default, small with a wide view."""

    size: tuple[int, int] = (640, 480)
    focal_px: float = 420.0
    baseline_mm: float = 50.0
    window_px: int = 5
    noise_px: float = 0.06  # of disparity, on skin that faces the camera
    dot_px: float = 1.0  # the radius of the projector's dots
    steps: int = 32  # into which a pixel of disparity is divided
    locking: float = 0.1  # how strongly disparities are drawn to whole pixels
    fattening: float = 0.35  # the share of a window that a near thing needs to win it
    flying: float = 0.2  # the share of edges that come out between their two surfaces
    specks: float = 0.002  # the share of the picture that is matched wrongly
    depth_error: float = 0.0  # of calibration, as a share of the distance
    nearest_mm: float = 200.0
    wall_mm: float = 2000.0

    @property
    def intrinsics(self) -> Intrinsics:
        return Intrinsics(self.focal_px, self.focal_px, self.size[0] / 2, self.size[1] / 2)

    def frame(self, scene: Scan | None, rng: np.random.Generator, captured_s: float) -> DepthFrame:
        """`scene` is in the camera's axes, in front of a wall."""
        width, height = self.size
        depth = np.full((height, width), self.wall_mm, np.uint16)
        depth[0, :16] += rng.integers(0, 9, 16, np.uint16)  # no two frames of a live camera are the same
        if scene is not None:
            x, y, z = scene.vertices.T
            scale = np.float32(self.focal_px) / np.maximum(-z, 1)
            seen = np.column_stack([width / 2 + x * scale, height / 2 - y * scale, self.baseline_mm * scale])
            left, top = np.maximum(seen[:, :2].min(0).astype(int) - self.window_px, 0)
            right, bottom = np.minimum(seen[:, :2].max(0).astype(int) + self.window_px, self.size)
            if min(right - left, bottom - top) > 2 * self.window_px:
                seen[:, :2] -= (left, top)
                true = rasterise(seen.astype(np.float32), scene.faces, bottom - top, right - left, 400.0)
                depth[top:bottom, left:right] = self._measured(true, (top, left), rng)
        return DepthFrame(depth, self.intrinsics, captured_s)

    def _measured(self, true: Floats, corner: tuple[int, int], rng: np.random.Generator) -> Floats:
        """Depth in mm, from the true disparities, which are NaN on the wall."""
        product = np.float32(self.focal_px * self.baseline_mm)
        near = np.isfinite(true)
        true = np.where(near, true, product / np.float32(self.wall_mm))
        texture = self._texture(true, near, corner)
        noise = np.float32(self.noise_px * self.window_px) * rng.standard_normal(true.shape, np.float32)
        share = self._over_window(texture) + np.float32(1e-4)
        found = self._over_window(texture * true + np.sqrt(texture) * noise) / share

        on_near = self._over_window(near.astype(np.float32)) > self.fattening
        chance = blotches(rng, true.shape, self.window_px / 2)
        between = near & (np.abs(found - true) > _JUMP_PX) & (chance > 4 * self.flying - 2)
        found = np.where(between, true + np.float32(0.5 * self.noise_px) * chance, found)
        found += (np.abs(chance) > np.sqrt(-2 * np.log(self.specks + 1e-9))) * chance * np.float32(0.4)
        found -= np.float32(self.locking / (2 * np.pi)) * np.sin(np.float32(2 * np.pi) * found)
        found = np.maximum(np.rint(found * self.steps), 1) / np.float32(self.steps)

        depth = np.where(
            on_near, product / found * np.float32(1 + self.depth_error), np.float32(self.wall_mm)
        )
        lost = _hidden_from_the_right(true) | (on_near & (share < 0.03)) | (depth < self.nearest_mm)
        return np.asarray(np.where(lost, 0, np.rint(np.minimum(depth, 65_535))))

    def _texture(self, true: Floats, near: Mask, corner: tuple[int, int]) -> Floats:
        """How much each pixel tells the matcher: most at a dot's edge, and little on a steep surface."""
        rows, columns = np.arange(true.shape[0])[:, None], np.arange(true.shape[1], dtype=np.int32)
        from_projector = (columns + corner[1] - true * np.float32(0.5)).astype(np.int32)
        dots = _dots(self.dot_px)[(rows + corner[0]) % _PATTERN_PX, from_projector % _PATTERN_PX]
        down, across = np.gradient(true)
        slope_squared = (down**2 + across**2) * (np.float32(self.focal_px) / true) ** 2
        return np.asarray(near * dots / (1 + np.minimum(slope_squared, 12)), np.float32)

    def _over_window(self, values: Floats) -> Floats:
        return np.asarray(ndimage.uniform_filter(values, self.window_px))


def _hidden_from_the_right(disparity: Floats) -> Mask:
    in_right = np.arange(disparity.shape[1], dtype=np.float32) - disparity
    return np.asarray(in_right > np.minimum.accumulate(in_right[:, ::-1], axis=1)[:, ::-1] + 1)


@lru_cache(maxsize=32)
def _dots(radius_px: float) -> Floats:
    """The squared slope of a pattern of dots, with a mean of 1. A little comes from the skin itself."""
    rng = np.random.default_rng(0)
    dots = (rng.random((_PATTERN_PX, _PATTERN_PX)) < 0.05 / radius_px**2).astype(np.float32)
    slope = ndimage.gaussian_filter(dots, radius_px, order=(0, 1), mode="wrap") ** 2
    return np.asarray(0.9 * slope / slope.mean() + 0.1, np.float32)
