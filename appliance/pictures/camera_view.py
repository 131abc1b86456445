"""A depth frame, coloured by where people should stand."""

import textwrap
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from appliance.camera.frames import DepthFrame
from appliance.camera.sighting import Sighting
from appliance.camera.view import REACH_MM
from appliance.pictures.shading import shaded
from appliance.pictures.terminal import as_lines

LEGEND = "Red: too near. Green: stand here. Blue: too far. Grey: the room. Black: no depth."
GREEN = (110, 220, 130)
_COLOURS = np.array([(250, 110, 90), GREEN, (120, 170, 250), (110, 110, 115), (0, 0, 0)])
_FACE_DEPTH_MM = 80  # so that the cheeks of someone at the far limit are green too
_HALF_HEAD_MM = np.array([110, 110, 0])  # square, since the camera may be any way up


def picture(sighting: Sighting, frame: DepthFrame, width: int) -> Image.Image:
    """About `width` pixels wide, with a box round the face that is followed."""
    step = max(frame.depth.shape[1] // width, 1)
    depth_mm, (near_mm, far_mm) = frame.overview(step), sighting.stand_mm
    colours = _COLOURS[np.digitize(depth_mm, [near_mm, far_mm + _FACE_DEPTH_MM, REACH_MM, 1e9])]
    light = shaded(-np.minimum(depth_mm[::-1], REACH_MM), step * far_mm / frame.intrinsics.fx)[::-1]
    image = Image.fromarray((colours * (0.25 + 0.75 * light[..., None])).astype(np.uint8))
    if face := sighting.face:
        corners = np.array([face.nose_mm - _HALF_HEAD_MM, face.nose_mm + _HALF_HEAD_MM])
        top, bottom, left, right = (edge // step for edge in frame.box_around(corners))
        ImageDraw.Draw(image).rectangle((left, top, right, bottom), outline="white", width=1 + width // 400)
    return image


def screen(sightings: Sequence[Sighting], columns: int, rows: int) -> list[str]:
    """The lines of a terminal of this size: the cameras side by side, and what each has measured."""
    words = [line for text in (*map(str, sightings), LEGEND) for line in textwrap.wrap(text, columns)]
    share, most_rows = max(columns // len(sightings) - 1, 1), max(rows - len(words), 1)
    panels = []
    for sighting in sightings:
        if frame := sighting.frame:
            height, width = frame.depth.shape
            scale = min(share / width, 2 * most_rows / height)
            size = max(int(width * scale), 1), max(int(height * scale / 2), 1)
            lines = as_lines(picture(sighting, frame, size[0]), *size)
            panels.append(lines + [" " * size[0]] * (most_rows - size[1]))
    pictures = [" ".join(parts) for parts in zip(*panels, strict=True)]
    return [line for line in pictures if line.strip()] + words
