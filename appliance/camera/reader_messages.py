"""What a camera's reader process tells the process that started it."""

import msgspec

MOST_BYTES = 4096


class FrameInfo(msgspec.Struct, frozen=True):
    """A frame's metadata. Its pixels are in shared memory until the reader is asked for the next."""

    pinhole: tuple[float, float, float, float]  # fx, fy, cx, cy
    unit_mm: float
    captured_s: float


Message = FrameInfo | str  # text says why there are no frames
