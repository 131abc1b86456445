"""Parses numbers separated by spaces. The result is `None` unless the text is `count` numbers."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MAX_DIGITS = 18  # fit in int64
_POWERS_OF_TEN = 10.0 ** np.arange(_MAX_DIGITS + 1)


def floats(text: bytes, count: int) -> NDArray[np.float64] | None:
    """A decimal comma is as good as a point."""
    text = text.replace(b",", b".")
    values = _plain_decimals(text, count)
    return _parse(text, count, np.float64) if values is None else values


def integers(text: bytes, count: int) -> NDArray[np.int64] | None:
    if (values := _parse(text, count, np.int64)) is not None:
        return values
    # Some programs write every number in one format, so 3 may be 3.0 or 3e0.
    if (values := _parse(text, count, np.float64)) is not None and (values == values.astype(np.int64)).all():
        return values.astype(np.int64)
    return None


def _plain_decimals(text: bytes, count: int) -> NDArray[np.float64] | None:
    """Reads -1.25 as -125 / 100, since numpy reads integers many times as fast. Not for 1e-5 or nan."""
    characters = np.frombuffer(text + b" ", np.uint8)
    if characters.max() > ord("9") or (digits := _parse(text.replace(b".", b""), count, np.int64)) is None:
        return None
    is_point, is_space = characters == ord("."), characters == ord(" ")
    # Where each word has its point and its end, in the text's order.
    marks = np.flatnonzero(is_point[:-1] | (is_space[1:] & ~is_space[:-1]))
    points = np.flatnonzero(is_point[marks])
    if len(marks) - len(points) != count or (characters[marks[points] + 1] < ord("0")).any():
        return None
    places = np.zeros(count, np.intp)
    places[points - np.arange(len(points))] = marks[points + 1] - marks[points]
    too_long = places.max(initial=0) > _MAX_DIGITS or (np.abs(digits / 10**_MAX_DIGITS) > 1).any()
    if too_long or (np.diff(points) == 1).any():  # or a word has two points
        return None
    return np.asarray(digits / _POWERS_OF_TEN[places])


def _parse(text: bytes, count: int, dtype: type[np.generic]) -> NDArray[Any] | None:
    # Older numpy only warns where it stops early. The added number shows that it reached the end.
    with suppress(ValueError):
        if len(values := np.fromstring(text + b" 0", dtype, sep=" ")) == count + 1:
            return values[:-1]
    return None
