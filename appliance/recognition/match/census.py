"""Score normalisation by the statistics of one door's enrolled people.

People who all differ from the training faces in the same way look alike to the matcher, and so do all the
faces from a scanner with a fault. What a probe shares with the enrolled people at large is no evidence of
who it is, so it is taken off the probe's scores.
"""

import numpy as np
from scipy.linalg import blas

from appliance.recognition.compiled import Floats
from appliance.recognition.match.regions import Evidence

PRIOR_PEOPLE = 50  # the weight of the learned covariance, in people, when blended with the gallery's
SHARED_COST = 0.9  # the share subtracted of the evidence that a probe is from this door's population
# The penalty on a match to a face unlike the training faces, for each factor of e in its rarity. It falls as
# more such faces are enrolled, since they then show what such faces share.
RARITY_COST, FAMILIARITY = 34.0, 1.85
_LEAST_RARITY = 0.1


class Census:
    """Running sums over the people's templates."""

    def __init__(self, dimensions: int) -> None:
        self._people = 0
        self._total = np.zeros(dimensions)
        self._products = np.zeros((dimensions, dimensions), order="F")
        self._log_rarity = 0.0  # in which a usual face counts as 0
        self._signed_log_rarity = 0.0

    def count(self, template: np.void, sign: int) -> None:
        """Add a person, or with a `sign` of -1 take them away."""
        face = template["face"].astype(np.float64)
        self._people += sign
        self._total += sign * face
        blas.dger(sign, face, face, a=self._products, overwrite_a=True)
        self._log_rarity += sign * float(_log_rarity(template))
        self._signed_log_rarity += sign * float(np.log(max(template["rarity"], _LEAST_RARITY)))

    @property
    def mean_log_rarity(self) -> float:
        """About -0.5 for people like the training faces, and over 0 for a population that is unlike them."""
        return self._signed_log_rarity / max(self._people, 1)

    def handicaps(self, evidence: Evidence, candidates: np.ndarray, left_out: np.ndarray) -> Floats:
        """What to take off the probe's score against each of `candidates`. Both arrays hold templates.

        Those `left_out` may be the probe's owner, and so say nothing of what strangers are like.
        """
        people, faces = self._people - len(left_out), left_out["face"]
        familiar = (self._log_rarity - _log_rarity(left_out).sum()) / (PRIOR_PEOPLE + people)
        by_rarity = RARITY_COST * np.maximum(_log_rarity(candidates) - FAMILIARITY * familiar, 0)
        if not people:
            return np.asarray(by_rarity)
        total = (self._total - faces.sum(0)).astype(np.float32)
        known = np.vstack([faces, total / np.float32(np.sqrt(people))])
        scatter = self._products.T.astype(np.float32) - known.T @ known
        covariance = (PRIOR_PEOPLE * evidence.model.prior + scatter) / (PRIOR_PEOPLE + people)
        shared = evidence.for_population(total / (people + 1), covariance)
        return np.asarray(by_rarity + SHARED_COST * np.maximum(shared, 0))


def _log_rarity(templates: np.ndarray | np.void) -> Floats:
    return np.asarray(np.log(np.maximum(templates["rarity"], 1), dtype=np.float64))
