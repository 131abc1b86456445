"""A picture as text, for a terminal with colour."""

import numpy as np
from PIL import Image

_CELL = "\x1b[38;2;{};{};{};48;2;{};{};{}m\N{UPPER HALF BLOCK}"


def as_lines(image: Image.Image, columns: int, rows: int) -> list[str]:
    """Each character is two pixels, one above the other."""
    pixels = np.asarray(image.resize((columns, 2 * rows)))
    cells = np.concatenate([pixels[::2], pixels[1::2]], axis=2).tolist()
    return ["".join(_CELL.format(*colours) for colours in row) + "\x1b[0m" for row in cells]
