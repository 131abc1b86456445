"""From the simulated doors' trials: the profiles' weights, the fusion, and the threshold for each risk."""

from dataclasses import replace

import numpy as np

from appliance.access.entry.attempt import DEFAULT_RISK
from appliance.recognition.compiled import Floats
from appliance.recognition.match.calibration import Calibration
from appliance.recognition.match.matcher import Fusion, Matcher
from appliance.recognition.match.profiles import ProfileModel
from appliance.recognition.match.search import FINALISTS, Ranking
from tools.training.doors import CROWD_PEOPLE, DOOR_PEOPLE, Trials
from tools.training.regression import logistic

TAIL_SHARE = 0.015  # of the strangers' best scores, from which rarer ones are extrapolated
FOREIGN_RISK = 10 * DEFAULT_RISK  # the foreign populations are made to be harder than any that is known
LEAST_PER_DECADE = 5.0  # so that one site's bad luck at the small doors cannot flatten the line
# On simulated scans the papers add little to the regions. They keep a say, for the faults of real ones.
LEAST_WEIGHTS = (1.0, 0.5)
HARD_SHARE = 0.25  # the fusion is fitted on this much of the best strangers, where it matters

# Enough for `search` to run while the trials that fit the real values are gathered.
UNFITTED = (
    ProfileModel(np.ones(3), np.ones(3)),
    Fusion(np.zeros(2), np.zeros(2)),
    Calibration(np.zeros(()), np.zeros(())),
)


def calibrate(matcher: Matcher, groups: list[Trials]) -> Matcher:
    own = [ranking for group in groups for ranking in group.own]
    strangers = [ranking for group in groups for ranking in group.strangers]
    matcher = replace(matcher, profiles=_profile_weights(own, strangers))
    matcher = replace(matcher, fusion=_fusion(matcher, own, strangers))

    # The threshold's line goes through the worst site at each size of door.
    at_doors = max(
        _passed_with(
            FOREIGN_RISK if group.site.foreign else DEFAULT_RISK,
            *_tail(_best_scores(matcher, group.strangers)),
        )
        for group in groups
    )
    # Too few come to the crowd's door for each site to show how its own tail falls off, so they share that.
    tails = [_tail(_best_scores(matcher, group.in_the_crowd)) for group in groups if group.in_the_crowd]
    in_the_crowd = _passed_with(
        DEFAULT_RISK, max(start for start, _ in tails), np.concatenate([over for _, over in tails])
    )
    per_decade = (in_the_crowd - at_doors) / np.log10(CROWD_PEOPLE / DOOR_PEOPLE)
    per_decade = max(per_decade, LEAST_PER_DECADE)
    intercept = at_doors + per_decade * np.log10(DEFAULT_RISK / DOOR_PEOPLE)
    return replace(matcher, calibration=Calibration(np.array(intercept), np.array(per_decade)))


def _profile_weights(own: list[Ranking], strangers: list[Ranking]) -> ProfileModel:
    """Fisher's linear discriminant between the two kinds of pair, as in section 5.2 of the paper."""
    same = np.array([ranking.distances_mm[0] for ranking in own])
    different = np.array([ranking.distances_mm[-1] for ranking in strangers])
    same, different = (pairs[np.isfinite(pairs).all(1)] for pairs in (same, different))
    weights = np.linalg.solve(np.cov(same.T) + np.cov(different.T), different.mean(0) - same.mean(0))
    weights = np.maximum(weights, 0.05 * weights.max())  # each must count when the others are hidden
    return ProfileModel(weights / weights.sum(), different.mean(0))


def _fusion(matcher: Matcher, own: list[Ranking], strangers: list[Ranking]) -> Fusion:
    def inputs(rankings: list[Ranking]) -> Floats:
        regions = [ranking.regions[0] for ranking in rankings]
        distances = matcher.profiles.weighted(np.array([ranking.distances_mm[0] for ranking in rankings]))
        return np.column_stack(
            [regions, [ranking.cosines[0] for ranking in rankings], -distances, np.ones(len(rankings))]
        )

    same, different = inputs(own), inputs(strangers)
    different = different[different[:, 0] > np.quantile(different[:, 0], 1 - HARD_SHARE)]
    same = same[same[:, 0] > different[:, 0].min()]
    coefficients = logistic(
        np.vstack([same, different]), np.arange(len(same) + len(different)) < len(same), 1.0
    )
    return Fusion(np.maximum(coefficients[1:3] / coefficients[0], LEAST_WEIGHTS), different[:, 1:3].mean(0))


def _best_scores(matcher: Matcher, rankings: list[Ranking]) -> Floats:
    cosines, distances = np.array([r.cosines for r in rankings]), np.array([r.distances_mm for r in rankings])
    regions = np.array([ranking.regions[:FINALISTS] for ranking in rankings])
    return np.asarray(
        (regions + matcher.fusion.adjustment(cosines, matcher.profiles.weighted(distances))).max(1)
    )


def _tail(scores: Floats) -> tuple[float, Floats]:
    """Where the best scores start, and by how much each is over that."""
    start = float(np.quantile(scores, 1 - TAIL_SHARE))
    return start, scores[scores > start] - start


def _passed_with(chance: float, start: float, over: Floats) -> float:
    """By an exponential tail. That errs on the safe side: the true one falls off ever faster."""
    return float(start + over.mean() * np.log(TAIL_SHARE / chance))
