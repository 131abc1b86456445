"""Whether a fit of the atlas has landed on a face.

A close fit proves little, since the atlas can flatten itself onto a shoulder. What tells is the shape
that it had to take, so the odds are a logistic regression on the fit's weights as well as its agreement.
"""

import numpy as np

from appliance.recognition.compiled import Floats, kernel

GLANCE, LOOK, FULL = range(3)  # the stages of the search, each a closer fit than the last
STAGE_MODES = (2, 10, 40)
SIGNS = 4 + STAGE_MODES[FULL]
# The regression never saw a boot or a skull, so no shape makes up for a fit that few points agree with.
LEAST_AGREEMENT, ODDS_PER_AGREEMENT = 0.25, 50.0


@kernel
def signs_of(weights: Floats, agreeing: float, total: float, whole: float) -> Floats:
    """The regression's inputs, from what `icp.fit` returned. `whole` is the `total` of an undamaged face."""
    signs = np.zeros(SIGNS)
    signs[0], signs[1], signs[2] = 1.0, agreeing / (total + 0.05 * whole), min(total / whole, 1.0)
    for k in range(len(weights)):
        signs[3] += weights[k] ** 2 / len(weights)
        signs[4 + k] = min(max(weights[k], -3.0), 3.0)  # no one feature outweighs a bad fit
    return signs


@kernel
def log_odds(signs: Floats, coefficients: Floats) -> float:
    odds = 0.0
    for k in range(SIGNS):
        odds += signs[k] * coefficients[k]
    return min(odds, ODDS_PER_AGREEMENT * (signs[1] - LEAST_AGREEMENT))
