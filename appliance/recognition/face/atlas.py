"""What faces look like in general: the learned shape model that finds, poses and completes a face."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from appliance.recognition.compiled import Floats, Mask
from appliance.recognition.face import grid
from appliance.recognition.face.icp import Target
from appliance.recognition.face.odds import STAGE_MODES


def core_of(footprint: Mask) -> Floats:
    """How much each coarse cell matters: most around the nose and eyes, which move least."""
    x, y = grid.centres(grid.COARSE_MM)
    return np.asarray(footprint * np.exp(-0.5 * ((x / 40) ** 2 + ((y - 18) / 38) ** 2)), np.float32)


@dataclass(frozen=True)
class Atlas:
    """A linear shape model of faces, on the coarse grid.

    A face is `mean` + w @ `modes`, with w standard normal, give or take `slack_mm`.
    """

    mean: Floats  # (rows, columns), without gaps
    modes: Floats  # (K, rows * columns), the largest first
    slack_mm: Floats  # (rows, columns)
    footprint: Mask  # (rows, columns): the cells that nearly every face covers
    growth: Floats  # (K,): a face is 1 + w @ growth times the size of the mean
    odds: Floats  # (stages, signs): see `odds`

    def depth(self, weights: Floats) -> Floats:
        return self.mean + (weights.astype(np.float32) @ self.modes).reshape(self.mean.shape)

    def size(self, weights: Floats) -> float:
        return 1 + float(weights @ self.growth)

    def target(self, modes: int) -> Target:
        """A target for ICP that bends by the first `modes` alone, and takes the rest for error."""
        slack_mm = np.sqrt(self.slack_mm.ravel() ** 2 + (self.modes[modes:] ** 2).sum(0))
        spread_mm = np.linalg.norm(self.modes, axis=0)
        x, y = grid.centres(grid.COARSE_MM)
        bare = np.where((np.abs(x) > 9) & (y > 8) & (y < 62), 0.25, 1).astype(np.float32)
        return Target(self.mean, self.modes[:modes], slack_mm, spread_mm, self.core.ravel(), bare.ravel())

    @cached_property
    def stages(self) -> list[Target]:
        return [self.target(modes) for modes in STAGE_MODES]

    @cached_property
    def core(self) -> Floats:
        return core_of(self.footprint)

    @cached_property
    def alternate_cells(self) -> Mask:
        """Every other cell of the footprint, like one colour of a chessboard: enough to fit by."""
        return np.asarray(self.footprint & (np.indices(self.mean.shape).sum(0) % 2 == 0))

    @cached_property
    def fine_footprint(self) -> Mask:
        return self.footprint.repeat(2, 0).repeat(2, 1)

    @cached_property
    def fine_slack_mm(self) -> Floats:
        """The tolerance for telling skin from cover.

        It is wider on the nose, which the model fits less well.
        """
        x, y = grid.centres(grid.FINE_MM)
        nose_mm = 2.2 * np.exp(-((x / 16) ** 4) - ((y - 8) / 22) ** 4)
        return np.asarray(np.maximum(self.slack_mm.repeat(2, 0).repeat(2, 1), nose_mm), np.float32)

    @cached_property
    def plain_skin(self) -> Mask:
        """The smoother half of the fine cells, on which a scanner's noise can be read."""
        return np.asarray(self.fine_slack_mm < np.median(self.slack_mm[self.footprint]))
