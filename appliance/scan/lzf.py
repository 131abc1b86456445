"""LZF, which compresses PCD files. Its libraries cannot stop part of the way, after x, y and z."""

from contextlib import suppress

from appliance.scan.limits import ScanError


def longest_input(size: int) -> int:
    """What `size` bytes take at most. liblzf adds one byte to each 32 that it cannot shorten."""
    return size + size // 16 + 64


def expand(data: bytes, size: int) -> bytearray:
    """At least the first `size` bytes of what `data` holds, and at most 263 more."""
    out, at = bytearray(), 0
    with suppress(IndexError):  # the data ends early
        while len(out) < size:
            control = data[at]
            if control < 32:  # so many bytes follow as they are, and one more
                out += data[at + 1 : (at := at + control + 2)]
                continue
            length = (control >> 5) + 2
            if length == 9:
                length += data[at := at + 1]
            distance = ((control & 31) << 8) + data[at + 1] + 1
            at += 2
            if (start := len(out) - distance) < 0:
                break
            if length <= distance:
                out += out[start : start + length]
            else:  # the copy runs into its own output, and so repeats
                out += (out[start:] * (length // distance + 1))[:length]
    if len(out) < size:
        raise ScanError("damaged: the compressed data cannot be expanded")
    return out
