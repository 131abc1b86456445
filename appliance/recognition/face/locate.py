"""Find what could be faces in a raw scan: try the atlas on every peak, at every roll."""

from dataclasses import dataclass

import numpy as np

from appliance.recognition.compiled import Floats, kernel
from appliance.recognition.face.atlas import Atlas
from appliance.recognition.face.grid import COARSE_MM
from appliance.recognition.face.icp import Target, fit
from appliance.recognition.face.odds import GLANCE, LOOK, SIGNS, log_odds, signs_of
from appliance.recognition.face.peaks import SAMPLE_MM, gap_squared, peaks, thin
from appliance.recognition.face.pose import nudge

ANY_ROLL = np.radians(np.arange(0.0, 360, 36))  # ICP pulls in from the 18 degrees that this leaves
UPRIGHT = np.radians([0.0, -34, 34])  # a second face stands much as the first does
# Sample radii for `glance`, which ranks the rolls, and `look`, which fits the pose.
GLANCE_MM, LOOK_MM = 48.0, 75.0
LEAST_ODDS = -7.0  # log odds; anything above goes on to the full fit
HEAD_MM = 130.0  # a peak this near a nose is that head's chin, ear or hair
SAME_WAY = 0.5  # a second face must look within 60 degrees of the first one's direction
_GLANCE_ROUNDS = np.array([(2.0, 99), (1, 99), (0.3, 99)])
_LOOK_ROUNDS = np.array([(1.0, 50), (0.7, 50), (0.4, 50), (0.2, 50), (0, 50)])


@dataclass(frozen=True)
class Effort:
    """How hard the face search tries."""

    peaks: int
    looks: int  # how many of each peak's best rolls get a `look`
    least_odds: float  # the log odds that a `glance` needs to get a `look`
    enough_odds: float  # the log odds of a `look` that end the search of that head


QUICK, THOROUGH = Effort(56, 1, -1.5, 4.0), Effort(96, 3, -6.0, 7.0)


@dataclass(frozen=True)
class Located:
    """A candidate face: its rough pose, and its odds."""

    pose: Floats  # from the scan's axes to the face's frame
    odds: float  # the log of the odds that this is a face


def locate(vertices: Floats, atlas: Atlas, effort: Effort) -> list[Located]:
    """Poses at the places that resemble a face, the likeliest first."""
    samples = thin(vertices)
    tips, directions = peaks(samples, effort.peaks)
    candidates = []
    open_peaks, up, rolls = np.ones(len(tips), bool), np.array([0.0, 1, 0]), ANY_ROLL
    for i, (tip, direction) in enumerate(zip(tips, directions, strict=True)):
        if not open_peaks[i]:
            continue
        poses, signs = glance(samples, tip, direction, up, rolls, atlas.stages[GLANCE])
        at_a_glance = signs @ atlas.odds[GLANCE]
        for roll in np.argsort(-at_a_glance)[: effort.looks]:
            if not at_a_glance[roll] > effort.least_odds:
                break
            odds = log_odds(look(samples, tip, poses[roll], atlas.stages[LOOK]), atlas.odds[LOOK])
            if odds > LEAST_ODDS:
                candidates.append(Located(poses[roll], odds))
            if odds > effort.enough_odds:
                open_peaks &= np.linalg.norm(tips - tip, axis=1) > HEAD_MM
                open_peaks &= directions @ poses[roll, 2, :3] > SAME_WAY
                up, rolls = poses[roll, 1, :3], UPRIGHT
                break
    return sorted(candidates, key=lambda candidate: -candidate.odds)


@kernel
def glance(
    samples: Floats, tip: Floats, direction: Floats, up: Floats, rolls: Floats, target: Target
) -> tuple[Floats, Floats]:
    """A rough fit about a peak at each of the `rolls` from `up`: the poses, and each one's `signs_of`."""
    few = _within(_within(samples, tip, GLANCE_MM, 1), tip, GLANCE_MM, 2)
    poses, signs, roll = np.zeros((len(rolls), 3, 4)), np.empty((len(rolls), SIGNS)), np.zeros(6)
    whole = _whole(target) / 3
    for turn in range(len(rolls)):
        _aim(poses[turn], tip, direction, up)
        roll[2] = rolls[turn]
        nudge(poses[turn], roll)
        weights, _, agreeing, total = fit(few, poses[turn], target, _GLANCE_ROUNDS.copy())
        for k, sign in enumerate(signs_of(weights, agreeing, total, whole)):
            signs[turn, k] = sign
    return poses, signs


@kernel
def look(samples: Floats, tip: Floats, pose: Floats, target: Target) -> Floats:
    """Improve `pose` in place by a closer fit, and return its features (see `signs_of`)."""
    weights, _, agreeing, total = fit(_within(samples, tip, LOOK_MM, 1), pose, target, _LOOK_ROUNDS.copy())
    return signs_of(weights, agreeing, total, _whole(target))


@kernel
def _whole(target: Target) -> float:
    """The least total weight (`Target.trust`) under the samples of a complete face."""
    return float(target.trust.sum()) * (COARSE_MM / SAMPLE_MM) ** 2


@kernel
def _within(samples: Floats, centre: Floats, radius_mm: float, every: int) -> Floats:
    near = np.empty((len(samples) + 1, 3), np.float32)
    count = 0
    for i in range(0, len(samples), every):
        near[count, 0], near[count, 1], near[count, 2] = samples[i, 0], samples[i, 1], samples[i, 2]
        count += gap_squared(samples[i], centre) < radius_mm**2
    return near[:count]


@kernel
def _aim(pose: Floats, tip: Floats, z: Floats, up: Floats) -> None:
    """Set `pose` to have `tip` at the origin, `z` for its third axis, and its second nearest `up`."""
    x = (up[1] * z[2] - up[2] * z[1], up[2] * z[0] - up[0] * z[2], up[0] * z[1] - up[1] * z[0])
    length = np.sqrt(x[0] ** 2 + x[1] ** 2 + x[2] ** 2)  # if 0, the pose is NaN and finds nothing
    for k in range(3):
        a, b = (k + 1) % 3, (k + 2) % 3
        pose[0, k], pose[1, k], pose[2, k] = x[k] / length, (z[a] * x[b] - z[b] * x[a]) / length, z[k]
    for row in range(3):
        pose[row, 3] = -(pose[row, 0] * tip[0] + pose[row, 1] * tip[1] + pose[row, 2] * tip[2])
