"""Several frames of one face, each on the face's own grid, made into one surface."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from appliance.recognition.compiled import Floats, Mask, kernel

AGREE_MM, AGREE_SIGMAS = 0.6, 2.5  # a frame this near to a cell's median is averaged in
LEAST_AGREEING = 0.6  # of a cell's weight. With less, something moved there, and it is left out
LEAST_WEIGHT = 0.08  # of the usual cell's


@dataclass(frozen=True)
class Layer:
    """One or more frames of a face, as weighted sums.

    Heights above a guide surface, on the fine grid. A cell's weight is in proportion to its precision.
    """

    sums: Floats  # of each height times its weight
    weights: Floats

    def __add__(self, other: Self) -> "Layer":
        return Layer(self.sums + other.sums, self.weights + other.weights)

    @property
    def measured(self) -> Mask:
        return np.asarray(self.weights > 0.1 * self.weights.mean())

    @property
    def heights(self) -> Floats:
        """0 where nothing was measured."""
        return self.sums / np.maximum(self.weights, np.float32(1e-12))


def fused(layers: Sequence[Layer], noise_mm: float) -> Layer:
    """The mean of those layers that agree, cell by cell. `noise_mm` is the error of one layer."""
    sums, weights = (
        np.stack([getattr(each, name).ravel() for each in layers], 1) for name in ("sums", "weights")
    )
    sums, weights = _agreeing(sums, weights, AGREE_MM + AGREE_SIGMAS * noise_mm)
    enough = weights > LEAST_WEIGHT * (weights @ weights) / (weights.sum() + 1e-12)
    return Layer(*(np.reshape(each * enough, layers[0].sums.shape) for each in (sums, weights)))


@kernel
def _agreeing(sums: Floats, weights: Floats, within_mm: float) -> tuple[Floats, Floats]:
    """Each row is a cell, and each column a layer."""
    cells, count = sums.shape
    kept_sums, kept_weights = np.zeros(cells, np.float32), np.zeros(cells, np.float32)
    heights, within = np.empty(count, np.float32), np.float32(within_mm)
    for cell in range(cells):
        total = np.float32(0)
        for i in range(count):
            heights[i] = sums[cell, i] / max(weights[cell, i], np.float32(1e-12))
            total += weights[cell, i]
        middle, least = np.float32(0), np.float32(np.inf)
        for i in range(count):  # the weighted median is the height that is nearest to all the others
            apart = np.float32(0)
            for j in range(count):
                apart += weights[cell, j] * abs(heights[j] - heights[i])
            if weights[cell, i] > 0 and apart < least:
                middle, least = heights[i], apart
        for i in range(count):
            agrees = abs(heights[i] - middle) < within
            kept_sums[cell] += agrees * sums[cell, i]
            kept_weights[cell] += agrees * weights[cell, i]
        if kept_weights[cell] < LEAST_AGREEING * total:
            kept_sums[cell] = kept_weights[cell] = 0
    return kept_sums, kept_weights
