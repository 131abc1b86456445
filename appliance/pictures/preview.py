"""An enrolment scan, as the operator sees it before it is saved."""

import io

import numpy as np
from PIL import Image

from appliance.pictures.shading import shaded
from appliance.pictures.terminal import as_lines
from appliance.recognition.face import grid, surface

_ZOOM = 4
_MISSING, _PLASTER = (30, 41, 59), (244, 238, 228)


def preview_png(packed_surface: bytes) -> bytes:
    depth = surface.points_in(packed_surface)[..., 2]
    known = np.isfinite(depth)
    smooth = grid.blur_known(depth, known, 1.2, pull=1e-6)
    light = shaded(np.where(grid.widen(known, 2), smooth, np.nan), grid.FINE_MM)
    pixels = np.where((known & np.isfinite(light))[..., None], light[..., None] * _PLASTER, _MISSING)
    image = Image.fromarray(pixels[::-1].astype(np.uint8))
    image.resize((image.width * _ZOOM, image.height * _ZOOM), Image.Resampling.BICUBIC).save(
        png := io.BytesIO(), "png"
    )
    return png.getvalue()


def preview_text(packed_surface: bytes) -> str:
    """For a terminal with colour."""
    return "\n".join(as_lines(Image.open(io.BytesIO(preview_png(packed_surface))), 36, 22))
