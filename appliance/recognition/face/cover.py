"""Tell skin from what is not: spikes, hair, glasses, a hand, the inside of a mouth."""

from dataclasses import dataclass

import numpy as np

from appliance.recognition.compiled import Floats, Mask
from appliance.recognition.face import grid
from appliance.recognition.face.atlas import Atlas

SURE_SIGMAS, LIKELY_SIGMAS, BEHIND_SIGMAS = 4.5, 2.5, 6.0
BROW_MM, RIM_MM = 45.0, 68.0  # above the brow, or the rim of a lens, whatever is thick is hair
EYE_MM = 26.0  # and what is thick down here is a lens
MAD_TO_SIGMA = 1.4826


@dataclass(frozen=True)
class Skin:
    """Which cells of a face are skin and which are covered, and the noise on the skin."""

    where: Mask  # fine cells that show the face itself
    covered: Mask  # fine cells that show something in front of it
    noise_mm: float  # roughness at the scale of a few mm


def find_skin(height: Floats, atlas: Atlas) -> Skin:
    """`height` is the fine depth map less the fitted face."""
    seen = np.isfinite(height) & atlas.fine_footprint
    height = np.where(seen, height, np.float32(0))
    near = seen & (np.abs(height) < 6 + 3 * atlas.fine_slack_mm)
    detail = np.abs(height - grid.blur_known(height, near, 3.0))
    noise_mm = _noise(detail, near & atlas.plain_skin)
    spikes = detail > 4 * noise_mm + 1.5 * atlas.fine_slack_mm

    sigmas = height / np.sqrt(atlas.fine_slack_mm**2 + np.float32(noise_mm**2 + 0.3**2))
    likely = sigmas > LIKELY_SIGMAS
    covered = grid.blur(sigmas > SURE_SIGMAS, 1.2) > 0.4  # more than a lone spike
    covered |= likely & grid.widen(covered, 6.0)
    # Hair hangs from above, so it hides the rest of its column, even where it lies close to the skin.
    thick, y = grid.blur_known(likely.astype(np.float32), seen, 4.0) > 0.62, grid.centres(grid.FINE_MM)[1]
    lens = thick[(y[:, 0] > EYE_MM) & (y[:, 0] < BROW_MM - 8)].any(0)
    hair = thick & (y > np.where(lens, RIM_MM, BROW_MM))
    covered = grid.widen(covered | np.logical_or.accumulate(hair), 2.0)
    return Skin(
        seen & ~covered & ~spikes & (sigmas > -BEHIND_SIGMAS), covered & atlas.fine_footprint, noise_mm
    )


def _noise(detail: Floats, smooth_skin: Mask) -> float:
    samples = detail[smooth_skin]
    if len(samples) == 0:
        return 0.0
    return MAD_TO_SIGMA * float(np.partition(samples, len(samples) // 2)[len(samples) // 2])
