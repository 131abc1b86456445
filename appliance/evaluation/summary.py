"""The figures of an evaluation, for all its probes and for each kind of them."""

import re
from dataclasses import dataclass

import numpy as np

from appliance.evaluation.dataset import Dataset
from appliance.evaluation.rates import Pairs, Rate, ranks, share
from appliance.evaluation.trials import NOBODY, Trials
from appliance.recognition.compiled import Mask

MOST_KINDS = 6


@dataclass(frozen=True)
class Summary:
    """The error rates of a set of probes. A rate is None where the dataset has no trial of it."""

    probes: int
    genuine_pairs: int
    impostor_pairs: int
    eer: Rate | None
    rejected_at_fmr: dict[float, Rate]
    rank_1: Rate | None
    failed_to_acquire: Rate | None
    admitted: Rate | None
    mistaken: Rate | None
    strangers_admitted: Rate | None


def kinds_of(dataset: Dataset) -> dict[str, Mask]:
    """Probes named alike but for a number, such as smile-1 and smile-2, if they fall into a few kinds."""
    stems = np.array([re.sub(r"[\W\d_]+$", "", path.stem).lower() for _, path in dataset.probes])
    kinds = {str(kind): stems == kind for kind in np.unique(stems)}
    few = 1 < len(kinds) <= min(MOST_KINDS, len(stems) // 2) and "" not in kinds
    return kinds if few else {}


def summarise(dataset: Dataset, trials: Trials, chosen: Mask | slice = slice(None)) -> Summary:
    scores, owners = trials.scores[0][chosen], trials.owners[chosen]
    people = scores.shape[1]
    enrolled = owners < people
    refused = {problem.scan for problem in trials.probe_problems}
    pairs = Pairs(scores, owners)
    eer, rejected = pairs.rates() if pairs.genuine and pairs.impostor else (None, {})
    could_intrude = ~enrolled | (people > 1)
    return Summary(
        probes=len(owners),
        genuine_pairs=pairs.genuine,
        impostor_pairs=pairs.impostor,
        eer=eer,
        rejected_at_fmr=rejected,
        rank_1=share(ranks(scores, owners) == 1, owners[enrolled]),
        failed_to_acquire=share(np.array([path in refused for _, path in dataset.probes])[chosen], owners),
        admitted=share(trials.admitted[chosen][enrolled], owners[enrolled]),
        mistaken=share(trials.mistaken[chosen][enrolled], owners[enrolled]),
        strangers_admitted=share(trials.intruded[chosen][could_intrude] != NOBODY, owners[could_intrude]),
    )
