"""How large a face of the wrong size is. The scan is scaled only to measure it, never to recognise it."""

import numpy as np

from appliance.recognition.face.atlas import Atlas
from appliance.recognition.face.fine_surface import fine_surface
from appliance.recognition.face.locate import QUICK
from appliance.recognition.face.peaks import extent
from appliance.recognition.face.posed import Posed
from appliance.recognition.face.relief import has_relief
from appliance.recognition.face.search import SETTLED_ODDS, SURE_ODDS, faces_in
from appliance.scan.arrays import Scan

SCENE_MM = (70, 5000)  # the extent of anything that could hold a face
USUAL_MM = 400  # a head and shoulders
GUESSES = 1.5 ** np.arange(-40, 41)  # a face is found from a guess that is a quarter out
MOST_ROUNDS = 4
NEAR_AVERAGE = 0.04  # a fit measures truly only a face that is about this near the average size
SURE_AGREEMENT, SETTLED_AGREEMENT = 0.5, 0.6  # a fit at a false scale can have high odds, but agrees less


def measure_size(scan: Scan, atlas: Atlas) -> float | None:
    """The face's size over the average face's; None unless the scan holds a sure face at some scale.

    One fit is not to be trusted: it understates a giant, and can take a giant's nose for a whole face.
    So each scale at which the scan could hold a face is tried, and the best fit gives the answer.
    """
    extents_mm = extent(scan.vertices) / GUESSES
    possible = (SCENE_MM[0] < extents_mm) & (extents_mm < SCENE_MM[1])
    best_size, best_odds = None, SURE_ODDS
    for guess in GUESSES[possible][np.argsort(np.abs(np.log(extents_mm[possible] / USUAL_MM)))]:
        if not (found := _fit_at_average_size(scan, atlas, float(guess))):
            continue
        size, fit = found
        if (
            fit.odds > best_odds
            and fit.agreement > SURE_AGREEMENT
            and has_relief(fine_surface(fit, atlas), atlas)
        ):
            best_size, best_odds = size, fit.odds
            if fit.odds > SETTLED_ODDS and fit.agreement > SETTLED_AGREEMENT:
                break
    return best_size


def _fit_at_average_size(scan: Scan, atlas: Atlas, size: float) -> tuple[float, Posed] | None:
    """Scale the scan by each answer and search it again, until it holds a face of average size."""
    for _ in range(MOST_ROUNDS):
        fits = faces_in(Scan(scan.vertices / np.float32(size), scan.faces), atlas, (QUICK,))
        if not fits:
            break
        rest = atlas.size(fits[0].weights)
        size *= rest
        if abs(rest - 1) < NEAR_AVERAGE:
            return size, fits[0]
    return None
