"""Score a probe against everyone roughly, a shortlist by regions, and the finalists by all three matchers."""

from dataclasses import dataclass

import numpy as np

from appliance.recognition.compiled import Floats, Ints
from appliance.recognition.match.gallery import Gallery
from appliance.recognition.match.matcher import FEATURES, Matcher, Probe
from appliance.recognition.match.profiles import profile_distances

SHORTLIST, FINALISTS = 48, 3
ROUGH_SCALE = 100  # puts a first-stage cosine about where the end of the shortlist scores


@dataclass(frozen=True)
class Ranking:
    """A probe's scores against the gallery, at each stage of the search."""

    rough: Floats  # the first stage's cosine, for every row of the gallery
    rows: Ints  # the shortlist; its finalists come first
    regions: Floats  # the region matcher's score for each of those, less the census's penalty
    cosines: Floats  # the signatures' score for each finalist
    distances_mm: Floats  # (finalists, 3): between their profiles
    scores: Floats  # for the shortlist: with the finalists' fused
    coarseness: Floats  # of each finalist's enrolment, from 0 to 1
    log_rarity: float  # the mean of the whole gallery

    def everyone(self) -> Floats:
        """A score for every row. Those off the shortlist keep the first stage's, far below any threshold."""
        scores = ROUGH_SCALE * (self.rough - 2)
        scores[self.rows] = self.scores
        return scores


def search(
    probe: Probe, gallery: Gallery, matcher: Matcher, claimed: int | None = None, absent: int | None = None
) -> Ranking:
    """`claimed` is a row that must reach the final; `absent` one to pass over. Someone must be left."""
    rough = gallery.keys @ matcher.regions.key_of(probe.evidence.reading.likeliest)
    people = len(gallery) - (absent is not None)
    order = -rough
    if claimed is not None:
        order[claimed] = -np.inf
    if absent is not None:
        order[absent] = np.inf
    rows = np.argpartition(order, min(SHORTLIST, people) - 1)[: min(SHORTLIST, people)]

    # To need only one pass, use the enrolment noise of the best candidate, who is most often the owner.
    templates = gallery.templates(rows)
    regions = probe.evidence.log_ratios(templates["face"], templates["noise_kinds"][order[rows].argmin()])
    # The second is left out of the census too, or an enrolled twin would count against a badge's holder.
    best_two = rows[np.argsort(np.where(rows == claimed, -np.inf, -regions))[:2]]
    left_out = gallery.templates(best_two if absent is None else np.append(best_two, absent))
    regions = regions - gallery.census.handicaps(probe.evidence, templates, left_out)
    ranked = np.argsort(np.where(rows == claimed, -np.inf, -regions))
    rows, regions, scores = rows[ranked], regions[ranked], regions[ranked]

    cosines, distances_mm = by_the_papers(probe, gallery, rows[:FINALISTS])
    scores[:FINALISTS] += matcher.fusion.adjustment(cosines, matcher.profiles.weighted(distances_mm))
    coarseness = matcher.regions.coarseness(templates["noise_kinds"][ranked[:FINALISTS]])
    return Ranking(
        rough, rows, regions, cosines, distances_mm, scores, coarseness, gallery.census.mean_log_rarity
    )


def by_regions(probe: Probe, gallery: Gallery) -> Floats:
    """The region matcher's score for every row, as if all were enrolled alike."""
    templates = gallery.templates(np.arange(len(gallery)))
    return probe.evidence.log_ratios(templates["face"], templates["noise_kinds"].mean(0))


def by_the_papers(probe: Probe, gallery: Gallery, rows: Ints) -> tuple[Floats, Floats]:
    """For each of `rows`, over all their captures: the signatures' cosine, and the profiles' distances."""
    people = [gallery.captures(int(row)) for row in rows]
    starts = np.cumsum([0, *(len(captures) for captures in people[:-1])])
    captures = np.frombuffer(b"".join(map(bytes, people)), FEATURES)
    directions = np.add.reduceat(captures["signature"], starts)
    cosines = directions @ probe.signature / np.linalg.norm(directions, axis=1)
    each = profile_distances(probe.face, probe.sfc, captures["sfc"])
    return cosines, np.fmin.reduceat(each, starts)
