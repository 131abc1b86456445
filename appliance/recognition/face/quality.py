"""Whether a face is good enough to judge or to enrol."""

from dataclasses import dataclass

import numpy as np

from appliance.reasons import Reason, Refusal
from appliance.recognition.face import grid
from appliance.recognition.face.atlas import Atlas
from appliance.recognition.face.fine_surface import FineSurface
from appliance.recognition.face.terraces import terraced_share

# Limits on the measured size, which understates a giant, and can be 0.8 for a small adult of an unfamiliar
# population.
SIZES = (0.78, 1.2)
MOST_NOISE_MM, MOST_NOISE_TO_ENROL_MM = 0.9, 0.7  # a depth camera with 0.9 mm of error measures about 0.45
MOST_TERRACED, MOST_TERRACED_TO_ENROL = 0.28, 0.15  # steps of about 5 and 3 mm; a face is under 0.1
LEAST_SKIN, LEAST_SKIN_TO_ENROL = 0.42, 0.7
LEAST_NOSE = 0.35
LEAST_BALANCE = 0.5


@dataclass(frozen=True)
class Quality:
    """The quality measures of a scanned face."""

    skin: float  # share of the face that shows, the middle counting most
    nose: float  # the same for the nose alone
    balance: float  # what the scanner saw of the worse side, over the better
    noise_mm: float
    size: float  # over the average face's
    terraced: float  # share of the skin that lies on parallel steps


def measure(surface: FineSurface, atlas: Atlas) -> Quality:
    height, skin = surface.height, surface.skin
    x, y = grid.centres(grid.COARSE_MM)
    shown = grid.coarsened(skin.where.astype(np.float32))
    seen = np.isfinite(height[::2, ::2]) & atlas.footprint & (y > -25) & (y < 60)
    sides = [int(np.count_nonzero(seen & side)) for side in (x < -5, x > 5)]
    return Quality(
        skin=float(np.vdot(shown, atlas.core) / atlas.core.sum()),
        nose=float(shown[(np.abs(x) < 10) & (np.abs(y - 8) < 14)].mean()),
        balance=min(sides) / max(*sides, 1),
        noise_mm=skin.noise_mm,
        size=atlas.size(surface.posed.weights),
        terraced=terraced_share(surface.depth),
    )


def wrong_size(size: float) -> Refusal:
    times = np.format_float_positional(size, 2, fractional=False, trim="-")
    return Refusal(Reason.WRONG_SIZE, f"about {times} times the size of an average face")


def require_usable(quality: Quality) -> None:
    """Each test is written so that NaN fails it."""
    if not quality.terraced < MOST_TERRACED:  # first, since steps also mislead the other measures
        raise Refusal(Reason.NOISY, _steps(quality, MOST_TERRACED))
    if not SIZES[0] < quality.size < SIZES[1]:
        raise Refusal(Reason.WRONG_SIZE)  # one fit cannot tell by how much: see `size`
    if not quality.noise_mm < MOST_NOISE_MM:
        raise Refusal(Reason.NOISY, f"{quality.noise_mm:.2f} mm of noise; the most is {MOST_NOISE_MM}")
    if not quality.balance > LEAST_BALANCE:
        raise Refusal(Reason.TURNED, f"one side shows {quality.balance:.0%} as much as the other")
    if not (quality.skin > LEAST_SKIN and quality.nose > LEAST_NOSE):
        raise Refusal(
            Reason.COVERED, f"{quality.skin:.0%} of the face and {quality.nose:.0%} of the nose show"
        )


def require_enrolable(quality: Quality) -> None:
    if not quality.terraced < MOST_TERRACED_TO_ENROL:
        raise Refusal(Reason.POOR_SCAN, _steps(quality, MOST_TERRACED_TO_ENROL))
    if not quality.noise_mm < MOST_NOISE_TO_ENROL_MM:
        raise Refusal(
            Reason.POOR_SCAN, f"{quality.noise_mm:.2f} mm of noise; the most is {MOST_NOISE_TO_ENROL_MM}"
        )
    if not quality.skin > LEAST_SKIN_TO_ENROL:
        raise Refusal(
            Reason.POOR_SCAN, f"{quality.skin:.0%} of the face shows; the least is {LEAST_SKIN_TO_ENROL:.0%}"
        )


def _steps(quality: Quality, most: float) -> str:
    return f"coarse steps in depth flatten {quality.terraced:.0%} of the face; the most is {most:.0%}"
