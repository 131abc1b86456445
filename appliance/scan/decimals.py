"""Parses numbers separated by spaces. The result is `None` unless the text is `count` numbers."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

PADDING = 8
_EACH_BYTE = 0x0101010101010101
_MAX_DIGITS = 18  # fit in int64
_POWERS_OF_TEN = 10.0 ** np.arange(_MAX_DIGITS + 1)

Indices = NDArray[np.intp]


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


def short_integers(text: NDArray[np.uint8], starts: Indices, ends: Indices) -> NDArray[np.int64] | None:
    """The words at these places, if each is up to eight digits. `text` goes on for `PADDING` after the last.

    Each word is loaded as one 64-bit number, a digit in each byte, and three steps join the digits in pairs.
    """
    if ((lengths := ends - starts) > PADDING).any():
        return None
    words = np.ndarray(len(text) - PADDING + 1, "<u8", text, strides=1)[starts]
    words ^= _EACH_BYTE * ord("0")
    words <<= (64 - 8 * lengths).astype(np.uint64)  # drops what follows the word, and leaves leading zeros
    if ((words | words + _EACH_BYTE * (0x80 - 10)) & _EACH_BYTE * 0x80).any():  # a byte is over 9
        return None
    for bits, scale, kept in (
        (8, 10, 0x00FF00FF00FF00FF),
        (16, 100, 0xFFFF0000FFFF),
        (32, 10**4, 0xFFFFFFFF),
    ):
        words = words * (scale << bits | 1) >> bits & kept
    return words.astype(np.int64)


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
