"""The sheet of `inspect --png`: all that was read from one scan, or as much as there was to read."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from appliance.pictures import marks, panels
from appliance.pictures.checks import draw_checks
from appliance.reasons import Refusal
from appliance.recognition.face import grid
from appliance.recognition.face.find import Face
from appliance.recognition.face.quality import require_enrolable
from appliance.recognition.match.profiles import sfc_of
from appliance.recognition.match.signature import RADII_MM, WINDOWS, iso_geodesic_curves, signature_of
from appliance.scan.arrays import Scan

_CURVE_COLOURS = colormaps["viridis"](np.linspace(0, 0.85, len(RADII_MM)))
_MOST_BEND_PER_M = 80  # about a nose tip's
_MOST_POINTS = 80_000
_STRAYS = (
    0.002  # share of the points left out at each end of an axis, so that one spike cannot shrink the view
)
# For each view: the horizontal axis, the vertical axis, the depth axis, and the sign of the depth.
_SIDES = {"From +z": (0, 1, 2, 1), "From -x": (2, 1, 0, -1), "From -y": (0, 2, 1, -1)}


def draw(name: str, scan: Scan, face: Face | None, refusal: Refusal | None) -> Figure:
    verdict, colour, advice = _verdict(face, refusal)
    figure = panels.sheet(9 if face else 5.6, verdict, colour, f"{advice}\n{panels.file_name(name)}")
    if face is None:
        _raw(list(figure.subplots(1, 3)), scan)
        return figure
    rows = figure.add_gridspec(2, 1, height_ratios=(1.05, 1))
    top = np.array(rows[0].subgridspec(1, 4, width_ratios=(1, 1, 1, 1.1)).subplots())
    _landmarks(top[0], face)
    _curvature(top[1], face)
    _curves(top[2], face)
    draw_checks(top[3], face.quality)
    below = rows[1].subgridspec(2, 3, width_ratios=(1, 1.4, 1.9))
    cells = below[:, 0], below[0, 1], below[1, 1]
    panels.profiles([figure.add_subplot(cell) for cell in cells], face, sfc_of(face))
    _signatures([figure.add_subplot(below[row, 2]) for row in (0, 1)], face)
    return figure


def _verdict(face: Face | None, refusal: Refusal | None) -> tuple[str, str, str]:
    if refusal:
        return f"Refused: {refusal.reason}", marks.RED, str(refusal)
    assert face is not None
    try:
        require_enrolable(face.quality)
    except Refusal as poor:
        return "Usable at the door, but not to enrol", marks.ORANGE, str(poor)
    return "Usable", marks.GREEN, "Good enough to enrol."


def _landmarks(axes: Axes, face: Face) -> None:
    panels.cast(axes, "Symmetry plane and nose", face)
    axes.plot(*face.profile.T[:2], "--", color=marks.BLUE, linewidth=1)
    for line, colour in zip(marks.profile_lines(face, sfc_of(face)), marks.PROFILES.values(), strict=True):
        axes.plot(*line.T[:2], color=colour, linewidth=1.8)
    box = {"boxstyle": "round,pad=0.2", "color": "white", "alpha": 0.85}
    for name, (x, y, _) in marks.nose_points(face).items():
        axes.plot(x, y, "o", color=marks.RED, markeredgecolor="white")
        axes.text(x + 6, y, name, size=9, va="center", bbox=box)


def _curvature(axes: Axes, face: Face) -> None:
    bulge = np.where(face.skin, -1000 * grid.refined(face.curvature), np.nan)
    image = panels.face_map(axes, "Mean curvature", bulge, "RdBu", _MOST_BEND_PER_M)
    panels.colour_bar(axes, image, "per metre: hollow is red, bulging is blue")


def _curves(axes: Axes, face: Face) -> None:
    panels.cast(axes, f"{len(RADII_MM)} iso-geodesic curves", face)
    for curve, colour in zip(iso_geodesic_curves(face), _CURVE_COLOURS, strict=True):
        axes.plot(*curve.T[:2], color=colour, linewidth=1.1)


def _signatures(pair: list[Axes], face: Face) -> None:
    names = "Signature I1 (chord), mm", "Signature I2 (twist), mm"
    for axes, name, lines in zip(pair, names, np.moveaxis(signature_of(face), -1, 0), strict=True):
        panels.title(axes, name)
        axes.set_prop_cycle(color=_CURVE_COLOURS)
        axes.plot(np.linspace(-1, 1, WINDOWS), lines.T, linewidth=1.1)
        axes.set_xticks((-1, 0, 1), ("one side", "ridge of the nose", "other side"))
        axes.grid(alpha=0.3)


def _raw(three: list[Axes], scan: Scan) -> None:
    """The points in the file's own axes, the nearer ones lighter."""
    points = scan.vertices[marks.measured(scan)].astype(np.float64)
    points = points[:: len(points) // _MOST_POINTS + 1]
    low, high = np.quantile(points, (_STRAYS, 1 - _STRAYS), axis=0)
    reach = 0.55 * (high - low).max() or 1
    limits = np.add.outer((low + high) / 2, (-reach, reach))
    dot = np.clip(100_000 / len(points), 1.5, 12)
    for axes, (name, (across, up, sight, end)) in zip(three, _SIDES.items(), strict=True):
        panels.title(axes, f"{name}, with the nearest in yellow")
        seen = points[np.argsort(end * points[:, sight])]
        far, near = sorted((end * low[sight], end * high[sight]))
        nearness = end * seen[:, sight]
        axes.scatter(seen[:, across], seen[:, up], dot, nearness, vmin=far, vmax=near, linewidths=0)
        axes.set(xlim=limits[across], ylim=limits[up], aspect="equal", facecolor=panels.NOT_SKIN)
        axes.set(xlabel=f"{'xyz'[across]}, mm", ylabel=f"{'xyz'[up]}, mm")
