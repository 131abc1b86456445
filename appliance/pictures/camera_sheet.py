"""The sheet for a door's cameras: what each sees, and from above, where people should stand."""

import math
import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Wedge

from appliance.camera.frames import DepthFrame
from appliance.camera.sighting import Sighting
from appliance.camera.view import REACH_MM
from appliance.pictures.camera_view import GREEN, LEGEND, picture
from appliance.pictures.panels import GREY, sheet, title


def draw(sightings: Sequence[Sighting]) -> Figure:
    figure = sheet(1 + 5 * len(sightings), "What the cameras see", GREY, LEGEND)
    rows = figure.subplots(len(sightings), 2, squeeze=False, width_ratios=(5, 3))
    for sighting, (seen, plan) in zip(sightings, rows, strict=True):
        title(seen, textwrap.fill(str(sighting), 90).replace("$", r"\$"))
        seen.set_axis_off()
        if frame := sighting.frame:
            seen.imshow(picture(sighting, frame, 424))
            _plan(plan, sighting, frame)
        else:
            plan.set_axis_off()
    return figure


def _plan(axes: Axes, sighting: Sighting, frame: DepthFrame) -> None:
    title(axes, "From the picture's top, in cm")
    (height, width), (near_mm, far_mm), reach_cm = frame.depth.shape, sighting.stand_mm, REACH_MM / 10
    half_deg = math.degrees(math.atan(width / 2 / frame.intrinsics.fx))
    angles = (90 - half_deg, 90 + half_deg)
    axes.add_patch(Wedge((0, 0), reach_cm, *angles, color="#eef1f5"))
    green = tuple(np.divide(GREEN, 255))
    axes.add_patch(Wedge((0, 0), far_mm / 10, *angles, width=(far_mm - near_mm) / 10, color=green))
    points_cm = frame.points((0, height, 0, width), max(width // 200, 1), 0, REACH_MM) / 10
    axes.plot(points_cm[:, 0], -points_cm[:, 2], ".", markersize=1, color=GREY)
    axes.plot(0, 0, "s", color="black", label="camera", clip_on=False)
    if face := sighting.face:
        axes.plot(face.nose_mm[0] / 10, -face.nose_mm[2] / 10, "o", color="crimson", label="nose")
    axes.set(xlim=(-0.6 * reach_cm, 0.6 * reach_cm), ylim=(0, reach_cm), aspect="equal")
    axes.legend(loc="lower right", fontsize=9)
