"""The parts that the sheets share."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from appliance.pictures.marks import ACROSS_MM, PROFILES, profile_lines
from appliance.pictures.shading import shaded
from appliance.recognition.compiled import Floats
from appliance.recognition.face import grid
from appliance.recognition.face.find import Face

EXTENT = (grid.LEFT_MM, grid.LEFT_MM + grid.WIDTH_MM, grid.BOTTOM_MM, grid.BOTTOM_MM + grid.HEIGHT_MM)
NOT_SKIN, GREY = "#bcc8d0", "#56606e"
_PLASTER = "#f4eee4"
_WIDTH_IN, _HEADING_IN = 13, 1.0
_NAME_LETTERS = 110


def sheet(height_in: float, verdict: str, colour: str, remark: str) -> Figure:
    """An empty page under a heading."""
    figure = Figure(figsize=(_WIDTH_IN, height_in), dpi=100)
    top = 1 - _HEADING_IN / height_in
    figure.set_layout_engine("constrained", rect=(0.01, 0.01, 0.98, top - 0.01), h_pad=0.08, w_pad=0.08)
    figure.text(0.02, 1 - 0.42 / height_in, verdict, color=colour, size=17, weight="bold")
    figure.text(0.02, 1 - 0.55 / height_in, remark, va="top", size=11, color=GREY, parse_math=False)
    return figure


def file_name(name: str) -> str:
    """The name, cut at the front if it would run off the page."""
    return name if len(name) <= _NAME_LETTERS else "\N{HORIZONTAL ELLIPSIS}" + name[-_NAME_LETTERS:]


def title(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="left", size=11, weight="bold")
    axes.tick_params(labelsize=8, colors=GREY)
    axes.spines[:].set_color("#c3cad4")


def face_map(
    axes: Axes, text: str, values: Floats, colours: str | None = None, most: float = 1
) -> ScalarMappable:
    """`values` over the face's window; a map of numbers runs from -`most` to `most`."""
    title(axes, text)
    axes.set(facecolor=NOT_SKIN, xlim=EXTENT[:2], ylim=EXTENT[2:], anchor="N")
    return axes.imshow(
        values, colours, vmin=-most, vmax=most, origin="lower", extent=EXTENT, interpolation="bilinear"
    )


def cast(axes: Axes, text: str, face: Face) -> None:
    """The lit face. What the scan did not show as skin is left out, though the matchers fill it in."""
    lit = shaded(face.whole, grid.FINE_MM)[..., None] * to_rgb(_PLASTER)
    face_map(axes, text, np.where(face.skin[..., None], lit, to_rgb(NOT_SKIN)))


def colour_bar(axes: Axes, image: ScalarMappable, label: str) -> None:
    bar = axes.figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.04, 1)))
    bar.set_label(label, size=9, color=GREY)
    bar.ax.tick_params(labelsize=8, colors=GREY)


def profiles(
    panels: list[Axes], face: Face, sfc: np.ndarray, colour: str | None = None, label: str = ""
) -> None:
    """An `SFC` record on three panels, to scale, and turned from the paper's axes to lie as `face` does."""
    _, y, z = profile_lines(face, sfc)[0].T
    lines = [(z, y), *((-ACROSS_MM, -cut) for cut in sfc["across"])]
    for axes, line, (name, own_colour) in zip(panels, lines, PROFILES.items(), strict=True):
        title(axes, f"{name} profile, mm")
        axes.plot(*line, color=colour or own_colour, linewidth=1.8, label=label)
        axes.set_aspect("equal", "datalim")
        axes.grid(True, alpha=0.3)
