"""Smooth random fields, from which simulated shapes and scanner errors are made."""

import numpy as np
from scipy import ndimage

from appliance.recognition.compiled import Floats

WAVES = 16


def waves(rng: np.random.Generator, points: Floats, wavelength_mm: float, channels: int = 3) -> Floats:
    """A random function of position with unit variance, at `points` (N, 3); shaped (N, channels)."""
    frequencies = rng.standard_normal((3, WAVES), np.float32) * np.float32(3.6 / wavelength_mm)
    phases = rng.uniform(0, 2 * np.pi, WAVES).astype(np.float32)
    amplitudes = rng.standard_normal((WAVES, channels), np.float32) * np.float32(np.sqrt(2 / WAVES))
    return np.asarray(np.cos(points.astype(np.float32) @ frequencies + phases) @ amplitudes)


def blotches(rng: np.random.Generator, shape: tuple[int, ...], size_cells: float) -> Floats:
    """A random image with unit variance and features about `size_cells` in radius."""
    step = max(int(size_cells), 1)  # broad features are drawn small and enlarged, which is far quicker
    small = rng.standard_normal((shape[0] // step + 2, shape[1] // step + 2), np.float32)
    field = ndimage.gaussian_filter(small, size_cells / step, mode="wrap")
    for axis in (0, 1):
        cell, part = np.divmod(np.arange(shape[axis]), step)
        share = np.expand_dims(part / step, 1 - axis).astype(np.float32)
        field = field.take(cell, axis) * (1 - share) + field.take(cell + 1, axis) * share
    return np.asarray(field / np.sqrt(np.mean(field**2)))
