"""From the accepted chance that a stranger gets in, and the gallery's size, to a threshold."""

from dataclasses import dataclass

import numpy as np

from appliance.compiled import Floats

LEAST_PEOPLE = 50  # a smaller gallery may be one family, and is held to the threshold of this one


@dataclass(frozen=True)
class Calibration:
    intercept: Floats  # ()
    per_decade: Floats  # (): the threshold's rise for each tenfold fall in the chance of a false match

    def threshold(self, risk: float, people: int) -> float:
        """The score that a stranger passes against any of `people` with a chance of `risk` at most."""
        return self.pair_threshold(risk / max(people, LEAST_PEOPLE))

    def pair_threshold(self, chance: float) -> float:
        """The score that two different people pass with this chance."""
        return float(self.intercept - self.per_decade * np.log10(chance))
