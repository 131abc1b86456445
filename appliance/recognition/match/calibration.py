"""From the accepted chance that a stranger gets in, and the gallery's size, to a threshold."""

from dataclasses import dataclass

import numpy as np

from appliance.recognition.compiled import Floats

LEAST_PEOPLE = 50  # a smaller gallery may be one family, and is held to the threshold of this one
# The line is fitted with precise enrolments. Against coarse ones, such as a stereo camera's, strangers' best
# scores rise faster with the gallery. So past this many people for each unit of risk, the line is steeper.
COARSE_FROM, COARSE_PER_DECADE = 40 * 30_000, 6.0
# Coarse scans also hide what tells apart people who are all unlike the training faces. So the threshold rises
# with the mean log rarity of a door's people, between these two values.
COARSE_RARITIES, COARSE_RARITY_COST = (-0.3, 0.4), 12.6
FEW_PEOPLE, SHARE_FOR_FEW = (1, 5), (0.6, 1.0)  # a tiny door has fewer chances to err, and needs less of that


@dataclass(frozen=True)
class Calibration:
    """The learned line from the log of a false-match rate to a threshold."""

    intercept: Floats  # ()
    per_decade: Floats  # (): the threshold's rise for each tenfold fall in the chance of a false match

    def threshold(
        self, risk: float, people: int, coarseness: float = 0.0, log_rarity: float = -np.inf
    ) -> float:
        """The score that a stranger passes against any of `people` with a chance of `risk` at most.

        `coarseness`, from 0 to 1, is that of the enrolment that they would be taken for.
        `log_rarity` is the mean of the door's people.
        """
        for_rarity = np.interp(log_rarity, COARSE_RARITIES, (0, COARSE_RARITY_COST))
        for_rarity *= np.interp(people, FEW_PEOPLE, SHARE_FOR_FEW)
        for_size = COARSE_PER_DECADE * max(np.log10(people / risk / COARSE_FROM), 0)
        return self.pair_threshold(risk / max(people, LEAST_PEOPLE)) + coarseness * float(
            max(for_size, for_rarity)
        )

    def pair_threshold(self, chance: float) -> float:
        """The score that two different people pass with this chance."""
        return float(self.intercept - self.per_decade * np.log10(chance))
