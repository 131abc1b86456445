"""The sheet of `compare --png`: where two faces differ, and what each matcher made of that."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from appliance.pictures import marks, panels
from appliance.recognition.compiled import Floats
from appliance.recognition.face import grid, icp
from appliance.recognition.face.find import Face
from appliance.recognition.face.pose import moved
from appliance.recognition.match.gallery import Gallery
from appliance.recognition.match.matcher import Matcher, Probe
from appliance.recognition.match.polyline import align
from appliance.recognition.match.profiles import sfc_of
from appliance.recognition.match.search import Ranking, search

_MOST_GAP_MM = 5  # the same on every sheet, so that two sheets can be compared
_ROUNDS = np.array([(doubt_mm, 99) for doubt_mm in (4, 2, 1, 0.5, 0.5)])


def draw(names: Sequence[str], probes: Sequence[Probe], matcher: Matcher, threshold: float) -> Figure:
    a, b = probes
    parts = score_parts(a, b, matcher)
    score = sum(parts.values())
    word, colour = ("Match", marks.GREEN) if score >= threshold else ("No match", marks.RED)
    files = "\n".join(f"{letter}: {panels.file_name(name)}" for letter, name in zip("AB", names, strict=True))
    figure = panels.sheet(9.4, f"{word}: score {score:.1f}, where {threshold:.1f} is needed", colour, files)
    rows = figure.add_gridspec(2, 1, height_ratios=(1.15, 1))
    top = np.array(rows[0].subgridspec(1, 3).subplots())
    panels.cast(top[0], "A", a.face)
    panels.cast(top[1], "B", b.face)
    gaps = gaps_mm(a.face, b.face)
    known = np.abs(gaps[np.isfinite(gaps)])
    text = f"Difference: median {np.median(known):.1f} mm" if known.size else "No skin in common"
    image = panels.face_map(top[2], text, gaps, "PuOr_r", _MOST_GAP_MM)
    panels.colour_bar(top[2], image, "mm by which B lies in front of A")

    below = rows[1].subgridspec(2, 3, width_ratios=(1, 1.4, 1.5))
    three = [figure.add_subplot(cell) for cell in (below[:, 0], below[0, 1], below[1, 1])]
    panels.profiles(three, a.face, a.sfc, marks.BLUE, "A")
    panels.profiles(three, a.face, _laid_on(a, b, gaps), marks.ORANGE, "B")
    three[0].legend(frameon=False)
    _scores(figure.add_subplot(below[:, 2]), parts, threshold, colour)
    return figure


def gaps_mm(a: Face, b: Face) -> Floats:
    """How far `b` lies in front of each cell of `a`, after a rigid fit; NaN unless both show skin."""
    points, pose = grid.points_of(a.whole, a.skin), np.eye(3, 4)
    icp.fit(points, pose, icp.rigid(b.whole, 0.5, b.skin.astype(np.float32)), _ROUNDS)
    skin = np.where(b.skin, b.whole, np.float32(np.nan))
    gaps = np.full(a.whole.shape, np.nan, np.float32)
    gaps[a.skin] = [grid.depth_at(skin, x, y)[0] - z for x, y, z in moved(points, pose).tolist()]
    return gaps


def score_parts(a: Probe, b: Probe, matcher: Matcher) -> dict[str, float]:
    """The terms that add up to the fused score, in the order of the two faces that scores better."""
    ranking = max(_ranking(a, b, matcher), _ranking(b, a, matcher), key=lambda each: float(each.scores[0]))
    regions, cosine = float(ranking.regions[0]), float(ranking.cosines[0])
    apart_mm = float(matcher.profiles.weighted(ranking.distances_mm)[0])
    signatures, profiles = ((cosine, -apart_mm) - matcher.fusion.near_miss) * matcher.fusion.weights
    return {
        "Regions\nlog odds": regions,
        f"Signatures\ncosine {cosine:.2f}": signatures,
        f"Profiles\n{apart_mm:.2f} mm apart": profiles,
        "Calibration": float(ranking.scores[0]) - regions - signatures - profiles,
    }


def _ranking(probe: Probe, enrolled: Probe, matcher: Matcher) -> Ranking:
    alone = Gallery(matcher.regions)
    alone.put(0, [enrolled.features.tobytes()])
    return search(probe, alone, matcher)


def _laid_on(a: Probe, b: Probe, gaps: Floats) -> np.ndarray:
    """The profiles of `b`, cut with the planes of `a`: at its own levels, even one person's would differ."""
    both = np.isfinite(gaps)
    whole = a.face.whole + np.where(both, gaps, grid.blur_known(gaps, both, 4.0))
    laid = sfc_of(replace(a.face, whole=whole, skin=both))
    symmetry, (first, last) = b.sfc["symmetry"], b.sfc["nose"]
    cos, sin, *shift = align(symmetry[first:last], a.sfc["symmetry"], first)
    laid["symmetry"] = symmetry @ np.array([[cos, sin], [-sin, cos]]) + shift
    return laid


def _scores(axes: Axes, parts: dict[str, float], threshold: float, colour: str) -> None:
    panels.title(axes, "What each matcher said")
    values = [*parts.values(), sum(parts.values())]
    bars = axes.barh([*parts, "Fused score"], values, 0.55, color=["#8794a6"] * len(parts) + [colour])
    axes.bar_label(bars, fmt="{:+.1f}", padding=3, size=9)
    axes.axvline(0, color=panels.GREY, linewidth=0.8)
    axes.vlines(threshold, len(parts) - 0.42, len(parts) + 0.42, "black")
    axes.text(
        threshold,
        len(parts) + 0.52,
        f"{threshold:.1f} needed",
        size=9,
        ha="center",
        va="top",
        backgroundcolor="w",
    )
    axes.tick_params("y", labelsize=9, labelcolor="black", length=0)
    axes.use_sticky_edges = False
    axes.margins(x=0.2)
    axes.set_ylim(len(parts) + 0.9, -0.6)
