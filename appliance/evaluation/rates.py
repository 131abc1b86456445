"""Error rates from scores, with 95% bounds that allow for trials sharing people."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from appliance.recognition.compiled import Floats, Ints, Mask

FALSE_MATCH_RATES = (1e-2, 1e-3, 1e-4)
RESAMPLES = 200


@dataclass(frozen=True)
class Rate:
    """A measured rate, with its 95% bounds and its number of trials."""

    value: float
    low: float
    high: float
    trials: int


@dataclass(frozen=True)
class Curve:
    """Error rates at each threshold, lowest first. An equal score matches; a refused scan never does."""

    false_matches: Floats
    rejections: Floats

    @property
    def equal_error(self) -> float:
        return float(np.maximum(self.false_matches, self.rejections).min())

    def rejected_at(self, false_match_rate: float) -> float:
        return float(self.rejections[self.false_matches <= false_match_rate].min())


class Pairs:
    """The `scores` (probes, people) of probes with these `owners`, sorted once for many curves."""

    def __init__(self, scores: Floats, owners: Ints) -> None:
        self._owners, self._people = owners, scores.shape[1]
        self._same = owners[:, None] == np.arange(self._people)
        self.genuine, self.impostor = int(self._same.sum()), int((~self._same).sum())
        thresholds = np.unique(scores[self._same & np.isfinite(scores)])  # no other can be the best
        self._passed, self._steps = np.searchsorted(thresholds, scores, "right"), len(thresholds) + 2

    def curve(self, counts: Floats | None = None) -> Curve:
        """`counts` says how many times each person is in a resample."""
        counts = np.ones(max(self._owners.max() + 1, self._people)) if counts is None else counts
        own = counts[self._owners[self._same.any(1)]]
        others = np.outer(counts[self._owners], counts[: self._people])[~self._same]
        genuine = np.bincount(self._passed[self._same], own, self._steps).cumsum()
        impostor = np.bincount(self._passed[~self._same], others, self._steps).cumsum()
        with np.errstate(invalid="ignore"):  # a resample may hold no pair of one kind
            return Curve(1 - impostor[:-1] / impostor[-1], genuine[:-1] / genuine[-1])

    def rates(self) -> tuple[Rate, dict[float, Rate]]:
        """The equal error rate, and rejections at each false-match rate that so many pairs can show."""
        shown = [rate for rate in FALSE_MATCH_RATES if rate * self.impostor >= 1]

        def figures(curve: Curve) -> list[float]:
            return [curve.equal_error, *(curve.rejected_at(rate) for rate in shown)]

        curves = map(self.curve, _resamples(max(self._owners.max() + 1, self._people)))
        spreads = np.var(
            [figures(c) for c in curves if np.isfinite(c.false_matches + c.rejections).all()], axis=0
        )
        people = len(np.unique(self._owners[self._same.any(1)]))
        equal, *rejected = (
            _bounded(v, s, self.genuine, people) for v, s in zip(figures(self.curve()), spreads, strict=True)
        )
        return equal, dict(zip(shown, rejected, strict=True))


def ranks(scores: Floats, owners: Ints) -> Floats:
    """The owner's place for each enrolled person's probe. Ties count against it; a refusal is infinite."""
    enrolled = owners < scores.shape[1]
    own = scores[enrolled, owners[enrolled]]
    return np.where(np.isfinite(own), (scores[enrolled] >= own[:, None]).sum(1), np.inf)


def share(events: Mask | Floats, owners: Ints, each: int = 1) -> Rate | None:
    """How often something happened, or None without trials. Each of `events` counts it over `each` trials."""
    if len(events) == 0:
        return None
    person = np.unique(owners, return_inverse=True)[1]
    happened, tried = np.bincount(person, events), np.bincount(person) * each
    counts = _resamples(len(tried))
    return _bounded(
        happened.sum() / tried.sum(),
        float(np.var(counts @ happened / (counts @ tried))),
        int(tried.sum()),
        len(tried),
    )


def _resamples(people: int) -> Floats:
    return np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), RESAMPLES).astype(float)


def _bounded(value: float, variance: float, trials: int, people: int) -> Rate:
    """Clopper and Pearson's bounds, for as many independent trials as would vary this much between resamples.

    With no errors there is no variance to go by, and only the people count as independent.
    """
    worth = float(np.clip(value * (1 - value) / variance if variance > 0 else 0, people, trials))
    low = betaincinv(value * worth, (1 - value) * worth + 1, 0.025) if value > 0 else 0
    high = betaincinv(value * worth + 1, (1 - value) * worth, 0.975) if value < 1 else 1
    return Rate(float(value), float(low), float(high), trials)
